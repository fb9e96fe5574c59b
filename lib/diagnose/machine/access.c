/* Profiling is possible here, but not for this user or not right now. */
#include <stdio.h>

#include "diagnose/machine/rules.h"

enum {
    FIRST_DRIVER_WITH_PERFMON = 565
};

static bool perfmon_suffices(const gp_evidence *evidence)
{
    return strtol(evidence->install.module_release, NULL, 10) >= FIRST_DRIVER_WITH_PERFMON;
}

static bool has_capability(const gp_evidence *evidence)
{
    return evidence->rights.sys_admin == GP_YES ||
           (evidence->rights.perfmon && perfmon_suffices(evidence));
}

/* What this user can do without changing the driver. */
static void say_how_to_gain_rights(const gp_evidence *evidence, gp_finding_builder *builder)
{
    const char *capability = perfmon_suffices(evidence) ? "PERFMON" : "SYS_ADMIN";
    gp_container container = evidence->platform.container;
    bool is_root = evidence->rights.user == 0;

    if (evidence->rights.user_namespace) {
        gp_say(&builder->evidence,
               "The process is in a user namespace, as in a rootless container.");
        gp_say(&builder->fix, "Root and capabilities in here do not count on the host.");
        return;
    }
    if (has_capability(evidence))
        return;

    if (evidence->rights.sys_admin == GP_NO)
        gp_say(&builder->evidence, "The process (user %u) lacks CAP_%s.", evidence->rights.user,
               capability);
    if (container == GP_CONTAINER_KUBERNETES)
        gp_say(&builder->fix,
               "Give the container `securityContext: {%scapabilities: {add: [%s]}}`.",
               is_root ? "" : "runAsUser: 0, ", capability);
    else if (container)
        gp_say(&builder->fix, "Start the container with `--cap-add %s%s`.", capability,
               is_root ? "" : " --user root");
    else if (!is_root)
        gp_say(&builder->fix, "If you may, run the program with sudo.");
}

/* Newer drivers let an administrator grant counters to one user, through a device file. */
static void say_how_to_grant_device(const gp_evidence *evidence, gp_finding_builder *builder)
{
    static const char capability[] = "/proc/driver/nvidia/capabilities/profiler-device";
    bool in_container = evidence->platform.container != GP_CONTAINER_NONE;
    char device[64];
    char user[16] = "USER"; /* the host knows a user of a namespace by another number */

    if (!evidence->rights.user_namespace)
        snprintf(user, sizeof user, "%u", evidence->rights.user);
    snprintf(device, sizeof device, "/dev/nvidia-caps/nvidia-cap%u",
             evidence->rights.profiler_device_minor);
    gp_say(&builder->evidence, "This user may not read %s, the driver's profiler-device.", device);
    if (in_container)
        gp_say(&builder->fix, "The container can also be given the device %s.", device);
    gp_say(&builder->fix,
           "To allow counters for this user with no reboot, an administrator runs%s "
           "`nvidia-modprobe -f %s`, `setfacl -m u:%s:r %s` and `echo 'DeviceFileModify: 0' > %s`.",
           in_container ? " on the host" : "", capability, user, device, capability);
}

static gpuprof_cause deny(const gp_cuda_error *error, const gp_evidence *evidence,
                          gp_finding_builder *builder)
{
    if (evidence->rights.admin_only)
        gp_say(&builder->evidence, "RmProfilingAdminOnly is %d in /proc/driver/nvidia/params.",
               evidence->rights.admin_only == GP_YES);
    say_how_to_gain_rights(evidence, builder);
    if (evidence->rights.reads_profiler_device == GP_NO)
        say_how_to_grant_device(evidence, builder);
    if (gp_cuda_error_is_of_counters(error))
        gp_say(&builder->fix, "Timings (mode=\"trace\") need no permission.");
    gp_say(&builder->fix,
           "To allow counters for all users, an administrator runs this%s and reboots:\n"
           "  echo 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' | "
           "sudo tee /etc/modprobe.d/nvidia-profiling.conf\n"
           "  sudo update-initramfs -u || sudo dracut -f",
           evidence->platform.container ? " on the host" : "");
    return GPUPROF_CAUSE_PERMISSION_DENIED;
}

gpuprof_cause gp_rule_permission_denied(const gp_cuda_error *error, const gp_evidence *evidence,
                                        gp_finding_builder *builder)
{
    if (error->code != GP_CUPTI_PRIVILEGES || evidence->platform.wsl)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "This user may not read the GPU's counters (ERR_NVGPUCTRPERM).");
    return deny(error, evidence, builder);
}

gpuprof_cause gp_rule_likely_permission(const gp_cuda_error *error, const gp_evidence *evidence,
                                        gp_finding_builder *builder)
{
    const gp_rights *rights = &evidence->rights;
    bool lacks_rights =
        rights->user_namespace || (rights->sys_admin == GP_NO && !has_capability(evidence));

    if (error->code != GP_CUPTI_UNKNOWN || rights->admin_only != GP_YES || !lacks_rights)
        return GPUPROF_CAUSE_NONE;
    if (rights->reads_profiler_device == GP_YES)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "The counters were refused, likely because only administrators may "
                              "read them here (ERR_NVGPUCTRPERM).");
    return deny(error, evidence, builder);
}

gpuprof_cause gp_rule_other_profiler(const gp_cuda_error *error, const gp_evidence *evidence,
                                     gp_finding_builder *builder)
{
    const gp_launcher *launcher = &evidence->launcher;
    bool is_taken = error->code == GP_CUPTI_SUBSCRIBED || error->code == GP_CUPTI_OLD_API_IN_USE;

    if (!is_taken && (!launcher->name || error->code == GP_CUPTI_TOO_OLD))
        return GPUPROF_CAUSE_NONE;

    if (is_taken && *error->detail)
        gp_say(&builder->evidence, "CUPTI names its subscriber \"%s\".", error->detail);
    if (launcher->variable)
        gp_say(&builder->evidence, "%s is \"%s\".", launcher->variable, launcher->value);

    if (launcher->name) {
        gp_say(&builder->message,
               "This process runs under %s, and only one tool can profile it at a time.",
               launcher->name);
        gp_say(&builder->fix, "Start the program directly: gpuprof needs no launcher.");
        return GPUPROF_CAUSE_OTHER_PROFILER;
    }
    gp_say(&builder->message, "%s is attached to this process, and CUPTI serves one at a time.",
           *error->detail ? error->detail : "Another profiler");
    if (launcher->variable)
        gp_say(&builder->fix, "If it is the injected library, run `unset %s`.", launcher->variable);
    gp_say(&builder->fix, "Stop it, or set the option take_over to detach it. Some, such as "
                          "torch.profiler, stay attached after they have finished.");
    return GPUPROF_CAUSE_OTHER_PROFILER;
}

gpuprof_cause gp_rule_counters_busy(const gp_cuda_error *error, const gp_evidence *evidence,
                                    gp_finding_builder *builder)
{
    const gp_process *holder = &evidence->holder;

    if (error->code != GP_CUPTI_BUSY)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "The GPU's counters serve one user at a time, and are taken");
    if (error->orphaned) {
        gp_text_add(&builder->message, " by a context that no longer exists.");
        gp_say(&builder->evidence,
               "The device was reset while a profiler kept them between captures.");
        gp_say(&builder->fix, "Restart the process, and free the profiler or call gpuprof_detach() "
                              "before cudaDeviceReset().");
        return GPUPROF_CAUSE_COUNTERS_BUSY;
    }
    if (holder->pid) {
        gp_text_printf(&builder->message, ", likely by %s (pid %d).", holder->name, holder->pid);
        gp_say(&builder->evidence, "That process %s.",
               holder->release ? "is known to use them" : "has NVIDIA's counter library loaded");
    } else {
        gp_text_add(&builder->message, ".");
        gp_say(&builder->evidence,
               "No holder is visible from here. It may be another user's process, "
               "or run on the host or in another container.");
    }
    gp_say(&builder->fix, "%s",
           holder->release ? holder->release
                           : "Wait until the other profiler has finished, or use another GPU. A "
                             "gpuprof profiler holds them until it is closed or freed.");
    gp_say(&builder->fix, "Timings (mode=\"trace\") work meanwhile.");
    return GPUPROF_CAUSE_COUNTERS_BUSY;
}
