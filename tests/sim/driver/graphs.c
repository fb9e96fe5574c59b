/* Stream captures and graphs. An executable graph is a list of copies of a graph's nodes. */
#include <stdio.h>

#include "machine.h"

static atomic_uint last_number;

static CUgraph new_graph(void)
{
    CUgraph graph = sim_allocate(sizeof *graph);

    graph->number = ++last_number;
    return graph;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    (void)flags;
    *graph = new_graph();
    return CUDA_SUCCESS;
}

void sim_announce_node(CUpti_CallbackId id, const sim_work *node, const sim_work *original)
{
    const sim_observer *hooks = sim_hooks;
    CUpti_GraphData graph = {.node = (CUgraphNode)node, .originalNode = (CUgraphNode)original};

    if (hooks && !sim_forked)
        hooks->call(CUPTI_CB_DOMAIN_RESOURCE, id,
                    &(CUpti_ResourceData){.context = sim_current(), .resourceDescriptor = &graph});
}

static void free_graph(CUgraph graph)
{
    free(graph->nodes);
    free(graph);
}

CUresult cuGraphDestroy(CUgraph graph)
{
    for (size_t i = 0; i < graph->count; i++)
        sim_announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, &graph->nodes[i], NULL);
    free_graph(graph);
    return CUDA_SUCCESS;
}

CUresult sim_add_node(CUgraph graph, sim_work *work)
{
    if (graph->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (graph->number)
        work->node_id = (uint64_t)graph->number << 32 | graph->count;
    work->dependency = graph->count ? -1 : 0;
    graph->nodes = sim_grow(graph->nodes, graph->count, sizeof *work);
    graph->nodes[graph->count++] = *work;
    return CUDA_SUCCESS;
}

CUresult cuGraphDebugDotPrint(CUgraph graph, const char *path, unsigned flags)
{
    FILE *file = fopen(path, "we");

    (void)flags;
    if (!file)
        return CUDA_ERROR_OPERATING_SYSTEM;
    fprintf(file, "digraph dot {\nsubgraph cluster_%u {\nlabel=\"graph_%u\" ;\n}\n}\n",
            graph->number, graph->number);
    fclose(file);
    return CUDA_SUCCESS;
}

static CUresult ask(const char *function, CUstream handle, CUstreamCaptureStatus *status,
                    cuuint64_t *id)
{
    CUresult result = sim_check_context(function);
    if (result)
        return result;

    SIM_LOCKED;
    CUstream stream = sim_stream(sim_current(), handle, false);
    if (sim_joins_capture(stream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = !stream->capture               ? CU_STREAM_CAPTURE_STATUS_NONE
              : stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                             : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (*status == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        *id = stream->capture->number;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return ask(__func__, stream, status, &(cuuint64_t){0});
}

/* The caller's other arguments, which ask for the graph and its leaves, are all NULL. */
CUresult get_capture_info(CUstream stream, CUstreamCaptureStatus *status,
                          cuuint64_t *id) __asm__("cuStreamGetCaptureInfo_v2");
CUresult get_capture_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id)
{
    return ask("cuStreamGetCaptureInfo_v2", stream, status, id);
}

static CUresult begin_capture(CUstream handle, CUstreamCaptureMode mode)
{
    SIM_LOCKED;
    CUstream stream = sim_stream(sim_current(), handle, false);

    if (stream == &stream->context->legacy)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = new_graph();
    stream->capture->mode = mode;
    stream->next_capturing = stream->context->capturing;
    stream->context->capturing = stream;
    return CUDA_SUCCESS;
}

static CUresult begin_with(sim_call *call, CUstream stream, CUstreamCaptureMode mode)
{
    const cuStreamBeginCapture_v2_params params = {stream, mode};
    CUresult result = sim_call_enter(call, &params, NULL);

    return sim_call_exit(call, result ? result : begin_capture(stream, mode));
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    return begin_with(SIM_DRIVER_CALL(cuStreamBeginCapture_v2), stream, mode);
}

static CUresult end_capture(CUstream handle, CUgraph *graph)
{
    SIM_LOCKED;
    CUstream stream = sim_stream(sim_current(), handle, false);
    CUstream *link = &stream->context->capturing;

    if (!stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    while (*link != stream)
        link = &(*link)->next_capturing;
    *link = stream->next_capturing;
    *graph = stream->capture;
    stream->capture = NULL;
    if (!(*graph)->invalidated)
        return CUDA_SUCCESS;
    free_graph(*graph);
    *graph = NULL;
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

static CUresult end_with(sim_call *call, CUstream stream, CUgraph *graph)
{
    const cuStreamEndCapture_params params = {stream, graph};
    CUresult result = sim_call_enter(call, &params, NULL);

    return sim_call_exit(call, result ? result : end_capture(stream, graph));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    return end_with(SIM_DRIVER_CALL(cuStreamEndCapture), stream, graph);
}

#define LATER_CALL(number) \
    (&(sim_call){          \
        .domain = CUPTI_CB_DOMAIN_DRIVER_API, .id = (number), .data.functionName = __func__})

int sim_begin_recapture(void *stream)
{
    return (int)begin_with(LATER_CALL(SIM_CBID_BEGIN_RECAPTURE), stream,
                           CU_STREAM_CAPTURE_MODE_GLOBAL);
}

int sim_end_capture_to_cig(void *stream)
{
    CUgraph graph = NULL;
    CUresult result = end_with(LATER_CALL(SIM_CBID_END_CAPTURE_TO_CIG), stream, &graph);

    return (int)(graph ? cuGraphDestroy(graph) : result);
}

int sim_capture_loop(void *stream, void *function, unsigned iterations)
{
    sim_work body = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                     .function = function,
                     .grid = {1, 1, 1},
                     .block = {1, 1, 1},
                     .iterations = iterations};
    int token = sim_lock();
    CUresult result = sim_add_node(((CUstream)stream)->capture, &body);

    sim_unlock(&token);
    sim_announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &body, NULL);
    return (int)result;
}

static bool prepares_graphs(void)
{
    const sim_observer *hooks = sim_hooks;
    SIM_LOCKED;

    return hooks && hooks->prepares_graphs(sim_current());
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags)
{
    sim_call *call = SIM_DRIVER_CALL(cuGraphInstantiateWithFlags);
    const cuGraphInstantiateWithFlags_params params = {executable, graph, flags};
    CUgraph copy = new_graph();

    sim_call_enter(call, &params, NULL);
    sim_list_in_order(graph, copy);
    for (size_t i = 0; i < copy->count; i++) {
        sim_work node = copy->nodes[i];

        sim_announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, &node, NULL);
        sim_announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, &node, node.original);

        /* The driver replaces a copy's node by one of its own, yet records keep the first id. */
        if (!node.function)
            sim_announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, &node, NULL);
    }
    copy->flags = flags;
    copy->context = sim_current();
    copy->is_prepared = prepares_graphs();
    copy->predates_cupti = !sim_is_attached;
    *executable = (CUgraphExec)copy;
    return sim_call_exit(call, CUDA_SUCCESS);
}

CUresult cuGraphExecGetFlags(CUgraphExec executable, cuuint64_t *flags)
{
    *flags = ((CUgraph)executable)->flags;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    sim_call *call = SIM_DRIVER_CALL(cuGraphExecDestroy);
    const cuGraphExecDestroy_params params = {executable};

    sim_call_enter(call, &params, NULL);
    return sim_call_exit(call, cuGraphDestroy((CUgraph)executable));
}

/* Tracing leaves code in a graph that calls into CUPTI, and breaks its launches from the device. */
static void suffer_tracing(CUgraph graph)
{
    SIM_LOCKED;

    if (graph->needs_cupti && !sim_is_attached)
        sim_current()->sticky_error = CUDA_ERROR_LAUNCH_FAILED;
    for (size_t i = 0; sim_tracing_kernels && i < graph->count; i++) {
        if (graph->nodes[i].function &&
            strcmp(graph->nodes[i].function->name, sim.parent_kernel) == 0)
            sim_current()->sticky_error = CUDA_ERROR_ILLEGAL_INSTRUCTION;
    }
    graph->was_traced |= sim_tracing_kernels;
    graph->needs_cupti = graph->was_traced && !sim_tracing_kernels;
}

/* Before 13.5 a body's record names the launch or the graph, and never both. */
static CUresult run_loop(const sim_call *call, CUgraph graph, CUstream stream, sim_work body,
                         CUgraph runs)
{
    sim_call nameless = {.data.functionName = call->data.functionName};
    bool names_both = sim.cupti >= 13050;
    CUresult result = CUDA_SUCCESS;

    if (graph->predates_cupti)
        body.node_id = (names_both ? body.node_id : (uint32_t)body.node_id) + graph->count;
    body.graph = graph->predates_cupti && !names_both ? 0 : body.graph;
    for (unsigned i = 0; !result && i < body.iterations; i++) {
        body.records_later = graph->predates_cupti && i == 0 ? NULL : runs;
        result = sim_submit(graph->predates_cupti || names_both ? call : &nameless, stream, body);
    }
    return result;
}

static sim_graph_fate admit(CUgraph executable)
{
    const sim_observer *hooks = sim_hooks;
    SIM_LOCKED;

    return hooks ? hooks->admit(executable) : SIM_GRAPH_RUNS;
}

/* The driver runs these as kernels of its own. */
static bool is_kernel_in_disguise(const sim_work *transfer)
{
    return transfer->kind == CUPTI_ACTIVITY_KIND_MEMSET
               ? transfer->bytes >= 1 << 20
               : transfer->copy_kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
}

/* A counted node keeps only the cluster size that its function requires. */
static void check_cluster(const sim_work *node)
{
    int required = node->function ? sim_required_cluster(node->function) : 0;
    SIM_LOCKED;

    if ((required || node->takes_range) && required != (int)node->cluster_width)
        sim_current()->sticky_error = CUDA_ERROR_ILLEGAL_INSTRUCTION;
}

static CUresult launch_graph(sim_call *call, CUgraphExec executable, CUstream stream)
{
    const cuGraphLaunch_params params = {executable, stream};
    CUgraph graph = (CUgraph)executable;
    CUresult result = sim_call_enter(call, &params, NULL);
    const sim_observer *hooks = sim_hooks;
    struct CUgraph_st runs = {0}; /* of bodies, whose records come last or never */

    if (!result)
        suffer_tracing(graph);

    sim_graph_fate fate = admit(graph);
    for (size_t i = 0; !result && fate != SIM_GRAPH_IS_DROPPED && i < graph->count; i++) {
        sim_work work = graph->nodes[i];

        if (work.is_disabled)
            continue;
        work.takes_range =
            fate == SIM_GRAPH_IS_SPLIT && (work.function || is_kernel_in_disguise(&work));
        work.graph = graph->number;
        check_cluster(&work);
        result = work.iterations ? run_loop(call, graph, stream, work, &runs)
                                 : sim_submit(call, stream, work);
    }
    for (size_t i = 0; hooks && !graph->predates_cupti && i < runs.count; i++)
        hooks->record(&runs.nodes[i]);
    free(runs.nodes);
    return sim_call_exit(call, result);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    return launch_graph(SIM_DRIVER_CALL(cuGraphLaunch), executable, stream);
}

CUresult cuGraphLaunch_ptsz(CUgraphExec executable, CUstream stream)
{
    return launch_graph(SIM_DRIVER_CALL(cuGraphLaunch_ptsz), executable, stream);
}
