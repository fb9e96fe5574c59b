/* Picks the rule that explains an error. Rules that an error code proves come before guesses. */
#include "diagnose/machine/rules.h"

#define ON(attempt) (1U << GP_ATTEMPT_##attempt)
#define ON_DRIVER (ON(LOAD_DRIVER) | ON(USE_DRIVER))
#define ON_COUNTERS (ON(COUNT) | ON(SAMPLE) | ON(SAMPLE_PCS))
#define ON_CUPTI (ON(SUBSCRIBE) | ON(TRACE) | ON_COUNTERS)

static gpuprof_cause out_of_memory(const gp_cuda_error *error, const gp_evidence *evidence,
                                   gp_finding_builder *builder)
{
    (void)evidence;
    if (error->attempt != GP_ATTEMPT_ALLOCATE && error->code != GP_CUPTI_OUT_OF_MEMORY)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "The profiler ran out of memory.");
    gp_say(&builder->fix,
           "Free some memory, or measure less at once: fewer metrics, fewer launches "
           "(launch_count, max_launches) or a longer sample_interval.");
    return GPUPROF_CAUSE_RECORDS_LOST;
}

static void unexplained(const gp_evidence *evidence, gp_finding_builder *builder)
{
    gp_say(&builder->message, "Profiling was refused, and nothing on this machine shows why.");
    if (evidence->cupti.path)
        gp_say(&builder->evidence, "CUPTI %s (%s), driver for CUDA %s.",
               gp_version(evidence->cupti.version).text, evidence->cupti.path,
               gp_version(evidence->install.driver.version).text);
    gp_say(&builder->fix,
           "`gpuprof doctor` tells whether a trivial kernel fails too. If it does, try "
           "the CUPTI that matches the driver, and look for NVRM lines in `dmesg`.");
    builder->cause = GPUPROF_CAUSE_CUPTI_FAILED;
}

static const struct {
    unsigned attempts;
    gp_rule *apply;
} rules[] = {
    {ON(REPLAY), gp_rule_pinned_writer},
    {ON_DRIVER | ON_CUPTI, gp_rule_stub_driver},
    {ON(LOAD_DRIVER), gp_rule_old_driver},
    {ON(LOAD_DRIVER) | ON(SUBSCRIBE) | ON(TRACE), gp_rule_no_driver},
    {ON(USE_DRIVER), gp_rule_driver_mismatch},
    {ON(USE_DRIVER), gp_rule_no_device},
    {ON(USE_DRIVER), gp_rule_device_memory},
    {ON(USE_DRIVER), gp_rule_cuda_error},
    {ON(LOAD_CUPTI), gp_rule_cupti_missing},
    {ON(LOAD_NVPERF), gp_rule_nvperf_missing},

    {ON(ALLOCATE) | ON_CUPTI, out_of_memory},
    {ON_CUPTI, gp_rule_other_profiler},
    {ON_CUPTI, gp_rule_permission_denied},
    {ON_CUPTI, gp_rule_device_memory},
    {ON_CUPTI, gp_rule_restricted_platform},
    {ON_CUPTI, gp_rule_unsupported_gpu},
    {ON_CUPTI, gp_rule_cupti_too_new},
    {ON_CUPTI, gp_rule_cupti_too_old},
    {ON_CUPTI, gp_rule_counters_busy},

    {ON_CUPTI, gp_rule_wsl},
    {ON_COUNTERS, gp_rule_likely_permission},
    {ON_CUPTI, gp_rule_likely_platform},
    {ON_CUPTI, gp_rule_cupti_outdated},
};

/* Quotes NVIDIA's name for the error, which is what people search for. */
static void quote_refusal(const gp_cuda_error *error, gp_text *evidence)
{
    if (error->code <= 0 || !error->call)
        return;
    gp_say(evidence, "%s returned %s (%d)", error->call,
           error->attempt == GP_ATTEMPT_USE_DRIVER ? gp_cuda_error_name(error->code)
                                                   : gp_cupti_error_name(error->code),
           error->code);
    if (error->device >= 0)
        gp_text_printf(evidence, " on device %d", error->device);
    gp_text_add(evidence, ".");
}

void gp_judge_cuda_error(const gp_cuda_error *error, const gp_evidence *evidence,
                         gp_finding_builder *builder)
{
    quote_refusal(error, &builder->evidence);
    for (size_t i = 0; !builder->cause && i < GP_COUNT_OF(rules); i++) {
        if (rules[i].attempts & 1U << error->attempt)
            builder->cause = rules[i].apply(error, evidence, builder);
    }
    if (!builder->cause)
        unexplained(evidence, builder);
}
