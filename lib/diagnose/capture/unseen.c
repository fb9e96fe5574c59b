/* Work that ran, or may have, out of the capture's sight. */
#include "diagnose/capture/capture_check.h"

static const struct {
    const char *message;
    const char *one;
    const char *many;
    const char *evidence; /* follows the count, where there is one */
    const char *fix;
} kinds[GP_UNSEEN_KINDS] = {
    [GP_UNSEEN_CHILD_KERNELS] =
        {"Kernels that were launched from the device are not listed.", "launch", "launches",
         "ran code that is linked with the device runtime, and so can launch others. CUPTI records "
         "no such launch",
         "Exact counters, such as metrics=\"overview\", count the children as part of their "
         "parent. To "
         "list one, launch it from the host."},
    [GP_UNSEEN_DEVICE_GRAPHS] =
        {"CUDA graphs that were launched from the device are missing.", NULL, NULL,
         "A graph was instantiated for device launch, and CUPTI records no such launch",
         "To measure that graph, launch it from the host."},
    [GP_UNSEEN_LOOP_BODIES] =
        {"The loop of a CUDA graph is counted once, however often it ran.", "launch", "launches",
         "came from the body of a conditional node, such as WHILE, in a graph from before the "
         "first capture. CUPTI then records a body once for each launch of the graph",
         "Start and stop a capture once before the graph is instantiated. Every iteration is then "
         "recorded, in later captures too."},
    [GP_UNSEEN_SILENT_NODES] =
        {"If a CUDA graph has a loop, that is counted once, however often it ran.", NULL, NULL,
         "A graph from before the first capture has nodes that gave no record. This CUPTI does not "
         "tell a WHILE node, whose body it records once for each launch, from a harmless one",
         "Start and stop a capture once before the graph is instantiated. Every iteration is then "
         "recorded, in later captures too."},
    [GP_UNSEEN_CALLS] =
        {"Kernels were launched in a way that the profiler cannot follow, and are missing.",
         "kernel", "kernels",
         "ran with no launch call that CUPTI reports, so the range and the order are unknown",
         "Libraries with a private way into the driver do this. Nsight Systems may show them."},
};

static void check_kind(gp_capture_check *check, gp_unseen kind)
{
    const gp_lost_launches *unseen = &check->observed->incidents.unseen[kind];
    gp_finding_builder *builder = &check->builder;

    gp_say(&builder->message, "%s", kinds[kind].message);
    if (kinds[kind].one)
        gp_say(&builder->evidence, "%s",
               gp_counted(unseen->count, kinds[kind].one, kinds[kind].many).text);
    gp_say(&builder->evidence, "%s.", kinds[kind].evidence);
    if (unseen->first)
        gp_say(&builder->evidence, "The first is %s.", unseen->first->names[GP_NAME_FUNCTION]);
    gp_say(&builder->evidence, "Totals are marked incomplete.");
    gp_say(&builder->fix, "%s", kinds[kind].fix);
    gp_capture_check_file(check, GPUPROF_CAUSE_UNSEEN_WORK, gp_capture_check_harm(check));
}

static void check_child(gp_capture_check *check)
{
    const gp_thread *child = &check->observed->child;
    gp_finding_builder *builder = &check->builder;

    gp_say(&builder->message, "A child process uses a GPU, and its work is not in this report.");
    gp_say(&builder->evidence,
           "%s (pid %d) has a CUDA context. A capture sees only its own process, so "
           "the overall totals are marked incomplete.",
           child->name, child->id);
    gp_say(&builder->fix, "Use gpuprof run --target-processes all, or profile inside the worker "
                          "too, with %%p in the name of its output.");
    gp_capture_check_file(check, GPUPROF_CAUSE_CHILD_PROCESS, GPUPROF_SEVERITY_WARNING);
}

void gp_check_unseen(gp_capture_check *check)
{
    for (gp_unseen kind = 0; kind < GP_UNSEEN_KINDS; kind++) {
        if (check->observed->incidents.unseen[kind].count)
            check_kind(check, kind);
    }

    /* Without any launch, the finding that says so names the child. */
    if (check->observed->child.id && check->counts->seen)
        check_child(check);
}

void gp_check_untraced_transfers(gp_capture_check *check)
{
    uint64_t calls = gp_capture_check_tally(check, GP_TALLY_UNTRACED_TRANSFERS);
    gp_finding_builder *builder = &check->builder;

    /* Without any launch, the finding that says so counts the copies. */
    if (!calls || !(check->counts->seen || check->observed->is_since_snapshot))
        return;
    gp_say(&builder->message, "This report leaves out %s.",
           gp_counted(calls, "copy or memset", "copies or memsets").text);
    gp_say(&builder->evidence,
           "Only a trace records them, and none ran at the time. Exact counters exclude one.");
    gp_say(&builder->fix,
           "To see them, set mode=\"trace\" or mode=\"sampled\", which trace from the start.");
    gp_capture_check_file(check, GPUPROF_CAUSE_UNSEEN_WORK, GPUPROF_SEVERITY_INFO);
}
