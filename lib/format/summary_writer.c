/* Writes the summary: every table that is not saved as events. */
#include "format/report_writer.h"

void gp_write_summary(const gpuprof_report *report, gp_json_writer *json, const char *key)
{
    gp_json_object(json, key, GP_JSON_LINES);
    gp_json_uint(json, "format", GP_REPORT_FORMAT);
    for (const gp_table *table = gp_schema; table < gp_schema + gp_schema_count; table++) {
        if (table->layout == GP_TABLE_OBJECT) {
            gp_write_row(report, table, 0, json, table->key);
        } else if (table->layout == GP_TABLE_ARRAY) {
            gp_json_array(json, table->key, GP_JSON_LINES);
            for (size_t i = 0; i < gp_table_count(table, report); i++)
                gp_write_row(report, table, i, json, NULL);
            gp_json_end(json);
        }
    }
    gp_json_end(json);
}
