#include "options/option_table.h"

#include "metrics/engine.h"
#include "options/job.h"
#include "options/quantities.h"
#include "ranges/nvtx_switch.h"
#include "select/selector.h"

static gpuprof_status check_range_filter(const char *expression)
{
    gpuprof_status status = gp_check_range_expression(expression);

    /* If another tool has NVTX our own ranges still work, and a finding will say what does not. */
    if (status == GPUPROF_OK)
        (void)gp_nvtx_enable();
    return status;
}

static gpuprof_status parse_interval(const char *text, uint64_t *nanoseconds)
{
    if (gp_parse_time(text, 1, 1e3, 1e9, nanoseconds))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "sample_interval takes a time from 1us to 1s with its unit, such as \"10us\" or "
                   "\"0.5ms\", but got \"%.200s\".",
                   text);
}

static gpuprof_status parse_wait(const char *text, uint64_t *nanoseconds)
{
    if (gp_parse_time(text, 1, 1e6, 86400e9, nanoseconds))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "max_wait takes a time from 1ms to 86400s with its unit, such as \"30s\" or "
                   "\"100ms\", but got \"%.200s\".",
                   text);
}

static gpuprof_status check_steps(const char *item)
{
    gp_number_span span;

    if (gp_parse_span(item, &span))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "steps takes numbers and spans, counted from 0, such as 10-12, 5,10 or 10- for "
                   "all from 10 on, but got \"%.200s\".",
                   item);
}

static gpuprof_status check_step_range(const char *pattern)
{
    gpuprof_status status = gp_check_kernel_pattern(pattern);

    if (status == GPUPROF_OK)
        (void)gp_nvtx_enable();
    return status;
}

static gpuprof_status parse_delay(const char *text, uint64_t *nanoseconds)
{
    return gp_parse_seconds("delay", text, true, nanoseconds);
}

static gpuprof_status parse_duration(const char *text, uint64_t *nanoseconds)
{
    return gp_parse_seconds("duration", text, false, nanoseconds);
}

static gpuprof_status parse_budget(const char *text, uint64_t *nanoseconds)
{
    return gp_parse_seconds("budget", text, false, nanoseconds);
}

#define OPTION(option_name, kind, field, text, ...)                         \
    {                                                                       \
        .name = (option_name), .type = GPUPROF_OPTION_##kind,               \
        .offset = offsetof(gp_settings, field), .help = (text), __VA_ARGS__ \
    }

/* clang-format off */
const gp_option_row gp_option_rows[GP_OPTION_COUNT] = {
    OPTION("metrics", LIST, metrics,
           "What to measure besides the duration: portable names, sets or PerfWorks names.",
           .split = gp_metrics_split, .check = gp_check_metric),
    OPTION("mode", CHOICE, chosen_mode,
           "How to measure. Unless it is set: source with source_counts, sampled if there is a sample_interval, exact if a metric needs a counter, else trace.",
           .list_choices = gp_mode_names),
    OPTION("replay", CHOICE, replay,
           "How exact mode gets several passes: by running each kernel again, from the program's "
           "own steps, or not at all.",
           .choices = "kernel,steps,never", .default_value = "kernel"),
    OPTION("kernels", PATTERNS, criteria.kernels,
           "Measure only these kernels: a whole name, a glob, or regex: and an expression.",
           .check = gp_check_kernel_pattern),
    OPTION("exclude_kernels", PATTERNS, criteria.exclude_kernels,
           "Leave out these kernels, written as for kernels.",
           .check = gp_check_kernel_pattern),
    OPTION("kernel_name_base", CHOICE, criteria.kernel_name_base,
           "Which of a kernel's names the patterns are matched against.",
           .choices = "function,demangled,mangled", .default_value = "function"),
    OPTION("nvtx_include", PATTERNS, criteria.nvtx_include,
           "Measure only launches inside ranges that match this expression, NVTX's or our own.",
           .check = check_range_filter),
    OPTION("nvtx_exclude", PATTERNS, criteria.nvtx_exclude,
           "Leave out launches inside ranges that match this expression.",
           .check = check_range_filter),
    OPTION("range_scope", CHOICE, thread_scope,
           "Whether the ranges of the thread that starts the capture cover other threads too.",
           .choices = "process,thread", .default_value = "process"),
    OPTION("launch_skip", NUMBER, criteria.launch_skip,
           "Skip this many launches that match the filters.",
           .default_value = "0"),
    OPTION("launch_count", NUMBER, criteria.launch_count,
           "Measure at most this many launches; 0 for all.",
           .default_value = "0"),
    OPTION("launch_skip_before_match", NUMBER, criteria.launch_skip_before_match,
           "Skip this many launches of any kind, before any filter applies.",
           .default_value = "0"),
    OPTION("per_kernel_limit", NUMBER, criteria.per_kernel_limit,
           "Measure at most this many launches of each kernel and launch shape; 0 for all.",
           .default_value = "0"),
    OPTION("devices", LIST, criteria.devices,
           "Measure only on these devices: CUDA ordinals, after CUDA_VISIBLE_DEVICES, or UUIDs.",
           .check = gp_check_device),
    OPTION("ranks", LIST, ranks,
           "Capture only in these processes of a job, such as 0 or 0,4-7.",
           .check = gp_check_ranks),
    OPTION("cache", CHOICE, cold,
           "Whether L2 is evicted before each launch, or under measure before each run. Kernel "
           "replay is always cold.",
           .choices = "warm,cold", .default_value = "warm"),
    OPTION("sample_interval", TEXT, sample_interval_ns,
           "The time between samples, such as 20us. Unless it is set: the shortest that can be "
           "kept up, some 250us for the overview; in source mode 8,192 cycles.",
           .parse = parse_interval),
    OPTION("max_launches", NUMBER, max_launches,
           "Keep this many launches, copies and range calls one by one. Totals count all.",
           .default_value = "1000000"),
    OPTION("take_over", FLAG, take_over,
           "Detach another tool that holds or has damaged CUPTI, and spoil whatever it is "
           "recording.",
           .default_value = "off"),
    OPTION("output", TEXT, output,
           "Save the report here at stop. %r stands for the rank, %p the process and %h the host.",
           .check = gp_check_output),
    OPTION("strict", FLAG, strict,
           "Fail when the counters are refused, where the default is to trace and say why.",
           .default_value = "off"),
    OPTION("collectives", PATTERNS, collectives,
           "More kernels that wait for other GPUs and so must not be replayed, written as for "
           "kernels.",
           .check = gp_check_kernel_pattern),
    OPTION("max_wait", TEXT, max_wait_ns,
           "How long to wait for kernels that were not selected, where CUPTI needs an idle GPU.",
           .parse = parse_wait, .default_value = "2s"),
    OPTION("silent", FLAG, silent,
           "Print no notice on stderr when the program is stuck, or may soon be, because it is "
           "profiled.",
           .default_value = "off"),
    OPTION("keep", CHOICE, keeps_last,
           "Which rows stay when there are more than max_launches: the first or the last.",
           .choices = "first,last", .default_value = "first"),
    OPTION("origins", CHOICE, origins,
           "What is noted of the code behind each launch: its stack, line and operator; those and "
           "PyTorch's shapes, modules, record_function ranges and forward lines; or nothing.",
           .choices = "lines,shapes,off", .default_value = "lines"),
    OPTION("extrapolate", FLAG, extrapolate,
           "In exact mode, count only a few launches of each kernel and launch shape, and give "
           "the others their values as estimates. per_kernel_limit then says how many.",
           .default_value = "off"),
    OPTION("source_counts", FLAG, source_counts,
           "In source mode, also count instructions, divergence, sectors and shared wavefronts "
           "for each line, in the first launch of each kernel and launch shape.",
           .default_value = "off"),
    OPTION("kernel_id", TEXT, criteria.kernel_id,
           "Measure only the launches that match context:stream:[regex:]name:invocation, such as "
           "::gemm:2 for the second of gemm. An empty part matches all.",
           .check = gp_check_kernel_id),
    OPTION("profile_from_start", FLAG, profile_from_start,
           "When it is off, capture only between cudaProfilerStart and cudaProfilerStop.",
           .default_value = "on"),
    OPTION("steps", LIST, steps,
           "Capture only these steps of the program, counted from 0, such as 10-12.",
           .check = check_steps),
    OPTION("step_range", TEXT, step_range,
           "A step ends when a range ends whose name matches this, written as for kernels.",
           .check = check_step_range),
    OPTION("delay", TEXT, delay_ns,
           "Begin to capture only after this time, such as 30s.",
           .parse = parse_delay),
    OPTION("duration", TEXT, duration_ns,
           "Capture for only this long, such as 2s, from when the window first opens.",
           .parse = parse_duration),
    OPTION("analyze", FLAG, analyze,
           "Find out what to change: time, trace and count a few of the program's steps, each in "
           "the way that suits, and give one report.",
           .default_value = "off"),
    OPTION("budget", TEXT, budget_ns,
           "How long an analysis may take, from the end of its first step.",
           .parse = parse_budget, .default_value = "10s"),
};
/* clang-format on */
