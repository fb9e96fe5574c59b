#include "format/text_report.h"

#include "analysis/kernel_label.h"
#include "base/quantity.h"
#include "base/spelling.h"
#include "format/findings.h"
#include "format/metric_table.h"
#include "format/overview.h"
#include "format/terminal.h"
#include "format/text_advice.h"
#include "format/text_idle.h"
#include "format/text_source.h"
#include "format/top_rows.h"

enum {
    MAX_KERNELS = 15,
    MAX_RANGES = 24,
    MAX_HINTS = 5,
    MAX_INDENT = 10,
    FEW_METRICS = 6, /* with more metrics, the tree of ranges leaves out the share of time */
};

typedef struct printer {
    const gpuprof_report *report;
    gp_text *text;
    gp_locations locations;
    gp_legend legend;
    gp_idle_advice advice;
} printer;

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

/* The longest kernels, and after them any others that are among those to fix first. */
static gp_top_rows choose_kernels(const gpuprof_report *report)
{
    gp_top_rows shown = {.limit = gp_top_rows_limit(report->kernels.count, MAX_KERNELS)};
    gp_top_rows wasteful = {.limit = GP_MAX_EVIDENCE};

    for (size_t i = 0; i < report->kernels.count; i++) {
        double recoverable_ns = gp_report_verdict(report, i)->recoverable_ns;

        gp_top_rows_offer(&shown, i,
                          gp_report_row(report, &report->kernel_values, i)[GP_DURATION].value);
        if (recoverable_ns > 0)
            gp_top_rows_offer(&wasteful, i, recoverable_ns);
    }
    shown.limit += wasteful.count;
    for (size_t i = 0; i < wasteful.count; i++) {
        size_t row = wasteful.rows[i];

        if (!gp_top_rows_has(&shown, row))
            gp_top_rows_offer(
                &shown, row, gp_report_row(report, &report->kernel_values, row)[GP_DURATION].value);
    }
    return shown;
}

static void write_kernels(printer *out)
{
    const gpuprof_report *report = out->report;
    gp_top_rows top = choose_kernels(report);
    bool judged = has_verdicts(report);
    bool several_devices = has_several_devices(report);
    gp_metric_table table = {.report = report, .heading = "kernel", .is_numbered = true};
    gp_metric_table_rest rest = {0};
    uint64_t launches = 0;

    for (size_t i = 0; i < top.count; i++) {
        const gpuprof_kernel *kernel = &report->kernels.items[top.rows[i]];
        gp_metric_table_row row = {
            .number = i + 1,
            .verdict = judged ? gp_report_verdict(report, top.rows[i]) : NULL,
            .device = several_devices ? &kernel->device : NULL,
            .launches = kernel->launches,
            .values = gp_report_row(report, &report->kernel_values, top.rows[i]),
        };

        gp_kernel_label_add(&row.name, report, top.rows[i]);
        table.failed |=
            !gp_main_origin_of_kernel(report, &out->locations, top.rows[i], &row.origin);
        gp_metric_table_add(&table, row);
    }
    for (size_t i = 0; i < report->kernels.count; i++) {
        launches += report->kernels.items[i].launches;
        if (!gp_top_rows_has(&top, i))
            gp_metric_table_rest_add(&rest, report->kernels.items[i].launches,
                                     gp_report_row(report, &report->kernel_values, i));
    }
    gp_metric_table_add_rest(&table, &rest, "more kernel", "more kernels");
    if (top.count > 1)
        gp_metric_table_add_total(&table, launches, report->total_values.items);
    gp_metric_table_finish(&table, &out->legend, out->text);
}

static bool is_told(const printer *out, const gpuprof_hint *hint)
{
    return (out->advice.on_gaps && strcmp(hint->kind, "idle_gaps") == 0) ||
           (out->advice.on_launches && strcmp(hint->kind, "launch_bound") == 0);
}

static void write_hint(const printer *out, const gpuprof_hint *hint)
{
    gp_text paragraph = {0};
    size_t length = strlen(hint->subject);
    bool has_label = gp_starts_with(hint->message, hint->subject) && hint->message[length] == '<';

    if (length && !has_label) {
        gp_terminal_add_cut(&paragraph, hint->subject, GP_LINE_WIDTH / 2);
        gp_text_add(&paragraph, ": ");
    }
    gp_text_add(&paragraph, hint->message);
    gp_terminal_wrap_text(out->text, "hint: ", &paragraph);
}

static void write_hints(const printer *out)
{
    const gpuprof_report *report = out->report;
    size_t untold = 0;

    for (size_t i = 0; i < report->hints.count; i++)
        untold += !is_told(out, &report->hints.items[i]);

    size_t shown = gp_top_rows_limit(untold, MAX_HINTS);
    gp_text_add(out->text, shown ? "\n" : "");
    for (size_t i = 0, written = 0; written < shown; i++) {
        if (!is_told(out, &report->hints.items[i])) {
            write_hint(out, &report->hints.items[i]);
            written++;
        }
    }
    if (untold > shown)
        gp_text_printf(out->text, "      … %zu more hints\n", untold - shown);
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
    gp_metric_table table = {.report = report, .heading = "range"};
    size_t count = 0;

    for (size_t i = 0; i < report->ranges.count; i++)
        count += report->ranges.items[i].launches > 0;

    gp_top_rows top = {.limit = gp_top_rows_limit(count, MAX_RANGES)};
    for (size_t i = 0; i < report->ranges.count; i++) {
        if (report->ranges.items[i].launches)
            gp_top_rows_offer(&top, i,
                              gp_report_row(report, &report->range_values, i)[GP_DURATION].value);
    }
    for (size_t i = 0; i < report->ranges.count; i++) {
        const gpuprof_range *range = &report->ranges.items[i];
        gp_metric_table_row row = {.calls = range->calls,
                                   .launches = range->launches,
                                   .values = gp_report_row(report, &report->range_values, i)};

        if (gp_top_rows_has(&top, i)) {
            add_range_name(&row.name, report, range);
            gp_metric_table_add(&table, row);
        }
    }

    /* Ranges nest, so the times of those that are left out do not add up. */
    gp_metric_table_rest rest = {.rows = count - top.count};
    gp_metric_table_add_rest(&table, &rest, "shorter range", "shorter ranges");
    if (report->metrics.count <= FEW_METRICS)
        table.whole = report->total_values.items;
    gp_metric_table_finish(&table, &out->legend, out->text);
}

void gp_text_report_write(const gpuprof_report *report, gp_text *text)
{
    printer out = {.report = report, .text = text};

    text->failed |= !gp_locations_find(&out.locations, report);
    gp_findings_write_text(&report->findings, false, text);
    if (gp_report_analysis(report)) {
        gp_text_advice_write(report, false, text);
        gp_text_add(text, "\n");
    }
    gp_overview_write(report, &out.legend, text);
    write_kernels(&out);
    gp_text_source_write(report, &out.locations, text);
    out.advice = gp_text_idle_write(report, &out.locations, text);
    write_hints(&out);
    write_ranges(&out);
    gp_overview_write_transfers(report, text);
    gp_legend_write(&out.legend, text);
    gp_locations_clear(&out.locations);
}
