/* Totals add, weigh and carry quality the same way, however their launches are grouped. */
#include "../check.h"
#include "metrics/engine.h"

#define EXACT(number, by)                                 \
    {                                                     \
        gp_value_of(number, GPUPROF_QUALITY_EXACT), by, 0 \
    }
#define MISSING(why, dividend)                              \
    {                                                       \
        gp_value_missing(GPUPROF_REASON_##why), 0, dividend \
    }
#define TOTAL(rollup, ...)                                      \
    total_of(GPUPROF_ROLLUP_##rollup, (gp_term[]){__VA_ARGS__}, \
             GP_COUNT_OF(((gp_term[]){__VA_ARGS__})))

static gp_value total_of(gpuprof_rollup rollup, const gp_term *terms, size_t count)
{
    gp_value first = {0};

    for (size_t split = 0; split <= count; split++) {
        gp_total parts[2] = {0};
        for (size_t i = 0; i < count; i++)
            gp_total_add(&parts[i < split], rollup, &terms[i]);
        gp_total_merge(&parts[0], rollup, &parts[1]);

        gp_value value = gp_total_value(&parts[0], rollup);
        if (split == 0)
            first = value;
        CHECK(value.value == first.value || (isnan(value.value) && isnan(first.value)));
        CHECK(value.quality == first.quality && value.reason == first.reason &&
              value.incomplete == first.incomplete);
    }
    return first;
}

static void test_rollups(void)
{
    CHECK(TOTAL(SUM, EXACT(10, 1), EXACT(50, 3)).value == 60);
    CHECK(TOTAL(WEIGHTED, EXACT(10, 1), EXACT(50, 3)).value == 40);
    CHECK(TOTAL(MIN, EXACT(50, 1), MISSING(LOST, 0), EXACT(10, 3)).value == 10);
    CHECK(TOTAL(MAX, EXACT(-5, 1), EXACT(-9, 3)).value == -5);
}

static void test_missing_values(void)
{
    gp_value none = gp_total_value(&(gp_total){0}, GPUPROF_ROLLUP_SUM);
    CHECK(isnan(none.value) && none.reason == GPUPROF_REASON_NO_LAUNCHES);

    gp_value lost = TOTAL(SUM, MISSING(UNDEFINED, 0), MISSING(LOST, 0));
    CHECK(isnan(lost.value) && lost.reason == GPUPROF_REASON_LOST && !lost.incomplete);

    gp_value part = TOTAL(SUM, EXACT(7, 1), MISSING(STEPS_DIFFER, 0));
    CHECK(part.value == 7 && part.incomplete && part.reason == GPUPROF_REASON_STEPS_DIFFER);

    /* 60 / 0 and 40 / 4 are 100 / 4. */
    gp_value ratio = TOTAL(WEIGHTED, MISSING(UNDEFINED, 60), EXACT(10, 4));
    CHECK(ratio.value == 25 && !ratio.incomplete && ratio.reason == GPUPROF_REASON_NONE);
    CHECK(TOTAL(WEIGHTED, MISSING(UNDEFINED, 60)).reason == GPUPROF_REASON_UNDEFINED);
}

static void test_quality(void)
{
    gp_term rough = {
        {10, 4, NAN, NAN, GPUPROF_QUALITY_ESTIMATED, GPUPROF_REASON_OVERLAP, false}, 1, 0};
    gp_term inflated = {gp_value_of(1, GPUPROF_QUALITY_INFLATED), 1, 0};

    gp_value mean = TOTAL(WEIGHTED, rough, EXACT(10, 3));
    CHECK(mean.quality == GPUPROF_QUALITY_ESTIMATED && mean.error_bound == 1);
    CHECK(mean.reason == GPUPROF_REASON_OVERLAP && !mean.incomplete);
    CHECK(TOTAL(SUM, rough, rough).error_bound == 8);
    CHECK(TOTAL(SUM, rough, MISSING(LOST, 0), rough).reason == GPUPROF_REASON_LOST);
    CHECK(TOTAL(SUM, inflated, EXACT(1, 1)).quality == GPUPROF_QUALITY_INFLATED);
    CHECK(isnan(TOTAL(SUM, EXACT(1, 1)).error_bound));
}

int main(void)
{
    test_rollups();
    test_missing_values();
    test_quality();
    return check_result();
}
