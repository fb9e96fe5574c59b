#include "format/text_groups.h"

#include "base/quantity.h"
#include "format/findings.h"
#include "format/metric_table.h"
#include "format/overview.h"
#include "format/terminal.h"
#include "format/top_rows.h"

enum {
    MAX_GROUPS = 20, /* unless the query has a `top` */
    KEY_WIDTH = 54,  /* shapes and paths differ at their ends, so they get more room than a name */
};

static void write_selection(const gpuprof_groups *groups, gp_text *text)
{
    const gp_group_query *query = &groups->query;
    double share = 100 * groups->total.values[GP_DURATION].value /
                   groups->report->total_values.items[GP_DURATION].value;
    gp_text line = {0};

    gp_text_add(&line, "Inside ");
    if (query->named_ranges > 1)
        gp_text_printf(&line, "the %zu ranges named ", query->named_ranges);
    else
        gp_text_add(&line, "the range ");
    gp_terminal_add_tail(&line, query->range, KEY_WIDTH);
    gp_text_add(&line, ": ");
    gp_count_add_of(&line, groups->total.launches, "launch", "launches");
    if (isfinite(share)) {
        gp_text_add(&line, ", with ");
        gp_quantity_add(&line, share, "%");
        gp_text_add(&line, " of the time of all kernels");
    }
    gp_text_add(&line, ".");
    gp_terminal_wrap_text(text, "", &line);
}

static bool has_verdicts(const gpuprof_groups *groups)
{
    for (size_t i = 0; i < groups->rows.count; i++) {
        if (groups->rows.items[i].verdict.bound != GPUPROF_BOUND_UNKNOWN)
            return true;
    }
    return false;
}

/* A kernel's label gives way to its grid and block, which tell the rows apart. */
static void add_shape(gp_text *name, const char *key)
{
    const char *launch = strstr(key, " grid ");
    size_t width = launch ? gp_terminal_width(launch) : KEY_WIDTH;
    gp_text label = {0};

    if (width > KEY_WIDTH * 3 / 4) {
        gp_text_add(name, key);
        return;
    }
    gp_text_add_bytes(&label, key, (size_t)(launch - key));
    gp_terminal_add_cut(name, gp_text_string(&label), KEY_WIDTH - width);
    gp_text_add(name, launch);
    name->failed |= label.failed;
    gp_text_clear(&label);
}

static gp_metric_table_row row_of(const gpuprof_groups *groups, size_t index, bool judged)
{
    const gp_group *group = &groups->rows.items[index];
    gp_group_by by = groups->query.by;
    gp_metric_table_row row = {
        .number = index + 1,
        .verdict = judged ? &group->verdict : NULL,
        .launches = group->launches,
        .values = group->values,
        .origin = group->origin,
    };

    /* No column repeats the key. */
    if (by == GP_BY_LINE)
        row.origin.line = NULL;
    if (by == GP_BY_OP || by == GP_BY_SHAPE)
        row.origin.op = NULL;

    if (!*group->key)
        gp_text_add(&row.name, by == GP_BY_RANGE ? "(no range)" : "(unknown)");
    else if (by == GP_BY_SHAPE)
        add_shape(&row.name, group->key);
    else if (by == GP_BY_KERNEL || by == GP_BY_OP)
        gp_text_add(&row.name, group->key);
    else
        gp_terminal_add_tail(&row.name, group->key, KEY_WIDTH);
    return row;
}

static void write_table(const gpuprof_groups *groups, gp_legend *legend, gp_text *text)
{
    size_t count = groups->rows.count;
    size_t shown =
        groups->query.top ? gp_groups_count(groups) : gp_top_rows_limit(count, MAX_GROUPS);
    bool judged = has_verdicts(groups);
    gp_metric_table_rest rest = {0};
    gp_metric_table table = {
        .report = groups->report,
        .heading = gp_name_of(&gp_group_by_names, groups->query.by),
        .is_numbered = true,
        .least_name_width = groups->query.by == GP_BY_KERNEL ? 0 : KEY_WIDTH + strlen("20 "),
    };

    for (size_t i = 0; i < shown; i++)
        gp_metric_table_add(&table, row_of(groups, i, judged));
    for (size_t i = shown; i < count; i++)
        gp_metric_table_rest_add(&rest, groups->rows.items[i].launches,
                                 groups->rows.items[i].values);
    gp_metric_table_add_rest(&table, &rest, "more", "more");
    if (count > 1)
        gp_metric_table_add_total(&table, groups->total.launches, groups->total.values);
    gp_metric_table_finish(&table, legend, text);
}

void gp_text_groups_write(const gpuprof_groups *groups, gp_text *text)
{
    gp_legend legend = {0};

    gp_findings_write_text(&groups->report->findings, false, text);
    gp_overview_write(groups->report, &legend, text);
    if (groups->query.range)
        write_selection(groups, text);
    if (*groups->note) {
        gp_text_add(text, "\n");
        gp_terminal_wrap(text, "note: ", groups->note);
    }
    write_table(groups, &legend, text);
    gp_legend_write(&legend, text);
}
