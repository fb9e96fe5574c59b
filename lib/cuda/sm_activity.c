#include "cuda/sm_activity.h"

#include "base/clock.h"
#include "cuda/pm_sampler.h"
#include "cuda/system.h"

#define INTERVAL_NS (GP_MILLISECOND / 2)
#define LOOKING_NS (10 * GP_MILLISECOND)

static bool schedule(gp_counters *counters, int device, gp_cuda_error *error)
{
    const char *chip = gp_device_chip(device, error);

    return chip && gp_catalog_open(&counters->catalog, chip, true, error) &&
           gp_words_add(&counters->names, "sm__cycles_active.avg") &&
           gp_counters_schedule(counters, error);
}

static gp_sm_activity look(gp_pm_sampler *sampler, gp_cuda_error *error)
{
    bool has_overflowed;
    size_t count;

    if (!gp_pm_sampler_start(sampler, error))
        return GP_SMS_UNSEEN;
    gp_clock_sleep(LOOKING_NS);
    if (!gp_pm_sampler_stop(sampler, error) ||
        !gp_pm_sampler_decode(sampler, &count, &has_overflowed, error) || has_overflowed)
        return GP_SMS_UNSEEN;

    for (size_t i = 0; i < count; i++) {
        uint64_t start_ns;
        uint64_t end_ns;
        double cycles;

        if (!gp_pm_sampler_read(sampler, i, &start_ns, &end_ns, &cycles, error))
            return GP_SMS_UNSEEN;
        if (start_ns && cycles == 0)
            return GP_SMS_PAUSED;
    }
    return GP_SMS_BUSY;
}

gp_sm_activity gp_sm_activity_await_pause(int device, uint64_t max_wait_ns)
{
    gp_sm_activity activity = GP_SMS_UNSEEN;
    gp_counters counters = {0};
    gp_pm_sampler sampler = {0};
    gp_cuda_error error;

    if (schedule(&counters, device, &error) &&
        gp_pm_sampler_open(&sampler, device, &counters, INTERVAL_NS, &error)) {
        uint64_t since_ns = gp_clock_now();

        do {
            activity = look(&sampler, &error);
        } while (activity == GP_SMS_BUSY && gp_clock_now() - since_ns < max_wait_ns);
    }
    gp_pm_sampler_close(&sampler);
    gp_counters_clear(&counters);
    return activity;
}
