/* A CUPTI that is missing, or does not suit the driver or the chip. */
#include "diagnose/machine/rules.h"

/* Compute capabilities, as 10 * major + minor. */
enum {
    VOLTA = 70,
    TURING = 75,
};

enum {
    CUDA_13 = 13000,
    FIRST_WITH_COUNTERS = 12060,
    MUCH_OLDER = 4, /* minor releases, such as 12.6 under a driver for 13.0 */
};

/* The first CUPTI that knows each newer chip, newest chip first. */
static const struct {
    int capability;
    int cupti;
} first_support[] = {{121, 12090}, {120, 12080}, {110, 13000}, {103, 12090}, {100, 12080}};

static int capability_of(const gp_device *device)
{
    return 10 * device->compute_major + device->compute_minor;
}

static int first_cupti_for(const gp_device *device)
{
    for (size_t i = 0; device && i < GP_COUNT_OF(first_support); i++) {
        if (capability_of(device) >= first_support[i].capability)
            return first_support[i].cupti;
    }
    return 0;
}

/* CUDA 13 dropped everything before Turing. From 13.2 on, CUPTI does nothing without a driver. */
static const char *install_command(const gp_evidence *evidence)
{
    int driver = evidence->install.driver.version;
    bool needs_12 = (driver && driver < CUDA_13) ||
                    (evidence->device && capability_of(evidence->device) < TURING);

    if (!driver && !needs_12)
        return "`pip install \"nvidia-cuda-cupti>=13,<13.2\"`";
    return needs_12 ? "`pip install -U nvidia-cuda-cupti-cu12`"
                    : "`pip install -U \"nvidia-cuda-cupti==13.*\"`";
}

static const char *conda_command(const gp_evidence *evidence)
{
    return evidence->install.driver.version
               ? "`conda install -c conda-forge cuda-cupti-dev`"
               : "`conda install -c conda-forge \"cuda-cupti-dev<13.2\"`";
}

static void say_versions(const gp_evidence *evidence, gp_text *text)
{
    gp_say(text, "CUPTI %s was loaded from %s.",
           evidence->cupti.version >= 12000 ? gp_version(evidence->cupti.version).text
                                            : "11 or older",
           evidence->cupti.path ? evidence->cupti.path : "an unknown file");
    if (evidence->install.driver.version)
        gp_say(text, "The driver is for CUDA %s.",
               gp_version(evidence->install.driver.version).text);
}

static void say_how_to_replace(const gp_evidence *evidence, gp_text *fix)
{
    gp_say(fix, "Run %s and set GPUPROF_LIBCUPTI to its libcupti.so file.",
           install_command(evidence));
    if (evidence->cupti.path && strstr(evidence->cupti.path, "-packages/"))
        gp_say(fix,
               "If PyTorch brought this copy, install a PyTorch for that CUDA version instead.");
}

gpuprof_cause gp_rule_cupti_missing(const gp_cuda_error *error, const gp_evidence *evidence,
                                    gp_finding_builder *builder)
{
    gp_say(&builder->message, "CUPTI, NVIDIA's profiling library, could not be loaded.");
    gp_say(&builder->evidence, "%s", error->detail);
    gp_say(&builder->fix,
           "Run %s or %s, or set GPUPROF_LIBCUPTI to the libcupti.so of a CUDA toolkit.",
           install_command(evidence), conda_command(evidence));
    if (!evidence->install.driver.version)
        gp_say(&builder->fix, "With no driver, as here, CUPTI must be older than 13.2.");
    return GPUPROF_CAUSE_CUPTI_MISSING;
}

gpuprof_cause gp_rule_nvperf_missing(const gp_cuda_error *error, const gp_evidence *evidence,
                                     gp_finding_builder *builder)
{
    gp_say(&builder->message, "Counters need libnvperf_host.so, which is not beside CUPTI.");
    gp_say(&builder->evidence, "%s.", error->detail);
    gp_say(&builder->fix, "With conda, run %s. Otherwise %s has both files.",
           conda_command(evidence), install_command(evidence));
    return GPUPROF_CAUSE_CUPTI_MISSING;
}

gpuprof_cause gp_rule_unsupported_gpu(const gp_cuda_error *error, const gp_evidence *evidence,
                                      gp_finding_builder *builder)
{
    const gp_device *device = evidence->device;
    const char *name = device ? device->name : "GPU";
    int capability = device ? capability_of(device) : TURING;
    bool counting = gp_cuda_error_is_of_counters(error);
    bool dropped = capability < TURING && evidence->cupti.version >= CUDA_13;

    if (error->code == GP_CUPTI_PRIVILEGES)
        return GPUPROF_CAUSE_NONE;
    if (error->code == GP_CUPTI_CMP || evidence->limits.cmp) {
        gp_say(&builder->message,
               "The %s is a mining card (CMP), which NVIDIA bars from profiling.", name);
        gp_say(&builder->fix, "No setting changes that. Use another GPU.");
    } else if (capability < VOLTA && counting) {
        gp_say(&builder->message, "The %s is too old for counters, which need Volta or later.",
               name);
        gp_say(&builder->fix, "No setting changes that. Timings (mode=\"trace\") work on it with "
                              "CUPTI 12.x.");
    } else if (dropped) {
        gp_say(&builder->message, "CUPTI 13 no longer supports the %s.", name);
        gp_say(&builder->fix, "CUPTI 12.x gives it timings%s.",
               capability < VOLTA ? ", but no counters" : " and exact counters");
    } else if (capability < TURING && error->attempt == GP_ATTEMPT_SAMPLE) {
        gp_say(&builder->message, "The %s cannot sample counters, which needs Turing or later.",
               name);
        gp_say(&builder->fix, "Use mode=\"exact\" or mode=\"trace\".");
    } else {
        return GPUPROF_CAUSE_NONE;
    }

    if (device)
        gp_say(&builder->evidence, "Its compute capability is %d.%d.", device->compute_major,
               device->compute_minor);
    if (dropped) {
        say_versions(evidence, &builder->evidence);
        say_how_to_replace(evidence, &builder->fix);
    }
    return GPUPROF_CAUSE_UNSUPPORTED_GPU;
}

gpuprof_cause gp_rule_cupti_too_new(const gp_cuda_error *error, const gp_evidence *evidence,
                                    gp_finding_builder *builder)
{
    int driver = evidence->install.driver.version;

    (void)error;
    if (!driver || evidence->cupti.version / 1000 <= driver / 1000)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "CUPTI is newer than the driver can run.");
    say_versions(evidence, &builder->evidence);
    say_how_to_replace(evidence, &builder->fix);
    gp_say(&builder->fix, "Or update the driver to one for CUDA %d.",
           evidence->cupti.version / 1000);
    return GPUPROF_CAUSE_CUPTI_MISMATCH;
}

static bool is_much_older(const gp_evidence *evidence)
{
    int cupti = evidence->cupti.version;
    int driver = evidence->install.driver.version;
    int releases = (driver / 1000 - cupti / 1000) * 10 + (driver % 1000 - cupti % 1000) / 10;

    return cupti && releases >= MUCH_OLDER;
}

gpuprof_cause gp_rule_cupti_too_old(const gp_cuda_error *error, const gp_evidence *evidence,
                                    gp_finding_builder *builder)
{
    int needed = first_cupti_for(evidence->device);

    if (evidence->cupti.version && evidence->cupti.version < needed) {
        gp_say(&builder->message, "CUPTI is too old for the %s, which needs %s or later.",
               evidence->device->name, gp_version(needed).text);
    } else if (error->code == GP_CUPTI_TOO_OLD ||
               (error->attempt == GP_ATTEMPT_SAMPLE_PCS && error->code == GP_CUPTI_NOT_COMPATIBLE &&
                evidence->cupti.version < FIRST_WITH_COUNTERS)) {
        gp_say(&builder->message, "CUPTI is too old: %s.",
               gp_cuda_error_is_of_counters(error)
                   ? "counters need 12.6.80 (CUDA 12.6 Update 2) or later"
                   : "tracing needs 12.0 or later, and counters 12.6.80");
    } else if (error->code == GP_CUPTI_CHIP_NAME) {
        gp_say(&builder->message, "CUPTI does not know this chip, so it is likely too old for it.");
    } else if (error->code == GP_CUPTI_BUSY && !evidence->holder.pid && is_much_older(evidence)) {
        gp_say(&builder->message, "The counters are said to be busy, but no other user of them is "
                                  "visible. Likely CUPTI is too old for the driver.");
    } else {
        return GPUPROF_CAUSE_NONE;
    }
    say_versions(evidence, &builder->evidence);
    say_how_to_replace(evidence, &builder->fix);
    return GPUPROF_CAUSE_CUPTI_MISMATCH;
}

gpuprof_cause gp_rule_cupti_outdated(const gp_cuda_error *error, const gp_evidence *evidence,
                                     gp_finding_builder *builder)
{
    bool is_vague = error->code == GP_CUPTI_INVALID_DEVICE || error->code == GP_CUPTI_UNKNOWN ||
                    error->code == GP_CUPTI_NOT_INITIALIZED ||
                    error->code == GP_CUPTI_NOT_SUPPORTED;

    if (evidence->limits.architecture)
        gp_say(&builder->message, "CUPTI does not support this chip. Likely it is too old for it.");
    else if (is_vague && is_much_older(evidence))
        gp_say(&builder->message, "CUPTI refused, likely because it is too old for the driver.");
    else
        return GPUPROF_CAUSE_NONE;
    say_versions(evidence, &builder->evidence);
    say_how_to_replace(evidence, &builder->fix);
    return GPUPROF_CAUSE_CUPTI_MISMATCH;
}
