#include "format/text_advice.h"

#include "analysis/advice/advice.h"
#include "analysis/locations.h"
#include "base/quantity.h"
#include "format/findings.h"
#include "format/terminal.h"

enum {
    SAVING_WIDTH = 8,
    MOST_PLACE_WIDTH = 32,
    MOST_ROWS = 6,
};

typedef struct printer {
    const gpuprof_report *report;
    gp_text *text;
    gp_locations locations;
    size_t place_width;
    bool shows_evidence;
} printer;

static bool is_any(const gpuprof_finding *finding)
{
    return finding != NULL;
}

static bool is_error(const gpuprof_finding *finding)
{
    return finding->severity == GPUPROF_SEVERITY_ERROR;
}

/* A finding about the analysis says what the advice lacks, however mild it is. */
static bool is_caveat(const gpuprof_finding *finding)
{
    return finding->severity == GPUPROF_SEVERITY_WARNING ||
           finding->cause == GPUPROF_CAUSE_PARTIAL_ANALYSIS;
}

/* The rows of such a graph name the line of its replay. */
static bool is_caveat_of_rows(const gpuprof_finding *finding)
{
    return is_caveat(finding) || finding->cause == GPUPROF_CAUSE_UNWATCHED_GRAPH;
}

static void write_findings(const gpuprof_report *report, bool (*is_shown)(const gpuprof_finding *),
                           const char *before, gp_text *text)
{
    gp_findings shown = {0};

    for (size_t i = 0; i < report->findings.rows.count; i++) {
        if (is_shown(&report->findings.rows.items[i]))
            text->failed |= !gp_findings_add(&shown, &report->findings.rows.items[i]);
    }
    gp_text_add(text, shown.rows.count ? before : "");
    gp_findings_write_text(&shown, false, text);
    gp_findings_clear(&shown);
}

static void write_row(const printer *out, const char *saving, const char *place, const char *what)
{
    gp_text lead = {0};
    gp_text paragraph = {0};

    gp_terminal_repeat(&lead, " ", SAVING_WIDTH - GP_MIN(gp_terminal_width(saving), SAVING_WIDTH));
    gp_text_printf(&lead, "%s  ", saving);
    gp_terminal_add_tail(&lead, place, out->place_width);
    gp_terminal_repeat(&lead, " ",
                       2 + out->place_width - GP_MIN(gp_terminal_width(place), out->place_width));
    gp_text_add(&paragraph, what);
    gp_terminal_wrap_wide(out->text, gp_text_string(&lead), &paragraph);
    out->text->failed |= lead.failed;
    gp_text_clear(&lead);
}

static void write_rows(printer *out)
{
    const gpuprof_advice *rows = out->report->advice.items;
    size_t count = GP_MIN(out->report->advice.count, MOST_ROWS);

    out->place_width = strlen("where");
    for (size_t i = 0; i < count; i++) {
        size_t width = gp_terminal_width(gp_locations_get(&out->locations, rows[i].origin));

        out->place_width = GP_MAX(out->place_width, GP_MIN(width, MOST_PLACE_WIDTH));
    }

    gp_text_add(out->text, "\n");
    write_row(out, "saves", "where", "what");
    for (size_t i = 0; i < count; i++) {
        write_row(out, gp_amount_of((double)rows[i].saves_ns, "ns").text,
                  gp_locations_get(&out->locations, rows[i].origin), rows[i].message);
        if (out->shows_evidence)
            write_row(out, "", "", rows[i].evidence);
    }
    if (count < out->report->advice.count)
        gp_text_printf(out->text, "%*s  … and %zu more, with less to save\n", SAVING_WIDTH, "",
                       out->report->advice.count - count);
}

void gp_text_advice_write(const gpuprof_report *report, bool stands_alone, gp_text *text)
{
    printer out = {.report = report, .text = text, .shows_evidence = !stands_alone};
    bool is_empty = !report->accounting.measured;
    gp_text summary = {0};

    if (stands_alone)
        write_findings(report, is_empty ? is_any : is_error, "", text);
    gp_advice_summary_add(&summary, report);
    gp_terminal_wrap_wide(text, "", &summary);
    text->failed |= !gp_locations_find(&out.locations, report);
    if (report->advice.count)
        write_rows(&out);
    if (stands_alone && !is_empty)
        write_findings(report, report->advice.count ? is_caveat_of_rows : is_caveat, "\n", text);
    gp_locations_clear(&out.locations);
}
