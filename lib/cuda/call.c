#include "cuda/call.h"

#include "base/array.h"
#include "cuda/api.h"
#include "cuda/graph.h"
#include "model/resource_names.h"

enum {
    LEAST_REGISTERS = 16 /* that a launch takes, as CUPTI's records and Nsight Compute have it */
};

/* The runtime passes a CUkernel where the driver's prototype says CUfunction. */
static int attribute_of(const gp_call *call, CUfunction_attribute attribute)
{
    int value;

    if (gp_cuda.cuFuncGetAttribute(&value, attribute, call->target) == CUDA_SUCCESS ||
        gp_cuda.cuKernelGetAttribute(&value, attribute, call->target, call->context.device) ==
            CUDA_SUCCESS)
        return value;
    return -1;
}

gp_shape gp_call_full_shape(const gp_call *call)
{
    gp_shape shape = call->shape;

    if (call->work == GP_WORK_KERNEL) {
        int static_bytes = attribute_of(call, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
        int registers = attribute_of(call, CU_FUNC_ATTRIBUTE_NUM_REGS);

        shape.shared_bytes = static_bytes < 0 ? -1 : shape.shared_bytes + static_bytes;
        shape.registers = (int16_t)(registers < 0 ? -1 : GP_MAX(registers, LEAST_REGISTERS));
    }
    return shape;
}

/* A cluster's size comes with the launch, or else from the kernel's __cluster_dims__. */
gp_launch_config gp_call_config(const gp_call *call)
{
    static const CUfunction_attribute required_size[3] = {
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
        CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
    };
    const CUlaunchConfig *extended = call->extended;
    gp_launch_config config = {call->shape.shared_bytes, .is_known = call->work == GP_WORK_KERNEL};

    for (unsigned i = 0; extended && extended->attrs && i < extended->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &extended->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            config.cluster[0] = (uint8_t)attribute->value.clusterDim.x;
            config.cluster[1] = (uint8_t)attribute->value.clusterDim.y;
            config.cluster[2] = (uint8_t)attribute->value.clusterDim.z;
            return config;
        }
    }
    for (size_t axis = 0; config.is_known && axis < GP_COUNT_OF(required_size); axis++) {
        int blocks = attribute_of(call, required_size[axis]);
        config.cluster[axis] = (uint8_t)GP_MAX(blocks, 0);
    }
    return config;
}

uint32_t gp_call_stream_number(const gp_call *call)
{
    bool is_per_thread = call->stream == CU_STREAM_PER_THREAD;
    CUstream stream = is_per_thread || call->stream == CU_STREAM_LEGACY ? NULL : call->stream;
    uint32_t number = 0;

    gp_cuda.cuptiGetStreamIdEx(call->context.handle, stream, is_per_thread, &number);
    return number;
}

uint32_t gp_call_identify_stream(const gp_call *call)
{
    uint32_t number = gp_call_stream_number(call);

    gp_resource_note_id(GP_RESOURCE_CONTEXT, call->context.handle, call->context.id);
    gp_resource_note_id(GP_RESOURCE_STREAM, call->stream, number);
    if (call->stream == CU_STREAM_LEGACY)
        gp_resource_note_id(GP_RESOURCE_STREAM, NULL, number);
    return number;
}

uint32_t gp_call_graph_number(const gp_call *call)
{
    if (call->work != GP_WORK_GRAPH)
        return 0;

    uint32_t number = gp_graph_exec_id(call->target);
    return GP_MAX(number, 1);
}
