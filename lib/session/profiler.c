/* The profiler, and the one capture that the profilers of a process take turns at. */
#include "session/profiler.h"

#include "base/thread.h"
#include "collect/exit_guard.h"
#include "cuda/activity.h"
#include "cuda/hooks.h"
#include "cuda/idle.h"
#include "diagnose/diagnose.h"
#include "model/demangle.h"
#include "session/analyze/analyze.h"
#include "session/claim.h"
#include "session/course.h"
#include "session/graph_watch.h"
#include "session/holdings.h"
#include "session/process_lock.h"

/* The process's lock guards all of these. */

/* The profiler that has the process's one capture. Measuring keeps it between the repeats too. */
static gpuprof_profiler *_Atomic running;
static bool is_measuring;
static gp_capture_spec spec; /* of that capture */
static const gp_course *course = &gp_scheduled_course;
static atomic_bool counts_steps;
static unsigned stand_asides; /* while there are any, our threads start no capture */

static void in_child(void)
{
    gp_process_note_forked(gp_holdings_abandon());
    if (gp_process_is_inert()) {
        gp_hooks_abandon();
        gp_activity_abandon();
    }
    if (running)
        running->options_are_frozen = false;
    running = NULL;
    is_measuring = false;
    stand_asides = 0;
    gp_graph_watch_remove_all();
    gp_scheduled_abandon();
    gp_analysis_abandon();
}

static void follow_forks(void)
{
    pthread_atfork(NULL, gp_capture_note_fork, in_child);
}

gpuprof_status gp_profiler_lock_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, follow_forks);
    return gp_process_lock();
}

static bool is_started_by_us(const gpuprof_profiler *self)
{
    return self->precedence >= GP_ON_REQUEST;
}

static void give_up_claim(void)
{
    gpuprof_profiler *self = running;

    if (self->is_closed || is_started_by_us(self))
        gp_holdings_release_counters_of(self);
    gp_profiler_freeze_options(self, false);
    is_measuring = false;
    running = NULL;
    counts_steps = false;
}

/* Saves the report, and gives up the claim. A failure to save comes before `status`. */
static gpuprof_status finish(const gpuprof_report *report, gpuprof_status status)
{
    gpuprof_status saved = gp_profiler_save(running, report);

    give_up_claim();
    return saved != GPUPROF_OK ? saved : status;
}

/*
 * `why` may be NULL, or is a finding to add. The program has not asked for a capture of our
 * threads, and must not wait long for one.
 */
static gpuprof_status stop(gpuprof_report **report, const gpuprof_finding *why)
{
    bool is_saved;

    gp_idle_hurry(is_started_by_us(running));
    gpuprof_status status = course->end(report, &is_saved);
    if (why && *report && !running->progress.is_past_window)
        (void)gp_findings_add(&(*report)->findings, why);
    status = finish(is_saved ? NULL : *report, status);
    gp_idle_hurry(false);
    return status;
}

/* One whose window has closed for good may not be stopped for days, and has its report already. */
static bool gives_way(const gpuprof_profiler *self, gp_precedence to)
{
    return self->precedence > to || (to >= GP_ON_REQUEST && self->progress.is_past_window);
}

/* Its owner is not to notice. */
static bool has_given_way_after_window(const gpuprof_profiler *self)
{
    return self->has_given_way && self->progress.is_past_window;
}

/* Ends the running capture if it gives way to one of that kind. Its profiler keeps the report. */
static void make_way_for(gp_precedence precedence)
{
    static const gpuprof_finding why = {
        .cause = GPUPROF_CAUSE_WINDOW,
        .severity = GPUPROF_SEVERITY_WARNING,
        .message = "This capture ended early, and lacks what the program did afterwards.",
        .evidence =
            "Another capture or profiler wanted to start, and a process runs one at a time.",
        .fix = "Read that one's report too, or capture while it does not run.",
    };
    gpuprof_profiler *ousted = running;

    if (ousted && !is_measuring && gives_way(ousted, precedence)) {
        ousted->has_given_way = true;
        gp_error_keep(&ousted->ousted_error, stop(&ousted->ousted, &why));
    }
}

static void forget_ousted(gpuprof_profiler *self)
{
    gp_report_free(self->ousted);
    self->ousted = NULL;
    self->has_given_way = false;
    gp_kept_error_clear(&self->ousted_error);
}

static gpuprof_status claim(gpuprof_profiler *self, bool measures)
{
    self->was_started = true; /* before is_closed is read; closing does the reverse */
    if (self->is_closed)
        return gp_fail(GPUPROF_ERROR_INVALID_STATE, "This profiler is closed. Make a new one.");
    if (stand_asides && is_started_by_us(self)) {
        return gp_fail_because(GPUPROF_ERROR_UNAVAILABLE, GPUPROF_CAUSE_OTHER_PROFILER,
                               "The program is using another profiler. Try again when that has "
                               "ended.");
    }
    make_way_for(self->precedence);
    if (running) {
        return gp_fail(
            GPUPROF_ERROR_INVALID_STATE,
            "A capture is already running, and a process runs one at a time. %s",
            is_measuring ? "It measures or analyzes a function: wait until that call has returned."
            : is_started_by_us(self) ? "Try again when it has ended."
                                     : "Stop it first, or use ranges to tell parts of it apart.");
    }
    forget_ousted(self);
    gp_profiler_freeze_options(self, true);
    gp_profiler_reset_progress(self);
    is_measuring = measures;
    spec.obstacle = NULL; /* one that a repeat meets stands for those that follow */
    running = self;
    return GPUPROF_OK;
}

static void stop_watching(void)
{
    gp_graph_watch_remove_all();
    gp_graph_watch_stop();
}

static void stop_at_exit(void)
{
    gpuprof_report *report = NULL;
    bool is_saved;

    if (gp_hooks_in_call() || !gp_process_lock_at_exit())
        return;
    stop_watching();
    if (course->has_begun()) {
        gp_idle_hurry(is_started_by_us(running));
        course->end(&report, &is_saved);
        gp_profiler_save_at_exit(running, is_saved ? NULL : report);
        give_up_claim();
    }
    gp_holdings_release_at_exit();
    gp_process_unlock(GPUPROF_OK);
    gp_report_free(report);
}

static void prepare_process(void)
{
    gp_exit_guard_set(stop_at_exit);
    gp_demangle_prepare();
}

gpuprof_status gp_profiler_specify(gpuprof_profiler *self, gp_capture_spec *made)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare_process);
    *made = (gp_capture_spec){.options = &self->options,
                              .job = gp_job_detect(),
                              .progress = &self->progress,
                              .obstacle = made->obstacle,
                              .leader = is_started_by_us(self) ? self->leader : gp_thread_id(),
                              .is_off_thread = is_started_by_us(self),
                              .is_measure = is_measuring};

    gpuprof_status status = gp_options_resolve(&self->options, &made->settings);
    if (is_measuring)
        made->settings.replay = GP_REPLAY_STEPS;
    made->is_off = !gp_job_is_among(&made->job, &made->settings.ranks);
    if (made->is_off) {
        made->settings.metrics = (gp_words){0};
        made->settings.mode = gp_mode_for(GP_NO_COUNTERS);
    }
    return status == GPUPROF_OK ? gp_process_refuse_if_exiting() : status;
}

static gpuprof_status begin_capture(gpuprof_profiler *self, bool analyzes)
{
    gpuprof_status status = gp_profiler_specify(self, &spec);

    if (status != GPUPROF_OK)
        return status;
    gp_profiler_reset_progress(self);
    if (self->precedence == GP_FOR_WHOLE_RUN)
        gp_profiler_join_workers(self);
    course = analyzes || spec.settings.analyze ? &gp_analysis_course : &gp_scheduled_course;
    status = course->begin(&spec, self);
    counts_steps = !is_started_by_us(self) || spec.settings.steps.count;
    gp_exit_guard_renew(GP_AFTER_STARTING);
    return status;
}

static gpuprof_status start(gpuprof_profiler *self)
{
    gpuprof_status status = claim(self, false);

    if (status == GPUPROF_OK && (status = begin_capture(self, false)) != GPUPROF_OK)
        give_up_claim();
    return status;
}

/* Fails unless this profiler has the claim, of the kind that the caller expects. */
static gpuprof_status check_claim(const gpuprof_profiler *self, bool measures)
{
    if (running == self && is_measuring == measures)
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_STATE, "%s",
                   running == self
                       ? "This profiler is measuring a function, and steps and stops by itself."
                       : "This profiler is not capturing. Start it first.");
}

/* Takes the process's lock if it does. */
static gpuprof_status lock_claim(const gpuprof_profiler *self, bool measures)
{
    gpuprof_status status = gp_profiler_lock_process();

    if (status == GPUPROF_OK && (status = check_claim(self, measures)) != GPUPROF_OK)
        gp_process_unlock(status);
    return status;
}

gpuprof_status gp_profiler_start(gpuprof_profiler *profiler)
{
    gpuprof_status status = gp_profiler_lock_process();

    return status == GPUPROF_OK ? gp_process_unlock(start(profiler)) : status;
}

gpuprof_status gp_profiler_step(gpuprof_profiler *profiler)
{
    gpuprof_status status = gp_profiler_lock_process();

    if (status != GPUPROF_OK)
        return status;
    if (!has_given_way_after_window(profiler) &&
        (status = check_claim(profiler, false)) == GPUPROF_OK)
        course->step(GP_STEP_BY_CALL);
    return gp_process_unlock(status);
}

/* A monitor has no steps, and its start and stop hold the lock for longer than a step should wait.
 */
void gp_step_running_capture(bool is_optimizers)
{
    if (!counts_steps || gp_process_is_inert() || gp_profiler_lock_process() != GPUPROF_OK)
        return;
    if (running && !is_measuring)
        course->step(is_optimizers ? GP_STEP_BY_OPTIMIZER : GP_STEP_BY_CALL);
    gp_process_unlock(GPUPROF_OK);
}

gpuprof_status gp_profiler_snapshot(gpuprof_profiler *profiler, bool since_last,
                                    gpuprof_report **report)
{
    gpuprof_status status = gp_profiler_lock_process();

    *report = NULL;
    if (status != GPUPROF_OK)
        return status;
    if (has_given_way_after_window(profiler) && !since_last)
        *report = gp_report_share(profiler->ousted);
    else if ((status = check_claim(profiler, false)) == GPUPROF_OK)
        status = course->snapshot(since_last, report);
    return gp_process_unlock(status);
}

/* Gives what stopping would have, if the capture has ended early. */
static gpuprof_status take_ousted(gpuprof_profiler *self, gpuprof_report **report)
{
    gpuprof_status status = gp_error_raise(&self->ousted_error);

    *report = gp_report_share(self->ousted);
    forget_ousted(self);
    return status;
}

gpuprof_status gp_profiler_stop(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_status status = gp_profiler_lock_process();

    *report = NULL;
    if (status != GPUPROF_OK)
        return status;
    status = take_ousted(profiler, report);
    if (status == GPUPROF_OK && !*report && (status = check_claim(profiler, false)) == GPUPROF_OK)
        status = stop(report, NULL);
    return gp_process_unlock(status);
}

gpuprof_status gp_profiler_close(gpuprof_profiler *profiler, gpuprof_report **report)
{
    *report = NULL;
    profiler->is_closed = true;
    if (!profiler->was_started || gp_process_is_inert() || gp_profiler_lock_process() != GPUPROF_OK)
        return GPUPROF_OK;
    if (running != profiler)
        gp_holdings_release_counters_of(profiler);
    return gp_process_unlock(running == profiler && !is_measuring ? stop(report, NULL)
                                                                  : take_ousted(profiler, report));
}

void gp_profiler_free(gpuprof_profiler *profiler)
{
    gpuprof_report *report = NULL;

    if (profiler->was_started && !gp_process_is_inert() &&
        gp_profiler_lock_process() == GPUPROF_OK) {
        if (running == profiler && course->has_begun())
            course->end(&report, &(bool){false});
        if (running == profiler)
            give_up_claim();
        gp_holdings_release_counters_of(profiler);
        gp_process_unlock(GPUPROF_OK);
    }
    gp_report_free(report);
    forget_ousted(profiler);
    gp_options_clear(&profiler->options);
    free(profiler);
}

gpuprof_status gp_profiler_begin_measuring(gpuprof_profiler *profiler)
{
    gpuprof_status status = gp_profiler_lock_process();

    return status == GPUPROF_OK ? gp_process_unlock(claim(profiler, true)) : status;
}

gpuprof_status gp_profiler_begin_repeat(gpuprof_profiler *profiler, bool analyzes)
{
    gpuprof_status status = lock_claim(profiler, true);

    return status == GPUPROF_OK ? gp_process_unlock(begin_capture(profiler, analyzes)) : status;
}

gpuprof_status gp_profiler_drive(gpuprof_profiler *profiler, void (*action)(void))
{
    gpuprof_status status = lock_claim(profiler, true);

    if (status != GPUPROF_OK)
        return status;
    action();
    return gp_process_unlock(GPUPROF_OK);
}

gpuprof_status gp_profiler_end_repeat(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_status status = lock_claim(profiler, true);

    *report = NULL;
    return status == GPUPROF_OK ? gp_process_unlock(course->end(report, &(bool){false})) : status;
}

gpuprof_status gp_profiler_end_measuring(gpuprof_profiler *profiler, const gpuprof_report *report)
{
    gpuprof_status status = lock_claim(profiler, true);

    return status == GPUPROF_OK ? gp_process_unlock(finish(report, GPUPROF_OK)) : status;
}

bool gp_profiler_has_claim(const gpuprof_profiler *self)
{
    return running == self;
}

bool gp_profiler_is_running(const gpuprof_profiler *profiler)
{
    return running == profiler || has_given_way_after_window(profiler);
}

bool gp_profiler_any_running(void)
{
    return running != NULL;
}

void gp_profiler_close_window(void)
{
    if (gp_profiler_lock_process() != GPUPROF_OK)
        return;
    gp_idle_hurry(true);
    if (running && !is_measuring)
        course->close();
    gp_idle_hurry(false);
    gp_process_unlock(GPUPROF_OK);
}

void gp_stand_aside(bool begins)
{
    if (gp_profiler_lock_process() != GPUPROF_OK)
        return;
    if (begins)
        make_way_for(GP_FOR_WHOLE_RUN);
    stand_asides = begins ? stand_asides + 1 : stand_asides - (stand_asides > 0);
    gp_process_unlock(GPUPROF_OK);
}

static gpuprof_status detach(void)
{
    make_way_for(GP_FOR_WHOLE_RUN);
    if (running)
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "A capture is running. Stop it before you detach.");

    stop_watching();
    return gp_holdings_detach();
}

gpuprof_status gp_detach(void)
{
    gpuprof_status status = gp_profiler_lock_process();

    if (status != GPUPROF_OK)
        return status;
    status = gp_process_refuse_if_exiting();
    return gp_process_unlock(status == GPUPROF_OK ? detach() : status);
}
