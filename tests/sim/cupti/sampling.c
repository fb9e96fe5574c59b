/* PM sampling: each kernel's load is spread evenly over the samples that it overlaps. */
#include "internal.h"

enum {
    SYSTEM_CLOCK_MHZ = 400, /* a GPU that saves power */
    HARDWARE_BYTES_PER_SAMPLE = 10000,
    DRAM_IMAGE_BYTES_PER_SAMPLE = 3100,
    IMAGE_BYTES_PER_SAMPLE = 25600
};

typedef struct span {
    uint64_t start;
    uint64_t end;
    sim_load load;
} span;

typedef struct CUpti_PmSampling_Object {
    int device;
    unsigned generation;
    sim_layout layout;
    uint64_t interval; /* in nanoseconds; 0 until it is configured */
    uint64_t capacity;
    uint64_t next;       /* where the first sample starts that is not decoded yet */
    uint64_t stopped_at; /* UINT64_MAX while it runs */
    span pause;          /* since Enable or the last Stop, which the next first sample takes in */
    bool overflowed;
    bool has_filled_image; /* all later samples then have no times */
    span *spans;
    size_t count;
} sampler;

static bool is_running(const sampler *object)
{
    return object->stopped_at == UINT64_MAX;
}

static sampler *alive(sampler *object)
{
    if (object->generation != sim_generation)
        sim_misuse("a PM sampler", "CUPTI was finalised");
    return object;
}

static uint64_t samples_waiting(const sampler *object)
{
    uint64_t now = sim_now();

    return object->interval ? (MIN(now, object->stopped_at) - object->next) / object->interval : 0;
}

static void forget_spans_before(sampler *object, uint64_t time)
{
    size_t kept = 0;

    for (size_t i = 0; i < object->count; i++) {
        if (object->spans[i].end > time)
            object->spans[kept++] = object->spans[i];
    }
    object->count = kept;
}

/* Work that is queued while the sampler stands still may run after its next start. */
void sim_sampler_count(const sim_work *work)
{
    sampler *object = sim_devices[work->context->device].sampler;

    if (object && !is_running(object)) {
        sim_load_add(&object->pause.load, &work->load, 1);
        if (object->count % 1024 == 1023 && samples_waiting(object) == 0)
            forget_spans_before(object, sim_now());
    }
    if (!object || samples_waiting(object) > object->capacity)
        return;
    object->spans = sim_grow(object->spans, object->count, sizeof(span));
    object->spans[object->count++] = (span){work->start, work->end, work->load};
}

/* Of work that was queued before the sampler was there, it sees only that the SMs are active. */
static void add_backlog(sampler *object)
{
    uint64_t end = sim_device_busy_until(object->device);

    if (end <= object->next)
        return;
    object->spans = sim_grow(object->spans, object->count, sizeof(span));
    object->spans[object->count++] =
        (span){object->next, end, {.ns = (double)(end - object->next)}};
}

static CUptiResult enable(CUpti_PmSampling_Enable_Params *params)
{
    int device = (int)params->deviceIndex;
    CUptiResult result = sim_counters_check_device(device);

    if (result || sim_devices[device].sampler)
        return result ? result : CUPTI_ERROR_INVALID_OPERATION;
    if (10 * sim_devices[device].major + sim_devices[device].minor < 75)
        return CUPTI_ERROR_NOT_SUPPORTED;
    params->pPmSamplingObject = sim_devices[device].sampler = sim_allocate(sizeof(sampler));
    params->pPmSamplingObject->device = device;
    params->pPmSamplingObject->generation = sim_generation;
    params->pPmSamplingObject->next = params->pPmSamplingObject->stopped_at = sim_now();
    add_backlog(params->pPmSamplingObject);
    return CUPTI_SUCCESS;
}

static CUptiResult disable(CUpti_PmSampling_Disable_Params *params)
{
    sampler *object = alive(params->pPmSamplingObject);

    sim_counters_release(object->device, object);
    sim_devices[object->device].sampler = NULL;
    free(object->spans);
    free(object);
    return CUPTI_SUCCESS;
}

static CUptiResult set_config(CUpti_PmSampling_SetConfig_Params *params)
{
    sampler *object = alive(params->pPmSamplingObject);
    const sim_device *device = &sim_devices[object->device];

    if (is_running(object))
        return CUPTI_ERROR_INVALID_OPERATION;
    if (object->interval)
        return CUPTI_SUCCESS;
    if (sim_config_passes(params->pConfig, params->configSize) != 1 || !params->samplingInterval)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (params->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL &&
        10 * device->major + device->minor <= 80)
        return CUPTI_ERROR_NOT_SUPPORTED;
    object->interval = params->samplingInterval;
    if (params->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL)
        object->interval = MAX(object->interval * 1000 / SYSTEM_CLOCK_MHZ, 1);
    object->capacity = sim.sample_capacity ? sim.sample_capacity
                                           : params->hardwareBufferSize / HARDWARE_BYTES_PER_SAMPLE;
    return CUPTI_SUCCESS;
}

static CUptiResult get_size(CUpti_PmSampling_GetCounterDataSize_Params *params)
{
    sim_layout *layout = &alive(params->pPmSamplingObject)->layout;
    CUptiResult result =
        sim_layout_set(layout, params->pMetricNames, params->numMetrics, params->maxSamples);
    size_t row_bytes = DRAM_IMAGE_BYTES_PER_SAMPLE;

    for (size_t i = 0; i < params->numMetrics; i++) {
        const char *name = params->pMetricNames[i];
        if (strncmp(name, "dram", 4) != 0 && strncmp(name, "gpu__time", 9) != 0)
            row_bytes = IMAGE_BYTES_PER_SAMPLE;
    }
    layout->passes = 1;
    params->counterDataSize = sim_image_size(layout, row_bytes);
    return result;
}

static CUptiResult initialize_image(CUpti_PmSampling_CounterDataImage_Initialize_Params *params)
{
    return sim_image_initialize(params->pCounterData, params->counterDataSize,
                                &alive(params->pPmSamplingObject)->layout);
}

static CUptiResult start(CUpti_PmSampling_Start_Params *params)
{
    sampler *object = alive(params->pPmSamplingObject);

    if (is_running(object) || !object->interval)
        return CUPTI_ERROR_INVALID_OPERATION;
    if (object->overflowed)
        return CUPTI_ERROR_UNKNOWN;

    CUptiResult result = sim_counters_acquire(object->device, object, NULL);
    if (!result) {
        object->pause.start = object->stopped_at;
        object->next = sim_now();
        object->stopped_at = UINT64_MAX;
        forget_spans_before(object, object->next);
    }
    return result;
}

static CUptiResult stop(CUpti_PmSampling_Stop_Params *params)
{
    sampler *object = alive(params->pPmSamplingObject);

    if (!is_running(object))
        return CUPTI_ERROR_INVALID_OPERATION;
    object->stopped_at = sim_now();
    return CUPTI_SUCCESS;
}

static void spread(const sampler *object, const span *kernel, sim_image *image, size_t first_row)
{
    uint64_t skipped = (MAX(kernel->start, object->next) - object->next) / object->interval;

    for (uint64_t i = skipped; first_row + i < image->count; i++) {
        uint64_t from = object->next + i * object->interval;
        if (from >= kernel->end)
            break;
        uint64_t overlap = MIN(from + object->interval, kernel->end) - MAX(from, kernel->start);
        sim_load_add(&sim_image_row(image, first_row + i)->passes[0].load, &kernel->load,
                     (double)overlap / kernel->load.ns);
    }
}

static void advance(sampler *object, uint64_t samples)
{
    object->next += samples * object->interval;
    forget_spans_before(object, object->next);
}

static void take_in_pause(sampler *object, sim_row *first)
{
    first->start = sim_timestamp(object->pause.start);
    first->passes[0].elapsed_ns += (double)(object->next - object->pause.start);
    first->passes[0].load = object->pause.load;
    object->pause = (span){0};
}

/* Samples that do not fit the image are gone. */
static CUptiResult decode(CUpti_PmSampling_DecodeData_Params *params)
{
    sampler *object = alive(params->pPmSamplingObject);
    sim_image *image = sim_image_open(params->pCounterDataImage, params->counterDataImageSize);
    size_t first_row = image->count;

    if (!object->interval)
        return CUPTI_ERROR_INVALID_OPERATION;

    uint64_t waiting = samples_waiting(object);
    params->overflow = waiting > object->capacity;
    if (params->overflow) {
        object->overflowed = true;
        advance(object, waiting);
        params->decodeStopReason = CUPTI_PM_SAMPLING_DECODE_STOP_REASON_OTHER;
        return CUPTI_ERROR_OUT_OF_MEMORY;
    }

    uint64_t taken = MIN(waiting, image->layout.capacity - first_row);
    for (uint64_t i = 0; i < taken; i++) {
        sim_row *row = sim_image_append(image);
        row->start = sim_timestamp(object->next + i * object->interval);
        row->end = sim_timestamp(object->next + (i + 1) * object->interval);
        if (object->has_filled_image)
            row->start = row->end = 0;
        row->passes[0] = (sim_reading){.elapsed_ns = (double)object->interval, .times = 1};
    }
    if (taken && object->pause.start)
        take_in_pause(object, sim_image_row(image, first_row));
    for (size_t i = 0; i < object->count; i++)
        spread(object, &object->spans[i], image, first_row);
    advance(object, waiting);
    object->has_filled_image |= taken < waiting;
    params->decodeStopReason = taken < waiting
                                   ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                   : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    return CUPTI_SUCCESS;
}

static CUptiResult get_info(CUpti_PmSampling_GetCounterDataInfo_Params *params)
{
    sim_image *image = sim_image_open(params->pCounterDataImage, params->counterDataImageSize);

    params->numTotalSamples = image->layout.capacity;
    params->numPopulatedSamples = params->numCompletedSamples = image->count;
    return CUPTI_SUCCESS;
}

static CUptiResult get_sample_info(CUpti_PmSampling_CounterData_GetSampleInfo_Params *params)
{
    sim_image *image = sim_image_open(params->pCounterDataImage, params->counterDataImageSize);

    alive(params->pPmSamplingObject);
    if (params->sampleIndex >= image->count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    params->startTimestamp = sim_image_row(image, params->sampleIndex)->start;
    params->endTimestamp = sim_image_row(image, params->sampleIndex)->end;
    return CUPTI_SUCCESS;
}

#define EXPORT(name, last_field, body) \
    SIM_EXPORT(12060, cuptiPmSampling##name, CUpti_PmSampling_##name##_Params, last_field, body)

EXPORT(Enable, pPmSamplingObject, enable)
EXPORT(Disable, pPmSamplingObject, disable)
EXPORT(SetConfig, triggerMode, set_config)
EXPORT(GetCounterDataSize, counterDataSize, get_size)
EXPORT(Start, pPmSamplingObject, start)
EXPORT(Stop, pPmSamplingObject, stop)
EXPORT(DecodeData, overflow, decode)
EXPORT(GetCounterDataInfo, numCompletedSamples, get_info)
SIM_EXPORT(12060, cuptiPmSamplingCounterDataImageInitialize,
           CUpti_PmSampling_CounterDataImage_Initialize_Params, pCounterData, initialize_image)
SIM_EXPORT(12060, cuptiPmSamplingCounterDataGetSampleInfo,
           CUpti_PmSampling_CounterData_GetSampleInfo_Params, endTimestamp, get_sample_info)
