#include "format/fields.h"

#include <math.h>

#include "base/array.h"

bool gp_field_applies(const gp_fields *fields, const gp_field *field)
{
    return !fields->kind || !field->kinds || (fields->kind & field->kinds);
}

static size_t part_size(const gp_field *field)
{
    return field->type == GP_FIELD_TRIPLE ? field->size / 3 : field->size;
}

uint64_t gp_field_get(const gp_field *field, const void *row, size_t part)
{
    const void *place = (const char *)row + field->offset + part * part_size(field);

    switch (part_size(field)) {
    case sizeof(uint8_t):
        return *(const uint8_t *)place;
    case sizeof(uint16_t):
        return *(const uint16_t *)place;
    case sizeof(uint32_t):
        return *(const uint32_t *)place;
    default:
        return *(const uint64_t *)place;
    }
}

void gp_field_set(const gp_field *field, void *row, size_t part, uint64_t number)
{
    void *place = (char *)row + field->offset + part * part_size(field);

    switch (part_size(field)) {
    case sizeof(uint8_t):
        *(uint8_t *)place = (uint8_t)number;
        break;
    case sizeof(uint16_t):
        *(uint16_t *)place = (uint16_t)number;
        break;
    case sizeof(uint32_t):
        *(uint32_t *)place = (uint32_t)number;
        break;
    default:
        *(uint64_t *)place = number;
    }
}

uint64_t gp_field_max(const gp_field *field)
{
    return UINT64_MAX >> (64 - 8 * part_size(field) + (field->type == GP_FIELD_OR_NULL));
}

const char *gp_field_string(const gp_field *field, const void *row)
{
    if (field->type == GP_FIELD_NAME)
        return gp_name_of(field->names, (uint32_t)gp_field_get(field, row, 0));

    const char *string = *(const char *const *)((const char *)row + field->offset);
    return string ? string : "";
}

double gp_field_real(const gp_field *field, const void *row)
{
    const void *place = (const char *)row + field->offset;

    return field->size == sizeof(float) ? (double)*(const float *)place : *(const double *)place;
}

void gp_field_set_real(const gp_field *field, void *row, double number)
{
    void *place = (char *)row + field->offset;

    if (field->size == sizeof(float))
        *(float *)place = (float)number;
    else
        *(double *)place = number;
}

bool gp_field_is_blank(const gp_field *field, const void *row)
{
    switch (field->type) {
    case GP_FIELD_STRING:
        return !*gp_field_string(field, row);
    case GP_FIELD_REAL:
        return !isfinite(gp_field_real(field, row));
    case GP_FIELD_OR_NULL:
        return gp_field_get(field, row, 0) > gp_field_max(field);
    default:
        return !gp_field_get(field, row, 0);
    }
}

void gp_fields_blank(const gp_fields *fields, void *row)
{
    for (size_t i = 0; i < fields->count; i++) {
        const gp_field *field = &fields->items[i];
        void *place = (char *)row + field->offset;

        if (field->type == GP_FIELD_STRING)
            *(const char **)place = "";
        else if (field->type == GP_FIELD_REAL)
            gp_field_set_real(field, row, (double)NAN);
        else
            memset(place, field->type == GP_FIELD_OR_NULL ? 0xff : 0, field->size);
    }
}

static void write_field(const gp_field *field, const void *row, gp_json_writer *json)
{
    gp_text digits = {0};

    switch (field->type) {
    case GP_FIELD_STRING:
    case GP_FIELD_NAME:
        gp_json_string(json, field->name, gp_field_string(field, row));
        break;
    case GP_FIELD_COUNT:
    case GP_FIELD_OR_NULL:
        if (field->type == GP_FIELD_OR_NULL && gp_field_is_blank(field, row))
            gp_json_null(json, field->name);
        else
            gp_json_uint(json, field->name, gp_field_get(field, row, 0));
        break;
    case GP_FIELD_DIGITS:
        gp_json_spell_uint(&digits, gp_field_get(field, row, 0));
        gp_json_string(json, field->name, gp_text_string(&digits));
        json->text.failed |= digits.failed;
        gp_text_clear(&digits);
        break;
    case GP_FIELD_TRIPLE:
        gp_json_array(json, field->name, GP_JSON_INLINE);
        for (size_t part = 0; part < 3; part++)
            gp_json_uint(json, NULL, gp_field_get(field, row, part));
        gp_json_end(json);
        break;
    case GP_FIELD_NAMES:
        gp_json_array(json, field->name, GP_JSON_INLINE);
        for (uint32_t bit = 0; bit < field->names->count; bit++) {
            if (gp_field_get(field, row, 0) >> bit & 1)
                gp_json_string(json, NULL, gp_name_of(field->names, bit));
        }
        gp_json_end(json);
        break;
    case GP_FIELD_REAL:
        if (field->size == sizeof(float))
            gp_json_float(json, field->name, (float)gp_field_real(field, row));
        else
            gp_json_double(json, field->name, gp_field_real(field, row));
        break;
    case GP_FIELD_FLAG:
        gp_json_bool(json, field->name, gp_field_get(field, row, 0));
        break;
    }
}

void gp_fields_write(const gp_fields *fields, const void *row, gp_json_writer *json)
{
    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        if (gp_field_applies(fields, field) && !(field->optional && gp_field_is_blank(field, row)))
            write_field(field, row, json);
    }
}
