/* Every function of the driver and of CUPTI that we call, in one table that the loader fills. */
#ifndef GP_CUDA_API_H
#define GP_CUDA_API_H

#include <stdbool.h>
#include <stddef.h>

#include <cuda.h>
#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>
#include <cupti_version.h>
#if __has_include(<cupti_activity_deprecated.h>)
#include <cupti_activity_deprecated.h>
#endif

#include "cuda/system.h"

/* Every driver and every CUPTI that we support has these. */
#define GP_DRIVER_FUNCTIONS(X)           \
    X(cuInit)                            \
    X(cuDriverGetVersion)                \
    X(cuGetErrorName)                    \
    X(cuDeviceGetCount)                  \
    X(cuDeviceGet)                       \
    X(cuDeviceGetName)                   \
    X(cuDeviceGetUuid_v2)                \
    X(cuDeviceGetPCIBusId)               \
    X(cuDeviceGetAttribute)              \
    X(cuDevicePrimaryCtxGetState)        \
    X(cuDevicePrimaryCtxRetain)          \
    X(cuDevicePrimaryCtxRelease_v2)      \
    X(cuCtxGetCurrent)                   \
    X(cuCtxGetDevice)                    \
    X(cuCtxPushCurrent_v2)               \
    X(cuCtxPopCurrent_v2)                \
    X(cuCtxSynchronize)                  \
    X(cuCtxDestroy_v2)                   \
    X(cuCtxGetLimit)                     \
    X(cuStreamCreate)                    \
    X(cuStreamDestroy_v2)                \
    X(cuEventCreate)                     \
    X(cuEventRecord)                     \
    X(cuEventQuery)                      \
    X(cuEventDestroy_v2)                 \
    X(cuGraphCreate)                     \
    X(cuGraphDestroy)                    \
    X(cuGraphDebugDotPrint)              \
    X(cuGraphGetNodes)                   \
    X(cuGraphNodeGetType)                \
    X(cuGraphChildGraphNodeGetGraph)     \
    X(cuGraphKernelNodeGetParams_v2)     \
    X(cuGraphKernelNodeGetAttribute)     \
    X(cuGraphMemcpyNodeGetParams)        \
    X(cuGraphMemsetNodeGetParams)        \
    X(cuGraphExecGetFlags)               \
    X(cuFuncGetModule)                   \
    X(cuKernelGetFunction)               \
    X(cuModuleGetGlobal_v2)              \
    X(cuStreamIsCapturing)               \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuFuncGetAttribute)                \
    X(cuFuncSetAttribute)                \
    X(cuKernelGetAttribute)              \
    X(cuPointerGetAttribute)             \
    X(cuMemGetInfo_v2)                   \
    X(cuMemAlloc_v2)                     \
    X(cuMemFree_v2)                      \
    X(cuModuleLoadData)                  \
    X(cuModuleUnload)                    \
    X(cuModuleGetFunction)               \
    X(cuLaunchKernel)

/* These are NULL in a driver older than 12.3, 12.4 or 12.5. */
#define GP_NEWER_DRIVER_FUNCTIONS(X) \
    X(cuFuncGetName)                 \
    X(cuStreamGetGreenCtx)           \
    X(cuGreenCtxGetDevResource)      \
    X(cuKernelGetName)               \
    X(cuGraphNodeGetDependencies_v2) \
    X(cuCtxRecordEvent)

#define GP_TRACING_FUNCTIONS(X)               \
    X(cuptiGetVersion)                        \
    X(cuptiGetResultString)                   \
    X(cuptiSubscribe)                         \
    X(cuptiUnsubscribe)                       \
    X(cuptiEnableCallback)                    \
    X(cuptiEnableAllDomains)                  \
    X(cuptiGetCallbackName)                   \
    X(cuptiGetContextId)                      \
    X(cuptiGetStreamIdEx)                     \
    X(cuptiGetGraphNodeId)                    \
    X(cuptiActivityRegisterCallbacks)         \
    X(cuptiActivityRegisterTimestampCallback) \
    X(cuptiActivityEnable)                    \
    X(cuptiActivityDisable)                   \
    X(cuptiActivityFlushAll)                  \
    X(cuptiActivityGetNextRecord)             \
    X(cuptiActivityGetNumDroppedRecords)      \
    X(cuptiFinalize)

/* These are NULL where CUPTI lacks them, as it lacks most before 12.6. */
#define GP_COUNTING_FUNCTIONS(X)                               \
    X(cuptiGetGraphExecId)                                     \
    X(cuptiProfilerInitialize)                                 \
    X(cuptiProfilerDeviceSupported)                            \
    X(cuptiDeviceGetChipName)                                  \
    X(cuptiProfilerHostInitialize)                             \
    X(cuptiProfilerHostDeinitialize)                           \
    X(cuptiProfilerHostGetSupportedChips)                      \
    X(cuptiProfilerHostGetBaseMetrics)                         \
    X(cuptiProfilerHostGetSubMetrics)                          \
    X(cuptiProfilerHostGetMetricProperties)                    \
    X(cuptiProfilerHostConfigAddMetrics)                       \
    X(cuptiProfilerHostGetConfigImageSize)                     \
    X(cuptiProfilerHostGetConfigImage)                         \
    X(cuptiProfilerHostGetNumOfPasses)                         \
    X(cuptiProfilerHostEvaluateToGpuValues)                    \
    X(cuptiRangeProfilerEnable)                                \
    X(cuptiRangeProfilerDisable)                               \
    X(cuptiRangeProfilerGetCounterDataSize)                    \
    X(cuptiRangeProfilerCounterDataImageInitialize)            \
    X(cuptiRangeProfilerSetConfig)                             \
    X(cuptiRangeProfilerStart)                                 \
    X(cuptiRangeProfilerStop)                                  \
    X(cuptiRangeProfilerPushRange)                             \
    X(cuptiRangeProfilerPopRange)                              \
    X(cuptiRangeProfilerDecodeData)                            \
    X(cuptiRangeProfilerGetCounterDataInfo)                    \
    X(cuptiRangeProfilerCounterDataGetRangeInfo)               \
    X(cuptiProfilerCounterDataImageCalculateScratchBufferSize) \
    X(cuptiProfilerCounterDataImageInitializeScratchBuffer)    \
    X(cuptiProfilerBeginSession)                               \
    X(cuptiProfilerEndSession)                                 \
    X(cuptiProfilerSetConfig)                                  \
    X(cuptiProfilerUnsetConfig)                                \
    X(cuptiProfilerEnableProfiling)                            \
    X(cuptiProfilerDisableProfiling)                           \
    X(cuptiPmSamplingEnable)                                   \
    X(cuptiPmSamplingDisable)                                  \
    X(cuptiPmSamplingSetConfig)                                \
    X(cuptiPmSamplingGetCounterDataSize)                       \
    X(cuptiPmSamplingCounterDataImageInitialize)               \
    X(cuptiPmSamplingStart)                                    \
    X(cuptiPmSamplingStop)                                     \
    X(cuptiPmSamplingDecodeData)                               \
    X(cuptiPmSamplingGetCounterDataInfo)                       \
    X(cuptiPmSamplingCounterDataGetSampleInfo)                 \
    X(cuptiGetCubinCrc)                                        \
    X(cuptiPCSamplingEnable)                                   \
    X(cuptiPCSamplingDisable)                                  \
    X(cuptiPCSamplingGetNumStallReasons)                       \
    X(cuptiPCSamplingGetStallReasons)                          \
    X(cuptiPCSamplingSetConfigurationAttribute)                \
    X(cuptiPCSamplingStart)                                    \
    X(cuptiPCSamplingStop)                                     \
    X(cuptiPCSamplingGetData)                                  \
    X(cuptiSassMetricsGetProperties)                           \
    X(cuptiSassMetricsSetConfig)                               \
    X(cuptiSassMetricsEnable)                                  \
    X(cuptiSassMetricsDisable)                                 \
    X(cuptiSassMetricsGetDataProperties)                       \
    X(cuptiSassMetricsFlushData)

/* The argument of cuptiSubscribe_v2, as 13.0 has it. */
typedef struct gp_subscriber_params {
    size_t size;
    const char *name;
    char *holder;
    size_t holder_size;
} gp_subscriber_params;

typedef struct gp_api {
#define GP_DECLARE(name) __typeof__(name) *(name);
    GP_DRIVER_FUNCTIONS(GP_DECLARE)
    GP_NEWER_DRIVER_FUNCTIONS(GP_DECLARE)
    GP_TRACING_FUNCTIONS(GP_DECLARE)
    GP_COUNTING_FUNCTIONS(GP_DECLARE)
#undef GP_DECLARE

    /* Not every version of the headers declares these. The last is NULL before 13.0. */
    CUresult (*cuCtxCreate_v2)(CUcontext *, unsigned, CUdevice);
    CUresult (*cuStreamGetCaptureInfo_v2)(CUstream, CUstreamCaptureStatus *, cuuint64_t *,
                                          CUgraph *, const CUgraphNode **, size_t *);
    CUptiResult (*cuptiSubscribe_v2)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *,
                                     gp_subscriber_params *);
} gp_api;

/* A library's part is filled once its gp_*_load() has succeeded, and never changes again. */
extern gp_api gp_cuda;

/*
 * CUPTI refuses a struct larger than it knows, so each is sized up to the last field that 12.6 had:
 *
 *     GP_PARAMS(CUpti_RangeProfiler_Start_Params, pRangeProfilerObject, .pRangeProfilerObject = o)
 */
#define GP_SIZE_UP_TO(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
#define GP_PARAMS(type, last_field, ...) \
    ((type){.structSize = GP_SIZE_UP_TO(type, last_field), __VA_ARGS__})

/* The structs of PC sampling have another name for the size. */
#define GP_PC_PARAMS(type, last_field, ...) \
    ((type){.size = GP_SIZE_UP_TO(type, last_field), __VA_ARGS__})

/* True for a `code` of 0. Otherwise fills `error`, with no device, and is false. */
bool gp_check(gp_cuda_error *error, gp_attempt attempt, const char *call, int code);

/* Calls a function of the table and checks its result. One that CUPTI lacks is GP_CUPTI_TOO_OLD. */
#define GP_CALL(error, attempt, function, ...) \
    gp_check(error, attempt, #function,        \
             gp_cuda.function ? (int)gp_cuda.function(__VA_ARGS__) : GP_CUPTI_TOO_OLD)

/* Calls cuptiProfilerInitialize, which any tool's cuptiFinalize undoes. Needs an initialised
 * driver. */
bool gp_cupti_prepare_counters(gp_cuda_error *error);

#endif
