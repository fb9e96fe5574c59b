/*
 * The fields of each struct that a report saves. One table serves the JSON writer, the JSON reader
 * and CSV, so a new field is a new row. Mark it optional: older files do not have it.
 */
#ifndef GP_FORMAT_FIELDS_H
#define GP_FORMAT_FIELDS_H

#include "base/json_writer.h"
#include "model/names.h"

typedef enum gp_field_type {
    GP_FIELD_STRING,
    GP_FIELD_COUNT,   /* unsigned */
    GP_FIELD_DIGITS,  /* unsigned, and quoted: tools that hold numbers as doubles would round it */
    GP_FIELD_OR_NULL, /* signed; -1 stands for none or unknown, and is saved as null */
    GP_FIELD_TRIPLE,  /* three counts: x, y and z */
    GP_FIELD_NAME,    /* a value of an enumeration */
    GP_FIELD_NAMES,   /* a bit for each value of an enumeration */
    GP_FIELD_REAL,    /* a float or a double; NaN is saved as null */
    GP_FIELD_FLAG,
} gp_field_type;

typedef struct gp_field {
    const char *name;
    size_t offset;
    size_t size;
    gp_field_type type;
    const gp_names *names; /* of the enumeration */
    bool optional;         /* left out when it is blank */
    unsigned kinds;        /* for a struct that serves several kinds of row, those that have it */
} gp_field;

typedef struct gp_fields {
    const gp_field *items; /* 64 at most */
    size_t count;
    unsigned kind; /* if set, only the fields of this kind apply */
} gp_fields;

extern const gp_fields gp_capture_fields;
extern const gp_fields gp_accounting_fields;
extern const gp_fields gp_finding_fields;
extern const gp_fields gp_setting_fields;
extern const gp_fields gp_device_fields;
extern const gp_fields gp_metric_fields;
extern const gp_fields gp_kernel_fields;
extern const gp_fields gp_verdict_fields;
extern const gp_fields gp_range_fields;
extern const gp_fields gp_hint_fields;
extern const gp_fields gp_track_fields;

/* Of a gp_value: all but the number. */
extern const gp_fields gp_detail_fields;

/* Of a gp_event, by its kind. */
extern const gp_fields gp_launch_fields;
extern const gp_fields gp_transfer_fields;
extern const gp_fields gp_span_fields;

bool gp_field_applies(const gp_fields *fields, const gp_field *field);

/* For the integer types, names and flags. `part` picks from a triple, and is otherwise 0. */
uint64_t gp_field_get(const gp_field *field, const void *row, size_t part);
void gp_field_set(const gp_field *field, void *row, size_t part, uint64_t number);

/* The largest number that the field, or a part of it, can hold. */
uint64_t gp_field_max(const gp_field *field);

/* For strings and names. Never NULL. */
const char *gp_field_string(const gp_field *field, const void *row);

double gp_field_real(const gp_field *field, const void *row);
void gp_field_set_real(const gp_field *field, void *row, double number);

/* Blank is what an absent field reads as: empty, null, NaN or 0, by its type. */
bool gp_field_is_blank(const gp_field *field, const void *row);
void gp_fields_blank(const gp_fields *fields, void *row);

/* Adds the fields of `row` to the object that is open. */
void gp_fields_write(const gp_fields *fields, const void *row, gp_json_writer *json);

#endif
