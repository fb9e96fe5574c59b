/* Writes one row of any table as a JSON object. */
#include "format/report_writer.h"
#include "format/rows.h"

static void write_digits(gp_json_writer *json, const char *key, uint64_t number)
{
    gp_text digits = {0};

    gp_json_spell_uint(&digits, number);
    gp_json_string(json, key, gp_text_string(&digits));
    json->text.failed |= digits.failed;
    gp_text_clear(&digits);
}

static void write_field(const gp_field *field, const void *member, gp_json_writer *json)
{
    switch (field->type) {
    case GP_FIELD_STRING:
    case GP_FIELD_NAME:
        gp_json_string(json, field->name, gp_field_string(field, member));
        break;
    case GP_FIELD_COUNT:
    case GP_FIELD_OR_NULL:
        if (field->type == GP_FIELD_OR_NULL && gp_field_is_blank(field, member))
            gp_json_null(json, field->name);
        else
            gp_json_uint(json, field->name, gp_field_get(field, member, 0));
        break;
    case GP_FIELD_DIGITS:
        write_digits(json, field->name, gp_field_get(field, member, 0));
        break;
    case GP_FIELD_TRIPLE:
        gp_json_array(json, field->name, GP_JSON_INLINE);
        for (size_t part = 0; part < 3; part++)
            gp_json_uint(json, NULL, gp_field_get(field, member, part));
        gp_json_end(json);
        break;
    case GP_FIELD_NAMES:
        gp_json_array(json, field->name, GP_JSON_INLINE);
        for (uint32_t bit = 0; bit < field->names->count; bit++) {
            if (gp_field_get(field, member, 0) >> bit & 1)
                gp_json_string(json, NULL, gp_name_of(field->names, bit));
        }
        gp_json_end(json);
        break;
    case GP_FIELD_REAL:
        if (field->size == sizeof(float))
            gp_json_float(json, field->name, (float)gp_field_real(field, member));
        else
            gp_json_double(json, field->name, gp_field_real(field, member));
        break;
    case GP_FIELD_FLAG:
        gp_json_bool(json, field->name, gp_field_get(field, member, 0));
        break;
    }
}

void gp_write_fields(const gpuprof_report *report, const gp_fields *fields, const void *row,
                     gp_json_writer *json)
{
    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        if (field->unsaved)
            continue;

        const void *member = gp_field_find(field, report, row);
        if (!field->optional || !gp_field_is_blank(field, member))
            write_field(field, member, json);
    }
}

/* Adds "metrics", and "details" if any value needs them, to the open object. */
static void write_values(const gpuprof_report *report, const gp_value *row, gp_json_writer *json)
{
    bool plain = true;

    gp_json_object(json, "metrics", GP_JSON_INLINE);
    for (size_t i = 0; i < report->metrics.count; i++) {
        gp_json_double(json, report->metrics.items[i].name, gp_value_settled(row[i]).value);
        plain = plain && gp_value_is_plain(&row[i]);
    }
    gp_json_end(json);
    if (plain)
        return;

    gp_json_object(json, "details", GP_JSON_INLINE);
    for (size_t i = 0; i < report->metrics.count; i++) {
        if (gp_value_is_plain(&row[i]))
            continue;
        gp_value value = gp_value_settled(row[i]);
        gp_json_object(json, report->metrics.items[i].name, GP_JSON_INLINE);
        gp_write_fields(report, &gp_detail_fields, &value, json);
        gp_json_end(json);
    }
    gp_json_end(json);
}

static void begin_row(const gpuprof_report *report, const gp_table *table, const void *row,
                      gp_json_writer *json, const char *key)
{
    gp_json_object(json, key, table->multiline ? GP_JSON_LINES : GP_JSON_INLINE);
    gp_write_fields(report, &table->fields, row, json);
}

void gp_write_row(const gpuprof_report *report, const gp_table *table, size_t index,
                  gp_json_writer *json, const char *key)
{
    begin_row(report, table, gp_table_row(table, report, index), json, key);
    if (table->values)
        write_values(report, gp_report_row(report, gp_table_values(table, report), index), json);
    if (table->nested) {
        const gp_table *nested = gp_schema_find(table->nested);

        begin_row(report, nested, gp_table_nested_row(nested, report, index), json, nested->key);
        gp_json_end(json);
    }
    gp_json_end(json);
}
