#include "cuda/catalog.h"

#include <pthread.h>
#include <string.h>

#include "cuda/api.h"

/* CUPTI sets itself up, with no lock, in the first call that lists the chips or opens a catalog. */
static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;

static const CUpti_MetricType types[GP_BASE_TYPES] = {
    [GP_BASE_COUNTER] = CUPTI_METRIC_TYPE_COUNTER,
    [GP_BASE_RATIO] = CUPTI_METRIC_TYPE_RATIO,
    [GP_BASE_THROUGHPUT] = CUPTI_METRIC_TYPE_THROUGHPUT,
};

bool gp_catalog_chips(gp_name_list *chips, gp_cuda_error *error)
{
    CUpti_Profiler_Host_GetSupportedChips_Params params =
        GP_PARAMS(CUpti_Profiler_Host_GetSupportedChips_Params, ppChipNames, .pPriv = NULL);

    if (!gp_cupti_load_counters(error))
        return false;
    pthread_mutex_lock(&setup_lock);
    bool listed = GP_CALL(error, GP_ATTEMPT_COUNT, cuptiProfilerHostGetSupportedChips, &params);
    pthread_mutex_unlock(&setup_lock);
    *chips = (gp_name_list){params.ppChipNames, params.numChips};
    return listed;
}

bool gp_catalog_open(gp_catalog *catalog, const char *chip, bool sampling, gp_cuda_error *error)
{
    CUpti_Profiler_Host_Initialize_Params params =
        GP_PARAMS(CUpti_Profiler_Host_Initialize_Params, pHostObject, .pChipName = chip,
                  .profilerType = sampling ? CUPTI_PROFILER_TYPE_PM_SAMPLING
                                           : CUPTI_PROFILER_TYPE_RANGE_PROFILER);

    if (!gp_cupti_load_counters(error))
        return false;
    pthread_mutex_lock(&setup_lock);
    bool opened = GP_CALL(error, sampling ? GP_ATTEMPT_SAMPLE : GP_ATTEMPT_COUNT,
                          cuptiProfilerHostInitialize, &params);
    pthread_mutex_unlock(&setup_lock);
    *catalog = (gp_catalog){opened ? params.pHostObject : NULL, sampling};
    return opened;
}

void gp_catalog_close(gp_catalog *catalog)
{
    if (catalog->object)
        gp_cuda.cuptiProfilerHostDeinitialize(&GP_PARAMS(
            CUpti_Profiler_Host_Deinitialize_Params, pHostObject, .pHostObject = catalog->object));
    catalog->object = NULL;
}

bool gp_catalog_bases(const gp_catalog *catalog, gp_base_type type, gp_name_list *bases,
                      gp_cuda_error *error)
{
    CUpti_Profiler_Host_GetBaseMetrics_Params params =
        GP_PARAMS(CUpti_Profiler_Host_GetBaseMetrics_Params, numMetrics,
                  .pHostObject = catalog->object, .metricType = types[type]);

    if (!GP_CALL(error, GP_ATTEMPT_COUNT, cuptiProfilerHostGetBaseMetrics, &params))
        return false;
    *bases = (gp_name_list){params.ppMetricNames, params.numMetrics};
    return true;
}

gp_name_list gp_catalog_suffixes(const gp_catalog *catalog, gp_base_type type, const char *base)
{
    CUpti_Profiler_Host_GetSubMetrics_Params params =
        GP_PARAMS(CUpti_Profiler_Host_GetSubMetrics_Params, ppSubMetrics,
                  .pHostObject = catalog->object, .metricType = types[type], .pMetricName = base);
    gp_cuda_error ignored;

    if (!GP_CALL(&ignored, GP_ATTEMPT_COUNT, cuptiProfilerHostGetSubMetrics, &params))
        return (gp_name_list){0};
    return (gp_name_list){params.ppSubMetrics, params.numOfSubmetrics};
}

bool gp_catalog_find(const gp_catalog *catalog, const char *name, gp_properties *properties)
{
    CUpti_Profiler_Host_GetMetricProperties_Params params =
        GP_PARAMS(CUpti_Profiler_Host_GetMetricProperties_Params, metricType,
                  .pHostObject = catalog->object, .pMetricName = name);
    const char *base = strstr(name, "__");

    /* 13.0 describes a name without its suffix, but will not collect it. */
    if (!base || !strchr(base, '.') ||
        gp_cuda.cuptiProfilerHostGetMetricProperties(&params) != CUPTI_SUCCESS)
        return false;
    *properties = (gp_properties){params.pDescription ? params.pDescription : "",
                                  params.pDimUnit ? params.pDimUnit : ""};
    return true;
}
