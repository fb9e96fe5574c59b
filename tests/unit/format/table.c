/* The table that people read. */
#include "../check.h"
#include "base/quantity.h"
#include "format/terminal.h"
#include "sample.h"

#define OVERVIEW                                                                       \
    "dram_read_bytes:byte dram_write_bytes:byte instructions:inst dram_utilization:% " \
    "l2_utilization:% l1_utilization:% tensor_utilization:% arithmetic_utilization:% " \
    "achieved_occupancy:%"

/* Frees the report. The text lasts until the next call. */
static const char *table_of(gpuprof_report *report)
{
    static char *table;

    free(table);
    table = sample_format(report, GPUPROF_FORMAT_TABLE);
    gp_report_free(report);

    char *copy = strdup(table);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        check_at(gp_terminal_width(line) <= GP_LINE_WIDTH, __FILE__, __LINE__, "it fits", line);
    free(copy);
    return table;
}

static void test_whole_table(void)
{
    /* clang-format off */
    CHECK_STRING(table_of(sample_report(4)),
"warning: records_lost\n"
"  One was lost.\n"
"  evidence: A buffer was full.\n"
"  fix:      Capture less.\n"
"\n"
"4 launches of 2 kernels on Test GPU. Mode exact, 1 pass, warm cache; the capture took 1.23 s.\n"
"1,204 launches seen: 4 measured, 1,200 rejected by name.\n"
"\n"
"                                                                                                  DRAM  occupancy\n"
"   kernel        bound by                      of roof  recoverable  launches     time  share     read   achieved\n"
" 1 scale<float>  DRAM                              92%       100 µs         2  3.00 ms    75%  1.07 GB      ~0.3%\n"
" 2 gather        latency, uncoalesced, spills      20%       750 µs         2  1.00 ms    25%        –        40%*+\n"
"   total                                                                    4  4.00 ms   100%      1 B         1%\n"
"\n"
" 2 gather: No unit is busy.\n"
" 1 scale<float>: DRAM is at 92% of its peak.\n"
"\n"
"hint: step: The GPU was idle for half.\n"
"\n"
"                                            DRAM  occupancy\n"
"range      calls  launches     time  share  read   achieved\n"
"step           1         2  4.00 ms   100%   1 B         1%\n"
"  forward      1         2  3.00 ms    75%   1 B         1%\n"
"\n"
"copies: 1 host to device (1.05 MB in 900 ns).\n"
"\n"
"~ estimated from the launches that were counted\n"
"* inflated: rests on a time that includes the profiler's own\n"
"+ incomplete: leaves out launches that have no value\n"
"– missing: the record was lost\n");
    /* clang-format on */
}

static void test_quantities(void)
{
    static const struct {
        double value;
        const char *unit;
        const char *text;
    } cases[] = {
        {0, "ns", "0 ns"},         {999.4, "ns", "999 ns"},     {999.6, "ns", "1.00 µs"},
        {99960, "ns", "100 µs"},   {7.2e12, "ns", "7200 s"},    {2.5e12, "byte/s", "2.50 TB/s"},
        {12345, "inst", "12.3 k"}, {6e14, "flop", "600 TFLOP"}, {0.0123, "", "0.0123"},
        {-1500, "", "-1.50 k"},    {1e300, "", "1e+285 P"},     {0.26, "%", "0.3%"},
        {99.7, "%", "100%"},
    };

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        gp_text text = {0};
        gp_quantity_add(&text, cases[i].value, cases[i].unit);
        CHECK_STRING(gp_text_string(&text), cases[i].text);
        gp_text_clear(&text);
    }
}

static void test_instances_are_told_apart(void)
{
    static const char *const instances[] = {
        "void at::each<4, at::native::Add<c10::BFloat16>, std::array<char*, 3ul> >(int)",
        "void at::each<4, at::native::Add<float>, std::array<char*, 3ul> >(int)",
        "void at::each<8, at::native::Gelu(at::Iterator&)::{lambda()#2}>(int)",
        "void at::each<128, 64>(int)",
    };
    gpuprof_report *report = sample_empty("");

    for (size_t i = 0; i < GP_COUNT_OF(instances); i++)
        sample_add_kernel(report, "each", instances[i], 1000);
    sample_add_kernel(report, "only_instance", "void only_instance<float>()", 1000);

    const char *table = table_of(report);
    CHECK_CONTAINS(table, " 1 each<BFloat16> ");
    CHECK_CONTAINS(table, " 2 each<float> ");
    CHECK_CONTAINS(table, " 3 each<Gelu> ");
    CHECK_CONTAINS(table, " 4 each<128, 64> ");
    CHECK_CONTAINS(table, " 5 only_instance ");
    CHECK(!strstr(table, "bound by") && !strstr(table, "seen"));
}

static void test_long_tables_are_cut(void)
{
    gpuprof_report *report = sample_empty(OVERVIEW);
    char name[300] = "";

    memset(name, 'k', sizeof name - 1);
    for (int i = 0; i < 100; i++) {
        sample_add_kernel(report, name, name, 1000);
        report->verdicts.items[i].bound = GPUPROF_BOUND_DRAM;
        sample_add_range(report, "idle", -1, 1);
    }
    sample_add_range(report, "outer", -1, 9000);
    sample_add_range(report, "inner", 100, 9000);
    report->kernels.items[99].device = 1;

    const char *table = table_of(report);
    CHECK_CONTAINS(table, "kk…  ");
    CHECK_CONTAINS(table, "  GPU  bound by");
    CHECK_CONTAINS(table, "… 85 more kernels");
    CHECK_CONTAINS(table, "170  85.0 µs    85%\n");
    CHECK_CONTAINS(table, "\n  inner ");
    CHECK_CONTAINS(table, "… 78 shorter ranges");
}

static void test_many_metrics(void)
{
    gp_text metrics = {0};

    for (int i = 0; i < 40; i++)
        gp_text_printf(&metrics, "unit%02d__warps_active.avg.per_cycle_active:warp ", i);
    gpuprof_report *report = sample_empty(gp_text_string(&metrics));
    gp_value *values = sample_add_kernel(report, "名前\x1b[2J", "", 1000);
    values[40] = gp_value_of(7, GPUPROF_QUALITY_ESTIMATED);
    values[40].reason = GPUPROF_REASON_OVERLAP;

    const char *table = table_of(report);
    CHECK_CONTAINS(table, "unit39__warps_active\n");
    CHECK_CONTAINS(table, ".avg.per_cycle_active (warp)\n 1 名前\\x1b[2J ");
    CHECK_CONTAINS(table, "~7?\n");
    CHECK_CONTAINS(table, "? in doubt: other work shared the GPU\n");
    gp_text_clear(&metrics);
}

static void test_the_longest_kernels_are_never_hidden(void)
{
    gpuprof_report *report = sample_empty("");

    sample_add_kernel(report, "graph", "graph", 1e9);
    for (int i = 1; i <= 40; i++) {
        const char *name = i == 40 ? "wasteful" : "small";

        sample_add_kernel(report, name, name, 1000 - i);
        report->verdicts.items[i].bound = GPUPROF_BOUND_LATENCY;
        report->verdicts.items[i].recoverable_ns = i == 40 ? 900 : 100;
    }

    const char *table = table_of(report);
    CHECK_CONTAINS(table, "\n 1 graph ");
    CHECK_CONTAINS(table, "\n16 wasteful ");
    CHECK_CONTAINS(table, "\n\n16 wasteful:");
    CHECK_CONTAINS(table, "… 25 more kernels");
}

static void test_ranges_show_only_what_they_have(void)
{
    gpuprof_report *report = sample_empty("");

    sample_add_kernel(report, "node", "node", 1000);
    sample_add_range(report, "replay", -1, 1000);
    sample_add_range(report, "recorded", 0, 1000);
    sample_add_range(report, "empty", -1, 0);
    report->ranges.items[1].calls = 0;
    report->ranges.items[2].launches = 0;

    const char *table = table_of(report);
    CHECK_CONTAINS(table, "\nreplay          1         2  1.00 µs   100%\n"
                          "  recorded                2  1.00 µs   100%\n");
    CHECK(!strstr(table, "empty") && !strstr(table, "shorter"));
}

static void test_a_number_keeps_its_unit(void)
{
    for (size_t indent = 80; indent < 100; indent++) {
        gp_text paragraph = {0};
        gp_text text = {0};

        gp_terminal_repeat(&paragraph, "x", indent);
        gp_text_add(&paragraph, " (1.28 kB in 3.00 µs), at 5 GB/s.");
        gp_terminal_wrap_text(&text, "", &paragraph);
        CHECK_CONTAINS(gp_text_string(&text), "1.28 kB");
        CHECK_CONTAINS(gp_text_string(&text), "3.00 µs");
        CHECK_CONTAINS(gp_text_string(&text), "5 GB/s");
        gp_text_clear(&text);
    }
}

int main(void)
{
    test_whole_table();
    test_quantities();
    test_instances_are_told_apart();
    test_long_tables_are_cut();
    test_many_metrics();
    test_the_longest_kernels_are_never_hidden();
    test_ranges_show_only_what_they_have();
    test_a_number_keeps_its_unit();
    CHECK_STRING(
        table_of(sample_empty("")),
        "0 launches on Test GPU. Mode exact, 1 pass, warm cache; the capture took 1.23 s.\n");
    return check_result();
}
