/* Reads the trace's events into the tables that are saved as events, and into the tracks. */
#include "format/report_reader.h"
#include "format/report_writer.h"
#include "format/rows.h"

static uint64_t read_time(gp_report_reader *in, const char *event)
{
    return gp_read_member(in, event, "ts") ? gp_json_read_thousandths(&in->json) : 0;
}

static void read_point(gp_report_reader *in, const char *event)
{
    gp_json_reader *json = &in->json;
    gp_point point = {.time_ns = read_time(in, event), .value = (double)NAN};
    uint64_t row = gp_read_member(in, event, "track_row") ? gp_json_read_count(json, SIZE_MAX) : 0;

    gp_check_row_number(in, "track_row", row, GP_TABLE(tracks));
    if (!gp_read_member(in, event, "args"))
        return;

    gp_track *track = &in->report->tracks.items[row];
    if (gp_json_find(json, json->at, gp_track_key(track))) {
        point.value = gp_json_read_real(json);
        while (gp_json_next_member(json))
            gp_json_skip(json);
    }
    gp_json_allocated(json, gp_array_push(&track->points, point));
}

/* NULL for a category that this version does not know. */
static const gp_table *table_of(const char *category)
{
    for (const gp_table *table = gp_schema; table < gp_schema + gp_schema_count; table++) {
        if (table->layout == GP_TABLE_EVENTS && strcmp(table->key, category) == 0)
            return table;
    }
    return NULL;
}

/* A row on the host may be saved as a "b" event, which holds all of it, and an "e" event. */
static bool is_end_of_pair(gp_json_reader *json, const gp_table *table, const char *event)
{
    return !gp_fields_with_role(&table->fields, GP_EVENT_DEVICE) &&
           gp_json_find(json, event, "ph") && strcmp(gp_json_read_string(json), "e") == 0;
}

/* True if the event is a row or a point. The reader is then just past one of its members. */
static bool read_event(gp_report_reader *in, const char *event)
{
    gp_json_reader *json = &in->json;

    if (!gp_json_find(json, event, "cat") || gp_json_peek(json) != '"')
        return false;

    const char *category = gp_json_read_string(json);
    if (strcmp(category, GP_POINT_CATEGORY) == 0) {
        read_point(in, event);
        return true;
    }

    const gp_table *table = table_of(category);
    if (!table || is_end_of_pair(json, table, event))
        return false;

    uint64_t start_ns = read_time(in, event);
    if (gp_read_member(in, event, "args"))
        gp_read_row(in, table, start_ns);
    return true;
}

void gp_read_events(gp_report_reader *in)
{
    gp_json_reader *json = &in->json;

    gp_json_enter(json, '[');
    while (gp_json_next_item(json)) {
        const char *event = json->at;

        if (read_event(in, event)) {
            while (gp_json_next_member(json))
                gp_json_skip(json);
        } else if (json->state == GP_JSON_GOOD) {
            json->at = event;
            gp_json_skip(json);
        }
    }
}
