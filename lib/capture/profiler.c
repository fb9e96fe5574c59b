/* The profiler, and what the profilers of a process share: the one capture, and the warm rig. */
#include "capture/profiler.h"

#include "capture/capture.h"
#include "capture/exit_guard.h"
#include "capture/nvtx_switch.h"
#include "cuda/activity.h"
#include "cuda/hooks.h"
#include "diagnose/diagnose.h"
#include "export/export.h"
#include "model/demangle.h"

#define DEFAULT_OUTPUT "gpuprof-%p.json"

struct gpuprof_profiler {
    gp_options options;
    gp_progress progress;
};

static pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static gpuprof_profiler *_Atomic running;
static gp_capture *capture;
static gp_capture_spec spec; /* of that capture */

/* A rig holds the counters, so there is only one. Whoever starts next takes them over. */
static gp_rig *warm_rig;
static const gpuprof_profiler *rig_owner;

/* A fork copies CUPTI's state, but not its threads. The child of one that used it is inert. */
static bool has_used_cupti;
static bool is_inert;

static void release_rig(void)
{
    gp_rig_free(warm_rig);
    warm_rig = NULL;
    rig_owner = NULL;
}

static gpuprof_status fail_as_inert(void)
{
    return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                   "This process was forked during or after a capture, and CUPTI stays with its "
                   "parent. To profile a child, spawn it and start the capture there.");
}

gpuprof_status gp_profiler_new(gpuprof_profiler **profiler)
{
    *profiler = calloc(1, sizeof **profiler);
    return *profiler ? GPUPROF_OK : gp_out_of_memory();
}

static gpuprof_status end_capture(gpuprof_report **report)
{
    gpuprof_status status = gp_capture_stop(capture, report);

    capture = NULL;
    running = NULL;
    return status;
}

void gp_profiler_free(gpuprof_profiler *profiler)
{
    gpuprof_report *report = NULL;

    pthread_mutex_lock(&process_lock);
    if (running == profiler)
        end_capture(&report);
    if (rig_owner == profiler && gp_hooks_in_stream_capture())
        rig_owner = NULL; /* releasing would break it, so that is left to the next start */
    else if (rig_owner == profiler)
        release_rig();
    pthread_mutex_unlock(&process_lock);

    gp_report_free(report);
    gp_options_clear(&profiler->options);
    free(profiler);
}

static gpuprof_status refuse_if_running(const gpuprof_profiler *self)
{
    if (running != self)
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                   "Options cannot change during a capture. Stop it first.");
}

gpuprof_status gp_profiler_set(gpuprof_profiler *profiler, const char *option, const char *value)
{
    gpuprof_status status = refuse_if_running(profiler);

    return status == GPUPROF_OK ? gp_options_set(&profiler->options, option, value) : status;
}

gpuprof_status gp_profiler_add(gpuprof_profiler *profiler, const char *option, const char *value)
{
    gpuprof_status status = refuse_if_running(profiler);

    return status == GPUPROF_OK ? gp_options_add(&profiler->options, option, value) : status;
}

gpuprof_status gp_profiler_read_environment(gpuprof_profiler *profiler, bool *any)
{
    gpuprof_status status = refuse_if_running(profiler);

    return status == GPUPROF_OK ? gp_options_read_environment(&profiler->options, any) : status;
}

static gpuprof_status save_as(const gpuprof_report *report, const gp_job *job, const char *pattern)
{
    gp_text path = {0};

    gp_job_name_output(job, pattern, &path);
    gpuprof_status status =
        path.failed ? gp_out_of_memory() : gp_export_save(report, gp_text_string(&path));
    gp_text_clear(&path);
    return status;
}

gpuprof_status gp_profiler_save(const gpuprof_profiler *profiler, const gpuprof_report *report)
{
    gp_settings settings;
    gp_job job = gp_job_detect();

    if (!report)
        return GPUPROF_OK;
    gp_options_resolve(&profiler->options, &settings);
    if (!settings.output.count || !gp_job_is_among(&job, &settings.ranks))
        return GPUPROF_OK;
    return save_as(report, &job, settings.output.items[0]);
}

static void stop_at_exit(void)
{
    gpuprof_report *report = NULL;

    if (is_inert || gp_hooks_in_call() || pthread_mutex_trylock(&process_lock) != 0)
        return;

    const gpuprof_profiler *profiler = running;
    if (profiler) {
        end_capture(&report);

        /* Nobody is left to hand the report to. */
        if (gp_profiler_save(profiler, report) != GPUPROF_OK)
            save_as(report, &spec.job, DEFAULT_OUTPUT);
    }
    release_rig();
    pthread_mutex_unlock(&process_lock);
    gp_report_free(report);
}

static void in_child(void)
{
    is_inert |= running || has_used_cupti || pthread_mutex_trylock(&process_lock) != 0;
    process_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (is_inert) {
        gp_hooks_abandon();
        gp_activity_abandon();
    }
    running = NULL;
    warm_rig = NULL;
    rig_owner = NULL;
}

static void prepare_process(void)
{
    pthread_atfork(NULL, gp_capture_note_fork, in_child);
    gp_exit_guard_set(stop_at_exit);
    gp_demangle_prepare();
}

static gpuprof_status load_libraries(void)
{
    gp_fault fault;

    if (!gp_driver_load(&fault) ||
        (!gp_driver_is_initialized() && gp_diagnose_doubts_driver() && !gp_driver_init(&fault)) ||
        !gp_cupti_load(&fault))
        return gp_diagnose_fail(&fault);
    return GPUPROF_OK;
}

static gpuprof_status subscribe(bool take_over)
{
    gp_fault fault;

    has_used_cupti = true;
    if (gp_hooks_subscribe(&fault))
        return GPUPROF_OK;
    if (take_over && gp_hooks_slot_is_taken(&fault)) {
        release_rig();
        if (gp_hooks_finalize(&fault) && gp_hooks_subscribe(&fault))
            return GPUPROF_OK;
    }
    return gp_diagnose_fail(&fault);
}

static gpuprof_status warm_up(const gpuprof_profiler *self)
{
    if (rig_owner != self || !gp_rig_suits(warm_rig, &spec.settings))
        release_rig();

    gpuprof_status status = warm_rig ? GPUPROF_OK : gp_rig_new(&spec.settings, &warm_rig);
    rig_owner = warm_rig ? self : NULL;
    spec.rig = warm_rig;
    return status;
}

static gpuprof_status specify(gpuprof_profiler *self, bool repeats)
{
    spec = (gp_capture_spec){.options = &self->options,
                             .job = gp_job_detect(),
                             .progress = &self->progress,
                             .repeats = repeats};

    gpuprof_status status = gp_options_resolve(&self->options, &spec.settings);
    spec.is_off = !gp_job_is_among(&spec.job, &spec.settings.ranks);
    if (repeats)
        spec.settings.replay = GP_REPLAY_STEPS;
    if (spec.is_off) {
        spec.settings.metrics = (gp_words){0};
        spec.settings.mode = GP_MODE_TRACE;
    }
    return status;
}

static gpuprof_status begin_capture(gpuprof_profiler *self, bool repeats)
{
    gp_capture *begun = NULL;

    if (running) {
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "A capture is already running, and a process runs one at a time. Stop it "
                       "first, or use ranges to tell parts of it apart.");
    }

    gpuprof_status status = specify(self, repeats);
    if (status == GPUPROF_OK && !spec.is_off && (status = load_libraries()) == GPUPROF_OK)
        status = subscribe(spec.settings.take_over);
    if (status != GPUPROF_OK)
        return status;

    self->progress.traced = self->progress.untraced = 0;
    self->progress.selected = self->progress.steps = 0;
    self->progress.steps_left = 1;
    status = warm_up(self);
    if (status == GPUPROF_OK)
        status = gp_capture_start(&spec, &begun);
    if (status == GPUPROF_OK) {
        capture = begun;
        running = self;
    } else if (!spec.is_off) {
        gp_hooks_quiet();
        gp_hooks_unsubscribe();
    }
    gp_exit_guard_renew(GP_AFTER_STARTING);
    return status;
}

gpuprof_status gp_profiler_begin(gpuprof_profiler *profiler, bool repeats)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (is_inert)
        return fail_as_inert();
    pthread_once(&once, prepare_process);
    pthread_mutex_lock(&process_lock);
    gpuprof_status status = begin_capture(profiler, repeats);
    pthread_mutex_unlock(&process_lock);
    return status;
}

gpuprof_status gp_profiler_start(gpuprof_profiler *profiler)
{
    return gp_profiler_begin(profiler, false);
}

/* Takes the process's lock if this profiler is capturing. */
static gpuprof_status lock_capture(const gpuprof_profiler *self)
{
    if (is_inert)
        return fail_as_inert();
    pthread_mutex_lock(&process_lock);
    if (running == self)
        return GPUPROF_OK;
    pthread_mutex_unlock(&process_lock);
    return gp_fail(GPUPROF_ERROR_INVALID_STATE, "This profiler is not capturing. Start it first.");
}

gpuprof_status gp_profiler_drive(gpuprof_profiler *profiler, void (*action)(gp_capture *))
{
    gpuprof_status status = lock_capture(profiler);

    if (status == GPUPROF_OK) {
        action(capture);
        pthread_mutex_unlock(&process_lock);
    }
    return status;
}

gpuprof_status gp_profiler_step(gpuprof_profiler *profiler)
{
    return gp_profiler_drive(profiler, gp_capture_step);
}

gpuprof_status gp_profiler_end(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_status status = lock_capture(profiler);

    *report = NULL;
    if (status == GPUPROF_OK) {
        status = end_capture(report);
        pthread_mutex_unlock(&process_lock);
    }
    return status;
}

gpuprof_status gp_profiler_stop(gpuprof_profiler *profiler, gpuprof_report **report)
{
    gpuprof_status status = gp_profiler_end(profiler, report);
    gpuprof_status saved = gp_profiler_save(profiler, *report);

    return saved != GPUPROF_OK ? saved : status;
}

gpuprof_progress gp_profiler_progress(gpuprof_profiler *profiler)
{
    /* A step is counted after what it leaves has been noted. */
    uint64_t steps = profiler->progress.steps;
    uint64_t steps_left = profiler->progress.steps_left;

    return (gpuprof_progress){
        .seen = profiler->progress.traced + profiler->progress.untraced,
        .selected = profiler->progress.selected,
        .steps = steps,
        .steps_needed = steps + steps_left,
        .done = steps > 0 && steps_left == 0,
    };
}

bool gp_profiler_any_running(void)
{
    return running != NULL;
}

gpuprof_status gp_start_from_environment(void)
{
    static gpuprof_profiler lasting;
    bool any = false;

    if (running == &lasting)
        return GPUPROF_OK;
    gp_options_clear(&lasting.options);

    gpuprof_status status = gp_profiler_set(&lasting, "output", DEFAULT_OUTPUT);
    if (status == GPUPROF_OK)
        status = gp_profiler_read_environment(&lasting, &any);
    if (status != GPUPROF_OK || !any)
        return status;
    (void)gp_nvtx_enable();
    return gp_profiler_start(&lasting);
}

static gpuprof_status detach(void)
{
    gp_fault fault;

    if (running)
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "A capture is running. Stop it before you detach.");
    release_rig();
    if (!gp_driver_library().path || !gp_cupti_library().path || !gp_cupti_load(&fault))
        return GPUPROF_OK;

    /* Only taking the slot shows that no other tool has it. */
    gpuprof_status status = subscribe(false);
    if (status != GPUPROF_OK)
        return status;
    gp_hooks_quiet();
    gp_hooks_unsubscribe();
    return gp_hooks_finalize(&fault) ? GPUPROF_OK : gp_diagnose_fail(&fault);
}

gpuprof_status gp_detach(void)
{
    if (is_inert)
        return fail_as_inert();
    pthread_mutex_lock(&process_lock);
    gpuprof_status status = detach();
    pthread_mutex_unlock(&process_lock);
    return status;
}
