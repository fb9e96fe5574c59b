#include "format/quantity.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"

static const struct scale {
    const char *unit;
    const char *symbols[7]; /* each a thousand times the one before */
} scales[] = {
    {"ns", {"ns", "µs", "ms", "s"}},
    {"byte", {"B", "kB", "MB", "GB", "TB", "PB"}},
    {"byte/s", {"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"}},
    {"flop", {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"}},
    {"flop/s", {"FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"}},
    {"", {"", "k", "M", "G", "T", "P"}},
};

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

static const struct scale *scale_of(const char *unit)
{
    const struct scale *scale = scales;

    while (*scale->unit && strcmp(scale->unit, unit) != 0)
        scale++;
    return scale;
}

bool gp_unit_has_symbol(const char *unit)
{
    return *scale_of(unit)->unit || strcmp(unit, "%") == 0;
}

static bool is_among(const char *const *words, const char *word, size_t length)
{
    for (; *words; words++) {
        if (length && strlen(*words) == length && memcmp(*words, word, length) == 0)
            return true;
    }
    return false;
}

bool gp_is_unit(const char *word, size_t length)
{
    /* Those that messages spell out by themselves. */
    static const char *const others[] = {"us", "KiB", "MiB", "GiB", "bytes", "calls", NULL};

    for (size_t i = 0; i < GP_COUNT_OF(scales); i++) {
        if (is_among(scales[i].symbols, word, length))
            return true;
    }
    return is_among(others, word, length);
}

void gp_quantity_add(gp_text *text, double value, const char *unit)
{
    const char *const *symbols = scale_of(unit)->symbols;
    bool percent = strcmp(unit, "%") == 0;
    size_t step = 0;

    for (; !percent && fabs(value) >= 999.5 && symbols[step + 1]; step++)
        value /= 1000;

    double size = fabs(value);
    if (size >= 1e6 || (!percent && size > 0 && size < 0.1))
        gp_text_printf(text, "%.3g", value);
    else if (percent)
        gp_text_printf(text, "%.*f", size >= 0.05 && size < 0.95, value);
    else if (!step && value == floor(value))
        gp_text_printf(text, "%.0f", value);
    else
        gp_text_printf(text, "%.*f", (size < 99.95) + (size < 9.995), value);
    gp_text_printf(text, "%s%s", percent ? "%" : *symbols[step] ? " " : "", symbols[step]);
}

void gp_count_add(gp_text *text, uint64_t count)
{
    uint64_t place = 1;

    while (count / place >= 1000)
        place *= 1000;
    gp_text_printf(text, "%" PRIu64, count / place);
    while (place /= 1000)
        gp_text_printf(text, ",%03" PRIu64, count / place % 1000);
}

void gp_count_add_of(gp_text *text, uint64_t count, const char *one, const char *many)
{
    gp_count_add(text, count);
    gp_text_printf(text, " %s", count == 1 ? one : many);
}
