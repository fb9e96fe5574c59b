/* A filter that leaves nothing is named, with one that would have matched. */
#include "../check.h"
#include "scene.h"

#define SCALE_FLOAT "_ZN3ops5scaleIfEEvPT_" /* void ops::scale<float>(float*) */
#define SCALE_INT "_ZN3ops5scaleIiEEvPT_"

static void add(gp_words *option, const char *value)
{
    REQUIRE(gp_words_add(option, value));
}

static void launch_kernels(void)
{
    scene_launch("axpy_kernel", NULL, 14);
    scene_launch(SCALE_FLOAT, NULL, 2);
    scene_launch(SCALE_INT, NULL, 1);
    scene_launch("sm90_xmma_gemm_bf16_tn", NULL, 3);
}

static void test_kernel_patterns(void)
{
    static const char *const cases[][2] = {
        {"saxpy*", "Nearest: axpy_kernel (14 launches),"},
        {"saxpy*", "| Try kernels=\"axpy_kernel\" (14 launches)."},
        {"AXPY_Kernel", "Try kernels=\"axpy_kernel\""},
        {"regex:gemn", "Try kernels=\"sm90_xmma_gemm_bf16_tn\" (3 launches)."},
        {"zzz", "| Profile once without the filter"},
        {"gemm", "Try kernels=\"*gemm*\" (3 launches)."},
        {"gemm|axpy", "Try kernels=\"regex:gemm|axpy\" (17 launches)."},
        {"axpy_kernel,scale", "not split at commas"},
        {"scale<float>", "Try kernels=\"scale\" (3 launches)."},
        {"scale<float>", "\"*scale<float>*\" with kernel_name_base=\"demangled\" (2 launches)."},
        {"void ops::scale<int>(int*)", "(int*)\" with kernel_name_base=\"demangled\" (1 launch)."},
        {"ops::scael<float, 4>(float*)", "Try kernels=\"scale\" (3 launches)."},
        {SCALE_INT, "with kernel_name_base=\"mangled\" (1 launch)."},
    };

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        add(&scene_begin()->criteria.kernels, cases[i][0]);
        launch_kernels();
        scene_expect("error kernel_filter: 0 of 20 launches matched kernels=\"", cases[i][1]);
    }
}

static void test_kernel_lists(void)
{
    scene *now = scene_begin();
    add(&now->criteria.kernels, "scale");
    add(&now->criteria.kernels, "axpy_kernle");
    launch_kernels();
    scene_expect("warning kernel_filter: The kernel pattern \"axpy_kernle\"", "\"axpy_kernel\"");

    now = scene_begin();
    add(&now->criteria.kernels, "scale");
    add(&now->criteria.exclude_kernels, "s*");
    launch_kernels();
    scene_expect("error kernel_filter: exclude_kernels=\"s*\" left none", "left out is scale");
}

static void test_a_right_name_is_not_blamed(void)
{
    add(&scene_begin()->criteria.kernels, "broken");
    launch_kernels();
    scene_fail_launch("broken", 9);
    scene_expect("error launch_failed", "(broken)");

    scene *now = scene_begin();
    add(&now->criteria.kernels, "axpy_kernel");
    now->criteria.launch_skip_before_match = 15;
    launch_kernels();
    scene_expect("error launch_skip: launch_skip_before_match=15", "use launch_skip");
}

static void test_skips(void)
{
    scene *now = scene_begin();
    add(&now->criteria.kernels, "scale");
    now->criteria.launch_skip = 5;
    launch_kernels();
    scene_expect("error launch_skip: launch_skip=5", "3 of 20 launches. | Try launch_skip=2 ");

    scene_begin()->criteria.launch_skip_before_match = 50;
    launch_kernels();
    scene_expect("error launch_skip", "Try launch_skip_before_match=19 ");
}

static void test_devices(void)
{
    static const gp_device second = {.name = "NVIDIA A100", .ordinal = 1};

    scene *now = scene_begin();
    now->machine.install.visible_devices = "3";
    add(&now->criteria.devices, "3");
    launch_kernels();
    scene_expect("Physical GPU 3 is CUDA device 0 here.", "Try devices=\"0\"");

    now->machine.install.visible_devices = "GPU-a0a0";
    scene_expect("There is no CUDA device 3 here.", "Try devices=\"0\"");
    now->machine.physical_indices[0] = 3;
    scene_expect("error device_filter", "Physical GPU 3 is CUDA device 0 here.");

    now = scene_begin();
    now->machine.devices[now->machine.device_count++] = &second;
    now->machine.physical_indices[1] = now->device = 1;
    add(&now->criteria.devices, "0");
    launch_kernels();
    scene_expect("Device 0 launched nothing.", "Try devices=\"1\"");

    now = scene_begin();
    add(&now->criteria.devices, "0");
    add(&now->criteria.devices, "7");
    launch_kernels();
    scene_expect("warning device_filter", "There is no CUDA device 7 here.");
}

static void launch_in_ranges(void)
{
    gp_range_node *step = scene_range(NULL, "step");
    gp_range_node *backward = scene_range(step, "backward");
    gp_range_node *layer = scene_range(backward, "layer[0]");

    scene_range(step, "load");
    layer->label.domain = "model";
    scene_launch("gemm", scene_range(step, "aten::mm, seq = 7"), 2);
    scene_launch("gemm_grad", layer, 5);
    scene_launch("outside", NULL, 1);
}

static void test_range_expressions(void)
{
    static const char *const cases[][2] = {
        {"bakward/", "Try nvtx_include=\"backward/\" (5 launches)."},
        {"bakward/", "Nearest ranges with launches: \"step/backward\","},
        {"[backward", "Try nvtx_include=\"backward/\""},
        {"layer\\[0\\]/", "Try nvtx_include=\"model@layer\\[0\\]/\" (5 launches)."},
        {"aten::m/", "Try nvtx_include=\"regex:aten::m/\" (2 launches)."},
        {"load/", "no kernel was launched inside it"},
    };

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        add(&scene_begin()->criteria.nvtx_include, cases[i][0]);
        launch_in_ranges();
        scene_expect("error range_filter: 0 of 8 launches matched nvtx_include=", cases[i][1]);
    }
}

static void test_range_combinations(void)
{
    scene *now = scene_begin();
    add(&now->criteria.nvtx_include, "load/");
    now->observed.thread_scope = true;
    launch_in_ranges();
    scene_expect("error range_filter", "Drop range_scope=\"thread\"");

    now = scene_begin();
    add(&now->criteria.nvtx_include, "backward/");
    add(&now->criteria.nvtx_exclude, "step/");
    launch_in_ranges();
    scene_expect("error range_filter", "nvtx_exclude=\"step/\"");

    now = scene_begin();
    add(&now->criteria.nvtx_include, "backward/");
    add(&now->criteria.kernels, "gemm");
    launch_in_ranges();
    scene_expect("error range_filter", "none that the other filters select");

    now = scene_begin();
    add(&now->criteria.nvtx_include, "backward/");
    add(&now->criteria.nvtx_include, "stpe/");
    launch_in_ranges();
    scene_expect("warning range_filter", "Try nvtx_include=\"step/\" (7 launches).");
}

static void test_nvtx_too_late(void)
{
    scene *now = scene_begin();
    add(&now->criteria.nvtx_include, "backward/");
    launch_kernels();
    scene_expect("error range_filter", "No launch was inside any range.");
    now->observed.nvtx = GP_NVTX_SILENT;
    scene_expect("error nvtx_too_late", "`import gpuprof` before");
    now->observed.nvtx = GP_NVTX_OTHER_TOOL;
    scene_expect("error nvtx_too_late", "`unset NVTX_INJECTION64_PATH`");

    now = scene_begin();
    add(&now->criteria.nvtx_exclude, "warmup/");
    now->observed.nvtx = GP_NVTX_SILENT;
    launch_kernels();
    scene_expect("warning nvtx_too_late", "left nothing out");

    /* Beside ranges of our own, NVTX is a suspect only when none of them is near. */
    for (int near = 0; near < 2; near++) {
        now = scene_begin();
        add(&now->criteria.nvtx_include, near ? "bakward/" : "optimizer/");
        now->observed.nvtx = GP_NVTX_SILENT;
        launch_in_ranges();
        scene_expect("error range_filter", near ? "Try nvtx_include" : "`import gpuprof`");
        CHECK(!strstr(scene_judge(), near ? "NVTX" : "Try"));
    }
}

static void test_filters_that_match_give_no_finding(void)
{
    scene *now = scene_begin();

    add(&now->criteria.kernels, "gemm");
    add(&now->criteria.kernels, "regex:grad");
    add(&now->criteria.exclude_kernels, "nccl*");
    add(&now->criteria.nvtx_include, "step/");
    add(&now->criteria.nvtx_include, "backward/");
    add(&now->criteria.nvtx_exclude, "warmup/");
    add(&now->criteria.devices, "0");
    add(&now->criteria.devices, "GPU-a0a0");
    now->criteria.launch_skip = 1;
    now->criteria.launch_count = 2;
    now->observed.nvtx = GP_NVTX_OFF;
    launch_in_ranges();
    CHECK_STRING(scene_judge(), "");
}

int main(void)
{
    test_kernel_patterns();
    test_kernel_lists();
    test_a_right_name_is_not_blamed();
    test_skips();
    test_devices();
    test_range_expressions();
    test_range_combinations();
    test_nvtx_too_late();
    test_filters_that_match_give_no_finding();
    return check_result();
}
