#include "cuda/range_profiler_12.h"

#include "base/array.h"
#include "cuda/api.h"

#define COUNT_CALL(...) GP_CALL(error, GP_ATTEMPT_COUNT, __VA_ARGS__)

/* For the calls that take nothing but the context. */
#define CONTEXT_PARAMS(type) GP_PARAMS(type, ctx, .ctx = profiler->spec.context.handle)

bool gp_range_profiler_12_prepare(gp_range_profiler *profiler, gp_cuda_error *error)
{
    CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params params =
        GP_PARAMS(CUpti_Profiler_CounterDataImage_CalculateScratchBufferSize_Params,
                  counterDataScratchBufferSize, .counterDataImageSize = profiler->image_size,
                  .pCounterDataImage = profiler->image);

    if (!COUNT_CALL(cuptiProfilerCounterDataImageCalculateScratchBufferSize, &params))
        return false;
    profiler->scratch_size = params.counterDataScratchBufferSize;
    profiler->scratch = malloc(GP_MAX(profiler->scratch_size, 1));
    profiler->blank_image = malloc(profiler->image_size);
    if (!profiler->scratch || !profiler->blank_image)
        return gp_check(error, GP_ATTEMPT_ALLOCATE, "malloc", true);
    memcpy(profiler->blank_image, profiler->image, profiler->image_size);
    return true;
}

static bool begin(gp_range_profiler *profiler, gp_cuda_error *error)
{
    CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params scratch = GP_PARAMS(
        CUpti_Profiler_CounterDataImage_InitializeScratchBuffer_Params, pCounterDataScratchBuffer,
        .counterDataImageSize = profiler->image_size, .pCounterDataImage = profiler->image,
        .counterDataScratchBufferSize = profiler->scratch_size,
        .pCounterDataScratchBuffer = profiler->scratch);
    CUpti_Profiler_BeginSession_Params params = GP_PARAMS(
        CUpti_Profiler_BeginSession_Params, maxLaunchesPerPass,
        .ctx = profiler->spec.context.handle, .counterDataImageSize = profiler->image_size,
        .pCounterDataImage = profiler->image,
        .counterDataScratchBufferSize = profiler->scratch_size,
        .pCounterDataScratchBuffer = profiler->scratch, .range = CUPTI_AutoRange,
        .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = profiler->capacity,
        .maxLaunchesPerPass = profiler->capacity);

    memcpy(profiler->image, profiler->blank_image, profiler->image_size);
    return COUNT_CALL(cuptiProfilerCounterDataImageInitializeScratchBuffer, &scratch) &&
           COUNT_CALL(cuptiProfilerBeginSession, &params);
}

bool gp_range_profiler_12_start(gp_range_profiler *profiler, gp_cuda_error *error)
{
    const gp_counters *counters = profiler->spec.counters;
    CUpti_Profiler_SetConfig_Params config = GP_PARAMS(
        CUpti_Profiler_SetConfig_Params, targetNestingLevel, .ctx = profiler->spec.context.handle,
        .pConfig = counters->config, .configSize = counters->config_size, .minNestingLevel = 1,
        .numNestingLevels = 1, .targetNestingLevel = 1);
    gp_cuda_error ignored;

    if (!begin(profiler, error))
        return false;
    if (COUNT_CALL(cuptiProfilerSetConfig, &config) &&
        COUNT_CALL(cuptiProfilerEnableProfiling,
                   &CONTEXT_PARAMS(CUpti_Profiler_EnableProfiling_Params)))
        return true;
    gp_range_profiler_12_stop(profiler, &ignored);
    return false;
}

bool gp_range_profiler_12_stop(gp_range_profiler *profiler, gp_cuda_error *error)
{
    bool stopped = COUNT_CALL(cuptiProfilerDisableProfiling,
                              &CONTEXT_PARAMS(CUpti_Profiler_DisableProfiling_Params));

    stopped &=
        COUNT_CALL(cuptiProfilerUnsetConfig, &CONTEXT_PARAMS(CUpti_Profiler_UnsetConfig_Params));
    stopped &=
        COUNT_CALL(cuptiProfilerEndSession, &CONTEXT_PARAMS(CUpti_Profiler_EndSession_Params));
    return stopped;
}
