/* What the hooks know of a thread from one of its callbacks to the next. */
#ifndef GP_CUDA_HOOKED_THREAD_H
#define GP_CUDA_HOOKED_THREAD_H

#include <stdatomic.h>

#include "cuda/hooks.h"
#include "cuda/host_calls.h"

/* Counts subscriptions and hand-overs, so that a thread can tell when its cached state is stale. */
extern atomic_uint gp_subscription __attribute__((visibility("hidden")));

typedef struct gp_hooked_thread {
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
} gp_hooked_thread;

bool gp_hooked_learn_context(gp_hooked_thread *thread, const CUpti_CallbackData *data);

/* The context of a call. Its device is -1 if there is none. */
static inline gp_context gp_hooked_context(gp_hooked_thread *thread, const CUpti_CallbackData *data)
{
    bool is_known = thread->subscription == gp_subscription &&
                    thread->context.id == data->contextUid &&
                    thread->context.handle == data->context;

    return is_known || gp_hooked_learn_context(thread, data) ? thread->context
                                                             : (gp_context){.device = -1};
}

static inline int gp_hooked_result(const CUpti_CallbackData *data)
{
    return data->functionReturnValue ? *(const int *)data->functionReturnValue : 0;
}

/* Tells the listener of calls that held the thread up, if the thread is inside the gate. */
void gp_hooked_report_times(const gp_hooked_thread *thread, gp_host_times times);

#endif
