/* The functions of group.h. */
#include <gpuprof/group.h>

#include "analysis/groups.h"
#include "api/check.h"
#include "api/value.h"
#include "format/save.h"

/* A newer program's query may ask for what this version cannot do, unless the rest is zero. */
static gpuprof_status check_query(const gpuprof_group_query *query)
{
    if (query->size < sizeof *query || query->size > GP_LARGEST_STRUCT)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "Declare the query with {.size = sizeof query}.");
    for (size_t at = sizeof *query; at < query->size; at++) {
        if (((const char *)query)[at])
            return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                           "The query sets a field that libgpuprof " GP_VERSION " does not have.");
    }
    return GPUPROF_OK;
}

gpuprof_status gpuprof_report_group(const gpuprof_report *report, const gpuprof_group_query *query,
                                    gpuprof_groups **groups)
{
    if (!groups)
        return GP_IS_NULL(groups);
    *groups = NULL;
    if (!report)
        return GP_IS_NULL(report);
    if (!query)
        return GP_IS_NULL(query);

    gpuprof_status status = check_query(query);
    return status == GPUPROF_OK ? gp_groups_new(report, query, groups) : status;
}

void gpuprof_groups_free(gpuprof_groups *groups)
{
    gp_groups_free(groups);
}

size_t gpuprof_groups_count(const gpuprof_groups *groups)
{
    return groups ? gp_groups_count(groups) : 0;
}

gpuprof_status gpuprof_groups_row(const gpuprof_groups *groups, size_t index, gpuprof_group *group)
{
    if (!groups)
        return GP_IS_NULL(groups);
    if (index >= gp_groups_count(groups))
        return GP_NO_SUCH_ROW(index, gp_groups_count(groups));

    const gp_group *stored = &groups->rows.items[index];
    gpuprof_group row = {
        .key = stored->key, .launches = stored->launches, .origin = stored->origin.path};
    return GP_DELIVER(group, &row);
}

gpuprof_status gpuprof_groups_metric(const gpuprof_groups *groups, size_t index, const char *metric,
                                     gpuprof_value *value)
{
    if (!groups)
        return GP_IS_NULL(groups);
    if (index >= gp_groups_count(groups))
        return GP_NO_SUCH_ROW(index, gp_groups_count(groups));
    return gp_deliver_metric(__func__, groups->report, groups->rows.items[index].values, metric,
                             value);
}

gpuprof_status gpuprof_groups_verdict(const gpuprof_groups *groups, size_t index,
                                      gpuprof_verdict *verdict)
{
    if (!groups)
        return GP_IS_NULL(groups);
    if (index >= gp_groups_count(groups))
        return GP_NO_SUCH_ROW(index, gp_groups_count(groups));
    return GP_DELIVER(verdict, &groups->rows.items[index].verdict);
}

const char *gpuprof_groups_note(const gpuprof_groups *groups)
{
    return groups ? groups->note : "";
}

gpuprof_status gpuprof_groups_format(const gpuprof_groups *groups, gpuprof_format format,
                                     char **text)
{
    if (!text)
        return GP_IS_NULL(text);
    *text = NULL;
    return groups ? gp_groups_format(groups, format, text) : GP_IS_NULL(groups);
}
