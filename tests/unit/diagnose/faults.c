/* Each refusal gets its cause and its fix, and none that belongs to another. */
#include "../check.h"
#include "diagnose/diagnose.h"
#include "diagnose/judge.h"
#include "machine.h"
#include "model/names.h"

static const gp_device p40 = {.name = "Tesla P40", .compute_major = 6, .compute_minor = 1};
static const gp_device v100 = {.name = "Tesla V100", .compute_major = 7};
static const gp_device b200 = {.name = "NVIDIA B200", .compute_major = 10};

static gp_evidence machine;
static gp_text verdict;

static void judge_with(gp_attempt attempt, int code, const char *detail)
{
    gp_cuda_error fault = {.attempt = attempt, .call = "call", .code = code, .device = -1};
    gp_finding_builder builder = {0};

    snprintf(fault.detail, sizeof fault.detail, "%s", detail);
    gp_judge_cuda_error(&fault, &machine, &builder);
    CHECK(builder.message.count && builder.evidence.count && builder.fix.count);
    gp_text_clear(&verdict);
    gp_text_printf(&verdict, "[%s] %s | %s | %s", gp_name_of(&gp_cause_names, builder.cause),
                   gp_text_string(&builder.message), gp_text_string(&builder.evidence),
                   gp_text_string(&builder.fix));
    gp_finding_builder_clear(&builder);
}

static void judge(gp_attempt attempt, int code)
{
    judge_with(attempt, code, "");
}

#define SAYS(part) CHECK_CONTAINS(gp_text_string(&verdict), part)
#define NEVER_SAYS(part) \
    check_at(!strstr(verdict.items, part), __FILE__, __LINE__, "no " part, verdict.items)

static void test_a_healthy_machine_is_not_blamed(void)
{
    static const int vague_codes[] = {1, 2, 7, 15, 27, 999};

    CHECK(!gp_judge_doubts(&machine.install));
    for (gp_attempt attempt = GP_ATTEMPT_SUBSCRIBE; attempt <= GP_ATTEMPT_SAMPLE; attempt++) {
        for (size_t i = 0; i < GP_COUNT_OF(vague_codes); i++) {
            judge(attempt, vague_codes[i]);
            SAYS("[cupti_failed]");
            SAYS("libcupti.so.13");
        }
    }
}

static void test_no_driver(void)
{
    machine = (gp_evidence){0};
    judge_with(GP_ATTEMPT_LOAD_DRIVER, 0, "libcuda.so.1: cannot open");
    SAYS("[no_driver]");
    SAYS("libcuda.so.1: cannot open");
    NEVER_SAYS("docker");
    machine.platform.wsl = true;
    judge(GP_ATTEMPT_LOAD_DRIVER, 0);
    SAYS("on Windows");
    machine.platform.container = GP_CONTAINER_DOCKER;
    judge(GP_ATTEMPT_LOAD_DRIVER, 0);
    SAYS("--gpus all");

    machine.install.driver.path = "/opt/cuda/lib64/stubs/libcuda.so";
    CHECK(gp_judge_doubts(&machine.install));
    judge(GP_ATTEMPT_USE_DRIVER, 34);
    SAYS("[no_driver]");
    SAYS("Take /opt/cuda/lib64/stubs out of LD_LIBRARY_PATH");
}

static void test_driver_broken(void)
{
    machine.initialized = false;
    judge(GP_ATTEMPT_USE_DRIVER, 999);
    SAYS("[driver_broken]");
    SAYS("nvidia_uvm");
    judge(GP_ATTEMPT_USE_DRIVER, 802);
    SAYS("nvidia-fabricmanager");
    judge_with(GP_ATTEMPT_LOAD_DRIVER, 0, "it is older than CUDA 12");
    SAYS("[driver_broken] NVIDIA's driver is too old");
    machine.platform.wsl = true;
    judge(GP_ATTEMPT_USE_DRIVER, 999);
    NEVER_SAYS("modprobe");

    strcpy(machine.install.module_release, "570.86.10");
    CHECK(gp_judge_doubts(&machine.install));
    judge(GP_ATTEMPT_USE_DRIVER, 803);
    SAYS("[driver_broken]");
    SAYS("The module is 570.86.10 and the library is 580.65.06");

    machine.install.driver.path = "/opt/cuda/compat/libcuda.so.580.65.06";
    CHECK(!gp_judge_doubts(&machine.install));
}

static void test_no_device(void)
{
    static const char *const hiding[] = {"", "-1", "2", "none", "\"0\""};
    static const char *const showing[] = {"0", "1,0", "1,-1", "GPU-a0", "MIG-a0"};

    machine.initialized = false;
    machine.install.gpus = 2;
    for (size_t i = 0; i < GP_COUNT_OF(hiding); i++) {
        machine.install.visible_devices = showing[i];
        CHECK(!gp_judge_doubts(&machine.install));
        machine.install.visible_devices = hiding[i];
        CHECK(gp_judge_doubts(&machine.install));
    }
    machine.install.visible_devices = "";
    judge(GP_ATTEMPT_USE_DRIVER, 100);
    SAYS("[no_device]");
    SAYS("CUDA_VISIBLE_DEVICES is \"\"");

    machine.install.visible_devices = NULL;
    machine.install.lacks_device_file = true;
    machine.platform.container = GP_CONTAINER_KUBERNETES;
    CHECK(gp_judge_doubts(&machine.install));
    judge(GP_ATTEMPT_USE_DRIVER, 100);
    SAYS("nvidia.com/gpu: 1");
    NEVER_SAYS("CUDA_VISIBLE_DEVICES");
}

static void test_cupti_missing(void)
{
    judge_with(GP_ATTEMPT_LOAD_CUPTI, 0, "/a/libcupti.so.13: no such file");
    SAYS("[cupti_missing]");
    SAYS("/a/libcupti.so.13: no such file");
    SAYS("nvidia-cuda-cupti==13.*");
    machine.install.driver.version = 12080;
    judge_with(GP_ATTEMPT_LOAD_NVPERF, 0, "no such file");
    SAYS("[cupti_missing] Counters need libnvperf_host.so");
    SAYS("nvidia-cuda-cupti-cu12");

    machine.install.driver.version = 0;
    judge_with(GP_ATTEMPT_LOAD_CUPTI, 0, "this CUPTI (13.2 or later) needs a driver");
    SAYS("nvidia-cuda-cupti>=13,<13.2");
    SAYS("cuda-cupti-dev<13.2");
    NEVER_SAYS("13.*");
}

static void test_cupti_mismatch(void)
{
    machine.install.driver.version = 12080;
    judge(GP_ATTEMPT_SUBSCRIBE, 15);
    SAYS("[cupti_mismatch] CUPTI is newer");
    SAYS("CUPTI 13.0 was loaded from /opt/cuda/lib64/libcupti.so.13. The driver is for CUDA 12.8.");
    SAYS("nvidia-cuda-cupti-cu12");

    machine.cupti.version = 12040;
    judge(GP_ATTEMPT_COUNT, GP_CUPTI_TOO_OLD);
    SAYS("[cupti_mismatch] CUPTI is too old: counters need 12.6.80");

    machine.cupti.version = 12060;
    machine.install.driver.version = 13000;
    judge(GP_ATTEMPT_COUNT, 999);
    SAYS("[cupti_mismatch] CUPTI refused, likely");
    machine.device = &b200;
    judge(GP_ATTEMPT_TRACE, 2);
    SAYS("[cupti_mismatch] CUPTI is too old for the NVIDIA B200, which needs 12.8");
}

static void test_permission_denied(void)
{
    machine.rights.admin_only = GP_YES;
    judge(GP_ATTEMPT_COUNT, 999);
    SAYS("[permission_denied] The counters were refused, likely");
    judge(GP_ATTEMPT_TRACE, 999);
    SAYS("[cupti_failed]");

    /* CUPTI may call a chip unsupported when it is only not allowed to look at it. */
    machine.device = &v100;
    machine.cupti.version = 12060;
    machine.limits.architecture = true;
    judge(GP_ATTEMPT_COUNT, 35);
    SAYS("[permission_denied]");
    SAYS("RmProfilingAdminOnly is 1");
    SAYS("NVreg_RestrictProfilingToAdminUsers=0");
    SAYS("with sudo");
    NEVER_SAYS("support");
    NEVER_SAYS("container");
}

static void test_permission_in_containers(void)
{
    machine.platform.container = GP_CONTAINER_DOCKER;
    judge(GP_ATTEMPT_COUNT, 35);
    SAYS("`--cap-add PERFMON --user root`");
    NEVER_SAYS("with sudo");

    machine.rights.user = 0;
    strcpy(machine.install.module_release, "550.54.15");
    judge(GP_ATTEMPT_COUNT, 35);
    SAYS("`--cap-add SYS_ADMIN`");

    machine.platform.container = GP_CONTAINER_KUBERNETES;
    judge(GP_ATTEMPT_COUNT, 35);
    SAYS("`securityContext: {capabilities: {add: [SYS_ADMIN]}}`");

    machine.platform.container = GP_CONTAINER_PODMAN;
    machine.rights.user_namespace = true;
    judge(GP_ATTEMPT_COUNT, 35);
    SAYS("rootless");
    SAYS("on the host");
    NEVER_SAYS("--cap-add");
}

static void test_counters_busy(void)
{
    machine.cupti.version = 12080;
    judge(GP_ATTEMPT_COUNT, 26);
    SAYS("[counters_busy]");
    SAYS("No holder is visible");
    NEVER_SAYS("DCGM");

    machine.cupti.version = 12060;
    judge(GP_ATTEMPT_COUNT, 26);
    SAYS("[cupti_mismatch]");
    NEVER_SAYS("DCGM");

    machine.holder = (gp_process){41, "nv-hostengine", "Pause DCGM."};
    judge(GP_ATTEMPT_SAMPLE, 26);
    SAYS("[counters_busy]");
    SAYS("nv-hostengine (pid 41)");
    SAYS("Pause DCGM.");
}

static void test_other_profiler(void)
{
    judge_with(GP_ATTEMPT_SUBSCRIBE, 39, "Kineto");
    SAYS("[other_profiler] Kineto is attached");
    SAYS("take_over");

    machine.launcher = (gp_launcher){NULL, "CUDA_INJECTION64_PATH", "/lib/tool.so"};
    judge(GP_ATTEMPT_SUBSCRIBE, 39);
    SAYS("/lib/tool.so");
    judge(GP_ATTEMPT_COUNT, 35);
    SAYS("[permission_denied]");

    machine.launcher.name = "Nsight Systems (nsys)";
    judge(GP_ATTEMPT_TRACE, 999);
    SAYS("[other_profiler] This process runs under Nsight Systems");
}

static void test_unsupported_gpu(void)
{
    judge(GP_ATTEMPT_COUNT, 42);
    SAYS("[unsupported_gpu]");
    SAYS("CMP");

    machine.device = &v100;
    judge(GP_ATTEMPT_COUNT, 46);
    SAYS("[unsupported_gpu] CUPTI 13 no longer supports the Tesla V100.");
    SAYS("nvidia-cuda-cupti-cu12");
    machine.cupti.version = 12090;
    judge(GP_ATTEMPT_SAMPLE, 27);
    SAYS("[unsupported_gpu] The Tesla V100 cannot sample");
    judge(GP_ATTEMPT_COUNT, 999);
    SAYS("[cupti_failed]");

    /* Neither a newer CUPTI nor root would help. */
    machine.device = &p40;
    machine.rights.admin_only = GP_YES;
    machine.cupti.version = 12040;
    judge(GP_ATTEMPT_COUNT, GP_CUPTI_TOO_OLD);
    SAYS("[unsupported_gpu] The Tesla P40 is too old for counters");
    judge(GP_ATTEMPT_COUNT, 999);
    SAYS("[unsupported_gpu]");
    SAYS("mode=\"trace\"");
}

static void test_restricted_platform(void)
{
    static const gp_device client = {.name = "NVIDIA H100", .compute_major = 9, .mps = 1};
    static const struct {
        int code;
        const char *obstacle;
    } codes[] = {{33, "vGPU"}, {40, "vGPU"}, {41, "confidential"}, {43, "MIG"}, {44, "SLI"}};

    for (size_t i = 0; i < GP_COUNT_OF(codes); i++) {
        judge(GP_ATTEMPT_COUNT, codes[i].code);
        SAYS("[restricted_platform]");
        SAYS(codes[i].obstacle);
    }
    machine.platform.gvisor = true;
    judge(GP_ATTEMPT_COUNT, 999);
    SAYS("likely because the process is in a gVisor");
    judge(GP_ATTEMPT_COUNT, 26);
    SAYS("[counters_busy]");
    machine.device = &client;
    judge(GP_ATTEMPT_COUNT, 27);
    SAYS("likely because the process is a client of MPS");
    machine.limits.vgpu = true;
    judge(GP_ATTEMPT_COUNT, 999);
    SAYS("enable_profiling=1");
}

static void test_wsl(void)
{
    static const int codes[] = {35, 45, 999};

    machine.platform = (gp_platform){.container = GP_CONTAINER_DOCKER, .wsl = true};
    machine.rights.sys_admin = GP_YES;
    for (size_t i = 0; i < GP_COUNT_OF(codes); i++) {
        judge(GP_ATTEMPT_COUNT, codes[i]);
        SAYS("[wsl]");
        SAYS("Manage GPU Performance Counters");
        SAYS("plain WSL2");
        NEVER_SAYS("modprobe");
        NEVER_SAYS("cap-add");
    }
}

static void test_a_finding_survives_being_an_error(void)
{
    const gpuprof_finding finding = {
        .cause = GPUPROF_CAUSE_WSL, .message = "What.", .evidence = "A\nB", .fix = "Do:\n  this"};
    gp_findings findings = {0};

    CHECK(gp_finding_fail(&finding) == GPUPROF_ERROR_UNAVAILABLE);
    CHECK_STRING(gp_error_message(), "What.\nEvidence: A\nB\nFix: Do:\n  this");
    REQUIRE(gp_findings_add_error(&findings));
    CHECK(findings.rows.items[0].cause == GPUPROF_CAUSE_WSL);
    CHECK_STRING(findings.rows.items[0].message, finding.message);
    CHECK_STRING(findings.rows.items[0].evidence, finding.evidence);
    CHECK_STRING(findings.rows.items[0].fix, finding.fix);
    gp_findings_clear(&findings);

    CHECK(gp_diagnose_fail(&(gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE}) ==
          GPUPROF_ERROR_OUT_OF_MEMORY);
}

int main(void)
{
    void (*const tests[])(void) = {
        test_a_healthy_machine_is_not_blamed,
        test_no_driver,
        test_driver_broken,
        test_no_device,
        test_cupti_missing,
        test_cupti_mismatch,
        test_permission_denied,
        test_permission_in_containers,
        test_counters_busy,
        test_other_profiler,
        test_unsupported_gpu,
        test_restricted_platform,
        test_wsl,
        test_a_finding_survives_being_an_error,
    };

    for (size_t i = 0; i < GP_COUNT_OF(tests); i++) {
        machine = healthy_machine();
        tests[i]();
    }
    gp_text_clear(&verdict);
    return check_result();
}
