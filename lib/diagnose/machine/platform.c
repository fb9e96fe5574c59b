/* Virtual machines, partitions and sandboxes that stand between the process and the counters. */
#include "diagnose/machine/rules.h"

typedef struct restriction {
    const char *obstacle;
    const char *fix;
} restriction;

static const restriction vgpu = {
    "the GPU is virtual (vGPU), and profiling is not enabled for this machine",
    "The hypervisor's administrator can set the vGPU parameter `enable_profiling=1` for it."};
static const restriction confidential = {
    "the GPU is in confidential computing mode",
    "The host's administrator can switch that mode to \"devtools\" or \"off\"."};
static const restriction mig = {
    "the GPU is partitioned (MIG)",
    "Use a whole GPU. Its administrator can end the partitioning with `nvidia-smi -mig 0`."};
static const restriction sli = {
    "the GPU is part of an SLI group",
    "An administrator can turn SLI off with `nvidia-xconfig --sli=off`."};
static const restriction mps = {
    "the process is a client of MPS",
    "Run it without MPS. The daemon's owner ends that with `echo quit | nvidia-cuda-mps-control`."};
static const restriction gvisor = {
    "the process is in a gVisor sandbox, which filters calls to the driver",
    "Whoever runs the sandbox can allow profiling in it, or start the container with runc."};

static gpuprof_cause restrict_by(const restriction *reason, const char *because,
                                 gp_finding_builder *builder)
{
    if (!reason)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "Profiling was refused%s %s.", because, reason->obstacle);
    gp_say(&builder->fix, "%s", reason->fix);
    return GPUPROF_CAUSE_RESTRICTED_PLATFORM;
}

gpuprof_cause gp_rule_restricted_platform(const gp_cuda_error *error, const gp_evidence *evidence,
                                          gp_finding_builder *builder)
{
    const gp_device_limits *limits = &evidence->limits;
    const restriction *reason = NULL;

    if (error->code == GP_CUPTI_VGPU || error->code == GP_CUPTI_VGPU_PRIVILEGES || limits->vgpu)
        reason = &vgpu;
    else if (error->code == GP_CUPTI_CONFIDENTIAL || limits->confidential_computing)
        reason = &confidential;
    else if (error->code == GP_CUPTI_MIG)
        reason = &mig;
    else if (error->code == GP_CUPTI_SLI || limits->sli)
        reason = &sli;

    if (reason && (limits->vgpu || limits->confidential_computing || limits->sli))
        gp_say(&builder->evidence, "cuptiProfilerDeviceSupported names that obstacle.");
    return restrict_by(reason, ":", builder);
}

/* Profiling often works on these platforms, so they are blamed only if no other rule applies. */
gpuprof_cause gp_rule_likely_platform(const gp_cuda_error *error, const gp_evidence *evidence,
                                      gp_finding_builder *builder)
{
    const gp_device *device = evidence->device;
    const restriction *reason = NULL;

    if (error->code != GP_CUPTI_UNKNOWN && error->code != GP_CUPTI_NOT_SUPPORTED)
        return GPUPROF_CAUSE_NONE;
    if (device && strstr(device->name, " MIG "))
        reason = &mig;
    else if (device && device->mps)
        reason = &mps;
    else if (evidence->platform.gvisor)
        reason = &gvisor;
    return restrict_by(reason, ", likely because", builder);
}

gpuprof_cause gp_rule_wsl(const gp_cuda_error *error, const gp_evidence *evidence,
                          gp_finding_builder *builder)
{
    const gp_platform *platform = &evidence->platform;
    bool is_certain = error->code == GP_CUPTI_WSL || evidence->limits.wsl ||
                      (platform->wsl && error->code == GP_CUPTI_PRIVILEGES);
    bool is_vague = error->code == GP_CUPTI_UNKNOWN || error->code == GP_CUPTI_NOT_SUPPORTED;

    if (!is_certain && !(platform->wsl && is_vague))
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message,
           "This is WSL2, where Windows decides who may profile, and it %srefused.",
           is_certain ? "" : "likely ");
    if (platform->wsl)
        gp_say(&builder->evidence, "The kernel is WSL2's%s.",
               platform->container ? ", and this is a container, as under Docker Desktop" : "");
    gp_say(
        &builder->fix,
        "On Windows, open NVIDIA Control Panel, tick Desktop > Enable Developer Settings, and "
        "under Developer > Manage GPU Performance Counters allow access to all users. Then run "
        "`wsl --shutdown`. It takes Windows 11 and driver 525 or later. Rights inside Linux make "
        "no difference.");
    if (platform->container)
        gp_say(&builder->fix, "If Docker Desktop still fails, run in a plain WSL2 distribution.");
    return GPUPROF_CAUSE_WSL;
}
