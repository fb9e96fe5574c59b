#include <gpuprof/text.h>

#include <math.h>

#include "analysis/kernel_label.h"
#include "api/check.h"
#include "base/quantity.h"
#include "options/options.h"

gpuprof_status gpuprof_quantity_format(double value, const char *unit, char **text)
{
    gp_text built = {0};

    if (!text)
        return GP_IS_NULL(text);
    *text = NULL;
    if (!unit)
        return GP_IS_NULL(unit);
    if (isfinite(value))
        gp_quantity_add(&built, value, unit);
    else
        gp_text_add(&built, "–");
    return gp_hand_over(&built, text);
}

gpuprof_status gpuprof_kernel_label(const char *name, const char *demangled_name,
                                    const char *const *namesakes, size_t count, char **label)
{
    gp_text built = {0};

    if (!label)
        return GP_IS_NULL(label);
    *label = NULL;
    if (!name)
        return GP_IS_NULL(name);
    if (!demangled_name)
        return GP_IS_NULL(demangled_name);
    if (count && !namesakes)
        return GP_IS_NULL(namesakes);
    for (size_t i = 0; i < count; i++) {
        if (!namesakes[i])
            return GP_IS_NULL(namesakes[i]);
    }
    gp_kernel_label_add_among(&built, name, demangled_name, namesakes, count);
    return gp_hand_over(&built, label);
}

gpuprof_status gpuprof_option_normalize(const char *option, const char *value, char **normalized)
{
    gp_text built = {0};

    if (!normalized)
        return GP_IS_NULL(normalized);
    *normalized = NULL;
    if (!option)
        return GP_IS_NULL(option);
    if (!value)
        return GP_IS_NULL(value);

    gpuprof_status status = gp_option_normalize(option, value, &built);
    return status == GPUPROF_OK ? gp_hand_over(&built, normalized) : status;
}
