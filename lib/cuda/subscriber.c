#include "cuda/subscriber.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/thread.h"
#include "cuda/callers.h"
#include "cuda/deputy.h"
#include "cuda/gate.h"
#include "cuda/sites.h"

typedef struct request {
    CUpti_CallbackFunc callback;
    gp_cuda_error *error;
    bool has_slot;
    sem_t is_done;
} request;

static CUpti_SubscriberHandle subscriber;
static request pending; /* only one thread joins at a time */
static _Thread_local gp_alarm *deputy;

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

static uint64_t serve_request(void *unused)
{
    gp_spawning spawning = gp_thread_spawning_begin();

    (void)unused;
    pending.has_slot = take_slot(pending.callback, pending.error);
    gp_thread_spawning_end(&spawning);
    sem_post(&pending.is_done);
    return 0;
}

gp_alarm *gp_subscriber_new_deputy(void)
{
    return gp_alarm_new(serve_request, NULL);
}

void gp_subscriber_use_deputy(gp_alarm *thread)
{
    deputy = thread;
}

bool gp_subscriber_join(CUpti_CallbackFunc callback, gp_cuda_error *error)
{
    pending = (request){.callback = callback, .error = error};
    sem_init(&pending.is_done, 0, 0);
    if (deputy)
        gp_alarm_set(deputy, gp_clock_now());
    else
        serve_request(NULL);
    while (sem_wait(&pending.is_done) != 0)
        continue;
    return pending.has_slot;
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
    /* Not one by one, though that would leave less on later launches: see docs/cupti.md. */
    gp_cuda.cuptiEnableAllDomains(0, subscriber);
    gp_callers_let_any_run();
    gp_gate_await_nobody();
    gp_callers_let_run();
    gp_callers_forget();

    /* A slot that stayed taken would lock out every later capture, so it is worth a second try. */
    if (gp_cuda.cuptiUnsubscribe(subscriber) != CUPTI_SUCCESS)
        gp_cuda.cuptiUnsubscribe(subscriber);
}
