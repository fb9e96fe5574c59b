#include "cuda/pm_sampler.h"

#include <sys/mman.h>

#include "base/array.h"
#include "base/clock.h"
#include "cuda/api.h"

#define SAMPLE_CALL(...) GP_CALL(error, GP_ATTEMPT_SAMPLE, __VA_ARGS__)
#define OBJECT_PARAMS(type) GP_PARAMS(type, pPmSamplingObject, .pPmSamplingObject = sampler->object)

enum {
    /*
     * CUPTI's hardware buffer, which is in host memory. A sample is smaller there than in the
     * image.
     */
    DEVICE_BUFFER_BYTES = 128 << 20,
    IMAGE_BYTES = 120 << 20,
    SPARE_SAMPLES = 256,
};

/* Clearing, decoding and evaluating take 2.3 ns for each byte of the image. This leaves slack. */
static const double lasting_ns_per_byte = 4;

static bool enable(gp_pm_sampler *sampler, gp_cuda_error *error)
{
    CUpti_PmSampling_Enable_Params params = GP_PARAMS(
        CUpti_PmSampling_Enable_Params, pPmSamplingObject, .deviceIndex = (size_t)sampler->device);

    if (!gp_cupti_prepare_counters(error) || !SAMPLE_CALL(cuptiPmSamplingEnable, &params))
        return false;
    sampler->object = params.pPmSamplingObject;
    return true;
}

static bool configure(gp_pm_sampler *sampler, gp_cuda_error *error)
{
    const gp_device *device = gp_device_get(sampler->device);
    CUpti_PmSampling_SetConfig_Params params = GP_PARAMS(
        CUpti_PmSampling_SetConfig_Params, triggerMode, .pPmSamplingObject = sampler->object,
        .configSize = sampler->counters->config_size, .pConfig = sampler->counters->config,
        .hardwareBufferSize = DEVICE_BUFFER_BYTES, .samplingInterval = sampler->interval_ns,
        .triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);

    /*
     * Turing and GA100 have no time trigger. Their clock ticks about once a nanosecond, and each
     * sample carries its true times.
     */
    if (device && device->compute_major * 10 + device->compute_minor <= 80)
        params.triggerMode = CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL;
    return SAMPLE_CALL(cuptiPmSamplingSetConfig, &params);
}

static bool size_image(gp_pm_sampler *sampler, size_t samples, gp_cuda_error *error)
{
    const gp_words *names = &sampler->counters->names;
    CUpti_PmSampling_GetCounterDataSize_Params params =
        GP_PARAMS(CUpti_PmSampling_GetCounterDataSize_Params, counterDataSize,
                  .pPmSamplingObject = sampler->object, .pMetricNames = (const char **)names->items,
                  .numMetrics = names->count, .maxSamples = (uint32_t)samples);

    if (!SAMPLE_CALL(cuptiPmSamplingGetCounterDataSize, &params))
        return false;
    sampler->image_size = params.counterDataSize;
    return true;
}

/* Uses mmap, so that only the pages that a decoding needs are ever touched. */
static bool allocate_image(gp_pm_sampler *sampler, gp_cuda_error *error)
{
    if (!size_image(sampler, SPARE_SAMPLES, error))
        return false;
    sampler->sample_bytes = sampler->image_size / SPARE_SAMPLES + 1;

    void *image =
        mmap(NULL, IMAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sampler->image = image == MAP_FAILED ? NULL : image;
    return gp_check(error, GP_ATTEMPT_ALLOCATE, "mmap", !sampler->image);
}

uint64_t gp_pm_sampler_burst_ns(const gp_pm_sampler *sampler)
{
    return IMAGE_BYTES / sampler->sample_bytes * sampler->interval_ns;
}

uint64_t gp_pm_sampler_lasting_interval_ns(const gp_pm_sampler *sampler)
{
    return (uint64_t)(lasting_ns_per_byte * (double)sampler->sample_bytes);
}

bool gp_pm_sampler_start(gp_pm_sampler *sampler, int device, const gp_counters *counters,
                         uint64_t interval_ns, gp_cuda_error *error)
{
    bool ready =
        sampler->object && sampler->counters == counters && sampler->interval_ns == interval_ns;

    /* CUPTI accepts a second configuration, and ignores it. */
    if (!ready) {
        gp_pm_sampler_close(sampler);
        *sampler =
            (gp_pm_sampler){.counters = counters, .device = device, .interval_ns = interval_ns};
        ready =
            enable(sampler, error) && configure(sampler, error) && allocate_image(sampler, error);
    }
    sampler->started =
        ready && SAMPLE_CALL(cuptiPmSamplingStart, &OBJECT_PARAMS(CUpti_PmSampling_Start_Params));
    sampler->pending_since_ns = gp_clock_now();
    if (!sampler->started) {
        error->device = device;
        gp_pm_sampler_close(sampler);
    }
    return sampler->started;
}

bool gp_pm_sampler_stop(gp_pm_sampler *sampler, gp_cuda_error *error)
{
    sampler->started = false;
    return SAMPLE_CALL(cuptiPmSamplingStop, &OBJECT_PARAMS(CUpti_PmSampling_Stop_Params));
}

void gp_pm_sampler_close(gp_pm_sampler *sampler)
{
    gp_cuda_error ignored;

    if (sampler->started)
        gp_pm_sampler_stop(sampler, &ignored);
    if (sampler->object)
        gp_cuda.cuptiPmSamplingDisable(&OBJECT_PARAMS(CUpti_PmSampling_Disable_Params));
    if (sampler->image)
        munmap(sampler->image, IMAGE_BYTES);
    *sampler = (gp_pm_sampler){0};
}

/* Sizes the image for the pending samples, and for those that arrive while it is being cleared. */
static bool fit_image(gp_pm_sampler *sampler, gp_cuda_error *error)
{
    uint64_t now = gp_clock_now();
    uint64_t pending = (now - GP_MIN(sampler->pending_since_ns, now)) / sampler->interval_ns;
    uint64_t expected = pending * (sampler->started ? 4 : 2) + SPARE_SAMPLES;

    return size_image(sampler, GP_MIN(expected, IMAGE_BYTES / sampler->sample_bytes), error) &&
           gp_check(error, GP_ATTEMPT_ALLOCATE, "mmap", sampler->image_size > IMAGE_BYTES);
}

bool gp_pm_sampler_decode(gp_pm_sampler *sampler, size_t *count, bool *overflowed,
                          gp_cuda_error *error)
{
    if (!fit_image(sampler, error))
        return false;

    CUpti_PmSampling_CounterDataImage_Initialize_Params blank =
        GP_PARAMS(CUpti_PmSampling_CounterDataImage_Initialize_Params, pCounterData,
                  .pPmSamplingObject = sampler->object, .counterDataSize = sampler->image_size,
                  .pCounterData = sampler->image);
    CUpti_PmSampling_DecodeData_Params data = GP_PARAMS(
        CUpti_PmSampling_DecodeData_Params, overflow, .pPmSamplingObject = sampler->object,
        .pCounterDataImage = sampler->image, .counterDataImageSize = sampler->image_size);
    CUpti_PmSampling_GetCounterDataInfo_Params info =
        GP_PARAMS(CUpti_PmSampling_GetCounterDataInfo_Params, numCompletedSamples,
                  .pCounterDataImage = sampler->image, .counterDataImageSize = sampler->image_size);

    if (!SAMPLE_CALL(cuptiPmSamplingCounterDataImageInitialize, &blank))
        return false;
    sampler->pending_since_ns = gp_clock_now();

    /* CUPTI reports an overflow with both the flag and an error. */
    gp_cuda_error decoding;
    if (!GP_CALL(&decoding, GP_ATTEMPT_SAMPLE, cuptiPmSamplingDecodeData, &data) &&
        !data.overflow) {
        *error = decoding;
        return false;
    }
    if (!SAMPLE_CALL(cuptiPmSamplingGetCounterDataInfo, &info))
        return false;
    *count = info.numCompletedSamples;
    *overflowed = data.overflow;
    return true;
}

bool gp_pm_sampler_read(const gp_pm_sampler *sampler, size_t index, uint64_t *start_ns,
                        uint64_t *end_ns, double *values, gp_cuda_error *error)
{
    CUpti_PmSampling_CounterData_GetSampleInfo_Params params =
        GP_PARAMS(CUpti_PmSampling_CounterData_GetSampleInfo_Params, endTimestamp,
                  .pPmSamplingObject = sampler->object, .pCounterDataImage = sampler->image,
                  .counterDataImageSize = sampler->image_size, .sampleIndex = index);

    if (!SAMPLE_CALL(cuptiPmSamplingCounterDataGetSampleInfo, &params))
        return false;

    /* The first sample after a start spans all the time that the sampler stood still. */
    bool is_first = params.endTimestamp - params.startTimestamp > 4 * sampler->interval_ns;
    *start_ns = is_first ? 0 : params.startTimestamp;
    *end_ns = params.endTimestamp;
    return gp_counters_evaluate(sampler->counters, sampler->image, sampler->image_size, index,
                                values, error);
}
