/* Reads the summary: every table that is not saved as events. */
#include "format/report_reader.h"

static bool is_in_summary(const gp_table *table)
{
    return table->layout == GP_TABLE_ARRAY || table->layout == GP_TABLE_OBJECT;
}

/* Goes through the summary once, and notes where each table of the schema begins. */
static void find_tables(gp_json_reader *json, const char **starts)
{
    gp_json_enter(json, '{');
    for (const char *key; (key = gp_json_next_member(json)); gp_json_skip(json)) {
        for (size_t i = 0; i < gp_schema_count; i++) {
            if (!starts[i] && is_in_summary(&gp_schema[i]) && strcmp(gp_schema[i].key, key) == 0)
                starts[i] = json->at;
        }
    }
}

static void read_table(gp_report_reader *in, const gp_table *table)
{
    if (table->layout == GP_TABLE_OBJECT) {
        gp_read_row(in, table, 0);
        return;
    }
    gp_json_enter(&in->json, '[');
    while (gp_json_next_item(&in->json))
        gp_read_row(in, table, 0);
}

/* The tables after the metrics need their columns to read values. */
static void index_metrics(gp_report_reader *in)
{
    const gpuprof_report *report = in->report;

    if (!report->metrics.count || strcmp(report->metrics.items[0].name, "duration_ns") != 0)
        gp_json_reject(&in->json, "the first metric is not duration_ns");
    for (size_t column = 0; column < report->metrics.count; column++) {
        const char *name = report->metrics.items[column].name;
        gp_map_value *slot = gp_map_insert(&in->columns, gp_column_key(name));

        if (gp_json_allocated(&in->json, slot))
            slot->number = column;
        if (in->columns.count == column)
            gp_json_reject(&in->json, "the metric \"%.100s\" is listed twice", name);
    }
}

void gp_read_summary(gp_report_reader *in)
{
    gp_json_reader *json = &in->json;
    const char *summary = json->at;
    const char *starts[GP_MAX_TABLES] = {0};

    find_tables(json, starts);

    const char *end = json->at;
    for (size_t i = 0; i < gp_schema_count && json->state == GP_JSON_GOOD; i++) {
        const gp_table *table = &gp_schema[i];

        if (starts[i]) {
            json->at = starts[i];
            read_table(in, table);
        } else if (table->required) {
            gp_reject_absent(in, summary, table->key);
        }
        if (table->rows == GP_ROWS(metrics))
            index_metrics(in);
    }
    if (json->state == GP_JSON_GOOD)
        json->at = end;
}
