/* The public metric query, with names as people type and mistype them. */
#include <gpuprof/metrics.h>

#include "planned.h"

static gpuprof_catalog *catalog;

static void test_chip_names(void)
{
    gpuprof_catalog *other;

    CHECK_STRING(gpuprof_catalog_chip(catalog), "GH100");
    CHECK(gpuprof_catalog_new("H100", &other) == GPUPROF_ERROR_INVALID_ARGUMENT && !other);
    CHECK_CONTAINS(gp_error_message(), "GA100, GA102");
}

static void test_listing(void)
{
    size_t count = gpuprof_catalog_metric_count(catalog);
    gpuprof_metric metric = {.size = sizeof metric};
    uint32_t last_kind = GPUPROF_METRIC_SET;
    int changes = 0;

    CHECK(count > 2000);
    for (size_t i = 0; i < count; i++) {
        if (gpuprof_catalog_metric(catalog, i, &metric) != GPUPROF_OK)
            CHECK_STRING(gp_error_message(), "");
        changes += metric.kind != last_kind;
        last_kind = metric.kind;
    }
    CHECK(changes == 2 && last_kind == GPUPROF_METRIC_PERFWORKS);
    CHECK(gpuprof_catalog_metric(catalog, count, &metric) == GPUPROF_ERROR_NOT_FOUND);
}

static void test_descriptions(void)
{
    static const struct {
        const char *typed;
        const char *name;
        const char *unit;
        gpuprof_rollup rollup;
    } cases[] = {
        {" DRAM-Read-Bytes, ", "dram_read_bytes", "byte", GPUPROF_ROLLUP_SUM},
        {"Overview", "overview", "", GPUPROF_ROLLUP_SUM},
        {"gld_efficiency", "global_load_efficiency", "%", GPUPROF_ROLLUP_WEIGHTED},
        {"GPU__Time_Duration.SUM", "gpu__time_duration.sum", "ns", GPUPROF_ROLLUP_SUM},
        {"sm__cycles_active.max", "sm__cycles_active.max", "cycle", GPUPROF_ROLLUP_MAX},
        {"dram__bytes.sum.per_second", "dram__bytes.sum.per_second", "byte/s",
         GPUPROF_ROLLUP_WEIGHTED},
    };

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        gpuprof_metric metric = {.size = sizeof metric};
        REQUIRE(gpuprof_catalog_describe(catalog, cases[i].typed, &metric) == GPUPROF_OK);
        CHECK_STRING(metric.name, cases[i].name);
        CHECK_STRING(metric.unit, cases[i].unit);
        CHECK(metric.rollup == cases[i].rollup && *metric.description);
    }
}

static void test_unknown_names(void)
{
    static const char *const cases[][2] = {
        {"dram_raed_bytes", "Nearest: \"dram_read_bytes\""},
        {"intensity", "Nearest: \"arithmetic_intensity\""},
        {"overveiw", "Nearest: \"overview\""},
        {"stall_sync", "no exact successor. Try \"stall_barrier\""},
        {"dram_bytes_read", "Nearest: \"dram_read_bytes\""},
        {"gld_efficency", "Nearest: \"gld_efficiency\""},
        {"registers_per_thread", "Nearest: \"launch__registers_per_thread\""},
        {"launch__grid_sise", "Nearest: \"launch__grid_size\""},
        {"lts__t_sector_hit_rate.sum", "another suffix. Try \"lts__t_sector_hit_rate.pct\""},
        {"dram__byte_read.sum.per_second", "Nearest: \"dram__bytes_read.sum.per_second\""},
        {"sm__ops_path_tensor_src_int4.sum", "GH100 has no metric"},
        {"regex:a(", "character 8. This ( is never closed"},
        {"regex:^dram__bytes$", "matches no metric of GH100"},
        {"regex:launch__colour", "matches no metric"},
        {"regex:.*", "more than 4,096 metrics"},
        {"group:memory", "There are group:memory__chart,"},
        {"group:smsp__pcsamp_warp_stall_reasons", "Use mode=source"},
        {"breakdown:dram__bytes.sum", "names no throughput"},
        {"breakdown:regex:sm__throughput", "names no throughput"},
        {"pmsampling:dram__bytes.sum", "with mode=sampled"},
        {"glob:dram*", "unknown prefix"},
    };
    gpuprof_metric metric = {.size = sizeof metric};
    gpuprof_plan plan = {.size = sizeof plan};

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        CHECK(gpuprof_catalog_describe(catalog, cases[i][0], &metric) ==
              GPUPROF_ERROR_INVALID_ARGUMENT);
        CHECK_CONTAINS(gp_error_message(), cases[i][1]);
        CHECK(gpuprof_catalog_plan(catalog, cases[i][0], &plan) == GPUPROF_ERROR_INVALID_ARGUMENT);
        CHECK_CONTAINS(gp_error_message(), cases[i][1]);
        CHECK(gp_error_cause() == GPUPROF_CAUSE_UNKNOWN_METRIC);
    }
}

static void test_no_unrelated_name_is_offered(void)
{
    static const char *const names[] = {
        "__",
        "power",
        "time",
        "xu_utilization",
        "l2_write_bytes",
        "sm__foo.sum",
        "launch__colour",
        "sm__inst_executed_pipe_fp32.sum",
        "sm__ops_path_tensor_src_int4.sum",
        "dram__t_sectors.sum",
        "smsp__warp_issue_stalled_memory_dependency_per_warp_active.pct"};
    gpuprof_metric metric = {.size = sizeof metric};

    for (size_t i = 0; i < GP_COUNT_OF(names); i++) {
        CHECK(gpuprof_catalog_describe(catalog, names[i], &metric) ==
              GPUPROF_ERROR_INVALID_ARGUMENT);
        check_at(!strstr(gp_error_message(), "Nearest"), __FILE__, __LINE__, names[i],
                 gp_error_message());
    }
}

static void test_items_that_stand_for_several(void)
{
    static const char *const cases[][2] = {
        {"DRAM__bytes", "dram__bytes.avg, dram__bytes.max, dram__bytes.min, dram__bytes.sum"},
        {"lts__t_sector_hit_rate", "lts__t_sector_hit_rate.max_rate, lts__t_sector_hit_rate.pct, "
                                   "lts__t_sector_hit_rate.ratio"},
        {"sm__throughput.max", "sm__throughput.max.pct_of_peak_sustained_active, "
                               "sm__throughput.max.pct_of_peak_sustained_elapsed"},
        {"regex:^dram__bytes_[a-z]{4,5}.sum$", "dram__bytes_read.sum, dram__bytes_write.sum"},
        {"regex:^(?!dramc).*m__bytes_read.sum.per_cycle",
         "dram__bytes_read.sum.per_cycle_active, dram__bytes_read.sum.per_cycle_elapsed"},
        {"regex:__block_dim_[xy]", "launch__block_dim_x, launch__block_dim_y"},
    };
    gpuprof_metric metric = {.size = sizeof metric};

    for (size_t i = 0; i < GP_COUNT_OF(cases); i++) {
        REQUIRE(gpuprof_catalog_describe(catalog, cases[i][0], &metric) == GPUPROF_OK);
        CHECK(metric.kind == GPUPROF_METRIC_SET);
        CHECK_STRING(metric.description, cases[i][1]);
    }

    /* It is made of other throughputs, whose inputs these are. */
    REQUIRE(gpuprof_catalog_describe(
                catalog,
                "breakdown:gpu__compute_memory_throughput.max.pct_of_peak_sustained_active",
                &metric) == GPUPROF_OK);
    CHECK_CONTAINS(metric.description, "lts__t_sectors.max.pct_of_peak_sustained_active");
    CHECK_CONTAINS(metric.description, "l1tex__data_bank_reads.max.pct_of_peak_sustained_active");

    /* Some of these have capitals. */
    REQUIRE(gpuprof_catalog_describe(catalog, "regex:[A-Z].*\\.sum$", &metric) == GPUPROF_OK);
    CHECK_CONTAINS(metric.description, "32B");
}

static gpuprof_plan plan_of(const char *metrics)
{
    gpuprof_plan plan = {.size = sizeof plan};

    CHECK(gpuprof_catalog_plan(catalog, metrics, &plan) == GPUPROF_OK);
    return plan;
}

static void test_plans(void)
{
    gpuprof_plan one = plan_of("dram_read_bytes, dram__bytes_read.sum,DRAM_READ_BYTES,");
    gpuprof_plan several = plan_of("roofline");

    CHECK(plan_of("duration_ns waves").passes == 0 && plan_of("").passes == 1);
    CHECK(plan_of("launch__grid_size,regex:^launch__(a|b)|device__attribute").passes == 0);
    CHECK(plan_of("regex:launch__grid|^dram__bytes.sum$").counters == 2);
    CHECK(plan_of("regex:^dram__bytes_(read|write){1,2}.sum$,dram__bytes.sum").counters == 4);
    CHECK(gpuprof_catalog_plan(catalog, "pcie__read_bytes.sum,instructions",
                               &(gpuprof_plan){.size = sizeof one}) ==
          GPUPROF_ERROR_INVALID_ARGUMENT);
    CHECK_CONTAINS(gp_error_message(), "Capture them by themselves");
    CHECK(one.passes == 1 && one.counters == 2 && one.kernel_replay_ns == one.steps_ns);
    CHECK(several.steps_ns == several.passes * one.steps_ns);
    CHECK(several.kernel_replay_ns > 10 * several.steps_ns);
}

int main(void)
{
    skip_without_cupti();
    REQUIRE(gpuprof_catalog_new("gh100", &catalog) == GPUPROF_OK);
    test_chip_names();
    test_listing();
    test_descriptions();
    test_unknown_names();
    test_no_unrelated_name_is_offered();
    test_items_that_stand_for_several();
    test_plans();
    gpuprof_catalog_free(catalog);
    return check_result();
}
