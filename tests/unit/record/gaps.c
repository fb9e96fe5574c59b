/*
 * Hints about gaps come from all work, however it arrives, and never from the profiler's own time.
 */
#include "../hint_check.h"
#include "recording.h"

#define MS UINT64_C(1000000)

/* Ends the recording. `kind` is NULL when there must be no hint. */
static void expect(recording *work, const char *kind, const char *subject, const char *message,
                   double recoverable_ns)
{
    gpuprof_report *report = recording_end(work);

    check_only_hint(report, kind, subject, message, recoverable_ns);
    gp_report_free(report);
}

static void expect_none(recording *work)
{
    expect(work, NULL, NULL, NULL, 0);
}

static void launch(recording *work, const char *name, uint64_t start_ns, uint64_t duration_ns)
{
    recording_add(work, recording_kernel(work, name, start_ns, duration_ns));
}

/* Launches of 2 us, of which no row is kept. */
static recording *train(uint64_t count, uint64_t period_ns)
{
    recording *work = recording_new((gp_row_limit){0}, NULL);

    for (uint64_t i = 0; i < count; i++)
        launch(work, "work", i * period_ns, 2000);
    return work;
}

static void test_idle_gaps(void)
{
    expect(train(2, MS + 2000), "idle_gaps", "", "1.00 ms, came before work", 1e6);

    recording *serialised = train(2, MS + 2000);
    serialised->spec.is_traced = false;
    expect_none(serialised);

    recording *filtered = recording_new(ALL_ROWS, &(gp_criteria){.launch_count = 2});
    for (uint64_t i = 0; i < 3; i++)
        launch(filtered, "work", i * MS, 2000);
    expect(filtered, "idle_gaps", "", "in 1 long gap", 998000);

    recording *copying = train(2, MS + 2000);
    recording_memset(copying, 3000, 990000);
    expect_none(copying);

    recording *two_streams = train(2, MS + 2000);
    launch(two_streams, "work", 1000, MS);
    expect_none(two_streams);
}

static void test_only_gaps_between_kernels_count(void)
{
    recording *work = recording_new(ALL_ROWS, NULL);

    recording_memset(work, 0, 1000);
    launch(work, "work", 10 * MS, MS);
    recording_memset(work, 20 * MS, 1000);
    expect_none(work);
}

static void test_a_gap_across_a_cut_is_found_and_a_late_record_fills_it(void)
{
    for (int is_filled = 0; is_filled < 2; is_filled++) {
        recording *work = train(1, 0);

        gp_report_free(recording_cut(work));
        launch(work, "next", MS + 2000, 2000);
        gp_report_free(recording_cut(work));
        if (is_filled)
            launch(work, "late", 2000, MS);
        expect(work, is_filled ? NULL : "idle_gaps", "", "came before next", 1e6);
    }
}

static void test_more_gaps_than_are_held_one_by_one(void)
{
    recording *work = train(200000, 202000);

    expect(work, "idle_gaps", "", "99% of the time, in 199999 long gaps", 199999 * 200000.0);
}

/* As with cache=cold: each launch waits for the kernel before it, and then for an eviction. */
static recording *evicting(uint64_t kernel_ns, uint64_t host_work_ns)
{
    recording *work = recording_new(ALL_ROWS, NULL);
    uint64_t now_ns = 0;

    for (int i = 0; i < 40; i++) {
        launch(work, i == 21 ? "after_host_work" : "work", now_ns + 5000, kernel_ns);
        if (i == 20)
            now_ns += host_work_ns;

        uint64_t waited_ns = i == 20 && host_work_ns ? 0 : 5000 + kernel_ns;
        recording_pause(work, now_ns + 1000, waited_ns + MS);
        now_ns += 1000 + waited_ns + MS;
    }
    return work;
}

static void test_our_pauses_are_not_idle_time(void)
{
    expect_none(evicting(2000, 0));
    expect_none(evicting(MS, 0));

    /* Without our waits, the 20 ms of kernels before it would have hidden this host work. */
    expect_none(evicting(MS, 15 * MS));

    gpuprof_report *report = recording_end(evicting(2000, 15 * MS));
    if (CHECK(report->hints.count == 1)) {
        CHECK_CONTAINS(report->hints.items[0].message, "came before after_host_work");
        CHECK(fabs(report->hints.items[0].recoverable_ns - 15e6) < 1e5);
    }
    gp_report_free(report);
}

static void test_a_lead_ends_where_the_program_waits(void)
{
    for (int waits = 0; waits < 2; waits++) {
        recording *work = recording_new(ALL_ROWS, NULL);

        launch(work, "work", 0, 20 * MS);
        recording_pause(work, 0, 20 * MS);
        if (waits)
            recording_call(work, GP_IDLE_SYNC, 20 * MS, 0);
        launch(work, "work", 35 * MS, MS);
        expect(work, waits ? "idle_gaps" : NULL, "", "15.00 ms", 15e6);
    }
}

static void test_launch_bound(void)
{
    expect(train(11, 7000), "launch_bound", "", "11 kernels of 2.0 us", 50000);
    expect(train(200000, 7000), "launch_bound", "", "5.0 us between", 199999 * 5000.0);
    expect_none(train(9, 7000));
    expect_none(train(100, 2500));

    recording *graph = recording_new(ALL_ROWS, NULL);
    for (uint64_t i = 0; i < 11; i++) {
        gp_entry node = recording_kernel(graph, "work", i * 7000, 2000);
        node.record.graph = 1;
        recording_add(graph, node);
    }
    expect_none(graph);
}

static void test_the_outermost_range_is_named(void)
{
    recording *work = recording_new(ALL_ROWS, NULL);

    for (uint64_t i = 0; i < 12; i++) {
        gp_entry each = recording_kernel(work, "work", GP_MIN(i * 7000, 72000), i < 11 ? 2000 : MS);
        each.record.origin = recording_origin(work, i < 11 ? "step/optimizer/update" : "step");
        recording_add(work, each);
    }
    expect(work, "launch_bound", "step/optimizer", "CUDA graph", 50000);
}

int main(void)
{
    test_idle_gaps();
    test_only_gaps_between_kernels_count();
    test_a_gap_across_a_cut_is_found_and_a_late_record_fills_it();
    test_more_gaps_than_are_held_one_by_one();
    test_our_pauses_are_not_idle_time();
    test_a_lead_ends_where_the_program_waits();
    test_launch_bound();
    test_the_outermost_range_is_named();
    return check_result();
}
