/* The answer in a few kilobytes of JSON. Every key is always there; what is unknown is null. */
#include "format/brief.h"

#include "analysis/advice/advice.h"
#include "analysis/advice/step_time.h"
#include "analysis/kernel_label.h"
#include "analysis/main_origin.h"
#include "base/json_writer.h"
#include "base/utf8.h"
#include "model/names.h"

enum {
    VERSION = 1,
    MOST_BYTES = 8000,
};

/* Each is tried until the whole fits. */
typedef struct limits {
    size_t advice;
    size_t findings;
    size_t kernels;
    size_t string_bytes;
} limits;

static const limits ever_smaller[] = {
    {6, 4, 5, 700}, {5, 3, 3, 500}, {4, 2, 3, 400}, {3, 2, 2, 250}, {2, 1, 1, 120}, {1, 1, 0, 60},
};

typedef struct writer {
    const gpuprof_report *report; /* may be NULL */
    const gpuprof_finding *error; /* may be NULL */
    gp_locations locations;
    const limits *most;
    gp_json_writer json;
} writer;

/* An empty string is null, and a long one is cut between characters. */
static void write_string(writer *out, const char *key, const char *string)
{
    size_t length = gp_utf8_cut(string, strnlen(string, out->most->string_bytes));
    gp_text cut = {0};

    gp_text_add_bytes(&cut, string, length);
    gp_text_add(&cut, string[length] ? "..." : "");
    gp_json_string(&out->json, key, *string ? gp_text_string(&cut) : NULL);
    out->json.text.failed |= cut.failed;
    gp_text_clear(&cut);
}

/* Clears the text. */
static void write_text(writer *out, const char *key, gp_text *text)
{
    write_string(out, key, gp_text_string(text));
    out->json.text.failed |= text->failed;
    gp_text_clear(text);
}

static void write_rounded(writer *out, const char *key, double value)
{
    if (value >= 0 && value < 1e18)
        gp_json_uint(&out->json, key, (uint64_t)round(value));
    else
        gp_json_null(&out->json, key);
}

static void write_kernel_label(writer *out, const char *key, int64_t kernel)
{
    gp_text label = {0};

    if (kernel >= 0)
        gp_kernel_label_add(&label, out->report, (size_t)kernel);
    write_text(out, key, &label);
}

static void write_advice(writer *out, const gpuprof_advice *advice)
{
    const gpuprof_origin *origin =
        advice->origin < 0 ? NULL : &out->report->call_paths.items[advice->origin];

    gp_json_object(&out->json, NULL, GP_JSON_LINES);
    write_string(out, "kind", advice->kind);
    gp_json_uint(&out->json, "saves_ns", advice->saves_ns);
    write_string(out, "location", gp_locations_get(&out->locations, advice->origin));
    write_string(out, "file", origin ? origin->file : "");
    write_rounded(out, "line", origin && origin->line ? origin->line : (double)NAN);
    write_string(out, "op", origin ? origin->op : "");
    write_kernel_label(out, "kernel", advice->kernel);
    write_string(out, "message", advice->message);
    write_string(out, "evidence", advice->evidence);
    gp_json_end(&out->json);
}

static void write_finding(writer *out, const gpuprof_finding *finding)
{
    gp_json_object(&out->json, NULL, GP_JSON_LINES);
    write_string(out, "cause", gp_name_of(&gp_cause_names, finding->cause));
    write_string(out, "severity", gp_name_of(&gp_severity_names, finding->severity));
    write_string(out, "message", finding->message);
    write_string(out, "fix", finding->fix);
    gp_json_end(&out->json);
}

static void write_kernel(writer *out, size_t row, double steps)
{
    const gpuprof_report *report = out->report;
    const gpuprof_verdict *verdict = gp_report_verdict(report, row);
    gp_main_origin origin = {.line = ""};

    out->json.text.failed |= !gp_main_origin_of_kernel(report, &out->locations, row, &origin);
    gp_json_object(&out->json, NULL, GP_JSON_LINES);
    write_kernel_label(out, "name", (int64_t)row);
    write_string(out, "location", origin.line);
    write_rounded(out, "launches", fmax((double)report->kernels.items[row].launches / steps, 1));
    write_rounded(out, "duration_ns",
                  gp_report_row(report, &report->kernel_values, row)[GP_DURATION].value / steps);
    write_string(out, "bound", gp_name_of(&gp_bound_names, verdict->bound));
    write_rounded(out, "roof_percent", verdict->roof_percent);
    gp_json_end(&out->json);
}

static void write_outcome(writer *out)
{
    gp_text summary = {0};

    gp_json_uint(&out->json, "version", VERSION);
    gp_json_bool(&out->json, "ok", !out->error);
    if (out->error) {
        gp_json_object(&out->json, "error", GP_JSON_LINES);
        write_string(out, "cause",
                     out->error->cause ? gp_name_of(&gp_cause_names, out->error->cause) : "");
        write_string(out, "message", out->error->message);
        gp_json_end(&out->json);
    } else {
        gp_json_null(&out->json, "error");
    }

    if (out->report)
        gp_advice_summary_add(&summary, out->report);
    write_text(out, "summary", &summary);
}

static void write_all(writer *out)
{
    const gpuprof_report *report = out->report;
    gp_step_time step = report ? gp_step_time_of(report) : (gp_step_time){.wall_ns = NAN};
    const gpuprof_device *gpu = report ? gp_report_device(report, step.device) : NULL;
    size_t advice = report ? report->advice.count : 0;
    size_t findings = report ? report->findings.rows.count : 0;
    size_t kernels = report ? report->kernels.count : 0;

    gp_json_object(&out->json, NULL, GP_JSON_LINES);
    write_outcome(out);
    write_string(out, "gpu", gpu ? gpu->name : "");
    write_string(out, "per", !report ? "" : step.is_per_step ? "step" : "capture");
    write_rounded(out, "wall_ns", step.wall_ns > 0 ? step.wall_ns : (double)NAN);
    write_rounded(out, "busy_ns", step.busy_ns > 0 ? step.busy_ns : (double)NAN);

    gp_json_array(&out->json, "advice", GP_JSON_LINES);
    for (size_t i = 0; i < GP_MIN(advice, out->most->advice); i++)
        write_advice(out, &report->advice.items[i]);
    gp_json_end(&out->json);
    gp_json_array(&out->json, "findings", GP_JSON_LINES);
    for (size_t i = 0; i < GP_MIN(findings, out->most->findings); i++)
        write_finding(out, &report->findings.rows.items[i]);
    gp_json_end(&out->json);
    gp_json_array(&out->json, "kernels", GP_JSON_LINES);
    for (size_t i = 0; i < GP_MIN(kernels, out->most->kernels); i++)
        write_kernel(out, i, step.steps);
    gp_json_end(&out->json);

    gp_json_object(&out->json, "omitted", GP_JSON_LINES);
    gp_json_uint(&out->json, "advice", advice - GP_MIN(advice, out->most->advice));
    gp_json_uint(&out->json, "findings", findings - GP_MIN(findings, out->most->findings));
    gp_json_uint(&out->json, "kernels", kernels - GP_MIN(kernels, out->most->kernels));
    gp_json_end(&out->json);
    gp_json_end(&out->json);
}

/* A reader may write it again in ASCII, where each byte beyond that grows to at most three. */
static size_t size_in_ascii(const gp_text *text)
{
    size_t size = 0;

    for (size_t i = 0; i < text->count; i++) {
        unsigned char byte = (unsigned char)text->items[i];

        size += byte < 0x7f ? 1 : byte == 0x7f ? 6 : 3;
    }
    return size;
}

void gp_brief_write(const gpuprof_report *report, const gpuprof_finding *error, gp_text *text)
{
    writer out = {report, error, .most = ever_smaller};
    bool is_empty = report && !report->accounting.measured && !report->transfer_totals.count;

    if (!error && is_empty && report->findings.rows.count)
        out.error = report->findings.rows.items;
    out.json.text.failed = report && !gp_locations_find(&out.locations, report);
    write_all(&out);
    while (!out.json.text.failed && size_in_ascii(&out.json.text) > MOST_BYTES &&
           out.most + 1 < ever_smaller + GP_COUNT_OF(ever_smaller)) {
        gp_text_clear(&out.json.text);
        out.json = (gp_json_writer){.depth = 0};
        out.most++;
        write_all(&out);
    }
    *text = out.json.text;
    gp_locations_clear(&out.locations);
}
