#include "cuda/probe.h"

#include "cuda/api.h"

#define DRIVER_CALL(...) GP_CALL(error, GP_ATTEMPT_USE_DRIVER, __VA_ARGS__)

/* The driver compiles PTX for whatever GPU there is. */
static const char source[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry " GP_PROBE_KERNEL "()\n"
                             "{\n"
                             "    .reg .u64 %end, %now;\n"
                             "    .reg .pred %early;\n"
                             "    mov.u64 %end, %clock64;\n"
                             "    add.u64 %end, %end, 350000;\n"
                             "spin:\n"
                             "    mov.u64 %now, %clock64;\n"
                             "    setp.lt.u64 %early, %now, %end;\n"
                             "    @%early bra spin;\n"
                             "    ret;\n"
                             "}\n";

bool gp_probe_open(gp_probe *probe, int device, gp_cuda_error *error)
{
    CUdevice handle = 0;
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;

    bool opened = DRIVER_CALL(cuDeviceGet, &handle, device) &&
                  DRIVER_CALL(cuCtxCreate_v2, &context, 0, handle) &&
                  DRIVER_CALL(cuModuleLoadData, &module, source) &&
                  DRIVER_CALL(cuModuleGetFunction, &kernel, module, GP_PROBE_KERNEL);
    *probe = (gp_probe){context, kernel};
    if (!opened) {
        error->device = device;
        gp_probe_close(probe);
    }
    return opened;
}

bool gp_probe_run(const gp_probe *probe, gp_cuda_error *error)
{
    return DRIVER_CALL(cuLaunchKernel, probe->kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL) &&
           gp_check(error, GP_ATTEMPT_USE_DRIVER, "cuCtxSynchronize",
                    (int)gp_cuda.cuCtxSynchronize());
}

void gp_probe_close(gp_probe *probe)
{
    if (probe->context)
        gp_cuda.cuCtxDestroy_v2(probe->context);
    *probe = (gp_probe){0};
}
