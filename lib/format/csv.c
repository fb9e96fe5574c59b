#include "format/csv.h"

#include "base/json_writer.h"
#include "base/utf8.h"
#include "format/rows.h"
#include "format/terminal.h"

/* Each cell is written with a comma after it, except the notes, which end a row of metrics. */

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
            const void *member = gp_field_find(field, report, row);

            /* A line that is not known is 0 in its origin, and empty here. */
            if (!(field->link.rows || field->may_be_none) || !gp_field_is_blank(field, member))
                add_field(text, field, member, part);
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

static void end_row(gp_text *text, const gpuprof_report *report, const gp_value *values)
{
    gp_text notes = {0};

    for (size_t i = 0; i < report->metrics.count; i++) {
        gp_value value = gp_value_settled(values[i]);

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

/* For a table without metrics: the last cell's comma becomes the end of the line. */
static void end_line(gp_text *text)
{
    text->count -= !text->failed;
    gp_text_add(text, "\n");
}

/* The columns of an origin are its fields, but for the row of its stack. */
static void add_origin_headings(gp_text *text)
{
    const gp_fields *fields = &GP_TABLE(call_paths)->fields;

    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        if (!field->refers_to)
            gp_text_printf(text, "%s,", field->name);
    }
}

/* `path` is a row of the call paths, or -1. */
static void add_origin(gp_text *text, const gpuprof_report *report, int64_t path)
{
    const gp_fields *fields = &GP_TABLE(call_paths)->fields;

    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        const void *member =
            path < 0 ? NULL : gp_field_find(field, report, &report->call_paths.items[path]);

        if (field->refers_to)
            continue;
        if (!gp_field_is_blank(field, member))
            add_field(text, field, member, 0);
        gp_text_add(text, ",");
    }
}

void gp_csv_write(const gpuprof_report *report, const gp_table *table, gp_text *text)
{
    const gp_table *nested = table->nested ? gp_schema_find(table->nested) : NULL;

    /* The fields of events include those of their origins. Idle time has only the origin's row. */
    bool is_idle = table == GP_TABLE(idle);

    /* An instruction begins with the kernel, file and number of its line. */
    gp_fields of_line = {GP_TABLE(source_lines)->fields.items,
                         table == GP_TABLE(instructions) ? 4 : 0};

    add_headings(text, &of_line);
    add_headings(text, &table->fields);
    if (nested)
        add_headings(text, &nested->fields);
    if (is_idle)
        add_origin_headings(text);
    if (table->values)
        end_headings(text, report);
    else
        end_line(text);

    for (size_t i = 0; i < gp_table_count(table, report); i++) {
        if (of_line.count)
            add_fields(text, report, &of_line,
                       &report->source_lines.items[report->instructions.items[i].source_line]);
        add_fields(text, report, &table->fields, gp_table_row(table, report, i));
        if (nested)
            add_fields(text, report, &nested->fields, gp_table_nested_row(nested, report, i));
        if (is_idle)
            add_origin(text, report, report->idle.items[i].origin);
        if (table->values)
            end_row(text, report, gp_report_row(report, gp_table_values(table, report), i));
        else
            end_line(text);
    }
}

void gp_csv_write_groups(const gpuprof_groups *groups, gp_text *text)
{
    const gpuprof_report *report = groups->report;
    const gp_fields *verdict = &GP_TABLE(verdicts)->fields;

    gp_text_add(text, "key,launches,");
    add_origin_headings(text);
    add_headings(text, verdict);
    end_headings(text, report);
    for (size_t i = 0; i < gp_groups_count(groups); i++) {
        const gp_group *group = &groups->rows.items[i];

        add_string(text, group->key);
        gp_text_printf(text, ",%llu,", (unsigned long long)group->launches);
        add_origin(text, report, group->origin.path);
        add_fields(text, report, verdict, &group->verdict);
        end_row(text, report, group->values);
    }
}
