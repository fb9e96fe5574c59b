/* The description of one member of a row, and reading and writing a member by its description. */
#ifndef GP_MODEL_FIELD_H
#define GP_MODEL_FIELD_H

#include "model/names.h"
#include "model/report.h"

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

/* What a field is to the medians over repeated runs. */
typedef enum gp_median_use {
    GP_MEDIAN_KEEP, /* the last run's value stays */
    GP_MEDIAN_KEY,  /* rows of two runs are the same row when all their keys are equal */
    GP_MEDIAN_TAKE, /* a measurement, which is replaced by its median */
} gp_median_use;

/* The member of a Chrome trace event that a field gives, in a table that is saved as events. */
typedef enum gp_event_role {
    GP_EVENT_NONE,
    GP_EVENT_NAME,     /* "name" */
    GP_EVENT_START,    /* "ts" */
    GP_EVENT_DURATION, /* "dur"; a table with metric values uses its metric duration_ns instead */
    GP_EVENT_DEVICE,   /* "pid"; the events of a table without one are on the host */
    GP_EVENT_THREAD,   /* "tid": a stream on a device, or a thread of the host */
    GP_EVENT_ROLES,
} gp_event_role;

typedef struct gp_field {
    const char *name; /* its key in JSON, and its heading in CSV */
    gp_field_type type;
    size_t offset; /* in the row, unless `in_origin`, `in_shape` or `link` names another struct */
    size_t size;
    const gp_names *names; /* of the enumeration */
    uint32_t fallback;     /* if not 0, the value for a name that only a later version knows */

    bool optional;    /* a file may lack it, and it is left out when blank */
    bool may_be_none; /* blank, it is an empty cell in CSV and not 0 */
    bool unsaved;     /* not a key of the row's JSON object */
    gp_median_use median;
    gp_event_role event;

    /* If not 0, the GP_ROWS() of the table whose row number this field holds. */
    size_t refers_to;

    /* The member is in the row's gp_origin, whose number is at `origin_offset` in the row. */
    bool in_origin;
    size_t origin_offset;

    bool in_shape; /* the row is a gp_record, and the member is in its gp_shape */

    /*
     * If `rows` is not 0, the member is in a row of that table, as a launch's name is in its
     * kernel. Such a field is written for people and ignored when read.
     */
    struct {
        size_t rows;
        size_t row_size;
        size_t offset; /* of the uint32_t row number, in this row or its origin */
    } link;

    /* Its member in the table's public struct, where that is not the row itself. */
    struct {
        size_t offset;
        size_t size; /* 0 if it has none */
        bool is_string;
    } api;
} gp_field;

typedef struct gp_fields {
    const gp_field *items; /* 64 at most */
    size_t count;
} gp_fields;

/* For gp_field_find(): the origin, shape or linked row that holds the member; NULL for no row. */
const void *gp_field_owner(const gp_field *field, const gpuprof_report *report, const void *row);

/*
 * The address of the field's member for `row`, or NULL for a link to no row. `report` may be NULL
 * if the member is in the row itself. The functions that read a `member` take NULL as blank.
 */
static inline const void *gp_field_find(const gp_field *field, const gpuprof_report *report,
                                        const void *row)
{
    if (field->in_origin || field->in_shape || field->link.rows) {
        const char *owner = gp_field_owner(field, report, row);
        return owner ? owner + field->offset : NULL;
    }
    return (const char *)row + field->offset;
}

/* For the integer types, names and flags. `part` picks from a triple, and is otherwise 0. */
uint64_t gp_field_get(const gp_field *field, const void *member, size_t part);
void gp_field_set(const gp_field *field, void *member, size_t part, uint64_t number);

/* 3 for a triple, otherwise 1. */
size_t gp_field_parts(const gp_field *field);

/* The largest number that the field, or a part of a triple, can hold. */
uint64_t gp_field_max(const gp_field *field);

/* For strings and names. Never NULL. */
const char *gp_field_string(const gp_field *field, const void *member);
void gp_field_set_string(void *member, const char *string);

double gp_field_real(const gp_field *field, const void *member);
void gp_field_set_real(const gp_field *field, void *member, double number);

/* Blank is what an absent field reads as: empty, null, NaN or 0, by its type. */
bool gp_field_is_blank(const gp_field *field, const void *member);
void gp_field_set_blank(const gp_field *field, void *member);

/* Two blanks are equal. */
bool gp_field_equal(const gp_field *field, const void *member, const void *other);

/* Copies the member into the public struct `result`, widening numbers and spelling out names. */
void gp_field_publish(const gp_field *field, const void *member, void *result);

/* The field that has the role, or NULL. */
const gp_field *gp_fields_with_role(const gp_fields *fields, gp_event_role role);

#endif
