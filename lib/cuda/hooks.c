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
#include "cuda/gate.h"
#include "cuda/graph.h"
#include "cuda/graph_guard.h"
#include "cuda/launch_barrier.h"
#include "cuda/other_calls.h"
#include "cuda/right_of_way.h"
#include "cuda/stream_captures.h"
#include "cuda/subscriber.h"
#include "cuda/unheard.h"
#include "cuda/used_contexts.h"

static atomic_bool abandoned;
static void (*_Atomic on_profiler_call)(bool starts);

/* Held while a context ends, and from gp_hooks_quiet() on. */
static pthread_mutex_t ending_lock = PTHREAD_MUTEX_INITIALIZER;
static bool hears_endings;

static _Thread_local gp_hooked_thread this_thread;
static _Thread_local bool was_muted; /* before gp_hooks_quiet(), as within a callback */

GP_RARE static void join_callers(gp_hooked_thread *thread)
{
    thread->caller_in = gp_subscription;
    thread->call.thread = (uint32_t)gp_thread_id();
    thread->timer = (gp_host_timer){0};
    thread->is_making_executable = false;
    gp_callers_add_this_thread();
}

static void enter_gate(gp_hooked_thread *thread)
{
    thread->is_inside_gate = gp_gate_enter();
    if (thread->caller_in != gp_subscription)
        join_callers(thread);
}

GP_RARE static bool learn_stream(gp_hooked_thread *thread, void *stream)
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
static bool is_in_stream_capture(gp_hooked_thread *thread, void *stream)
{
    return stream && (stream != thread->plain_stream || gp_stream_captures_are_open()) &&
           learn_stream(thread, stream);
}

GP_RARE static void note_unheard(gp_hooked_thread *thread, const gp_call *call)
{
    gp_stream_captures_learn(call->stream);
    if (call->work != GP_WORK_TRANSFER)
        gp_unheard_add(call->work == GP_WORK_GRAPH, call->correlation);
    thread->shut_out_in = gp_subscription;
}

/*
 * No counters may start under a graph launch that the listener does not hear. The gate may have
 * opened since this thread found it closed, so the thread tries again from within the guard.
 */
GP_RARE static void guard_unheard_graph(gp_hooked_thread *thread)
{
    gp_graph_guard_enter();
    gp_gate_leave(thread->is_inside_gate);
    enter_gate(thread);
    if (thread->is_inside_gate)
        gp_graph_guard_leave();
}

static void before_work(gp_hooked_thread *thread, const gp_site *site,
                        const CUpti_CallbackData *data)
{
    gp_call *call = &thread->call;

    if (thread->site)
        return;
    gp_right_of_way_yield();
    if (site->kind != GP_SITE_TRANSFER)
        gp_launch_barrier_enter();

    /* The call is set field by field: zeroing it would take a tenth of this callback's time. */
    gp_site_read_work(site, data->functionParams, call);
    call->correlation = data->correlationId;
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
    call->name = site->name;
    call->context = gp_hooked_context(thread, data);
    call->symbol = call->work == GP_WORK_KERNEL && data->symbolName ? data->symbolName : "unknown";
    call->in_stream_capture = is_in_stream_capture(thread, call->stream);
    if (call->work == GP_WORK_KERNEL && call->stream)
        call->shape.multiprocessors = thread->green_sms;
    if (call->work != GP_WORK_TRANSFER)
        thread->site = site;
    GP_TELL(before, gp_gate.listener.data, call);
}

GP_RARE static void time_launch(gp_hooked_thread *thread)
{
    gp_hooked_report_times(thread, gp_host_timer_exit_launch(&thread->timer, &thread->call));
}

static void after_launch(gp_hooked_thread *thread, const gp_site *site,
                         const CUpti_CallbackData *data)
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
        if (!thread->site && thread->shut_out_in != gp_subscription)
            gp_unheard_add(site->kind == GP_SITE_GRAPH, data->correlationId);
        if (!thread->site)
            gp_launch_barrier_leave();
        return;
    }
    if (thread->timer.times_next_launch)
        time_launch(thread);
    thread->call.result = gp_hooked_result(data);
    GP_TELL(after, gp_gate.listener.data, &thread->call);
    gp_launch_barrier_leave();
    thread->site = NULL;
}

/* The handler may close the gate, which waits for those inside. */
GP_RARE static void after_profiler_call(gp_hooked_thread *thread, const gp_site *site)
{
    void (*handler)(bool) = on_profiler_call;

    if (!handler || thread->site)
        return;
    if (thread->is_inside_gate)
        gp_gate_step_outside();
    thread->is_inside_gate = false;
    handler(site->kind == GP_SITE_PROFILER_START);
}

/* A transfer is work before its call, as a launch is. After it, we only ask how long it took. */
static void on_call(gp_hooked_thread *thread, const gp_site *site, const CUpti_CallbackData *data)
{
    bool is_entry = data->callbackSite == CUPTI_API_ENTER;

    if (site->kind == GP_SITE_NONE)
        return;
    if (is_entry && site->kind <= GP_SITE_TRANSFER)
        before_work(thread, site, data);
    else if (is_entry)
        gp_other_call_enters(thread, site, data);
    else if (site->kind <= GP_SITE_OPAQUE_LAUNCH)
        after_launch(thread, site, data);
    else if (site->kind >= GP_SITE_PROFILER_START)
        after_profiler_call(thread, site);
    else
        gp_other_call_exits(thread, site, data);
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
        GP_TELL(context_ends, gp_gate.listener.data, handle);
    pthread_mutex_unlock(&ending_lock);
}

GP_RARE static void on_resource(const gp_hooked_thread *thread, CUpti_CallbackId id,
                                const CUpti_ResourceData *data)
{
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        on_context_ending(data->context);
    else if (id >= CUPTI_CBID_RESOURCE_MODULE_LOADED && id <= CUPTI_CBID_RESOURCE_MODULE_PROFILED)
        gp_other_module_event(thread, id, data->resourceDescriptor);
    else if (thread->is_inside_gate)
        gp_other_node_event(thread, id, data->resourceDescriptor);
}

GP_HOT static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain,
                                        CUpti_CallbackId id, const void *payload)
{
    const CUpti_CallbackData *data = payload;

    (void)unused;

    /* The runtime's callbacks serve only to report launches that failed. */
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API &&
        (data->callbackSite == CUPTI_API_ENTER || gp_hooked_result(data) == CUDA_SUCCESS))
        return;

    gp_hooked_thread *thread = gp_once_per_call(&this_thread);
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
        gp_gate_leave(thread->is_inside_gate);
    thread->muted = false;
}

bool gp_hooks_subscribe(gp_cuda_error *error)
{
    gp_subscription++;
    gp_unheard_reset();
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
    gp_subscriber_leave();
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

void gp_hooks_begin_hearing(void)
{
    gp_gate.was_called_outside = false;
}

bool gp_hooks_end_hearing(uint64_t listening_ns)
{
    gp_clock_sleep(listening_ns);
    gp_callers_let_any_run();
    return gp_gate.was_called_outside;
}

bool gp_hooks_hear_any_call(uint64_t listening_ns)
{
    gp_hooks_begin_hearing();
    return gp_hooks_end_hearing(listening_ns);
}

void gp_hooks_listen(const gp_listener *to)
{
    pthread_mutex_lock(&ending_lock);
    gp_gate.listener = *to;
    hears_endings = true;
    pthread_mutex_unlock(&ending_lock);
    gp_gate_open();
    gp_unheard_begin_later_stretch();
}

void gp_hooks_hear_profiler_calls(void (*handler)(bool starts))
{
    on_profiler_call = handler;
}

void gp_hooks_pause(bool paused)
{
    if (paused)
        gp_gate_close();
    else
        gp_gate_open();
}

void gp_hooks_quiet(void)
{
    gp_gate_close();
    pthread_mutex_lock(&ending_lock);
    hears_endings = false;
    was_muted = this_thread.muted;
    this_thread.muted = true;
}

static void end_quiet(void)
{
    this_thread.muted = was_muted;
    gp_used_contexts_clear();
    pthread_mutex_unlock(&ending_lock);
}

void gp_hooks_hand_over(void)
{
    gp_fences_clear();
    gp_subscriber_disable_launched_modules();
    gp_subscription++;
    gp_unheard_reset();
    end_quiet();
}

void gp_hooks_unsubscribe(void)
{
    gp_fences_clear();
    gp_prepared_graphs_look_away();
    end_quiet();
    gp_subscriber_leave();
}

bool gp_hooks_thread_gives_work(void)
{
    return this_thread.subscription == gp_subscription;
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
