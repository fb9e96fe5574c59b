#include "format/csv.h"

#include "base/json_writer.h"
#include "base/utf8.h"
#include "format/rows.h"
#include "format/terminal.h"

/* Each cell is written with a comma after it, except the notes, which end every row. */

static void add_string(gp_text *text, const char *string)
{
    /* A spreadsheet would run a cell that starts like a formula; some split at semicolons too. */
    bool formula = strspn(string + strspn(string, " "), "=+-@");
    bool quoted = formula || strpbrk(string, "\",; ");

    gp_text_add(text, formula ? "\"'" : quoted ? "\"" : "");
    while (*string) {
        uint32_t character = gp_utf8_next(&string);
        gp_terminal_add_character(text, character);
        if (character == '"')
            gp_text_add(text, "\"");
        if (character == ';' && strspn(string + strspn(string, " \""), "=+-@"))
            gp_text_add(text, "'");
    }
    gp_text_add(text, quoted ? "\"" : "");
}

/* Adds `string` as a cell, and clears it. */
static void add_built(gp_text *text, gp_text *string)
{
    add_string(text, gp_text_string(string));
    text->failed |= string->failed;
    gp_text_clear(string);
}

static void add_real(gp_text *text, double value)
{
    if (isfinite(value))
        gp_json_spell_double(text, value);
}

static void add_field(gp_text *text, const gp_field *field, const void *member, size_t part)
{
    gp_text names = {0};

    switch (field->type) {
    case GP_FIELD_STRING:
    case GP_FIELD_NAME:
        add_string(text, gp_field_string(field, member));
        break;
    case GP_FIELD_NAMES:
        for (uint32_t bit = 0; bit < field->names->count; bit++) {
            if (gp_field_get(field, member, 0) >> bit & 1) {
                gp_text_separate(&names, " ");
                gp_text_add(&names, gp_name_of(field->names, bit));
            }
        }
        add_built(text, &names);
        break;
    case GP_FIELD_REAL:
        add_real(text, gp_field_real(field, member));
        break;
    default:
        if (field->type != GP_FIELD_OR_NULL || !gp_field_is_blank(field, member))
            gp_json_spell_uint(text, gp_field_get(field, member, part));
    }
}

static void add_headings(gp_text *text, const gp_fields *fields)
{
    static const char *const axes[] = {"_x", "_y", "_z"};

    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        if (field->type != GP_FIELD_TRIPLE)
            gp_text_printf(text, "%s,", field->name);
        for (size_t i = 0; field->type == GP_FIELD_TRIPLE && i < GP_COUNT_OF(axes); i++)
            gp_text_printf(text, "%s%s,", field->name, axes[i]);
    }
}

static void add_fields(gp_text *text, const gpuprof_report *report, const gp_fields *fields,
                       const void *row)
{
    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        for (size_t part = 0; part < gp_field_parts(field); part++) {
            add_field(text, field, gp_field_find(field, report, row), part);
            gp_text_add(text, ",");
        }
    }
}

static void end_headings(gp_text *text, const gpuprof_report *report)
{
    for (size_t i = 0; i < report->metrics.count; i++) {
        add_string(text, report->metrics.items[i].name);
        gp_text_add(text, ",");
    }
    gp_text_add(text, "notes\n");
}

static void end_row(gp_text *text, const gpuprof_report *report, const gp_values *values,
                    size_t row)
{
    gp_text notes = {0};

    for (size_t i = 0; i < report->metrics.count; i++) {
        gp_value value = gp_value_settled(gp_report_row(report, values, row)[i]);

        add_real(text, value.value);
        gp_text_add(text, ",");
        if (value.quality == GPUPROF_QUALITY_EXACT && !value.incomplete && !value.reason)
            continue;
        gp_text_separate(&notes, " ");
        gp_text_printf(&notes, "%s:%s%s", report->metrics.items[i].name,
                       gp_name_of(&gp_quality_names, value.quality),
                       value.incomplete ? ":incomplete" : "");
        if (value.reason)
            gp_text_printf(&notes, ":%s", gp_name_of(&gp_reason_names, value.reason));
    }
    add_built(text, &notes);
    gp_text_add(text, "\n");
}

void gp_csv_write(const gpuprof_report *report, const gp_table *table, gp_text *text)
{
    const gp_table *nested = table->nested ? gp_schema_find(table->nested) : NULL;

    add_headings(text, &table->fields);
    if (nested)
        add_headings(text, &nested->fields);
    end_headings(text, report);
    for (size_t i = 0; i < gp_table_count(table, report); i++) {
        add_fields(text, report, &table->fields, gp_table_row(table, report, i));
        if (nested)
            add_fields(text, report, &nested->fields, gp_table_nested_row(nested, report, i));
        end_row(text, report, gp_table_values(table, report), i);
    }
}
