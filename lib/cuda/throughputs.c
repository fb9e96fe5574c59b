#include "cuda/throughputs.h"

#include <limits.h>
#include <stdio.h>

#include "base/library.h"
#include "base/spelling.h"
#include "cuda/api.h"

/* Not every package of CUPTI's headers has these. */
#if __has_include(<nvperf_cuda_host.h>)
#include <nvperf_cuda_host.h>
#include <nvperf_host.h>

#define FUNCTIONS(X)                                         \
    X(NVPW_CUDA_MetricsEvaluator_CalculateScratchBufferSize) \
    X(NVPW_CUDA_MetricsEvaluator_Initialize)                 \
    X(NVPW_MetricsEvaluator_Destroy)                         \
    X(NVPW_MetricsEvaluator_GetMetricNames)                  \
    X(NVPW_MetricsEvaluator_GetThroughputMetricProperties)

enum {
    MAX_DEPTH = 8 /* of throughputs within throughputs; 3 occurs */
};

typedef NVPW_MetricsEvaluator_GetMetricNames_Params name_list;

typedef struct evaluator {
#define DECLARE(name) __typeof__(name) *(name);
    FUNCTIONS(DECLARE)
#undef DECLARE
    uint8_t *scratch;
    struct NVPW_MetricsEvaluator *object;
    name_list counters;
    name_list throughputs;
} evaluator;

/* The loader has opened the library that lies beside CUPTI, and never closes it. */
static bool find_functions(evaluator *self)
{
    const char *cupti = gp_cupti_library().path;
    char path[PATH_MAX + 32];

    snprintf(path, sizeof path, "%.*slibnvperf_host.so", (int)(gp_file_name_of(cupti) - cupti),
             cupti);

    void *library = gp_library_open(path, RTLD_NOW | RTLD_NOLOAD);
    bool found = library != NULL;
#define FIND(name) found = found && gp_library_find(library, #name, (void *)&self->name);
    FUNCTIONS(FIND)
#undef FIND
    if (library)
        dlclose(library);
    return found;
}

static bool list_names(const evaluator *self, NVPW_MetricType type, name_list *names)
{
    *names = GP_PARAMS(name_list, numMetrics, .pMetricsEvaluator = self->object,
                       .metricType = (uint8_t)type);
    return self->NVPW_MetricsEvaluator_GetMetricNames(names) == NVPA_STATUS_SUCCESS;
}

static const char *name_at(const name_list *names, size_t index)
{
    return names->pMetricNames + names->pMetricNameBeginIndices[index];
}

static bool open_evaluator(evaluator *self, const char *chip)
{
    NVPW_CUDA_MetricsEvaluator_CalculateScratchBufferSize_Params size =
        GP_PARAMS(NVPW_CUDA_MetricsEvaluator_CalculateScratchBufferSize_Params, scratchBufferSize,
                  .pChipName = chip);

    if (!find_functions(self) ||
        self->NVPW_CUDA_MetricsEvaluator_CalculateScratchBufferSize(&size) != NVPA_STATUS_SUCCESS)
        return false;
    self->scratch = malloc(size.scratchBufferSize);

    NVPW_CUDA_MetricsEvaluator_Initialize_Params made = GP_PARAMS(
        NVPW_CUDA_MetricsEvaluator_Initialize_Params, pMetricsEvaluator, .pChipName = chip,
        .pScratchBuffer = self->scratch, .scratchBufferSize = size.scratchBufferSize);
    if (!self->scratch || self->NVPW_CUDA_MetricsEvaluator_Initialize(&made) != NVPA_STATUS_SUCCESS)
        return false;
    self->object = made.pMetricsEvaluator;
    return list_names(self, NVPW_METRIC_TYPE_COUNTER, &self->counters) &&
           list_names(self, NVPW_METRIC_TYPE_THROUGHPUT, &self->throughputs);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it. */
static gpuprof_status add_inputs(const evaluator *self, size_t index, int depth, gp_words *counters)
{
    NVPW_MetricsEvaluator_GetThroughputMetricProperties_Params inputs =
        GP_PARAMS(NVPW_MetricsEvaluator_GetThroughputMetricProperties_Params, pSubThroughputIndices,
                  .pMetricsEvaluator = self->object, .throughputMetricIndex = index);
    gpuprof_status status = GPUPROF_OK;

    if (depth > MAX_DEPTH ||
        self->NVPW_MetricsEvaluator_GetThroughputMetricProperties(&inputs) != NVPA_STATUS_SUCCESS)
        return GPUPROF_ERROR_UNAVAILABLE;
    for (size_t i = 0; i < inputs.numCounters; i++) {
        if (!gp_words_add_once(counters, name_at(&self->counters, inputs.pCounterIndices[i])))
            return gp_out_of_memory();
    }
    for (size_t i = 0; status == GPUPROF_OK && i < inputs.numSubThroughputs; i++)
        status = add_inputs(self, inputs.pSubThroughputIndices[i], depth + 1, counters);
    return status;
}

gpuprof_status gp_throughput_inputs(const char *chip, const char *base, gp_words *counters)
{
    evaluator self = {0};
    gpuprof_status status =
        open_evaluator(&self, chip) ? GPUPROF_ERROR_NOT_FOUND : GPUPROF_ERROR_UNAVAILABLE;

    for (size_t i = 0; status == GPUPROF_ERROR_NOT_FOUND && i < self.throughputs.numMetrics; i++) {
        if (gp_same_word(name_at(&self.throughputs, i), base))
            status = add_inputs(&self, i, 0, counters);
    }
    if (self.object)
        self.NVPW_MetricsEvaluator_Destroy(&GP_PARAMS(NVPW_MetricsEvaluator_Destroy_Params,
                                                      pMetricsEvaluator,
                                                      .pMetricsEvaluator = self.object));
    free(self.scratch);
    return status;
}

#else

gpuprof_status gp_throughput_inputs(const char *chip, const char *base, gp_words *counters)
{
    (void)chip;
    (void)base;
    (void)counters;
    return GPUPROF_ERROR_UNAVAILABLE;
}

#endif
