/*
 * Shorthand for schema.c alone. Before a list of fields, ROW is defined as the struct of a row and,
 * if the table's getter gives another struct, PUBLIC_ROW as that one. The last arguments of each
 * macro are the field's type and then any other members of gp_field.
 */
#ifndef GP_MODEL_SCHEMA_MACROS_H
#define GP_MODEL_SCHEMA_MACROS_H

#define MEMBER(owner, member) (((owner *)0)->member)
#define MEMBER_OF(owner, member) \
    .offset = offsetof(owner, member), .size = sizeof MEMBER(owner, member)

/* A member of the row, under its own name or under `key`. */
#define FIELD(member, ...) FIELD_AS(#member, member, __VA_ARGS__)
#define FIELD_AS(key, member, ...)                                 \
    {                                                              \
        .name = (key), MEMBER_OF(ROW, member), .type = __VA_ARGS__ \
    }

/* A member of the row's gp_origin. */
#define IN_ORIGIN .in_origin = true, .origin_offset = offsetof(ROW, origin)
#define ORIGIN_FIELD(key, member, ...)                                              \
    {                                                                               \
        .name = (key), MEMBER_OF(gp_origin, member), IN_ORIGIN, .type = __VA_ARGS__ \
    }

/* A member of the gp_shape of a gp_record. */
#define SHAPE_FIELD(member, ...)                                                            \
    {                                                                                       \
        .name = #member, MEMBER_OF(gp_shape, member), .in_shape = true, .type = __VA_ARGS__ \
    }

/* A member of another table's row. `number` is the member of `owner` that holds the row number. */
#define LINKED_FIELD(key, owner, number, table, row, member, ...)                           \
    {                                                                                       \
        .name = (key), MEMBER_OF(row, member),                                              \
        .link = {GP_ROWS(table), sizeof(row), offsetof(owner, number)}, .type = __VA_ARGS__ \
    }
#define KERNEL_FIELD(key, member, ...) \
    LINKED_FIELD(key, ROW, kernel, kernels, gpuprof_kernel, member, __VA_ARGS__)
#define RANGE_FIELD(key, owner, member, ...) \
    LINKED_FIELD(key, owner, range, ranges, gpuprof_range, member, __VA_ARGS__)

#define IS_STRING(value) _Generic(value, const char * : true, default : false)

/* Among the last arguments of a field: the member of PUBLIC_ROW that the getter fills from it. */
#define PUBLIC(member)                                                       \
    .api = {offsetof(PUBLIC_ROW, member), sizeof MEMBER(PUBLIC_ROW, member), \
            IS_STRING(MEMBER(PUBLIC_ROW, member))}

/* These begin a gp_table. `list` is its array of fields. */
#define FIELDS(list) .fields = {list, GP_COUNT_OF(list)}
#define ROWS(member, list) \
    FIELDS(list), .rows = GP_ROWS(member), .row_size = sizeof *MEMBER(gpuprof_report, member).items

/* The rows are the public struct `row` itself. */
#define SIZED(row) .initial = (&(const row){.size = sizeof(row)})
#define PUBLIC_ROWS(member, row, list) ROWS(member, list), SIZED(row)
#define PUBLIC_OBJECT(member, row, list) \
    GP_TABLE_OBJECT, FIELDS(list), .rows = GP_ROWS(member), .row_size = sizeof(row), SIZED(row)

#endif
