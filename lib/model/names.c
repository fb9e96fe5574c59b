#include "model/names.h"

#include <gpuprof/report.h>
#include <gpuprof/verdict.h>

#include "base/array.h"
#include "model/record.h"
#include "model/source.h"

static const char *const statuses[] = {
    [GPUPROF_OK] = "ok",
    [GPUPROF_ERROR_INVALID_ARGUMENT] = "invalid_argument",
    [GPUPROF_ERROR_INVALID_STATE] = "invalid_state",
    [GPUPROF_ERROR_OUT_OF_MEMORY] = "out_of_memory",
    [GPUPROF_ERROR_NOT_FOUND] = "not_found",
    [GPUPROF_ERROR_UNAVAILABLE] = "unavailable",
    [GPUPROF_ERROR_IO] = "io",
    [GPUPROF_ERROR_BAD_REPORT] = "bad_report",
    [GPUPROF_ERROR_CANCELLED] = "cancelled",
};
const gp_names gp_status_names = {statuses, GP_COUNT_OF(statuses)};

static const char *const causes[] = {
    [GPUPROF_CAUSE_NONE] = "none",
    [GPUPROF_CAUSE_NO_DRIVER] = "no_driver",
    [GPUPROF_CAUSE_DRIVER_BROKEN] = "driver_broken",
    [GPUPROF_CAUSE_NO_DEVICE] = "no_device",
    [GPUPROF_CAUSE_CUPTI_MISSING] = "cupti_missing",
    [GPUPROF_CAUSE_CUPTI_MISMATCH] = "cupti_mismatch",
    [GPUPROF_CAUSE_PERMISSION_DENIED] = "permission_denied",
    [GPUPROF_CAUSE_COUNTERS_BUSY] = "counters_busy",
    [GPUPROF_CAUSE_OTHER_PROFILER] = "other_profiler",
    [GPUPROF_CAUSE_UNSUPPORTED_GPU] = "unsupported_gpu",
    [GPUPROF_CAUSE_RESTRICTED_PLATFORM] = "restricted_platform",
    [GPUPROF_CAUSE_WSL] = "wsl",
    [GPUPROF_CAUSE_DEVICE_FILTER] = "device_filter",
    [GPUPROF_CAUSE_NO_LAUNCHES] = "no_launches",
    [GPUPROF_CAUSE_LAUNCH_FAILED] = "launch_failed",
    [GPUPROF_CAUSE_KERNEL_FILTER] = "kernel_filter",
    [GPUPROF_CAUSE_RANGE_FILTER] = "range_filter",
    [GPUPROF_CAUSE_LAUNCH_SKIP] = "launch_skip",
    [GPUPROF_CAUSE_NVTX_TOO_LATE] = "nvtx_too_late",
    [GPUPROF_CAUSE_UNKNOWN_METRIC] = "unknown_metric",
    [GPUPROF_CAUSE_REPLAY_UNSAFE] = "replay_unsafe",
    [GPUPROF_CAUSE_STEPS_DIFFER] = "steps_differ",
    [GPUPROF_CAUSE_GRAPH_COUNTERS] = "graph_counters",
    [GPUPROF_CAUSE_RECORDS_LOST] = "records_lost",
    [GPUPROF_CAUSE_CUPTI_FAILED] = "cupti_failed",
    [GPUPROF_CAUSE_RANK_FILTER] = "rank_filter",
    [GPUPROF_CAUSE_UNSEEN_WORK] = "unseen_work",
    [GPUPROF_CAUSE_CHILD_PROCESS] = "child_process",
    [GPUPROF_CAUSE_DEVICE_BUSY] = "device_busy",
    [GPUPROF_CAUSE_DEVICE_MEMORY] = "device_memory",
    [GPUPROF_CAUSE_SERIALIZED] = "serialized",
    [GPUPROF_CAUSE_UNWATCHED_GRAPH] = "unwatched_graph",
    [GPUPROF_CAUSE_NO_ORIGINS] = "no_origins",
    [GPUPROF_CAUSE_ROUGH_ESTIMATES] = "rough_estimates",
    [GPUPROF_CAUSE_NO_LINE_INFO] = "no_line_info",
    [GPUPROF_CAUSE_UNSEEN_CUBIN] = "unseen_cubin",
    [GPUPROF_CAUSE_SOURCE_CHANGED] = "source_changed",
    [GPUPROF_CAUSE_NO_SAMPLES] = "no_samples",
    [GPUPROF_CAUSE_SOURCE_COUNTS] = "source_counts",
    [GPUPROF_CAUSE_WINDOW] = "window",
    [GPUPROF_CAUSE_PARTIAL_ANALYSIS] = "partial_analysis",
};
const gp_names gp_cause_names = {causes, GP_COUNT_OF(causes)};

static const char *const severities[] = {
    [GPUPROF_SEVERITY_INFO] = "info",
    [GPUPROF_SEVERITY_WARNING] = "warning",
    [GPUPROF_SEVERITY_ERROR] = "error",
};
const gp_names gp_severity_names = {severities, GP_COUNT_OF(severities)};

static const char *const qualities[] = {
    [GPUPROF_QUALITY_MISSING] = "missing",
    [GPUPROF_QUALITY_EXACT] = "exact",
    [GPUPROF_QUALITY_ESTIMATED] = "estimated",
    [GPUPROF_QUALITY_INFLATED] = "inflated",
};
const gp_names gp_quality_names = {qualities, GP_COUNT_OF(qualities)};

static const char *const reasons[] = {
    [GPUPROF_REASON_NONE] = "none",
    [GPUPROF_REASON_NO_COUNTERS] = "no_counters",
    [GPUPROF_REASON_UNSUPPORTED] = "unsupported",
    [GPUPROF_REASON_LOST] = "lost",
    [GPUPROF_REASON_UNDEFINED] = "undefined",
    [GPUPROF_REASON_NO_LAUNCHES] = "no_launches",
    [GPUPROF_REASON_REPLAY_UNSAFE] = "replay_unsafe",
    [GPUPROF_REASON_STEPS_DIFFER] = "steps_differ",
    [GPUPROF_REASON_TOO_SHORT] = "too_short",
    [GPUPROF_REASON_OVERLAP] = "overlap",
    [GPUPROF_REASON_DEPENDENT_LAUNCH] = "dependent_launch",
    [GPUPROF_REASON_OUT_OF_RANGE] = "out_of_range",
};
const gp_names gp_reason_names = {reasons, GP_COUNT_OF(reasons)};

static const char *const metric_kinds[] = {
    [GPUPROF_METRIC_PORTABLE] = "portable",
    [GPUPROF_METRIC_SET] = "set",
    [GPUPROF_METRIC_PERFWORKS] = "perfworks",
};
const gp_names gp_metric_kind_names = {metric_kinds, GP_COUNT_OF(metric_kinds)};

static const char *const rollups[] = {
    [GPUPROF_ROLLUP_SUM] = "sum",
    [GPUPROF_ROLLUP_WEIGHTED] = "weighted",
    [GPUPROF_ROLLUP_MIN] = "min",
    [GPUPROF_ROLLUP_MAX] = "max",
};
const gp_names gp_rollup_names = {rollups, GP_COUNT_OF(rollups)};

static const char *const transfer_kinds[] = {
    [GP_TRANSFER_MEMSET] = "memset",
    [GP_TRANSFER_HOST_TO_DEVICE] = "host_to_device",
    [GP_TRANSFER_DEVICE_TO_HOST] = "device_to_host",
    [GP_TRANSFER_DEVICE_TO_DEVICE] = "device_to_device",
    [GP_TRANSFER_HOST_TO_HOST] = "host_to_host",
    [GP_TRANSFER_PEER_TO_PEER] = "peer_to_peer",
    [GP_TRANSFER_OTHER] = "other",
};
const gp_names gp_transfer_kind_names = {transfer_kinds, GP_COUNT_OF(transfer_kinds)};

static const char *const idle_kinds[] = {
    [GP_IDLE_HOST] = "host",
    [GP_IDLE_SYNC] = "sync",
    [GP_IDLE_COPY] = "copy",
    [GP_IDLE_ALLOCATION] = "allocation",
    [GP_IDLE_MODULE_LOAD] = "module_load",
    [GP_IDLE_LAUNCH_BOUND] = "launch_bound",
    [GP_IDLE_DEPENDENCY] = "dependency",
    [GP_IDLE_PROFILER] = "profiler",
};
const gp_names gp_idle_kind_names = {idle_kinds, GP_COUNT_OF(idle_kinds)};

static const char *const bounds[] = {
    [GPUPROF_BOUND_UNKNOWN] = "unknown",
    [GPUPROF_BOUND_DRAM] = "dram",
    [GPUPROF_BOUND_L2] = "l2",
    [GPUPROF_BOUND_L1] = "l1",
    [GPUPROF_BOUND_TENSOR] = "tensor",
    [GPUPROF_BOUND_ARITHMETIC] = "arithmetic",
    [GPUPROF_BOUND_LATENCY] = "latency",
    [GPUPROF_BOUND_SMALL_GRID] = "small_grid",
    [GPUPROF_BOUND_TOO_SHORT] = "too_short",
};
const gp_names gp_bound_names = {bounds, GP_COUNT_OF(bounds)};

static const char *const kernel_faults[] = {
    [GPUPROF_FAULT_UNCOALESCED] = "uncoalesced",
    [GPUPROF_FAULT_BANK_CONFLICTS] = "bank_conflicts",
    [GPUPROF_FAULT_SPILLS] = "spills",
    [GPUPROF_FAULT_DIVERGENCE] = "divergence",
};
const gp_names gp_kernel_fault_names = {kernel_faults, GP_COUNT_OF(kernel_faults)};

#define STALL(constant, name) [GPUPROF_STALL_##constant] = #name,
static const char *const stalls[] = {GP_STALL_LIST(STALL)};
const gp_names gp_stall_names = {stalls, GP_COUNT_OF(stalls)};

const char *gp_name_of(const gp_names *names, uint32_t number)
{
    return number < names->count ? names->names[number] : "unknown";
}

bool gp_number_of(const gp_names *names, const char *name, uint32_t *number)
{
    for (uint32_t i = 0; i < names->count; i++) {
        if (strcmp(names->names[i], name) == 0) {
            *number = i;
            return true;
        }
    }
    return false;
}
