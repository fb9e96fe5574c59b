#include "collect/trace/forecast.h"

#include <pthread.h>

#include "base/error.h"
#include "cuda/system.h"
#include "ranges/ranges.h"
#include "select/selector.h"

struct gp_forecast {
    pthread_mutex_t lock;
    gp_selector *selector;
    gp_symbols symbols;
    bool has_lost_count; /* an unknown number of kernels has run, so the skips may be used up */
    bool is_over;        /* launch_count is used up */
};

gpuprof_status gp_forecast_new(const gp_criteria *criteria, gp_forecast **forecast)
{
    gp_forecast *self = calloc(1, sizeof *self);

    *forecast = self;
    if (!self)
        return gp_out_of_memory();
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return gp_selector_new(criteria, &self->selector);
}

void gp_forecast_free(gp_forecast *forecast)
{
    if (!forecast)
        return;
    gp_selector_free(forecast->selector);
    gp_symbols_clear(&forecast->symbols);
    free(forecast);
}

static gp_place place_of(const gp_call *call)
{
    const gp_device *device = gp_device_get(call->context.device);

    return (gp_place){gp_ranges_current(), call->context.device, device ? device->uuid : NULL};
}

static gp_candidate candidate_of(gp_forecast *self, const gp_call *call)
{
    return (gp_candidate){place_of(call), gp_symbols_intern(&self->symbols, call->symbol),
                          call->shape};
}

static bool selects_kernel(gp_forecast *self, gp_call *call)
{
    gp_candidate candidate = candidate_of(self, call);
    if (!candidate.symbol)
        return true;

    gp_decision decision = gp_selector_decide(self->selector, &candidate);
    call->forecast = (uint8_t)decision;
    self->is_over |= decision == GP_OVER_LAUNCH_COUNT;
    return decision == GP_SELECTED ||
           (self->has_lost_count &&
            (decision == GP_SKIPPED || decision == GP_SKIPPED_BEFORE_MATCH));
}

bool gp_forecast_selects(gp_forecast *forecast, gp_call *call)
{
    bool selects;

    call->forecast = GP_DECISIONS;
    pthread_mutex_lock(&forecast->lock);
    if (call->work == GP_WORK_KERNEL) {
        selects = selects_kernel(forecast, call);
    } else {
        gp_place place = place_of(call);
        bool is_launch = call->work != GP_WORK_TRANSFER;
        forecast->has_lost_count |= is_launch;
        selects =
            gp_selector_accepts(forecast->selector, &place) && !(is_launch && forecast->is_over);
    }
    pthread_mutex_unlock(&forecast->lock);
    return selects;
}

void gp_forecast_undo(gp_forecast *forecast, const gp_call *call)
{
    pthread_mutex_lock(&forecast->lock);
    gp_candidate candidate = candidate_of(forecast, call);
    if (candidate.symbol && call->forecast != GP_DECISIONS)
        gp_selector_undo(forecast->selector, &candidate, call->forecast);
    pthread_mutex_unlock(&forecast->lock);
}
