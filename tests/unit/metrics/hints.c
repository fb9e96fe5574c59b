/* Hints come where a shape calls for them, and only there. record/gaps.c has those about gaps. */
#include "../hint_check.h"
#include "fixture.h"

/* Frees the report. `kind` is NULL when there must be no hint. */
static void expect(gpuprof_report *report, const char *kind, const char *subject,
                   const char *message, double recoverable_ns)
{
    REQUIRE(gp_report_judge(report));
    check_only_hint(report, kind, subject, message, recoverable_ns);
    gp_report_free(report);
}

static void expect_none(gpuprof_report *report)
{
    expect(report, NULL, NULL, NULL, 0);
}

static gpuprof_report *shaped(const char *values, uint32_t blocks, int16_t registers,
                              int32_t shared_bytes)
{
    gpuprof_report *report = report_with(values);
    gp_shape *shape = add_launch(report, 1e5, blocks);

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

    REQUIRE(gp_array_push(&report->survey.idle,
                          (gp_idle_time){0, 2100000, 1900000, 1, 1900000, 0, GP_NO_RANGE}));
    REQUIRE(gp_report_judge(report) && report->hints.count == 2);
    CHECK_STRING(report->hints.items[0].kind, "idle_gaps");
    gp_report_free(report);
}

static void test_the_message_names_a_label_that_is_not_the_name(void)
{
    gpuprof_report *report = shaped("", 33, 32, 0);

    report->kernels.items[0].name = "device_kernel";
    report->kernels.items[0].demangled_name = "void device_kernel<Gemm<128> >(int)";
    expect(report, "small_grid", "device_kernel", "device_kernel<Gemm>: Its grids", 75000);

    report = shaped("", 33, 32, 0);
    REQUIRE(gp_report_judge(report) && report->hints.count == 1);
    CHECK(!strstr(report->hints.items[0].message, "This is"));
    gp_report_free(report);
}

int main(void)
{
    test_shapes();
    test_order();
    test_the_message_names_a_label_that_is_not_the_name();
    return check_result();
}
