#include "cuda/clusters.h"

#include "base/map.h"
#include "cuda/api.h"

static const CUfunction_attribute required_size[3] = {
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
};

static bool has_cluster(const gp_layout_node *node)
{
    return node->cluster[0] != 0;
}

bool gp_clusters_are_in(const gp_graph_layout *layout)
{
    for (size_t i = 0; i < layout->nodes.count; i++) {
        if (has_cluster(&layout->nodes.items[i]))
            return true;
    }
    return false;
}

/* Kernels are told apart by name, since one can have a CUfunction and a CUkernel. */
bool gp_clusters_agree(const gp_graph_layout *layout)
{
    gp_map sizes = {0};
    bool agree = true;

    if (!gp_clusters_are_in(layout))
        return true;
    for (size_t i = 0; agree && i < layout->nodes.count; i++) {
        const gp_layout_node *node = &layout->nodes.items[i];
        if (!gp_layout_node_is_launch(node))
            continue;

        uint64_t size = gp_hash(node->cluster, sizeof node->cluster, 0);
        gp_map_value *first = gp_map_insert(&sizes, gp_hash_string(node->symbol, 0));
        if (first && !first->number)
            first->number = size;
        agree = first && first->number == size;
    }
    gp_map_clear(&sizes);
    return agree;
}

static bool set_size(CUfunction function, const uint8_t size[3])
{
    bool is_set = true;

    for (size_t axis = 0; axis < GP_COUNT_OF(required_size); axis++)
        is_set &=
            gp_cuda.cuFuncSetAttribute(function, required_size[axis], size[axis]) == CUDA_SUCCESS;
    return is_set;
}

static bool require(gp_required_clusters *required, const gp_layout_node *node)
{
    CUfunction function = node->kernel;
    int width;

    if (gp_cuda.cuFuncGetAttribute(&width, required_size[0], function) != CUDA_SUCCESS &&
        (gp_cuda.cuKernelGetFunction(&function, node->kernel) != CUDA_SUCCESS ||
         gp_cuda.cuFuncGetAttribute(&width, required_size[0], function) != CUDA_SUCCESS))
        return false;
    return width ||
           (gp_array_push(required, (void *)function) && set_size(function, node->cluster));
}

bool gp_clusters_require(gp_required_clusters *required, const gp_graph_layout *layout)
{
    for (size_t i = 0; i < layout->nodes.count; i++) {
        const gp_layout_node *node = &layout->nodes.items[i];
        if (has_cluster(node) && gp_layout_node_is_launch(node) && !require(required, node)) {
            gp_clusters_release(required);
            return false;
        }
    }
    return true;
}

void gp_clusters_release(gp_required_clusters *required)
{
    for (size_t i = 0; i < required->count; i++)
        set_size(required->items[i], (const uint8_t[3]){0});
    gp_array_clear(required);
}
