#include "format/row_reader.h"

#include "format/rows.h"

static void read_names(gp_json_reader *json, const gp_field *field, void *row)
{
    uint64_t bits = 0;
    uint32_t bit;

    gp_json_enter(json, '[');
    while (gp_json_next_item(json)) {
        if (gp_number_of(field->names, gp_json_read_string(json), &bit))
            bits |= 1ULL << bit;
    }
    gp_field_set(field, row, 0, bits);
}

static void read_triple(gp_json_reader *json, const gp_field *field, void *row)
{
    size_t part = 0;

    gp_json_enter(json, '[');
    for (; part < 3 && gp_json_next_item(json); part++)
        gp_field_set(field, row, part, gp_json_read_count(json, gp_field_max(field)));
    if (part < 3 || gp_json_next_item(json))
        gp_json_reject(json, "\"%s\" does not have three numbers", field->name);
}

static void read_field(gp_report_reader *in, const gp_field *field, void *row)
{
    gp_json_reader *json = &in->json;
    const char *string;
    uint32_t number;

    switch (field->type) {
    case GP_FIELD_STRING:
        string = gp_json_read_string(json);
        if (gp_json_allocated(json, gp_report_keep(in->report, &string)))
            *(const char **)((char *)row + field->offset) = string;
        break;
    case GP_FIELD_COUNT:
    case GP_FIELD_DIGITS:
    case GP_FIELD_OR_NULL:
        if (field->type != GP_FIELD_OR_NULL || !gp_json_read_null(json))
            gp_field_set(field, row, 0, gp_json_read_count(json, gp_field_max(field)));
        break;
    case GP_FIELD_TRIPLE:
        read_triple(json, field, row);
        break;
    case GP_FIELD_NAME:
        /* A name from a later version gets a number that no version will give out. */
        if (!gp_number_of(field->names, gp_json_read_string(json), &number))
            number = UINT8_MAX;
        gp_field_set(field, row, 0, number);
        break;
    case GP_FIELD_NAMES:
        read_names(json, field, row);
        break;
    case GP_FIELD_REAL:
        gp_field_set_real(field, row, gp_json_read_real(json));
        break;
    case GP_FIELD_FLAG:
        gp_field_set(field, row, 0, gp_json_read_bool(json));
        break;
    }
}

static bool is_member_of(const gp_fields *fields, size_t index, const char *key)
{
    const gp_field *field = &fields->items[index];

    return *field->name == *key && strcmp(field->name, key) == 0 && gp_field_applies(fields, field);
}

static void reject_absent(gp_json_reader *json, const char *object, const char *key)
{
    if (json->state == GP_JSON_GOOD)
        json->at = object;
    gp_json_reject(json, "this object has no \"%.100s\"", key);
}

/* Where the members that hold values begin; NULL for one that is absent. */
typedef struct value_members {
    const char *metrics;
    const char *details;
} value_members;

static value_members read_fields(gp_report_reader *in, const gp_fields *fields, void *row)
{
    gp_json_reader *json = &in->json;
    const char *object = json->at;
    value_members members = {0};
    uint64_t seen = 0;

    gp_fields_blank(fields, row);
    gp_json_enter(json, '{');
    for (const char *key; (key = gp_json_next_member(json));) {
        size_t i = 0;
        while (i < fields->count && !is_member_of(fields, i, key))
            i++;
        if (i < fields->count) {
            seen |= 1ULL << i;
            read_field(in, &fields->items[i], row);
            continue;
        }
        if (strcmp(key, "metrics") == 0)
            members.metrics = json->at;
        else if (strcmp(key, "details") == 0)
            members.details = json->at;
        gp_json_skip(json);
    }

    for (size_t i = 0; i < fields->count; i++) {
        const gp_field *field = &fields->items[i];
        if (!(seen >> i & 1) && !field->optional && gp_field_applies(fields, field))
            reject_absent(json, object, field->name);
    }
    return members;
}

uint64_t gp_column_key(const char *name)
{
    return gp_hash(name, strlen(name), 0);
}

/* Goes to the next member that is named for a metric, and gives its place in `row`. */
static gp_value *next_value(gp_report_reader *in, gp_value *row)
{
    for (const char *key; (key = gp_json_next_member(&in->json)); gp_json_skip(&in->json)) {
        const gp_map_value *column = gp_map_find(&in->columns, gp_column_key(key));
        if (column && strcmp(in->report->metrics.items[column->number].name, key) == 0)
            return &row[column->number];
    }
    return NULL;
}

static void read_values(gp_report_reader *in, const value_members *members, gp_value *row)
{
    gp_json_reader *json = &in->json;
    const gpuprof_report *report = in->report;

    json->at = members->metrics;
    gp_json_enter(json, '{');
    for (gp_value *value; (value = next_value(in, row));)
        *value = gp_value_of(gp_json_read_real(json), GPUPROF_QUALITY_EXACT);

    /* Demanding every value also keeps the memory in proportion to the file. */
    for (size_t i = 0; i < report->metrics.count; i++) {
        if (row[i].quality != GPUPROF_QUALITY_EXACT)
            reject_absent(json, members->metrics, report->metrics.items[i].name);
    }

    if (members->details && json->state == GP_JSON_GOOD) {
        json->at = members->details;
        gp_json_enter(json, '{');
        for (gp_value *value; (value = next_value(in, row));)
            read_fields(in, &gp_detail_fields, value);
    }
    for (size_t i = 0; i < report->metrics.count; i++)
        row[i] = gp_value_settled(row[i]);
}

bool gp_read_row(gp_report_reader *in, const gp_fields *fields, void *row, gp_values *values)
{
    gp_json_reader *json = &in->json;
    const char *object = json->at;
    value_members members = read_fields(in, fields, row);
    const char *end = json->at;

    if (values && !members.metrics)
        reject_absent(json, object, "metrics");
    if (values && json->state == GP_JSON_GOOD) {
        gp_value *added = gp_array_extend(values, in->report->metrics.count);
        if (gp_json_allocated(json, added))
            read_values(in, &members, added);
    }
    if (json->state != GP_JSON_GOOD)
        return false;
    json->at = end;
    return true;
}

bool gp_read_member(gp_report_reader *in, const char *object, const char *key)
{
    if (gp_json_find(&in->json, object, key))
        return true;
    reject_absent(&in->json, object, key);
    return false;
}
