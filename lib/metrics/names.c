/* From names as people type them to rows of the tables. */
#include "base/spelling.h"
#include "metrics/perfworks.h"
#include "metrics/table.h"

const gp_nvprof_name gp_nvprof_names[] = {
    {"inst_executed", "instructions", true},
    {"inst_issued", "smsp__inst_issued.sum", true},
    {"executed_ipc", "ipc", true},
    {"issue_slot_utilization", "issue_utilization", true},
    {"sm_efficiency", "sm_utilization", true},
    {"warp_execution_efficiency", "warp_efficiency", true},
    {"branch_efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct", true},
    {"eligible_warps_per_cycle", "smsp__warps_eligible.sum.per_cycle_active", true},
    {"flop_count_sp", "scalar_fp32_flops", true},
    {"flop_count_dp", "scalar_fp64_flops", true},
    {"flop_count_hp", "scalar_fp16_flops", true},
    {"gld_efficiency", "global_load_efficiency", true},
    {"gst_efficiency", "global_store_efficiency", true},
    {"gld_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", true},
    {"gst_transactions", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", true},
    {"gld_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second", true},
    {"gst_throughput", "l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second", true},
    {"local_load_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", true},
    {"local_store_transactions", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum", true},
    {"shared_load_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum", true},
    {"shared_store_transactions", "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum", true},
    {"l2_read_transactions", "lts__t_sectors_op_read.sum", true},
    {"l2_write_transactions", "lts__t_sectors_op_write.sum", true},
    {"tex_cache_hit_rate", "l1_hit_rate", true},
    {"stall_memory_dependency", "stall_long_scoreboard", true},
    {"stall_inst_fetch", "stall_no_instruction", true},
    {"dram_read_throughput", "dram_bandwidth", false},
    {"dram_write_throughput", "dram_bandwidth", false},
    {"dram_read_transactions", "dram_read_bytes", false},
    {"dram_write_transactions", "dram_write_bytes", false},
    {"l2_read_throughput", "l2_bandwidth", false},
    {"l2_write_throughput", "l2_bandwidth", false},
    {"l2_tex_hit_rate", "l2_hit_rate", false},
    {"global_hit_rate", "l1_hit_rate", false},
    {"gld_transactions_per_request", "global_load_efficiency", false},
    {"gst_transactions_per_request", "global_store_efficiency", false},
    {"shared_efficiency", "bank_conflict_rate", false},
    {"local_memory_overhead", "local_memory_bytes", false},
    {"flop_sp_efficiency", "roofline", false},
    {"flop_dp_efficiency", "roofline", false},
    {"tensor_precision_fu_utilization", "tensor_utilization", false},
    {"stall_exec_dependency", "stall_wait", false},
    {"stall_sync", "stall_barrier", false},
    {"stall_memory_throttle", "stall_lg_throttle", false},
    {"stall_pipe_busy", "stall_math_pipe_throttle", false},
    {0},
};

const gp_portable *gp_portable_find(const char *name)
{
    for (const gp_portable *row = gp_portables; row->name; row++)
        if (gp_same_word(row->name, name))
            return row;
    return NULL;
}

const gp_set *gp_set_find(const char *name)
{
    for (const gp_set *row = gp_sets; row->name; row++)
        if (gp_same_word(row->name, name))
            return row;
    return NULL;
}

static const gp_nvprof_name *find_nvprof_name(const char *name)
{
    for (const gp_nvprof_name *row = gp_nvprof_names; row->name; row++)
        if (gp_same_word(row->name, name))
            return row;
    return NULL;
}

const char *gp_portable_formula(const gp_portable *portable, gp_counter_source source)
{
    if (source == GP_NO_COUNTERS)
        return NULL;
    return source == GP_EXACT_COUNTERS ? portable->exact : portable->sampled;
}

gpuprof_metric gp_portable_metric(const gp_portable *portable)
{
    return (gpuprof_metric){sizeof(gpuprof_metric), portable->name,          portable->unit,
                            portable->description,  GPUPROF_METRIC_PORTABLE, portable->rollup};
}

const char *gp_metric_translate(const char *name)
{
    const gp_nvprof_name *old = find_nvprof_name(name);

    return old && old->same ? old->successor : name;
}

/* A name that holds the word, as "l2_hit_rate" holds "hit_rate", beats a few edits. */
static const char *nearest_name(const char *name)
{
    gp_nearest any = {.wanted = name};
    gp_nearest holding = {.wanted = name};

    for (const gp_set *row = gp_sets; row->name; row++)
        gp_nearest_offer(&any, row->name);
    for (const gp_portable *row = gp_portables; row->name; row++) {
        gp_nearest_offer(&any, row->name);
        if (strcasestr(row->name, name))
            gp_nearest_offer(&holding, row->name);
    }
    return holding.best && any.distance > 1 ? holding.best : any.best;
}

gpuprof_status gp_check_metric(const char *name)
{
    name = gp_metric_translate(name);
    if (gp_is_perfworks(name) || gp_portable_find(name) || gp_set_find(name))
        return GPUPROF_OK;

    const gp_nvprof_name *old = find_nvprof_name(name);
    if (old)
        return gp_unknown_metric("\"%s\" is a metric of nvprof's that has no exact successor. "
                                 "Try \"%s\".",
                                 old->name, old->successor);
    return gp_unknown_metric("There is no metric \"%.200s\". Nearest: \"%s\". " GP_LIST_ADVICE,
                             name, nearest_name(name));
}

bool gp_metrics_need_counters(const gp_words *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const gp_portable *portable = gp_portable_find(names->items[i]);
        if (!portable || portable->exact)
            return true;
    }
    return false;
}
