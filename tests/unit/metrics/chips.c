/* Every portable metric and set, on every desktop and server chip from Turing on that CUPTI has. */
#include "base/spelling.h"
#include "metrics/plan.h"
#include "metrics/prefixes.h"
#include "planned.h"

/* What chips lack, by the start of their names and of the metrics'. */
static const char *const gaps[][2] = {
    {"TU11", "tensor_f"},     {"TU11", "peak_tensor"}, {"TU", "tensor_bf16"},
    {"TU", "tensor_tf32"},    {"TU", "tensor_fp64"},   {"TU", "tensor_fp8"},
    {"GA", "tensor_fp8"},     {"TU", "stall_gmma"},    {"GA", "stall_gmma"},
    {"AD", "stall_gmma"},     {"GB", "stall_gmma"},    {"GB", "stall_imc_miss"},
    {"GB", "stall_constant"}, {"GB", "sysmem_"},
};

static bool lacks(const char *chip, const char *metric)
{
    for (size_t i = 0; i < GP_COUNT_OF(gaps); i++)
        if (gp_starts_with(chip, gaps[i][0]) && gp_starts_with(metric, gaps[i][1]))
            return true;
    return false;
}

/* CUPTI before 12.9 samples no counts of DRAM or L2. */
static bool cupti_samples(const char *metric)
{
    return gp_cupti_library().version >= 12090 || strcmp(metric, "dram_utilization") == 0 ||
           (!gp_starts_with(metric, "dram_") && !gp_starts_with(metric, "l2_"));
}

static void test_all_metrics_together(const char *chip)
{
    gp_text names = {0};

    for (const gp_portable *row = gp_portables; row->name; row++) {
        if (lacks(chip, row->name)) {
            planned alone = plan_for(row->name, GP_EXACT_COUNTERS, chip);
            check_at(alone.status == GPUPROF_ERROR_INVALID_ARGUMENT, chip, 0, row->name, "a plan");
            planned_free(alone);
        } else {
            gp_text_printf(&names, "%s,", row->name);
        }
    }
    for (const gp_nvprof_name *row = gp_nvprof_names; row->name; row++)
        if (!lacks(chip, row->name))
            gp_text_printf(&names, "%s,", row->same ? row->name : row->successor);

    planned all = plan_for(gp_text_string(&names), GP_EXACT_COUNTERS, chip);
    check_at(all.status == GPUPROF_OK, chip, 0, "has every metric", gp_error_message());
    planned_free(all);
    gp_text_clear(&names);
}

static void test_groups(const char *chip)
{
    for (const gp_metric_group *group = gp_metric_groups; group->name; group++) {
        planned made = plan_for(group->name, GP_EXACT_COUNTERS, chip);
        bool is_lacking = gp_starts_with(chip, "TU") && strstr(group->name, "evict");

        check_at((made.status == GPUPROF_OK) != is_lacking, chip, 0, group->name,
                 gp_error_message());
        planned_free(made);
    }
}

static void test_sampled_metrics_together(const char *chip)
{
    gp_text names = {0};

    for (const gp_portable *row = gp_portables; row->name; row++)
        if (row->sampled && cupti_samples(row->name))
            gp_text_printf(&names, "%s,", row->name);

    planned all = plan_for(gp_text_string(&names), GP_SAMPLED_COUNTERS, chip);
    if (all.status != GPUPROF_OK)
        CHECK_CONTAINS(gp_error_message(), "sampling has one");
    planned_free(all);
    gp_text_clear(&names);
}

/* What the overview may leave without values, to stay at one pass. */
static bool may_yield(const char *chip, gp_counter_source source, const char *metric)
{
    bool is_turing = gp_starts_with(chip, "TU");
    bool is_arithmetic = strcmp(metric, "arithmetic_utilization") == 0;

    if (source == GP_EXACT_COUNTERS)
        return is_turing && is_arithmetic;
    if (is_turing && (is_arithmetic || strcmp(metric, "tensor_utilization") == 0))
        return true;
    return gp_cupti_library().version < 12090 &&
           (!cupti_samples(metric) || (is_turing && gp_starts_with(metric, "dram_")) ||
            (is_arithmetic && gp_starts_with(chip, "GB2")));
}

static void test_overview(const char *chip, gp_counter_source source)
{
    planned overview = plan_for("overview", source, chip);

    REQUIRE(overview.status == GPUPROF_OK);
    check_at(gp_plan_counters(overview.plan)->passes == 1, chip, 0, "one pass", NULL);
    for (size_t i = 1; i < gp_columns_count(overview.columns); i++) {
        const char *name = gp_columns_metric(overview.columns, i)->name;
        if (!may_yield(chip, source, name))
            check_at(overview.plan->recipes[i].formula, chip, 0, name, "no value");
    }
    planned_free(overview);
}

/* A name that ends in a pipe counts a part of another reason. */
static void test_stalls_cover_every_reason(const char *chip)
{
    planned stalls = plan_for("stalls", GP_EXACT_COUNTERS, chip);
    gp_name_list bases;
    gp_cuda_error error;
    int reasons = 0;

    REQUIRE(stalls.status == GPUPROF_OK);

    const gp_counters *counters = gp_plan_counters(stalls.plan);
    REQUIRE(gp_catalog_bases(&counters->catalog, GP_BASE_COUNTER, &bases, &error));
    for (size_t i = 0; i < bases.count; i++) {
        const char *base = bases.items[i];
        char name[128];

        if (!gp_starts_with(base, "smsp__warps_issue_stalled_") ||
            gp_ends_with(base, "_pipe_mio") || gp_ends_with(base, "_pipe_l1tex"))
            continue;
        snprintf(name, sizeof name, "%s.sum", base);
        check_at(gp_words_find(&counters->names, name) < counters->names.count, chip, 0, name,
                 "not in stalls");
        reasons++;
    }
    CHECK(reasons >= 17);
    planned_free(stalls);
}

static void test_passes_on_hopper(void)
{
    static const struct {
        const char *metrics;
        uint32_t most;
    } cases[] = {{"memory", 4},   {"occupancy", 1},        {"stalls", 7},
                 {"roofline", 6}, {"flops,dram_bytes", 5}, {"overview,memory,occupancy", 4}};

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        planned set = plan_for(cases[i].metrics, GP_EXACT_COUNTERS, "GH100");
        check_at(set.plan && gp_plan_counters(set.plan)->passes <= cases[i].most, __FILE__,
                 __LINE__, cases[i].metrics, "more passes");
        planned_free(set);
    }
}

int main(void)
{
    gp_name_list chips;
    gp_cuda_error fault;
    int tested = 0;

    skip_without_cupti();
    REQUIRE(gp_catalog_chips(&chips, &fault));
    for (size_t i = 0; i < chips.count; i++) {
        const char *chip = chips.items[i];
        char family[3] = {chip[0], chip[1]};
        /* A final B marks a Tegra, which has no DRAM of its own. */
        if (!strstr("TU GA AD GH GB", family) || gp_ends_with(chip, "B"))
            continue;
        test_all_metrics_together(chip);
        test_groups(chip);
        test_sampled_metrics_together(chip);
        test_overview(chip, GP_EXACT_COUNTERS);
        test_overview(chip, GP_SAMPLED_COUNTERS);
        test_stalls_cover_every_reason(chip);
        tested++;
    }
    CHECK(tested >= 17);
    test_passes_on_hopper();
    return check_result();
}
