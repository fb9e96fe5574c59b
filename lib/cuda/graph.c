#include "cuda/graph.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/map.h"
#include "base/thread.h"
#include "cuda/api.h"
#include "cuda/device_runtime.h"

static pthread_mutex_t untraceable_lock = PTHREAD_MUTEX_INITIALIZER;
static gp_map untraceable; /* by CUPTI's id, which is never used again */
static atomic_bool has_untraceable;

/* A graph's id, or 0. Without CUPTI, drivers before 13.1 give it only in the graph's DOT text. */
static uint32_t id_in_drawing(CUgraph graph)
{
    static const char label[] = "label=\"graph_";
    int file = memfd_create("gpuprof", MFD_CLOEXEC);
    char text[256] = "";
    char path[32];

    if (file < 0)
        return 0;
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    bool is_drawn = gp_cuda.cuGraphDebugDotPrint(graph, path, 0) == CUDA_SUCCESS &&
                    pread(file, text, sizeof text - 1, 0) > 0;
    close(file);

    const char *found = is_drawn ? strstr(text, label) : NULL;
    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 10) : 0;
}

enum {
    LAST_CUPTI_TO_MARK_BODIES = 13000
};

static uint32_t ours;
static _Atomic uint32_t last_id_before_cupti;

/* The driver numbers graphs from 1, so a new one's id tells how many came before it. */
uint32_t gp_graph_count_made(void)
{
    CUgraph graph;
    uint32_t id = 0;

    if (!gp_driver_is_initialized())
        return 0;
    if (gp_cuda.cuGraphCreate(&graph, 0) == CUDA_SUCCESS) {
        ours++;
        id = id_in_drawing(graph);
        gp_cuda.cuGraphDestroy(graph);
    }
    return id ? id - ours : GP_GRAPHS_UNTOLD;
}

void gp_graph_note_attached(void)
{
    if (gp_cupti_library().version <= LAST_CUPTI_TO_MARK_BODIES)
        return;

    uint32_t made = gp_graph_count_made();
    last_id_before_cupti = made == GP_GRAPHS_UNTOLD ? made : made + ours;
}

bool gp_graph_may_hide_loops(uint32_t id)
{
    return id <= last_id_before_cupti;
}

bool gp_graph_was_ever_made(void)
{
    return gp_graph_count_made() > 0;
}

static _Atomic uint32_t last_launcher;
static atomic_bool has_several_launchers;

static bool is_alive(uint32_t thread)
{
    return thread && gp_thread_read_cpu_time((int)thread, &(uint64_t){0});
}

void gp_graph_note_launcher(uint32_t thread)
{
    if (!has_several_launchers && last_launcher != thread &&
        is_alive(atomic_exchange(&last_launcher, thread)))
        has_several_launchers = true;
}

bool gp_graph_has_other_launchers(void)
{
    return has_several_launchers ||
           (last_launcher != (uint32_t)gp_thread_id() && is_alive(last_launcher));
}

typedef struct graph_visit {
    gp_node_visitor *visit;
    void *data;
    gp_visit outcome;
    GP_ARRAY(CUgraph) children; /* that have yet to be visited */
} graph_visit;

/* The first version lacks `kern`, and always has `func`. That may be a CUkernel in disguise. */
bool gp_graph_node_from(const void *parameters, gp_graph_node *node)
{
    const CUDA_KERNEL_NODE_PARAMS_v1 *kernel = parameters;

    node->kernel = kernel->func ? (void *)kernel->func
                                : (void *)((const CUDA_KERNEL_NODE_PARAMS_v2 *)parameters)->kern;
    node->shape = (gp_shape){
        .grid = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
        .block = {(uint16_t)kernel->blockDimX, (uint16_t)kernel->blockDimY,
                  (uint16_t)kernel->blockDimZ},
        .registers = -1,
        .shared_bytes = (int32_t)kernel->sharedMemBytes,
    };
    if (!node->kernel || !gp_cuda.cuFuncGetName || !gp_cuda.cuKernelGetName)
        return false;
    return (kernel->func && gp_cuda.cuFuncGetName(&node->symbol, kernel->func) == CUDA_SUCCESS) ||
           gp_cuda.cuKernelGetName(&node->symbol, node->kernel) == CUDA_SUCCESS;
}

static bool read_kernel(CUgraphNode node, gp_graph_node *work)
{
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};

    return gp_cuda.cuGraphKernelNodeGetParams_v2(node, &kernel) == CUDA_SUCCESS &&
           gp_graph_node_from(&kernel, work);
}

/* False if the node may hold kernels that were not visited. */
static bool visit_node(graph_visit *self, CUgraphNode node)
{
    gp_graph_node work = {0};
    CUgraphNodeType type;
    CUgraph child;

    if (gp_cuda.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS)
        return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH)
        return gp_cuda.cuGraphChildGraphNodeGetGraph(node, &child) == CUDA_SUCCESS &&
               gp_array_push(&self->children, child);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL && !read_kernel(node, &work))
        return false;
    if ((work.kernel || type == CU_GRAPH_NODE_TYPE_MEMCPY || type == CU_GRAPH_NODE_TYPE_MEMSET) &&
        !self->visit(self->data, &work))
        self->outcome = GP_VISIT_ENDED;
    return type != CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

bool gp_graph_list_nodes(void *graph, gp_node_handles *nodes)
{
    size_t count = 0;

    if (gp_cuda.cuGraphGetNodes(graph, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (count &&
        (!gp_array_reserve(nodes, count) ||
         gp_cuda.cuGraphGetNodes(graph, (CUgraphNode *)nodes->items, &count) != CUDA_SUCCESS))
        return false;
    nodes->count = count;
    return true;
}

static void visit_graph(graph_visit *self, CUgraph graph)
{
    gp_node_handles nodes = {0};
    bool is_whole = gp_graph_list_nodes(graph, &nodes);

    for (size_t i = 0; i < nodes.count && self->outcome != GP_VISIT_ENDED; i++)
        is_whole &= visit_node(self, nodes.items[i]);
    if (!is_whole && self->outcome == GP_VISITED_ALL)
        self->outcome = GP_VISITED_SOME;
    gp_array_clear(&nodes);
}

gp_visit gp_graph_visit(void *graph, gp_node_visitor *visit, void *data)
{
    graph_visit self = {.visit = visit, .data = data, .outcome = GP_VISITED_ALL};

    visit_graph(&self, graph);
    while (self.children.count && self.outcome != GP_VISIT_ENDED)
        visit_graph(&self, self.children.items[--self.children.count]);
    gp_array_clear(&self.children);
    return self.outcome;
}

uint32_t gp_graph_exec_id(void *executable)
{
    uint32_t id = 0;

    if (executable && gp_cuda.cuptiGetGraphExecId)
        gp_cuda.cuptiGetGraphExecId(executable, &id);
    return id;
}

static bool cannot_launch_others(void *unused, const gp_graph_node *node)
{
    (void)unused;
    return !node->kernel || !gp_kernel_has_device_runtime(node->kernel);
}

void gp_graph_inspect(void *executable, void *graph)
{
    uint32_t id = gp_graph_exec_id(executable);

    if (id && gp_graph_visit(graph, cannot_launch_others, NULL) == GP_VISIT_ENDED) {
        pthread_mutex_lock(&untraceable_lock);
        gp_map_insert(&untraceable, id);
        has_untraceable = true;
        pthread_mutex_unlock(&untraceable_lock);
    }
}

bool gp_graph_exec_is_untraceable(void *executable)
{
    uint32_t id = has_untraceable ? gp_graph_exec_id(executable) : 0;

    if (!id)
        return false;
    pthread_mutex_lock(&untraceable_lock);
    bool is_listed = gp_map_find(&untraceable, id) != NULL;
    pthread_mutex_unlock(&untraceable_lock);
    return is_listed;
}

bool gp_graph_exec_is_for_device(void *executable)
{
    cuuint64_t flags = 0;

    return gp_cuda.cuGraphExecGetFlags(executable, &flags) == CUDA_SUCCESS &&
           (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
}
