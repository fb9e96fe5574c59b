#include "model/field.h"

/* Members are copied with memcpy, because their types are known only at run time. */
#define RETURN_AS(type, member)                       \
    do {                                              \
        type value;                                   \
        memcpy((void *)&value, member, sizeof value); \
        return value;                                 \
    } while (0)

static uint64_t load_number(const void *member, size_t size)
{
    switch (size) {
    case sizeof(uint8_t):
        RETURN_AS(uint8_t, member);
    case sizeof(uint16_t):
        RETURN_AS(uint16_t, member);
    case sizeof(uint32_t):
        RETURN_AS(uint32_t, member);
    default:
        RETURN_AS(uint64_t, member);
    }
}

static const char *load_pointer(const void *member)
{
    RETURN_AS(const char *, member);
}

const void *gp_field_owner(const gp_field *field, const gpuprof_report *report, const void *row)
{
    const char *owner = row;

    if (field->in_shape)
        return ((const gp_record *)row)->shape;
    if (field->in_origin) {
        uint64_t number = load_number(owner + field->origin_offset, sizeof(uint32_t));
        owner = (const char *)gp_origins_get(&report->origins, (uint32_t)number);
    }
    if (field->link.rows) {
        uint64_t index = load_number(owner + field->link.offset, sizeof(uint32_t));
        if (index == UINT32_MAX)
            return NULL;
        owner =
            load_pointer((const char *)report + field->link.rows) + index * field->link.row_size;
    }
    return owner;
}

size_t gp_field_parts(const gp_field *field)
{
    return field->type == GP_FIELD_TRIPLE ? 3 : 1;
}

static size_t part_size(const gp_field *field)
{
    return field->type == GP_FIELD_TRIPLE ? field->size / 3 : field->size;
}

uint64_t gp_field_get(const gp_field *field, const void *member, size_t part)
{
    if (!member)
        return 0;
    if (field->type != GP_FIELD_TRIPLE)
        return load_number(member, field->size);
    return load_number((const char *)member + part * part_size(field), part_size(field));
}

void gp_field_set(const gp_field *field, void *member, size_t part, uint64_t number)
{
    void *place = (char *)member + part * part_size(field);

    switch (part_size(field)) {
    case sizeof(uint8_t):
        memcpy(place, &(uint8_t){(uint8_t)number}, sizeof(uint8_t));
        break;
    case sizeof(uint16_t):
        memcpy(place, &(uint16_t){(uint16_t)number}, sizeof(uint16_t));
        break;
    case sizeof(uint32_t):
        memcpy(place, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
        break;
    default:
        memcpy(place, &number, sizeof number);
    }
}

uint64_t gp_field_max(const gp_field *field)
{
    return UINT64_MAX >> (64 - 8 * part_size(field) + (field->type == GP_FIELD_OR_NULL));
}

const char *gp_field_string(const gp_field *field, const void *member)
{
    if (member && field->type == GP_FIELD_NAME)
        return gp_name_of(field->names, (uint32_t)gp_field_get(field, member, 0));

    const char *string = member ? load_pointer(member) : NULL;
    return string ? string : "";
}

void gp_field_set_string(void *member, const char *string)
{
    memcpy(member, (const void *)&string, sizeof string);
}

static float load_float(const void *member)
{
    RETURN_AS(float, member);
}

double gp_field_real(const gp_field *field, const void *member)
{
    if (!member)
        return (double)NAN;
    if (field->size == sizeof(float))
        return (double)load_float(member);
    RETURN_AS(double, member);
}

void gp_field_set_real(const gp_field *field, void *member, double number)
{
    if (field->size == sizeof(float))
        memcpy(member, &(float){(float)number}, sizeof(float));
    else
        memcpy(member, &number, sizeof number);
}

bool gp_field_is_blank(const gp_field *field, const void *member)
{
    switch (field->type) {
    case GP_FIELD_STRING:
        return !*gp_field_string(field, member);
    case GP_FIELD_REAL:
        return !isfinite(gp_field_real(field, member));
    case GP_FIELD_OR_NULL:
        return !member || gp_field_get(field, member, 0) > gp_field_max(field);
    default:
        return !gp_field_get(field, member, 0);
    }
}

void gp_field_set_blank(const gp_field *field, void *member)
{
    if (field->type == GP_FIELD_STRING)
        gp_field_set_string(member, "");
    else if (field->type == GP_FIELD_REAL)
        gp_field_set_real(field, member, (double)NAN);
    else
        memset(member, field->type == GP_FIELD_OR_NULL ? 0xff : 0, field->size);
}

bool gp_field_equal(const gp_field *field, const void *member, const void *other)
{
    if (field->type == GP_FIELD_STRING)
        return strcmp(gp_field_string(field, member), gp_field_string(field, other)) == 0;
    if (member && other && memcmp(member, other, field->size) == 0)
        return true;
    return field->type != GP_FIELD_TRIPLE && gp_field_is_blank(field, member) &&
           gp_field_is_blank(field, other);
}

void gp_field_publish(const gp_field *field, const void *member, void *result)
{
    gp_field wide = {.type = field->type, .size = field->api.size};
    void *place = (char *)result + field->api.offset;

    if (field->api.is_string) {
        gp_field_set_string(place, gp_field_string(field, member));
    } else if (field->type == GP_FIELD_REAL) {
        gp_field_set_real(&wide, place, gp_field_real(field, member));
    } else if (field->type == GP_FIELD_OR_NULL && gp_field_is_blank(field, member)) {
        gp_field_set_blank(&wide, place);
    } else {
        for (size_t part = 0; part < gp_field_parts(field); part++)
            gp_field_set(&wide, place, part, gp_field_get(field, member, part));
    }
}

const gp_field *gp_fields_with_role(const gp_fields *fields, gp_event_role role)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->items[i].event == role)
            return &fields->items[i];
    }
    return NULL;
}
