#include "cuda/subscriber.h"

#include "base/thread.h"
#include "cuda/callers.h"
#include "cuda/gate.h"
#include "cuda/sites.h"

static CUpti_SubscriberHandle subscriber;

static bool take_slot(CUpti_CallbackFunc callback, gp_cuda_error *error)
{
    char holder[128] = "";
    gp_subscriber_params params = {sizeof params, "libgpuprof", holder, sizeof holder - 1};

    if (!gp_cuda.cuptiSubscribe_v2)
        return GP_CALL(error, GP_ATTEMPT_SUBSCRIBE, cuptiSubscribe, &subscriber, callback, NULL);
    if (GP_CALL(error, GP_ATTEMPT_SUBSCRIBE, cuptiSubscribe_v2, &subscriber, callback, NULL,
                &params))
        return true;
    memcpy(error->detail, holder, sizeof holder);
    return false;
}

bool gp_subscriber_join(CUpti_CallbackFunc callback, gp_cuda_error *error)
{
    gp_spawning spawning = gp_thread_spawning_begin();
    bool has_slot = take_slot(callback, error);

    gp_thread_spawning_end(&spawning);
    return has_slot;
}

static bool enable_resources(gp_cuda_error *error)
{
    static const CUpti_CallbackId ids[] = {
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    };

    for (size_t i = 0; i < GP_COUNT_OF(ids); i++) {
        if (!GP_CALL(error, GP_ATTEMPT_SUBSCRIBE, cuptiEnableCallback, 1, subscriber,
                     CUPTI_CB_DOMAIN_RESOURCE, ids[i]))
            return false;
    }
    return true;
}

bool gp_subscriber_enable(gp_cuda_error *error)
{
    return gp_sites_enable(subscriber, error) && enable_resources(error);
}

void gp_subscriber_enable_modules(bool at_each_launch)
{
    CUpti_CallbackId last = at_each_launch ? CUPTI_CBID_RESOURCE_MODULE_PROFILED
                                           : CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING;

    for (CUpti_CallbackId id = CUPTI_CBID_RESOURCE_MODULE_LOADED; id <= last; id++)
        gp_cuda.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
}

void gp_subscriber_disable_launched_modules(void)
{
    gp_cuda.cuptiEnableCallback(0, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_MODULE_PROFILED);
}

/*
 * cuptiUnsubscribe frees a record that CUPTI reads just before and just after each callback, and it
 * waits for no thread. So we wait for the threads that are about to enter our callback, then for
 * those inside it, and then for those that have just left it.
 */
void gp_subscriber_leave(void)
{
    gp_cuda.cuptiEnableAllDomains(0, subscriber);
    gp_callers_let_any_run();
    gp_gate_await_nobody();
    gp_callers_let_run();
    gp_callers_forget();

    /* A slot that stayed taken would lock out every later capture, so it is worth a second try. */
    if (gp_cuda.cuptiUnsubscribe(subscriber) != CUPTI_SUCCESS)
        gp_cuda.cuptiUnsubscribe(subscriber);
}
