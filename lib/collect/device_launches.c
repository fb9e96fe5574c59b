/* Notices work that can launch more from the device. CUPTI has no record of such launches. */
#include "collect/collector.h"
#include "cuda/device_runtime.h"

static gpuprof_status create(const gp_collector_spec *spec, void **recorder)
{
    *recorder = spec->recorder;
    return GPUPROF_OK;
}

static void check_graph(gp_recorder *recorder, void *executable)
{
    if (gp_graph_exec_is_for_device(executable))
        gp_recorder_note_unseen(recorder, GP_UNSEEN_DEVICE_GRAPHS, 1, NULL);
}

static gp_claim before(void *recorder, gp_call *call)
{
    if (call->work == GP_WORK_KERNEL && gp_kernel_has_device_runtime(call->target))
        gp_recorder_note_unseen(recorder, GP_UNSEEN_CHILD_KERNELS, 1, call->symbol);
    if (call->work == GP_WORK_GRAPH) {
        gp_recorder_tally(recorder, GP_TALLY_GRAPH_LAUNCHES, 1);
        check_graph(recorder, call->target);
    }
    return GP_IGNORES;
}

static void notice(void *recorder, const gp_notice *notice)
{
    check_graph(recorder, notice->handle);
}

const gp_collector gp_device_launches_collector = {
    .hears = GP_ON_LAUNCH | GP_ON_GRAPH,
    .create = create,
    .before = before,
    .notice = notice,
};
