#include "cuda/counters.h"

#include "cuda/api.h"

static gp_attempt attempt_of(const gp_counters *counters)
{
    return counters->catalog.sampling ? GP_ATTEMPT_SAMPLE : GP_ATTEMPT_COUNT;
}

static bool make_config(gp_counters *counters, gp_cuda_error *error)
{
    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        GP_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize,
                  .pHostObject = counters->catalog.object);

    if (!GP_CALL(error, attempt_of(counters), cuptiProfilerHostGetConfigImageSize, &size))
        return false;
    counters->config_size = size.configImageSize;
    counters->config = calloc(1, GP_MAX(counters->config_size, 1));
    if (!counters->config)
        return gp_check(error, GP_ATTEMPT_ALLOCATE, "calloc", 1);

    CUpti_Profiler_Host_GetConfigImage_Params image =
        GP_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage,
                  .pHostObject = counters->catalog.object, .configImageSize = counters->config_size,
                  .pConfigImage = counters->config);
    return GP_CALL(error, attempt_of(counters), cuptiProfilerHostGetConfigImage, &image);
}

bool gp_counters_schedule(gp_counters *counters, gp_cuda_error *error)
{
    /* All in one call: metrics that are added one by one take twice the passes. */
    CUpti_Profiler_Host_ConfigAddMetrics_Params add = GP_PARAMS(
        CUpti_Profiler_Host_ConfigAddMetrics_Params, numMetrics,
        .pHostObject = counters->catalog.object,
        .ppMetricNames = (const char **)counters->names.items, .numMetrics = counters->names.count);

    if (!GP_CALL(error, attempt_of(counters), cuptiProfilerHostConfigAddMetrics, &add) ||
        !make_config(counters, error))
        return false;

    CUpti_Profiler_Host_GetNumOfPasses_Params passes =
        GP_PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params, numOfPasses,
                  .configImageSize = counters->config_size, .pConfigImage = counters->config);
    if (!GP_CALL(error, attempt_of(counters), cuptiProfilerHostGetNumOfPasses, &passes))
        return false;
    counters->passes = (uint32_t)passes.numOfPasses;
    return true;
}

void gp_counters_clear(gp_counters *counters)
{
    gp_catalog_close(&counters->catalog);
    gp_words_clear(&counters->names);
    free(counters->config);
    *counters = (gp_counters){0};
}

bool gp_counters_evaluate(const gp_counters *counters, const uint8_t *image, size_t image_size,
                          size_t index, double *values, gp_cuda_error *error)
{
    CUpti_Profiler_Host_EvaluateToGpuValues_Params params = GP_PARAMS(
        CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues,
        .pHostObject = counters->catalog.object, .pCounterDataImage = image,
        .counterDataImageSize = image_size, .rangeIndex = index,
        .ppMetricNames = (const char **)counters->names.items, .numMetrics = counters->names.count);

    params.pMetricValues = values;
    return GP_CALL(error, attempt_of(counters), cuptiProfilerHostEvaluateToGpuValues, &params);
}
