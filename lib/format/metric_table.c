#include "format/metric_table.h"

#include "format/quantity.h"
#include "format/rows.h"
#include "format/terminal.h"
#include "model/names.h"

enum {
    LONG_HEADING = 24,
    FEW_METRICS = 6, /* with more metrics, the tree of ranges leaves out the share of time */
};

static const char *const bounds[] = {
    [GPUPROF_BOUND_UNKNOWN] = "unknown",
    [GPUPROF_BOUND_DRAM] = "DRAM",
    [GPUPROF_BOUND_L2] = "L2",
    [GPUPROF_BOUND_L1] = "L1",
    [GPUPROF_BOUND_TENSOR] = "tensor",
    [GPUPROF_BOUND_ARITHMETIC] = "arithmetic",
    [GPUPROF_BOUND_LATENCY] = "latency",
    [GPUPROF_BOUND_SMALL_GRID] = "small grid",
    [GPUPROF_BOUND_TOO_SHORT] = "too short",
};

static const char *const reasons[] = {
    [GPUPROF_REASON_NONE] = "not measured",
    [GPUPROF_REASON_NO_COUNTERS] = "counters were not available",
    [GPUPROF_REASON_UNSUPPORTED] = "this chip, mode or kind of launch does not give it",
    [GPUPROF_REASON_LOST] = "the record was lost",
    [GPUPROF_REASON_UNDEFINED] = "a ratio of nothing",
    [GPUPROF_REASON_NO_LAUNCHES] = "no launch was selected",
    [GPUPROF_REASON_REPLAY_UNSAFE] = "replay would not have been safe",
    [GPUPROF_REASON_STEPS_DIFFER] = "the steps differed",
    [GPUPROF_REASON_TOO_SHORT] = "too short for the sample interval",
    [GPUPROF_REASON_OVERLAP] = "other work shared the GPU",
    [GPUPROF_REASON_DEPENDENT_LAUNCH] = "a dependent launch, timed from the end of the one before",
};

/* The arguments of each function that writes a cell. */
typedef struct context {
    const gpuprof_report *report;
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
    gp_value value = gp_value_settled(*stored);
    uint32_t reason = 1U << (value.reason < GP_COUNT_OF(reasons) ? value.reason : 0);
    char *mark = at->cell->marks;

    at->legend->qualities |= 1U << value.quality;
    if (value.quality == GPUPROF_QUALITY_MISSING) {
        at->legend->reasons_for_missing |= reason;
        gp_text_add(&at->cell->text, "–");
        return;
    }

    gp_text_add(&at->cell->text, value.quality == GPUPROF_QUALITY_ESTIMATED ? "~" : "");
    gp_quantity_add(&at->cell->text, value.value, unit);
    if (value.quality == GPUPROF_QUALITY_INFLATED)
        *mark++ = '*';
    if (value.incomplete) {
        at->legend->incomplete = true;
        *mark = '+';
    } else if (value.reason) {
        at->legend->reasons_for_doubt |= reason;
        *mark = '?';
    }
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
    gp_text_add(&at->cell->text, bounds[verdict->bound < GP_COUNT_OF(bounds) ? verdict->bound : 0]);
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
        gp_count_add(&at->cell->text, *at->row->calls);
}

static void add_launches(const context *at)
{
    if (at->row->launches || at->row->calls)
        gp_count_add(&at->cell->text, at->row->launches);
}

static void add_time(const context *at)
{
    if (at->row->duration)
        add_value(at, at->row->duration, "ns");
}

static void add_spread(const context *at)
{
    if (at->row->duration)
        add_known(at, (double)at->row->duration->spread, "ns");
}

static void add_share(const context *at)
{
    double total = at->report->total_values.items[GP_DURATION].value;
    bool wanted =
        at->row->calls ? at->report->metrics.count <= FEW_METRICS : at->report->kernels.count > 1;

    if (wanted && at->row->duration)
        add_known(at, 100 * at->row->duration->value / total, "%");
}

/* A row with a verdict has no mean duration, because the verdict's columns need the room. */
static void add_mean(const context *at)
{
    const gp_metric_table_row *row = at->row;

    if (row->one_kernel && !row->verdict && row->launches && !row->duration->incomplete)
        add_known(at, row->duration->value / (double)row->launches, "ns");
}

static const struct {
    const char *label;
    void (*add)(const context *at);
} leading_columns[] = {
    {"GPU", add_device},   {"bound by", add_bound},
    {"of roof", add_roof}, {"recoverable", add_recoverable},
    {"calls", add_calls},  {"launches", add_launches},
    {"time", add_time},    {"spread", add_spread},
    {"share", add_share},  {"mean", add_mean},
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

void gp_metric_table_finish(gp_metric_table *table, const char *heading,
                            const gpuprof_report *report, gp_legend *legend, gp_text *text)
{
    gp_grid grid = {.rows = table->count};
    gp_grid_column *column = gp_grid_add(&grid, "", heading);

    for (size_t row = 0; row < table->count; row++) {
        if (column)
            column->cells[row].text = table->rows[row].name;
        else
            gp_text_clear(&table->rows[row].name);
    }
    for (size_t i = 0; i < GP_COUNT_OF(leading_columns); i++) {
        column = gp_grid_add(&grid, "", leading_columns[i].label);
        for (size_t row = 0; column && row < table->count; row++) {
            leading_columns[i].add(
                &(context){report, &table->rows[row], legend, &column->cells[row]});
            column->left = leading_columns[i].add == add_bound;
        }
    }
    for (size_t i = GP_DURATION + 1; i < report->metrics.count; i++) {
        column = add_metric_column(&grid, &report->metrics.items[i]);
        for (size_t row = 0; column && row < table->count; row++) {
            context at = {report, &table->rows[row], legend, &column->cells[row]};
            if (at.row->values)
                add_value(&at, &at.row->values[i], report->metrics.items[i].unit);
            column->starts_panel = i == GP_DURATION + 1 && table->rows->verdict;
        }
    }
    gp_grid_finish(&grid, text);
    table->count = 0;
}

static void write_reasons(gp_text *text, const char *lead, const char *meaning, uint32_t bits)
{
    gp_text line = {0};

    for (size_t reason = 0; reason < GP_COUNT_OF(reasons); reason++) {
        if (bits >> reason & 1)
            gp_text_printf(&line, "%s%s", line.count ? "; or " : meaning, reasons[reason]);
    }
    if (line.count)
        gp_terminal_wrap(text, lead, gp_text_string(&line));
    text->failed |= line.failed;
    gp_text_clear(&line);
}

void gp_legend_write(const gp_legend *legend, gp_text *text)
{
    if (legend->qualities & ~(1U << GPUPROF_QUALITY_EXACT) || legend->incomplete ||
        legend->reasons_for_doubt)
        gp_text_add(text, "\n");
    if (legend->qualities >> GPUPROF_QUALITY_ESTIMATED & 1)
        gp_text_add(text, "~ estimated from samples\n");
    if (legend->qualities >> GPUPROF_QUALITY_INFLATED & 1)
        gp_text_add(text, "* inflated: rests on a time that includes the profiler's own\n");
    if (legend->incomplete)
        gp_text_add(text, "+ incomplete: leaves out launches that have no value\n");
    write_reasons(text, "? ", "in doubt: ", legend->reasons_for_doubt);
    write_reasons(text, "– ", "missing: ", legend->reasons_for_missing);
}
