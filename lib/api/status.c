/* The functions of status.h, and the names of the enumerations. */
#include <gpuprof/gpuprof.h>

#include "api/check.h"
#include "cuda/search.h"
#include "format/terminal.h"
#include "model/names.h"
#include "model/source.h"

const char *gpuprof_error_message(void)
{
    return gp_error_message();
}

gpuprof_cause gpuprof_error_cause(void)
{
    return gp_error_cause();
}

const char *gpuprof_version(void)
{
    return GPUPROF_VERSION_STRING;
}

gpuprof_status gpuprof_library_path_add(const char *folder)
{
    if (!folder)
        return GP_IS_NULL(folder);
    return gp_search_add_folder(folder) ? GPUPROF_OK : gp_out_of_memory();
}

gpuprof_status gpuprof_string_escape(const char *string, char **escaped)
{
    gp_text text = {0};

    if (!escaped)
        return GP_IS_NULL(escaped);
    *escaped = NULL;
    if (!string)
        return GP_IS_NULL(string);
    gp_terminal_add(&text, string);
    *escaped = gp_text_take(&text);
    return *escaped ? GPUPROF_OK : gp_out_of_memory();
}

void gpuprof_string_free(char *string)
{
    free(string);
}

const char *gpuprof_status_name(gpuprof_status status)
{
    return gp_name_of(&gp_status_names, status);
}

const char *gpuprof_cause_name(gpuprof_cause cause)
{
    return gp_name_of(&gp_cause_names, cause);
}

const char *gpuprof_severity_name(gpuprof_severity severity)
{
    return gp_name_of(&gp_severity_names, severity);
}

const char *gpuprof_quality_name(gpuprof_quality quality)
{
    return gp_name_of(&gp_quality_names, quality);
}

const char *gpuprof_reason_name(gpuprof_reason reason)
{
    return gp_name_of(&gp_reason_names, reason);
}

const char *gpuprof_metric_kind_name(gpuprof_metric_kind kind)
{
    return gp_name_of(&gp_metric_kind_names, kind);
}

const char *gpuprof_rollup_name(gpuprof_rollup rollup)
{
    return gp_name_of(&gp_rollup_names, rollup);
}

const char *gpuprof_bound_name(gpuprof_bound bound)
{
    return gp_name_of(&gp_bound_names, bound);
}

const char *gpuprof_stall_name(gpuprof_stall stall)
{
    return gp_name_of(&gp_stall_names, stall);
}

const char *gpuprof_fault_name(gpuprof_fault fault)
{
    return gp_name_of(&gp_kernel_fault_names, fault);
}
