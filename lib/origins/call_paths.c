#include "origins/call_paths.h"

#include "base/clock.h"
#include "base/hot.h"
#include "origins/issuers.h"
#include "origins/torch_observer.h"

/* Launches that follow each other this closely are of one backward pass. */
#define SAME_PASS_NS UINT64_C(50000)

static atomic_bool wants_shapes;

void gp_call_paths_start(gp_origin_level level)
{
    if (level == GP_ORIGINS_OFF)
        return;
    gp_native_stack_prepare();
    gp_issuers_begin_capture();

    gp_issuer *starter = gp_issuer_self();
    if (starter) {
        starter->python_thread = gp_python_thread();
        starter->last_call_ns = gp_clock_now();
        gp_issuer_ask_for_samples(starter);
    }
    wants_shapes = level == GP_ORIGINS_SHAPES;
    if (wants_shapes)
        gp_torch_observer_start();
}

void gp_call_paths_stop(void)
{
    if (atomic_exchange(&wants_shapes, false))
        gp_torch_observer_stop();
    gp_issuers_end_capture();
}

/* Autograd's threads run none of the program's Python. They work for a thread that does. */
static const gp_frame *borrow_stack(gp_issuer *self, gp_path_query *query)
{
    uint64_t activity = atomic_load_explicit(&gp_python_activity, memory_order_relaxed);
    uint64_t last_call_ns = atomic_load_explicit(&self->last_call_ns, memory_order_relaxed);

    if (activity != self->borrowed_at && query->now_ns - last_call_ns > SAME_PASS_NS) {
        self->borrowed_stack = gp_issuers_find_backward(self);
        self->borrowed_at = activity;
        query->was_slow = true;
    }
    return self->borrowed_stack;
}

GP_HOT const gp_call_path *gp_call_path_here(gp_path_query *query)
{
    gp_issuer *self = gp_issuer_self();
    if (!self)
        return NULL;

    void *thread = gp_python_thread();
    bool adds_shapes = atomic_load_explicit(&wants_shapes, memory_order_relaxed);
    gp_module_calls modules;
    const gp_frame *own = NULL;
    const gp_frame *stack = NULL;

    modules.count = 0;
    self->python.has_missed = self->native.has_missed = false;
    if (thread) {
        own = gp_python_read_stack(&(gp_python_reader){gp_python_current, -1}, thread,
                                   &self->python, adds_shapes ? &modules : NULL);
        if (gp_frame_find(own, GP_AUTHOR_PACKAGE))
            atomic_store_explicit(&gp_python_activity, query->now_ns, memory_order_relaxed);
        else
            stack = borrow_stack(self, query);
    }
    atomic_store_explicit(&self->python_thread, thread, memory_order_relaxed);
    atomic_store_explicit(&self->last_call_ns, query->now_ns, memory_order_relaxed);
    if (query->gives_work)
        gp_issuer_ask_for_samples(self);

    const gp_call_path *path = gp_native_stack_path(&self->native, stack ? stack : own, own != NULL,
                                                    query->target, query->kernel);
    if (adds_shapes && self->native.has_missed && query->gives_work)
        gp_torch_observer_retry();
    if (adds_shapes && path)
        path = gp_torch_observer_extend(self, path, own, &modules);
    query->was_slow |= self->python.has_missed || self->native.has_missed;
    return path;
}
