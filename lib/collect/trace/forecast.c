#include "collect/trace/forecast.h"

#include <pthread.h>

#include "base/error.h"
#include "cuda/system.h"
#include "origins/graph_nodes.h"
#include "select/selector.h"

struct gp_forecast {
    gp_expander *expander;
    gp_range_log *ranges; /* NULL without range filters */
    gp_criteria name_filters;

    pthread_mutex_t lock; /* for all below */
    gp_selector *selector;
    gp_selector *by_name; /* with the name filters alone, so that asking it uses nothing up */
    bool has_lost_count;  /* an unknown number of kernels has run, so the skips may be used up */

    /* The call that is being expanded. */
    gp_place place;
    gp_decision decision;
};

gpuprof_status gp_forecast_new(const gp_criteria *criteria, gp_expander *expander,
                               gp_range_log *ranges, gp_forecast **forecast)
{
    gp_forecast *self = calloc(1, sizeof *self);

    *forecast = self;
    if (!self)
        return gp_out_of_memory();
    self->expander = expander;
    self->ranges = criteria->nvtx_include.count || criteria->nvtx_exclude.count ? ranges : NULL;
    self->name_filters = (gp_criteria){.kernels = criteria->kernels,
                                       .exclude_kernels = criteria->exclude_kernels,
                                       .kernel_name_base = criteria->kernel_name_base};
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (gp_criteria_filter(&self->name_filters))
        gp_expander_keep_nodes(expander);

    gpuprof_status status = gp_selector_new(criteria, &self->selector);
    return status == GPUPROF_OK ? gp_selector_new(&self->name_filters, &self->by_name) : status;
}

void gp_forecast_free(gp_forecast *forecast)
{
    if (!forecast)
        return;
    gp_selector_free(forecast->selector);
    gp_selector_free(forecast->by_name);
    free(forecast);
}

static gp_place place_of(const gp_call *call)
{
    const gp_device *device = gp_device_get(call->context.device);

    return (gp_place){gp_ranges_current(), call->context.device, device ? device->uuid : NULL};
}

static gp_candidate candidate_of(const gp_forecast *self, const gp_entry *kernel)
{
    return (gp_candidate){self->place, kernel->record.symbol, kernel->shape};
}

static bool decide(void *data, const gp_entry *kernel)
{
    gp_forecast *self = data;
    gp_candidate candidate = candidate_of(self, kernel);

    self->decision = gp_selector_decide(self->selector, &candidate);
    return true;
}

static bool selects_kernel(gp_forecast *self, gp_call *call)
{
    if (gp_expander_visit(self->expander, call, decide, self) != GP_VISITED_ALL)
        return true;

    gp_decision decision = self->decision;
    call->forecast = (uint8_t)decision;
    return decision == GP_SELECTED ||
           (self->has_lost_count &&
            (decision == GP_SKIPPED || decision == GP_SKIPPED_BEFORE_MATCH));
}

static bool is_rejected_by_name(void *data, const gp_entry *entry)
{
    gp_forecast *self = data;

    if (entry->record.kind != GP_RECORD_KERNEL)
        return false;

    gp_candidate candidate = candidate_of(self, entry);
    return gp_selector_decide(self->by_name, &candidate) != GP_SELECTED;
}

/* The nodes of a graph may have ranges of their own, within those of its launch. */
static bool accepts_some_range(gp_forecast *self, uint32_t graph)
{
    gp_recorded_ranges recorded = {0};
    gp_place place = self->place;

    if (graph)
        gp_graph_nodes_list_ranges(graph, &recorded);

    bool accepts = !recorded.count && gp_selector_accepts(self->selector, &place);
    for (size_t i = 0; !accepts && i < recorded.count; i++) {
        place.range = gp_range_log_nest(self->ranges, self->place.range, recorded.items[i]);
        accepts = gp_selector_accepts(self->selector, &place);
    }
    gp_array_clear(&recorded);
    return accepts;
}

static bool may_select_some(gp_forecast *self, const gp_call *call)
{
    self->has_lost_count = true;
    return gp_selector_window(self->selector) != GP_AFTER_WINDOW &&
           accepts_some_range(self, self->ranges ? gp_call_graph_number(call) : 0) &&
           gp_expander_visit(self->expander, call, is_rejected_by_name, self) != GP_VISITED_ALL;
}

bool gp_forecast_selects(gp_forecast *forecast, gp_call *call)
{
    gp_place place = place_of(call);
    bool selects;

    call->forecast = GP_DECISIONS;
    pthread_mutex_lock(&forecast->lock);
    forecast->place = place;
    if (call->work == GP_WORK_KERNEL)
        selects = selects_kernel(forecast, call);
    else if (call->work == GP_WORK_TRANSFER)
        selects = gp_selector_accepts(forecast->selector, &place);
    else
        selects = may_select_some(forecast, call);
    pthread_mutex_unlock(&forecast->lock);
    return selects;
}

static bool undo(void *data, const gp_entry *kernel)
{
    gp_forecast *self = data;
    gp_candidate candidate = candidate_of(self, kernel);

    gp_selector_undo(self->selector, &candidate, self->decision);
    return true;
}

void gp_forecast_undo(gp_forecast *forecast, const gp_call *call)
{
    gp_place place = place_of(call);

    if (call->forecast == GP_DECISIONS)
        return;
    pthread_mutex_lock(&forecast->lock);
    forecast->place = place;
    forecast->decision = call->forecast;
    gp_expander_visit(forecast->expander, call, undo, forecast);
    pthread_mutex_unlock(&forecast->lock);
}
