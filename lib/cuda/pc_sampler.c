#include "cuda/pc_sampler.h"

#include <stdatomic.h>

#include "base/array.h"
#include "base/spelling.h"
#include "base/thread.h"
#include "cuda/api.h"
#include "model/names.h"

#define PC_CALL(...) GP_CALL(error, GP_ATTEMPT_SAMPLE_PCS, __VA_ARGS__)
#define CONTEXT_PARAMS(type) GP_PC_PARAMS(type, ctx, .ctx = sampler->context.handle)
#define ATTRIBUTE(name, member, ...)                                       \
    {                                                                      \
        .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, \
        .attributeData.member = {__VA_ARGS__},                             \
    }

enum {
    BATCH = 4096, /* instructions */
    MOST_REASONS = 128,
    MOST_STALLS = MOST_REASONS / 2, /* each has a twin that ends in "_not_issued" */
};

typedef struct batch {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingPCData instructions[BATCH];
    CUpti_PCSamplingStallReason stalls[BATCH][MOST_STALLS];
} batch;

typedef struct gp_pc_buffers {
    batch filled; /* by CUPTI's thread, at any time */
    batch read;
    uint32_t reasons[MOST_STALLS];  /* CUPTI's indices of those that we ask for */
    uint8_t stall_of[MOST_REASONS]; /* by that index: a gpuprof_stall */
    size_t reason_count;
    struct gp_pc_buffers *older;
} gp_pc_buffers;

/* Those of samplers that CUPTI refused to disable. Its thread may still write to them. */
static _Atomic(gp_pc_buffers *) abandoned;

/* CUPTI writes the number that it has filled over the number that fit. */
static void prepare(batch *self)
{
    self->data = (CUpti_PCSamplingData){
        .size = sizeof self->data, .collectNumPcs = BATCH, .pPcData = self->instructions};
    for (size_t i = 0; i < BATCH; i++) {
        self->instructions[i] = (CUpti_PCSamplingPCData){.size = sizeof(CUpti_PCSamplingPCData),
                                                         .stallReasonCount = MOST_STALLS,
                                                         .stallReason = self->stalls[i]};
    }
}

/* PC sampling has names of its own for three of the reasons that the metrics have. */
static gpuprof_stall stall_named(const char *name)
{
    uint32_t stall = GPUPROF_STALL_MISC;

    if (strcmp(name, "dispatch_stall") == 0)
        return GPUPROF_STALL_DISPATCH;
    if (strcmp(name, "no_instructions") == 0)
        return GPUPROF_STALL_NO_INSTRUCTION;
    if (strcmp(name, "warpgroup_arrive") == 0)
        return GPUPROF_STALL_GMMA;
    return gp_number_of(&gp_stall_names, name, &stall) ? stall : GPUPROF_STALL_MISC;
}

static bool choose_reasons(const gp_pc_sampler *sampler, gp_cuda_error *error)
{
    static const char prefix[] = "smsp__pcsamp_warps_issue_stalled_";
    gp_pc_buffers *buffers = sampler->buffers;
    char texts[MOST_REASONS][CUPTI_STALL_REASON_STRING_SIZE] = {0};
    char *names[MOST_REASONS];
    uint32_t indices[MOST_REASONS] = {0};
    size_t count = 0;

    if (!PC_CALL(cuptiPCSamplingGetNumStallReasons,
                 &GP_PC_PARAMS(CUpti_PCSamplingGetNumStallReasonsParams, numStallReasons,
                               .ctx = sampler->context.handle, .numStallReasons = &count)))
        return false;
    count = GP_MIN(count, MOST_REASONS);
    for (size_t i = 0; i < count; i++)
        names[i] = texts[i];
    if (!PC_CALL(cuptiPCSamplingGetStallReasons,
                 &GP_PC_PARAMS(CUpti_PCSamplingGetStallReasonsParams, stallReasons,
                               .ctx = sampler->context.handle, .numStallReasons = count,
                               .stallReasonIndex = indices, .stallReasons = names)))
        return false;

    for (size_t i = 0; i < count && buffers->reason_count < MOST_STALLS; i++) {
        if (!gp_starts_with(names[i], prefix) || gp_ends_with(names[i], "_not_issued") ||
            indices[i] >= MOST_REASONS)
            continue;
        buffers->reasons[buffers->reason_count++] = indices[i];
        buffers->stall_of[indices[i]] = (uint8_t)stall_named(names[i] + strlen(prefix));
    }
    return true;
}

static bool configure(const gp_pc_sampler *sampler, unsigned period, size_t buffer_bytes,
                      gp_cuda_error *error)
{
    gp_pc_buffers *buffers = sampler->buffers;
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(COLLECTION_MODE, collectionModeData,
                  CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        ATTRIBUTE(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1),
        ATTRIBUTE(STALL_REASON, stallReasonData, buffers->reason_count, buffers->reasons),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBufferData, &buffers->filled.data),
        ATTRIBUTE(SAMPLING_PERIOD, samplingPeriodData, period),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, buffer_bytes),
    };

    /* sm_120 is reported to give no samples once either of the last two has been set. */
    const gp_device *device = gp_device_get(sampler->context.device);
    size_t count = GP_COUNT_OF(attributes) - (device && device->compute_major == 12 ? 2 : 0);

    prepare(&buffers->filled);
    return PC_CALL(cuptiPCSamplingSetConfigurationAttribute,
                   &GP_PC_PARAMS(CUpti_PCSamplingConfigurationInfoParams,
                                 pPCSamplingConfigurationInfo, .ctx = sampler->context.handle,
                                 .numAttributes = count,
                                 .pPCSamplingConfigurationInfo = attributes));
}

static bool blame_device(const gp_context *context, bool works, gp_cuda_error *error)
{
    if (!works)
        error->device = context->device;
    return works;
}

bool gp_pc_sampler_open(gp_pc_sampler *sampler, const gp_context *context, unsigned period,
                        size_t buffer_bytes, gp_cuda_error *error)
{
    gp_pc_buffers *buffers = calloc(1, sizeof *buffers);

    if (!buffers) {
        *error = (gp_cuda_error){GP_ATTEMPT_ALLOCATE, "malloc", .device = context->device};
        return false;
    }
    *sampler = (gp_pc_sampler){.context = *context};

    gp_spawning spawning = gp_thread_spawning_begin();
    if (PC_CALL(cuptiPCSamplingEnable, &CONTEXT_PARAMS(CUpti_PCSamplingEnableParams)))
        sampler->buffers = buffers;
    else
        free(buffers);

    bool is_open = sampler->buffers && choose_reasons(sampler, error) &&
                   configure(sampler, period, buffer_bytes, error);
    gp_thread_spawning_end(&spawning);
    if (!is_open)
        gp_pc_sampler_close(sampler);
    return blame_device(context, is_open, error);
}

bool gp_pc_sampler_start(gp_pc_sampler *sampler, gp_cuda_error *error)
{
    gp_spawning spawning = gp_thread_spawning_begin();

    sampler->is_running =
        PC_CALL(cuptiPCSamplingStart, &CONTEXT_PARAMS(CUpti_PCSamplingStartParams));
    gp_thread_spawning_end(&spawning);
    return blame_device(&sampler->context, sampler->is_running, error);
}

bool gp_pc_sampler_stop(gp_pc_sampler *sampler, gp_cuda_error *error)
{
    bool has_stopped = PC_CALL(cuptiPCSamplingStop, &CONTEXT_PARAMS(CUpti_PCSamplingStopParams));

    sampler->is_running = false;
    return blame_device(&sampler->context, has_stopped, error);
}

/* The header says to free the function's name. CUPTI goes on using it, so we do not. */
static gp_pc_samples samples_of(const gp_pc_buffers *buffers, const CUpti_PCSamplingPCData *pc)
{
    gp_pc_samples samples = {
        pc->cubinCrc, pc->functionName ? pc->functionName : "", (uint32_t)pc->pcOffset, {0}};

    for (size_t i = 0; i < GP_MIN(pc->stallReasonCount, MOST_STALLS); i++) {
        uint32_t index = pc->stallReason[i].pcSamplingStallReasonIndex;

        if (index < MOST_REASONS)
            samples.stalls[buffers->stall_of[index]] += pc->stallReason[i].samples;
    }
    return samples;
}

gp_pc_reading gp_pc_sampler_read(gp_pc_sampler *sampler,
                                 void (*visit)(void *data, const gp_pc_samples *samples),
                                 void *data, gp_pc_losses *losses, gp_cuda_error *error)
{
    batch *read = &sampler->buffers->read;
    CUpti_PCSamplingGetDataParams params =
        GP_PC_PARAMS(CUpti_PCSamplingGetDataParams, pcSamplingData, .ctx = sampler->context.handle,
                     .pcSamplingData = &read->data);

    /* The first answer is what `filled` held, and does not tell whether more remains. */
    for (bool is_first = true, has_more = true; has_more; is_first = false) {
        prepare(read);
        if (!blame_device(&sampler->context, PC_CALL(cuptiPCSamplingGetData, &params), error))
            return error->code == CUPTI_ERROR_OUT_OF_MEMORY ? GP_PC_OVERFLOWED : GP_PC_FAILED;

        losses->non_user += read->data.nonUsrKernelsTotalSamples;
        losses->dropped += read->data.droppedSamples;
        for (size_t i = 0; i < GP_MIN(read->data.totalNumPcs, BATCH); i++) {
            gp_pc_samples samples = samples_of(sampler->buffers, &read->instructions[i]);
            visit(data, &samples);
        }
        has_more = read->data.remainingNumPcs ||
                   (read->data.totalNumPcs && (is_first || !sampler->is_running));
    }
    return GP_PC_READ;
}

static bool disable(const gp_pc_sampler *sampler)
{
    return gp_cuda.cuptiPCSamplingDisable(&CONTEXT_PARAMS(CUpti_PCSamplingDisableParams)) ==
           CUPTI_SUCCESS;
}

/* A sampler that stayed enabled would keep every tool from tracing, so it is tried twice. */
void gp_pc_sampler_close(gp_pc_sampler *sampler)
{
    if (!sampler->buffers)
        return;

    bool is_closed = !gp_context_is_alive(&sampler->context) || disable(sampler);

    if (is_closed || disable(sampler))
        free(sampler->buffers);
    else
        sampler->buffers->older = atomic_exchange(&abandoned, sampler->buffers);
    *sampler = (gp_pc_sampler){0};
}
