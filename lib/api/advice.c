#include <gpuprof/advice.h>

#include "api/check.h"
#include "format/brief.h"

size_t gpuprof_report_advice_count(const gpuprof_report *report)
{
    return report ? report->advice.count : 0;
}

gpuprof_status gpuprof_report_advice(const gpuprof_report *report, size_t index,
                                     gpuprof_advice *advice)
{
    return report ? GP_DELIVER_ROW(advice, report->advice, index) : GP_IS_NULL(report);
}

gpuprof_status gpuprof_report_analysis(const gpuprof_report *report, gpuprof_analysis *analysis)
{
    if (!report)
        return GP_IS_NULL(report);
    if (!gp_report_analysis(report))
        return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                       "This report is that of a single capture, and not of an analysis.");
    return GP_DELIVER(analysis, gp_report_analysis(report));
}

gpuprof_status gpuprof_report_brief(const gpuprof_report *report, const gpuprof_finding *error,
                                    char **json)
{
    gp_text text = {0};

    if (!json)
        return GP_IS_NULL(json);
    if (!report && !error)
        return GP_IS_NULL(report);
    if (error && !error->message)
        return GP_IS_NULL(error->message);
    gp_brief_write(report, error, &text);
    return gp_hand_over(&text, json);
}
