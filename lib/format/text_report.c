#include "format/text_report.h"

#include "analysis/kernel_label.h"
#include "format/findings.h"
#include "format/metric_table.h"
#include "format/overview.h"
#include "format/quantity.h"
#include "format/rows.h"
#include "format/terminal.h"

enum {
    MAX_KERNELS = 15,
    MAX_RANGES = 24,
    MAX_EVIDENCE = 3,
    MAX_HINTS = 5,
    MAX_INDENT = 10,
};

typedef struct printer {
    const gpuprof_report *report;
    gp_text *text;
    gp_legend legend;
} printer;

/* The rows with the greatest keys, greatest first; of equal ones, the earlier. */
typedef struct ranking {
    size_t rows[GP_GRID_MAX_ROWS];
    double keys[GP_GRID_MAX_ROWS];
    size_t count;
    size_t limit;
} ranking;

/* With one row over the limit, all are shown: a line saying "1 more" would take the same room. */
static ranking ranking_of(size_t rows, size_t limit)
{
    return (ranking){.limit = rows == limit + 1 ? rows : limit};
}

static void rank(ranking *top, size_t row, double key)
{
    size_t place = top->count;

    key = isnan(key) ? -1 : key;
    for (; place && top->keys[place - 1] < key; place--) {
        top->rows[place] = top->rows[place - 1];
        top->keys[place] = top->keys[place - 1];
    }
    top->rows[place] = row;
    top->keys[place] = key;
    top->count += top->count < top->limit;
}

static bool is_ranked(const ranking *top, size_t row)
{
    for (size_t i = 0; i < top->count; i++) {
        if (top->rows[i] == row)
            return true;
    }
    return false;
}

static bool has_verdicts(const gpuprof_report *report)
{
    for (size_t i = 0; i < report->kernels.count; i++) {
        if (gp_report_verdict(report, i)->bound != GPUPROF_BOUND_UNKNOWN)
            return true;
    }
    return false;
}

static bool has_several_devices(const gpuprof_report *report)
{
    for (size_t i = 1; i < report->kernels.count; i++) {
        if (report->kernels.items[i].device != report->kernels.items[0].device)
            return true;
    }
    return false;
}

/* The row for the kernels that are not shown. The sum of their durations goes to `duration`. */
static gp_metric_table_row other_kernels(const gpuprof_report *report, const ranking *top,
                                         gp_value *duration)
{
    gp_metric_table_row row = {.duration = duration};
    bool incomplete = false;

    *duration = gp_value_missing(GPUPROF_REASON_NONE);
    for (size_t i = 0; i < report->kernels.count; i++) {
        if (is_ranked(top, i))
            continue;
        gp_value each = gp_value_settled(*gp_report_row(report, &report->kernel_values, i));
        row.launches += report->kernels.items[i].launches;
        incomplete = incomplete || each.incomplete || isnan(each.value);
        if (isnan(duration->value))
            *duration = each;
        else if (!isnan(each.value))
            *duration = gp_value_of(duration->value + each.value,
                                    (gpuprof_quality)GP_MAX(duration->quality, each.quality));
    }
    duration->incomplete = incomplete;
    gp_text_add(&row.name, "   … ");
    gp_count_add_of(&row.name, report->kernels.count - top->count, "more kernel", "more kernels");
    return row;
}

static void write_kernels(printer *out, const ranking *top, bool judged)
{
    const gpuprof_report *report = out->report;
    bool several_devices = has_several_devices(report);
    gp_metric_table table = {.count = 0};
    gp_value rest;
    uint64_t launches = 0;

    for (size_t i = 0; i < top->count; i++) {
        const gpuprof_kernel *kernel = &report->kernels.items[top->rows[i]];
        const gp_value *values = gp_report_row(report, &report->kernel_values, top->rows[i]);
        gp_metric_table_row *row = &table.rows[table.count++];

        *row = (gp_metric_table_row){
            .verdict = judged ? gp_report_verdict(report, top->rows[i]) : NULL,
            .device = several_devices ? &kernel->device : NULL,
            .launches = kernel->launches,
            .duration = &values[GP_DURATION],
            .values = values,
            .one_kernel = true,
        };
        gp_text_printf(&row->name, "%2zu ", i + 1);
        gp_kernel_label_add(&row->name, report, top->rows[i]);
        launches += kernel->launches;
    }
    if (top->count < report->kernels.count) {
        table.rows[table.count] = other_kernels(report, top, &rest);
        launches += table.rows[table.count++].launches;
    }
    if (top->count > 1) {
        const gp_value *values = report->total_values.items;
        table.rows[table.count] = (gp_metric_table_row){
            .launches = launches, .duration = &values[GP_DURATION], .values = values};
        gp_text_add(&table.rows[table.count++].name, "   total");
    }
    gp_metric_table_finish(&table, "   kernel", report, &out->legend, out->text);
}

/* Wraps `paragraph` under `lead`, and clears it. */
static void write_paragraph(printer *out, const char *lead, gp_text *paragraph)
{
    gp_terminal_wrap(out->text, lead, gp_text_string(paragraph));
    out->text->failed |= paragraph->failed;
    gp_text_clear(paragraph);
}

static void write_evidence(printer *out, const ranking *top)
{
    gp_text_add(out->text, "\n");
    for (size_t i = 0; i < GP_MIN(top->count, MAX_EVIDENCE); i++) {
        char lead[] = {' ', (char)('1' + i), ' ', '\0'};
        gp_text label = {0};
        gp_text paragraph = {0};

        gp_kernel_label_add(&label, out->report, top->rows[i]);
        gp_terminal_add_cut(&paragraph, gp_text_string(&label), GP_LINE_WIDTH / 2);
        gp_text_printf(&paragraph, ": %s", gp_report_verdict(out->report, top->rows[i])->evidence);
        paragraph.failed |= label.failed;
        gp_text_clear(&label);
        write_paragraph(out, lead, &paragraph);
    }
}

static void write_hints(printer *out)
{
    const gpuprof_report *report = out->report;
    size_t shown = ranking_of(report->hints.count, MAX_HINTS).limit;

    gp_text_add(out->text, report->hints.count ? "\n" : "");
    for (size_t i = 0; i < GP_MIN(report->hints.count, shown); i++) {
        const gpuprof_hint *hint = &report->hints.items[i];
        gp_text paragraph = {0};

        if (*hint->subject) {
            gp_terminal_add_cut(&paragraph, hint->subject, GP_LINE_WIDTH / 2);
            gp_text_add(&paragraph, ": ");
        }
        gp_text_add(&paragraph, hint->message);
        write_paragraph(out, "hint: ", &paragraph);
    }
    if (report->hints.count > shown)
        gp_text_printf(out->text, "      … %zu more hints\n", report->hints.count - shown);
}

static void add_range_name(gp_text *name, const gpuprof_report *report, const gpuprof_range *range)
{
    size_t depth = 0;

    for (int64_t row = range->parent; row >= 0 && depth < MAX_INDENT; depth++)
        row = report->ranges.items[row].parent;
    gp_terminal_repeat(name, "  ", depth);
    gp_text_add(name, range->name);
}

/* A range takes at least as long as its children, so each range shown has its parent shown too. */
static void write_ranges(printer *out)
{
    const gpuprof_report *report = out->report;
    ranking top = ranking_of(report->ranges.count, MAX_RANGES);
    gp_metric_table table = {.count = 0};

    for (size_t i = 0; i < report->ranges.count; i++)
        rank(&top, i, gp_report_row(report, &report->range_values, i)[GP_DURATION].value);
    for (size_t i = 0; i < report->ranges.count; i++) {
        const gpuprof_range *range = &report->ranges.items[i];
        const gp_value *values = gp_report_row(report, &report->range_values, i);

        if (!is_ranked(&top, i))
            continue;
        gp_metric_table_row *row = &table.rows[table.count++];
        *row = (gp_metric_table_row){.calls = &range->calls, .launches = range->launches};
        if (range->launches) {
            row->duration = &values[GP_DURATION];
            row->values = values;
        }
        add_range_name(&row->name, report, range);
    }
    if (top.count < report->ranges.count) {
        gp_text *name = &table.rows[table.count++].name;
        gp_text_add(name, "… ");
        gp_count_add_of(name, report->ranges.count - top.count, "shorter range", "shorter ranges");
    }
    if (table.count)
        gp_metric_table_finish(&table, "range", report, &out->legend, out->text);
}

void gp_text_report_write(const gpuprof_report *report, gp_text *text)
{
    printer out = {.report = report, .text = text};
    ranking top = ranking_of(report->kernels.count, MAX_KERNELS);
    bool judged = has_verdicts(report);

    for (size_t i = 0; i < report->kernels.count; i++)
        rank(&top, i, judged ? gp_report_verdict(report, i)->recoverable_ns : 0);

    gp_findings_write_text(&report->findings, false, text);
    gp_overview_write(report, text);
    if (top.count)
        write_kernels(&out, &top, judged);
    if (judged)
        write_evidence(&out, &top);
    write_hints(&out);
    write_ranges(&out);
    gp_overview_write_transfers(report, text);
    gp_legend_write(&out.legend, text);
}
