#include "format/headings.h"

#include "base/array.h"

static const gp_heading headings[] = {
    {"dram_read_bytes", "DRAM", "read"},
    {"dram_write_bytes", "DRAM", "written"},
    {"dram_bytes", "DRAM", "traffic"},
    {"dram_bandwidth", "DRAM", "bandwidth"},
    {"l2_bytes", "L2", "traffic"},
    {"l2_bandwidth", "L2", "bandwidth"},
    {"l2_hit_rate", "L2", "hit rate"},
    {"l1_bytes", "L1", "traffic"},
    {"l1_bandwidth", "L1", "bandwidth"},
    {"l1_hit_rate", "L1", "hit rate"},
    {"dram_utilization", "utilization", "DRAM"},
    {"l2_utilization", "utilization", "L2"},
    {"l1_utilization", "utilization", "L1"},
    {"sm_utilization", "utilization", "SM"},
    {"issue_utilization", "utilization", "issue"},
    {"tensor_utilization", "utilization", "tensor"},
    {"arithmetic_utilization", "utilization", "arith"},
    {"coalescing_efficiency", "efficiency", "coalescing"},
    {"global_load_efficiency", "efficiency", "global loads"},
    {"global_store_efficiency", "efficiency", "global stores"},
    {"warp_efficiency", "efficiency", "warp"},
    {"bank_conflicts", "bank conflicts", "count"},
    {"bank_conflict_rate", "bank conflicts", "rate"},
    {"local_memory_bytes", "local", "memory"},
    {"instructions", "warp", "instr."},
    {"ipc", "", "IPC"},
    {"achieved_occupancy", "occupancy", "achieved"},
    {"theoretical_occupancy", "occupancy", "theoretical"},
    {"occupancy_limit_block_size", "occupancy allowed by", "block size"},
    {"occupancy_limit_registers", "occupancy allowed by", "registers"},
    {"occupancy_limit_shared_memory", "occupancy allowed by", "shared memory"},
    {"stall_long_scoreboard", "stalls", "long scoreboard"},
    {"stall_short_scoreboard", "stalls", "short scoreboard"},
    {"stall_wait", "stalls", "wait"},
    {"stall_barrier", "stalls", "barrier"},
    {"stall_membar", "stalls", "membar"},
    {"stall_math_pipe_throttle", "stalls", "math throttle"},
    {"stall_lg_throttle", "stalls", "LG throttle"},
    {"stall_mio_throttle", "stalls", "MIO throttle"},
    {"stall_branch_resolving", "stalls", "branch"},
    {"stall_no_instruction", "stalls", "no instruction"},
    {"stall_not_selected", "stalls", "not selected"},
    {"scalar_fp16_flops", "scalar", "FP16"},
    {"scalar_fp32_flops", "scalar", "FP32"},
    {"scalar_fp64_flops", "scalar", "FP64"},
    {"scalar_flops", "scalar", "operations"},
    {"tensor_fp8_flops", "tensor", "FP8"},
    {"tensor_fp16_flops", "tensor", "FP16"},
    {"tensor_bf16_flops", "tensor", "BF16"},
    {"tensor_tf32_flops", "tensor", "TF32"},
    {"tensor_fp64_flops", "tensor", "FP64"},
    {"tensor_flops", "tensor", "operations"},
    {"flops", "all", "operations"},
    {"flops_per_second", "", "throughput"},
    {"arithmetic_intensity", "FLOP per", "DRAM byte"},
    {"peak_dram_bandwidth", "peak", "DRAM"},
    {"peak_fp32_flops_per_second", "peak", "FP32"},
    {"peak_tensor_flops_per_second", "peak", "tensor"},
};

const gp_heading *gp_heading_of(const char *metric)
{
    for (size_t i = 0; i < GP_COUNT_OF(headings); i++) {
        if (strcmp(headings[i].metric, metric) == 0)
            return &headings[i];
    }
    return NULL;
}
