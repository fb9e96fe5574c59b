/* What the capture did to the program, or may have, and what it held back from for that reason. */
#include "diagnose/capture/capture_check.h"
#include "diagnose/machine/rules.h"

#define WITHOUT_REPLAY \
    "replay=\"steps\", mode=\"sampled\", or metrics that fit in one pass, as \"overview\" does"

/* A kernel that waits in vain for a peer runs until its own timeout, which few set below these. */
#define LONG_BESIDE_OTHER_STREAMS_NS 1e8
#define LONG_ALONE_NS 1e9

gpuprof_cause gp_rule_pinned_writer(const gp_cuda_error *error, const gp_evidence *evidence,
                                    gp_finding_builder *builder)
{
    (void)evidence;
    gp_say(&builder->message,
           "Kernel replay was refused, because it would corrupt the program's data.");
    gp_say(&builder->evidence,
           "The thread %s fills pinned memory, as that of a DataLoader with "
           "pin_memory=True does. A replay puts such memory back as it was.",
           error->detail);
    gp_say(&builder->fix, "Use " WITHOUT_REPLAY ".");
    return GPUPROF_CAUSE_REPLAY_UNSAFE;
}

gpuprof_cause gp_rule_device_memory(const gp_cuda_error *error, const gp_evidence *evidence,
                                    gp_finding_builder *builder)
{
    (void)evidence;
    if (!error->needed_bytes)
        return GPUPROF_CAUSE_NONE;

    gp_say(&builder->message, "The GPU has too little free memory for the profiler.");
    gp_say(&builder->evidence, "It needs about %" PRIu64 " MiB, and %" PRIu64 " MiB were free.",
           error->needed_bytes >> 20, error->free_bytes >> 20);
    gp_say(&builder->fix, "Leave that much free: call torch.cuda.empty_cache() first, or lower the "
                          "share that the program reserves.");
    if (error->attempt == GP_ATTEMPT_USE_DRIVER)
        gp_say(&builder->message, "L2 was left warm.");
    else if (error->attempt == GP_ATTEMPT_COUNT)
        gp_say(&builder->fix, "mode=\"sampled\" needs no more than tracing.");
    return GPUPROF_CAUSE_DEVICE_MEMORY;
}

static void check_replay(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    if (gp_capture_check_tally(check, GP_TALLY_REPLAYS_BESIDE_RANKS)) {
        gp_say(&builder->message, "Kernels were replayed in a job of several ranks.");
        gp_say(&builder->evidence,
               "Collectives are spared by their names. Any other kernel that talks to "
               "other ranks ran several times, and what they wrote to this GPU "
               "meanwhile was undone.");
        gp_say(&builder->fix,
               "List such kernels in the option collectives, or use " WITHOUT_REPLAY ".");
        gp_capture_check_file(check, GPUPROF_CAUSE_REPLAY_UNSAFE, GPUPROF_SEVERITY_WARNING);
    }
    if (gp_capture_check_tally(check, GP_TALLY_REPLAYS_BESIDE_THREADS)) {
        gp_say(&builder->message,
               "If another thread writes to pinned memory, kernel replay may have undone that.");
        gp_say(&builder->evidence,
               "A replay puts back all memory that the GPU can reach. This process "
               "has other threads, and may have such memory.");
        gp_say(&builder->fix, "If one does, use " WITHOUT_REPLAY ".");
        gp_capture_check_file(check, GPUPROF_CAUSE_REPLAY_UNSAFE, GPUPROF_SEVERITY_INFO);
    }
}

static void check_serializing(gp_capture_check *check)
{
    const gp_observed *observed = check->observed;
    bool has_peers = gp_capture_check_tally(check, GP_TALLY_LAUNCHES_IN_OTHER_STREAMS);
    gp_finding_builder *builder = &check->builder;

    if (observed->longest_counted_ns < (has_peers ? LONG_BESIDE_OTHER_STREAMS_NS : LONG_ALONE_NS))
        return;
    gp_say(&builder->message, "%s ran alone for %" PRIu64 " ms, and held up all other work.",
           observed->longest_counted, (uint64_t)(observed->longest_counted_ns / 1e6));
    gp_say(&builder->evidence,
           "Exact counters run one kernel at a time. If this one waits for another "
           "kernel or for the host, it waited in vain, and its results may differ.");
    gp_say(&builder->fix,
           "If so, leave it and its peers out with exclude_kernels, or use mode=\"sampled\".");
    gp_capture_check_file(check, GPUPROF_CAUSE_SERIALIZED,
                          has_peers ? GPUPROF_SEVERITY_WARNING : GPUPROF_SEVERITY_INFO);
}

static void check_waits(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    if (gp_capture_check_tally(check, GP_TALLY_BROKEN_STREAM_CAPTURES)) {
        gp_say(&builder->message, "Waiting for the GPU broke the recording of a CUDA graph.");
        gp_say(&builder->evidence,
               "That stream capture began before the profiler started, and had no "
               "launch since. CUDA has no way to ask about it that does not break it.");
        gp_say(&builder->fix,
               "Start the profiler before the recording or after it. Tracing and sampling "
               "with a warm cache never break one.");
        gp_capture_check_file(check, GPUPROF_CAUSE_GRAPH_COUNTERS, GPUPROF_SEVERITY_ERROR);
    }
    if (gp_capture_check_tally(check, GP_TALLY_UNEVICTED_LAUNCHES)) {
        gp_say(
            &builder->message, "L2 was left warm %s.",
            gp_counted(gp_capture_check_tally(check, GP_TALLY_UNEVICTED_LAUNCHES), "time", "times")
                .text);
        gp_say(
            &builder->evidence,
            "Evicting it needs an idle GPU, and other kernels were still running after max_wait.");
        gp_say(&builder->fix, "Let them end first, or raise max_wait.");
        gp_capture_check_file(check, GPUPROF_CAUSE_DEVICE_BUSY, GPUPROF_SEVERITY_WARNING);
    }
}

/* Neither kind of graph can be told from a harmless one once it is instantiated. */
static void check_graph_crash(gp_capture_check *check)
{
    int error = check->observed->sync_error;
    gp_finding_builder *builder = &check->builder;

    if (!gp_capture_check_tally(check, GP_TALLY_GRAPH_LAUNCHES) ||
        (error != GP_CUDA_ILLEGAL_INSTRUCTION && error != GP_CUDA_LAUNCH_FAILED))
        return;
    gp_say(&builder->message,
           "If a CUDA graph launches work from the device, CUPTI may have caused that error.");
    gp_say(&builder->evidence, "It makes such a graph fault if that was instantiated before CUPTI "
                               "attached, or holds a kernel that launches kernels and is traced.");
    gp_say(&builder->fix,
           "Instantiate such graphs during a capture, where the profiler sees and spares them.");
    gp_capture_check_file(check, GPUPROF_CAUSE_UNSEEN_WORK, GPUPROF_SEVERITY_INFO);
}

void gp_check_interference(gp_capture_check *check)
{
    check_replay(check);
    check_serializing(check);
    check_waits(check);
    check_graph_crash(check);
}
