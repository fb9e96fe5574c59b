/* Notices work that can launch more from the device. No mode sees such launches. */
#ifndef GP_COLLECT_DEVICE_LAUNCHES_H
#define GP_COLLECT_DEVICE_LAUNCHES_H

#include "cuda/device_runtime.h"
#include "cuda/graph.h"
#include "record/recorder.h"

/* For a CUgraphExec that is made or launched. */
static inline void gp_device_launches_check_graph(gp_recorder *recorder, void *executable)
{
    if (gp_graph_exec_is_for_device(executable))
        gp_recorder_note_unseen(recorder, GP_UNSEEN_DEVICE_GRAPHS, 1, NULL);
}

/* Before every call that runs now. */
static inline void gp_device_launches_check(gp_recorder *recorder, const gp_call *call)
{
    if (call->work == GP_WORK_KERNEL && gp_kernel_has_device_runtime(call->target)) {
        gp_recorder_note_unseen(recorder, GP_UNSEEN_CHILD_KERNELS, 1, call->symbol);
    } else if (call->work == GP_WORK_GRAPH) {
        gp_recorder_tally(recorder, GP_TALLY_GRAPH_LAUNCHES, 1);
        gp_device_launches_check_graph(recorder, call->target);
    }
}

#endif
