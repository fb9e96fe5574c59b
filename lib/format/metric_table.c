#include "format/metric_table.h"

#include "analysis/units.h"
#include "base/quantity.h"
#include "format/grid.h"
#include "format/headings.h"
#include "format/rows.h"
#include "format/terminal.h"
#include "format/top_rows.h"
#include "model/names.h"

enum {
    LONG_HEADING = 24,
    LINE_WIDTH = 26,
    OP_WIDTH = 28,
};

/* The arguments of each function that writes a cell. */
typedef struct context {
    const gp_metric_table *table;
    const gp_metric_table_row *row;
    gp_legend *legend;
    gp_cell *cell;
} context;

static void add_known(const context *at, double value, const char *unit)
{
    if (isfinite(value))
        gp_quantity_add(&at->cell->text, value, unit);
}

static void add_value(const context *at, const gp_value *stored, const char *unit)
{
    gp_legend_add_value(at->legend, &at->cell->text, at->cell->marks, stored, unit);
}

static const gp_value *duration_of(const gp_metric_table_row *row)
{
    return row->values ? &row->values[GP_DURATION] : row->duration;
}

static void add_device(const context *at)
{
    if (at->row->device)
        gp_text_printf(&at->cell->text, "%d", (int)*at->row->device);
}

static void add_bound(const context *at)
{
    const gpuprof_verdict *verdict = at->row->verdict;

    if (!verdict)
        return;
    gp_text_add(&at->cell->text, gp_bound_label(verdict->bound));
    for (uint32_t fault = 0; fault < gp_kernel_fault_names.count; fault++) {
        if (!(verdict->faults >> fault & 1))
            continue;
        gp_text_add(&at->cell->text, ", ");
        for (const char *letter = gp_name_of(&gp_kernel_fault_names, fault); *letter; letter++)
            gp_text_add_bytes(&at->cell->text, *letter == '_' ? " " : letter, 1);
    }
}

static void add_roof(const context *at)
{
    if (at->row->verdict)
        add_known(at, at->row->verdict->roof_percent, "%");
}

static void add_recoverable(const context *at)
{
    if (at->row->verdict)
        add_known(at, at->row->verdict->recoverable_ns, "ns");
}

static void add_calls(const context *at)
{
    if (at->row->calls)
        gp_count_add(&at->cell->text, at->row->calls);
}

static void add_launches(const context *at)
{
    if (at->row->launches)
        gp_count_add(&at->cell->text, at->row->launches);
}

static void add_time(const context *at)
{
    if (duration_of(at->row))
        add_value(at, duration_of(at->row), "ns");
}

static void add_spread(const context *at)
{
    if (duration_of(at->row))
        add_known(at, (double)duration_of(at->row)->spread, "ns");
}

static void add_share(const context *at)
{
    if (at->table->whole && duration_of(at->row))
        add_known(at, 100 * duration_of(at->row)->value / at->table->whole->value, "%");
}

/* A row with a verdict has no mean duration, because the verdict's columns need the room. */
static void add_mean(const context *at)
{
    const gp_metric_table_row *row = at->row;

    if (row->number && !row->verdict && row->launches && !duration_of(row)->incomplete)
        add_known(at, duration_of(row)->value / (double)row->launches, "ns");
}

static void add_others(const context *at, size_t others)
{
    if (others)
        gp_text_printf(&at->cell->text, "%s (+%zu)", at->cell->text.count ? "" : "unknown", others);
}

static void add_line(const context *at)
{
    if (at->row->origin.line) {
        gp_terminal_add_tail(&at->cell->text, at->row->origin.line, LINE_WIDTH);
        add_others(at, at->row->origin.other_lines);
    }
}

static void add_op(const context *at)
{
    if (at->row->origin.op) {
        gp_terminal_add_cut(&at->cell->text, at->row->origin.op, OP_WIDTH);
        add_others(at, at->row->origin.other_ops);
    }
}

static const struct {
    const char *label;
    void (*add)(const context *at);
    bool left;
} leading_columns[] = {
    {"GPU", add_device, false},   {"bound by", add_bound, true},
    {"of roof", add_roof, false}, {"recoverable", add_recoverable, false},
    {"calls", add_calls, false},  {"launches", add_launches, false},
    {"time", add_time, false},    {"spread", add_spread, false},
    {"share", add_share, false},  {"mean", add_mean, false},
    {"line", add_line, true},     {"op", add_op, true},
};

static gp_grid_column *add_metric_column(gp_grid *grid, const gpuprof_metric *metric)
{
    const gp_heading *heading = gp_heading_of(metric->name);
    if (heading)
        return gp_grid_add(grid, heading->group, heading->label);

    const char *suffix = strlen(metric->name) > LONG_HEADING ? strchr(metric->name, '.') : NULL;
    gp_grid_column *column = gp_grid_add(grid, "", suffix ? suffix : metric->name);
    if (column && suffix)
        gp_text_add_bytes(&column->group, metric->name, (size_t)(suffix - metric->name));
    if (column && *metric->unit && !gp_unit_has_symbol(metric->unit))
        gp_text_printf(&column->label, " (%s)", metric->unit);
    return column;
}

void gp_metric_table_rest_add(gp_metric_table_rest *rest, uint64_t launches, const gp_value *values)
{
    rest->rows++;
    rest->launches += launches;
    gp_total_add(&rest->time, GPUPROF_ROLLUP_SUM,
                 &(gp_term){.value = gp_value_settled(values[GP_DURATION])});
    rest->duration = gp_total_value(&rest->time, GPUPROF_ROLLUP_SUM);
}

void gp_metric_table_add(gp_metric_table *table, gp_metric_table_row row)
{
    bool added = !row.name.failed && gp_array_push(&table->rows, row);

    table->failed |= !added;
    if (!added)
        gp_text_clear(&row.name);
}

void gp_metric_table_add_rest(gp_metric_table *table, const gp_metric_table_rest *rest,
                              const char *one, const char *many)
{
    gp_metric_table_row row = {.launches = rest->launches,
                               .duration = rest->launches ? &rest->duration : NULL};

    if (!rest->rows)
        return;
    gp_text_add(&row.name, "… ");
    gp_count_add_of(&row.name, rest->rows, one, many);
    gp_metric_table_add(table, row);
}

void gp_metric_table_add_total(gp_metric_table *table, uint64_t launches, const gp_value *values)
{
    gp_metric_table_row row = {.launches = launches, .values = values};

    gp_text_add(&row.name, "total");
    gp_metric_table_add(table, row);
    table->whole = &values[GP_DURATION];
}

/* What stands before a name: the row's number, or as many blanks if `number` is 0. */
static void add_number(gp_text *text, const gp_metric_table *table, size_t number)
{
    int digits = 2;

    for (size_t rows = table->rows.count; rows >= 100; rows /= 10)
        digits++;
    if (number)
        gp_text_printf(text, "%*zu ", digits, number);
    else if (table->is_numbered)
        gp_terminal_repeat(text, " ", (size_t)digits + 1);
}

static void add_names(gp_grid *grid, const gp_metric_table *table)
{
    gp_grid_column *column = gp_grid_add(grid, "", "");

    if (!column)
        return;
    add_number(&column->label, table, 0);
    gp_text_add(&column->label, table->heading);
    for (size_t row = 0; row < table->rows.count; row++) {
        add_number(&column->cells[row].text, table, table->rows.items[row].number);
        gp_text_add(&column->cells[row].text, gp_text_string(&table->rows.items[row].name));
    }
}

static void write_grid(const gp_metric_table *table, gp_legend *legend, gp_text *text)
{
    const gpuprof_report *report = table->report;
    const gp_metric_table_row *rows = table->rows.items;
    gp_grid grid = {.rows = table->rows.count, .least_name_width = table->least_name_width};
    bool has_other_lines = false;
    bool has_other_ops = false;

    add_names(&grid, table);
    for (size_t i = 0; i < GP_COUNT_OF(leading_columns); i++) {
        gp_grid_column *column = gp_grid_add(&grid, "", leading_columns[i].label);

        for (size_t row = 0; column && row < grid.rows; row++) {
            leading_columns[i].add(&(context){table, &rows[row], legend, &column->cells[row]});
            column->left = leading_columns[i].left;
            column->needs_spare_room = leading_columns[i].add == add_op;
            has_other_lines |= rows[row].origin.line && rows[row].origin.other_lines;
            has_other_ops |= rows[row].origin.op && rows[row].origin.other_ops;
        }
    }
    for (size_t i = GP_DURATION + 1; i < report->metrics.count; i++) {
        gp_grid_column *column = add_metric_column(&grid, &report->metrics.items[i]);

        for (size_t row = 0; column && row < grid.rows; row++) {
            context at = {table, &rows[row], legend, &column->cells[row]};
            if (at.row->values)
                add_value(&at, &at.row->values[i], report->metrics.items[i].unit);
            column->starts_panel = i == GP_DURATION + 1 &&
                                   (rows->verdict || report->call_paths.count) &&
                                   table->is_numbered;
        }
    }
    gp_grid_finish(&grid, text);
    legend->other_origins |= has_other_lines || (has_other_ops && !grid.lacked_room);
}

static void write_evidence(const gp_metric_table *table, gp_text *text)
{
    gp_top_rows top = {.limit = GP_MAX_EVIDENCE};

    for (size_t i = 0; i < table->rows.count; i++) {
        if (table->rows.items[i].verdict)
            gp_top_rows_offer(&top, i, table->rows.items[i].verdict->recoverable_ns);
    }
    gp_text_add(text, top.count ? "\n" : "");
    for (size_t i = 0; i < top.count; i++) {
        const gp_metric_table_row *row = &table->rows.items[top.rows[i]];
        gp_text lead = {0};
        gp_text paragraph = {0};

        add_number(&lead, table, row->number);
        gp_terminal_add_cut(&paragraph, gp_text_string(&row->name), GP_LINE_WIDTH / 2);
        gp_text_printf(&paragraph, ": %s", row->verdict->evidence);
        paragraph.failed |= lead.failed;
        gp_terminal_wrap_text(text, gp_text_string(&lead), &paragraph);
        gp_text_clear(&lead);
    }
}

void gp_metric_table_finish(gp_metric_table *table, gp_legend *legend, gp_text *text)
{
    if (table->rows.count) {
        write_grid(table, legend, text);
        write_evidence(table, text);
    }
    text->failed |= table->failed;
    for (size_t i = 0; i < table->rows.count; i++)
        gp_text_clear(&table->rows.items[i].name);
    gp_array_clear(&table->rows);
}
