#include "cuda/evictor.h"

#include "cuda/api.h"

#define DRIVER_CALL(...) GP_CALL(error, GP_ATTEMPT_USE_DRIVER, __VA_ARGS__)

enum {
    L2_SIZES = 4,
    THREADS = 256,
    BLOCK_BYTES = THREADS * 32, /* a sector for each thread */
};

/* A memset would leave dirty lines, which the next kernel would be seen to write to DRAM. */
static const char source[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry " GP_EVICT_KERNEL "(.param .u64 buffer)\n"
                             "{\n"
                             "    .reg .u32 %block, %thread, %word;\n"
                             "    .reg .u64 %address;\n"
                             "    ld.param.u64 %address, [buffer];\n"
                             "    mov.u32 %block, %ctaid.x;\n"
                             "    mov.u32 %thread, %tid.x;\n"
                             "    mad.lo.u32 %thread, %block, 256, %thread;\n"
                             "    mad.wide.u32 %address, %thread, 32, %address;\n"
                             "    ld.volatile.global.u32 %word, [%address];\n"
                             "    ret;\n"
                             "}\n";

static bool open_in(gp_evictor *self, const gp_context *context, gp_cuda_error *error)
{
    const gp_device *device = gp_device_get(context->device);
    uint32_t blocks = (device ? (uint32_t)device->l2_bytes / BLOCK_BYTES * L2_SIZES : 0) + 1;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CUdeviceptr buffer = 0;

    gp_evictor_close(self);
    bool opened = DRIVER_CALL(cuModuleLoadData, &module, source) &&
                  DRIVER_CALL(cuModuleGetFunction, &kernel, module, GP_EVICT_KERNEL) &&
                  DRIVER_CALL(cuMemAlloc_v2, &buffer, (size_t)blocks * BLOCK_BYTES);
    *self = (gp_evictor){*context, module, kernel, buffer, blocks};
    if (!opened) {
        gp_evictor_close(self);
        gp_context_blame_memory(context, (uint64_t)blocks * BLOCK_BYTES, error);
    }
    return opened;
}

bool gp_evictor_run(gp_evictor *evictor, const gp_context *context, gp_cuda_error *error)
{
    void *arguments[] = {&evictor->buffer};
    bool is_open = evictor->context.handle == context->handle && evictor->context.id == context->id;

    gp_cuda.cuCtxSynchronize();
    if ((is_open || open_in(evictor, context, error)) &&
        DRIVER_CALL(cuLaunchKernel, evictor->kernel, evictor->blocks, 1, 1, THREADS, 1, 1, 0, NULL,
                    arguments, NULL)) {
        gp_cuda.cuCtxSynchronize();
        return true;
    }
    error->device = context->device;
    return false;
}

void gp_evictor_close(gp_evictor *evictor)
{
    if (evictor->module && gp_context_is_alive(&evictor->context) &&
        gp_context_enter(&evictor->context)) {
        if (evictor->buffer)
            gp_cuda.cuMemFree_v2(evictor->buffer);
        gp_cuda.cuModuleUnload(evictor->module);
        gp_context_leave();
    }
    *evictor = (gp_evictor){0};
}
