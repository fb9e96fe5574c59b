/* A report depends neither on where the capture was cut, nor, but for its rows, on how many are
 * kept. */
#include "format/save.h"
#include "recording.h"

enum {
    LAUNCHES = 3000
};

static double total_ns(const gpuprof_report *report)
{
    return report->total_values.items[GP_DURATION].value;
}

/* Adds the same mixed work each time. Returns how many launches the slices had together. */
static uint64_t add_mixed_work(recording *work, size_t cut_every)
{
    static const char *const names[] = {"copy", "gemm", "norm"};
    static const char *const paths[] = {"", "step", "step/forward", "load"};
    uint64_t in_slices = 0;

    for (size_t i = 0; i < LAUNCHES; i++) {
        gp_entry launch =
            recording_kernel(work, names[i % 3], i * 50000 + i / 100 * 900000, 6000 + i % 7 * 1000);

        launch.record.origin = recording_origin(work, paths[i / 5 % 4]);
        launch.record.device = (int16_t)(i % 11 == 0);
        launch.shape.grid[0] = 1 + (uint32_t)i % 50;
        recording_add(work, launch);
        if (i % 10 == 0)
            recording_memset(work, launch.record.start_ns - work->start_ns, 1000);
        if (i % 500 == 0)
            gp_recorder_fail(work->recorder, &(gp_failure){"cuLaunchKernel", "bad", 1, 0, true});
        if ((i + 1) % cut_every == 0) {
            gpuprof_report *part = recording_cut(work);
            in_slices += part->accounting.measured;
            gp_report_free(part);
        }
    }
    return in_slices;
}

/* Frees the report. */
static char *as_json(gpuprof_report *report)
{
    char *text = NULL;

    report->capture = (gpuprof_capture){.mode = "",
                                        .cache = "",
                                        .host = "",
                                        .library_version = "",
                                        .driver_version = "",
                                        .cupti_version = ""};
    REQUIRE(gp_report_format(report, GPUPROF_FORMAT_JSON, &text) == GPUPROF_OK);
    gp_report_free(report);
    return text;
}

static char *mixed_work_as_json(gp_row_limit limit, size_t cut_every, bool with_rows)
{
    recording *work = recording_new(limit, NULL);

    CHECK(add_mixed_work(work, cut_every) == LAUNCHES);
    gpuprof_report *report = recording_end(work);
    CHECK(report->accounting.seen == LAUNCHES + 6 && report->hints.count >= 3);
    CHECK(report->launches.count == GP_MIN(limit.most, LAUNCHES));
    CHECK(report->transfers.count == GP_MIN(limit.most, LAUNCHES / 10));
    if (!with_rows)
        report->launches.count = report->launch_values.count = report->transfers.count = 0;
    return as_json(report);
}

static void check_same(char *expected, char *actual)
{
    CHECK(strcmp(expected, actual) == 0);
    free(expected);
    free(actual);
}

static void test_cuts_change_nothing(void)
{
    const gp_row_limit limits[] = {ALL_ROWS, {70, false}, {70, true}};

    for (size_t i = 0; i < GP_COUNT_OF(limits); i++) {
        check_same(mixed_work_as_json(limits[i], LAUNCHES, true),
                   mixed_work_as_json(limits[i], 1, true));
        check_same(mixed_work_as_json(limits[i], LAUNCHES, true),
                   mixed_work_as_json(limits[i], 125, true));
    }
}

static void test_the_limit_changes_only_rows(void)
{
    for (uint64_t most = 0; most < 3; most++) {
        check_same(mixed_work_as_json(ALL_ROWS, LAUNCHES, false),
                   mixed_work_as_json((gp_row_limit){most, most % 2}, LAUNCHES, false));
    }
}

static void test_rows_are_kept_by_the_order_of_issue(bool keeps_last)
{
    recording *work = recording_new((gp_row_limit){100, keeps_last}, NULL);

    /* 7919 is prime, so this brings each of the launches once, in a scrambled order. */
    for (uint32_t i = 0; i < LAUNCHES; i++) {
        uint32_t order = i * 7919 % LAUNCHES;
        gp_entry launch = recording_kernel(work, "work", order, 1000 + order);

        launch.record.order = order / 4; /* as the nodes of a graph share one */
        launch.shape.grid[0] = 1 + order;
        recording_add(work, launch);
    }

    gpuprof_report *report = recording_end(work);
    REQUIRE(report->launches.count == 100);
    for (uint32_t row = 0; row < 100; row++) {
        uint32_t order = keeps_last ? LAUNCHES - 100 + row : row;
        REQUIRE(CHECK(report->launches.items[row].shape->grid[0] == 1 + order));
        REQUIRE(CHECK(report->launch_values.items[row].value == 1000 + order));
    }
    gp_report_free(report);
}

static void test_rows_that_give_way_free_their_shapes(void)
{
    gp_rows rows = {.limit = {10, true}};
    gp_value *no_values;

    for (uint32_t i = 0; i < 100000; i++)
        REQUIRE(gp_rows_add(&rows, &(gp_record){.order = i, .shape = &(gp_shape){.grid = {i}}},
                            &no_values));
    CHECK(rows.shapes.by_hash.count < 2000);
    REQUIRE(gp_rows_sort(&rows));
    CHECK(rows.records.items[0].shape->grid[0] == 99990);
    gp_rows_clear(&rows);
}

static void test_a_slice_has_only_its_own_work(void)
{
    recording *work = recording_new(ALL_ROWS, &(gp_criteria){.launch_skip = 1});

    for (int i = 0; i < 3; i++) {
        gp_entry launch =
            recording_kernel(work, i < 2 ? "early" : "late", 1000, 1000 + (uint64_t)i);
        launch.record.origin = recording_origin(work, i < 2 ? "before" : "after");
        if (i == 2)
            gp_report_free(recording_cut(work));
        recording_add(work, launch);
    }

    gpuprof_report *part = recording_cut(work);
    REQUIRE(part->kernels.count == 1 && part->ranges.count == 1 && part->launches.count == 1);
    CHECK_STRING(part->kernels.items[0].name, "late");
    CHECK_STRING(part->ranges.items[0].path, "after");
    CHECK(part->accounting.seen == 1 && total_ns(part) == 1002);
    gp_report_free(part);

    gpuprof_report *whole = recording_end(work);
    CHECK(whole->accounting.skipped == 1 && total_ns(whole) == 2003);
    gp_report_free(whole);
}

static void test_a_loss_marks_the_totals_that_it_is_part_of(void)
{
    recording *work = recording_new(ALL_ROWS, NULL);

    gp_recorder_lose_unknown(work->recorder, 2, GP_LOSS_NO_RECORD);
    gp_report_free(recording_cut(work));
    recording_add(work, recording_kernel(work, "work", 0, 1000));

    gpuprof_report *part = recording_cut(work);
    gpuprof_report *whole = recording_end(work);
    CHECK(!part->total_values.items[GP_DURATION].incomplete && part->accounting.lost == 0);
    CHECK(whole->total_values.items[GP_DURATION].incomplete && whole->accounting.lost == 2);
    gp_report_free(part);
    gp_report_free(whole);
}

int main(void)
{
    test_cuts_change_nothing();
    test_the_limit_changes_only_rows();
    test_rows_are_kept_by_the_order_of_issue(false);
    test_rows_are_kept_by_the_order_of_issue(true);
    test_rows_that_give_way_free_their_shapes();
    test_a_slice_has_only_its_own_work();
    test_a_loss_marks_the_totals_that_it_is_part_of();
    return check_result();
}
