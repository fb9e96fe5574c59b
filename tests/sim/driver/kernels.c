/* Modules, which hold a function of every name, and the ways to launch one. */
#include <elf.h>
#include <unistd.h>

#include "machine.h"

struct CUmod_st {
    CUcontext context;
    CUmodule next;
    CUpti_ModuleResourceData cubin; /* all zero for PTX */
};

static CUfunction functions[1 << 14];
static CUmodule modules;
static uint32_t last_module_id;

/* Without a cubin, each function is a module of its own, whose bytes are its name. */
static CUfunction find_in(const CUpti_ModuleResourceData *cubin, const char *name, bool is_kernel)
{
    SIM_LOCKED;
    CUfunction *bucket = &functions[sim_hash(name) % COUNT_OF(functions)];

    for (CUfunction at = *bucket; at; at = at->next) {
        bool is_in_module =
            cubin ? at->module.moduleId == cubin->moduleId : at->module.pCubin == at->name;

        if (is_in_module && at->is_kernel == is_kernel && strcmp(at->name, name) == 0)
            return at;
    }

    size_t length = strlen(name);
    CUfunction made = sim_allocate(sizeof *made + length + 1);
    *made = (struct CUfunc_st){.name = memcpy(made + 1, name, length + 1),
                               .name_length = length,
                               .is_kernel = is_kernel,
                               .is_gpuprofs = strncmp(name, "gpuprof_", 8) == 0,
                               .next = *bucket};
    made->module =
        cubin ? *cubin : (CUpti_ModuleResourceData){++last_module_id, length, made->name};
    return *bucket = made;
}

static CUfunction find_function(const char *name, bool is_kernel)
{
    return find_in(NULL, name, is_kernel);
}

void sim_set_instruction(void *function, uint32_t offset, const char *name, uint64_t value)
{
    SIM_LOCKED;
    CUfunction own = function;

    own->instructions =
        sim_grow(own->instructions, own->instruction_count, sizeof(sim_instruction));
    own->instructions[own->instruction_count++] = (sim_instruction){offset, strdup(name), value};
}

/* A cubin ends with its program headers. Its copy is never freed, as its functions are not. */
static CUpti_ModuleResourceData copy_cubin(const char *image)
{
    Elf64_Ehdr header;

    if (strncmp(image, ELFMAG, SELFMAG) != 0)
        return (CUpti_ModuleResourceData){0};
    memcpy(&header, image, sizeof header);

    size_t size = header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr);
    return (CUpti_ModuleResourceData){++last_module_id, size,
                                      memcpy(sim_allocate(size), image, size)};
}

uint64_t sim_runs(const char *kernel)
{
    CUfunction as_function = find_function(kernel, false);
    CUfunction as_kernel = find_function(kernel, true);
    SIM_LOCKED;

    return as_function->runs + as_kernel->runs;
}

static CUresult load_module(CUmodule *module, const char *ptx)
{
    SIM_LOCKED;

    if (sim.module_error && !strstr(ptx, "gpuprof_"))
        return (CUresult)sim.module_error;
    *module = sim_allocate(sizeof **module);
    **module = (struct CUmod_st){sim_current(), modules, copy_cubin(ptx)};
    modules = *module;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    sim_call *call = SIM_DRIVER_CALL(cuModuleLoadData);
    const cuModuleLoadData_params params = {module, image};
    CUresult result = sim_call_enter(call, &params, NULL);

    result = result ? result : load_module(module, image);
    if (!result && (*module)->cubin.pCubin)
        sim_announce_module(CUPTI_CBID_RESOURCE_MODULE_LOADED, &(*module)->cubin);
    return sim_call_exit(call, result);
}

CUresult cuModuleUnload(CUmodule module)
{
    CUresult result = sim_check_context(__func__);

    if (module->cubin.pCubin)
        sim_announce_module(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, &module->cubin);
    SIM_LOCKED;
    if (module->context->destroyed)
        sim_misuse(__func__, "the module went with its context");
    for (CUmodule *link = &modules; !result && *link; link = &(*link)->next) {
        if (*link == module) {
            *link = module->next;
            free(module);
            break;
        }
    }
    return result;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    CUresult result = sim_check_context(__func__);

    if (result || !module)
        return result ? result : CUDA_ERROR_INVALID_HANDLE;
    *function = find_in(module->cubin.pCubin ? &module->cubin : NULL, name, false);
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    sim_call *call = SIM_DRIVER_CALL(cuLibraryGetKernel);
    const cuLibraryGetKernel_params params = {kernel, library, name};
    CUresult result = sim_call_enter(call, &params, NULL);

    *kernel = (CUkernel)find_function(name, true);
    return sim_call_exit(call, result ? result : (CUresult)sim.module_error);
}

/* NULL unless the attribute is a side of the cluster that the function requires. */
static int *cluster_side(CUfunction function, CUfunction_attribute attribute)
{
    int axis = (int)attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;

    return axis >= 0 && axis < 3 ? &function->required_cluster[axis] : NULL;
}

static CUresult get_attribute(CUresult result, CUfunction function, bool wants_kernel,
                              CUfunction_attribute attribute, int *value)
{
    const int *side = cluster_side(function, attribute);

    if (result || function->is_kernel != wants_kernel)
        return result ? result : CUDA_ERROR_INVALID_HANDLE;
    if (side)
        *value = *side;
    else
        *value = attribute == CU_FUNC_ATTRIBUTE_NUM_REGS ? SIM_REGISTERS : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    return get_attribute(sim_check_context(__func__), function, false, attribute, value);
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device)
{
    (void)device;
    return get_attribute(sim_check(__func__), (CUfunction)kernel, true, attribute, value);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    CUresult result = sim_check_context(__func__);
    int *side = cluster_side(function, attribute);

    if (result || function->is_kernel || !side)
        return result ? result : CUDA_ERROR_INVALID_VALUE;
    *side = value;
    return CUDA_SUCCESS;
}

int sim_required_cluster(CUfunction function)
{
    return find_function(function->name, false)->required_cluster[0];
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    *name = function->is_kernel ? NULL : function->name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    *name = ((CUfunction)kernel)->is_kernel ? ((CUfunction)kernel)->name : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    *function = find_function(((CUfunction)kernel)->name, false);
    return CUDA_SUCCESS;
}

/* For these two, each function is a module of its own. */
CUresult cuFuncGetModule(CUmodule *module, CUfunction function)
{
    *module = (CUmodule)function;
    return function->is_kernel ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    bool is_parent = strcmp(((CUfunction)module)->name, sim.parent_kernel) == 0;

    *address = 0;
    *size = 0;
    return is_parent && strcmp(name, "__CNPRT_VERSION_NUMBER__") == 0 ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_NOT_FOUND;
}

static CUresult run(const sim_call *call, const cuLaunchKernel_params *launch, bool is_dependent)
{
    sim_work work = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                     .function = launch->f,
                     .grid = {launch->gridDimX, launch->gridDimY, launch->gridDimZ},
                     .block = {launch->blockDimX, launch->blockDimY, launch->blockDimZ},
                     .shared_bytes = launch->sharedMemBytes,
                     .is_dependent = is_dependent};
    uint64_t threads = (uint64_t)work.block[0] * work.block[1] * work.block[2];

    if (!launch->f)
        return CUDA_ERROR_INVALID_HANDLE;
    if (threads == 0 || threads > 1024 || !work.grid[0] || !work.grid[1] || !work.grid[2])
        return CUDA_ERROR_INVALID_VALUE;
    if (!launch->f->is_gpuprofs) {
        if (sim.launch_error)
            return (CUresult)sim.launch_error;
        if (launch->kernelParams)
            memcpy(&work.target, launch->kernelParams[0], sizeof work.target);
    }
    return sim_submit(call, launch->hStream, work);
}

static atomic_uint launches_begun;
static atomic_uint launches_ended;

void sim_await_pause_in_launches(void)
{
    for (bool is_busy = sim.launch_us; is_busy;) {
        unsigned ended = launches_ended;
        usleep((useconds_t)sim.launch_us / 2);
        is_busy = launches_begun != ended;
    }
}

void sim_take_time_to_launch(void)
{
    if (!sim.launch_us)
        return;
    launches_begun++;
    usleep((useconds_t)sim.launch_us);
    launches_ended++;
}

static _Thread_local void (*stall)(void);

void sim_stall_next_launch(void (*meanwhile)(void))
{
    stall = meanwhile;
}

static CUresult launch_with(sim_call *call, const void *params, const cuLaunchKernel_params *launch,
                            bool is_dependent)
{
    CUresult result = sim_call_enter(call, params, launch->f ? launch->f->name : NULL);
    void (*meanwhile)(void) = stall;

    stall = NULL;
    if (meanwhile)
        meanwhile();
    sim_take_time_to_launch();
    return sim_call_exit(call, result ? result : run(call, launch, is_dependent));
}

static CUresult launch_extended(sim_call *call, const cuLaunchKernelEx_params *params)
{
    const CUlaunchConfig *config = params->config;
    bool is_dependent = config->numAttrs &&
                        config->attrs->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;

    return launch_with(call, params,
                       &(cuLaunchKernel_params){
                           params->f, config->gridDimX, config->gridDimY, config->gridDimZ,
                           config->blockDimX, config->blockDimY, config->blockDimZ,
                           config->sharedMemBytes, config->hStream, params->kernelParams, NULL},
                       is_dependent);
}

/* Its blocks have one thread, since cuFuncSetBlockShape is not simulated. */
CUresult cuLaunchGrid(CUfunction f, int width, int height)
{
    return launch_with(SIM_DRIVER_CALL(cuLaunchGrid), &(cuLaunchGrid_params){f, width, height},
                       &(cuLaunchKernel_params){f, (unsigned)width, (unsigned)height, 1, 1, 1, 1, 0,
                                                NULL, NULL, NULL},
                       false);
}

#define SHAPE_PARAMETERS                                                                       \
    CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX, \
        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,     \
        void **kernelParams
#define SHAPE_ARGUMENTS                                                                        \
    f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream, \
        kernelParams

#define DEFINE_LAUNCHES(suffix)                                                               \
    CUresult cuLaunchKernel##suffix(SHAPE_PARAMETERS, void **extra)                           \
    {                                                                                         \
        const cuLaunchKernel_params params = {SHAPE_ARGUMENTS, extra};                        \
        return launch_with(SIM_DRIVER_CALL(cuLaunchKernel##suffix), &params, &params, false); \
    }                                                                                         \
    CUresult cuLaunchCooperativeKernel##suffix(SHAPE_PARAMETERS)                              \
    {                                                                                         \
        return launch_with(SIM_DRIVER_CALL(cuLaunchCooperativeKernel##suffix),                \
                           &(cuLaunchCooperativeKernel_params){SHAPE_ARGUMENTS},              \
                           &(cuLaunchKernel_params){SHAPE_ARGUMENTS, NULL}, false);           \
    }                                                                                         \
    CUresult cuLaunchKernelEx##suffix(const CUlaunchConfig *config, CUfunction f,             \
                                      void **kernelParams, void **extra)                      \
    {                                                                                         \
        return launch_extended(SIM_DRIVER_CALL(cuLaunchKernelEx##suffix),                     \
                               &(cuLaunchKernelEx_params){config, f, kernelParams, extra});   \
    }

DEFINE_LAUNCHES()
DEFINE_LAUNCHES(_ptsz)

int sim_runtime_launch(const char *kernel, unsigned grid, unsigned block, void **arguments,
                       void *stream)
{
    sim_call call = {.domain = CUPTI_CB_DOMAIN_RUNTIME_API,
                     .id = CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                     .data.functionName = "cudaLaunchKernel"};
    const cudaLaunchKernel_v7000_params params = {kernel, {grid, 1, 1}, {block, 1, 1}, arguments,
                                                  0,      stream};
    CUkernel handle;
    CUresult result = sim_call_enter(&call, &params, kernel);

    if (!result)
        result = cuLibraryGetKernel(&handle, NULL, kernel);
    if (!result)
        result =
            cuLaunchKernel((CUfunction)handle, grid, 1, 1, block, 1, 1, 0, stream, arguments, NULL);
    return (int)sim_call_exit(&call, result);
}
