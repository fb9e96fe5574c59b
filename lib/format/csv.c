#include "format/csv.h"

#include "base/utf8.h"
#include "format/event.h"
#include "format/fields.h"
#include "format/rows.h"
#include "format/terminal.h"

/* Every cell is followed by a comma, but for the last of a row, which is always the notes. */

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

/* Clears `string`. */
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

static void add_field(gp_text *text, const gp_field *field, const void *row, size_t part)
{
    gp_text names = {0};

    switch (field->type) {
    case GP_FIELD_STRING:
    case GP_FIELD_NAME:
        add_string(text, gp_field_string(field, row));
        break;
    case GP_FIELD_NAMES:
        for (uint32_t bit = 0; bit < field->names->count; bit++) {
            if (gp_field_get(field, row, 0) >> bit & 1) {
                gp_text_separate(&names, " ");
                gp_text_add(&names, gp_name_of(field->names, bit));
            }
        }
        add_built(text, &names);
        break;
    case GP_FIELD_REAL:
        add_real(text, gp_field_real(field, row));
        break;
    default:
        if (field->type != GP_FIELD_OR_NULL || !gp_field_is_blank(field, row))
            gp_json_spell_uint(text, gp_field_get(field, row, part));
    }
}

/* Adds the headings if `row` is NULL. */
static void add_fields(gp_text *text, const gp_fields *fields, const void *row)
{
    static const char *const axes[] = {"_x", "_y", "_z"};

    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        bool triple = field->type == GP_FIELD_TRIPLE;

        for (size_t part = 0; gp_field_applies(fields, field) && part < (triple ? 3 : 1); part++) {
            if (row)
                add_field(text, field, row, part);
            else
                gp_text_printf(text, "%s%s", field->name, triple ? axes[part] : "");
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

void gp_csv_write_kernels(const gpuprof_report *report, gp_text *text)
{
    add_fields(text, &gp_kernel_fields, NULL);
    add_fields(text, &gp_verdict_fields, NULL);
    end_headings(text, report);
    for (size_t i = 0; i < report->kernels.count; i++) {
        add_fields(text, &gp_kernel_fields, &report->kernels.items[i]);
        add_fields(text, &gp_verdict_fields, gp_report_verdict(report, i));
        end_row(text, report, &report->kernel_values, i);
    }
}

void gp_csv_write_launches(const gpuprof_report *report, gp_text *text)
{
    gp_text_add(text, "name,start_ns,");
    add_fields(text, &gp_launch_fields, NULL);
    end_headings(text, report);
    for (size_t i = 0; i < report->launches.count; i++) {
        gp_event event = gp_event_of_launch(report, i);

        add_string(text, report->kernels.items[event.kernel].name);
        gp_text_add(text, ",");
        gp_json_spell_uint(text, event.start_ns);
        gp_text_add(text, ",");
        add_fields(text, &gp_launch_fields, &event);
        end_row(text, report, &report->launch_values, i);
    }
}

void gp_csv_write_ranges(const gpuprof_report *report, gp_text *text)
{
    add_fields(text, &gp_range_fields, NULL);
    end_headings(text, report);
    for (size_t i = 0; i < report->ranges.count; i++) {
        add_fields(text, &gp_range_fields, &report->ranges.items[i]);
        end_row(text, report, &report->range_values, i);
    }
}
