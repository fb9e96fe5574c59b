/* Captures whose launches were absent, failed or got lost. */
#include "../check.h"
#include "scene.h"

static scene *begin_with_launches(void)
{
    scene *now = scene_begin();

    scene_launch("saxpy", NULL, 10);
    return now;
}

static void test_a_healthy_capture_has_no_finding(void)
{
    scene *now = begin_with_launches();

    /* None of these did any harm. */
    now->observed.forks = 4;
    now->observed.incidents.tallies[GP_TALLY_STREAM_CAPTURED_LAUNCHES] = 3;
    now->observed.nvtx = GP_NVTX_SILENT;
    now->observed.sync_error = 201;
    now->observed.incidents.failed[0] = (gp_failed_calls){"cuCtxGetDevice", NULL, 201, -1, 2};
    now->machine.rights.admin_only = GP_YES;
    now->machine.platform = (gp_platform){GP_CONTAINER_DOCKER, true, true};
    CHECK_STRING(scene_judge(), "");
}

static void test_no_launches(void)
{
    scene *now = scene_begin();

    scene_expect("error no_launches", "not on the CPU");
    now->machine.initialized = false;
    scene_expect("CUDA was never initialised", "`gpuprof doctor`");
    now->observed.forks = 2;
    scene_expect("It forked 2 children.", "profile inside the worker");
    now->observed.child = (gp_thread){.id = 77, .name = "python3"};
    scene_expect("error no_launches", "Its child python3 (pid 77) uses a GPU.");
    now->observed.incidents.tallies[GP_TALLY_STREAM_CAPTURED_LAUNCHES] = 3;
    scene_expect("error no_launches: No kernel ran", "Launch the graph");

    scene_begin()->machine.launcher = (gp_launcher){"Nsight Compute (ncu)", "VARIABLE", "1"};
    scene_expect("error other_profiler", "runs under Nsight Compute");
}

static void test_failed_launches(void)
{
    scene *now = scene_begin();

    scene_fail_launch("saxpy", 209);
    scene_expect("error launch_failed: 1 launch failed (saxpy).", "`nvcc -arch=sm_90`");
    now->observed.incidents.failed[0].code = 4242;
    scene_expect("error launch_failed", "(4242)");
    now->observed.incidents.failed[0].code = 35;
    scene_expect("error driver_broken", "cudaErrorInsufficientDriver");
    now->observed.incidents.failed[0].code = 100;
    scene_expect("error no_device", "can see no GPU");

    begin_with_launches();
    scene_fail_launch("saxpy", 9);
    scene_expect("warning launch_failed", "1024 threads");
}

static void test_failed_loads(void)
{
    scene *now = scene_begin();

    now->observed.incidents.failed[0] = (gp_failed_calls){"cuModuleLoadData", NULL, 222, 0, 2};
    scene_expect("error launch_failed: 2 loads of GPU code failed.", "-arch=sm_90");
    scene_launch("saxpy", NULL, 1);
    scene_expect("info launch_failed", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION (222)");
}

static void test_a_kernel_that_faults(void)
{
    scene *now = begin_with_launches();

    now->observed.sync_error = 700;
    scene_expect("warning launch_failed", "`compute-sanitizer`");
    scene_fail_launch("saxpy", 700);
    scene_expect("1 launch failed", "illegal address");
    scene_lose(GP_LOSS_NO_TIMESTAMP, 1);
    CHECK_CONTAINS(scene_judge(), "follows from the finding above");

    now = begin_with_launches();
    now->observed.sync_error = 700;
    now->observed.error = (gp_cuda_error){
        .attempt = GP_ATTEMPT_COUNT, .call = "cuptiRangeProfilerStop", .code = 999, .device = 0};
    scene_expect("warning launch_failed", "illegal address");
}

static void test_each_loss(void)
{
    static const char *const expected[GP_LOSSES][2] = {
        [GP_LOSS_NO_RECORD] = {"warning records_lost", "no record"},
        [GP_LOSS_NO_TIMESTAMP] = {"warning records_lost", "no time"},
        [GP_LOSS_COUNTERS] = {"warning records_lost", "counters failed"},
        [GP_LOSS_MEMORY] = {"warning records_lost", "max_launches"},
        [GP_LOSS_STREAM_CAPTURE] = {"warning graph_counters", "after the graph has been built"},
        [GP_LOSS_COLLECTIVE] = {"warning replay_unsafe", "mode=\"sampled\""},
        [GP_LOSS_GRAPH_COLLECTIVE] = {"warning replay_unsafe", "instantiated during the capture"},
        [GP_LOSS_PINNED_WRITER] = {"warning replay_unsafe", "pinned memory"},
        [GP_LOSS_DEVICE_BUSY] = {"warning device_busy", "raise max_wait"},
        [GP_LOSS_OPAQUE_LAUNCH] = {"warning unseen_work", "cuLaunchGrid"},
        [GP_LOSS_UNTRACEABLE_GRAPH] = {"warning unseen_work", "would have made them fault"},
        [GP_LOSS_REPLAY_MEMORY] = {"warning replay_unsafe", "replay=\"steps\""},
        [GP_LOSS_GRAPH_REPLAY] = {"warning graph_counters", "replay=\"steps\""},
        [GP_LOSS_NODE_UNMATCHED] = {"warning graph_counters", "beyond doubt"},
        [GP_LOSS_NODES_MISSING] = {"warning graph_counters", "some did not run"},
        [GP_LOSS_GRAPH_TOO_LARGE] = {"warning graph_counters", "fewer metrics"},
        [GP_LOSS_STEPS_DIFFER] = {"warning steps_differ", "The first is saxpy."},
        [GP_LOSS_STEPS_CUT_SHORT] = {"warning steps_differ", "p.done"},
        [GP_LOSS_STEP_TOO_LONG] = {"warning records_lost", "65,536"},
    };

    /* The last is no mishap, and the tests of source mode have it. */
    _Static_assert(GP_LOSS_PATCHED + 1 == GP_LOSSES, "each loss needs a row above");
    for (gp_loss loss = 0; loss < GP_LOSS_PATCHED; loss++) {
        begin_with_launches();
        scene_lose(loss, 3);
        scene_expect(expected[loss][0], expected[loss][1]);
        CHECK_CONTAINS(scene_judge(), "3 of 10 ");

        begin_with_launches();
        scene_lose(loss, 10);
        scene_expect("error ", expected[loss][1]);
    }
}

static void test_a_silent_cupti_is_explained(void)
{
    static const gp_device p40 = {.name = "Tesla P40", .compute_major = 6, .compute_minor = 1};

    begin_with_launches()->machine.device = &p40;
    scene_lose(GP_LOSS_NO_RECORD, 10);
    scene_expect("error unsupported_gpu", "nvidia-cuda-cupti-cu12");
}

static void test_partial_results(void)
{
    begin_with_launches()->observed.incidents.tallies[GP_TALLY_DROPPED_RECORDS] = 5;
    scene_expect("warning records_lost", "dropped 5 records");
    begin_with_launches()->observed.incidents.tallies[GP_TALLY_DROPPED_RANGES] = 1;
    scene_expect("warning records_lost", "1 range could not");
    begin_with_launches()->observed.incidents.tallies[GP_TALLY_UNPLACED_NODES] = 2;
    scene_expect("warning records_lost", "unknown for 2 nodes");
    begin_with_launches()->observed.incidents.tallies[GP_TALLY_UNSAMPLED_LAUNCHES] = 4;
    scene_expect("warning records_lost", "4 launches with timings");
    begin_with_launches()->observed.incidents.tallies[GP_TALLY_UNSAMPLED_LAUNCHES] = 10;
    scene_expect("error records_lost", "10 launches");
    begin_with_launches()->observed.incidents.tallies[GP_TALLY_GRAPHS_COUNTED] = 2;
    scene_expect("info graph_counters", "mode=\"sampled\"");
}

static void test_a_filter_cannot_see_into_a_graph(void)
{
    scene *now = scene_begin();

    REQUIRE(gp_words_add(&now->criteria.kernels, "gemm"));
    scene_launch("CUDA graph 1", NULL, 2);
    now->observed.incidents.tallies[GP_TALLY_GRAPHS_REJECTED] = 2;
    scene_expect("error graph_counters", "mode=\"sampled\"");
}

static void test_fallbacks(void)
{
    scene *now = begin_with_launches();

    now->observed.error = (gp_cuda_error){
        .attempt = GP_ATTEMPT_COUNT, .call = "cuptiRangeProfilerStart", .code = 35, .device = 0};
    scene_expect("warning permission_denied", "(35)");
    now->observed.fell_back = true;
    scene_expect("error permission_denied", GP_FELL_BACK);

    now = begin_with_launches();
    now->observed.fell_back = true;
    now->observed.metric_error = "GH100 has no such metric.";
    now->observed.metric_cause = GPUPROF_CAUSE_UNKNOWN_METRIC;
    scene_expect("error unknown_metric", "GH100 has no such metric.");
    now->observed.metric_cause = GPUPROF_CAUSE_REPLAY_UNSAFE;
    scene_expect("error replay_unsafe", "replay=\"steps\"");
}

static void test_an_empty_report_always_says_something(void)
{
    gpuprof_accounting *counts = &scene_begin()->report->accounting;

    counts->seen = counts->failed = 1;
    scene_expect("error ", "accounting");
}

int main(void)
{
    test_a_healthy_capture_has_no_finding();
    test_no_launches();
    test_failed_launches();
    test_failed_loads();
    test_a_kernel_that_faults();
    test_each_loss();
    test_a_silent_cupti_is_explained();
    test_partial_results();
    test_a_filter_cannot_see_into_a_graph();
    test_fallbacks();
    test_an_empty_report_always_says_something();
    return check_result();
}
