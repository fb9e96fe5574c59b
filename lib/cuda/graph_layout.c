#include "cuda/graph_layout.h"

#include "base/map.h"
#include "cuda/api.h"
#include "cuda/call.h"
#include "cuda/device_runtime.h"
#include "cuda/graph.h"

enum {
    DEEPEST_CHILD = 16,
    FIRST_MAJOR_WITH_CLUSTERS = 9,
    SMALL_MEMSET_BYTES = 1024, /* 333 bytes were seen to take no range, and 64 MB to take one */
};

/* A node of one graph, while that graph is being sorted. */
typedef struct vertex {
    CUgraphNode handle;
    uint64_t id;
    uint64_t links;
    size_t unmet; /* dependencies that have yet to be placed */
    GP_ARRAY(size_t) dependents;
} vertex;

typedef struct sorter {
    GP_ARRAY(vertex) vertices; /* in the order of creation */
    GP_ARRAY(size_t) ready;    /* their indexes, the lowest last */
} sorter;

static int compare_ids(const void *a, const void *b)
{
    return GP_COMPARE(((const vertex *)a)->id, ((const vertex *)b)->id);
}

static bool list_vertices(sorter *self, CUgraph graph)
{
    gp_node_handles nodes = {0};
    bool is_listed = gp_graph_list_nodes(graph, &nodes);

    for (size_t i = 0; is_listed && i < nodes.count; i++) {
        vertex next = {.handle = nodes.items[i]};
        is_listed = gp_cuda.cuptiGetGraphNodeId(next.handle, &next.id) == CUPTI_SUCCESS &&
                    gp_array_push(&self->vertices, next);
    }
    gp_array_clear(&nodes);
    gp_array_sort(&self->vertices, compare_ids);
    return is_listed;
}

static bool link_to(sorter *self, size_t index, CUgraphNode dependency)
{
    vertex *all = self->vertices.items;
    vertex wanted = {0};

    if (gp_cuda.cuptiGetGraphNodeId(dependency, &wanted.id) != CUPTI_SUCCESS)
        return false;

    vertex *found = bsearch(&wanted, all, self->vertices.count, sizeof *all, compare_ids);
    if (!found)
        return false;
    all[index].links = gp_hash(&(ptrdiff_t){found - all}, sizeof(ptrdiff_t), all[index].links);
    all[index].unmet++;
    return gp_array_push(&found->dependents, index);
}

/* The driver refuses to list a programmatic dependency unless it can tell its kind too. */
static bool link_vertex(sorter *self, size_t index)
{
    CUgraphNode node = self->vertices.items[index].handle;
    size_t count = 0;

    if (gp_cuda.cuGraphNodeGetDependencies_v2(node, NULL, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (count == 0)
        return true;

    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode));
    CUgraphEdgeData *edges = calloc(count, sizeof *edges);
    bool is_linked =
        handles && edges &&
        gp_cuda.cuGraphNodeGetDependencies_v2(node, handles, edges, &count) == CUDA_SUCCESS;
    for (size_t i = 0; is_linked && i < count; i++)
        is_linked = link_to(self, index, handles[i]);
    free((void *)handles);
    free(edges);
    return is_linked;
}

static bool make_ready(sorter *self, size_t index)
{
    if (!gp_array_push(&self->ready, index))
        return false;

    size_t *ready = self->ready.items;
    for (size_t at = self->ready.count - 1; at > 0 && ready[at - 1] < index; at--) {
        ready[at] = ready[at - 1];
        ready[at - 1] = index;
    }
    return true;
}

static bool is_on_device(CUmemorytype type, CUdeviceptr address)
{
    unsigned actual = type;

    if (type == CU_MEMORYTYPE_UNIFIED)
        gp_cuda.cuPointerGetAttribute(&actual, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return actual == CU_MEMORYTYPE_DEVICE || actual == CU_MEMORYTYPE_ARRAY;
}

static gp_node_kind kind_of_copy(CUgraphNode node)
{
    CUDA_MEMCPY3D copy = {0};

    if (gp_cuda.cuGraphMemcpyNodeGetParams(node, &copy) != CUDA_SUCCESS)
        return GP_NODE_OTHER_TRANSFER;
    return is_on_device(copy.srcMemoryType, copy.srcDevice) &&
                   is_on_device(copy.dstMemoryType, copy.dstDevice)
               ? GP_NODE_KERNEL_TRANSFER
               : GP_NODE_PLAIN_TRANSFER;
}

static gp_node_kind kind_of_memset(CUgraphNode node)
{
    CUDA_MEMSET_NODE_PARAMS set = {0};

    return gp_cuda.cuGraphMemsetNodeGetParams(node, &set) == CUDA_SUCCESS && set.height <= 1 &&
                   set.width * set.elementSize <= SMALL_MEMSET_BYTES
               ? GP_NODE_PLAIN_TRANSFER
               : GP_NODE_OTHER_TRANSFER;
}

bool gp_layout_node_read_kernel(gp_layout_node *node, const void *parameters, int device)
{
    gp_graph_node kernel;

    if (!gp_graph_node_from(parameters, &kernel) || gp_kernel_has_device_runtime(kernel.kernel))
        return false;
    node->kernel = kernel.kernel;
    node->symbol = kernel.symbol;

    gp_call call = {.work = GP_WORK_KERNEL,
                    .context.device = device,
                    .target = kernel.kernel,
                    .shape = kernel.shape};
    node->shape = gp_call_full_shape(&call);
    node->config = gp_call_config(&call);
    return true;
}

static bool read_cluster(CUgraphNode handle, const gp_context *context, gp_layout_node *node)
{
    const gp_device *device = gp_device_get(context->device);
    CUkernelNodeAttrValue value = {0};

    if (device && device->compute_major < FIRST_MAJOR_WITH_CLUSTERS)
        return true;
    if (gp_cuda.cuGraphKernelNodeGetAttribute(handle, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                              &value) != CUDA_SUCCESS)
        return false;
    node->cluster[0] = (uint8_t)value.clusterDim.x;
    node->cluster[1] = (uint8_t)value.clusterDim.y;
    node->cluster[2] = (uint8_t)value.clusterDim.z;
    return true;
}

/* `child` is set for a node that holds a graph. */
static bool read_node(CUgraphNode handle, const gp_context *context, gp_layout_node *node,
                      CUgraph *child)
{
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};
    CUgraphNodeType type;

    if (gp_cuda.cuGraphNodeGetType(handle, &type) != CUDA_SUCCESS)
        return false;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        node->kind = GP_NODE_KERNEL;
        return gp_cuda.cuGraphKernelNodeGetParams_v2(handle, &kernel) == CUDA_SUCCESS &&
               (!kernel.ctx || kernel.ctx == context->handle) &&
               gp_layout_node_read_kernel(node, &kernel, context->device) &&
               read_cluster(handle, context, node);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        node->kind = kind_of_copy(handle);
        return true;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        node->kind = kind_of_memset(handle);
        return true;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return gp_cuda.cuGraphChildGraphNodeGetGraph(handle, child) == CUDA_SUCCESS;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return true;
    default:
        return false;
    }
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than DEEPEST_CHILD */

static bool add_graph(gp_graph_layout *layout, CUgraph graph, const gp_context *context, int depth);

static bool add_node(gp_graph_layout *layout, const vertex *next, const gp_context *context,
                     int depth)
{
    gp_layout_node node = {.id = next->id, .recorded_as = next->id, .links = next->links};
    size_t place = layout->nodes.count;
    CUgraph child = NULL;

    if (!read_node(next->handle, context, &node, &child) || !gp_array_push(&layout->nodes, node) ||
        (child && !add_graph(layout, child, context, depth + 1)))
        return false;
    layout->nodes.items[place].descendants = (uint32_t)(layout->nodes.count - place - 1);
    return true;
}

static bool add_graph(gp_graph_layout *layout, CUgraph graph, const gp_context *context, int depth)
{
    sorter self = {0};
    bool works = depth <= DEEPEST_CHILD && list_vertices(&self, graph);

    for (size_t i = self.vertices.count; works && i-- > 0;)
        works = link_vertex(&self, i) && (self.vertices.items[i].unmet || make_ready(&self, i));
    while (works && self.ready.count) {
        const vertex *next = &self.vertices.items[self.ready.items[--self.ready.count]];

        layout->has_branches |= self.ready.count > 0;
        works = add_node(layout, next, context, depth);
        for (size_t i = 0; works && i < next->dependents.count; i++) {
            size_t dependent = next->dependents.items[i];
            works = --self.vertices.items[dependent].unmet || make_ready(&self, dependent);
        }
    }
    for (size_t i = 0; i < self.vertices.count; i++)
        gp_array_clear(&self.vertices.items[i].dependents);
    gp_array_clear(&self.vertices);
    gp_array_clear(&self.ready);
    return works;
}

/* NOLINTEND(misc-no-recursion) */

bool gp_graph_layout_read(gp_graph_layout *layout, void *graph, const gp_context *context)
{
    return graph && gp_cuda.cuGraphNodeGetDependencies_v2 && add_graph(layout, graph, context, 0);
}

size_t gp_graph_layout_most_ranges(const gp_graph_layout *layout)
{
    size_t count = 0;

    for (size_t i = 0; i < layout->nodes.count; i++)
        count += layout->nodes.items[i].kind != GP_NODE_PASSIVE;
    return count;
}
