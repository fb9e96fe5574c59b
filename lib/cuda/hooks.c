#include "cuda/hooks.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/hot.h"
#include "base/thread.h"
#include "cuda/activity.h"
#include "cuda/callers.h"
#include "cuda/device_runtime.h"
#include "cuda/fences.h"
#include "cuda/graph.h"
#include "cuda/graph_guard.h"
#include "cuda/host_calls.h"
#include "cuda/launch_barrier.h"
#include "cuda/right_of_way.h"
#include "cuda/stream_captures.h"
#include "cuda/subscriber.h"
#include "cuda/used_contexts.h"

static gp_listener listener;

#define TELL(function, ...) (listener.function ? listener.function(__VA_ARGS__) : (void)0)

/*
 * The gate decides whether a callback may use the listener. While it runs, each callback that has
 * work to do is counted as inside the gate (it may) or outside (it may not). A launching thread
 * stays inside from the entry callback to the exit callback, so closing the gate never splits a
 * launch.
 */
static atomic_bool gate_open;
static atomic_uint inside_gate;
static atomic_uint outside_gate;

/* Counts the subscriptions, so that a thread can tell when its cached state is stale. */
static atomic_uint subscription;
static _Atomic uint64_t unheard_launches;
static atomic_bool was_called_outside;
static atomic_bool abandoned;

/* Held while a context ends, and from gp_hooks_quiet() on. */
static pthread_mutex_t ending_lock = PTHREAD_MUTEX_INITIALIZER;
static bool hears_endings;

typedef struct thread_state {
    gp_call call;
    const gp_site *site; /* of `call` or `instantiation`, from its entry to its exit */
    bool muted;
    bool is_inside_gate;
    bool in_begin_capture;
    bool is_making_executable; /* the driver then makes and destroys nodes of its own */
    uint64_t ending_capture;   /* its id, from the entry to the exit of the call that ends it */
    uint32_t last_launch;      /* its correlation */
    unsigned subscription;
    unsigned caller_in;   /* the last subscription in which it was added to the callers */
    unsigned shut_out_in; /* the last subscription in which it found the gate closed */
    gp_context context;   /* the last context that the thread used */
    void *plain_stream;   /* the last stream that was found not to be capturing */
    uint32_t green_sms;   /* of that stream, as in gp_shape */
    gp_host_timer timer;
    gp_instantiation instantiation;
} thread_state;

static _Thread_local thread_state this_thread;

GP_RARE static void step_outside_gate(void)
{
    atomic_fetch_add(&outside_gate, 1);
    atomic_fetch_sub(&inside_gate, 1);
    was_called_outside = true;
}

GP_RARE static void join_callers(thread_state *thread)
{
    thread->caller_in = subscription;
    thread->call.thread = (uint32_t)gp_thread_id();
    thread->timer = (gp_host_timer){0};
    thread->is_making_executable = false;
    gp_callers_add_this_thread();
}

static void enter_gate(thread_state *thread)
{
    atomic_fetch_add(&inside_gate, 1);
    thread->is_inside_gate = gate_open;
    if (!thread->is_inside_gate)
        step_outside_gate();
    if (thread->caller_in != subscription)
        join_callers(thread);
}

static void leave_gate(const thread_state *thread)
{
    atomic_fetch_sub_explicit(thread->is_inside_gate ? &inside_gate : &outside_gate, 1,
                              memory_order_release);
}

static bool knows_context(const thread_state *thread, const CUpti_CallbackData *data)
{
    return thread->subscription == subscription && thread->context.id == data->contextUid &&
           thread->context.handle == data->context;
}

GP_RARE static bool learn_context(thread_state *thread, const CUpti_CallbackData *data)
{
    gp_context context = {.handle = data->context, .id = data->contextUid};

    if (!data->context || gp_cuda.cuCtxGetDevice(&context.device) != CUDA_SUCCESS)
        return false;
    thread->context = context;
    thread->plain_stream = NULL;
    if (gp_used_contexts_add(&context))
        thread->subscription = subscription;
    return true;
}

static gp_context context_of(thread_state *thread, const CUpti_CallbackData *data)
{
    return knows_context(thread, data) || learn_context(thread, data) ? thread->context
                                                                      : (gp_context){.device = -1};
}

GP_RARE static bool learn_stream(thread_state *thread, void *stream)
{
    bool in_stream_capture = gp_stream_captures_learn(stream);

    if (in_stream_capture)
        thread->green_sms = 0;
    else if (stream != thread->plain_stream)
        thread->green_sms = gp_stream_green_multiprocessors(stream);
    thread->plain_stream = in_stream_capture ? NULL : stream;
    return in_stream_capture;
}

/*
 * Asking the driver costs a tenth of what tracing adds to a launch. So the answer for a thread's
 * last stream is reused while no stream capture is open.
 */
static bool is_in_stream_capture(thread_state *thread, void *stream)
{
    return stream && (stream != thread->plain_stream || gp_stream_captures_are_open()) &&
           learn_stream(thread, stream);
}

GP_RARE static void note_unheard(thread_state *thread, const gp_call *call)
{
    gp_stream_captures_learn(call->stream);
    unheard_launches += call->work == GP_WORK_KERNEL || call->work == GP_WORK_OPAQUE;
    thread->shut_out_in = subscription;
}

/*
 * No counters may start under a graph launch that the listener does not hear. The gate may have
 * opened since this thread found it closed, so the thread tries again from within the guard.
 */
GP_RARE static void guard_unheard_graph(thread_state *thread)
{
    gp_graph_guard_enter();
    leave_gate(thread);
    enter_gate(thread);
    if (thread->is_inside_gate)
        gp_graph_guard_leave();
}

static void before_work(thread_state *thread, const gp_site *site, const CUpti_CallbackData *data)
{
    gp_call *call = &thread->call;

    if (thread->site)
        return;
    gp_right_of_way_yield();
    if (site->kind != GP_SITE_TRANSFER)
        gp_launch_barrier_enter();

    /* The call is set field by field: zeroing it would take a tenth of this callback's time. */
    gp_site_read_work(site, data->functionParams, call);
    call->is_untraceable =
        call->work == GP_WORK_GRAPH && gp_graph_exec_is_untraceable(call->target);
    if (call->work == GP_WORK_GRAPH)
        gp_graph_note_launcher(call->thread);
    if (call->is_untraceable)
        gp_activity_suspend();
    if (!thread->is_inside_gate && call->work == GP_WORK_GRAPH)
        guard_unheard_graph(thread);
    if (!thread->is_inside_gate) {
        note_unheard(thread, call);
        return;
    }
    call->correlation = data->correlationId;
    call->name = site->name;
    call->context = context_of(thread, data);
    call->symbol = call->work == GP_WORK_KERNEL && data->symbolName ? data->symbolName : "unknown";
    call->in_stream_capture = is_in_stream_capture(thread, call->stream);
    if (call->work == GP_WORK_KERNEL && call->stream)
        call->shape.multiprocessors = thread->green_sms;
    if (call->work != GP_WORK_TRANSFER)
        thread->site = site;
    TELL(before, listener.data, call);
}

static int result_of(const CUpti_CallbackData *data)
{
    return data->functionReturnValue ? *(const int *)data->functionReturnValue : 0;
}

static void report_times(const thread_state *thread, gp_host_times times)
{
    for (size_t i = 0; thread->is_inside_gate && i < times.count; i++) {
        times.records[i].thread = thread->call.thread;
        TELL(was_held_up, listener.data, &times.records[i]);
    }
}

GP_RARE static void time_launch(thread_state *thread)
{
    report_times(thread, gp_host_timer_exit_launch(&thread->timer, &thread->call));
}

static void after_launch(thread_state *thread, const gp_site *site, const CUpti_CallbackData *data)
{
    thread->last_launch = data->correlationId;
    if (site->kind == GP_SITE_GRAPH)
        gp_graph_guard_leave();
    if (site->kind == GP_SITE_GRAPH && thread->call.is_untraceable) {
        thread->call.is_untraceable = false;
        gp_activity_resume();
    }
    if (thread->site != site) {
        /* A launch that began before we subscribed has only this callback. */
        unheard_launches +=
            !thread->site && thread->shut_out_in != subscription && site->kind != GP_SITE_GRAPH;
        if (!thread->site)
            gp_launch_barrier_leave();
        return;
    }
    if (thread->timer.times_next_launch)
        time_launch(thread);
    thread->call.result = result_of(data);
    TELL(after, listener.data, &thread->call);
    gp_launch_barrier_leave();
    thread->site = NULL;
}

static void report_failure(const gp_site *site, const CUpti_CallbackData *data, int result)
{
    gp_failure failure = {
        .call = site->name, .code = result, .is_launch = site->kind != GP_SITE_LOAD};

    if (!this_thread.is_inside_gate)
        return;
    if (failure.is_launch)
        failure.symbol = data->symbolName;
    if (gp_cuda.cuCtxGetDevice(&failure.device) != CUDA_SUCCESS)
        failure.device = -1;
    TELL(failed, listener.data, &failure);
}

static void begin_stream_capture(thread_state *thread, void *stream)
{
    thread->in_begin_capture = true;
    gp_stream_captures_enter_begin();
    gp_fences_seal(stream, false);
    if (thread->is_inside_gate)
        TELL(stream_capture_begins, listener.data);
}

/* As for a launch, the thread stays inside the gate until the call returns. */
static void begin_instantiation(thread_state *thread, const gp_site *site,
                                const CUpti_CallbackData *data)
{
    const uint64_t plain_flags = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                                 CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    uint64_t flags;

    thread->is_making_executable = true;
    if (!thread->is_inside_gate || thread->site)
        return;

    void *graph = gp_site_read_instantiation(site, data->functionParams, &flags);
    thread->instantiation =
        (gp_instantiation){context_of(thread, data), graph, .is_plain = !(flags & ~plain_flags)};
    thread->site = site;
    TELL(instantiates, listener.data, &thread->instantiation);
}

GP_RARE static void before_other(thread_state *thread, const gp_site *site,
                                 const CUpti_CallbackData *data)
{
    /* The next stream may get the same handle, in another green context. */
    if (site->kind == GP_SITE_DESTROY_STREAM || site->kind == GP_SITE_DESTROY_STREAMS)
        thread->plain_stream = NULL;
    if (site->kind == GP_SITE_BEGIN_CAPTURE)
        begin_stream_capture(thread, gp_site_read_stream(site, data->functionParams));
    else if (site->kind == GP_SITE_END_CAPTURE)
        thread->ending_capture =
            gp_stream_captures_enter_end(gp_site_read_stream(site, data->functionParams));
    else if (site->kind == GP_SITE_DESTROY_STREAM)
        gp_fences_seal(gp_site_read_stream(site, data->functionParams), true);
    else if (site->kind == GP_SITE_DESTROY_STREAMS)
        gp_fences_seal(NULL, true);
    else if (site->kind == GP_SITE_INSTANTIATE)
        begin_instantiation(thread, site, data);
    else if (site->kind == GP_SITE_UPDATE_GRAPH)
        thread->is_making_executable = true;
    else if (site->kind == GP_SITE_DESTROY_GRAPH)
        gp_prepared_graphs_remove(
            ((const cuGraphExecDestroy_params *)data->functionParams)->hGraphExec);
}

static void after_making_graph(thread_state *thread, const gp_site *site,
                               const CUpti_CallbackData *data)
{
    void *executable = NULL;
    void *graph = NULL;

    thread->is_making_executable = false;
    if (result_of(data) == CUDA_SUCCESS)
        gp_site_read_graphs(site, data->functionParams, &executable, &graph);
    if (thread->site == site) {
        thread->instantiation.has_returned = true;
        thread->instantiation.executable = executable;
        TELL(instantiates, listener.data, &thread->instantiation);
        thread->site = NULL;
    }
    if (!executable)
        return;
    if (site->kind == GP_SITE_UPDATE_GRAPH)
        gp_prepared_graphs_follow_update(executable, graph);
    gp_graph_inspect(executable, graph);
    if (thread->is_inside_gate)
        TELL(graph_is_made, listener.data, executable, graph);
}

GP_RARE static void after_other(thread_state *thread, const gp_site *site,
                                const CUpti_CallbackData *data)
{
    int result = result_of(data);

    if (gp_host_timer_covers(site))
        report_times(thread, gp_host_timer_exit(&thread->timer, site, data->functionParams));
    switch (site->kind) {
    case GP_SITE_BEGIN_CAPTURE:
        if (thread->in_begin_capture)
            gp_stream_captures_exit_begin(gp_site_read_stream(site, data->functionParams),
                                          result == CUDA_SUCCESS);
        thread->in_begin_capture = false;
        break;
    case GP_SITE_END_CAPTURE:
        gp_stream_captures_exit_end(gp_site_read_stream(site, data->functionParams),
                                    thread->ending_capture);
        if (thread->is_inside_gate)
            TELL(stream_capture_ends, listener.data);
        break;
    case GP_SITE_INSTANTIATE:
    case GP_SITE_UPDATE_GRAPH:
        after_making_graph(thread, site, data);
        break;
    case GP_SITE_CHANGE_NODE:
        if (result == CUDA_SUCCESS) {
            gp_node_change change = gp_site_read_node_change(site, data->functionParams);
            gp_prepared_graphs_follow_change(&change);
        }
        break;
    case GP_SITE_PIN:
        if (result == CUDA_SUCCESS && thread->is_inside_gate)
            TELL(memory_is_pinned, listener.data);
        break;
    case GP_SITE_UNLOAD:
        gp_device_runtime_forget();
        break;
    case GP_SITE_LOAD:
        /* Libraries look for kernels that a module may lack. */
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_FOUND)
            report_failure(site, data, result);
        break;
    case GP_SITE_RUNTIME_LAUNCH:
        if (data->correlationId != thread->last_launch)
            report_failure(site, data, result);
        break;
    default:
        break;
    }
}

/* A transfer is work before its call, as a launch is. After it, we only ask how long it took. */
static void on_call(thread_state *thread, const gp_site *site, const CUpti_CallbackData *data)
{
    bool is_entry = data->callbackSite == CUPTI_API_ENTER;

    if (site->kind == GP_SITE_NONE)
        return;
    if (is_entry && site->kind <= GP_SITE_TRANSFER)
        before_work(thread, site, data);
    else if (is_entry)
        before_other(thread, site, data);
    else if (site->kind <= GP_SITE_OPAQUE_LAUNCH)
        after_launch(thread, site, data);
    else
        after_other(thread, site, data);
    if (is_entry && gp_host_timer_covers(site))
        gp_host_timer_enter(&thread->timer, site);
}

static void on_context_ending(CUcontext handle)
{
    pthread_mutex_lock(&ending_lock);
    gp_used_contexts_remove(handle);
    gp_fences_forget_context(handle);
    gp_device_runtime_forget();
    if (hears_endings)
        TELL(context_ends, listener.data, handle);
    pthread_mutex_unlock(&ending_lock);
}

static const gp_call *launch_in_progress(const thread_state *thread)
{
    return thread->site && thread->site->kind != GP_SITE_INSTANTIATE ? &thread->call : NULL;
}

static void on_module(const thread_state *thread, CUpti_CallbackId id,
                      const CUpti_ModuleResourceData *data)
{
    gp_module_event event = {GP_MODULE_IS_UNLOADED,
                             {data->moduleId, {data->pCubin, data->cubinSize}},
                             .launch = launch_in_progress(thread)};

    if (id != CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        event.what =
            id == CUPTI_CBID_RESOURCE_MODULE_LOADED ? GP_MODULE_IS_LOADED : GP_MODULE_IS_LAUNCHED;
        event.cubin = gp_cubins_note(&event.module);
    }
    if (thread->is_inside_gate)
        TELL(module_is_shown, listener.data, &event);
}

static void on_node(const thread_state *thread, CUpti_CallbackId id, const CUpti_GraphData *data)
{
    gp_node_event event = {GP_NODE_IS_COPIED, .launch = launch_in_progress(thread)};

    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        gp_cuda.cuptiGetGraphNodeId(data->originalNode, &event.original);
    else if (thread->is_making_executable)
        return;
    else
        event.what = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ? GP_NODE_IS_RECORDED
                                                                 : GP_NODE_IS_DESTROYED;
    if (gp_cuda.cuptiGetGraphNodeId(data->node, &event.node) == CUPTI_SUCCESS)
        TELL(node_changes, listener.data, &event);
}

GP_RARE static void on_resource(const thread_state *thread, CUpti_CallbackId id,
                                const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        on_context_ending(data->context);
    else if (id >= CUPTI_CBID_RESOURCE_MODULE_LOADED && id <= CUPTI_CBID_RESOURCE_MODULE_PROFILED)
        on_module(thread, id, data->resourceDescriptor);
    else if (thread->is_inside_gate)
        on_node(thread, id, data->resourceDescriptor);
}

GP_HOT static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain,
                                        CUpti_CallbackId id, const void *payload)
{
    const CUpti_CallbackData *data = payload;

    (void)unused;

    /* The runtime's callbacks serve only to report launches that failed. */
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API &&
        (data->callbackSite == CUPTI_API_ENTER || result_of(data) == CUDA_SUCCESS))
        return;

    thread_state *thread = gp_once_per_call(&this_thread);
    if (thread->muted || atomic_load_explicit(&abandoned, memory_order_relaxed))
        return;

    thread->muted = true;
    if (!thread->site)
        enter_gate(thread);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(thread, id, payload);
    else
        on_call(thread, gp_site_find(domain, id), data);
    if (!thread->site)
        leave_gate(thread);
    thread->muted = false;
}

static void await_empty_callback(void)
{
    uint64_t since_ns = gp_clock_now();

    while ((inside_gate || outside_gate) && gp_clock_now() - since_ns < GP_SECOND)
        gp_clock_back_off(since_ns);
}

bool gp_hooks_subscribe(gp_cuda_error *error)
{
    subscription++;
    unheard_launches = 0;
    gp_activity_forget_suspensions();
    gp_stream_captures_reset();
    gp_graph_guard_reset();
    gp_launch_barrier_disarm();
    gp_cubins_trim();
    gp_device_runtime_forget();
    if (!gp_subscriber_join(on_callback, error))
        return false;
    if (gp_subscriber_enable(error)) {
        gp_prepared_graphs_look_back();
        return true;
    }
    gp_subscriber_leave(await_empty_callback);
    return false;
}

void gp_hooks_hear_modules(gp_module_interest interest)
{
    gp_subscriber_enable_modules(interest == GP_MODULES_LAUNCHED);
}

bool gp_hooks_slot_is_taken(const gp_cuda_error *error)
{
    return error->code == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

bool gp_hooks_hear_any_call(uint64_t listening_ns)
{
    was_called_outside = false;
    gp_clock_sleep(listening_ns);
    gp_callers_let_any_run();
    return was_called_outside;
}

void gp_hooks_listen(const gp_listener *to)
{
    pthread_mutex_lock(&ending_lock);
    listener = *to;
    hears_endings = true;
    pthread_mutex_unlock(&ending_lock);
    gate_open = true;
}

void gp_hooks_pause(bool paused)
{
    gate_open = !paused;
    while (paused && inside_gate != 0)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
}

void gp_hooks_quiet(void)
{
    gp_hooks_pause(true);
    pthread_mutex_lock(&ending_lock);
    hears_endings = false;
    this_thread.muted = true;
}

void gp_hooks_unsubscribe(void)
{
    gp_fences_clear();
    gp_prepared_graphs_look_away();
    this_thread.muted = false;
    gp_used_contexts_clear();
    pthread_mutex_unlock(&ending_lock);
    gp_subscriber_leave(await_empty_callback);
}

uint64_t gp_hooks_unheard_launches(void)
{
    return unheard_launches;
}

bool gp_hooks_thread_gives_work(void)
{
    return this_thread.subscription == subscription;
}

bool gp_hooks_in_call(void)
{
    return this_thread.site || this_thread.muted;
}

void gp_hooks_note_buffer(void)
{
    if (this_thread.site || this_thread.timer.site)
        gp_host_timer_note_buffer(&this_thread.timer);
}

void gp_hooks_abandon(void)
{
    abandoned = true;
}

bool gp_hooks_finalize(gp_cuda_error *error)
{
    gp_prepared_graphs_lapse();
    return gp_check(error, GP_ATTEMPT_SUBSCRIBE, "cuptiFinalize", (int)gp_cuda.cuptiFinalize());
}
