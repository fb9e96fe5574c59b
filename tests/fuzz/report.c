/* The input is a saved report. What loads must give every format, and load again as itself. */
#include "format/listing.h"
#include "format/load.h"
#include "format/save.h"
#include "fuzz.h"

static void format_groups(const gpuprof_report *report, const char *by)
{
    gpuprof_group_query query = {.size = sizeof query, .by = by};
    gpuprof_groups *groups = NULL;
    char *table = NULL;
    char *csv = NULL;

    EXPECT(gp_groups_new(report, &query, &groups) == GPUPROF_OK);
    EXPECT(gp_groups_format(groups, GPUPROF_FORMAT_TABLE, &table) == GPUPROF_OK);
    EXPECT(gp_groups_format(groups, GPUPROF_FORMAT_GROUP_CSV, &csv) == GPUPROF_OK);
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
    EXPECT(!listing.failed && !strchr(gp_text_string(&listing), '\x1b'));
    gp_text_clear(&listing);
}

static char *json_after_loading(const char *json, size_t length)
{
    gpuprof_report *report;
    char *again = NULL;

    if (gp_report_parse(json, length, &report) != GPUPROF_OK)
        return NULL;
    for (gpuprof_format format = 0; format <= GPUPROF_FORMAT_INSTRUCTION_CSV; format++) {
        char *text = NULL;
        EXPECT(format == GPUPROF_FORMAT_GROUP_CSV ||
               gp_report_format(report, format, &text) == GPUPROF_OK);
        if (format == GPUPROF_FORMAT_JSON)
            again = text;
        else
            free(text);
    }
    for (size_t by = 0; by < gp_group_by_names.count; by++)
        format_groups(report, gp_group_by_names.names[by]);
    list_source(report);
    gp_report_free(report);
    return again;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *first = json_after_loading((const char *)data, size);
    char *second = first ? json_after_loading(first, strlen(first)) : NULL;

    EXPECT(!first || (second && strcmp(first, second) == 0));
    free(first);
    free(second);
    return 0;
}
