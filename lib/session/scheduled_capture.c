#include "session/scheduled_capture.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/watchdog.h"
#include "cuda/graph.h"
#include "diagnose/diagnose.h"
#include "session/attach.h"
#include "session/course.h"
#include "session/graph_watch.h"
#include "session/holdings.h"
#include "session/standby.h"
#include "session/triggers.h"
#include "session/window_findings.h"
#include "session/workers.h"

enum {
    /* A window may open and close in every step, and saving takes longer each time. */
    RESTS_PER_SAVE = 10
};

typedef enum listener {
    NOBODY,
    STANDBY,
    CAPTURE,
} listener;

static struct state {
    gp_capture_spec *spec; /* NULL unless it has begun */
    const gpuprof_profiler *owner;
    gp_schedule schedule;
    bool has_called_steps;

    bool is_subscribed; /* and the watchdog runs */
    listener listener;
    gp_capture *capture; /* from when the window first opens until it closes for good */
    uint64_t next_save_ns;
    bool is_save_due;
    bool has_paused;

    bool is_closed;
    gpuprof_report *report; /* these three are for the end */
    gp_kept_error error;
    bool is_saved;
} self;

static void end_listening(void)
{
    if (self.listener == CAPTURE)
        gp_capture_suspend(self.capture);
    else if (self.listener == STANDBY)
        gp_standby_end();
    self.listener = NOBODY;
}

static gpuprof_status subscribe(void)
{
    gpuprof_status status = self.spec->is_off ? GPUPROF_OK : gp_holdings_attach(self.spec);

    self.is_subscribed = status == GPUPROF_OK && !self.spec->is_off;
    return status;
}

static void unsubscribe(void)
{
    end_listening();
    if (self.is_subscribed) {
        gp_attach_unsubscribe();
        gp_watchdog_stop();
    }
    self.is_subscribed = false;
}

/*
 * Graphs that ran meanwhile have made CUPTI meet their modules without a PC sampler. Attaching
 * afresh unsubscribes, which must not happen while a thread may be within cudaProfilerStart.
 */
static gpuprof_status refresh_for_source(void)
{
    gp_capture_spec *spec = self.spec;

    if (!spec->settings.mode->samples_pcs ||
        !(gp_graph_was_ever_made() || gp_graph_watch_is_wanted()))
        return GPUPROF_OK;
    if (!spec->settings.profile_from_start) {
        spec->is_cupti_stale = true;
        return GPUPROF_OK;
    }

    gp_holdings_take_back(spec->resources);
    spec->resources = NULL;
    gpuprof_status status = gp_holdings_refresh(spec);
    if (status != GPUPROF_OK) {
        gp_watchdog_stop();
        self.is_subscribed = false;
    }

    gpuprof_status warmed = gp_holdings_warm_up(spec, self.owner);
    return status == GPUPROF_OK ? warmed : status;
}

static gpuprof_status open_window(bool is_by_alarm)
{
    bool has_waited = self.listener == STANDBY;
    gpuprof_status status = GPUPROF_OK;

    end_listening();
    if (!self.capture && has_waited)
        status = refresh_for_source();

    gp_capture_spec spec = *self.spec;
    spec.is_off_thread |= is_by_alarm;
    if (has_waited && !spec.is_off_thread)
        spec.leader = gp_thread_id();
    if (self.capture)
        gp_capture_resume(self.capture, spec.leader);
    else if (status == GPUPROF_OK)
        status = gp_capture_start(&spec, &self.capture);
    if (status != GPUPROF_OK)
        return status;

    self.listener = CAPTURE;
    if (!self.schedule.opened_ns)
        self.schedule.opened_ns = gp_clock_now();
    return GPUPROF_OK;
}

/* Its one finding says why it is empty: the thread's error, or else the schedule. */
static gpuprof_status report_nothing(bool has_failed, bool is_snapshot, gpuprof_report **report)
{
    gp_capture_spec spec = *self.spec;
    gp_findings why = {0};
    gp_capture *off = NULL;
    bool has_cause = has_failed ? gp_findings_add_error(&why)
                                : gp_window_findings_add(&self.schedule, is_snapshot, &why);

    spec.is_off = true;
    spec.obstacle = why.rows.items;
    gpuprof_status status =
        has_cause && spec.resources ? gp_capture_start(&spec, &off) : gp_out_of_memory();
    if (off) {
        gp_capture_suspend(off);
        status = gp_capture_finish(off, report);
    }
    gp_findings_clear(&why);
    return status;
}

/* `failure` is why the window could not open, if that is why it closes. */
static void make_report(gpuprof_status failure)
{
    gp_error_keep(&self.error, failure);
    if (self.capture)
        gp_error_keep(&self.error, gp_capture_finish(self.capture, &self.report));
    else
        gp_error_keep(&self.error, report_nothing(failure != GPUPROF_OK, false, &self.report));

    if (self.capture && self.report && failure != GPUPROF_OK)
        (void)gp_findings_add_error(&self.report->findings);
    else if (self.capture && self.report && !self.spec->is_off)
        (void)gp_window_findings_add(&self.schedule, false, &self.report->findings);
    self.capture = NULL;

    /* In a compiled program under `gpuprof run`, no caller is there to get the error. */
    if (self.owner->precedence == GP_FOR_WHOLE_RUN && self.error.message)
        gp_workers_note_failure(self.error.message);
}

static void let_go_of_resources(void)
{
    gp_holdings_take_back(self.spec->resources);
    self.spec->resources = NULL;
}

/* Within CUPTI's callback the subscription has to stay, and then it does until the end. */
static void close_window(gpuprof_status failure)
{
    bool was_subscribed = self.is_subscribed;

    gp_triggers_disarm();
    end_listening();
    if (!gp_hooks_in_call())
        unsubscribe();
    make_report(failure);
    let_go_of_resources();
    if (self.is_subscribed) {
        gp_standby_begin(self.spec, false);
        self.listener = STANDBY;
    } else if (was_subscribed) {
        gp_graph_watch_resume();
    }
    self.is_closed = true;
}

/* The program may run for days more, and other processes may want the counters. */
static void close_before_end(gpuprof_status failure)
{
    close_window(failure);
    self.is_saved = gp_profiler_save(self.owner, self.report) == GPUPROF_OK;
    self.spec->progress->is_past_window = true;
    gp_holdings_release_counters_of(self.owner);
}

static void save_if_due(void)
{
    uint64_t since_ns = gp_clock_now();
    gpuprof_report *report = NULL;

    if (!self.is_save_due || since_ns < self.next_save_ns)
        return;
    if (gp_capture_snapshot(self.capture, false, &report) == GPUPROF_OK)
        (void)gp_profiler_save(self.owner, report);
    gp_report_free(report);
    self.is_save_due = false;
    self.next_save_ns = since_ns + (RESTS_PER_SAVE + 1) * (gp_clock_now() - since_ns);
}

static void stand_by(void)
{
    if (self.listener != STANDBY) {
        self.has_paused |= self.listener == CAPTURE;
        self.is_save_due |= self.listener == CAPTURE && gp_profiler_saves_to_file(self.owner);
        end_listening();
        gp_standby_begin(self.spec, !self.capture);
        self.listener = STANDBY;
    }
    save_if_due();
}

static void look_ahead(void)
{
    const gp_settings *settings = &self.spec->settings;
    uint64_t alarm_ns = gp_schedule_deadline(&self.schedule, gp_clock_now());

    if (self.is_save_due && self.listener == STANDBY)
        alarm_ns = alarm_ns ? GP_MIN(alarm_ns, self.next_save_ns) : self.next_save_ns;
    gp_triggers_set_alarm(alarm_ns);
    self.spec->progress->awaits_window = !self.schedule.opened_ns || settings->duration_ns ||
                                         gp_schedule_last_step(settings) != UINT64_MAX;
}

/* Brings the window to where the schedule wants it. It fails only if that cannot open. */
static gpuprof_status follow_schedule(bool is_by_alarm)
{
    gp_schedule *schedule = &self.schedule;
    gpuprof_status status = GPUPROF_OK;

    schedule->has_reached_steps |= gp_schedule_lists_step(schedule->settings, schedule->step);

    gp_schedule_verdict verdict = gp_schedule_judge(schedule, gp_clock_now());
    if (verdict == GP_SHUT_FOR_GOOD) {
        close_before_end(GPUPROF_OK);
        return GPUPROF_OK;
    }
    if (verdict == GP_SHUT_FOR_NOW)
        stand_by();
    else if (self.listener != CAPTURE)
        status = open_window(is_by_alarm);
    look_ahead();
    return status;
}

static void update(bool is_by_alarm)
{
    gpuprof_status status =
        self.is_subscribed && !self.is_closed ? follow_schedule(is_by_alarm) : GPUPROF_OK;

    if (status != GPUPROF_OK)
        close_before_end(status);
}

static void on_alarm(void)
{
    update(true);
}

static void on_profiler_call(bool starts)
{
    self.schedule.is_profiler_started = starts;
    self.schedule.was_profiler_started |= starts;
    update(false);
}

static void on_range_end(void)
{
    gp_scheduled_step(GP_STEP_BY_RANGE);
}

static gpuprof_status set_up(void)
{
    static const gp_trigger_handlers handlers = {on_alarm, on_profiler_call, on_range_end};
    gpuprof_status status = subscribe();

    if (status == GPUPROF_OK)
        status = gp_holdings_warm_up(self.spec, self.owner);
    if (status == GPUPROF_OK && !self.spec->is_off)
        status = gp_triggers_arm(&self.spec->settings, &handlers);
    return status;
}

static void tear_down(void)
{
    bool was_subscribed = self.is_subscribed;

    gp_triggers_release();
    unsubscribe();
    if (self.capture)
        gp_capture_discard(self.capture);
    let_go_of_resources();
    if (was_subscribed)
        gp_graph_watch_resume();
    gp_report_free(self.report);
    gp_kept_error_clear(&self.error);
    self = (struct state){0};
}

gpuprof_status gp_scheduled_begin(gp_capture_spec *spec, gpuprof_profiler *owner)
{
    self = (struct state){spec, owner, .schedule.settings = &spec->settings};

    gpuprof_status status = set_up();
    self.schedule.began_ns = self.schedule.step_began_ns = gp_clock_now();
    if (status == GPUPROF_OK)
        status = spec->is_off ? open_window(false) : follow_schedule(false);
    if (status != GPUPROF_OK)
        tear_down();
    return status;
}

gpuprof_status gp_scheduled_end(gpuprof_report **report, bool *is_saved)
{
    if (!self.is_closed)
        close_window(GPUPROF_OK);
    *report = gp_report_share(self.report);
    *is_saved = self.is_saved;

    gpuprof_status status = gp_error_raise(&self.error);
    tear_down();
    return status;
}

bool gp_scheduled_has_begun(void)
{
    return self.spec != NULL;
}

bool gp_scheduled_has_closed(void)
{
    return self.is_closed && !self.is_subscribed;
}

gp_capture *gp_scheduled_capture(void)
{
    return self.capture;
}

/* What it has so far is of the wrong steps. */
static void start_over(void)
{
    gp_capture_spec *spec = self.spec;
    const gpuprof_profiler *owner = self.owner;
    gp_schedule schedule = self.schedule;

    tear_down();
    spec->progress->steps = spec->progress->selected = 0;
    spec->progress->steps_left = 1;
    spec->progress->is_past_window = false;
    schedule.opened_ns = 0;
    schedule.has_all_passes = false;
    self = (struct state){spec, owner, schedule, .has_called_steps = true};

    gpuprof_status status = set_up();
    if (status != GPUPROF_OK)
        close_before_end(status);
}

/*
 * The program calls step() after all, so its optimizer's steps were none. True if the first of
 * those has ended step 0 for the collectors already.
 */
static bool disown_optimizer_steps(void)
{
    bool had_any = self.schedule.step > 0;
    bool wants_first = gp_schedule_lists_step(&self.spec->settings, 0);
    bool is_cut = had_any && wants_first && (self.has_paused || self.is_closed);

    self.has_called_steps = true;
    self.schedule.step = 0;
    self.schedule.has_cut_first_step = is_cut;
    if (is_cut && gp_schedule_last_step(&self.spec->settings) == 0) {
        if (self.report)
            (void)gp_window_findings_add_cut(&self.report->findings);
        self.is_saved = false;
    } else if (had_any && (is_cut || !wants_first) && (self.capture || self.is_closed)) {
        start_over();
    }
    return had_any && wants_first;
}

static bool ends_steps(gp_step_source source)
{
    const gp_settings *settings = &self.spec->settings;

    if (settings->step_range.count && !self.spec->is_off)
        return source == GP_STEP_BY_RANGE;
    return source == GP_STEP_BY_CALL || (settings->steps.count && !self.has_called_steps);
}

void gp_scheduled_step(gp_step_source source)
{
    const gp_settings *settings = &self.spec->settings;
    gp_progress *progress = self.spec->progress;

    if (!ends_steps(source))
        return;

    bool is_counted = source == GP_STEP_BY_CALL && !self.has_called_steps && !self.spec->is_off &&
                      disown_optimizer_steps();
    if (self.listener == CAPTURE && !is_counted) {
        gp_capture_step(self.capture);
        self.schedule.has_all_passes = settings->steps.count &&
                                       gp_schedule_goes_by_steps(settings) && progress->selected &&
                                       progress->steps_left == 0;
    }
    self.schedule.step++;
    self.schedule.step_began_ns = gp_clock_now();
    update(false);
}

gpuprof_status gp_scheduled_snapshot(bool since_last, gpuprof_report **report)
{
    if (self.capture)
        return gp_capture_snapshot(self.capture, since_last, report);
    if (!self.is_closed)
        return report_nothing(false, true, report);
    if (since_last)
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "The window has closed, and only its whole report is left. Take a plain "
                       "snapshot, or stop the profiler.");
    *report = gp_report_share(self.report);
    return *report ? GPUPROF_OK : gp_out_of_memory();
}

void gp_scheduled_close(void)
{
    if (!self.is_closed)
        close_before_end(GPUPROF_OK);
}

void gp_scheduled_let_go(void)
{
    unsubscribe();
}

bool gp_scheduled_take_hold(void)
{
    if (!self.spec || self.spec->is_off || self.is_subscribed || self.is_closed)
        return self.is_subscribed;

    gpuprof_status status = subscribe();
    if (status == GPUPROF_OK)
        update(false);
    else
        close_before_end(status);
    return self.is_subscribed;
}

void gp_scheduled_abandon(void)
{
    gp_triggers_abandon();
    gp_standby_abandon();
    self = (struct state){0};
}

const gp_course gp_scheduled_course = {
    gp_scheduled_begin, gp_scheduled_end,      gp_scheduled_has_begun,
    gp_scheduled_step,  gp_scheduled_snapshot, gp_scheduled_close,
};
