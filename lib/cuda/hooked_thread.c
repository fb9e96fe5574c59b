#include "cuda/hooked_thread.h"

#include "base/hot.h"
#include "cuda/gate.h"
#include "cuda/used_contexts.h"

atomic_uint gp_subscription;

GP_RARE bool gp_hooked_learn_context(gp_hooked_thread *thread, const CUpti_CallbackData *data)
{
    gp_context context = {.handle = data->context, .id = data->contextUid};

    if (!data->context || gp_cuda.cuCtxGetDevice(&context.device) != CUDA_SUCCESS)
        return false;
    thread->context = context;
    thread->plain_stream = NULL;
    if (gp_used_contexts_add(&context))
        thread->subscription = gp_subscription;
    return true;
}

void gp_hooked_report_times(const gp_hooked_thread *thread, gp_host_times times)
{
    for (size_t i = 0; thread->is_inside_gate && i < times.count; i++) {
        times.records[i].thread = thread->call.thread;
        GP_TELL(was_held_up, gp_gate.listener.data, &times.records[i]);
    }
}
