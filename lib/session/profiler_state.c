#include "session/profiler_state.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/file.h"
#include "options/schedule.h"
#include "session/profiler.h"
#include "session/workers.h"

/* Apart from the process's lock, so that setting an option never waits for the GPU. */
static pthread_mutex_t options_lock = PTHREAD_MUTEX_INITIALIZER;

static void acquire(void)
{
    pthread_mutex_lock(&options_lock);
}

static void unlock_options(void)
{
    pthread_mutex_unlock(&options_lock);
}

static void hold_lock_across_forks(void)
{
    pthread_atfork(acquire, unlock_options, unlock_options);
}

static void lock_options(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, hold_lock_across_forks);
    acquire();
}

gpuprof_status gp_profiler_new(gpuprof_profiler **profiler)
{
    *profiler = calloc(1, sizeof **profiler);
    return *profiler ? GPUPROF_OK : gp_out_of_memory();
}

void gp_profiler_freeze_options(gpuprof_profiler *profiler, bool frozen)
{
    lock_options();
    profiler->options_are_frozen = frozen;
    unlock_options();
}

/* Holds the lock only when it succeeds. */
static gpuprof_status lock_for_change(const gpuprof_profiler *profiler)
{
    lock_options();
    if (!profiler->options_are_frozen)
        return GPUPROF_OK;
    unlock_options();
    return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                   "Options cannot change during a capture. Stop it first.");
}

gpuprof_status gp_profiler_set(gpuprof_profiler *profiler, const char *option, const char *value)
{
    gpuprof_status status = lock_for_change(profiler);

    if (status == GPUPROF_OK) {
        status = gp_options_set(&profiler->options, option, value);
        unlock_options();
    }
    return status;
}

gpuprof_status gp_profiler_add(gpuprof_profiler *profiler, const char *option, const char *value)
{
    gpuprof_status status = lock_for_change(profiler);

    if (status == GPUPROF_OK) {
        status = gp_options_add(&profiler->options, option, value);
        unlock_options();
    }
    return status;
}

gpuprof_status gp_profiler_read_environment(gpuprof_profiler *profiler, bool *any)
{
    gpuprof_status status = lock_for_change(profiler);

    if (status == GPUPROF_OK) {
        status = gp_options_read_environment(&profiler->options, any);
        if (gp_workers_want_this_process() && profiler->precedence == GP_PROGRAMS_OWN)
            profiler->precedence = GP_FOR_WHOLE_RUN;
        unlock_options();
    }
    return status;
}

gpuprof_status gp_profiler_spell_options(const gpuprof_profiler *profiler,
                                         void (*spell)(const gp_options *, gp_text *),
                                         gp_text *text)
{
    lock_options();
    spell(&profiler->options, text);
    unlock_options();
    return text->failed ? gp_out_of_memory() : GPUPROF_OK;
}

gpuprof_status gp_profiler_refuse_window(const gpuprof_profiler *profiler, const char *reason)
{
    gp_settings settings;

    lock_options();
    (void)gp_options_resolve(&profiler->options, &settings);
    const char *option = settings.step_range.count ? "step_range" : gp_schedule_option(&settings);
    unlock_options();
    if (settings.analyze)
        return gp_fail(
            GPUPROF_ERROR_INVALID_ARGUMENT,
            "The option analyze is for a capture that follows the program's steps. Leave it out.");
    return option ? gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                            "The option %s is for a window, and %s. Leave it out.", option, reason)
                  : GPUPROF_OK;
}

void gp_progress_reset(gp_progress *progress)
{
    progress->traced = progress->untraced = 0;
    progress->selected = progress->steps = 0;
    progress->steps_left = 1;
    progress->awaits_window = progress->is_past_window = false;
}

void gp_profiler_reset_progress(gpuprof_profiler *profiler)
{
    gp_progress_reset(&profiler->progress);
    gp_progress_reset(&profiler->analysis.phase);
    profiler->analysis.patience_ns = profiler->analysis.launching_ns = 0;
    profiler->analysis.launches = profiler->analysis.last_launch_ns = 0;
}

/* A long pause between launches, as while a first step compiles, counts only in part. */
static bool has_waited_in_vain(gp_analysis_progress *analysis)
{
    uint64_t patience_ns = analysis->patience_ns;
    uint64_t launches = analysis->phase.traced + analysis->phase.untraced;

    if (patience_ns && atomic_exchange(&analysis->launches, launches) != launches) {
        uint64_t now_ns = gp_clock_now();
        uint64_t last_ns = atomic_exchange(&analysis->last_launch_ns, now_ns);

        if (last_ns && last_ns < now_ns)
            analysis->launching_ns += GP_MIN(now_ns - last_ns, GP_MIN(GP_SECOND, patience_ns / 4));
    }
    return patience_ns && analysis->launching_ns > patience_ns;
}

gpuprof_progress gp_profiler_progress(gpuprof_profiler *profiler)
{
    /* A step is counted after what it leaves has been noted. */
    uint64_t steps = profiler->progress.steps;
    uint64_t steps_left = profiler->progress.steps_left;

    return (gpuprof_progress){
        .seen = profiler->progress.traced + profiler->progress.untraced +
                profiler->analysis.phase.traced + profiler->analysis.phase.untraced,
        .selected = profiler->progress.selected,
        .steps = steps,
        .steps_needed = steps + steps_left,
        .done = profiler->progress.is_past_window || has_waited_in_vain(&profiler->analysis) ||
                (!profiler->progress.awaits_window && steps > 0 && steps_left == 0),
    };
}

static gpuprof_status save_as(const gpuprof_profiler *profiler, const gpuprof_report *report,
                              const gp_job *job, const char *pattern)
{
    if (profiler->precedence == GP_FOR_WHOLE_RUN)
        return gp_workers_save(report, job, pattern);
    return pattern ? gp_job_save_report(job, pattern, report) : GPUPROF_OK;
}

/* The pattern that this process saves to, or NULL. */
static const char *output_of(const gpuprof_profiler *profiler, const gp_job *job)
{
    gp_settings settings;

    gp_options_resolve(&profiler->options, &settings);
    if (!settings.output.count || !gp_job_is_among(job, &settings.ranks))
        return NULL;
    return settings.output.items[0];
}

gpuprof_status gp_profiler_save(const gpuprof_profiler *profiler, const gpuprof_report *report)
{
    gp_job job = gp_job_detect();

    return report ? save_as(profiler, report, &job, output_of(profiler, &job)) : GPUPROF_OK;
}

bool gp_profiler_saves_to_file(const gpuprof_profiler *profiler)
{
    gp_job job = gp_job_detect();
    const char *pattern = output_of(profiler, &job);

    return pattern && !strstr(pattern, "%i") && !gp_file_is_stream(pattern);
}

void gp_profiler_join_workers(const gpuprof_profiler *profiler)
{
    gp_job job = gp_job_detect();

    gp_workers_join(&job, output_of(profiler, &job));
}

gpuprof_status gp_profiler_output_path(const gpuprof_profiler *profiler, char **path)
{
    gp_job job = gp_job_detect();
    gp_text text = {0};

    lock_options();
    const char *pattern = output_of(profiler, &job);
    if (pattern)
        gp_job_name_output(&job, pattern, &text);
    unlock_options();
    *path = gp_text_take(&text);
    return *path ? GPUPROF_OK : gp_out_of_memory();
}

void gp_profiler_save_at_exit(const gpuprof_profiler *profiler, const gpuprof_report *report)
{
    gp_job job = gp_job_detect();

    if (gp_profiler_save(profiler, report) != GPUPROF_OK)
        save_as(profiler, report, &job, GP_DEFAULT_OUTPUT);
}
