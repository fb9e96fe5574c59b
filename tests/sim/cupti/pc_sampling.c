/* PC sampling and SASS metrics. Each launch gives what the test has set for its function. */
#include <stdio.h>
#include <unistd.h>

#include "internal.h"

#include <cupti_pcsampling.h>
#include <cupti_sass_metrics.h>

#define STALLED "smsp__pcsamp_warps_issue_stalled_"

/* As SIM_EXPORT, for the structs that call their size `size`. It runs without the lock. */
#define PC_EXPORT(function, type, last_field, body)                                               \
    CUptiResult function(__typeof__(type) *params)                                                \
    {                                                                                             \
        CUptiResult refusal =                                                                     \
            sim_enter_with(#function, params->size, offsetof(type, last_field) + sizeof(void *)); \
        CUptiResult result = refusal && !sim_releases(#function) ? refusal : body(params);        \
        return refusal ? refusal : result;                                                        \
    }

enum {
    PLAIN_PERIOD = 13,
    NON_USER_SAMPLES = 2, /* of each traced launch */
};

static const char *const reasons[] = {
    "smsp__pcsamp_sample_count", STALLED "long_scoreboard", STALLED "long_scoreboard_not_issued",
    STALLED "short_scoreboard",  STALLED "selected",        STALLED "drain",
    STALLED "lg_throttle",       STALLED "no_instructions", STALLED "of_a_later_chip",
    STALLED "barrier",           STALLED "mio_throttle",
};

/* Launches of one function that have not been read. */
typedef struct pending {
    CUfunction function;
    uint64_t launches;
    size_t next; /* of its instructions */
} pending;

typedef struct sim_pc_sampler {
    unsigned period;
    uint32_t wanted; /* a bit for each reason */
    bool is_running;
    bool has_overflowed;
    uint64_t unread;
    uint64_t non_user;
    pending *functions;
    size_t count;
} pc_sampler;

atomic_int sim_open_pc_samplers;
static unsigned sampled_in; /* the generation plus 1 */

/* SASS metrics. */
static bool is_configured[SIM_MAX_DEVICES];
static CUcontext patching;
static CUfunction patched;
static bool was_traced;

static uint64_t scaled(const pc_sampler *sampler, uint64_t samples)
{
    return (samples << PLAIN_PERIOD) >> sampler->period;
}

/* A function that the test has told nothing of has one instruction. */
static const sim_instruction *instructions_of(CUfunction function, size_t *count)
{
    static const sim_instruction plain[] = {{0, "selected", 200}, {0, "inst_executed", 1}};

    *count = function->instruction_count ? function->instruction_count : COUNT_OF(plain);
    return function->instruction_count ? function->instructions : plain;
}

/* -1 for the name of a metric. */
static int reason_of(const sim_instruction *each)
{
    for (size_t i = 1; i < COUNT_OF(reasons); i++) {
        if (strcmp(reasons[i] + strlen(STALLED), each->name) == 0)
            return (int)i;
    }
    return -1;
}

static void sample(pc_sampler *sampler, CUfunction function)
{
    size_t count;
    const sim_instruction *all = instructions_of(function, &count);
    uint64_t samples = 0;
    size_t place = 0;

    for (size_t i = 0; i < count; i++)
        samples += reason_of(&all[i]) < 0 ? 0 : scaled(sampler, all[i].value);
    sampler->unread += samples;
    sampler->has_overflowed |= sim.sample_capacity && sampler->unread > sim.sample_capacity;
    sampler->non_user += sim_tracing_kernels ? NON_USER_SAMPLES : 0;
    if (function->is_spoiled || patching) {
        sampler->non_user += samples;
        return;
    }
    while (place < sampler->count &&
           (sampler->functions[place].function != function || sampler->functions[place].next))
        place++;
    if (place == sampler->count) {
        sampler->functions = sim_grow(sampler->functions, sampler->count, sizeof(pending));
        sampler->functions[sampler->count++] = (pending){.function = function};
    }
    sampler->functions[place].launches++;
}

void sim_pc_sampling_count(const sim_work *work, bool shows_modules)
{
    CUfunction function = work->function;
    pc_sampler *sampler = work->context->pc_sampler;
    bool is_met = sampler || shows_modules || work->graph || patching || work->context->profiler ||
                  sim_devices[work->context->device].sampler || sampled_in == sim_generation + 1;

    if (sim_is_attached && is_met && function->met_in != sim_generation + 1) {
        function->met_in = sim_generation + 1;
        function->is_spoiled = !sampler;
    }
    if (sampler && sampler->is_running)
        sample(sampler, function);
    if (patching == work->context && !work->graph && !function->is_gpuprofs) {
        patched = function;
        was_traced = sim_tracing_kernels || (sim_tracing_transfers && sim.cupti > 13000);
    }
}

static pc_sampler *sampler_of(CUcontext context)
{
    if (context->destroyed)
        sim_misuse("a PC sampler", "its context is destroyed");
    return context->pc_sampler;
}

static CUptiResult enable(CUpti_PCSamplingEnableParams *params)
{
    SIM_LOCKED;

    if (sampler_of(params->ctx))
        return CUPTI_ERROR_INVALID_OPERATION;
    if (sim.cupti < 12060 && sim_tracing_kernels)
        return CUPTI_ERROR_NOT_COMPATIBLE;
    if (sim.counters_error)
        return (CUptiResult)sim.counters_error;
    sim_wait_until(params->ctx->busy_until);
    params->ctx->pc_sampler = sim_allocate(sizeof(pc_sampler));
    sampled_in = sim_generation + 1;
    sim_open_pc_samplers++;
    return CUPTI_SUCCESS;
}

static void forbid_launches_meanwhile(void)
{
    uint64_t before = sim_kernels_run;

    usleep(300);
    if (sim_kernels_run != before)
        sim_misuse("a PC sampler", "another thread launched while it stopped, which deadlocks");
}

static CUptiResult disable(CUpti_PCSamplingDisableParams *params)
{
    forbid_launches_meanwhile();
    SIM_LOCKED;
    pc_sampler *sampler = sampler_of(params->ctx);

    if (!sampler)
        return CUPTI_ERROR_INVALID_OPERATION;
    sim_break_captures(params->ctx);
    sim_wait_until(params->ctx->busy_until);
    sim_counters_release(params->ctx->device, sampler);
    free(sampler->functions);
    free(sampler);
    params->ctx->pc_sampler = NULL;
    sim_open_pc_samplers--;
    return CUPTI_SUCCESS;
}

static CUptiResult count_reasons(CUpti_PCSamplingGetNumStallReasonsParams *params)
{
    *params->numStallReasons = COUNT_OF(reasons);
    return CUPTI_SUCCESS;
}

static CUptiResult list_reasons(CUpti_PCSamplingGetStallReasonsParams *params)
{
    for (size_t i = 0; i < params->numStallReasons; i++) {
        params->stallReasonIndex[i] = (uint32_t)(COUNT_OF(reasons) - 1 - i);
        snprintf(params->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s",
                 reasons[params->stallReasonIndex[i]]);
    }
    return CUPTI_SUCCESS;
}

static CUptiResult configure(CUpti_PCSamplingConfigurationInfoParams *params)
{
    SIM_LOCKED;
    pc_sampler *sampler = sampler_of(params->ctx);

    sampler->period = PLAIN_PERIOD;
    for (size_t i = 0; i < params->numAttributes; i++) {
        const CUpti_PCSamplingConfigurationInfo *each = &params->pPCSamplingConfigurationInfo[i];

        if (each->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
            sampler->period = each->attributeData.samplingPeriodData.samplingPeriod;
        if (each->attributeType != CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON)
            continue;
        for (size_t at = 0; at < each->attributeData.stallReasonData.stallReasonCount; at++)
            sampler->wanted |= 1U << each->attributeData.stallReasonData.pStallReasonIndex[at];
    }
    return CUPTI_SUCCESS;
}

static CUptiResult start(CUpti_PCSamplingStartParams *params)
{
    SIM_LOCKED;
    pc_sampler *sampler = sampler_of(params->ctx);
    CUptiResult result = sim_counters_acquire(params->ctx->device, sampler, NULL);

    sim_wait_until(params->ctx->busy_until);
    sampler->is_running = !result;
    return result;
}

static CUptiResult stop(CUpti_PCSamplingStopParams *params)
{
    forbid_launches_meanwhile();
    SIM_LOCKED;

    sim_wait_until(params->ctx->busy_until);
    sampler_of(params->ctx)->is_running = false;
    return CUPTI_SUCCESS;
}

static void fill(const pc_sampler *sampler, const pending *of, const sim_instruction *each,
                 CUpti_PCSamplingPCData *record)
{
    uint32_t samples = (uint32_t)(scaled(sampler, each->value) * of->launches);
    int reason = reason_of(each);

    /* Whoever asks for the total, or for a subset, must not add those to the others. */
    int given[] = {0, reason, reason == 1 ? 2 : -1};

    record->cubinCrc = of->function->module.cubinSize;
    record->pcOffset = each->offset;
    record->functionName = (char *)of->function->name;
    record->stallReasonCount = 0;
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (given[i] >= 0 && sampler->wanted >> given[i] & 1)
            record->stallReason[record->stallReasonCount++] =
                (CUpti_PCSamplingStallReason){(uint32_t)given[i], samples};
    }
}

static CUptiResult get_data(CUpti_PCSamplingGetDataParams *params)
{
    SIM_LOCKED;
    pc_sampler *sampler = sampler_of(params->ctx);
    CUpti_PCSamplingData *data = params->pcSamplingData;

    if (sampler->has_overflowed)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    data->nonUsrKernelsTotalSamples = sampler->non_user;
    data->droppedSamples = sampler->unread ? sim.drop_every : 0;
    sampler->non_user = sampler->unread = 0;
    for (data->totalNumPcs = 0; sampler->count && data->totalNumPcs < data->collectNumPcs;) {
        pending *last = &sampler->functions[sampler->count - 1];
        size_t count;
        const sim_instruction *each = instructions_of(last->function, &count) + last->next;

        if (reason_of(each) >= 0)
            fill(sampler, last, each, &data->pPcData[data->totalNumPcs++]);
        sampler->count -= ++last->next == count;
    }
    data->remainingNumPcs = sampler->count;
    return CUPTI_SUCCESS;
}

/* Cubins of one size collide, as those do that differ in a constant. */
static CUptiResult get_crc(CUpti_GetCubinCrcParams *params)
{
    params->cubinCrc = params->cubinSize;
    return CUPTI_SUCCESS;
}

PC_EXPORT(cuptiGetCubinCrc, CUpti_GetCubinCrcParams, cubinCrc, get_crc)
PC_EXPORT(cuptiPCSamplingEnable, CUpti_PCSamplingEnableParams, ctx, enable)
PC_EXPORT(cuptiPCSamplingDisable, CUpti_PCSamplingDisableParams, ctx, disable)
PC_EXPORT(cuptiPCSamplingGetNumStallReasons, CUpti_PCSamplingGetNumStallReasonsParams,
          numStallReasons, count_reasons)
PC_EXPORT(cuptiPCSamplingGetStallReasons, CUpti_PCSamplingGetStallReasonsParams, stallReasons,
          list_reasons)
PC_EXPORT(cuptiPCSamplingSetConfigurationAttribute, CUpti_PCSamplingConfigurationInfoParams,
          pPCSamplingConfigurationInfo, configure)
PC_EXPORT(cuptiPCSamplingStart, CUpti_PCSamplingStartParams, ctx, start)
PC_EXPORT(cuptiPCSamplingStop, CUpti_PCSamplingStopParams, ctx, stop)
PC_EXPORT(cuptiPCSamplingGetData, CUpti_PCSamplingGetDataParams, pcSamplingData, get_data)

static CUptiResult describe_metric(CUpti_SassMetrics_GetProperties_Params *params)
{
    params->metric.metricId = sim_hash(params->pMetricName + strlen("smsp__sass_"));
    return CUPTI_SUCCESS;
}

static CUptiResult set_config(CUpti_SassMetricsSetConfig_Params *params)
{
    if (is_configured[params->deviceIndex])
        return CUPTI_ERROR_OUT_OF_MEMORY;
    is_configured[params->deviceIndex] = true;
    return CUPTI_SUCCESS;
}

static CUptiResult begin_patching(CUpti_SassMetricsEnable_Params *params)
{
    if (patching || !is_configured[params->ctx->device])
        return CUPTI_ERROR_INVALID_OPERATION;
    patching = params->ctx;
    patched = NULL;
    return CUPTI_SUCCESS;
}

static CUptiResult end_patching(CUpti_SassMetricsDisable_Params *params)
{
    sim_break_captures(params->ctx);
    patching = NULL;
    return CUPTI_SUCCESS;
}

/* Gives their number, and fills as many as there is room for. */
static size_t list_counts(CUpti_SassMetrics_Data *records, size_t room)
{
    size_t count = 0;
    size_t listed = 0;
    const sim_instruction *all = patched ? instructions_of(patched, &count) : NULL;

    for (size_t i = 0; i < count; i++) {
        if (reason_of(&all[i]) >= 0 || listed++ >= room)
            continue;
        records[listed - 1].functionName = strdup(patched->name);
        records[listed - 1].pcOffset = all[i].offset;
        *records[listed - 1].pInstanceValues =
            (CUpti_SassMetrics_InstanceValue){sim_hash(all[i].name), was_traced ? 0 : all[i].value};
    }
    return listed;
}

static CUptiResult size_counts(CUpti_SassMetricsGetDataProperties_Params *params)
{
    params->numOfPatchedInstructionRecords = list_counts(NULL, 0);
    params->numOfInstances = 1;
    return CUPTI_SUCCESS;
}

static CUptiResult flush_counts(CUpti_SassMetricsFlushData_Params *params)
{
    list_counts(params->pMetricsData, params->numOfPatchedInstructionRecords);
    return CUPTI_SUCCESS;
}

SIM_EXPORT(12020, cuptiSassMetricsGetProperties, CUpti_SassMetrics_GetProperties_Params, metric,
           describe_metric)
SIM_EXPORT(12020, cuptiSassMetricsSetConfig, CUpti_SassMetricsSetConfig_Params, deviceIndex,
           set_config)
SIM_EXPORT(12020, cuptiSassMetricsEnable, CUpti_SassMetricsEnable_Params, enableLazyPatching,
           begin_patching)
SIM_EXPORT(12020, cuptiSassMetricsDisable, CUpti_SassMetricsDisable_Params, numOfDroppedRecords,
           end_patching)
SIM_EXPORT(12020, cuptiSassMetricsGetDataProperties, CUpti_SassMetricsGetDataProperties_Params,
           numOfInstances, size_counts)
SIM_EXPORT(12020, cuptiSassMetricsFlushData, CUpti_SassMetricsFlushData_Params, numOfInstances,
           flush_counts)
