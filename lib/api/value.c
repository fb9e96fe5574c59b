#include "api/value.h"

#include "api/check.h"
#include "base/spelling.h"

gpuprof_status gp_find_metric(const char *function, const gpuprof_report *report,
                              const char *metric, size_t *column)
{
    gp_nearest nearest = {.wanted = metric};

    if (!metric)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "%s: the metric is NULL.", function);
    *column = gp_report_column(report, metric);
    if (*column < report->metrics.count)
        return GPUPROF_OK;
    for (size_t i = 0; i < report->metrics.count; i++)
        gp_nearest_offer(&nearest, report->metrics.items[i].name);
    return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                   "The report has no metric \"%.200s\"; the nearest is \"%s\". A capture measures "
                   "what the option metrics names.",
                   metric, nearest.best);
}

gpuprof_status gp_deliver_value(const char *function, const gp_value *stored, gpuprof_value *value)
{
    gpuprof_value read = {
        .value = stored->value,
        .error_bound = (double)stored->error_bound,
        .spread = (double)stored->spread,
        .quality = stored->quality,
        .reason = stored->reason,
        .incomplete = stored->incomplete,
    };

    return gp_deliver(function, value, &read, sizeof read);
}

gpuprof_status gp_deliver_metric(const char *function, const gpuprof_report *report,
                                 const gp_value *values, const char *metric, gpuprof_value *value)
{
    size_t column;
    gpuprof_status status = gp_find_metric(function, report, metric, &column);

    return status == GPUPROF_OK ? gp_deliver_value(function, &values[column], value) : status;
}
