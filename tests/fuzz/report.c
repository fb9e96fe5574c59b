/* The input is a saved report. What loads must give every format, and load again as itself. */
#include "base/utf8.h"
#include "format/brief.h"
#include "format/json_reader.h"
#include "format/listing.h"
#include "format/load.h"
#include "format/save.h"
#include "fuzz.h"

#define REPLACEMENT "\xef\xbf\xbd"

/* It is UTF-8, and has nothing that a terminal would act on. */
static void expect_plain_text(const char *text)
{
    while (*text) {
        const char *start = text;
        uint32_t character = gp_utf8_next(&text);

        EXPECT(character != GP_REPLACEMENT || strncmp(start, REPLACEMENT, 3) == 0);
        EXPECT(character == '\n' || !gp_utf8_is_control(character));
    }
}

static void write_brief(const gpuprof_report *report, const gpuprof_finding *error)
{
    gp_text brief = {0};

    gp_brief_write(report, error, &brief);
    EXPECT(!brief.failed && brief.count <= 8000);

    gp_json_reader json = {
        .start = brief.items, .at = brief.items, .end = brief.items + brief.count};
    gp_json_skip(&json);
    EXPECT(gp_json_peek(&json) < 0 && json.state == GP_JSON_GOOD);
    gp_json_reader_clear(&json);
    gp_text_clear(&brief);
}

static void format_groups(const gpuprof_report *report, const char *by)
{
    gpuprof_group_query query = {.size = sizeof query, .by = by};
    gpuprof_groups *groups = NULL;
    char *table = NULL;
    char *csv = NULL;

    EXPECT(gp_groups_new(report, &query, &groups) == GPUPROF_OK);
    EXPECT(gp_groups_format(groups, GPUPROF_FORMAT_TABLE, &table) == GPUPROF_OK);
    EXPECT(gp_groups_format(groups, GPUPROF_FORMAT_GROUP_CSV, &csv) == GPUPROF_OK);
    expect_plain_text(table);
    free(table);
    free(csv);
    gp_groups_free(groups);
}

static void list_source(const gpuprof_report *report)
{
    gp_text listing = {0};

    for (size_t kernel = 0; kernel < report->kernels.count; kernel++) {
        gp_row_span lines = gp_report_lines_of(report, kernel);

        if (lines.first < lines.end)
            gp_listing_write(report, kernel, NULL, &listing);
    }
    EXPECT(!listing.failed);
    expect_plain_text(gp_text_string(&listing));
    gp_text_clear(&listing);
}

static char *json_after_loading(const char *json, size_t length)
{
    gpuprof_report *report;
    char *again = NULL;

    if (gp_report_parse(json, length, &report) != GPUPROF_OK)
        return NULL;
    for (gpuprof_format format = 0; format <= GPUPROF_FORMAT_ADVICE; format++) {
        char *text = NULL;
        EXPECT(format == GPUPROF_FORMAT_GROUP_CSV ||
               gp_report_format(report, format, &text) == GPUPROF_OK);
        if (format == GPUPROF_FORMAT_TABLE || format == GPUPROF_FORMAT_ADVICE)
            expect_plain_text(text);
        if (format == GPUPROF_FORMAT_JSON)
            again = text;
        else
            free(text);
    }
    for (size_t by = 0; by < gp_group_by_names.count; by++)
        format_groups(report, gp_group_by_names.names[by]);
    list_source(report);
    write_brief(report, NULL);
    if (report->findings.rows.count)
        write_brief(report, report->findings.rows.items);
    gp_report_free(report);
    return again;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *first = json_after_loading((const char *)data, size);
    char *second = first ? json_after_loading(first, strlen(first)) : NULL;

    /* Saving replaces bytes that are not UTF-8, which can change the order of sorted rows. */
    EXPECT(!first || (second && (strcmp(first, second) == 0 || strstr(first, REPLACEMENT))));
    free(first);
    free(second);
    return 0;
}
