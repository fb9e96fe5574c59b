/* Which devices can count, and who holds their counters. */
#include "internal.h"

typedef CUpti_Profiler_DeviceSupported_Params support;

static const struct {
    const char *name;
    size_t field;
    CUptiResult error;
} limits[] = {
    {"sli", offsetof(support, sli), CUPTI_ERROR_SLI_DEVICE_NOT_SUPPORTED},
    {"vgpu", offsetof(support, vGpu), CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED},
    {"confidential", offsetof(support, confidentialCompute),
     CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED},
    {"cmp", offsetof(support, cmp), CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED},
    {"wsl", offsetof(support, wsl), CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED},
};

unsigned sim_generation;
static bool initialized;

static bool is_too_old(int device)
{
    return 10 * sim_devices[device].major + sim_devices[device].minor <
           (sim.cupti >= 13000 ? 75 : 70);
}

CUptiResult sim_counters_check_device(int device)
{
    if (!initialized)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (device < 0 || device >= sim_device_count)
        return CUPTI_ERROR_INVALID_DEVICE;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (strstr(sim.limits, limits[i].name))
            return limits[i].error;
    }
    return is_too_old(device) ? CUPTI_ERROR_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult sim_counters_acquire(int device, const void *holder, CUcontext context)
{
    if (sim.counters_error)
        return (CUptiResult)sim.counters_error;
    if (sim_devices[device].counters_holder && sim_devices[device].counters_holder != holder)
        return CUPTI_ERROR_HARDWARE_BUSY;
    sim_devices[device].counters_holder = holder;
    sim_devices[device].counters_context = context;
    return CUPTI_SUCCESS;
}

void sim_counters_release(int device, const void *holder)
{
    if (sim_devices[device].counters_holder == holder)
        sim_devices[device].counters_holder = NULL;
}

void sim_counters_finalize(void)
{
    for (int device = 0; device < sim_device_count; device++) {
        CUcontext context = sim_devices[device].counters_context;

        if (!context || !context->destroyed)
            sim_devices[device].counters_holder = NULL;
        sim_devices[device].sampler = NULL;
    }
    initialized = false;
    sim_generation++;
}

static CUptiResult initialize(CUpti_Profiler_Initialize_Params *params)
{
    (void)params;
    initialized = sim_device_count > 0;
    return initialized ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}
SIM_EXPORT(0, cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, pPriv, initialize)

static CUptiResult get_chip_name(CUpti_Device_GetChipName_Params *params)
{
    if (sim_device_count == 0)
        sim_misuse("cuptiDeviceGetChipName", "it crashes without a driver");
    if (!initialized)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (params->deviceIndex >= (size_t)sim_device_count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    params->pChipName = sim_devices[params->deviceIndex].chip;
    return CUPTI_SUCCESS;
}
SIM_EXPORT(0, cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, pChipName, get_chip_name)

static CUpti_Profiler_Support_Level level(bool limited)
{
    return limited ? CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED
                   : CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
}

static CUptiResult get_support(support *params)
{
    CUptiResult verdict = sim_counters_check_device(params->cuDevice);

    if (verdict == CUPTI_ERROR_NOT_INITIALIZED || verdict == CUPTI_ERROR_INVALID_DEVICE)
        return verdict;
    params->isSupported = level(verdict != CUPTI_SUCCESS);
    params->architecture = level(is_too_old(params->cuDevice));
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        *(CUpti_Profiler_Support_Level *)((char *)params + limits[i].field) =
            level(strstr(sim.limits, limits[i].name) != NULL);
    return CUPTI_SUCCESS;
}
SIM_EXPORT(0, cuptiProfilerDeviceSupported, support, api, get_support)
