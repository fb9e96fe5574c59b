/* Reads one JSON object as a row of any table. */
#include <inttypes.h>

#include "format/report_reader.h"
#include "format/rows.h"

static void read_names(gp_json_reader *json, const gp_field *field, void *member)
{
    uint64_t bits = 0;
    uint32_t bit;

    gp_json_enter(json, '[');
    while (gp_json_next_item(json)) {
        if (gp_number_of(field->names, gp_json_read_string(json), &bit))
            bits |= 1ULL << bit;
    }
    gp_field_set(field, member, 0, bits);
}

static void read_triple(gp_json_reader *json, const gp_field *field, void *member)
{
    size_t part = 0;

    gp_json_enter(json, '[');
    for (; part < 3 && gp_json_next_item(json); part++)
        gp_field_set(field, member, part, gp_json_read_count(json, gp_field_max(field)));
    if (part < 3 || gp_json_next_item(json))
        gp_json_reject(json, "\"%s\" does not have three numbers", field->name);
}

static void read_field(gp_report_reader *in, const gp_field *field, void *member)
{
    gp_json_reader *json = &in->json;
    const char *string;
    uint32_t number;

    switch (field->type) {
    case GP_FIELD_STRING:
        string = gp_json_read_string(json);
        if (gp_json_allocated(json, gp_report_keep(in->report, &string)))
            gp_field_set_string(member, string);
        break;
    case GP_FIELD_COUNT:
    case GP_FIELD_DIGITS:
    case GP_FIELD_OR_NULL:
        if (field->type != GP_FIELD_OR_NULL || !gp_json_read_null(json))
            gp_field_set(field, member, 0, gp_json_read_count(json, gp_field_max(field)));
        break;
    case GP_FIELD_TRIPLE:
        read_triple(json, field, member);
        break;
    case GP_FIELD_NAME:
        /* Without a fallback, a later version's name gets a number that no version will use. */
        if (!gp_number_of(field->names, gp_json_read_string(json), &number))
            number = field->fallback ? field->fallback : UINT8_MAX;
        gp_field_set(field, member, 0, number);
        break;
    case GP_FIELD_NAMES:
        read_names(json, field, member);
        break;
    case GP_FIELD_REAL:
        gp_field_set_real(field, member, gp_json_read_real(json));
        break;
    case GP_FIELD_FLAG:
        gp_field_set(field, member, 0, gp_json_read_bool(json));
        break;
    }
}

void gp_reject_absent(gp_report_reader *in, const char *object, const char *key)
{
    if (in->json.state == GP_JSON_GOOD)
        in->json.at = object;
    gp_json_reject(&in->json, "this object has no \"%.100s\"", key);
}

void gp_check_row_number(gp_report_reader *in, const char *key, uint64_t index,
                         const gp_table *table)
{
    size_t count = gp_table_count(table, in->report);

    if (index >= count)
        gp_json_reject(&in->json, "\"%s\" is %" PRIu64 ", and there are only %zu rows", key, index,
                       count);
}

/* One JSON object on its way to a struct. */
typedef struct row_object {
    const gp_table *table; /* NULL for the details of a value */
    const gp_fields *fields;
    void *row;
    gp_origin origin; /* these two are interned once they are complete */
    gp_shape shape;

    /* Where the members that are read after the fields begin; NULL for one that is absent. */
    const char *metrics;
    const char *details;
    const char *nested;
} row_object;

static bool is_loaded(const gp_field *field)
{
    return !field->unsaved && !field->link.rows;
}

/* The field's index, or the count of fields. Starts at `next`: keys usually come in order. */
static size_t find_field(const gp_fields *fields, size_t next, const char *key)
{
    for (size_t i = next; i < next + fields->count; i++) {
        size_t index = i < fields->count ? i : i - fields->count;
        const gp_field *field = &fields->items[index];

        if (*field->name == *key && !field->unsaved && strcmp(field->name, key) == 0)
            return index;
    }
    return fields->count;
}

static void check_reference(gp_report_reader *in, const row_object *object, const gp_field *field,
                            const void *member)
{
    const gp_table *table = gp_schema_find(field->refers_to);
    uint64_t index = gp_field_get(field, member, 0);

    if (field->type == GP_FIELD_OR_NULL && gp_field_is_blank(field, member))
        return;
    if (table == object->table && index >= gp_table_count(table, in->report))
        gp_json_reject(&in->json, "the %s of this row does not come before it", field->name);
    gp_check_row_number(in, field->name, index, table);
}

static void *member_of(row_object *object, const gp_field *field)
{
    if (field->in_shape)
        return (char *)&object->shape + field->offset;
    return (char *)(field->in_origin ? &object->origin : object->row) + field->offset;
}

static void read_known_member(gp_report_reader *in, row_object *object, const gp_field *field)
{
    if (!is_loaded(field)) {
        gp_json_skip(&in->json);
        return;
    }

    void *member = member_of(object, field);
    read_field(in, field, member);
    if (field->refers_to)
        check_reference(in, object, field, member);
}

static void note_other_member(gp_json_reader *json, row_object *object, const char *key)
{
    if (strcmp(key, "metrics") == 0)
        object->metrics = json->at;
    else if (strcmp(key, "details") == 0)
        object->details = json->at;
    else if (object->table && object->table->nested &&
             strcmp(key, gp_schema_find(object->table->nested)->key) == 0)
        object->nested = json->at;
    gp_json_skip(json);
}

static void read_fields(gp_report_reader *in, row_object *object)
{
    gp_json_reader *json = &in->json;
    const gp_fields *fields = object->fields;
    const char *start = json->at;
    uint64_t seen = 0;
    size_t next = 0;

    for (const gp_field *field = fields->items; field < fields->items + fields->count; field++) {
        bool may_stay_unset = field->optional || field->type == GP_FIELD_OR_NULL;
        if (may_stay_unset && is_loaded(field) && !field->in_origin)
            gp_field_set_blank(field, member_of(object, field));
    }

    gp_json_enter(json, '{');
    for (const char *key; (key = gp_json_next_member(json));) {
        size_t index = find_field(fields, next, key);

        if (index == fields->count) {
            note_other_member(json, object, key);
            continue;
        }
        seen |= 1ULL << index;
        next = index + 1;
        read_known_member(in, object, &fields->items[index]);
    }

    for (size_t i = 0; i < fields->count; i++) {
        const gp_field *field = &fields->items[i];
        if (!(seen >> i & 1) && !field->optional && is_loaded(field))
            gp_reject_absent(in, start, field->name);
    }
}

uint64_t gp_column_key(const char *name)
{
    return gp_hash_string(name, 0);
}

/* Goes to the next member whose key is a metric's name, and gives that metric's value in `row`. */
static gp_value *next_value(gp_report_reader *in, gp_value *row)
{
    for (const char *key; (key = gp_json_next_member(&in->json)); gp_json_skip(&in->json)) {
        const gp_map_value *column = gp_map_find(&in->columns, gp_column_key(key));
        if (column && strcmp(in->report->metrics.items[column->number].name, key) == 0)
            return &row[column->number];
    }
    return NULL;
}

static void read_values(gp_report_reader *in, const row_object *object, gp_value *row)
{
    gp_json_reader *json = &in->json;
    const gpuprof_report *report = in->report;

    json->at = object->metrics;
    gp_json_enter(json, '{');
    for (gp_value *value; (value = next_value(in, row));)
        *value = gp_value_of(gp_json_read_real(json), GPUPROF_QUALITY_EXACT);

    /* Every value is required. Otherwise a small file could make us allocate rows times metrics. */
    for (size_t i = 0; i < report->metrics.count; i++) {
        if (row[i].quality != GPUPROF_QUALITY_EXACT)
            gp_reject_absent(in, object->metrics, report->metrics.items[i].name);
    }

    if (object->details && json->state == GP_JSON_GOOD) {
        json->at = object->details;
        gp_json_enter(json, '{');
        for (gp_value *value; (value = next_value(in, row));)
            read_fields(in, &(row_object){.fields = &gp_detail_fields, .row = value});
    }
    for (size_t i = 0; i < report->metrics.count; i++)
        row[i] = gp_value_settled(row[i]);
}

/* Sets the members that no key of the object gives: the origin, the shape and the start. */
static bool finish_row(gpuprof_report *report, const row_object *object, uint64_t start_ns)
{
    const gp_field *in_origin = NULL;
    bool has_shape = false;

    for (size_t i = 0; i < object->fields->count; i++) {
        const gp_field *field = &object->fields->items[i];

        if (field->event == GP_EVENT_START)
            gp_field_set(field, (char *)object->row + field->offset, 0, start_ns);
        in_origin = field->in_origin ? field : in_origin;
        has_shape |= field->in_shape;
    }
    if (has_shape &&
        !(((gp_record *)object->row)->shape = gp_shapes_intern(&report->shapes, &object->shape)))
        return false;
    return !in_origin ||
           gp_origins_intern(&report->origins, &object->origin,
                             (uint32_t *)((char *)object->row + in_origin->origin_offset));
}

/* Reads the fields and the values of a row, and adds it. Gives where its nested row begins. */
static const char *add_row(gp_report_reader *in, const gp_table *table, uint64_t start_ns)
{
    gp_json_reader *json = &in->json;
    gpuprof_report *report = in->report;
    const char *start = json->at;
    row_object object = {.table = table,
                         .fields = &table->fields,
                         .row = gp_table_begin_row(table, report),
                         .origin = *gp_origins_get(&report->origins, GP_NO_ORIGIN)};

    if (!object.row) {
        gp_json_allocated(json, false);
        return NULL;
    }
    read_fields(in, &object);

    const char *end = json->at;
    if (table->values && !object.metrics)
        gp_reject_absent(in, start, "metrics");
    if (table->nested && !object.nested)
        gp_reject_absent(in, start, gp_schema_find(table->nested)->key);
    if (table->values && json->state == GP_JSON_GOOD) {
        gp_values *values = gp_table_values(table, report);
        gp_value *added = gp_array_extend(values, report->metrics.count);
        if (gp_json_allocated(json, added))
            read_values(in, &object, added);
    }
    if (json->state != GP_JSON_GOOD)
        return NULL;
    json->at = end;
    gp_json_allocated(json, finish_row(report, &object, start_ns) &&
                                gp_table_end_row(table, report, object.row));
    return object.nested;
}

void gp_read_row(gp_report_reader *in, const gp_table *table, uint64_t start_ns)
{
    gp_json_reader *json = &in->json;

    if (table->max_rows && gp_table_count(table, in->report) == table->max_rows)
        gp_json_reject(json, "it has more than %zu %s", table->max_rows, table->key);

    const char *nested = add_row(in, table, start_ns);
    const char *end = json->at;
    if (!nested)
        return;
    json->at = nested;
    add_row(in, gp_schema_find(table->nested), 0);
    if (json->state == GP_JSON_GOOD)
        json->at = end;
}

bool gp_read_member(gp_report_reader *in, const char *object, const char *key)
{
    if (gp_json_find(&in->json, object, key))
        return true;
    gp_reject_absent(in, object, key);
    return false;
}
