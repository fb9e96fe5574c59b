#include "analysis/idle_message.h"

static const gp_host_activity activities[] = {
    {"/torch/utils/data/dataloader.py",
     "The GPU waits while the DataLoader makes a batch. Use more workers, and keep them with "
     "persistent_workers=True.",
     .is_warm_up = false},
    {"/torch/_dynamo/convert_frame.py",
     "The GPU waits while torch.compile compiles. Warm up first; if it goes on, look for "
     "recompilations with TORCH_LOGS=recompiles.",
     .is_warm_up = true},
    {"/triton/compiler/", "The GPU waits while Triton compiles a kernel. Warm up first.",
     .is_warm_up = true},
    {"/jax/_src/compiler.py", "The GPU waits while XLA compiles. Warm up first.",
     .is_warm_up = true},
    {"<frozen importlib._bootstrap>",
     "The GPU waits while Python imports modules. Start the capture after that.",
     .is_warm_up = true},
};

static const char *const messages[GP_IDLE_KINDS] = {
    [GP_IDLE_HOST] = "The GPU waits while the host runs this line. Make it faster, or overlap it "
                     "with work on the GPU.",
    [GP_IDLE_SYNC] = "The host waits here for the GPU, which then has nothing queued. Read results "
                     "later, or less often.",
    [GP_IDLE_COPY] = "The GPU waits while the host is held up in a copy. Copy asynchronously, with "
                     "pinned memory.",
    [GP_IDLE_ALLOCATION] = "The GPU waits while the driver allocates, pins or frees memory. Reuse "
                           "the memory, or warm up first.",
    [GP_IDLE_MODULE_LOAD] = "The GPU waits while the driver loads kernels. Warm up first.",
    [GP_IDLE_LAUNCH_BOUND] = "The GPU runs these kernels faster than the host launches them. Fuse "
                             "them, or capture them in a CUDA graph.",
    [GP_IDLE_DEPENDENCY] = "This work was queued, and waited on the GPU: for its turn in a stream "
                           "or a graph, for an event, or for another process.",
    [GP_IDLE_PROFILER] = "The profiler held the program up. Without it, this time is not lost.",
};

const gp_host_activity *gp_host_activity_find(const gpuprof_report *report,
                                              const gpuprof_origin *path)
{
    const gp_host_activity *outermost = NULL;

    for (int64_t row = path->stack; row >= 0; row = report->frames.items[row].caller) {
        for (size_t i = 0; i < GP_COUNT_OF(activities); i++) {
            if (strstr(report->frames.items[row].file, activities[i].file))
                outermost = &activities[i];
        }
    }
    return outermost;
}

static void explain_host(gp_text *text, const gpuprof_report *report, const gp_idle_facts *facts)
{
    const gpuprof_origin *path = gp_report_call_path(report, facts->origin);
    const gp_host_activity *activity =
        path && facts->is_sampled ? gp_host_activity_find(report, path) : NULL;

    if (activity)
        gp_text_add(text, activity->message);
    else if (!path || !*path->location)
        gp_text_add(text, "The GPU waits while the host runs code whose line is not known.");
    else if (facts->is_sampled)
        gp_text_add(text, messages[GP_IDLE_HOST]);
    else
        gp_text_add(text, "The GPU waits for the host code that runs before the launch from here.");
}

static void explain_pageable(gp_text *text, const gpuprof_report *report,
                             const gp_idle_facts *facts)
{
    const gpuprof_origin *path = gp_report_call_path(report, facts->origin);
    double megabytes = (double)facts->pageable_bytes / 1e6;

    gp_text_printf(text, "%.*f MB of pageable memory are copied at %.1f GB/s. Pin it, and copy %s.",
                   megabytes < 10, megabytes,
                   (double)facts->pageable_bytes / (double)facts->pageable_ns,
                   path && *path->op ? "with non_blocking=True" : "asynchronously");
}

void gp_idle_message_add(gp_text *text, const gpuprof_report *report, const gp_idle_facts *facts)
{
    if (facts->kind == GP_IDLE_HOST)
        explain_host(text, report, facts);
    else if (facts->kind == GP_IDLE_COPY && facts->pageable_ns)
        explain_pageable(text, report, facts);
    else
        gp_text_add(text, messages[facts->kind]);
}
