#include "cuda/other_calls.h"

#include "base/hot.h"
#include "cuda/device_runtime.h"
#include "cuda/fences.h"
#include "cuda/gate.h"
#include "cuda/graph.h"
#include "cuda/prepared_graphs.h"
#include "cuda/stream_captures.h"

static void report_failure(const gp_hooked_thread *thread, const gp_site *site,
                           const CUpti_CallbackData *data, int result)
{
    gp_failure failure = {
        .call = site->name, .code = result, .is_launch = site->kind != GP_SITE_LOAD};

    if (!thread->is_inside_gate)
        return;
    if (failure.is_launch)
        failure.symbol = data->symbolName;
    if (gp_cuda.cuCtxGetDevice(&failure.device) != CUDA_SUCCESS)
        failure.device = -1;
    GP_TELL(failed, gp_gate.listener.data, &failure);
}

static void begin_stream_capture(gp_hooked_thread *thread, void *stream)
{
    thread->in_begin_capture = true;
    gp_stream_captures_enter_begin();
    gp_fences_seal(stream, false);
    if (thread->is_inside_gate)
        GP_TELL(stream_capture_begins, gp_gate.listener.data);
}

/* As for a launch, the thread stays inside the gate until the call returns. */
static void begin_instantiation(gp_hooked_thread *thread, const gp_site *site,
                                const CUpti_CallbackData *data)
{
    const uint64_t plain_flags = CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                                 CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY;
    uint64_t flags;

    thread->is_making_executable = true;
    if (!thread->is_inside_gate || thread->site)
        return;

    void *graph = gp_site_read_instantiation(site, data->functionParams, &flags);
    thread->instantiation = (gp_instantiation){gp_hooked_context(thread, data), graph,
                                               .is_plain = !(flags & ~plain_flags)};
    thread->site = site;
    GP_TELL(instantiates, gp_gate.listener.data, &thread->instantiation);
}

GP_RARE void gp_other_call_enters(gp_hooked_thread *thread, const gp_site *site,
                                  const CUpti_CallbackData *data)
{
    /* The next stream may get the same handle, in another green context. */
    if (site->kind == GP_SITE_DESTROY_STREAM || site->kind == GP_SITE_DESTROY_STREAMS)
        thread->plain_stream = NULL;
    if (site->kind == GP_SITE_BEGIN_CAPTURE)
        begin_stream_capture(thread, gp_site_read_stream(site, data->functionParams));
    else if (site->kind == GP_SITE_END_CAPTURE)
        thread->ending_capture =
            gp_stream_captures_enter_end(gp_site_read_stream(site, data->functionParams));
    else if (site->kind == GP_SITE_DESTROY_STREAM)
        gp_fences_seal(gp_site_read_stream(site, data->functionParams), true);
    else if (site->kind == GP_SITE_DESTROY_STREAMS)
        gp_fences_seal(NULL, true);
    else if (site->kind == GP_SITE_INSTANTIATE)
        begin_instantiation(thread, site, data);
    else if (site->kind == GP_SITE_UPDATE_GRAPH)
        thread->is_making_executable = true;
    else if (site->kind == GP_SITE_DESTROY_GRAPH)
        gp_prepared_graphs_remove(
            ((const cuGraphExecDestroy_params *)data->functionParams)->hGraphExec);
}

static void after_making_graph(gp_hooked_thread *thread, const gp_site *site,
                               const CUpti_CallbackData *data)
{
    void *executable = NULL;
    void *graph = NULL;

    thread->is_making_executable = false;
    if (gp_hooked_result(data) == CUDA_SUCCESS)
        gp_site_read_graphs(site, data->functionParams, &executable, &graph);
    if (thread->site == site) {
        thread->instantiation.has_returned = true;
        thread->instantiation.executable = executable;
        GP_TELL(instantiates, gp_gate.listener.data, &thread->instantiation);
        thread->site = NULL;
    }
    if (!executable)
        return;
    if (site->kind == GP_SITE_UPDATE_GRAPH)
        gp_prepared_graphs_follow_update(executable, graph);
    gp_graph_inspect(executable, graph);
    if (thread->is_inside_gate)
        GP_TELL(graph_is_made, gp_gate.listener.data, executable, graph);
}

GP_RARE void gp_other_call_exits(gp_hooked_thread *thread, const gp_site *site,
                                 const CUpti_CallbackData *data)
{
    int result = gp_hooked_result(data);

    if (gp_host_timer_covers(site))
        gp_hooked_report_times(thread,
                               gp_host_timer_exit(&thread->timer, site, data->functionParams));
    switch (site->kind) {
    case GP_SITE_BEGIN_CAPTURE:
        if (thread->in_begin_capture)
            gp_stream_captures_exit_begin(gp_site_read_stream(site, data->functionParams),
                                          result == CUDA_SUCCESS);
        thread->in_begin_capture = false;
        break;
    case GP_SITE_END_CAPTURE:
        gp_stream_captures_exit_end(gp_site_read_stream(site, data->functionParams),
                                    thread->ending_capture);
        if (thread->is_inside_gate)
            GP_TELL(stream_capture_ends, gp_gate.listener.data);
        break;
    case GP_SITE_INSTANTIATE:
    case GP_SITE_UPDATE_GRAPH:
        after_making_graph(thread, site, data);
        break;
    case GP_SITE_CHANGE_NODE:
        if (result == CUDA_SUCCESS) {
            gp_node_change change = gp_site_read_node_change(site, data->functionParams);
            gp_prepared_graphs_follow_change(&change);
        }
        break;
    case GP_SITE_PIN:
        if (result == CUDA_SUCCESS && thread->is_inside_gate)
            GP_TELL(memory_is_pinned, gp_gate.listener.data);
        break;
    case GP_SITE_UNLOAD:
        gp_device_runtime_forget();
        break;
    case GP_SITE_LOAD:
        /* Libraries look for kernels that a module may lack. */
        if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_FOUND)
            report_failure(thread, site, data, result);
        break;
    case GP_SITE_RUNTIME_LAUNCH:
        if (data->correlationId != thread->last_launch)
            report_failure(thread, site, data, result);
        break;
    default:
        break;
    }
}

static const gp_call *launch_in_progress(const gp_hooked_thread *thread)
{
    return thread->site && thread->site->kind != GP_SITE_INSTANTIATE ? &thread->call : NULL;
}

void gp_other_module_event(const gp_hooked_thread *thread, CUpti_CallbackId id,
                           const CUpti_ModuleResourceData *data)
{
    gp_module_event event = {GP_MODULE_IS_UNLOADED,
                             {data->moduleId, {data->pCubin, data->cubinSize}},
                             .launch = launch_in_progress(thread)};

    if (id != CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        event.what =
            id == CUPTI_CBID_RESOURCE_MODULE_LOADED ? GP_MODULE_IS_LOADED : GP_MODULE_IS_LAUNCHED;
        event.cubin = gp_cubins_note(&event.module);
    }
    if (thread->is_inside_gate)
        GP_TELL(module_is_shown, gp_gate.listener.data, &event);
}

void gp_other_node_event(const gp_hooked_thread *thread, CUpti_CallbackId id,
                         const CUpti_GraphData *data)
{
    gp_node_event event = {GP_NODE_IS_COPIED, .launch = launch_in_progress(thread)};

    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
        gp_cuda.cuptiGetGraphNodeId(data->originalNode, &event.original);
    else if (thread->is_making_executable)
        return;
    else
        event.what = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED ? GP_NODE_IS_RECORDED
                                                                 : GP_NODE_IS_DESTROYED;
    if (gp_cuda.cuptiGetGraphNodeId(data->node, &event.node) == CUPTI_SUCCESS)
        GP_TELL(node_changes, gp_gate.listener.data, &event);
}
