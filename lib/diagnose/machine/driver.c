/* No driver, a broken one, or no device. */
#include "base/spelling.h"
#include "diagnose/machine/rules.h"

static const char *const give_gpus[] = {
    [GP_CONTAINER_DOCKER] = "Start the container with GPUs: `docker run --gpus all`.",
    [GP_CONTAINER_PODMAN] =
        "Start the container with GPUs: `podman run --device nvidia.com/gpu=all`.",
    [GP_CONTAINER_KUBERNETES] = "Give the pod a GPU: `resources: {limits: {nvidia.com/gpu: 1}}`.",
};

static bool is_stub(const gp_install *install)
{
    return install->driver.path && strstr(install->driver.path, "/stubs/");
}

/* The forward compatibility package differs from the kernel module by design. */
static bool releases_differ(const gp_install *install)
{
    return *install->module_release && *install->library_release &&
           strcmp(install->module_release, install->library_release) != 0 &&
           !strstr(install->driver.path, "/compat");
}

/* CUDA reads CUDA_VISIBLE_DEVICES up to the first item that names no GPU. */
static bool hides_every_gpu(const gp_install *install)
{
    const char *list = install->visible_devices;
    char *end;

    if (!list || gp_starts_with(list, "GPU-") || gp_starts_with(list, "MIG-"))
        return false;

    long first = strtol(list, &end, 10);
    return end == list || first < 0 || (install->gpus && first >= install->gpus);
}

bool gp_judge_doubts(const gp_install *install)
{
    return install->lacks_device_file || is_stub(install) || releases_differ(install) ||
           hides_every_gpu(install);
}

static void say_how_to_get_a_driver(const gp_evidence *evidence, gp_text *fix)
{
    if (evidence->platform.container)
        gp_say(fix, "%s The host needs NVIDIA's driver and Container Toolkit.",
               give_gpus[evidence->platform.container]);
    else if (evidence->platform.wsl)
        gp_say(fix,
               "Install NVIDIA's driver on Windows, not inside WSL2, and run `wsl --shutdown`. "
               "It then appears in /usr/lib/wsl/lib.");
    else if (*evidence->install.module_release)
        gp_say(fix, "Install the libraries of driver %s, or add their folder to LD_LIBRARY_PATH.",
               evidence->install.module_release);
    else
        gp_say(fix, "Run on a machine with an NVIDIA GPU and its driver. `nvidia-smi` must work.");
}

gpuprof_cause gp_rule_no_driver(const gp_cuda_error *error, const gp_evidence *evidence,
                                gp_finding_builder *builder)
{
    if (evidence->install.driver.path || error->code == GP_CUPTI_TOO_OLD)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "NVIDIA's driver was not found.");
    gp_say(&builder->evidence, "%s.",
           *error->detail ? error->detail : "libcuda.so.1 is not loaded");
    say_how_to_get_a_driver(evidence, &builder->fix);
    return GPUPROF_CAUSE_NO_DRIVER;
}

gpuprof_cause gp_rule_stub_driver(const gp_cuda_error *error, const gp_evidence *evidence,
                                  gp_finding_builder *builder)
{
    const char *path = evidence->install.driver.path;
    bool said_so = error->attempt == GP_ATTEMPT_USE_DRIVER && error->code == GP_CUDA_STUB_LIBRARY;

    if (!path || gp_cuda_error_is_of_counters(error) || !(said_so || is_stub(&evidence->install)))
        return GPUPROF_CAUSE_NONE;

    const char *slash = strrchr(path, '/');
    gp_say(&builder->message, "The toolkit's stub of libcuda was loaded in place of the driver.");
    gp_say(&builder->evidence, "The file is %s.", path);
    gp_say(&builder->fix, "Take %.*s out of LD_LIBRARY_PATH and the rpath: it serves only to link.",
           slash ? (int)(slash - path) : 0, path);
    if (evidence->install.lacks_device_file)
        say_how_to_get_a_driver(evidence, &builder->fix);
    return GPUPROF_CAUSE_NO_DRIVER;
}

gpuprof_cause gp_rule_old_driver(const gp_cuda_error *error, const gp_evidence *evidence,
                                 gp_finding_builder *builder)
{
    if (!evidence->install.driver.path)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "NVIDIA's driver is too old.");
    gp_say(&builder->evidence, "%s.", error->detail);
    gp_say(&builder->fix, "Install driver 525 or later.");
    return GPUPROF_CAUSE_DRIVER_BROKEN;
}

gpuprof_cause gp_rule_driver_mismatch(const gp_cuda_error *error, const gp_evidence *evidence,
                                      gp_finding_builder *builder)
{
    const gp_install *install = &evidence->install;

    (void)error;
    if (evidence->initialized || !releases_differ(install))
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "CUDA cannot start: the driver's kernel module and library differ.");
    gp_say(&builder->evidence, "The module is %s and the library is %s (%s).",
           install->module_release, install->library_release, install->driver.path);
    if (evidence->platform.container)
        gp_say(&builder->fix,
               "Remove the driver's libraries from the image, so that the host's are "
               "used. If `nvidia-smi` fails on the host too, reboot it.");
    else
        gp_say(&builder->fix, "Reboot, which loads the module of the driver that is installed now. "
                              "If they still differ, reinstall the driver.");
    return GPUPROF_CAUSE_DRIVER_BROKEN;
}

gpuprof_cause gp_rule_no_device(const gp_cuda_error *error, const gp_evidence *evidence,
                                gp_finding_builder *builder)
{
    const gp_install *install = &evidence->install;

    if (error->code != GP_CUDA_NO_DEVICE && error->code != GP_CUDA_INVALID_DEVICE)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "This process can see no GPU.");
    if (install->visible_devices) {
        gp_say(&builder->evidence, "CUDA_VISIBLE_DEVICES is \"%s\".", install->visible_devices);
        if (install->gpus)
            gp_say(&builder->evidence, "The machine has %s, numbered from 0.",
                   gp_counted((uint64_t)install->gpus, "GPU", "GPUs").text);
        gp_say(&builder->fix,
               "Run `unset CUDA_VISIBLE_DEVICES`, or set it to numbers or UUIDs that "
               "`nvidia-smi -L` lists, each once.");
    }
    if (install->lacks_device_file)
        gp_say(&builder->evidence, "/dev/nvidiactl is missing, or this user may not open it.");
    if (install->visible_devices && !install->lacks_device_file)
        return GPUPROF_CAUSE_NO_DEVICE;

    if (evidence->platform.container)
        gp_say(&builder->fix, "%s", give_gpus[evidence->platform.container]);
    else
        gp_say(&builder->fix,
               "Check that `nvidia-smi -L` lists a GPU. On a cluster, ask for one, as "
               "with `srun --gpus 1`.");
    return GPUPROF_CAUSE_NO_DEVICE;
}
