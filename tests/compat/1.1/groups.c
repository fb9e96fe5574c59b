/* Groups, rates over the wall time, and the tables that 1.1 added to CSV. */
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

static void check_text(gpuprof_status status, char **text, const char *part)
{
    assert(status == GPUPROF_OK && strstr(*text, part));
    gpuprof_string_free(*text);
}

static void check_groups(const gpuprof_report *report)
{
    gpuprof_group_query group_query = {.size = sizeof group_query};
    gpuprof_group group = {.size = sizeof group};
    gpuprof_value value = {.size = sizeof value};
    gpuprof_verdict verdict = {.size = sizeof verdict};
    gpuprof_groups *groups = NULL;
    char *text = NULL;

    group_query.by = "colour";
    gpuprof_status status = gpuprof_report_group(report, &group_query, &groups);
    assert(status == GPUPROF_ERROR_INVALID_ARGUMENT && !groups);

    group_query.by = "kernel";
    group_query.sort = "launches";
    group_query.range = "step";
    group_query.top = 1;
    status = gpuprof_report_group(report, &group_query, &groups);
    assert(status == GPUPROF_OK && gpuprof_groups_count(groups) == 1);
    assert(strcmp(gpuprof_groups_note(groups), "") == 0);

    status = gpuprof_groups_row(groups, 0, &group);
    assert(status == GPUPROF_OK && strcmp(group.key, "scale") == 0 && group.launches == 2);
    assert(group.origin < (int64_t)gpuprof_report_origin_count(report));
    status = gpuprof_groups_row(groups, 1, &group);
    assert(status == GPUPROF_ERROR_NOT_FOUND);
    status = gpuprof_groups_metric(groups, 0, "duration_ns", &value);
    assert(status == GPUPROF_OK && value.value > 0 && value.quality == GPUPROF_QUALITY_EXACT);
    status = gpuprof_groups_verdict(groups, 0, &verdict);
    assert(status == GPUPROF_OK && verdict.bound == GPUPROF_BOUND_UNKNOWN);

    check_text(gpuprof_groups_format(groups, GPUPROF_FORMAT_TABLE, &text), &text, "scale");
    check_text(gpuprof_groups_format(groups, GPUPROF_FORMAT_GROUP_CSV, &text), &text, "\nscale,2,");
    gpuprof_groups_free(groups);
}

int main(void)
{
    gpuprof_value value = {.size = sizeof value};
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *report = NULL;
    char *text = NULL;

    gpuprof_profiler_new(&profiler);
    gpuprof_profiler_start(profiler);
    workload_memset(4000);
    workload_launch("scale", 1);
    gpuprof_range_begin("step");
    workload_launch("gemm", 100000);
    workload_launch("scale", 1);
    workload_launch("scale", 1);
    gpuprof_range_end();
    gpuprof_profiler_stop(profiler, &report);

    check_groups(report);
    check_text(gpuprof_report_format(report, GPUPROF_FORMAT_TRANSFER_CSV, &text), &text, "memset");
    check_text(gpuprof_report_format(report, GPUPROF_FORMAT_IDLE_CSV, &text), &text, "blocked_ns");
    check_text(gpuprof_report_format(report, GPUPROF_FORMAT_CALL_CSV, &text), &text, "name,kind");

    gpuprof_status status = gpuprof_report_wall_rate(report, "duration_ns", &value);
    assert(status == GPUPROF_OK && value.reason == GPUPROF_REASON_UNSUPPORTED);

    gpuprof_report_free(report);
    gpuprof_profiler_free(profiler);
    return 0;
}
