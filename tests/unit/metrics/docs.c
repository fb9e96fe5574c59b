/* The tables of docs/metrics.md are those of the code. A failure prints the row to put there. */
#include "../check.h"
#include "metrics/launch.h"
#include "metrics/prefixes.h"
#include "metrics/table.h"

static char page[1 << 16];
static size_t expected_rows;

static void expect_row(gp_text *row)
{
    check_at(strstr(page, gp_text_string(row)), "docs/metrics.md", 0, gp_text_string(row), NULL);
    gp_text_clear(row);
    expected_rows++;
}

static void expect_set(const char *name, const char *note, const char *list)
{
    gp_words members = {0};
    gp_text row = {0};

    REQUIRE(gp_words_split(&members, list, " "));
    gp_text_printf(&row, "| `%s`%s | ", name, note);
    for (size_t i = 0; i < members.count; i++) {
        CHECK(gp_portable_find(members.items[i]));
        gp_text_printf(&row, "`%s`%s", members.items[i], i + 1 < members.count ? ", " : " |");
    }
    expect_row(&row);
    gp_words_clear(&members);
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    gp_text row = {0};
    size_t rows = 0;

    REQUIRE(file && fread(page, 1, sizeof page - 1, file) && feof(file));
    fclose(file);

    for (const gp_set *set = gp_sets; set->name; set++) {
        expect_set(set->name, "", set->members);
        if (set->sampled_members)
            expect_set(set->name, ", sampled", set->sampled_members);
    }
    for (const gp_portable *metric = gp_portables; metric->name; metric++) {
        const char *modes = metric->sampled ? "exact, sampled" : "exact";
        gp_text_printf(&row, "| `%s` | %s | %s | %s |", metric->name, metric->unit,
                       metric->exact ? modes : "all", metric->description);
        expect_row(&row);
    }
    for (const gp_nvprof_name *old = gp_nvprof_names; old->name; old++) {
        if (old->same) {
            gp_text_printf(&row, "| `%s` | `%s` |", old->name, old->successor);
            expect_row(&row);
        }
    }

    for (const gp_metric_group *group = gp_metric_groups; group->name; group++) {
        gp_text_printf(&row, "| `%s` | %s |", group->name, group->description);
        expect_row(&row);
    }
    for (const gp_launch_metric *metric = gp_launch_metrics; metric->name; metric++) {
        if (metric->fact != GP_FACT_NONE) {
            gp_text_printf(&row, "| `%s` | %s | %s |", metric->name, metric->unit,
                           metric->description);
            expect_row(&row);
        }
    }

    for (const char *at = page; (at = strstr(at, "\n| `")); at++)
        rows++;
    CHECK(rows == expected_rows);
    return check_result();
}
