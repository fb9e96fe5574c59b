/* Saving to files and loading them. A full disk or a kill must leave the old file. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../scratch.h"
#include "base/error.h"
#include "format/load.h"
#include "format/save.h"
#include "sample.h"

enum {
    LAUNCHES = 2000, /* enough for several writes */
    SIZE_LIMIT = 100000,
};

static struct disk {
    size_t room;
    bool kills; /* the process, once the room has run out */
} disk = {SIZE_MAX, false};

ssize_t __real_write(int descriptor, const void *bytes, size_t length);
ssize_t __wrap_write(int descriptor, const void *bytes, size_t length);

ssize_t __wrap_write(int descriptor, const void *bytes, size_t length)
{
    if (!disk.room && disk.kills)
        raise(SIGKILL);
    if (!disk.room) {
        errno = ENOSPC;
        return -1;
    }
    length = GP_MIN(length, disk.room);
    disk.room -= length;
    return __real_write(descriptor, bytes, length);
}

static void test_round_trip(const gpuprof_report *report)
{
    gpuprof_report *loaded;

    CHECK(gp_report_save(report, "step.json") == GPUPROF_OK);
    CHECK_CONTAINS(scratch_read("step.json"), "{\n  \"gpuprof\": {\n    \"format\": 1,");
    REQUIRE(gp_report_load("step.json", &loaded) == GPUPROF_OK);

    char *before = sample_format(report, GPUPROF_FORMAT_JSON);
    char *after = sample_format(loaded, GPUPROF_FORMAT_JSON);
    CHECK(strcmp(before, after) == 0);
    free(before);
    free(after);
    gp_report_free(loaded);
    CHECK(scratch_empty() == 1);
}

/* An event has the name of its file and not the path, so the default max_launches always loads. */
static void test_size_with_long_paths(void)
{
    char path[PATH_MAX] = "";

    memset(path, 'x', sizeof path - 1);
    path[sizeof path - NAME_MAX - 2] = '/';

    gpuprof_report *report = sample_traced_report(LAUNCHES, path);
    char *saved = sample_format(report, GPUPROF_FORMAT_JSON);

    /* The 8 GiB must hold a million each of launches, transfers, host calls and calls of ranges. */
    CHECK(strlen(saved) / LAUNCHES < (8ULL << 30) / 4000000);
    free(saved);
    gp_report_free(report);
}

static void test_other_paths(const gpuprof_report *report)
{
    gpuprof_report *loaded;

    CHECK(gp_report_save(report, "step.CSV") == GPUPROF_OK);
    CHECK(gp_report_load("step.CSV", &loaded) == GPUPROF_ERROR_BAD_REPORT);
    CHECK_CONTAINS(gp_error_message(), "\"step.CSV\" is a CSV table");
    CHECK(gp_report_save(report, "step.HTML") == GPUPROF_ERROR_INVALID_ARGUMENT);
    CHECK(gp_report_save(report, "step.json.gz") == GPUPROF_ERROR_INVALID_ARGUMENT);
    CHECK(gp_report_load("absent.json", &loaded) == GPUPROF_ERROR_IO);
    CHECK_CONTAINS(gp_error_message(), "Cannot read \"absent.json\": No such file");
    CHECK(gp_report_load(".", &loaded) == GPUPROF_ERROR_IO);

    /* These files are holes, and take no space. */
    scratch_write("large", "");
    REQUIRE(truncate("large", 7LL << 30) == 0);
    CHECK(gp_report_load("large", &loaded) == GPUPROF_ERROR_BAD_REPORT);
    CHECK_CONTAINS(gp_error_message(), "is not JSON");
    REQUIRE(truncate("large", 9LL << 30) == 0);
    CHECK(gp_report_load("large", &loaded) == GPUPROF_ERROR_BAD_REPORT);
    CHECK_CONTAINS(gp_error_message(), "larger than 8 GiB");
    CHECK(scratch_empty() == 2);
}

static void test_full_disk(const gpuprof_report *report)
{
    scratch_write("step.json", "old");
    disk.room = SIZE_LIMIT;
    CHECK(gp_report_save(report, "step.json") == GPUPROF_ERROR_IO);
    disk.room = SIZE_MAX;
    CHECK_CONTAINS(gp_error_message(), "No space left on device. Free some space");
    CHECK_STRING(scratch_read("step.json"), "old");
    CHECK(scratch_empty() == 1);
}

static void test_size_limit(const gpuprof_report *report)
{
    struct rlimit usual;

    scratch_write("step.json", "old");
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){SIZE_LIMIT, usual.rlim_max}) == 0);
    gpuprof_status status = gp_report_save(report, "step.json");
    REQUIRE(setrlimit(RLIMIT_FSIZE, &usual) == 0);

    CHECK(status == GPUPROF_ERROR_IO);
    CHECK_CONTAINS(gp_error_message(), "Cannot write \"step.json\": File too large.");
    CHECK_STRING(scratch_read("step.json"), "old");
    CHECK(scratch_empty() == 1);
}

static void test_killed(const gpuprof_report *report)
{
    int status;

    scratch_write("step.json", "old");
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (!child) {
        disk = (struct disk){SIZE_LIMIT, .kills = true};
        gp_report_save(report, "step.json");
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    CHECK_STRING(scratch_read("step.json"), "old");
    CHECK(scratch_empty() == 2);
}

int main(void)
{
    gpuprof_report *report = sample_traced_report(LAUNCHES, "/src/train.py");

    scratch_enter();
    test_round_trip(report);
    test_size_with_long_paths();
    test_other_paths(report);
    test_full_disk(report);
    test_size_limit(report);
    test_killed(report);
    scratch_leave();
    gp_report_free(report);
    return check_result();
}
