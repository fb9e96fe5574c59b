#include "session/analyze/analyze.h"

#include "base/clock.h"
#include "cuda/graph.h"
#include "cuda/idle.h"
#include "cuda/stream_captures.h"
#include "cuda/system.h"
#include "diagnose/diagnose.h"
#include "session/analyze/join.h"
#include "session/course.h"
#include "session/graph_watch.h"
#include "session/holdings.h"
#include "session/watch_graphs.h"

/*
 * A workload is timed before any tracing, which leaves a cost on later launches. A program that
 * steps by itself has been traced from its start, and may end at any time, so its trace goes first.
 */
static const gp_phase workload_order[GP_PHASES] = {
    GP_PHASE_WARM_UP, GP_PHASE_TIMING, GP_PHASE_TRACE, GP_PHASE_SOURCE, GP_PHASE_PASSES};
static const gp_phase program_order[GP_PHASES] = {GP_PHASE_WARM_UP, GP_PHASE_TRACE, GP_PHASE_TIMING,
                                                  GP_PHASE_SOURCE, GP_PHASE_PASSES};

/* A first step may compile for long, but a program that has no steps must get an answer too. */
enum {
    BUDGETS_WITHOUT_STEP = 6
};

static struct state {
    gp_capture_spec *given; /* NULL unless it has begun */
    gpuprof_profiler *owner;
    uint64_t watch; /* ours on graphs, or 0 */
    bool has_called_steps;
    uint64_t began_ns;
    uint64_t deadline_ns; /* 0 until the first step has ended */
    double step_ns;
    uint64_t lead_ns; /* how far the host was ahead when we last made it wait */
    gp_suspects suspects;
    gp_analysis_results results;

    /* The phase that is under way. */
    size_t place; /* in the order */
    gp_phase_plan plan;
    gp_capture_spec spec;
    gp_progress *progress;
    uint64_t phase_began_ns;
    uint64_t timed_since_ns;
    uint64_t stepped_launches; /* that its whole steps had */

    bool has_finished;
    gpuprof_report *report; /* these three are for the end */
    gp_kept_error error;
    bool is_saved;
} self;

static gp_phase phase_at(size_t place)
{
    return (self.given->is_measure ? workload_order : program_order)[place];
}

static gp_phase_result *result(void)
{
    return &self.results.phases[phase_at(self.place)];
}

static uint64_t launches_in_phase(void)
{
    return self.progress->traced + self.progress->untraced;
}

/* A rank that runs a step more than its peers would hang in a collective. */
static double time_left_ns(void)
{
    if (self.given->is_measure && gp_job_has_peers(&self.given->job))
        return HUGE_VAL;
    if (!self.deadline_ns)
        return (double)self.given->settings.budget_ns;
    return (double)self.deadline_ns - (double)gp_clock_now();
}

/* Asking about a whole context would break a graph that another thread is recording. */
static void await_gpu(void)
{
    uint64_t max_wait_ns = self.given->settings.max_wait_ns;

    if (self.given->is_off || !gp_driver_is_initialized())
        return;
    if (gp_graph_has_other_launchers() || gp_stream_captures_are_open())
        (void)gp_idle_legacy_stream_outlasts(gp_idle_longest_wait_ns(max_wait_ns));
    else
        (void)gp_idle_await_all(GP_LEGACY_STREAM, max_wait_ns);
}

/* Adds the time since the clock was started, up to the end of the work that has been issued. */
static void stop_clock(void)
{
    uint64_t issued_ns = gp_clock_now();

    await_gpu();
    uint64_t now_ns = gp_clock_now();
    self.lead_ns = now_ns - issued_ns;
    result()->timed_ns += now_ns - self.timed_since_ns;
    self.timed_since_ns = now_ns;
}

static void stop_watching(void)
{
    gp_graph_watch_remove(self.watch);
    self.watch = 0;
}

static gpuprof_status begin_capture(void)
{
    self.spec = *self.given;
    self.spec.options = &self.plan.options;
    self.spec.progress = self.progress;
    self.spec.is_measure = false;
    self.spec.leader = gp_thread_id();

    gpuprof_status status = gp_options_resolve(&self.plan.options, &self.spec.settings);
    if (self.spec.is_off)
        self.spec.settings.mode = gp_mode_for(GP_NO_COUNTERS);
    if (status == GPUPROF_OK)
        status = gp_scheduled_begin(&self.spec, self.owner);
    if (status == GPUPROF_OK && gp_scheduled_capture())
        gp_capture_add_lost_lead(gp_scheduled_capture(), self.lead_ns);
    return status;
}

/* Without a trace there is no result, so only its failure is an error. */
static void note_failure(gpuprof_status status)
{
    if (phase_at(self.place) == GP_PHASE_TRACE || phase_at(self.place) == GP_PHASE_WARM_UP)
        gp_error_keep(&self.error, status);
    else if (status != GPUPROF_OK)
        (void)gp_findings_add_error(&self.results.failures);
}

/* False if the phase is left out. */
static bool begin_phase(void)
{
    gp_outlook outlook = {self.given, self.step_ns, time_left_ns(), &self.suspects};
    gpuprof_status status = gp_phase_plan_make(phase_at(self.place), &outlook, &self.plan);

    self.stepped_launches = 0;
    result()->lacks_time = self.plan.lacks_time;
    if (status == GPUPROF_OK && self.plan.steps && self.plan.captures)
        status = begin_capture();
    note_failure(status);
    self.phase_began_ns = self.timed_since_ns = gp_clock_now();
    if (status == GPUPROF_OK && self.plan.steps)
        return true;
    gp_options_clear(&self.plan.options);
    return false;
}

static void find_suspects(const gp_phase_result *trace)
{
    if (!trace->report || !trace->steps)
        return;
    self.suspects =
        gp_suspects_find(trace->report, trace->steps, &self.given->settings.collectives);
    if (gp_job_has_peers(&self.given->job)) {
        self.results.spared_job = self.suspects.count > 0;
        self.suspects.count = 0;
    }
}

static void end_phase(void)
{
    gp_phase_result *ended = result();

    ended->has_loose_work =
        2 * (launches_in_phase() - self.stepped_launches) * GP_MAX(ended->steps, 1) >
            self.stepped_launches &&
        ended->is_cut_short;
    if (self.plan.captures)
        note_failure(gp_scheduled_end(&ended->report, &(bool){false}));
    gp_options_clear(&self.plan.options);
    self.given->progress->untraced += launches_in_phase();
    gp_progress_reset(self.progress);
    if (phase_at(self.place) == GP_PHASE_TRACE)
        find_suspects(ended);
}

static void show_progress(void)
{
    gp_progress *shown = self.given->progress;
    uint64_t steps_left = self.has_finished ? 0 : self.plan.steps - result()->steps;

    if (!self.has_finished && phase_at(self.place) == GP_PHASE_PASSES)
        steps_left = GP_MIN(steps_left, self.progress->steps_left);
    for (size_t place = self.place + 1; !self.has_finished && place < GP_PHASES; place++) {
        if (phase_at(place) < GP_PHASE_SOURCE || self.suspects.count)
            steps_left += gp_phase_usual_steps(phase_at(place));
    }
    shown->steps_left = steps_left;
    shown->steps = self.results.steps_run;
    shown->is_past_window = self.has_finished;
}

/* No phase is under way. */
static void finish(void)
{
    stop_watching();
    gp_holdings_release_counters_of(self.owner);
    self.results.duration_ns = gp_clock_now() - self.began_ns;
    self.report = gp_analysis_join(&self.results);
    if (!self.report && !self.error.message)
        gp_error_keep(&self.error, gp_out_of_memory());
    gp_analysis_results_clear(&self.results);
    self.has_finished = true;
}

/* The program may run for days more. */
static void finish_before_end(void)
{
    finish();
    self.is_saved = gp_profiler_save(self.owner, self.report) == GPUPROF_OK;
}

static void go_to_next_phase(void)
{
    end_phase();

    /* Hearing of launches would slow the timing. A program's own steps may record at any time. */
    if (self.given->is_measure)
        stop_watching();
    while (!self.error.message && ++self.place < GP_PHASES) {
        if (begin_phase())
            return;
    }
    if (self.given->is_measure)
        finish();
    else
        finish_before_end();
}

static bool is_phase_over(void)
{
    uint64_t steps = result()->steps;
    double elapsed_ns = (double)(gp_clock_now() - self.phase_began_ns);
    bool is_late = elapsed_ns + self.step_ns > self.plan.longest_ns;

    /* A second step that is far slower than the first may have compiled again. */
    if (phase_at(self.place) == GP_PHASE_WARM_UP) {
        bool is_steady = (double)result()->timed_ns < 2 * self.step_ns || time_left_ns() < 0;
        return steps >= self.plan.steps || (steps > 1 && is_late && is_steady);
    }
    if (phase_at(self.place) != GP_PHASE_PASSES)
        return steps >= self.plan.steps || is_late;
    result()->lacks_time = is_late && self.progress->steps_left;
    return steps >= self.plan.steps || is_late || !self.progress->steps_left;
}

/* The first step may compile for minutes, so the budget begins after it. */
static void time_warm_up_step(void)
{
    result()->timed_ns = 0;
    stop_clock();
    self.step_ns = fmin(self.step_ns, fmax((double)result()->timed_ns, 1));
    if (!self.deadline_ns) {
        self.phase_began_ns = gp_clock_now();
        self.deadline_ns = self.phase_began_ns + self.given->settings.budget_ns;
    }
}

static void step(gp_step_source source)
{
    self.has_called_steps |= source == GP_STEP_BY_CALL;

    /* A program's step that is recorded into a graph has not run. */
    if (self.has_finished || (source != GP_STEP_BY_CALL && self.has_called_steps) ||
        (!self.given->is_measure && gp_stream_captures_are_open()))
        return;

    if (self.plan.captures)
        gp_scheduled_step(GP_STEP_BY_CALL);
    self.results.steps_run++;
    self.owner->analysis.launching_ns = 0;
    result()->steps++;
    self.stepped_launches = launches_in_phase();
    if (phase_at(self.place) == GP_PHASE_WARM_UP)
        time_warm_up_step();
    if (is_phase_over()) {
        if (phase_at(self.place) != GP_PHASE_WARM_UP)
            stop_clock();
        if (phase_at(self.place) == GP_PHASE_TIMING)
            self.step_ns = fmax((double)result()->timed_ns / (double)result()->steps, 1);
        go_to_next_phase();
    }
    show_progress();
}

/* A timing that is cut short would hold the program's end, so it does not count. */
static void cut_short(void)
{
    result()->is_cut_short = true;
    if (phase_at(self.place) == GP_PHASE_TIMING)
        result()->steps = 0;
    end_phase();
    for (size_t place = self.place + 1; place < GP_PHASES; place++) {
        gp_phase phase = phase_at(place);

        self.results.phases[phase].is_cut_short =
            phase == GP_PHASE_TIMING ||
            gp_suspects_any_allows(&self.suspects,
                                   phase == GP_PHASE_SOURCE ? GP_FURTHER_LINES : GP_FURTHER_PASSES);
    }
}

static void close_early(void)
{
    if (self.has_finished)
        return;
    cut_short();
    finish_before_end();
    show_progress();
}

static void tear_down(void)
{
    stop_watching();
    gp_analysis_results_clear(&self.results);
    gp_kept_error_clear(&self.error);
    gp_analysis_abandon();
}

static gpuprof_status end(gpuprof_report **report, bool *is_saved)
{
    if (!self.has_finished) {
        cut_short();
        finish();
    }
    *report = self.report;
    *is_saved = self.is_saved;

    gpuprof_status status = gp_error_raise(&self.error);
    tear_down();
    return status;
}

static gpuprof_status watch_graphs(void)
{
    gp_capture_spec spec = *self.given;

    if (!gp_options_has(spec.options, "origins"))
        spec.settings.origins = GP_ORIGINS_SHAPES;
    if (spec.is_measure)
        return gp_watch_graphs_now(&spec, &self.watch);

    /* The first capture hears what a watch would, and leaves the hooks to the watch at its end. */
    self.watch = spec.is_off ? 0 : gp_graph_watch_add((gp_origin_level)spec.settings.origins);
    return self.watch || spec.is_off ? GPUPROF_OK : gp_out_of_memory();
}

static gpuprof_status begin(gp_capture_spec *spec, gpuprof_profiler *owner)
{
    gpuprof_status status = gp_phases_check_options(spec->options);
    if (status != GPUPROF_OK)
        return status;

    self = (struct state){spec, owner, .began_ns = gp_clock_now(), .step_ns = HUGE_VAL,
                          .progress = &owner->analysis.phase};
    owner->analysis.patience_ns =
        spec->is_measure ? 0 : BUDGETS_WITHOUT_STEP * spec->settings.budget_ns;
    status = watch_graphs();
    if (status == GPUPROF_OK && !begin_phase())
        status = gp_error_raise(&self.error);
    if (status == GPUPROF_OK)
        show_progress();
    else
        tear_down();
    return status;
}

static bool has_begun(void)
{
    return self.given != NULL;
}

static gpuprof_status snapshot(bool since_last, gpuprof_report **report)
{
    *report = since_last ? NULL : gp_report_share(self.report);
    return *report ? GPUPROF_OK
                   : gp_fail(GPUPROF_ERROR_INVALID_STATE,
                             "An analysis has only its whole report, once it is done. Go on until "
                             "then, or stop the profiler.");
}

const gp_course gp_analysis_course = {begin, end, has_begun, step, snapshot, close_early};

/*
 * The further captures are of chosen kernels, and go by steps, so a reset may be a part of those.
 */
static gp_capture *capture_to_pause(void)
{
    return phase_at(self.place) == GP_PHASE_TRACE ? gp_scheduled_capture() : NULL;
}

void gp_analysis_pause(void)
{
    uint64_t lead_ns = self.lead_ns;

    stop_clock();
    if (!result()->steps) /* the phase before has waited already */
        self.lead_ns = lead_ns;
    if (capture_to_pause())
        gp_capture_suspend(capture_to_pause());
}

void gp_analysis_resume(void)
{
    await_gpu();
    if (capture_to_pause()) {
        gp_capture_resume(capture_to_pause(), self.spec.leader);
        gp_capture_add_lost_lead(capture_to_pause(), self.lead_ns);
    }
    self.timed_since_ns = gp_clock_now();
}

bool gp_analysis_has_finished(void)
{
    return self.has_finished;
}

void gp_analysis_abandon(void)
{
    self = (struct state){0};
}
