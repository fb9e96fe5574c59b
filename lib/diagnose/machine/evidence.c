#include "diagnose/machine/evidence.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/array.h"
#include "diagnose/diagnose.h"
#include "diagnose/machine/codes.h"
#include "diagnose/machine/sysroot.h"

#define GPU_FOLDER "/proc/driver/nvidia/gpus"

enum {
    CAP_SYS_ADMIN = 21,
    CAP_PERFMON = 38,
};

/* The device files of a desktop or server driver, of WSL2 and of Jetson. */
static const char *const device_files[] = {"/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"};

static const gp_launcher launchers[] = {
    {.name = "Nsight Systems (nsys)", .variable = "NSYS_PROFILING_SESSION_ID"},
    {.name = "Nsight Compute (ncu)", .variable = "NV_COMPUTE_PROFILER_PERFWORKS_DIR"},
    {.name = "Compute Sanitizer", .variable = "NV_SANITIZER_INJECTION_PORT_BASE"},
    {.variable = "CUDA_INJECTION64_PATH"},
};

/* Copies the first driver release in `text`, such as "580.65.06". */
static void find_release(const char *text, char *release, size_t size)
{
    for (const char *at = text; *at; at++) {
        if (strspn(at, "0123456789") >= 3 && at[strspn(at, "0123456789")] == '.') {
            snprintf(release, size, "%.*s", (int)strspn(at, "0123456789."), at);
            return;
        }
    }
}

/* nvidia-smi leaves out the GPUs that a container or a job may not open. */
static bool may_open_gpu(const char *pci_bus_id)
{
    char path[sizeof GPU_FOLDER + NAME_MAX + 16];
    char information[1024];

    snprintf(path, sizeof path, GPU_FOLDER "/%s/information", pci_bus_id);
    gp_sysroot_read(path, information, sizeof information);

    const char *minor = gp_sysroot_field(information, "Device Minor");
    if (!minor)
        return true;
    snprintf(path, sizeof path, "/dev/nvidia%ld", strtol(minor, NULL, 10));
    return gp_sysroot_allows(path, R_OK);
}

int gp_evidence_gpus(const char *pci_bus_id, int *index)
{
    DIR *folder = gp_sysroot_list(GPU_FOLDER);
    int count = 0;
    int before = 0;
    bool found = false;

    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' || !may_open_gpu(entry->d_name))
            continue;
        int order = strcasecmp(entry->d_name, pci_bus_id);
        count++;
        before += order < 0;
        found |= order == 0;
    }
    if (folder)
        closedir(folder);
    *index = found ? before : -1;
    return count;
}

gp_install gp_evidence_install(void)
{
    gp_install install = {
        .driver = gp_driver_library(),
        .visible_devices = getenv("CUDA_VISIBLE_DEVICES"),
    };
    const char *file = install.driver.path ? strrchr(install.driver.path, '/') : NULL;
    char version[256];
    int unused;

    gp_sysroot_read("/proc/driver/nvidia/version", version, sizeof version);
    find_release(version, install.module_release, sizeof install.module_release);
    find_release(file ? file : "", install.library_release, sizeof install.library_release);
    if (install.visible_devices)
        install.gpus = gp_evidence_gpus("", &unused);
    install.lacks_device_file = gp_sysroot_allows("/dev", X_OK);
    for (size_t i = 0; install.lacks_device_file && i < GP_COUNT_OF(device_files); i++)
        install.lacks_device_file = !gp_sysroot_allows(device_files[i], R_OK);
    return install;
}

static gp_platform gather_platform(void)
{
    gp_platform platform = {0};
    char kernel[256];

    if (getenv("KUBERNETES_SERVICE_HOST") ||
        gp_sysroot_allows("/var/run/secrets/kubernetes.io", F_OK))
        platform.container = GP_CONTAINER_KUBERNETES;
    else if (gp_sysroot_allows("/run/.containerenv", F_OK))
        platform.container = GP_CONTAINER_PODMAN;
    else if (gp_sysroot_allows("/.dockerenv", F_OK))
        platform.container = GP_CONTAINER_DOCKER;

    gp_sysroot_read("/proc/sys/kernel/osrelease", kernel, sizeof kernel);
    platform.wsl = strcasestr(kernel, "microsoft") || gp_sysroot_allows("/dev/dxg", F_OK);

    /* gVisor's kernel always claims this date of build. */
    platform.gvisor = gp_sysroot_mentions("/proc/version", "Sun Jan 10 15:06:54 PST 2016");
    return platform;
}

static gp_answer answer(bool yes)
{
    return yes ? GP_YES : GP_NO;
}

/* The second number of a line. */
static unsigned long second_number(const char *line, char **rest)
{
    strtoul(line, rest, 10);
    return strtoul(*rest, rest, 10);
}

static void gather_profiler_device(gp_rights *rights)
{
    char contents[256];
    char path[64];

    gp_sysroot_read("/proc/driver/nvidia/capabilities/profiler-device", contents, sizeof contents);

    const char *minor = gp_sysroot_field(contents, "DeviceFileMinor");
    if (!minor)
        return;
    rights->profiler_device_minor = (unsigned)strtoul(minor, NULL, 10);
    snprintf(path, sizeof path, "/dev/nvidia-caps/nvidia-cap%u", rights->profiler_device_minor);
    rights->reads_profiler_device = answer(gp_sysroot_allows(path, R_OK));
}

static gp_rights gather_rights(void)
{
    gp_rights rights = {.user = geteuid()};
    char contents[4096];
    const char *field;
    char *rest;

    gp_sysroot_read("/proc/driver/nvidia/params", contents, sizeof contents);
    field = gp_sysroot_field(contents, "RmProfilingAdminOnly");
    if (field)
        rights.admin_only = answer(strtoul(field, NULL, 10) != 0);

    gp_sysroot_read("/proc/self/status", contents, sizeof contents);
    field = gp_sysroot_field(contents, "Uid");
    if (field)
        rights.user = (unsigned)second_number(field, &rest);
    field = gp_sysroot_field(contents, "CapEff");
    if (field) {
        uint64_t capabilities = strtoull(field, NULL, 16);
        rights.sys_admin = answer(capabilities >> CAP_SYS_ADMIN & 1);
        rights.perfmon = capabilities >> CAP_PERFMON & 1;
    }

    /* The host's own namespace maps every user to itself. */
    if (gp_sysroot_read("/proc/self/uid_map", contents, sizeof contents))
        rights.user_namespace =
            second_number(contents, &rest) != 0 || strtoul(rest, NULL, 10) != UINT32_MAX;
    gather_profiler_device(&rights);
    return rights;
}

static gp_launcher gather_launcher(void)
{
    for (size_t i = 0; i < GP_COUNT_OF(launchers); i++) {
        gp_launcher launcher = launchers[i];

        launcher.value = getenv(launcher.variable);
        if (launcher.value && *launcher.value)
            return launcher;
    }
    return (gp_launcher){0};
}

static void gather_devices(gp_evidence *evidence, int failed_device)
{
    bool alike = true;

    for (const gp_device *device; (device = gp_device_get(evidence->device_count));) {
        evidence->devices[evidence->device_count] = device;
        evidence->physical_indices[evidence->device_count++] =
            gp_diagnose_physical_index(device->ordinal);
        alike = alike && strcmp(device->name, evidence->devices[0]->name) == 0;
    }
    evidence->device =
        failed_device < 0 && alike ? evidence->devices[0] : gp_device_get(failed_device);
}

void gp_evidence_gather(gp_evidence *evidence, const gp_cuda_error *error)
{
    *evidence = (gp_evidence){
        .install = gp_evidence_install(),
        .cupti = gp_cupti_library(),
        .platform = gather_platform(),
        .rights = gather_rights(),
        .launcher = gather_launcher(),
        .initialized = gp_driver_is_initialized(),
    };
    gather_devices(evidence, error->device);
    if (!gp_cuda_error_is_of_counters(error))
        return;
    if (evidence->device)
        evidence->limits = gp_device_counter_limits(evidence->device->ordinal);
    if (error->code == GP_CUPTI_BUSY)
        evidence->holder = gp_evidence_holder();
}
