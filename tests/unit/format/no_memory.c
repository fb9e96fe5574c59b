/* Fails each allocation in turn. The result is whole or an error, never a part. */
#include "../scratch.h"
#include "format/load.h"
#include "format/save.h"
#include "sample.h"

static long until_failure = -1;

void *__real_calloc(size_t count, size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__wrap_realloc(void *block, size_t size);

void *__wrap_calloc(size_t count, size_t size)
{
    return until_failure-- == 0 ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size)
{
    return until_failure-- == 0 ? NULL : __real_realloc(block, size);
}

/* Ends a round, and says whether an allocation failed in it. */
static bool has_failed(void)
{
    bool failed = until_failure < 0;

    until_failure = -1;
    return failed;
}

static void test_format(const gpuprof_report *report, gpuprof_format format)
{
    char *whole = sample_format(report, format);

    for (long round = 0, more = true; more; round++) {
        char *text = NULL;

        until_failure = round;
        gpuprof_status status = gp_report_format(report, format, &text);
        more = has_failed();
        if (status != GPUPROF_ERROR_OUT_OF_MEMORY || !more)
            CHECK_STRING(text, whole);
        free(text);
    }
    free(whole);
}

/* NULL when out of memory. */
static char *table_of_groups(const gpuprof_report *report, const char *by)
{
    gpuprof_group_query query = {.size = sizeof query, .by = by, .range = "step"};
    gpuprof_groups *groups = NULL;
    char *text = NULL;

    if (gp_groups_new(report, &query, &groups) == GPUPROF_OK)
        gp_groups_format(groups, GPUPROF_FORMAT_TABLE, &text);
    gp_groups_free(groups);
    return text;
}

static void test_groups(const gpuprof_report *report, const char *by)
{
    char *whole = table_of_groups(report, by);

    REQUIRE(whole);
    for (long round = 0, more = true; more; round++) {
        until_failure = round;
        char *text = table_of_groups(report, by);
        more = has_failed();
        if (text || !more)
            CHECK_STRING(text, whole);
        free(text);
    }
    free(whole);
}

static void test_save_and_load(const gpuprof_report *report)
{
    char *whole = sample_format(report, GPUPROF_FORMAT_JSON);

    for (long round = 0, more = true; more; round++) {
        gpuprof_report *loaded = NULL;

        until_failure = round;
        gpuprof_status saving = gp_report_save(report, "step.json");
        gpuprof_status status = saving ? saving : gp_report_load("step.json", &loaded);
        more = has_failed();
        CHECK(scratch_empty() == (saving == GPUPROF_OK));
        if (status == GPUPROF_ERROR_OUT_OF_MEMORY && more)
            continue;

        REQUIRE(status == GPUPROF_OK);
        char *again = sample_format(loaded, GPUPROF_FORMAT_JSON);
        CHECK_STRING(again, whole);
        free(again);
        gp_report_free(loaded);
    }
    free(whole);
}

int main(void)
{
    gpuprof_report *report = sample_traced_report(4, "/src/train.py");

    scratch_enter();
    for (gpuprof_format format = 0; format <= GPUPROF_FORMAT_CALL_CSV; format++)
        test_format(report, format);
    for (size_t by = 0; by < gp_group_by_names.count; by++)
        test_groups(report, gp_group_by_names.names[by]);
    test_save_and_load(report);
    scratch_leave();
    gp_report_free(report);
    return check_result();
}
