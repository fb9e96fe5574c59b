/* Hints come where the timeline or a shape calls for them, and only there. */
#include "../check.h"
#include "fixture.h"

/* Frees the report. `kind` is NULL when there must be no hint. */
static void expect(gpuprof_report *report, const char *kind, const char *subject,
                   const char *message, double recoverable_ns)
{
    REQUIRE(gp_report_judge(report));

    const gpuprof_hint *hint = report->hints.items;
    if (!kind) {
        CHECK_STRING(report->hints.count ? hint->message : "", "");
    } else if (CHECK(report->hints.count == 1)) {
        CHECK_STRING(hint->kind, kind);
        CHECK_STRING(hint->subject, subject);
        CHECK_CONTAINS(hint->message, message);
        CHECK(isnan(recoverable_ns) ? isnan(hint->recoverable_ns)
                                    : fabs(hint->recoverable_ns - recoverable_ns) < 1);
    }
    gp_report_free(report);
}

static void expect_none(gpuprof_report *report)
{
    expect(report, NULL, NULL, NULL, 0);
}

/* Launches of 2 us. */
static gpuprof_report *train(const char *mode, uint64_t count, uint64_t period_ns)
{
    gpuprof_report *report = report_with(mode, "");

    for (uint64_t i = 0; i < count; i++)
        add_launch(report, i * period_ns, 2000, 1000);
    return report;
}

static void test_idle_gaps(void)
{
    expect(train("trace", 2, 1002000), "idle_gaps", "", "1.00 ms, came before work", 1e6);
    expect_none(train("exact", 2, 1002000));

    gpuprof_report *filtered = train("trace", 2, 1002000);
    filtered->accounting.seen++;
    filtered->accounting.rejected_by_kernel++;
    expect_none(filtered);

    gpuprof_report *copying = train("trace", 2, 1002000);
    REQUIRE(gp_array_push(&copying->transfers, (gp_record){3000, 990000, .order = 1}));
    expect_none(copying);

    gpuprof_report *two_streams = train("sampled", 2, 1002000);
    add_launch(two_streams, 1000, 1e6, 1000);
    expect_none(two_streams);
}

static void test_launch_bound(void)
{
    expect(train("trace", 11, 7000), "launch_bound", "", "11 kernels of 2.0 us", 50000);
    expect(train("trace", 200000, 7000), "launch_bound", "", "5.0 us between", 199999 * 5000.0);
    expect_none(train("trace", 9, 7000));
    expect_none(train("trace", 100, 2500));

    gpuprof_report *graph = train("trace", 11, 7000);
    for (size_t i = 0; i < graph->launches.count; i++)
        graph->launches.items[i].graph = 1;
    expect_none(graph);
}

static void test_the_outermost_range_is_named(void)
{
    gpuprof_report *report = train("trace", 11, 7000);
    static const gpuprof_range ranges[] = {
        {.path = "step", .parent = -1},
        {.path = "step/optimizer", .parent = 0},
        {.path = "step/optimizer/update", .parent = 1},
    };

    for (size_t i = 0; i < GP_COUNT_OF(ranges); i++)
        REQUIRE(gp_array_push(&report->ranges, ranges[i]));
    for (size_t i = 0; i < report->launches.count; i++)
        REQUIRE(gp_origins_intern(&report->origins, &(gp_origin){2},
                                  &report->launches.items[i].origin));
    REQUIRE(gp_origins_intern(&report->origins, &(gp_origin){0},
                              &add_launch(report, 72000, 1e6, 1000)->origin));
    expect(report, "launch_bound", "step/optimizer", "CUDA graph", 50000);
}

static gpuprof_report *shaped(const char *values, uint32_t blocks, int16_t registers,
                              int32_t shared_bytes)
{
    gpuprof_report *report = report_with("trace", values);
    gp_shape *shape = &add_launch(report, 0, 1e5, blocks)->shape;

    shape->registers = registers;
    shape->shared_bytes = shared_bytes;
    return report;
}

static void test_shapes(void)
{
    expect(shaped("", 33, 32, 0), "small_grid", "work", "25% of the 132 SMs", 75000);
    expect(shaped("", 1000, 128, 0), "low_occupancy", "work", "25% by 128 registers", NAN);
    expect(shaped("", 1000, 32, 200000), "low_occupancy", "work", "200000 bytes of shared", NAN);
    expect_none(shaped("", 1000, 64, 0));
    expect_none(shaped("", 132, 128, 0));
    expect_none(shaped("", 1000, -1, -1));
    expect_none(shaped("", 0, -1, -1));
    expect_none(shaped("tensor_utilization=90", 1000, 128, 0));
}

static void test_order(void)
{
    gpuprof_report *report = shaped("", 33, 32, 0);

    add_launch(report, 2000000, 1e5, 33);
    REQUIRE(gp_report_judge(report) && report->hints.count == 2);
    CHECK_STRING(report->hints.items[0].kind, "idle_gaps");
    gp_report_free(report);
}

int main(void)
{
    test_idle_gaps();
    test_launch_bound();
    test_the_outermost_range_is_named();
    test_shapes();
    test_order();
    return check_result();
}
