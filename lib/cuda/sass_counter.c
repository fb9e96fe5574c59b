#include "cuda/sass_counter.h"

#include "base/array.h"
#include "base/thread.h"
#include "cuda/api.h"

#define SASS_CALL(...) GP_CALL(error, GP_ATTEMPT_COUNT, __VA_ARGS__)

enum {
    INSTRUCTIONS,
    THREADS,
    SECTORS,
    IDEAL_SECTORS,
    WAVEFRONTS,
    IDEAL_WAVEFRONTS,
    LOCAL_SECTORS,
    METRICS,
};

static const char *const metric_names[METRICS] = {
    [INSTRUCTIONS] = "smsp__sass_inst_executed",
    [THREADS] = "smsp__sass_thread_inst_executed",
    [SECTORS] = "smsp__sass_sectors_mem_global",
    [IDEAL_SECTORS] = "smsp__sass_sectors_mem_global_ideal",
    [WAVEFRONTS] = "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
    [IDEAL_WAVEFRONTS] = "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal",
    [LOCAL_SECTORS] = "smsp__sass_sectors_mem_local",
};

/* CUPTI takes one configuration for a device in the life of a process, even if it is finalised. */
static struct {
    bool is_configured;
    uint64_t ids[METRICS];
} devices[GP_MAX_DEVICES];

static bool configure(int device, gp_cuda_error *error)
{
    const char *chip = gp_device_chip(device, error);
    CUpti_SassMetrics_Config configs[METRICS];

    if (!chip)
        return false;
    for (size_t i = 0; i < METRICS; i++) {
        CUpti_SassMetrics_GetProperties_Params params =
            GP_PARAMS(CUpti_SassMetrics_GetProperties_Params, metric, .pChipName = chip,
                      .pMetricName = metric_names[i]);

        if (!SASS_CALL(cuptiSassMetricsGetProperties, &params))
            return false;
        devices[device].ids[i] = params.metric.metricId;
        configs[i] = (CUpti_SassMetrics_Config){params.metric.metricId,
                                                CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
    }
    return SASS_CALL(cuptiSassMetricsSetConfig,
                     &GP_PARAMS(CUpti_SassMetricsSetConfig_Params, deviceIndex,
                                .numOfMetricConfig = METRICS, .pConfigs = configs,
                                .deviceIndex = (uint32_t)device));
}

bool gp_sass_counter_begin(const gp_context *context, gp_cuda_error *error)
{
    bool *is_configured = &devices[context->device].is_configured;
    gp_spawning spawning = gp_thread_spawning_begin();
    bool has_begun = gp_cupti_load_counters(error) && gp_cupti_prepare_counters(error) &&
                     (*is_configured = *is_configured || configure(context->device, error)) &&
                     SASS_CALL(cuptiSassMetricsEnable,
                               &GP_PARAMS(CUpti_SassMetricsEnable_Params, enableLazyPatching,
                                          .ctx = context->handle, .enableLazyPatching = 1));

    gp_thread_spawning_end(&spawning);
    if (!has_begun)
        error->device = context->device;
    return has_begun;
}

/* CUPTI gives a record for each instruction and metric that is not 0, in no stated order. */
typedef struct records {
    CUpti_SassMetrics_Data *items;
    CUpti_SassMetrics_InstanceValue *values;
    size_t count;
    size_t instances; /* values for each record */
} records;

static bool flush(const gp_context *context, records *flushed, gp_cuda_error *error)
{
    CUpti_SassMetricsGetDataProperties_Params sizes = GP_PARAMS(
        CUpti_SassMetricsGetDataProperties_Params, numOfInstances, .ctx = context->handle);

    if (!SASS_CALL(cuptiSassMetricsGetDataProperties, &sizes))
        return false;

    size_t count = sizes.numOfPatchedInstructionRecords;
    flushed->instances = sizes.numOfInstances;
    flushed->items = calloc(count + 1, sizeof *flushed->items);
    flushed->values = calloc(count * flushed->instances + 1, sizeof *flushed->values);
    if (!flushed->items || !flushed->values) {
        *error = (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "malloc"};
        return false;
    }
    for (flushed->count = 0; flushed->count < count; flushed->count++) {
        flushed->items[flushed->count] = (CUpti_SassMetrics_Data){
            .structSize = sizeof(CUpti_SassMetrics_Data),
            .pInstanceValues = flushed->values + flushed->count * flushed->instances};
    }
    return !count ||
           SASS_CALL(cuptiSassMetricsFlushData,
                     &GP_PARAMS(CUpti_SassMetricsFlushData_Params, numOfInstances,
                                .ctx = context->handle, .numOfPatchedInstructionRecords = count,
                                .numOfInstances = flushed->instances,
                                .pMetricsData = flushed->items));
}

static int compare_records(const void *left, const void *right)
{
    const CUpti_SassMetrics_Data *a = left;
    const CUpti_SassMetrics_Data *b = right;

    if (a->pcOffset != b->pcOffset)
        return GP_COMPARE(a->pcOffset, b->pcOffset);
    return strcmp(a->functionName ? a->functionName : "", b->functionName ? b->functionName : "");
}

static uint64_t excess(uint64_t actual, uint64_t ideal)
{
    return actual - GP_MIN(actual, ideal);
}

static void visit_records(const records *all, const uint64_t *ids,
                          void (*visit)(void *, const gp_sass_counts *), void *data)
{
    for (size_t next = 0; next < all->count;) {
        const CUpti_SassMetrics_Data *first = &all->items[next];
        uint64_t sums[METRICS] = {0};

        for (; next < all->count && compare_records(first, &all->items[next]) == 0; next++) {
            const CUpti_SassMetrics_InstanceValue *values = all->items[next].pInstanceValues;

            for (size_t metric = 0; metric < METRICS; metric++) {
                for (size_t i = 0; i < all->instances; i++)
                    sums[metric] += values[i].metricId == ids[metric] ? values[i].value : 0;
            }
        }

        gp_source_counts counts = {
            .instructions_executed = sums[INSTRUCTIONS],
            .threads_executed = sums[THREADS],
            .sectors = sums[SECTORS],
            .excess_sectors = excess(sums[SECTORS], sums[IDEAL_SECTORS]),
            .shared_wavefronts = sums[WAVEFRONTS],
            .excess_shared_wavefronts = excess(sums[WAVEFRONTS], sums[IDEAL_WAVEFRONTS]),
            .local_sectors = sums[LOCAL_SECTORS],
        };
        if (first->functionName && counts.instructions_executed)
            visit(data, &(gp_sass_counts){first->functionName, first->pcOffset, counts});
    }
}

/* After a flush, nothing more is counted until the metrics have been disabled and enabled. */
bool gp_sass_counter_finish(const gp_context *context,
                            void (*visit)(void *data, const gp_sass_counts *counts), void *data,
                            gp_cuda_error *error)
{
    records flushed = {0};
    gp_cuda_error ignored;
    bool works = gp_check(error, GP_ATTEMPT_USE_DRIVER, "cuCtxSynchronize",
                          (int)gp_cuda.cuCtxSynchronize()) &&
                 flush(context, &flushed, error);

    works &= GP_CALL(
        works ? error : &ignored, GP_ATTEMPT_COUNT, cuptiSassMetricsDisable,
        &GP_PARAMS(CUpti_SassMetricsDisable_Params, numOfDroppedRecords, .ctx = context->handle));
    if (works) {
        gp_array_sort(&flushed, compare_records);
        visit_records(&flushed, devices[context->device].ids, visit, data);
    } else {
        error->device = context->device;
    }
    for (size_t i = 0; i < flushed.count; i++)
        free((char *)flushed.items[i].functionName);
    free(flushed.items);
    free(flushed.values);
    return works;
}
