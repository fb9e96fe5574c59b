/* Each launch of a graph has a start and a stop of its own, which cost as much as four nodes. */
#include "collect/exact/nodes.h"

#include "collect/exact/exact_device.h"
#include "collect/exact/node_join.h"
#include "collect/trace/node_origins.h"

enum {
    RANGES_AT_A_TIME = 64 /* so that graphs of about one size share a range profiler */
};

bool gp_nodes_start_counters(gp_exact_device *device, const gp_context *context,
                             gp_cuda_error *error)
{
    size_t ranges = gp_graph_layout_most_ranges(&device->nodes.layout);
    gp_range_profiler_spec spec = {
        .context = *context,
        .counters = gp_resources_node_counters(device->resources),
        .method = GP_METHOD_NODES,
        .ranges = (ranges / RANGES_AT_A_TIME + 1) * RANGES_AT_A_TIME,
        .image_bytes = gp_exact_largest_image(context),
    };

    device->kernels_since_graph = 0;
    return gp_range_profiler_open(&device->resources->range_profiler, &spec, error) &&
           gp_range_profiler_start(&device->resources->range_profiler, error);
}

bool gp_nodes_decide(gp_exact_device *device, const gp_record *whole)
{
    gp_nodes *self = &device->nodes;
    gp_recorder *recorder = device->spec->recorder;

    self->launches.count = self->selected = 0;
    for (size_t i = 0; i < self->layout.nodes.count; i++) {
        const gp_layout_node *node = &self->layout.nodes.items[i];
        if (!gp_layout_node_is_launch(node))
            continue;

        gp_node_launch launch = {{*whole, node->shape, device->entry.context, node->config},
                                 .node = i};
        gp_record *record = &launch.entry.record;
        if (node->cluster[0])
            memcpy(launch.entry.config.cluster, node->cluster, sizeof node->cluster);
        record->order += i;
        record->symbol = gp_recent_symbol(&device->recent, recorder, node->symbol);
        record->origin =
            gp_node_origin_of(&self->origins, recorder, node->recorded_as, whole->origin);
        if (!record->symbol || !gp_array_push(&self->launches, launch))
            return false;
    }
    for (size_t i = 0; i < self->launches.count; i++) {
        gp_node_launch *launch = &self->launches.items[i];

        launch->decision = gp_recorder_decide(recorder, &launch->entry);
        self->selected += launch->decision == GP_SELECTED;
    }
    self->is_split = true;
    return true;
}

void gp_nodes_undo(gp_exact_device *device)
{
    gp_nodes *self = &device->nodes;

    for (size_t i = 0; i < self->launches.count; i++)
        gp_recorder_undo(device->spec->recorder, &self->launches.items[i].entry,
                         self->launches.items[i].decision);
    self->is_split = false;
}

static gp_average_key key_of(const gp_node_launch *launch)
{
    return gp_average_key_of_node(&launch->entry, launch->node);
}

bool gp_nodes_are_known(const gp_exact_device *device)
{
    const gp_nodes *self = &device->nodes;

    for (size_t i = 0; i < self->launches.count; i++) {
        const gp_node_launch *launch = &self->launches.items[i];
        if (launch->decision == GP_SELECTED && gp_averages_lacking(device, key_of(launch)))
            return false;
    }
    return true;
}

bool gp_nodes_count(gp_exact_device *device, const gp_call *call, gp_cuda_error *error)
{
    gp_nodes *self = &device->nodes;

    device->strategy->pause(device);
    if (!gp_exact_device_await_idle(device, &call->context, call->stream)) {
        device->loss = GP_LOSS_DEVICE_BUSY;
        return true;
    }
    gp_exact_device_evict(device, call);
    if (!gp_clusters_require(&self->clusters, &self->layout)) {
        device->loss = GP_LOSS_COUNTERS;
        gp_prepared_graphs_decline(call->target, GP_UNSUITABLE);
        return true;
    }
    self->is_counted = gp_nodes_start_counters(device, &call->context, error);
    if (!self->is_counted)
        gp_clusters_release(&self->clusters);
    return self->is_counted;
}

/* False when out of memory, or after an error that it notes. */
static bool join(gp_exact_device *device, size_t count, size_t *range_of)
{
    const gp_range_profiler *range_profiler = &device->resources->range_profiler;
    char name[] = GP_BLOCKS_COUNTER;
    const gp_words names = {(char *[]){name}, .count = 1};
    bool has_blocks = gp_resources_can_count_blocks(device->resources);
    double *blocks = calloc(count + 1, sizeof *blocks);
    bool works = blocks != NULL;
    gp_cuda_error error;

    for (size_t i = 0; works && has_blocks && i < count; i++) {
        works = gp_range_profiler_evaluate(range_profiler, i, &names, &blocks[i], &error);
        if (!works)
            gp_recorder_note_error(device->spec->recorder, &error);
    }
    if (works)
        gp_node_join(
            &device->nodes.layout,
            &(gp_node_ranges){has_blocks ? blocks : NULL, count, count >= range_profiler->capacity},
            range_of);
    free(blocks);
    return works;
}

/* Stops the counters and fills `range_of`, or says why no node has a range. */
static gp_loss collect(gp_exact_device *device, size_t *range_of)
{
    gp_range_profiler *range_profiler = &device->resources->range_profiler;
    size_t count;
    gp_cuda_error error;

    if (!gp_exact_device_stop(device, &error) ||
        !gp_range_profiler_decode(range_profiler, &count, &error)) {
        gp_recorder_note_error(device->spec->recorder, &error);
        return GP_LOSS_COUNTERS;
    }
    if (!range_of)
        return GP_LOSS_MEMORY;
    if (count < GP_MIN(device->nodes.launches.count, range_profiler->capacity))
        return GP_LOSS_NODES_MISSING;
    return join(device, count, range_of) ? GP_NO_LOSS : GP_LOSS_COUNTERS;
}

static gp_loss record(gp_exact_device *device, const gp_node_launch *launch, size_t range)
{
    if (range == GP_NODE_UNMATCHED)
        return GP_LOSS_NODE_UNMATCHED;
    if (range == GP_NODE_BEYOND_IMAGE)
        return GP_LOSS_GRAPH_TOO_LARGE;
    if (!gp_exact_device_read(device, range, &(size_t){0}))
        return GP_LOSS_COUNTERS;
    gp_exact_device_record(device, &launch->entry);
    gp_averages_learn(device, key_of(launch));
    return GP_NO_LOSS;
}

static void tally_transfers(const gp_exact_device *device)
{
    const gp_graph_layout *layout = &device->nodes.layout;
    uint64_t count = 0;

    for (size_t i = 0; i < layout->nodes.count; i++)
        count += gp_layout_node_is_transfer(&layout->nodes.items[i]);
    if (count && gp_recorder_accepts(device->spec->recorder, &device->entry.record))
        gp_recorder_tally(device->spec->recorder, GP_TALLY_UNTRACED_TRANSFERS, count);
}

/* `range_of` is NULL unless the nodes were counted, and have no loss in common. */
static void account_for(gp_exact_device *device, const size_t *range_of)
{
    const gp_nodes *self = &device->nodes;
    gp_recorder *recorder = device->spec->recorder;

    for (size_t i = 0; i < self->launches.count; i++) {
        const gp_node_launch *launch = &self->launches.items[i];
        gp_loss loss = device->loss;

        if (launch->decision != GP_SELECTED) {
            gp_recorder_reject(recorder, &launch->entry, launch->decision);
            continue;
        }
        if (range_of)
            loss = record(device, launch, range_of[launch->node]);
        else if (device->is_spared)
            gp_averages_record(device, key_of(launch), &launch->entry);
        if (loss != GP_NO_LOSS)
            gp_recorder_lose(recorder, &launch->entry, loss);
    }
    tally_transfers(device);
    gp_recorder_tally(recorder, GP_TALLY_GRAPHS_MAYBE_UPDATED, self->layout.may_be_stale);

    /* The call itself is counted as one that was seen. */
    device->spec->progress->untraced += GP_MAX(self->launches.count, 1) - 1;
    device->spec->progress->selected += self->selected;
}

static bool has_any_match(const gp_nodes *self, const size_t *range_of)
{
    for (size_t i = 0; i < self->launches.count; i++) {
        if (range_of[self->launches.items[i].node] != GP_NODE_UNMATCHED)
            return true;
    }
    return false;
}

void gp_nodes_after(gp_exact_device *device, const gp_call *call)
{
    gp_nodes *self = &device->nodes;
    size_t *range_of = self->is_counted ? calloc(self->layout.nodes.count, sizeof(size_t)) : NULL;

    if (self->is_counted)
        device->loss = collect(device, range_of);
    gp_clusters_release(&self->clusters);

    bool is_joined = range_of && device->loss == GP_NO_LOSS;
    if (call->result == 0)
        account_for(device, is_joined ? range_of : NULL);
    else
        gp_nodes_undo(device);

    /* The graph is not what we take it for. Counting it whole is always safe. */
    if (call->result == 0 &&
        (device->loss == GP_LOSS_NODES_MISSING || (is_joined && !has_any_match(self, range_of)))) {
        gp_prepared_graphs_decline(call->target, GP_UNSUITABLE);
        gp_range_profiler_close(&device->resources->range_profiler);
    }
    self->is_split = self->is_counted = false;
    free(range_of);
}

void gp_nodes_clear(gp_nodes *nodes)
{
    gp_graph_layout_clear(&nodes->layout);
    gp_array_clear(&nodes->launches);
    gp_map_clear(&nodes->origins);
}
