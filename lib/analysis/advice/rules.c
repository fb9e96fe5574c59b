/* The table of advice. A cost goes to the first rule that claims it. */
#include "analysis/advice/rules.h"

#define IDLE(delay, case_scope) \
    .source = GP_COST_IDLE, .subject = GP_DELAY_##delay, .scope = GP_CASE_OF_##case_scope
#define KERNELS(kind, case_scope) \
    .source = GP_COST_KERNEL, .subject = GP_KERNEL_##kind, .scope = GP_CASE_OF_##case_scope
#define FAULT(fault)                                                                        \
    .source = GP_COST_KERNEL, .subject = GPUPROF_FAULT_##fault, .scope = GP_CASE_OF_KERNEL, \
    .claim = gp_claim_fault, .saves_ns = gp_saves_gpu_time, .describe = gp_describe_own_kernel
#define BY(claims, saves, describes) \
    .claim = gp_claim_##claims, .saves_ns = gp_saves_##saves, .describe = gp_describe_##describes

#define CHANNELS_LAST "Move the model and its input to memory_format=torch.channels_last."
#define NO_TENSOR_COPY                                                                             \
    "Avoid the copy: use the tensor itself or a view, or make it in the layout and type that are " \
    "needed."

/* clang-format off */
const gp_rule gp_rules[] = {
    /* The rows of idle time name the change for these three. */
    {"data_loader", IDLE(DATA_LOADER, LINE), BY(delay, idle_time, host), .change = ""},
    {"warm_up", IDLE(WARM_UP, PROGRAM), BY(delay, idle_time, host), .change = ""},
    {"host_code", IDLE(HOST_CODE, LINE), BY(delay, idle_time, host),
     .change = "Make that code faster, or run it ahead in another thread or process."},

    {"pageable_copy", IDLE(COPY, LINE), BY(pageable_copy, blocking, pageable_copy),
     .change = "Allocate that memory once with cudaMallocHost, and copy with cudaMemcpyAsync.",
     .change_in_pytorch = "Pin that memory, as a DataLoader does with pin_memory=True, and copy with "
                          "non_blocking=True."},
    {"sync", IDLE(COPY, LINE), BY(delay, blocking, sync),
     .change = "Copy with cudaMemcpyAsync.",
     .change_in_pytorch = "Copy with non_blocking=True."},
    {"sync", IDLE(SYNC, LINE), BY(delay, blocking, sync),
     .change = "Keep the result on the GPU, and wait for it once, after the loop.",
     .change_in_pytorch = "Keep the value on the GPU, and read it after the loop or every so many "
                          "steps."},
    {"allocation", IDLE(ALLOCATION, PROGRAM), BY(delay, blocking, allocation),
     .change = "Allocate once, before the loop, or from a pool with cudaMallocAsync.",
     .change_in_pytorch = "Let PyTorch keep its memory: call no empty_cache() in the loop, and reuse "
                          "buffers whose size changes."},
    {"launch_bound", IDLE(LAUNCHING, PROGRAM), BY(delay, launching, launching),
     .change = "Record them in a CUDA graph, or do the work in fewer and larger kernels.",
     .change_in_pytorch = "Record them in a CUDA graph, as torch.compile(mode=\"reduce-overhead\") "
                          "does, or batch them into fewer and larger operators."},

    {"transfer", .source = GP_COST_TRANSFER, BY(host_transfer, overlapping, host_transfer),
     .change = "Copy ahead on a second stream, beside the kernels, or copy less."},
    {"device_copy", .source = GP_COST_TRANSFER, BY(device_copy, gpu_time, device_copy),
     .change = "Avoid the copy: work on the original, or swap pointers.",
     .change_in_pytorch = NO_TENSOR_COPY},
    {"device_copy", KERNELS(COPY, LINE), BY(kernel_kind, gpu_time, device_copy),
     .change = NO_TENSOR_COPY},

    {"precision", KERNELS(FP32_PRODUCT, PROGRAM), BY(fp32_product, gpu_time, fp32_product),
     .change = "" /* it depends on the GPU */},
    {"alignment", KERNELS(UNALIGNED_PRODUCT, LINE), BY(unaligned_product, gpu_time, unaligned_product),
     .change = "Pad its dimensions to multiples of 8, or better of 64."},
    {"layout", KERNELS(LAYOUT_CHANGE, PROGRAM), BY(kernel_kind, gpu_time, layout_change),
     .change = "Keep the tensors in NHWC.", .change_in_pytorch = CHANNELS_LAST},
    {"layout", KERNELS(NCHW_NORM, PROGRAM), BY(nchw_norm, gpu_time, layout_change),
     .change = CHANNELS_LAST},
    {"layout", KERNELS(POINTWISE, LINE), BY(strided_operand, gpu_time, strided_operand),
     .change = "Lay its operands out so that the dimension that it runs along is contiguous."},

    {"short_kernels", KERNELS(OWN, PROGRAM), BY(short_kernel, short_kernels, short_kernels),
     .change = "Fuse or batch them.",
     .change_in_pytorch = "Fuse them with torch.compile, or batch them."},
    {"fusion", KERNELS(POINTWISE, FUNCTION), BY(pointwise, fusing, pointwise),
     .change = "Fuse them, as torch.compile does."},

    {"uncoalesced", FAULT(UNCOALESCED),
     .change = "Let neighbouring threads touch neighbouring addresses. For a transposition, go "
               "through shared memory."},
    {"bank_conflicts", FAULT(BANK_CONFLICTS), .change = "Pad or swizzle the shared array."},
    {"spills", FAULT(SPILLS), .change = "Allow more registers, or index arrays by constants."},
    {"divergence", FAULT(DIVERGENCE), .change = "Send whole warps down one branch."},
    {"small_grid", .source = GP_COST_KERNEL, .subject = GPUPROF_BOUND_SMALL_GRID,
     .scope = GP_CASE_OF_KERNEL, BY(slow_kernel, gpu_time, own_kernel),
     .change = "Split the work over more blocks."},
    {"latency", .source = GP_COST_KERNEL, .subject = GPUPROF_BOUND_LATENCY,
     .scope = GP_CASE_OF_KERNEL, BY(slow_kernel, gpu_time, own_kernel),
     .change = "Keep more work in flight: more warps, or wider and independent loads in each thread."},
};
/* clang-format on */

const size_t gp_rule_count = GP_COUNT_OF(gp_rules);
