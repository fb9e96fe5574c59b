#include "collect/collectors.h"

#include "base/clock.h"
#include "base/hot.h"
#include "collect/device_launches.h"
#include "collect/exit_guard.h"
#include "collect/graph_recording.h"
#include "collect/modes.h"
#include "diagnose/diagnose.h"

enum {
    MOST_COLLECTORS = 2 * GP_MAX_MODE_COLLECTORS + GP_COMMON_COLLECTORS
};

_Static_assert(MOST_COLLECTORS <= 8 * sizeof(gp_call){0}.watchers, "each needs a bit in a call");

/* What each launch needs comes first, and is copied from the table to spare it that cache line. */
typedef struct member {
    atomic_uint hears; /* 0 until it has started */
    gp_claim (*before)(void *self, gp_call *call);
    void (*after)(void *self, const gp_call *call);
    void *self;

    const gp_collector *is;
    atomic_bool is_active; /* one that only the fallback has waits for a refusal */
} member;

struct gp_collectors {
    size_t count;
    atomic_bool has_heard_launch; /* spares later launches the call that renews the exit guard */
    bool wants_origins;
    member members[MOST_COLLECTORS];
    gp_collector_spec spec;

    pthread_mutex_t refusal_lock;
    atomic_bool was_refused; /* set once the fallback has started */
    gp_refusal refusal;      /* the first */
};

static bool is_of_mode(const gp_mode *mode, const gp_collector *collector)
{
    for (size_t i = 0; mode && i < GP_MAX_MODE_COLLECTORS; i++) {
        if (mode->collectors[i] == collector)
            return true;
    }
    return false;
}

void *gp_collectors_find(const gp_collectors *collectors, const gp_collector *collector)
{
    for (size_t i = 0; i < collectors->count; i++) {
        if (collectors->members[i].is == collector)
            return collectors->members[i].self;
    }
    return NULL;
}

static gpuprof_status add(gp_collectors *self, const gp_collector *const *list, size_t most)
{
    gpuprof_status status = GPUPROF_OK;

    for (size_t i = 0; status == GPUPROF_OK && i < most && list[i]; i++) {
        member *added = &self->members[self->count];
        if (gp_collectors_find(self, list[i]))
            continue;

        added->is = list[i];
        added->before = list[i]->before;
        added->after = list[i]->after;
        status = list[i]->create(&self->spec, &added->self);
        self->count += added->self != NULL;
    }
    return status;
}

gpuprof_status gp_collectors_new(const gp_collector_spec *spec, gp_collectors **collectors)
{
    const gp_mode *mode = spec->settings->mode;
    gp_collectors *self = calloc(1, sizeof *self);

    *collectors = self;
    if (!self)
        return gp_out_of_memory();
    self->spec = *spec;
    self->spec.collectors = self;
    self->wants_origins = spec->settings->origins != GP_ORIGINS_OFF;
    self->spec.expander = gp_expander_new();
    self->refusal_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;

    gpuprof_status status = self->spec.expander
                                ? add(self, mode->collectors, GP_MAX_MODE_COLLECTORS)
                                : gp_out_of_memory();
    if (status == GPUPROF_OK && mode->fallback)
        status = add(self, mode->fallback->collectors, GP_MAX_MODE_COLLECTORS);
    return status == GPUPROF_OK ? add(self, gp_common_collectors, GP_COMMON_COLLECTORS) : status;
}

void gp_collectors_free(gp_collectors *collectors)
{
    if (!collectors)
        return;
    for (const member *each = collectors->members + collectors->count;
         each-- > collectors->members;) {
        if (each->is->free)
            each->is->free(each->self);
    }
    gp_expander_free(collectors->spec.expander);
    free(collectors);
}

static bool is_on_standby(const gp_collectors *self, const member *each)
{
    const gp_mode *mode = self->spec.settings->mode;

    return is_of_mode(mode->fallback, each->is) && !is_of_mode(mode, each->is);
}

static bool start(member *started, gp_refusal *refusal)
{
    bool works = !started->is->start || started->is->start(started->self, refusal);

    started->is_active = true;
    started->hears = started->is->hears;
    return works;
}

static void note_refusal(const gp_collectors *self, const gp_refusal *refusal)
{
    if (refusal->error.attempt != GP_ATTEMPT_NONE)
        gp_recorder_note_error(self->spec.recorder, &refusal->error);
}

void gp_collectors_fall_back(gp_collectors *collectors, const gp_refusal *refusal)
{
    if (collectors->was_refused)
        return;

    pthread_mutex_lock(&collectors->refusal_lock);
    if (!collectors->was_refused) {
        collectors->refusal = *refusal;
        note_refusal(collectors, refusal);
        for (member *each = collectors->members; each < collectors->members + collectors->count;
             each++) {
            gp_refusal another = {0};
            if (is_on_standby(collectors, each) && !start(each, &another))
                note_refusal(collectors, &another);
        }
        collectors->was_refused = true;
    }
    pthread_mutex_unlock(&collectors->refusal_lock);
}

gpuprof_status gp_refusal_fail(const gp_refusal *refusal)
{
    if (refusal->metric_cause == GPUPROF_CAUSE_NONE)
        return gp_diagnose_fail(&refusal->error);
    return gp_fail_because(GPUPROF_ERROR_INVALID_ARGUMENT, refusal->metric_cause, "%s",
                           refusal->metric_error);
}

gpuprof_status gp_collectors_start(gp_collectors *collectors)
{
    const gp_settings *settings = collectors->spec.settings;
    const gp_mode *fallback = settings->mode->fallback;

    for (member *each = collectors->members; each < collectors->members + collectors->count;
         each++) {
        gp_refusal refusal = {0};
        if (is_on_standby(collectors, each) || start(each, &refusal))
            continue;

        /* Metrics that cannot be had are the user's to correct, while there is still time. */
        if (!fallback || is_of_mode(fallback, each->is) || settings->strict ||
            refusal.metric_cause != GPUPROF_CAUSE_NONE)
            return gp_refusal_fail(&refusal);
        gp_collectors_fall_back(collectors, &refusal);
    }
    return GPUPROF_OK;
}

void gp_collectors_resume(gp_collectors *collectors)
{
    collectors->has_heard_launch = false;
    for (member *each = collectors->members; each < collectors->members + collectors->count;
         each++) {
        gp_refusal refusal = {0};
        if (each->is_active && each->is->resume && !each->is->resume(each->self, &refusal))
            note_refusal(collectors, &refusal);
    }
}

GP_RARE static void note_unanswered_transfer(const gp_collectors *self, const gp_call *call)
{
    gp_recorder *recorder = self->spec.recorder;
    gp_record transfer = {.origin = gp_recorder_origin(recorder, gp_ranges_current(), NULL),
                          .device = (int16_t)call->context.device};

    gp_recorder_tally(recorder, GP_TALLY_UNTRACED_TRANSFERS,
                      !gp_recorder_first_step_done(recorder) &&
                          gp_recorder_accepts(recorder, &transfer));
}

GP_RARE static void note_slow_origin(const gp_collectors *self, gp_call *call)
{
    uint64_t since_ns = call->issue_ns;

    call->is_new_graph = call->work == GP_WORK_GRAPH;
    call->issue_ns = gp_clock_now();
    gp_recorder_add_pause(self->spec.recorder, since_ns, call->issue_ns);
}

static void find_origin(const gp_collectors *self, gp_call *call)
{
    gp_path_query query = {gp_clock_now(), true, call->target,
                           call->work == GP_WORK_KERNEL ? call->symbol : NULL, false};

    call->issue_ns = query.now_ns;
    call->path = gp_call_path_here(&query);
    if (query.was_slow)
        note_slow_origin(self, call);
}

GP_HOT static void before(void *data, gp_call *call)
{
    gp_collectors *self = data;
    gp_occasion occasion = call->work == GP_WORK_TRANSFER ? GP_ON_TRANSFER : GP_ON_LAUNCH;

    call->watchers = 0;
    call->is_new_graph = call->is_answered = call->is_traced = call->is_awaited = false;
    call->path = NULL;
    call->issue_ns = 0;
    if (call->in_stream_capture)
        return;
    if (self->wants_origins)
        find_origin(self, call);
    gp_device_launches_check(self->spec.recorder, call);
    for (size_t i = 0; i < self->count; i++) {
        const member *each = &self->members[i];

        if (!(each->hears & occasion) || each->before(each->self, call) == GP_IGNORES)
            continue;
        call->is_answered = true;
        if (each->after)
            call->watchers |= (uint16_t)(1U << i);
    }
    if (occasion == GP_ON_TRANSFER && !call->is_answered)
        note_unanswered_transfer(self, call);
}

static void failed(void *data, const gp_failure *failure)
{
    gp_recorder_fail(((gp_collectors *)data)->spec.recorder, failure);
}

/* For a launch that failed, went into a graph, or that no collector answered for. */
GP_RARE static void account_for(const gp_collectors *self, const gp_call *call)
{
    gp_recorder *recorder = self->spec.recorder;
    const char *symbol = call->work == GP_WORK_KERNEL ? call->symbol : NULL;

    if (call->result != 0)
        gp_recorder_fail(
            recorder, &(gp_failure){call->name, symbol, call->result, call->context.device, true});
    else if (!call->in_stream_capture && !gp_recorder_first_step_done(recorder))
        gp_recorder_lose_unknown(recorder, 1, GP_LOSS_COUNTERS);
    gp_recorder_tally(recorder, GP_TALLY_STREAM_CAPTURED_LAUNCHES, call->in_stream_capture);
}

GP_RARE static void note_first_launch(gp_collectors *self)
{
    gp_exit_guard_renew(GP_AFTER_LAUNCHING);
    self->has_heard_launch = true;
}

GP_HOT static void after(void *data, gp_call *call)
{
    gp_collectors *self = data;
    const member *each = self->members;

    for (unsigned watchers = call->watchers; watchers; watchers >>= 1, each++) {
        if (watchers & 1)
            each->after(each->self, call);
    }
    if (call->is_new_graph)
        gp_recorder_add_pause(self->spec.recorder, call->issue_ns, gp_clock_now());
    if (call->result != 0 || !call->is_answered)
        account_for(self, call);
    if (!call->is_traced && !call->in_stream_capture)
        atomic_fetch_add_explicit(&self->spec.progress->untraced, 1, memory_order_relaxed);
    if (!atomic_load_explicit(&self->has_heard_launch, memory_order_relaxed))
        note_first_launch(self);
}

void gp_collectors_notify(gp_collectors *collectors, const gp_notice *notice)
{
    for (const member *each = collectors->members; each < collectors->members + collectors->count;
         each++) {
        if (each->hears & notice->occasion)
            each->is->notice(each->self, notice);
    }
}

static void stream_capture_begins(void *data)
{
    gp_collectors_notify(data, &(gp_notice){GP_ON_STREAM_CAPTURE, NULL});
}

static void instantiates(void *data, gp_instantiation *instantiation)
{
    gp_collectors_notify(data, &(gp_notice){GP_ON_INSTANTIATION, instantiation});
}

static void graph_is_made(void *data, void *executable, void *graph)
{
    gp_expander_learn_graph(((gp_collectors *)data)->spec.expander, executable, graph);
    gp_device_launches_check_graph(((gp_collectors *)data)->spec.recorder, executable);
    gp_collectors_notify(data, &(gp_notice){GP_ON_GRAPH, executable});
}

static void memory_is_pinned(void *data)
{
    gp_collectors_notify(data, &(gp_notice){GP_ON_PINNING, NULL});
}

static void context_ends(void *data, const void *handle)
{
    gp_collectors_notify(data, &(gp_notice){GP_ON_CONTEXT_END, (void *)handle});
    gp_resources_release_leftovers_of(handle);
}

static void node_changes(void *data, const gp_node_event *event)
{
    gp_graph_recording_note(event,
                            (gp_origin_level)((gp_collectors *)data)->spec.settings->origins);
}

static void module_is_shown(void *data, gp_module_event *event)
{
    gp_collectors_notify(data, &(gp_notice){GP_ON_MODULE, event});
}

static void was_held_up(void *data, gp_record *call)
{
    const gp_collectors *self = data;

    if (!self->has_heard_launch && call->call_kind == GP_IDLE_SYNC)
        gp_recorder_note_earlier_work(self->spec.recorder, gp_record_end_ns(call));
    gp_collectors_notify(data, &(gp_notice){GP_ON_HOST_CALL, call});
}

gp_listener gp_collectors_listener(gp_collectors *collectors)
{
    return (gp_listener){
        .data = collectors,
        .before = before,
        .after = after,
        .failed = failed,
        .stream_capture_begins = stream_capture_begins,
        .node_changes = node_changes,
        .instantiates = instantiates,
        .graph_is_made = graph_is_made,
        .memory_is_pinned = memory_is_pinned,
        .context_ends = context_ends,
        .module_is_shown = module_is_shown,
        .was_held_up = was_held_up,
    };
}

uint64_t gp_collectors_step(gp_collectors *collectors)
{
    uint64_t steps_left = 0;

    for (const member *each = collectors->members; each < collectors->members + collectors->count;
         each++) {
        uint64_t needed = each->is_active && each->is->step ? each->is->step(each->self) : 0;
        steps_left = GP_MAX(steps_left, needed);
    }
    return steps_left;
}

bool gp_collectors_have_heard_launch(const gp_collectors *collectors)
{
    return collectors->has_heard_launch;
}

void gp_collectors_await(gp_collectors *collectors, const gp_cut *cut)
{
    for (const member *each = collectors->members + collectors->count;
         each-- > collectors->members;) {
        if (each->is_active && each->is->await)
            each->is->await(each->self, cut);
    }
}

gp_outcome gp_collectors_drain(gp_collectors *collectors, const gp_cut *cut)
{
    gp_outcome outcome = {0};

    for (const member *each = collectors->members + collectors->count;
         each-- > collectors->members;) {
        if (each->is_active && each->is->drain)
            each->is->drain(each->self, cut, &outcome);
    }
    if (collectors->was_refused)
        outcome.refusal = &collectors->refusal;
    return outcome;
}

bool gp_collectors_fit(gp_collectors *collectors, gp_device_rates *rates)
{
    for (const member *each = collectors->members; each < collectors->members + collectors->count;
         each++) {
        if (each->is_active && each->is->fit && !each->is->fit(each->self, rates))
            return false;
    }
    return true;
}

bool gp_collectors_add_to_report(gp_collectors *collectors, uint64_t start_ns,
                                 gpuprof_report *report)
{
    for (const member *each = collectors->members; each < collectors->members + collectors->count;
         each++) {
        if (each->is_active && each->is->add_to_report &&
            !each->is->add_to_report(each->self, start_ns, report))
            return false;
    }
    return true;
}

bool gp_collectors_fell_back(const gp_collectors *collectors, const gp_outcome *outcome)
{
    return outcome->refusal == &collectors->refusal && !outcome->has_counters;
}
