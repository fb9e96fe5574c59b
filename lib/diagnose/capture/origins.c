/* What origins and the rows of idle time lack, and why. */
#include "diagnose/capture/capture_check.h"

/* A first launch can be this late by itself, as on a GPU that another process shares. */
#define LEAST_EARLIER_WORK_NS UINT64_C(5000000)

static const struct {
    const char *message;
    const char *fix;
} obstacles[GP_ORIGIN_OBSTACLES] = {
    [GP_OBSTACLE_PYTHON] = {"Origins have no lines, since this Python's frames cannot be read.",
                            "Mark parts of the program with gpuprof.range(), or use another "
                            "interpreter. origins=\"off\" silences this."},
    [GP_OBSTACLE_TORCH] =
        {"Origins have no shapes or forward lines, since this PyTorch's operators "
         "cannot be observed.",
         "Use a newer gpuprof, or origins=\"lines\"."},
    [GP_OBSTACLE_LIMIT] = {"Some origins are incomplete, since the process has had too many.",
                           "Profile a fresh process. If the shapes keep changing, use "
                           "origins=\"lines\"."},
};

static void check_unwatched(gp_capture_check *check)
{
    const gp_criteria *criteria = check->observed->criteria;
    uint64_t nodes = gp_capture_check_tally(check, GP_TALLY_UNWATCHED_NODES);
    bool filters_ranges = criteria->nvtx_include.count || criteria->nvtx_exclude.count;
    gp_finding_builder *builder = &check->builder;

    if (!nodes || !(check->observed->wants_origins || filters_ranges))
        return;
    gp_say(&builder->message,
           "A CUDA graph was recorded unwatched, so its work has the range and the line of the "
           "graph's launch.");
    gp_say(&builder->evidence, "%s ran in such graphs.",
           gp_counted(nodes, "kernel or copy", "kernels or copies").text);
    gp_say(&builder->fix, "Call `gpuprof.watch_graphs()` before the graph is recorded, or in C "
                          "`gpuprof_watch_graphs(NULL, NULL)`.");
    gp_capture_check_file(check, GPUPROF_CAUSE_UNWATCHED_GRAPH,
                          filters_ranges ? GPUPROF_SEVERITY_WARNING : GPUPROF_SEVERITY_INFO);
}

/* Whether so much time would change how the idle time reads. */
static bool is_much(const gp_capture_check *check, uint64_t time_ns)
{
    int64_t wall_ns = check->report->capture.wall_ns;

    return wall_ns >= 0 && time_ns > (uint64_t)wall_ns / 100;
}

static void check_late_work(gp_capture_check *check)
{
    uint64_t late_ns = check->observed->late_busy_ns;
    gp_finding_builder *builder = &check->builder;

    if (!is_much(check, late_ns))
        return;
    gp_say(&builder->message, "Up to %.1f ms of work are counted as idle time.",
           (double)late_ns / 1e6);
    gp_say(&builder->evidence,
           "Its records came after more than 65,536 later ones, as those of a thread that rarely "
           "launches do. Its kernels and copies are measured all the same.");
    gp_say(&builder->fix, "Capture a shorter time, or take a snapshot now and then.");
    gp_capture_check_file(check, GPUPROF_CAUSE_UNSEEN_WORK, GPUPROF_SEVERITY_INFO);
}

static void check_earlier_work(gp_capture_check *check)
{
    uint64_t wait_ns = check->report->survey.first_wait_ns;
    gp_finding_builder *builder = &check->builder;

    if (wait_ns < LEAST_EARLIER_WORK_NS || !is_much(check, wait_ns) ||
        check->observed->is_since_snapshot)
        return;
    gp_say(&builder->message,
           "Work from before the capture was likely still running. Its time counts as idle.");
    gp_say(
        &builder->evidence,
        "The first work of the capture was queued for %.1f ms, which are listed as a dependency.",
        (double)wait_ns / 1e6);
    gp_say(&builder->fix, "Synchronise before the capture starts.");
    gp_capture_check_file(check, GPUPROF_CAUSE_UNSEEN_WORK, GPUPROF_SEVERITY_INFO);
}

void gp_check_origins(gp_capture_check *check)
{
    check_unwatched(check);
    check_late_work(check);
    check_earlier_work(check);
    for (size_t i = 0; check->counts->measured && i < GP_ORIGIN_OBSTACLES; i++) {
        if (!check->observed->origin_obstacles[i])
            continue;
        gp_say(&check->builder.message, "%s", obstacles[i].message);
        gp_say(&check->builder.evidence, "%s", check->observed->origin_obstacles[i]);
        gp_say(&check->builder.fix, "%s", obstacles[i].fix);
        gp_capture_check_file(check, GPUPROF_CAUSE_NO_ORIGINS, GPUPROF_SEVERITY_WARNING);
    }
}
