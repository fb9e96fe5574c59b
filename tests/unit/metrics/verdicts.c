/* Each rule of docs/verdicts.md, on either side of its threshold. */
#include "../check.h"
#include "fixture.h"

#define UNITS(dram, l2, l1, tensor, arithmetic)                             \
    "dram_utilization=" #dram " l2_utilization=" #l2 " l1_utilization=" #l1 \
    " tensor_utilization=" #tensor " arithmetic_utilization=" #arithmetic " "
#define QUIET UNITS(10, 10, 10, 0, 10)
#define SCATTERED "coalescing_efficiency=25 l1_bytes=1000 dram_write_bytes=300 "
#define FAULT(name) (1U << GPUPROF_FAULT_##name)

static const gpuprof_verdict *judge(gpuprof_report *report)
{
    REQUIRE(gp_report_judge(report) && report->verdicts.count == 1);
    return report->verdicts.items;
}

static gpuprof_report *one_launch(const char *values)
{
    gpuprof_report *report = report_with(values);

    add_launch(report, 90000, 1000);
    return report;
}

static void test_bounds(void)
{
    static const struct {
        const char *values;
        double duration_ns;
        uint32_t blocks;
        gpuprof_bound bound;
        const char *evidence;
    } cases[] = {
        {UNITS(91, 40, 20, 0, 9), 1e5, 1000, GPUPROF_BOUND_DRAM,
         "DRAM 91%, L2 40%, L1 20%, tensor 0%, arithmetic 9% of peak. Move fewer bytes"},
        {UNITS(61, 75, 20, 0, 9), 1e5, 1000, GPUPROF_BOUND_L2, "Reuse"},
        {UNITS(1, 1, 98, 0, 9), 1e5, 1000, GPUPROF_BOUND_L1, "registers"},
        {UNITS(20, 40, 50, 60, 9), 1e5, 96, GPUPROF_BOUND_TENSOR, "tensor 60%"},
        {UNITS(1, 1, 1, 0, 95), 4000, 1000, GPUPROF_BOUND_ARITHMETIC, "instructions"},
        {UNITS(59, 40, 20, 0, 9), 1e5, 99, GPUPROF_BOUND_LATENCY, "metrics=\"stalls\""},
        {QUIET "achieved_occupancy=12 stall_wait=9 stall_barrier=70", 1e5, 1000,
         GPUPROF_BOUND_LATENCY, "at 12% occupancy, above all in stall_barrier (70%)"},
        {QUIET "stall_selected=45 stall_drain=40 stall_wait=15", 1e5, 1000, GPUPROF_BOUND_LATENCY,
         "above all in stall_drain (40%)"},
        {QUIET "pipe_utilization=96", 1e5, 1000, GPUPROF_BOUND_ARITHMETIC, "arithmetic 96%"},
        {UNITS(130, 65, 0, 0, 0), 1e5, 1000, GPUPROF_BOUND_UNKNOWN, "outside 0 to 100%"},
        {UNITS(100.4, 65, 0, 0, 0), 1e5, 1000, GPUPROF_BOUND_DRAM, "DRAM 100%"},
        {QUIET, 1e5, 98, GPUPROF_BOUND_SMALL_GRID, "74% of the 132 SMs (98 blocks"},
        {QUIET, 4900, 1, GPUPROF_BOUND_TOO_SHORT, "4.9 us"},
        {"dram_utilization=80", 1e5, 1000, GPUPROF_BOUND_DRAM, "DRAM 80% of peak"},
        {"dram_utilization=30", 1e5, 1000, GPUPROF_BOUND_UNKNOWN, "needs tensor_utilization"},
        {"", 1000, 1, GPUPROF_BOUND_UNKNOWN, "metrics=\"overview\""},
    };

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        gpuprof_report *report = report_with(cases[i].values);
        add_launch(report, cases[i].duration_ns, cases[i].blocks);

        const gpuprof_verdict *verdict = judge(report);
        bool unknown = cases[i].bound == GPUPROF_BOUND_UNKNOWN;
        CHECK(verdict->bound == cases[i].bound && verdict->faults == 0);
        CHECK(!isnan(verdict->roof_percent) != unknown &&
              !isnan(verdict->recoverable_ns) != unknown);
        CHECK_CONTAINS(verdict->evidence, cases[i].evidence);
        gp_report_free(report);
    }
}

static void test_faults_and_time_recoverable(void)
{
    static const struct {
        const char *values;
        uint32_t faults;
        double recoverable_ns; /* of 90,000 */
    } cases[] = {
        {UNITS(95, 0, 0, 0, 0), 0, 0},
        {UNITS(80, 0, 0, 0, 0) "coalescing_efficiency=56", 0, 10000},
        {UNITS(80, 0, 0, 0, 0) "coalescing_efficiency=25", FAULT(UNCOALESCED), 70000},
        {UNITS(80, 0, 0, 0, 50) "global_load_efficiency=25", FAULT(UNCOALESCED), 40000},
        {UNITS(20, 80, 0, 0, 0) SCATTERED "dram_read_bytes=300", FAULT(UNCOALESCED), 10000},
        {UNITS(20, 80, 0, 0, 0) SCATTERED "dram_read_bytes=350", FAULT(UNCOALESCED), 70000},
        {UNITS(20, 0, 80, 0, 0) SCATTERED "dram_read_bytes=300", FAULT(UNCOALESCED), 70000},
        {UNITS(20, 80, 0, 0, 0) "coalescing_efficiency=25", FAULT(UNCOALESCED), 10000},
        {UNITS(0, 0, 0, 80, 0) "coalescing_efficiency=12 l1_bytes=100 instructions=1000", 0, 10000},
        {UNITS(0, 0, 90, 0, 0) "bank_conflict_rate=34", 0, 0},
        {UNITS(0, 0, 90, 0, 0) "bank_conflict_rate=50", FAULT(BANK_CONFLICTS), 45000},
        {QUIET "bank_conflict_rate=90 bank_conflicts=9 instructions=1000", 0, 80000},
        {UNITS(0, 80, 0, 0, 20) "local_memory_bytes=9e4 l1_bytes=1e5", FAULT(SPILLS), 70000},
        {QUIET "bank_conflict_rate=140", 0, 80000},
        {QUIET "local_memory_bytes=0 l1_bytes=0", 0, 80000},
        {QUIET "local_memory_bytes=900 l1_bytes=1000 instructions=1e4", 0, 80000},
        {UNITS(0, 0, 0, 0, 80) "warp_efficiency=71", 0, 10000},
        {UNITS(0, 0, 0, 0, 80) "warp_efficiency=25 coalescing_efficiency=50",
         FAULT(DIVERGENCE) | FAULT(UNCOALESCED), 70000},
    };

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        gpuprof_report *report = one_launch(cases[i].values);
        const gpuprof_verdict *verdict = judge(report);
        check_at(verdict->faults == cases[i].faults &&
                     fabs(verdict->recoverable_ns - cases[i].recoverable_ns) < 1,
                 __FILE__, __LINE__, cases[i].values, verdict->evidence);
        gp_report_free(report);
    }
}

static void test_what_may_be_a_gather_says_so(void)
{
    gpuprof_report *report = one_launch(UNITS(20, 80, 0, 0, 0) SCATTERED "dram_read_bytes=300");

    CHECK_CONTAINS(judge(report)->evidence, "as in a gather");
    gp_report_free(report);
}

static void test_inflated_values_decide_nothing(void)
{
    gpuprof_report *report = one_launch(UNITS(91, 0, 0, 0, 0) "warp_efficiency=25");

    for (size_t i = 0; i + 1 < report->metrics.count; i++)
        report->kernel_values.items[i].quality = GPUPROF_QUALITY_INFLATED;

    const gpuprof_verdict *verdict = judge(report);
    CHECK(verdict->bound == GPUPROF_BOUND_UNKNOWN && isnan(verdict->recoverable_ns));
    CHECK(verdict->faults == FAULT(DIVERGENCE));
    CHECK_CONTAINS(verdict->evidence, "mode=sampled");
    gp_report_free(report);
}

static void test_estimates_count_unless_loose(void)
{
    gpuprof_report *report = one_launch(UNITS(91, 0, 0, 0, 0));
    report->capture.mode = "sampled";
    gp_value *dram = kernel_value(report, "dram_utilization");

    dram->quality = GPUPROF_QUALITY_ESTIMATED;
    dram->error_bound = 5;
    CHECK(judge(report)->bound == GPUPROF_BOUND_DRAM && judge(report)->roof_percent == 91);
    dram->error_bound = 40;
    CHECK(judge(report)->bound == GPUPROF_BOUND_UNKNOWN);
    CHECK_CONTAINS(judge(report)->evidence, "more steps");
    gp_report_free(report);
}

static void test_grids_are_weighted_by_time(void)
{
    gpuprof_report *report = one_launch(QUIET);

    add_launch(report, 6000, 1);
    add_launch(report, 6000, 1);
    CHECK(judge(report)->bound == GPUPROF_BOUND_LATENCY);
    add_launch(report, 1e6, 1);
    CHECK_CONTAINS(judge(report)->evidence, "(1 block in the longest launch)");
    gp_report_free(report);
}

/* NaN for `recoverable_ns` expects that none is claimed. */
static void expect(gpuprof_report *report, gpuprof_bound bound, double recoverable_ns,
                   const char *evidence)
{
    const gpuprof_verdict *verdict = judge(report);
    bool is_right = isnan(recoverable_ns) ? isnan(verdict->recoverable_ns)
                                          : fabs(verdict->recoverable_ns - recoverable_ns) < 1;

    check_at(verdict->bound == bound && is_right, __FILE__, __LINE__, evidence, verdict->evidence);
    CHECK_CONTAINS(verdict->evidence, evidence);
    gp_report_free(report);
}

static gpuprof_report *seeing(const char *pipes, const char *values)
{
    gpuprof_report *report = one_launch(values);

    set_counters(report, "arithmetic_utilization", pipes);
    return report;
}

static void test_unseen_pipes(void)
{
    const char *a100 = "pipe_xu pipe_fp64";

    expect(seeing(a100, UNITS(5, 5, 5, 0, 39)), GPUPROF_BOUND_LATENCY, 51000, "No unit is busy");
    expect(seeing(a100, UNITS(5, 5, 5, 0, 50)), GPUPROF_BOUND_UNKNOWN, NAN,
           "possibly full: the ALU pipe, the FMA pipe. Add pipe_utilization");
    expect(seeing(a100, UNITS(62, 5, 5, 0, 50)), GPUPROF_BOUND_DRAM, NAN, "the ALU pipe");
    expect(seeing(a100, UNITS(81, 5, 5, 0, 50)), GPUPROF_BOUND_DRAM, 9000, "Move fewer");
    expect(seeing(a100, UNITS(5, 5, 5, 0, 50) "issue_utilization=20"), GPUPROF_BOUND_LATENCY, 40000,
           "No unit is busy");
    expect(seeing(a100, UNITS(5, 5, 5, 0, 50) "pipe_utilization=54"), GPUPROF_BOUND_LATENCY, 36000,
           "No unit is busy");
    expect(seeing("pipe_alu pipe_fma pipe_xu", QUIET), GPUPROF_BOUND_LATENCY, NAN, "the FP64 pipe");

    gpuprof_report *lost = seeing(a100, UNITS(5, 5, 5, 0, 50) "pipe_utilization=nan");
    CHECK(!strstr(judge(lost)->evidence, "Add "));
    expect(lost, GPUPROF_BOUND_UNKNOWN, NAN, "the ALU pipe");
}

static void test_unseen_units(void)
{
    expect(one_launch("dram_utilization=5 tensor_utilization=0 arithmetic_utilization=9"),
           GPUPROF_BOUND_LATENCY, NAN, "needs l2_utilization, which metrics=\"overview\" gives");

    gpuprof_report *gather = one_launch(UNITS(18, 36, 29, 0, 9));
    gather->capture.mode = "sampled";
    set_counters(gather, "l2_utilization", "lts__t_sectors");
    expect(gather, GPUPROF_BOUND_LATENCY, NAN, "L2's tags. Use mode=exact.");

    gpuprof_report *jetson = one_launch(QUIET);
    jetson->devices.items[0].chip = "GA10B";
    *kernel_value(jetson, "dram_utilization") = gp_value_missing(GPUPROF_REASON_UNSUPPORTED);
    expect(jetson, GPUPROF_BOUND_UNKNOWN, NAN, "has no DRAM counters");
}

static gpuprof_report *on_geforce(const char *values)
{
    gpuprof_report *report = one_launch(values);

    report->devices.items[0].name = "NVIDIA GeForce RTX 4090";
    return report;
}

static void test_half_rate_tensor_cores(void)
{
    expect(on_geforce(UNITS(20, 30, 30, 48, 10)), GPUPROF_BOUND_TENSOR, NAN, "FP32 sums");
    expect(on_geforce(UNITS(20, 30, 30, 81, 10)), GPUPROF_BOUND_TENSOR, 9000, "narrower type");
    expect(on_geforce(UNITS(81, 30, 30, 31, 10)), GPUPROF_BOUND_DRAM, 9000, "Move fewer");
    expect(one_launch(UNITS(20, 30, 30, 48, 10)), GPUPROF_BOUND_LATENCY, 42000, "No unit");
}

static gpuprof_report *in_mode(const char *mode, const char *values, double duration_ns)
{
    gpuprof_report *report = report_with(values);

    report->capture.mode = mode;
    add_launch(report, duration_ns, 1000);
    add_launch(report, duration_ns, 1000);
    return report;
}

/* Each pair is one kernel: counting makes it 1 us longer, and its utilizations that much lower. */
static void test_counting_flips_no_verdict(void)
{
    expect(in_mode("sampled", UNITS(11, 0, 0, 0, 0), 4500), GPUPROF_BOUND_TOO_SHORT, 7900,
           "4.5 us");
    expect(in_mode("exact", UNITS(9, 0, 0, 0, 0), 5500), GPUPROF_BOUND_TOO_SHORT, 7900, "4.5 us");
    expect(in_mode("sampled", UNITS(63, 0, 0, 0, 0), 6000), GPUPROF_BOUND_DRAM, 3600, "DRAM 63%");
    expect(in_mode("exact", UNITS(54, 0, 0, 0, 0), 7000), GPUPROF_BOUND_DRAM, 3600, "DRAM 63%");
    expect(in_mode("exact", UNITS(0, 0, 0, 0, 0), 1600), GPUPROF_BOUND_TOO_SHORT, 1600,
           "takes 0.8 us");
}

static void test_advice_that_was_followed_is_not_repeated(void)
{
    gpuprof_report *report = in_mode("sampled", QUIET, 1e5);

    REQUIRE(gp_array_push(&report->settings,
                          (gpuprof_setting){.name = "sample_interval", .value = "1us"}));
    kernel_value(report, "dram_utilization")->quality = GPUPROF_QUALITY_ESTIMATED;
    kernel_value(report, "dram_utilization")->error_bound = 40;
    expect(report, GPUPROF_BOUND_UNKNOWN, NAN, "roughly. Capture more steps");
    expect(one_launch(QUIET "stall_wait=nan"), GPUPROF_BOUND_LATENCY, 80000, "so warps wait.");
}

int main(void)
{
    test_bounds();
    test_faults_and_time_recoverable();
    test_what_may_be_a_gather_says_so();
    test_inflated_values_decide_nothing();
    test_estimates_count_unless_loose();
    test_grids_are_weighted_by_time();
    test_unseen_pipes();
    test_unseen_units();
    test_half_rate_tensor_cores();
    test_counting_flips_no_verdict();
    test_advice_that_was_followed_is_not_repeated();
    return check_result();
}
