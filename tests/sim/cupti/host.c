/* The metric catalogue and pass counts, which are those of NVIDIA's own CUPTI. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"

static CUptiResult forward(const char *name, void *params)
{
    static void *real_cupti;
    CUptiResult (*function)(void *);

    if (!real_cupti)
        real_cupti = *REAL_CUPTI ? dlopen(REAL_CUPTI, RTLD_NOW) : NULL;
    void *symbol = real_cupti ? dlsym(real_cupti, name) : NULL;
    if (!symbol)
        return CUPTI_ERROR_NOT_SUPPORTED;
    memcpy((void *)&function, (void *)&symbol, sizeof function);
    return function(params);
}

#define FORWARD(name, last_field)                                                               \
    static CUptiResult forward_##name(CUpti_Profiler_Host_##name##_Params *params)              \
    {                                                                                           \
        return forward("cuptiProfilerHost" #name, params);                                      \
    }                                                                                           \
    SIM_EXPORT(12060, cuptiProfilerHost##name, CUpti_Profiler_Host_##name##_Params, last_field, \
               forward_##name)

FORWARD(Initialize, pHostObject)
FORWARD(Deinitialize, pHostObject)
FORWARD(GetSupportedChips, ppChipNames)
FORWARD(GetBaseMetrics, numMetrics)
FORWARD(GetSubMetrics, ppSubMetrics)
FORWARD(ConfigAddMetrics, numMetrics)
FORWARD(GetConfigImageSize, configImageSize)
FORWARD(GetConfigImage, pConfigImage)
FORWARD(GetNumOfPasses, numOfPasses)

/* From 13.5 on, the unit is that of the base. A rate or a percentage is not told by it. */
static CUptiResult get_properties(CUpti_Profiler_Host_GetMetricProperties_Params *params)
{
    static _Thread_local char unit[64];
    CUptiResult result = forward("cuptiProfilerHostGetMetricProperties", params);

    if (result || sim.cupti < 13050 || !params->pDimUnit || strstr(params->pMetricName, ".ratio"))
        return result;

    int length = strstr(params->pMetricName, ".pct") ? 0 : (int)strcspn(params->pDimUnit, "/");
    snprintf(unit, sizeof unit, "%.*s", length, params->pDimUnit);
    params->pDimUnit = unit;
    return result;
}
SIM_EXPORT(12060, cuptiProfilerHostGetMetricProperties,
           CUpti_Profiler_Host_GetMetricProperties_Params, metricType, get_properties)

size_t sim_config_passes(const uint8_t *config, size_t size)
{
    CUpti_Profiler_Host_GetNumOfPasses_Params params = {
        .structSize = CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE,
        .configImageSize = size,
        .pConfigImage = (uint8_t *)config};

    return config && forward_GetNumOfPasses(&params) == CUPTI_SUCCESS ? params.numOfPasses : 0;
}
