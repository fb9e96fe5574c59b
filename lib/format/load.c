/* From bytes to a report: files, encodings, and saying what a file is when it is not a report. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utf8.h"
#include "format/load.h"

#include "analysis/advice/advice.h"
#include "format/report_reader.h"
#include "format/report_writer.h"

enum {
    MAX_GIB = 8,
    CHUNK = 1 << 16,
};

/* Every message starts with `name`, which is the quoted path or "The data". */
#define refuse(name, format, ...) gp_fail(GPUPROF_ERROR_BAD_REPORT, "%s " format, name, __VA_ARGS__)

#define SAVE_AS_JSON "Load the .json file that gpuprof_report_save() or Report.save() wrote."
#define IS_CSV "is a CSV table, which does not hold the whole report. " SAVE_AS_JSON
#define IS_FOREIGN \
    "is a trace from another tool: it has no \"gpuprof\" member. Open it in Perfetto instead."

static const struct {
    const char *start;
    const char *message;
} other_files[] = {
    {"\x1f\x8b", "is compressed with gzip. Run gunzip on it first, or load it from Python."},
    {"PK\x03\x04", "is a zip archive. Unpack it first."},
    {"NVR", "is an Nsight Compute report. Open it with ncu."},
    {"NVIDIA Tegra Profiler Report", "is an Nsight Systems report. Open it with nsys."},
    {"name,", IS_CSV},
    {"name;", IS_CSV},
    {"\"name\"", IS_CSV},
    {"[", IS_FOREIGN},
};

static bool starts_with(const char *bytes, size_t length, const char *start)
{
    return length >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0;
}

/*
 * For UTF-16, the index of the high byte in each pair; otherwise -1. A report starts with a brace
 * or with a byte order mark, so two bytes tell.
 */
static int utf16_order(const char *bytes, size_t length)
{
    if (starts_with(bytes, length, "\xff\xfe") || (length >= 2 && bytes[0] == '{' && !bytes[1]))
        return 1;
    if (starts_with(bytes, length, "\xfe\xff") || (length >= 2 && !bytes[0] && bytes[1] == '{'))
        return 0;
    return -1;
}

static uint32_t unit_at(const char *bytes, int high)
{
    return (uint32_t)(unsigned char)bytes[high] << 8 | (unsigned char)bytes[!high];
}

static void add_utf16(gp_text *text, const char *bytes, size_t length, int high)
{
    for (size_t i = 0; i + 2 <= length; i += 2) {
        uint32_t character = unit_at(bytes + i, high);

        if (gp_utf16_is_surrogate(character)) {
            character =
                gp_utf16_join(character, i + 4 <= length ? unit_at(bytes + i + 2, high) : 0);
            i += character == GP_REPLACEMENT ? 0 : 2;
        }
        gp_utf8_add(text, character);
    }
}

static gp_json_reader open_json(const char *bytes, size_t length)
{
    const char *start = bytes + (starts_with(bytes, length, "\xef\xbb\xbf") ? 3 : 0);
    gp_json_reader json = {.start = start, .at = start, .end = bytes + length};

    gp_json_peek(&json);
    return json;
}

/* Refuses what cannot be a report, going by its first bytes alone. */
static gpuprof_status check_start(const char *name, const char *bytes, size_t length)
{
    gp_json_reader json = open_json(bytes, length);

    if (json.at == json.end || *json.at == '{' || utf16_order(bytes, length) >= 0)
        return GPUPROF_OK;
    for (size_t i = 0; i < GP_COUNT_OF(other_files); i++) {
        if (starts_with(json.at, (size_t)(json.end - json.at), other_files[i].start))
            return refuse(name, "%s", other_files[i].message);
    }
    return refuse(name, "is not JSON. %s", SAVE_AS_JSON);
}

static gpuprof_status check_size(const char *name, uint64_t size)
{
    if (size <= (uint64_t)MAX_GIB << 30)
        return GPUPROF_OK;
    return refuse(name, "is larger than %d GiB. Capture again with a lower max_launches.", MAX_GIB);
}

static gpuprof_status explain(const char *name, const gp_json_reader *json)
{
    const char *line_start = json->start;
    size_t line = 1;

    if (json->state == GP_JSON_GOOD)
        return GPUPROF_OK;
    if (json->state == GP_JSON_NO_MEMORY)
        return gp_out_of_memory();
    for (const char *end; (end = memchr(line_start, '\n', (size_t)(json->at - line_start))); line++)
        line_start = end + 1;
    if (json->state == GP_JSON_TRUNCATED)
        return refuse(name,
                      "is truncated: it ends in line %zu, in the middle of the JSON. Copy or save "
                      "it again.",
                      line);
    return refuse(name, "is damaged at line %zu, column %zu: %s. Copy or save it again.", line,
                  (size_t)(json->at - line_start) + 1, json->problem);
}

static gpuprof_status read_summary(const char *name, gp_report_reader *in)
{
    gp_json_reader *json = &in->json;
    const char *summary = json->at;
    uint64_t format = 0;

    if (gp_json_find(json, summary, "format"))
        format = gp_json_read_count(json, UINT64_MAX);
    if (format > GP_REPORT_FORMAT)
        return refuse(name,
                      "has report format %" PRIu64 ", and gpuprof " GP_VERSION
                      " reads only up to format %d. Upgrade gpuprof.",
                      format, GP_REPORT_FORMAT);
    if (!format)
        gp_json_reject(json, "it does not give its format");
    if (json->state == GP_JSON_GOOD) {
        json->at = summary;
        gp_read_summary(in);
    }
    return explain(name, json);
}

/* The members that the root object has. */
typedef struct root {
    const char *unread_events; /* where the events begin, if they came before the summary */
    bool has_events;
    bool has_summary;
    bool is_summary; /* the root is itself a summary, as GPUPROF_FORMAT_SUMMARY gives it */
} root;

static gpuprof_status read_members(const char *name, gp_report_reader *in, root *found)
{
    gp_json_reader *json = &in->json;

    gp_json_enter(json, '{');
    for (const char *key; (key = gp_json_next_member(json));) {
        bool events = strcmp(key, "traceEvents") == 0 && !found->has_events;

        found->has_events |= events;
        found->is_summary |= strcmp(key, "accounting") == 0;
        if (strcmp(key, "gpuprof_job") == 0)
            return refuse(name, "%s",
                          "is a merged job of several ranks, not one report. Read it with "
                          "gpuprof.load_job() or `gpuprof report`.");
        if (strcmp(key, "gpuprof") == 0 && !found->has_summary) {
            gpuprof_status status = read_summary(name, in);
            if (status != GPUPROF_OK)
                return status;
            found->has_summary = true;
        } else if (events && found->has_summary) {
            gp_read_events(in);
        } else {
            found->unread_events = events ? json->at : found->unread_events;
            gp_json_skip(json);
        }
    }
    if (gp_json_peek(json) >= 0)
        gp_json_reject(json, "more follows the end of the JSON");
    return explain(name, json);
}

static gpuprof_status read_root(const char *name, gp_report_reader *in)
{
    const char *start = in->json.at;
    root found = {0};

    if (start == in->json.end)
        return refuse(name, "is empty. %s",
                      "Check that the program reached the end of its capture.");

    gpuprof_status status = read_members(name, in, &found);
    if (status != GPUPROF_OK)
        return status;
    if (found.has_summary && found.unread_events) {
        in->json.at = found.unread_events;
        gp_read_events(in);
    }
    if (found.has_summary)
        return explain(name, &in->json);
    if (found.has_events)
        return refuse(name, "%s", IS_FOREIGN);
    if (!found.is_summary)
        return refuse(name, "is JSON, but not a gpuprof report. %s", SAVE_AS_JSON);
    in->json.at = start;
    return read_summary(name, in);
}

static bool complete_tables(gpuprof_report *report)
{
    for (const gp_table *table = gp_schema; table < gp_schema + gp_schema_count; table++) {
        if (table->complete && !table->complete(report))
            return false;
    }
    return report->advice.count || gp_report_advise(report);
}

static gpuprof_status parse(const char *name, const char *bytes, size_t length,
                            gpuprof_report **report)
{
    int high = utf16_order(bytes, length);
    gp_text converted = {0};

    if (high >= 0) {
        add_utf16(&converted, bytes, length, high);
        bytes = gp_text_string(&converted);
        length = converted.count;
    }

    gp_report_reader in = {.json = open_json(bytes, length), .report = gp_report_new()};
    gpuprof_status status =
        in.report && !converted.failed ? check_start(name, bytes, length) : gp_out_of_memory();
    if (status == GPUPROF_OK)
        status = read_root(name, &in);
    if (status == GPUPROF_OK && !complete_tables(in.report))
        status = gp_out_of_memory();
    if (status == GPUPROF_OK)
        *report = in.report;
    else
        gp_report_free(in.report);
    gp_map_clear(&in.columns);
    gp_json_reader_clear(&in.json);
    gp_text_clear(&converted);
    return status;
}

gpuprof_status gp_report_parse(const char *json, size_t length, gpuprof_report **report)
{
    gpuprof_status status = check_size("The data", length);

    return status == GPUPROF_OK ? parse("The data", length ? json : "", length, report) : status;
}

static gpuprof_status cannot_read(const char *name, int error)
{
    return gp_fail(GPUPROF_ERROR_IO, "Cannot read %s: %s. %s", name, gp_errno_text(error),
                   error == EISDIR ? "Name a report in it."
                                   : "Check the path and its permissions.");
}

/* Not mmap: that would raise SIGBUS if another process cut the file short. */
static gpuprof_status read_all(const char *name, int descriptor, gp_text *bytes)
{
    struct stat file;
    size_t size = fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) ? (size_t)file.st_size : 0;
    gpuprof_status status = check_size(name, size);

    while (status == GPUPROF_OK) {
        /* Check the first chunk before allocating for the rest: a huge file may be no report. */
        bool at_start = bytes->count < CHUNK;
        size_t rest = !at_start && size > bytes->count ? size - bytes->count : 0;
        if (!gp_array_reserve(bytes, at_start ? CHUNK : rest + 1))
            return gp_out_of_memory();

        ssize_t got = read(descriptor, bytes->items + bytes->count, bytes->capacity - bytes->count);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return cannot_read(name, errno);
        bytes->count += (size_t)GP_MAX(got, 0);
        status = at_start && bytes->count >= CHUNK ? check_start(name, bytes->items, bytes->count)
                                                   : check_size(name, bytes->count);
    }
    return status;
}

static gpuprof_status load(const char *name, const char *path, gpuprof_report **report)
{
    int descriptor = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return cannot_read(name, errno);

    gp_text bytes = {0};
    gpuprof_status status = read_all(name, descriptor, &bytes);
    close(descriptor);
    if (status == GPUPROF_OK)
        status = parse(name, gp_text_string(&bytes), bytes.count, report);
    gp_text_clear(&bytes);
    return status;
}

gpuprof_status gp_report_load(const char *path, gpuprof_report **report)
{
    gp_text name = {0};

    gp_text_printf(&name, "\"%s\"", path);
    gpuprof_status status =
        name.failed ? gp_out_of_memory() : load(gp_text_string(&name), path, report);
    gp_text_clear(&name);
    return status;
}
