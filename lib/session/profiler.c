/* The profiler, and the one capture that the profilers of a process take turns at. */
#include "session/profiler.h"

#include "base/watchdog.h"
#include "collect/exit_guard.h"
#include "cuda/activity.h"
#include "cuda/hooks.h"
#include "diagnose/diagnose.h"
#include "model/demangle.h"
#include "ranges/nvtx_switch.h"
#include "session/attach.h"
#include "session/graph_watch.h"
#include "session/holdings.h"
#include "session/process_lock.h"
#include "session/profiler_state.h"

/* The process's lock guards all of these. */

/* The profiler that has the process's one capture. Measuring keeps it between the repeats too. */
static gpuprof_profiler *_Atomic running;
static bool is_measuring;
static gp_capture *capture;
static gp_capture_spec spec; /* of that capture */

static void in_child(void)
{
    gp_process_note_forked(gp_holdings_abandon() || capture);
    if (gp_process_is_inert()) {
        gp_hooks_abandon();
        gp_activity_abandon();
    }
    if (running)
        running->options_are_frozen = false;
    running = NULL;
    is_measuring = false;
    gp_graph_watch_remove_all();
    capture = NULL;
}

static void follow_forks(void)
{
    pthread_atfork(NULL, gp_capture_note_fork, in_child);
}

static gpuprof_status lock_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, follow_forks);
    return gp_process_lock();
}

static gpuprof_status claim(gpuprof_profiler *self, bool measures)
{
    self->was_started = true; /* before is_closed is read; closing does the reverse */
    if (self->is_closed)
        return gp_fail(GPUPROF_ERROR_INVALID_STATE, "This profiler is closed. Make a new one.");
    if (running) {
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "A capture is already running, and a process runs one at a time. %s",
                       is_measuring ? "It measures a function: wait until measure has returned."
                                    : "Stop it first, or use ranges to tell parts of it apart.");
    }
    gp_profiler_freeze_options(self, true);
    gp_profiler_reset_progress(self);
    is_measuring = measures;
    spec.obstacle = NULL; /* one that a repeat meets stands for those that follow */
    running = self;
    return GPUPROF_OK;
}

static void give_up_claim(void)
{
    gpuprof_profiler *self = running;

    if (self->is_closed)
        gp_holdings_release_counters_of(self);
    gp_profiler_freeze_options(self, false);
    is_measuring = false;
    running = NULL;
}

/* CUPTI is attached, so subscribing does not wait. */
static void resume_watching(void)
{
    if (gp_graph_watch_is_wanted() && gp_attach_subscribe(&(bool){false}) == GPUPROF_OK)
        gp_graph_watch_start();
}

static void stop_watching(void)
{
    gp_graph_watch_remove_all();
    gp_graph_watch_stop();
}

static void clean_up_after_capture(void)
{
    if (!spec.is_off) {
        gp_watchdog_stop();
        resume_watching();
    }
    gp_holdings_take_back(spec.resources);
    capture = NULL;
}

static gpuprof_status end_capture(gpuprof_report **report)
{
    gpuprof_status status = gp_capture_stop(capture, report);

    clean_up_after_capture();
    return status;
}

static void stop_at_exit(void)
{
    gpuprof_report *report = NULL;

    if (gp_hooks_in_call() || !gp_process_lock_at_exit())
        return;
    stop_watching();
    if (capture) {
        end_capture(&report);
        gp_profiler_save_at_exit(running, report);
        give_up_claim();
    }
    gp_holdings_release_at_exit();
    gp_process_unlock(GPUPROF_OK);
    gp_report_free(report);
}

static gpuprof_status specify(gpuprof_profiler *self, bool is_measure)
{
    spec = (gp_capture_spec){.options = &self->options,
                             .job = gp_job_detect(),
                             .progress = &self->progress,
                             .obstacle = spec.obstacle,
                             .is_measure = is_measure};

    gpuprof_status status = gp_options_resolve(&self->options, &spec.settings);
    if (is_measure)
        spec.settings.replay = GP_REPLAY_STEPS;
    spec.is_off = !gp_job_is_among(&spec.job, &spec.settings.ranks);
    if (spec.is_off) {
        spec.settings.metrics = (gp_words){0};
        spec.settings.mode = gp_mode_for(GP_NO_COUNTERS);
    }
    return status;
}

static void prepare_process(void)
{
    gp_exit_guard_set(stop_at_exit);
    gp_demangle_prepare();
}

/* Takes the profiler's options, and attaches unless they turn the capture off. */
static gpuprof_status prepare_capture(gpuprof_profiler *self)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare_process);

    gpuprof_status status = gp_process_refuse_if_exiting();
    if (status == GPUPROF_OK)
        status = specify(self, is_measuring);
    return status == GPUPROF_OK && !spec.is_off ? gp_holdings_attach(&spec) : status;
}

static gpuprof_status begin_capture(gpuprof_profiler *self)
{
    gp_capture *begun = NULL;
    gpuprof_status status = prepare_capture(self);

    if (status != GPUPROF_OK)
        return status;

    gp_profiler_reset_progress(self);
    status = gp_holdings_warm_up(&spec, self);
    if (status == GPUPROF_OK)
        status = gp_capture_start(&spec, &begun);
    if (status == GPUPROF_OK) {
        capture = begun;
    } else {
        if (!spec.is_off)
            gp_attach_unsubscribe();
        clean_up_after_capture();
    }
    gp_exit_guard_renew(GP_AFTER_STARTING);
    return status;
}

static gpuprof_status start(gpuprof_profiler *self)
{
    gpuprof_status status = claim(self, false);

    if (status == GPUPROF_OK && (status = begin_capture(self)) != GPUPROF_OK)
        give_up_claim();
    return status;
}

/* Saves the report, and gives up the claim. A failure to save comes before `status`. */
static gpuprof_status finish(const gpuprof_report *report, gpuprof_status status)
{
    gpuprof_status saved = gp_profiler_save(running, report);

    give_up_claim();
    return saved != GPUPROF_OK ? saved : status;
}

static gpuprof_status stop(gpuprof_report **report)
{
    gpuprof_status status = end_capture(report);

    return finish(*report, status);
}

/* Takes the process's lock if this profiler has the claim, of the kind that the caller expects. */
static gpuprof_status lock_claim(const gpuprof_profiler *self, bool measures)
{
    gpuprof_status status = lock_process();

    if (status != GPUPROF_OK || (running == self && is_measuring == measures))
        return status;
    return gp_process_unlock(gp_fail(
        GPUPROF_ERROR_INVALID_STATE, "%s",
        running == self ? "This profiler is measuring a function, and steps and stops by itself."
                        : "This profiler is not capturing. Start it first."));
}

gpuprof_status gp_profiler_start(gpuprof_profiler *profiler)
{
    gpuprof_status status = lock_process();

    return status == GPUPROF_OK ? gp_process_unlock(start(profiler)) : status;
}

gpuprof_status gp_profiler_step(gpuprof_profiler *profiler)
{
    gpuprof_status status = lock_claim(profiler, false);

    if (status != GPUPROF_OK)
        return status;
    gp_capture_step(capture);
    return gp_process_unlock(GPUPROF_OK);
}

gpuprof_status gp_profiler_snapshot(gpuprof_profiler *profiler, bool since_last,
                                    gpuprof_report **report)
{
    gpuprof_status status = lock_claim(profiler, false);

    *report = NULL;
    return status == GPUPROF_OK
               ? gp_process_unlock(gp_capture_snapshot(capture, since_last, report))
               : status;
}

gpuprof_status gp_profiler_stop(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_status status = lock_claim(profiler, false);

    *report = NULL;
    return status == GPUPROF_OK ? gp_process_unlock(stop(report)) : status;
}

gpuprof_status gp_profiler_close(gpuprof_profiler *profiler, gpuprof_report **report)
{
    *report = NULL;
    profiler->is_closed = true;
    if (!profiler->was_started || gp_process_is_inert() || lock_process() != GPUPROF_OK)
        return GPUPROF_OK;
    if (running != profiler)
        gp_holdings_release_counters_of(profiler);
    return gp_process_unlock(running == profiler && !is_measuring ? stop(report) : GPUPROF_OK);
}

void gp_profiler_free(gpuprof_profiler *profiler)
{
    gpuprof_report *report = NULL;

    if (profiler->was_started && !gp_process_is_inert() && lock_process() == GPUPROF_OK) {
        if (running == profiler && capture)
            end_capture(&report);
        if (running == profiler)
            give_up_claim();
        gp_holdings_release_counters_of(profiler);
        gp_process_unlock(GPUPROF_OK);
    }
    gp_report_free(report);
    gp_options_clear(&profiler->options);
    free(profiler);
}

gpuprof_status gp_profiler_begin_measuring(gpuprof_profiler *profiler)
{
    gpuprof_status status = lock_process();

    return status == GPUPROF_OK ? gp_process_unlock(claim(profiler, true)) : status;
}

gpuprof_status gp_profiler_begin_repeat(gpuprof_profiler *profiler)
{
    gpuprof_status status = lock_claim(profiler, true);

    return status == GPUPROF_OK ? gp_process_unlock(begin_capture(profiler)) : status;
}

gpuprof_status gp_profiler_drive(gpuprof_profiler *profiler, void (*action)(gp_capture *))
{
    gpuprof_status status = lock_claim(profiler, true);

    if (status != GPUPROF_OK)
        return status;
    action(capture);
    return gp_process_unlock(GPUPROF_OK);
}

gpuprof_status gp_profiler_end_repeat(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_status status = lock_claim(profiler, true);

    *report = NULL;
    return status == GPUPROF_OK ? gp_process_unlock(end_capture(report)) : status;
}

gpuprof_status gp_profiler_end_measuring(gpuprof_profiler *profiler, const gpuprof_report *report)
{
    gpuprof_status status = lock_claim(profiler, true);

    return status == GPUPROF_OK ? gp_process_unlock(finish(report, GPUPROF_OK)) : status;
}

bool gp_profiler_is_running(const gpuprof_profiler *profiler)
{
    return running == profiler;
}

bool gp_profiler_any_running(void)
{
    return running != NULL;
}

gpuprof_status gp_start_from_environment(void)
{
    static gpuprof_profiler lasting;
    gp_options options = {0};
    bool any = false;

    if (running == &lasting)
        return GPUPROF_OK;

    gpuprof_status status = gp_options_set(&options, "output", GP_DEFAULT_OUTPUT);
    if (status == GPUPROF_OK)
        status = gp_options_read_environment(&options, &any);
    if (status == GPUPROF_OK && any && (status = lock_process()) == GPUPROF_OK) {
        if (running != &lasting) {
            gp_options_clear(&lasting.options);
            lasting.options = options;
            options = (gp_options){0};
            (void)gp_nvtx_enable();
            status = start(&lasting);
        }
        gp_process_unlock(status);
    }
    gp_options_clear(&options);
    return status;
}

static gpuprof_status add_watch(const gp_settings *settings, uint64_t *id)
{
    *id = gp_graph_watch_add((gp_origin_level)settings->origins);
    return *id ? GPUPROF_OK : gp_out_of_memory();
}

/* The watch begins when the running capture stops. */
static gpuprof_status watch_later(gpuprof_profiler *self, uint64_t *id)
{
    gp_settings settings;
    gpuprof_status status = gp_options_resolve(&self->options, &settings);

    return status == GPUPROF_OK ? add_watch(&settings, id) : status;
}

static gpuprof_status watch_now(gpuprof_profiler *self, uint64_t *id)
{
    spec.obstacle = NULL;

    gpuprof_status status = prepare_capture(self);
    if (status != GPUPROF_OK)
        return status;
    if (spec.is_off)
        return spec.obstacle ? gp_finding_fail(spec.obstacle) : GPUPROF_OK;

    gp_watchdog_stop();
    status = add_watch(&spec.settings, id);
    if (gp_graph_watch_is_wanted())
        gp_graph_watch_start();
    else
        gp_attach_unsubscribe();
    gp_exit_guard_renew(GP_AFTER_STARTING);
    return status;
}

gpuprof_status gp_watch_graphs(gpuprof_profiler *profiler, uint64_t *id)
{
    gpuprof_profiler with_defaults = {.is_closed = false};
    gpuprof_profiler *self = profiler ? profiler : &with_defaults;
    gpuprof_status status = lock_process();

    *id = 0;
    if (status != GPUPROF_OK)
        return status;
    gp_profiler_freeze_options(self, true);
    status = running ? watch_later(self, id) : watch_now(self, id);
    gp_profiler_freeze_options(self, running == self);
    return gp_process_unlock(status);
}

gpuprof_status gp_unwatch_graphs(uint64_t id)
{
    if (gp_process_is_inert())
        return GPUPROF_OK;

    gpuprof_status status = lock_process();
    if (status != GPUPROF_OK)
        return status;
    gp_graph_watch_remove(id);
    if (!gp_graph_watch_is_wanted())
        gp_graph_watch_stop();
    return gp_process_unlock(GPUPROF_OK);
}

static gpuprof_status detach(void)
{
    if (running)
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "A capture is running. Stop it before you detach.");

    stop_watching();
    return gp_holdings_detach();
}

gpuprof_status gp_detach(void)
{
    gpuprof_status status = lock_process();

    if (status != GPUPROF_OK)
        return status;
    status = gp_process_refuse_if_exiting();
    return gp_process_unlock(status == GPUPROF_OK ? detach() : status);
}
