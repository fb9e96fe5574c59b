/* The functions of source.h that make text. Its rows are read as any others, in report.c. */
#include <gpuprof/source.h>

#include "analysis/kernel_label.h"
#include "api/check.h"
#include "base/spelling.h"
#include "cuda/search.h"
#include "format/disassembly.h"
#include "format/listing.h"
#include "select/pattern.h"

/* The table shows a kernel's label, with "…" for what does not fit. */
static bool is_shown_as(const char *label, const char *typed)
{
    const char *cut = strstr(typed, "…");

    if (!cut)
        return strcmp(label, typed) == 0;

    size_t head = (size_t)(cut - typed);
    return strncmp(label, typed, head) == 0 && gp_ends_with(label + head, cut + strlen("…"));
}

static bool matches(gp_pattern *pattern, const char *typed, const gpuprof_report *report,
                    size_t row, gp_text *listing)
{
    const gpuprof_kernel *kernel = &report->kernels.items[row];
    gp_symbol symbol = {.names = {kernel->name, kernel->demangled_name, kernel->mangled_name}};
    gp_text label = {0};

    if (gp_pattern_matches(pattern, kernel->name) ||
        gp_pattern_matches_symbol(pattern, &symbol, GP_NAME_DEMANGLED) ||
        gp_pattern_matches(pattern, kernel->mangled_name) ||
        strcmp(typed, kernel->demangled_name) == 0)
        return true;
    if (!strchr(typed, '<') && !strstr(typed, "…"))
        return false;

    gp_kernel_label_add(&label, report, row);
    bool is_label = is_shown_as(gp_text_string(&label), typed);
    listing->failed |= label.failed;
    gp_text_clear(&label);
    return is_label;
}

static bool has_source(const gpuprof_report *report, size_t kernel)
{
    gp_row_span lines = gp_report_lines_of(report, kernel);

    return lines.first < lines.end;
}

static gpuprof_status explain_no_match(const gpuprof_report *report, const char *kernels,
                                       bool has_matched)
{
    gp_nearest nearest = {.wanted = kernels};

    if (strcmp(report->capture.mode, "source") != 0 && !report->source_lines.count)
        return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                       "The report has no source lines, since its mode is %.40s. Capture with "
                       "mode=source.",
                       report->capture.mode);
    for (size_t kernel = 0; kernel < report->kernels.count; kernel++) {
        const char *name = report->kernels.items[kernel].name;

        if (!has_source(report, kernel))
            continue;
        if (!has_matched && *kernels && strstr(name, kernels))
            return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                           "No kernel matches \"%.200s\". For part of a name, write \"*%.200s*\".",
                           kernels, kernels);
        gp_nearest_offer(&nearest, name);
    }
    if (has_matched || !nearest.best)
        return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                       "No kernel that matches \"%.200s\" has samples. The report's findings say "
                       "why.",
                       kernels);
    return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                   "No kernel matches \"%.200s\". The nearest is \"%.200s\", and \"*\" gives all.",
                   kernels, nearest.best);
}

gpuprof_status gpuprof_report_annotate(const gpuprof_report *report, const char *kernels,
                                       char **text)
{
    gp_pattern *pattern;
    gp_text built = {0};
    bool has_matched = false;
    bool has_code = false;

    if (!text)
        return GP_IS_NULL(text);
    *text = NULL;
    if (!report || !kernels)
        return report ? GP_IS_NULL(kernels) : GP_IS_NULL(report);

    gpuprof_status status = gp_pattern_new(kernels, &pattern);
    if (status != GPUPROF_OK)
        return status;

    char *nvdisasm = gp_search_nvdisasm();
    for (size_t kernel = 0; kernel < report->kernels.count; kernel++) {
        if (!matches(pattern, kernels, report, kernel, &built))
            continue;
        has_matched = true;
        if (has_source(report, kernel)) {
            gp_text_separate(&built, "\n\n");
            has_code |= gp_listing_write(report, kernel, nvdisasm, &built);
        }
    }
    if (has_code && !nvdisasm)
        gp_text_add(&built,
                    "\nFor SASS, run `pip install nvidia-cuda-nvdisasm`, or put nvdisasm "
                    "on the PATH.\nIf GPUPROF_NVDISASM is set, it must be the path of one.\n");
    free(nvdisasm);
    gp_pattern_free(pattern);
    return built.count || built.failed ? gp_hand_over(&built, text)
                                       : explain_no_match(report, kernels, has_matched);
}

gpuprof_status gpuprof_report_disassemble(const gpuprof_report *report, size_t kernel, char **text)
{
    gp_disassembly sass;
    gp_text built = {0};

    if (!text)
        return GP_IS_NULL(text);
    *text = NULL;
    if (!report)
        return GP_IS_NULL(report);
    if (kernel >= report->kernels.count)
        return GP_NO_SUCH_ROW(kernel, report->kernels.count);

    char *nvdisasm = gp_search_nvdisasm();
    built.failed = !gp_disassembly_make(&sass, report, kernel, nvdisasm);
    for (size_t i = 0; !built.failed && i < sass.rows.end - sass.rows.first; i++)
        gp_text_printf(&built, "%s\n", sass.texts[i]);
    gp_disassembly_clear(&sass);
    free(nvdisasm);
    return gp_hand_over(&built, text);
}
