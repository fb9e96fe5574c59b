#include "session/profiler.h"

#include "api/check.h"
#include "options/options.h"
#include "select/collectives.h"
#include "session/environment.h"

gpuprof_status gpuprof_profiler_new(gpuprof_profiler **profiler)
{
    return profiler ? gp_profiler_new(profiler) : GP_IS_NULL(profiler);
}

void gpuprof_profiler_free(gpuprof_profiler *profiler)
{
    if (profiler)
        gp_profiler_free(profiler);
}

gpuprof_status gpuprof_profiler_set(gpuprof_profiler *profiler, const char *option,
                                    const char *value)
{
    if (!profiler)
        return GP_IS_NULL(profiler);
    if (!option)
        return GP_IS_NULL(option);
    return value ? gp_profiler_set(profiler, option, value) : GP_IS_NULL(value);
}

gpuprof_status gpuprof_profiler_add(gpuprof_profiler *profiler, const char *option,
                                    const char *value)
{
    if (!profiler)
        return GP_IS_NULL(profiler);
    if (!option)
        return GP_IS_NULL(option);
    return value ? gp_profiler_add(profiler, option, value) : GP_IS_NULL(value);
}

gpuprof_status gpuprof_profiler_filter_kernels(gpuprof_profiler *profiler, const char *pattern)
{
    if (!profiler)
        return GP_IS_NULL(profiler);
    return pattern ? gp_profiler_add(profiler, "kernels", pattern) : GP_IS_NULL(pattern);
}

gpuprof_status gpuprof_profiler_read_environment(gpuprof_profiler *profiler)
{
    bool any;

    return profiler ? gp_profiler_read_environment(profiler, &any) : GP_IS_NULL(profiler);
}

gpuprof_status gpuprof_profiler_output_path(const gpuprof_profiler *profiler, char **path)
{
    if (!path)
        return GP_IS_NULL(path);
    *path = NULL;
    return profiler ? gp_profiler_output_path(profiler, path) : GP_IS_NULL(profiler);
}

gpuprof_status gpuprof_profiler_start(gpuprof_profiler *profiler)
{
    return profiler ? gp_profiler_start(profiler) : GP_IS_NULL(profiler);
}

static gpuprof_status snapshot(gpuprof_profiler *profiler, bool since_last, gpuprof_report **report)
{
    if (!report)
        return GP_IS_NULL(report);
    *report = NULL;
    return profiler ? gp_profiler_snapshot(profiler, since_last, report) : GP_IS_NULL(profiler);
}

gpuprof_status gpuprof_profiler_snapshot(gpuprof_profiler *profiler, gpuprof_report **report)
{
    return snapshot(profiler, false, report);
}

gpuprof_status gpuprof_profiler_snapshot_since_last(gpuprof_profiler *profiler,
                                                    gpuprof_report **report)
{
    return snapshot(profiler, true, report);
}

static void hand_over(gpuprof_report *made, gpuprof_report **report)
{
    if (report)
        *report = made;
    else
        gp_report_free(made);
}

gpuprof_status gpuprof_profiler_stop(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_report *made = NULL;
    gpuprof_status status = profiler ? gp_profiler_stop(profiler, &made) : GP_IS_NULL(profiler);

    hand_over(made, report);
    return status;
}

gpuprof_status gpuprof_profiler_close(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_report *made = NULL;
    gpuprof_status status = profiler ? gp_profiler_close(profiler, &made) : GP_IS_NULL(profiler);

    hand_over(made, report);
    return status;
}

int gpuprof_profiler_is_running(const gpuprof_profiler *profiler)
{
    return profiler && gp_profiler_is_running(profiler);
}

gpuprof_status gpuprof_profiler_step(gpuprof_profiler *profiler)
{
    return profiler ? gp_profiler_step(profiler) : GP_IS_NULL(profiler);
}

void gpuprof_step(void)
{
    gp_step_running_capture(false);
}

void gpuprof_optimizer_step(void)
{
    gp_step_running_capture(true);
}

gpuprof_status gpuprof_profiler_progress(gpuprof_profiler *profiler, gpuprof_progress *progress)
{
    if (!profiler)
        return GP_IS_NULL(profiler);

    gpuprof_progress now = gp_profiler_progress(profiler);
    return GP_DELIVER(progress, &now);
}

/* A newer program's workload may ask for what this version cannot do, unless the rest is zero. */
static gpuprof_status check_workload(const gpuprof_workload *workload)
{
    if (!workload)
        return GP_IS_NULL(workload);
    if (workload->size < sizeof *workload || workload->size > GP_LARGEST_STRUCT)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "Declare the workload with {.size = sizeof workload}.");
    for (size_t at = sizeof *workload; at < workload->size; at++) {
        if (((const char *)workload)[at])
            return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                           "The workload sets a field that libgpuprof " GP_VERSION
                           " does not have.");
    }
    return workload->run ? GPUPROF_OK : GP_IS_NULL(workload->run);
}

gpuprof_status gpuprof_profiler_measure(gpuprof_profiler *profiler,
                                        const gpuprof_workload *workload, gpuprof_report **report)
{
    enum {
        MOST_REPEATS = 100000
    };
    gpuprof_report *made = NULL;
    gpuprof_status status = profiler ? check_workload(workload) : GP_IS_NULL(profiler);

    if (status == GPUPROF_OK && (workload->repeat == 0 || workload->repeat > MOST_REPEATS))
        status = gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "repeat must be from 1 to %d, but is %u.",
                         MOST_REPEATS, workload->repeat);
    if (status == GPUPROF_OK)
        status = gp_profiler_measure(profiler, workload, &made);
    hand_over(made, report);
    return status;
}

gpuprof_status gpuprof_profiler_analyze(gpuprof_profiler *profiler,
                                        const gpuprof_workload *workload, gpuprof_report **report)
{
    gpuprof_report *made = NULL;
    gpuprof_status status = profiler ? check_workload(workload) : GP_IS_NULL(profiler);

    if (status == GPUPROF_OK)
        status = gp_profiler_analyze(profiler, workload, &made);
    hand_over(made, report);
    return status;
}

gpuprof_status gpuprof_start_from_environment(void)
{
    return gp_start_from_environment();
}

gpuprof_status gpuprof_detach(void)
{
    return gp_detach();
}

size_t gpuprof_option_count(void)
{
    return GP_OPTION_COUNT;
}

gpuprof_status gpuprof_option_describe(size_t index, gpuprof_option *option)
{
    if (index >= GP_OPTION_COUNT)
        return GP_NO_SUCH_ROW(index, GP_OPTION_COUNT);

    gpuprof_option described = gp_option_describe(index);
    return GP_DELIVER(option, &described);
}

gpuprof_status gpuprof_kernel_is_collective(const char *name, const char *patterns,
                                            int *is_collective)
{
    gp_collectives *collectives = NULL;
    gp_words lines = {0};

    if (!name)
        return GP_IS_NULL(name);
    if (!is_collective)
        return GP_IS_NULL(is_collective);

    gpuprof_status status = gp_words_split(&lines, patterns ? patterns : "", "\r\n")
                                ? gp_collectives_new(&lines, &collectives)
                                : gp_out_of_memory();
    if (status == GPUPROF_OK)
        *is_collective = gp_collectives_include(collectives, name);
    gp_collectives_free(collectives);
    gp_words_clear(&lines);
    return status;
}
