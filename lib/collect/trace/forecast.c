#include "collect/trace/forecast.h"

#include <pthread.h>

#include "base/error.h"
#include "cuda/system.h"
#include "origins/graph_nodes.h"
#include "select/selector.h"

struct gp_forecast {
    gp_expander *expander;
    gp_range_log *ranges; /* NULL without range filters */
    bool needs_stream;    /* asking CUPTI for its number takes time */

    pthread_mutex_t lock; /* for all below */
    gp_selector *selector;
    bool has_lost_count; /* an unknown number of kernels has run, so the skips may be used up */

    /* The call that is being expanded. */
    gp_candidate call; /* without symbol and shape */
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
    self->needs_stream = criteria->kernel_id.count > 0;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (criteria->kernels.count || criteria->exclude_kernels.count || criteria->kernel_id.count)
        gp_expander_keep_nodes(expander);
    return gp_selector_new(criteria, &self->selector);
}

void gp_forecast_free(gp_forecast *forecast)
{
    if (!forecast)
        return;
    gp_selector_free(forecast->selector);
    free(forecast);
}

static gp_candidate describe(const gp_forecast *self, const gp_call *call)
{
    const gp_device *device = gp_device_get(call->context.device);
    bool needs_stream =
        self->needs_stream && (call->work == GP_WORK_KERNEL || call->work == GP_WORK_GRAPH);

    return (gp_candidate){
        .place = {gp_ranges_current(), call->context.device, device ? device->uuid : NULL},
        .context = call->context.id,
        .stream = needs_stream ? gp_call_identify_stream(call) : 0,
    };
}

static gp_candidate candidate_of(const gp_forecast *self, const gp_entry *kernel)
{
    gp_candidate candidate = self->call;

    candidate.symbol = kernel->record.symbol;
    candidate.shape = kernel->shape;
    return candidate;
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
            (decision == GP_SKIPPED || decision == GP_SKIPPED_BEFORE_MATCH ||
             decision == GP_OTHER_INVOCATION));
}

static bool is_rejected_by_name(void *data, const gp_entry *entry)
{
    gp_forecast *self = data;

    return entry->record.kind == GP_RECORD_KERNEL &&
           !gp_selector_accepts_name(self->selector, entry->record.symbol);
}

/* The nodes of a graph may have ranges of their own, within those of its launch. */
static bool accepts_some_range(gp_forecast *self, uint32_t graph)
{
    gp_recorded_ranges recorded = {0};
    gp_place place = self->call.place;

    if (graph)
        gp_graph_nodes_list_ranges(graph, &recorded);

    bool accepts = !recorded.count && gp_selector_accepts(self->selector, &place);
    for (size_t i = 0; !accepts && i < recorded.count; i++) {
        place.range = gp_range_log_nest(self->ranges, self->call.place.range, recorded.items[i]);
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
    gp_candidate candidate = describe(forecast, call);
    bool selects;

    call->forecast = GP_DECISIONS;
    pthread_mutex_lock(&forecast->lock);
    forecast->call = candidate;
    if (call->work == GP_WORK_KERNEL)
        selects = selects_kernel(forecast, call);
    else if (call->work == GP_WORK_TRANSFER)
        selects = gp_selector_accepts(forecast->selector, &candidate.place);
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
    gp_candidate candidate = describe(forecast, call);

    if (call->forecast == GP_DECISIONS)
        return;
    pthread_mutex_lock(&forecast->lock);
    forecast->call = candidate;
    forecast->decision = call->forecast;
    gp_expander_visit(forecast->expander, call, undo, forecast);
    pthread_mutex_unlock(&forecast->lock);
}
