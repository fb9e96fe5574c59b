#include "session/capture.h"

#include "analysis/judge.h"
#include "base/clock.h"
#include "collect/collectors.h"
#include "cuda/idle.h"
#include "cuda/used_contexts.h"
#include "origins/symbolizer.h"
#include "record/build_report.h"
#include "session/attach.h"
#include "session/children.h"
#include "session/describe.h"

/* How long an event behind none of our work takes: alone on the GPU, and taking turns on it. */
#define IDLE_GPU_ANSWERS_NS (GP_MILLISECOND / 5)
#define SHARED_GPU_ANSWERS_NS (5 * GP_MILLISECOND)

/* How long a thread that waits for the GPU may take to return once the work has ended. */
#define WAKING_NS GP_MILLISECOND

struct gp_capture {
    gp_capture_spec spec;
    gp_recorder *recorder;
    gp_collectors *collectors; /* NULL when it is off */
    gp_slice past;             /* all slices that have been cut */
    bool has_past;

    bool is_suspended;
    uint64_t suspended_ns; /* when the selected work had ended */
    gp_circumstances at_suspension;
};

static _Atomic uint64_t forks;

void gp_capture_discard(gp_capture *capture)
{
    gp_collectors_free(capture->collectors);
    gp_slice_clear(&capture->past);
    gp_recorder_free(capture->recorder);
    free(capture);
}

static gpuprof_status make_recorder(gp_capture *self)
{
    const gp_settings *settings = &self->spec.settings;
    gp_recorder_spec spec = {
        .criteria = &settings->criteria,
        .columns = self->spec.resources->columns,
        .plain_plan = self->spec.resources->plain_plan,
        .limit = {settings->max_launches, settings->keeps_last},
    };

    return gp_recorder_new(&spec, &self->recorder);
}

static gpuprof_status start_collectors(gp_capture *self)
{
    gp_collector_spec spec = {
        .settings = &self->spec.settings,
        .recorder = self->recorder,
        .resources = self->spec.resources,
        .progress = self->spec.progress,
        .is_measure = self->spec.is_measure,
        .is_off_thread = self->spec.is_off_thread,
    };

    gpuprof_status status = gp_collectors_new(&spec, &self->collectors);
    if (status == GPUPROF_OK && (status = gp_collectors_start(self->collectors)) != GPUPROF_OK)
        gp_collectors_drain(self->collectors, &(gp_cut){gp_clock_now(), .is_last = true});
    return status;
}

static void begin_listening(gp_capture *self)
{
    const gp_capture_spec *spec = &self->spec;
    gp_listener listener = gp_collectors_listener(self->collectors);

    gp_ranges_record(gp_recorder_range_log(self->recorder),
                     spec->settings.thread_scope ? 0 : spec->leader);
    gp_hooks_listen(&listener);
}

gpuprof_status gp_capture_start(const gp_capture_spec *spec, gp_capture **capture)
{
    gp_capture *self = calloc(1, sizeof *self);
    if (!self)
        return gp_out_of_memory();
    self->spec = *spec;

    gpuprof_status status = make_recorder(self);
    if (status == GPUPROF_OK && !spec->is_off) {
        gp_call_paths_start((gp_origin_level)spec->settings.origins);
        status = start_collectors(self);
    }
    if (status != GPUPROF_OK) {
        gp_call_paths_stop();
        gp_capture_discard(self);
        return status;
    }

    forks = 0;
    gp_children_forget();
    gp_recorder_start(self->recorder, gp_clock_now(), spec->is_off_thread);
    if (self->collectors)
        begin_listening(self);
    *capture = self;
    return GPUPROF_OK;
}

void gp_capture_pause(gp_capture *capture)
{
    if (!capture->collectors)
        return;
    gp_collectors_notify(capture->collectors, &(gp_notice){GP_ON_PAUSE, NULL});
    gp_hooks_pause(true);
}

void gp_capture_unpause(gp_capture *capture)
{
    if (!capture->collectors)
        return;
    gp_collectors_notify(capture->collectors, &(gp_notice){GP_ON_RUN, NULL});
    gp_hooks_pause(false);
}

void gp_capture_add_lost_lead(gp_capture *capture, uint64_t lead_ns)
{
    gp_recorder_add_lost_lead(capture->recorder, lead_ns);
}

void gp_capture_step(gp_capture *capture)
{
    gp_progress *progress = capture->spec.progress;

    progress->steps_left = capture->collectors ? gp_collectors_step(capture->collectors) : 0;
    progress->steps++;
}

void gp_capture_note_fork(void)
{
    forks++;
}

/* Has the collectors hand the recorder all that they can, and notes how the capture stands. */
static void drain(const gp_capture *self, const gp_cut *cut, gp_circumstances *now)
{
    now->outcome = gp_collectors_drain(self->collectors, cut);
    if (gp_collectors_fell_back(self->collectors, &now->outcome))
        now->mode = now->mode->fallback;
    now->first_error = gp_recorder_first_error(self->recorder);
    now->forks = forks;
    gp_children_look();
    now->child = gp_children_found();
}

/* Takes the slice over. */
static void add_to_past(gp_capture *self, gp_slice *slice)
{
    if (self->has_past) {
        gp_slice_merge(&self->past, slice);
        gp_slice_clear(slice);
    } else {
        self->past = *slice;
        self->has_past = true;
    }
}

/* NULL when out of memory. With `is_last`, the slice gives up its rows. */
static gpuprof_report *report_on(const gp_capture *self, gp_slice *slice,
                                 const gp_circumstances *now, bool is_last)
{
    gp_report_spec spec = {
        .is_traced = self->collectors && now->mode->traces,
        .has_gpu_child = now->child.id != 0,
    };
    gpuprof_report *report = gp_report_new();
    gp_spans spans = {0};

    gp_symbolizer_run(slice->legend.paths.items, slice->legend.paths.count);

    bool is_whole = report &&
                    (!self->collectors || gp_collectors_fit(self->collectors, spec.rates)) &&
                    gp_recorder_copy_spans(self->recorder, slice, &spans) &&
                    (is_last ? gp_build_report_taking_rows(slice, &spec, &spans, report)
                             : gp_build_report(slice, &spec, &spans, report)) &&
                    (!self->collectors ||
                     gp_collectors_add_to_report(self->collectors, slice->start_ns, report)) &&
                    gp_describe_capture(now, slice, report) && gp_report_judge(report);
    gp_array_clear(&spans);
    if (is_whole)
        return report;
    gp_report_free(report);
    return NULL;
}

static uint64_t recorded_until(const gp_capture *self)
{
    return self->is_suspended ? self->suspended_ns : gp_clock_now();
}

gpuprof_status gp_capture_snapshot(gp_capture *capture, bool since_last, gpuprof_report **report)
{
    gp_circumstances now = {&capture->spec, .mode = capture->spec.settings.mode};
    bool is_collecting = capture->collectors && !capture->is_suspended;
    gp_cut cut = {.until_ns = gp_clock_now()};
    gp_slice slice;

    if (capture->is_suspended)
        now = capture->at_suspension;
    now.is_snapshot = true;
    now.is_since_snapshot = since_last && capture->has_past;
    if (is_collecting) {
        gp_collectors_await(capture->collectors, &cut);
        drain(capture, &cut, &now);
    }

    bool has_legend = gp_recorder_cut(capture->recorder, recorded_until(capture), &slice);
    *report = has_legend && since_last ? report_on(capture, &slice, &now, false) : NULL;
    add_to_past(capture, &slice);
    if (has_legend && !since_last)
        *report = report_on(capture, &capture->past, &now, false);

    if (is_collecting && gp_hooks_thread_gives_work())
        gp_recorder_add_pause(capture->recorder, cut.until_ns, gp_clock_now());
    return *report ? GPUPROF_OK : gp_out_of_memory();
}

/*
 * A host that is far ahead launches nothing for long, while the GPU works off its queue. So this
 * times an event behind that queue. One that is only a little late may have waited for another
 * process, or for the last of the queue. In the second case the program's own wait ends too.
 */
static bool has_seen_only_earlier_work(const gp_capture *self)
{
    if (!self->spec.is_off_thread || !gp_driver_is_initialized() ||
        gp_collectors_have_heard_launch(self->collectors))
        return false;

    gp_hooks_begin_hearing();
    return gp_idle_legacy_stream_outlasts(IDLE_GPU_ANSWERS_NS) &&
           (gp_idle_legacy_stream_outlasts(SHARED_GPU_ANSWERS_NS) ||
            gp_hooks_end_hearing(WAKING_NS));
}

void gp_capture_suspend(gp_capture *capture)
{
    gp_circumstances *now = &capture->at_suspension;
    gp_cut cut = {gp_clock_now(), .is_last = true};

    *now = (gp_circumstances){&capture->spec, .mode = capture->spec.settings.mode};
    capture->is_suspended = true;
    capture->suspended_ns = cut.until_ns;
    if (!capture->collectors)
        return;

    gp_collectors_notify(capture->collectors, &(gp_notice){GP_ON_STOP, NULL});
    gp_hooks_quiet();
    gp_collectors_await(capture->collectors, &cut);
    now->sync_error = gp_used_contexts_error();
    bool was_busy = has_seen_only_earlier_work(capture);

    gp_ranges_stop();
    gp_call_paths_stop();
    capture->suspended_ns = gp_clock_now();
    if (was_busy)
        gp_recorder_note_earlier_work(capture->recorder, capture->suspended_ns);
    gp_recorder_add_pause(capture->recorder, cut.until_ns, capture->suspended_ns);
    drain(capture, &cut, now);
    gp_hooks_hand_over();
}

void gp_capture_resume(gp_capture *capture, int leader)
{
    capture->is_suspended = false;
    capture->spec.leader = leader;

    /* CUPTI has met the modules that were first launched meanwhile, and without a sampler. */
    capture->spec.is_cupti_stale |=
        capture->spec.settings.mode->samples_pcs && gp_used_contexts_had_any();
    gp_call_paths_start((gp_origin_level)capture->spec.settings.origins);
    gp_collectors_resume(capture->collectors);
    gp_recorder_leave_out(capture->recorder, capture->suspended_ns, gp_clock_now());
    begin_listening(capture);
}

gpuprof_status gp_capture_finish(gp_capture *capture, gpuprof_report **report)
{
    const gp_circumstances *then = &capture->at_suspension;
    gp_slice slice;

    bool has_legend = gp_recorder_cut(capture->recorder, capture->suspended_ns, &slice);
    add_to_past(capture, &slice);
    if (capture->past.incidents.tallies[GP_TALLY_IGNORED_LAUNCHES])
        gp_attach_note_damage();
    *report = has_legend ? report_on(capture, &capture->past, then, true) : NULL;

    gpuprof_status status = *report ? GPUPROF_OK : gp_out_of_memory();
    if (*report && capture->spec.settings.strict && then->outcome.refusal)
        status = gp_refusal_fail(then->outcome.refusal);
    gp_capture_discard(capture);
    return status;
}
