#include "format/gpu_ranges.h"

#include "format/interval_index.h"

/* Limits that keep the file in proportion to the rows, however ranges nest and interleave. */
enum {
    MAX_DEPTH = 64,
    MAX_PER_ROW = 4,
    MAX_BESIDES = 1 << 16,
};

#define ANY_THREAD 0
#define NOT_DRAWN SIZE_MAX

/* One call of a range. */
typedef struct range_call {
    enum {
        UNKNOWN_CALL, /* max_launches has dropped its span */
        HOST_CALL,
        GRAPH_CALL, /* it was recorded into a graph, and each launch of the graph repeats it */
    } kind;
    uint32_t range;
    uint64_t number; /* the row of its span, or the order of the graph's launch */
} range_call;

/* For one row of the ranges. */
typedef struct placement {
    uint32_t drawn_as; /* the row itself, or past MAX_DEPTH its deepest ancestor within that */
    uint32_t depth;    /* of `drawn_as`; 1 for an outermost range */
} placement;

typedef struct finder {
    const gpuprof_report *report;
    const gp_stream_slices *slices;
    gp_gpu_ranges *found;
    GP_ARRAY(placement) placements;
    gp_interval_index spans; /* each under its own thread, and again under ANY_THREAD */

    /* The state of the stream that is being gone through. */
    uint64_t reached_ns; /* the latest end of its work so far */
    size_t depth;
    struct {
        range_call call;
        size_t index; /* in `found`, or NOT_DRAWN */
    } open[MAX_DEPTH];
} finder;

static uint64_t span_key(uint32_t range, uint32_t thread)
{
    return (uint64_t)range << 32 | thread;
}

static bool index_spans(finder *self)
{
    for (size_t row = 0; row < self->report->spans.count; row++) {
        const gp_span *span = &self->report->spans.items[row];
        gp_indexed_interval interval = {span_key(span->range, span->thread), span->start_ns,
                                        span->duration_ns, row};

        if (span->thread != ANY_THREAD && !gp_array_push(&self->spans, interval))
            return false;
        interval.key = span_key(span->range, ANY_THREAD);
        if (!gp_array_push(&self->spans, interval))
            return false;
    }
    gp_interval_index_sort(&self->spans);
    return true;
}

static bool place_ranges(finder *self)
{
    for (uint32_t row = 0; row < self->report->ranges.count; row++) {
        int64_t parent = self->report->ranges.items[row].parent;
        placement place = parent < 0 ? (placement){0} : self->placements.items[parent];

        if (place.depth < MAX_DEPTH)
            place = (placement){row, place.depth + 1};
        if (!gp_array_push(&self->placements, place))
            return false;
    }
    return true;
}

/* Work can be in a range of another thread, as that of PyTorch's backward pass is. */
static const gp_indexed_interval *find_span(const finder *self, uint32_t range,
                                            const gp_record *record)
{
    const gp_indexed_interval *own =
        gp_interval_index_find(&self->spans, span_key(range, record->thread), record->issue_ns);

    return own ? own
               : gp_interval_index_find(&self->spans, span_key(range, ANY_THREAD),
                                        record->issue_ns);
}

static int compare_orders(const void *order, const void *launch)
{
    return GP_COMPARE(*(const uint64_t *)order, ((const gp_record *)launch)->order);
}

/* A file does not say which transfers are nodes, but those share their order with the kernels. */
static bool is_node(const gpuprof_report *report, const gp_record *record)
{
    if (record->kind != GP_RECORD_KERNEL && report->launches.count)
        record = bsearch(&record->order, report->launches.items, report->launches.count,
                         sizeof *record, compare_orders);
    return record && record->kind == GP_RECORD_KERNEL && record->graph;
}

/* Fills `calls` with those that the work was issued in, outermost first, and gives their number. */
static size_t calls_around(const finder *self, const gp_record *record, range_call *calls)
{
    const gpuprof_report *report = self->report;
    uint32_t range = gp_origins_get(&report->origins, record->origin)->range;

    if (range == GP_NO_RANGE || record->issue_ns == GP_NO_TIME)
        return 0;

    placement place = self->placements.items[range];
    range = place.drawn_as;
    for (size_t level = place.depth; level--;
         range = (uint32_t)report->ranges.items[range].parent) {
        const gp_indexed_interval *span = find_span(self, range, record);

        if (span)
            calls[level] = (range_call){HOST_CALL, range, span->row};
        else if (is_node(report, record))
            calls[level] = (range_call){GRAPH_CALL, range, record->order};
        else
            calls[level] = (range_call){UNKNOWN_CALL, range, 0};
    }
    return place.depth;
}

static bool is_same_call(const range_call *a, const range_call *b)
{
    return a->kind == b->kind && a->range == b->range && a->number == b->number;
}

static void close_down_to(finder *self, size_t depth)
{
    while (self->depth > depth) {
        size_t index = self->open[--self->depth].index;

        if (index != NOT_DRAWN)
            self->found->items[index].end_ns = self->reached_ns;
    }
}

static bool open_call(finder *self, const range_call *call, const gp_stream_slice *first)
{
    size_t most = MAX_PER_ROW * self->slices->sorted.count + MAX_BESIDES;
    bool is_drawn = call->kind != UNKNOWN_CALL && self->found->count < most;
    gp_gpu_range drawn = {.start_ns = first->record->start_ns,
                          .range = call->range,
                          .stream = first->record->stream,
                          .device = first->device};

    self->open[self->depth].call = *call;
    self->open[self->depth++].index = is_drawn ? self->found->count : NOT_DRAWN;
    return !is_drawn || gp_array_push(self->found, drawn);
}

static bool add_work(finder *self, const gp_stream_slice *next)
{
    /* It was not timed, or it lies within other work. */
    if (next->end_ns <= GP_MAX(next->record->start_ns, self->reached_ns))
        return true;

    range_call calls[MAX_DEPTH];
    size_t depth = calls_around(self, next->record, calls);
    size_t shared = 0;

    while (shared < GP_MIN(depth, self->depth) &&
           is_same_call(&calls[shared], &self->open[shared].call))
        shared++;
    close_down_to(self, shared);
    for (size_t level = shared; level < depth; level++) {
        if (!open_call(self, &calls[level], next))
            return false;
    }
    self->reached_ns = next->end_ns;
    return true;
}

static bool add_all_work(finder *self)
{
    for (size_t i = 0; i < self->slices->sorted.count; i++) {
        const gp_stream_slice *each = &self->slices->sorted.items[i];

        if (!add_work(self, each))
            return false;
        if (i + 1 == self->slices->sorted.count || !gp_stream_slices_share_track(each, each + 1)) {
            close_down_to(self, 0);
            self->reached_ns = 0;
        }
    }
    return true;
}

bool gp_gpu_ranges_find(gp_gpu_ranges *found, const gpuprof_report *report,
                        const gp_stream_slices *slices)
{
    finder self = {.report = report, .slices = slices, .found = found};
    bool done = index_spans(&self) && place_ranges(&self) && add_all_work(&self);

    gp_array_clear(&self.placements);
    gp_array_clear(&self.spans);
    return done;
}
