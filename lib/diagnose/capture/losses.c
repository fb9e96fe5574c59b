/* Launches that ran and were selected, but have no values or not all of them. */
#include "diagnose/capture/capture_check.h"

#define ONE_PASS "metrics that fit in one pass, as \"overview\" does"

static const struct {
    gpuprof_cause cause;
    const char *reason;
    const char *fix;
} losses[GP_LOSSES] = {
    [GP_LOSS_NO_RECORD] = {GPUPROF_CAUSE_RECORDS_LOST, "CUPTI delivered no record",
                           "Profile a shorter stretch, and no other profiler beside this one. "
                           "`gpuprof doctor` tells whether tracing works here at all."},
    [GP_LOSS_NO_TIMESTAMP] = {GPUPROF_CAUSE_RECORDS_LOST,
                              "the record has no time, as when a kernel faults or has not ended",
                              "Let the kernels finish before the capture stops, or raise max_wait. "
                              "Leave out one that is meant to stay with exclude_kernels."},
    [GP_LOSS_COUNTERS] = {GPUPROF_CAUSE_RECORDS_LOST,
                          "the counters failed, or did not line up with the launches",
                          "Select fewer launches with kernels or launch_count, or use "
                          "mode=\"sampled\". `gpuprof doctor` tells whether counters work here."},
    [GP_LOSS_MEMORY] = {GPUPROF_CAUSE_RECORDS_LOST, "the profiler ran out of memory",
                        "Lower max_launches, or profile a shorter stretch."},
    [GP_LOSS_STREAM_CAPTURE] = {GPUPROF_CAUSE_GRAPH_COUNTERS,
                                "counting would have broken the recording of a CUDA graph",
                                "Start profiling after the graph has been built, or use "
                                "mode=\"sampled\"."},
    [GP_LOSS_COLLECTIVE] = {GPUPROF_CAUSE_REPLAY_UNSAFE,
                            "replaying or waiting for a collective kernel can hang every rank",
                            "Use mode=\"sampled\", which leaves kernels as they run, or "
                            "leave such kernels out with exclude_kernels."},
    [GP_LOSS_GRAPH_COLLECTIVE] = {GPUPROF_CAUSE_REPLAY_UNSAFE,
                                  "with several GPUs in use, waiting for a CUDA graph that may "
                                  "hold a collective kernel can hang",
                                  "Use mode=\"sampled\". A graph without one is counted if it is "
                                  "instantiated during the capture."},
    [GP_LOSS_PINNED_WRITER] =
        {GPUPROF_CAUSE_REPLAY_UNSAFE,
         "kernel replay would have undone what another thread writes to pinned memory",
         "Use replay=\"steps\", mode=\"sampled\", or " ONE_PASS "."},
    [GP_LOSS_DEVICE_BUSY] =
        {GPUPROF_CAUSE_DEVICE_BUSY,
         "exact counters need an idle GPU, and other kernels were still running after max_wait",
         "Use mode=\"sampled\", which waits for nothing. If those kernels are only slow, raise "
         "max_wait."},
    [GP_LOSS_OPAQUE_LAUNCH] =
        {GPUPROF_CAUSE_UNSEEN_WORK,
         "exact counters do not cover launch calls such as cuLaunchGrid or the multi-device ones",
         "Use mode=\"sampled\", or launch with cuLaunchKernel."},
    [GP_LOSS_UNTRACEABLE_GRAPH] =
        {GPUPROF_CAUSE_UNSEEN_WORK,
         "the kernels of a CUDA graph can launch others, and tracing would have made them fault",
         "Launch those kernels outside a graph, or count the graph as a whole with " ONE_PASS "."},
    [GP_LOSS_REPLAY_MEMORY] =
        {GPUPROF_CAUSE_REPLAY_UNSAFE, "there is no room to save the GPU's memory for a replay",
         "Leave more of it free, or use mode=\"sampled\", replay=\"steps\", or " ONE_PASS "."},
    [GP_LOSS_GRAPH_REPLAY] = {GPUPROF_CAUSE_GRAPH_COUNTERS,
                              "a whole CUDA graph cannot be replayed for several passes",
                              "To count it whole, use replay=\"steps\", or " ONE_PASS "."},
    [GP_LOSS_NODE_UNMATCHED] = {GPUPROF_CAUSE_GRAPH_COUNTERS,
                                "the counters of a CUDA graph could not be matched with these "
                                "nodes beyond doubt",
                                "Use mode=\"sampled\". If the graph was changed between captures, "
                                "instantiate it anew during one."},
    [GP_LOSS_NODES_MISSING] = {GPUPROF_CAUSE_GRAPH_COUNTERS,
                               "CUPTI counted fewer kernels than a CUDA graph has, so some did not "
                               "run",
                               "That is harmless if the program disabled nodes between captures. "
                               "If it did not, distrust its results, and use mode=\"sampled\". "
                               "Later launches of the graph are taken as a whole."},
    [GP_LOSS_GRAPH_TOO_LARGE] = {GPUPROF_CAUSE_GRAPH_COUNTERS,
                                 "the counters of a CUDA graph must fit into 448 MiB and a quarter "
                                 "of the GPU's free memory",
                                 "Ask for fewer metrics, leave more memory free, or use "
                                 "mode=\"sampled\"."},
    [GP_LOSS_STEPS_DIFFER] = {GPUPROF_CAUSE_STEPS_DIFFER,
                              "the steps did not launch the same kernels in the same shapes",
                              "Warm up before the capture and keep the input's shape fixed, or use "
                              "replay=\"kernel\"."},
    [GP_LOSS_STEPS_CUT_SHORT] = {GPUPROF_CAUSE_STEPS_DIFFER,
                                 "the capture stopped before the last pass",
                                 "Call step after each iteration, and go on until the profiler is "
                                 "done: `while not p.done`. With the option steps, list one "
                                 "unbroken span that is long enough, such as `10-`."},
    [GP_LOSS_STEP_TOO_LONG] = {GPUPROF_CAUSE_RECORDS_LOST,
                               "a step may have 65,536 selected launches on a device",
                               "Call step after each iteration, or select fewer launches with "
                               "kernels or launch_count."},
};

/* A CUPTI that cannot serve this GPU or process may accept every call, and record nothing. */
static bool explain_silence(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    gp_judge_cuda_error(&(gp_cuda_error){.attempt = GP_ATTEMPT_TRACE}, check->evidence, builder);
    if (builder->cause == GPUPROF_CAUSE_CUPTI_FAILED || builder->cause == GPUPROF_CAUSE_NO_DRIVER) {
        gp_finding_builder_clear(builder);
        return false;
    }
    gp_say(&builder->evidence, "CUPTI delivered no record of %s.",
           gp_launches(check->observed->incidents.lost[GP_LOSS_NO_RECORD].count).text);
    gp_capture_check_file(check, builder->cause, GPUPROF_SEVERITY_ERROR);
    return true;
}

static void explain_ignoring(gp_finding_builder *builder)
{
    gp_say(&builder->evidence, "CUPTI reported no error. Another profiler may have taken the "
                               "records, or torch.profiler may have started while a thread was "
                               "launching, which makes CUPTI ignore that thread from then on.");
    gp_say(&builder->fix,
           "Stop the other profiler, and start the next capture with take_over, which "
           "attaches CUPTI afresh if the GPU is idle and no other thread launches "
           "graphs. If there was no other profiler, run `gpuprof doctor`.");
}

static void check_loss(gp_capture_check *check, gp_loss loss)
{
    const gp_observed *observed = check->observed;
    const gp_lost_launches *lost = &observed->incidents.lost[loss];
    gp_finding_builder *builder = &check->builder;
    bool after_fault = observed->sync_error || (observed->error.attempt && !observed->fell_back);

    if (loss == GP_LOSS_NO_RECORD && !check->counts->measured && explain_silence(check))
        return;

    gp_say(&builder->message, "No values for %" PRIu64 " of %s: %s.", lost->count,
           gp_counted(check->counts->measured + check->counts->lost, "selected launch",
                      "selected launches")
               .text,
           losses[loss].reason);
    if (lost->first)
        gp_say(&builder->evidence, "The first is %s.", lost->first->names[GP_NAME_FUNCTION]);
    if (check->report->capture.wall_ns >= 0)
        gp_say(&builder->evidence, "Work without a time counts as idle time.");
    gp_say(&builder->evidence, "Totals leave them out.");
    if (losses[loss].cause == GPUPROF_CAUSE_RECORDS_LOST && after_fault)
        gp_say(&builder->fix, "This likely follows from the finding above: fix that first.");
    else if (gp_capture_check_tally(check, GP_TALLY_PC_UNTRACED_LAUNCHES) &&
             loss == GP_LOSS_NO_RECORD)
        gp_say(&builder->fix, "See the finding device_busy.");
    else if (gp_capture_check_tally(check, GP_TALLY_IGNORED_LAUNCHES) &&
             (loss == GP_LOSS_NO_RECORD || loss == GP_LOSS_COUNTERS))
        explain_ignoring(builder);
    else
        gp_say(&builder->fix, "%s", losses[loss].fix);
    if (loss == GP_LOSS_GRAPH_REPLAY)
        gp_explain_whole_graphs(check);
    gp_capture_check_file(check, losses[loss].cause, gp_capture_check_harm(check));
}

static void check_dropped(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    if (gp_capture_check_tally(check, GP_TALLY_DROPPED_RECORDS)) {
        gp_say(
            &builder->message, "CUPTI dropped %s of kernels, copies or memsets.",
            gp_counted(gp_capture_check_tally(check, GP_TALLY_DROPPED_RECORDS), "record", "records")
                .text);
        gp_say(&builder->evidence, "It had no buffer to put them in. Totals leave them out.");
        gp_say(&builder->fix, "Profile a shorter stretch, or leave more memory free.");
        gp_capture_check_file(check, GPUPROF_CAUSE_RECORDS_LOST, GPUPROF_SEVERITY_WARNING);
    }
    if (gp_capture_check_tally(check, GP_TALLY_DROPPED_RANGES)) {
        gp_say(&builder->message, "%s could not be recorded.",
               gp_counted(gp_capture_check_tally(check, GP_TALLY_DROPPED_RANGES), "range", "ranges")
                   .text);
        gp_say(&builder->evidence,
               "They were too deep or too many, or memory ran out. Their launches "
               "count towards the range around them.");
        gp_say(&builder->fix,
               "Check that every range is ended, and keep counters out of the names.");
        gp_capture_check_file(check, GPUPROF_CAUSE_RECORDS_LOST, GPUPROF_SEVERITY_WARNING);
    }
    if (gp_capture_check_tally(check, GP_TALLY_UNPLACED_TRANSFERS)) {
        gp_say(&builder->message, "The range is unknown for %s.",
               gp_counted(gp_capture_check_tally(check, GP_TALLY_UNPLACED_TRANSFERS),
                          "copy or memset", "copies or memsets")
                   .text);
        gp_say(&builder->evidence, "Their records came after those of many thousand later calls. "
                                   "They count as outside all ranges.");
        gp_say(&builder->fix, "Profile a shorter stretch, or take snapshots, which collect the "
                              "records of quiet threads.");
        gp_capture_check_file(check, GPUPROF_CAUSE_RECORDS_LOST, GPUPROF_SEVERITY_WARNING);
    }
}

static void check_graphs(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    if (gp_capture_check_tally(check, GP_TALLY_UNPLACED_NODES)) {
        gp_say(&builder->message, "The range is unknown for %s of CUDA graphs.",
               gp_counted(gp_capture_check_tally(check, GP_TALLY_UNPLACED_NODES), "node", "nodes")
                   .text);
        gp_say(
            &builder->evidence,
            "CUPTI tied them to no launch that was seen, so the totals of ranges leave them out.");
        gp_say(&builder->fix, "Wait for the GPU before the capture starts. If that does not help, "
                              "use CUPTI 13.2 or later.");
        gp_capture_check_file(check, GPUPROF_CAUSE_RECORDS_LOST, GPUPROF_SEVERITY_WARNING);
    }
    gp_check_whole_graphs(check);
}

void gp_check_losses(gp_capture_check *check)
{
    /* Patched launches are no mishap, and source.c tells of them. */
    for (gp_loss loss = 0; loss < GP_LOSSES; loss++) {
        if (check->observed->incidents.lost[loss].count && loss != GP_LOSS_PATCHED)
            check_loss(check, loss);
    }
    check_dropped(check);
    check_graphs(check);
}
