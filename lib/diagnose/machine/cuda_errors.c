/* What the errors of the driver and the runtime mean. */
#include "diagnose/machine/rules.h"

#define LAUNCH GPUPROF_CAUSE_LAUNCH_FAILED
#define DRIVER GPUPROF_CAUSE_DRIVER_BROKEN
#define DEVICE GPUPROF_CAUSE_NO_DEVICE

#define REBUILD NULL /* the fix depends on the GPU */
#define CHECK_SHAPE                                                                             \
    "Check the launch: no dimension may be 0, a block has at most 1024 threads, and more than " \
    "48 KB of shared memory must be asked for with cudaFuncSetAttribute."
#define SANITIZE "Find the kernel and the line with `compute-sanitizer`."

typedef struct error_row {
    int code;
    gpuprof_cause cause;
    const char *name;
    const char *meaning;
    const char *fix;
} error_row;

static const error_row errors[] = {
    {1, LAUNCH, "CUDA_ERROR_INVALID_VALUE", "A configuration or an argument is invalid.",
     CHECK_SHAPE},
    {2, LAUNCH, "CUDA_ERROR_OUT_OF_MEMORY", "The GPU is out of memory.",
     "Free some: `nvidia-smi` shows who has it."},
    {3, DRIVER, "CUDA_ERROR_NOT_INITIALIZED", "CUDA could not be initialised.",
     "A process that was forked after its parent used CUDA cannot use it: spawn it instead. "
     "Otherwise check that `nvidia-smi` works."},
    {9, LAUNCH, "cudaErrorInvalidConfiguration", "The grid or the block is invalid.", CHECK_SHAPE},
    {35, DRIVER, "cudaErrorInsufficientDriver",
     "The driver is older than the program's CUDA runtime.",
     "Update the driver, or build with a toolkit no newer than the CUDA version in `nvidia-smi`."},
    {46, DEVICE, "CUDA_ERROR_DEVICE_UNAVAILABLE", "The GPU admits no further process.",
     "`nvidia-smi` shows its compute mode and who has it. Wait, or choose another GPU."},
    {98, LAUNCH, "cudaErrorInvalidDeviceFunction", "The program has no such kernel for this GPU.",
     REBUILD},
    {200, LAUNCH, "CUDA_ERROR_INVALID_IMAGE", "The program's GPU code is not valid here.", REBUILD},
    {201, LAUNCH, "CUDA_ERROR_INVALID_CONTEXT", "The thread has no CUDA context.",
     "Call cudaSetDevice or cuCtxSetCurrent on the thread that launches."},
    {209, LAUNCH, "CUDA_ERROR_NO_BINARY_FOR_GPU", "The program has no code for this GPU.", REBUILD},
    {218, LAUNCH, "CUDA_ERROR_INVALID_PTX", "The program's PTX does not compile for this GPU.",
     REBUILD},
    {222, LAUNCH, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
     "The program's PTX is newer than the driver can compile.", REBUILD},
    {400, LAUNCH, "CUDA_ERROR_INVALID_HANDLE", "A stream or a function is invalid.",
     "Check that it still exists, and belongs to the current device."},
    {700, LAUNCH, "CUDA_ERROR_ILLEGAL_ADDRESS", "A kernel used an illegal address.", SANITIZE},
    {701, LAUNCH, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", "A block needs too many registers.",
     "Use smaller blocks, or give the kernel __launch_bounds__."},
    {702, LAUNCH, "CUDA_ERROR_LAUNCH_TIMEOUT", "The display's watchdog ended a kernel.",
     "Shorten the kernel, or use a GPU that drives no display."},
    {710, LAUNCH, "CUDA_ERROR_ASSERT", "An assertion failed in a kernel.",
     "Run with CUDA_LAUNCH_BLOCKING=1 to stop at that launch."},
    {715, LAUNCH, "CUDA_ERROR_ILLEGAL_INSTRUCTION", "A kernel ran an illegal instruction.",
     SANITIZE},
    {716, LAUNCH, "CUDA_ERROR_MISALIGNED_ADDRESS", "A kernel used a misaligned address.", SANITIZE},
    {719, LAUNCH, "CUDA_ERROR_LAUNCH_FAILED", "A kernel crashed.", SANITIZE},
    {720, LAUNCH, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
     "A cooperative grid does not fit on the GPU at once.",
     "Size it with cudaOccupancyMaxActiveBlocksPerMultiprocessor."},
    {802, DRIVER, "CUDA_ERROR_SYSTEM_NOT_READY", "CUDA cannot start: NVSwitch is not ready.",
     "Run `sudo systemctl start nvidia-fabricmanager`. Its version must be the driver's."},
    {803, DRIVER, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
     "CUDA cannot start: the driver's kernel module and library differ.",
     "Take any cuda/compat folder out of LD_LIBRARY_PATH. Otherwise reboot, and if that does not "
     "help, reinstall the driver."},
    {804, DRIVER, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
     "CUDA cannot start: this GPU cannot use a libcuda that is newer than the kernel module.",
     "Remove the cuda-compat package, or update the driver and reboot."},
    {805, DRIVER, "CUDA_ERROR_MPS_CONNECTION_FAILED", "CUDA cannot reach the MPS daemon.",
     "Start it with `nvidia-cuda-mps-control -d`, or unset CUDA_MPS_PIPE_DIRECTORY."},
};

static const error_row cannot_start = {
    .cause = DRIVER,
    .meaning = "CUDA cannot start.",
    .fix = "Check that `nvidia-smi` works, and look for NVRM lines in `dmesg`. After a suspend or "
           "a crash, `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm` or a reboot likely helps.",
};

static const error_row cannot_start_on_wsl = {
    .cause = DRIVER,
    .meaning = "CUDA cannot start.",
    .fix = "Update NVIDIA's driver on Windows, remove any that was installed inside WSL2, and run "
           "`wsl --shutdown`.",
};

static const error_row *find_error(int code)
{
    for (size_t i = 0; i < GP_COUNT_OF(errors); i++) {
        if (errors[i].code == code)
            return &errors[i];
    }
    return NULL;
}

const char *gp_cuda_error_name(int code)
{
    const error_row *row = find_error(code);

    return row ? row->name : gp_driver_error_name(code);
}

bool gp_cuda_error_is_crash(int code)
{
    return code == 700 || code == 702 || code == 710 || (code >= 714 && code <= 719);
}

static void say_how_to_rebuild(const gp_device *device, gp_finding_builder *builder)
{
    if (!device) {
        gp_say(&builder->fix, "Rebuild on this machine with `nvcc -arch=native`.");
        return;
    }

    int major = device->compute_major;
    int minor = device->compute_minor;
    gp_say(&builder->evidence, "The %s has compute capability %d.%d.", device->name, major, minor);
    gp_say(&builder->fix,
           "Rebuild with `nvcc -arch=sm_%d%d`; in CMake, `-DCMAKE_CUDA_ARCHITECTURES=%d%d`; for a "
           "PyTorch extension, `TORCH_CUDA_ARCH_LIST=%d.%d`.",
           major, minor, major, minor, major, minor);
}

gpuprof_cause gp_rule_cuda_error(const gp_cuda_error *error, const gp_evidence *evidence,
                                 gp_finding_builder *builder)
{
    const error_row *row = find_error(error->code);

    if (!evidence->initialized && (!row || row->cause == LAUNCH))
        row = evidence->platform.wsl ? &cannot_start_on_wsl : &cannot_start;
    if (!row)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "%s", row->meaning);
    if (row->cause == DRIVER && evidence->install.driver.path)
        gp_say(&builder->evidence, "The library is %s.", evidence->install.driver.path);
    if (row->cause == DRIVER && *evidence->install.module_release)
        gp_say(&builder->evidence, "The module is %s.", evidence->install.module_release);
    if (row->fix)
        gp_say(&builder->fix, "%s", row->fix);
    else
        say_how_to_rebuild(evidence->device, builder);
    return row->cause;
}
