/* Gathering, from a root that the test fills. */
#include "diagnose/machine/evidence.h"

#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../check.h"
#include "diagnose/diagnose.h"

#define GPUS "proc/driver/nvidia/gpus/"

static gp_evidence found;

static void put(const char *path, const char *contents)
{
    char folder[256];

    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }

    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(contents, file) >= 0 && fclose(file) == 0);
}

static void gather(void)
{
    gp_evidence_gather(
        &found,
        &(gp_cuda_error){.attempt = GP_ATTEMPT_COUNT, .call = "call", .code = 26, .device = -1});
}

static void test_an_empty_root_proves_nothing(void)
{
    gather();
    CHECK(found.rights.admin_only == GP_UNKNOWN && found.rights.sys_admin == GP_UNKNOWN);
    CHECK(!found.rights.user_namespace && !found.install.lacks_device_file);
    CHECK(!found.platform.container && !found.platform.wsl && !found.platform.gvisor);
    CHECK(!found.launcher.variable && !found.holder.pid);
    CHECK(!gp_diagnose_doubts_driver());
}

static void test_install(void)
{
    put("dev/null", "");
    CHECK(gp_diagnose_doubts_driver());
    put("dev/nvidiactl", "");
    CHECK(!gp_diagnose_doubts_driver());

    put("proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build\n");
    CHECK_STRING(gp_evidence_install().module_release, "580.65.06");
}

static void test_physical_index(void)
{
    int index;

    put(GPUS "0000:db:00.0/information", "Model: \t NVIDIA H100\nDevice Minor: \t 0\n");
    put(GPUS "0000:3b:00.0/information", "Device Minor: \t 2\n");
    put(GPUS "0000:18:00.0/information", "Device Minor: \t 1\n");
    put("dev/nvidia0", "");
    put("dev/nvidia2", "");
    CHECK(gp_evidence_gpus("0000:DB:00.0", &index) == 2 && index == 1);
    CHECK(gp_evidence_gpus("0000:18:00.0", &index) == 2 && index == -1);
    put("dev/nvidia1", "");
    CHECK(gp_evidence_gpus("0000:DB:00.0", &index) == 3 && index == 2);

    setenv("CUDA_VISIBLE_DEVICES", "2", 1);
    CHECK(!gp_diagnose_doubts_driver());
    setenv("CUDA_VISIBLE_DEVICES", "3", 1);
    CHECK(gp_diagnose_doubts_driver());
}

static void test_rights(void)
{
    put("proc/driver/nvidia/params", "ResmanDebugLevel: 1\nRmProfilingAdminOnly: 0\n");
    put("proc/self/status",
        "Uid:\t5\t1000\t5\t5\nCapPrm:\tffffffffff\nCapEff:\t0000004000000000\n");
    put("proc/self/uid_map", "         0          0 4294967295\n");
    gather();
    CHECK(found.rights.admin_only == GP_NO && found.rights.user == 1000);
    CHECK(found.rights.sys_admin == GP_NO && found.rights.perfmon && !found.rights.user_namespace);

    put("proc/driver/nvidia/params", "RmProfilingAdminOnly: 1\n");
    put("proc/self/status", "CapEff:\t0000000000200000\n");
    put("proc/self/uid_map", "0 1000 1\n1 100000 65536\n");
    gather();
    CHECK(found.rights.admin_only == GP_YES && found.rights.sys_admin == GP_YES);
    CHECK(!found.rights.perfmon && found.rights.user_namespace);
}

static void test_platform(void)
{
    put("proc/sys/kernel/osrelease", "6.8.0-45-generic\n");
    put("proc/version", "Linux version 6.8.0-45-generic\n");
    put(".dockerenv", "");
    gather();
    CHECK(found.platform.container == GP_CONTAINER_DOCKER);
    CHECK(!found.platform.wsl && !found.platform.gvisor);

    put("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2\n");
    put("proc/version", "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016\n");
    setenv("KUBERNETES_SERVICE_HOST", "set", 1);
    setenv("CUDA_INJECTION64_PATH", "/lib/tool.so", 1);
    setenv("NSYS_PROFILING_SESSION_ID", "7", 1);
    gather();
    CHECK(found.platform.container == GP_CONTAINER_KUBERNETES);
    CHECK(found.platform.wsl && found.platform.gvisor);
    CHECK_CONTAINS(found.launcher.name, "nsys");
}

static void test_processes(void)
{
    char status[32];

    /* No real process has numbers this high, so none is taken for the test's own. */
    snprintf(status, sizeof status, "PPid:\t%d\n", getpid());
    put("proc/9000001/comm", "worker\n");
    put("proc/9000001/status", status);
    put("proc/9000001/maps", "0-1 r-xp /lib/libnvperf_host.so\n");
    put("proc/9000002/comm", "ncurses-app\n");
    CHECK(!gp_evidence_holder().pid);

    put("proc/9000002/maps", "0-1 r-xp /lib/libnvperf_host.so\n");
    gather();
    CHECK(found.holder.pid == 9000002 && !found.holder.release);

    put("proc/9000004/comm", "rank\n");
    put("proc/9000004/maps", "0-1 r-xp /lib/libnvperf_host.so\n1-2 rw-s /dev/nvidia-uvm\n");
    CHECK(gp_evidence_holder().pid == 9000004);

    /* Whichever of two such processes the folder lists first, the sibling is named. */
    put("proc/9000005/comm", "rank\n");
    put("proc/9000005/maps", "0-1 r-xp /lib/libnvperf_host.so\n1-2 rw-s /dev/nvidia-uvm\n");
    snprintf(status, sizeof status, "PPid:\t%d\n", getppid());
    put("proc/9000005/status", status);
    CHECK(gp_evidence_holder().pid == 9000005);
    put("proc/9000005/status", "PPid:\t9000002\n");
    put("proc/9000004/status", status);
    CHECK(gp_evidence_holder().pid == 9000004);

    put("proc/9000003/comm", "nv-hostengine\n");
    gather();
    CHECK_STRING(found.holder.name, "nv-hostengine");
    CHECK_CONTAINS(found.holder.release, "dcgmi profile --pause");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    char root[] = "/tmp/gpuprof-root-XXXXXX";

    REQUIRE(mkdtemp(root) && chdir(root) == 0 && clearenv() == 0);
    setenv("GPUPROF_SYSROOT", root, 1);
    test_an_empty_root_proves_nothing();
    test_install();
    test_physical_index();
    test_rights();
    test_platform();
    test_processes();
    CHECK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return check_result();
}
