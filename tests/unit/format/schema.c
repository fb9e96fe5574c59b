/* Walks the schema, so a new table or field is tested without a change here. */
#include "model/schema.h"

#include "../check.h"
#include "analysis/median.h"
#include "base/text.h"
#include "format/json_reader.h"
#include "format/load.h"
#include "sample.h"

enum {
    ROWS = 3
};

#define END_OF_SCHEMA (gp_schema + gp_schema_count)
#define END_OF_FIELDS(table) ((table)->fields.items + (table)->fields.count)
#define CHECK_IN(table, condition) \
    check_at((condition), __FILE__, __LINE__, #condition, (table)->key)

static bool is_stored(const gp_field *field)
{
    return !field->link.rows && (!field->unsaved || field->event == GP_EVENT_START);
}

/* A value that differs between rows and between fields. Measurements are multiplied by `scale`. */
static void fill_field(gpuprof_report *report, const gp_field *field, void *member, size_t row,
                       size_t position, unsigned scale)
{
    uint64_t number = (1 + row + ROWS * position) * (field->median == GP_MEDIAN_TAKE ? scale : 1);
    char text[64];
    const char *string = text;

    snprintf(text, sizeof text, "%s %zu", field->name, row);
    if (field->refers_to) {
        size_t rows = gp_table_count(gp_schema_find(field->refers_to), report);
        gp_field_set(field, member, 0, rows ? GP_MIN(row, rows - 1) : UINT64_MAX);
    } else if (field->type == GP_FIELD_STRING) {
        REQUIRE(gp_report_keep(report, &string));
        gp_field_set_string(member, string);
    } else if (field->type == GP_FIELD_REAL) {
        gp_field_set_real(field, member, (double)number + 0.5);
    } else if (field->names || field->type == GP_FIELD_FLAG) {
        gp_field_set(field, member, 0, (row + 1) % (field->names ? field->names->count : 2));
    } else {
        for (size_t part = 0; part < gp_field_parts(field); part++)
            gp_field_set(field, member, part, number + part);
    }
}

static void add_row(gpuprof_report *report, const gp_table *table, size_t index, unsigned scale)
{
    char *row = gp_table_begin_row(table, report);
    gp_origin origin = *gp_origins_get(&report->origins, GP_NO_ORIGIN);
    gp_shape shape = {0};

    REQUIRE(row);
    for (const gp_field *field = table->fields.items; field < END_OF_FIELDS(table); field++) {
        char *owner = field->in_origin ? (char *)&origin : row;

        if (is_stored(field))
            fill_field(report, field, (field->in_shape ? (char *)&shape : owner) + field->offset,
                       index, (size_t)(field - table->fields.items), scale);
        if (field->in_shape)
            ((gp_record *)row)->shape = gp_shapes_intern(&report->shapes, &shape);
        if (field->in_origin)
            REQUIRE(gp_origins_intern(&report->origins, &origin,
                                      (uint32_t *)(row + field->origin_offset)));
    }
    REQUIRE(gp_table_end_row(table, report, row));

    /* Later rows are shorter, as a report's kernels are. */
    gp_values *values = gp_table_values(table, report);
    for (size_t column = 0; values && column < report->metrics.count; column++) {
        double value = (double)(scale * (1000 - 10 * index + column));
        REQUIRE(gp_array_push(values, gp_value_of(value, GPUPROF_QUALITY_EXACT)));
    }
}

static gpuprof_report *full_report(unsigned scale)
{
    gpuprof_report *report = gp_report_new();

    REQUIRE(report);
    for (const gp_table *table = gp_schema; table < END_OF_SCHEMA; table++) {
        for (size_t row = 0; row < (table->layout == GP_TABLE_OBJECT ? 1 : ROWS); row++)
            add_row(report, table, row, scale);
        if (table == GP_TABLE(metrics))
            report->metrics.items[GP_DURATION].name = "duration_ns";
    }
    return report;
}

static void check_same_table(const gp_table *table, const gpuprof_report *found,
                             const gpuprof_report *expected)
{
    size_t rows = gp_table_count(table, expected);

    if (!CHECK_IN(table, rows && gp_table_count(table, found) == rows))
        return;
    for (size_t row = 0; row < rows; row++) {
        for (const gp_field *field = table->fields.items; field < END_OF_FIELDS(table); field++) {
            const void *a = gp_field_find(field, found, gp_table_row(table, found, row));
            const void *b = gp_field_find(field, expected, gp_table_row(table, expected, row));
            check_at(gp_field_equal(field, a, b), __FILE__, __LINE__, field->name, table->key);
        }
    }
    for (size_t i = 0; table->values && i < rows * expected->metrics.count; i++)
        CHECK_IN(table, gp_table_values(table, found)->items[i].value ==
                            gp_table_values(table, expected)->items[i].value);
}

static void test_tables_are_well_formed(void)
{
    for (const gp_table *table = gp_schema; table < END_OF_SCHEMA; table++) {
        const gp_fields *fields = &table->fields;

        CHECK_IN(table, gp_schema_find(table->rows) == table && fields->count <= 64);
        CHECK_IN(table, table->layout != GP_TABLE_NESTED || table->initial);
        CHECK_IN(table,
                 table->layout != GP_TABLE_EVENTS || (gp_fields_with_role(fields, GP_EVENT_NAME) &&
                                                      gp_fields_with_role(fields, GP_EVENT_START)));
        for (const gp_field *field = table->fields.items; field < END_OF_FIELDS(table); field++) {
            CHECK_IN(table, !field->refers_to || gp_schema_find(field->refers_to) <= table);
            CHECK_IN(table, field->api.offset + field->api.size <= table->public_size);
            CHECK_IN(table,
                     field->type != GP_FIELD_STRING || !field->api.size || field->api.is_string);
            CHECK_IN(table, field->median != GP_MEDIAN_TAKE ||
                                !(field->in_origin || field->in_shape || field->link.rows));
        }
    }
}

static void test_every_table_survives_saving(const gpuprof_report *report, const char *saved)
{
    gpuprof_report *loaded;

    REQUIRE(gp_report_parse(saved, strlen(saved), &loaded) == GPUPROF_OK);
    for (const gp_table *table = gp_schema; table < END_OF_SCHEMA; table++)
        check_same_table(table, loaded, report);
    CHECK(loaded->launches.items[1].device == report->kernels.items[1].device);
    CHECK(loaded->transfers.items[1].kind == GP_RECORD_TRANSFER);
    gp_report_free(loaded);
}

static void test_every_table_survives_medians(void)
{
    gpuprof_report *runs[] = {full_report(2), full_report(1), full_report(9)};

    REQUIRE(gp_report_take_medians(runs, GP_COUNT_OF(runs)));
    for (const gp_table *table = gp_schema; table < END_OF_SCHEMA; table++) {
        /* Verdicts, hints, advice and the faults of lines are made anew from the medians. */
        if (table != GP_TABLE(verdicts) && table != GP_TABLE(hints) && table != GP_TABLE(advice) &&
            table != GP_TABLE(source_lines))
            check_same_table(table, runs[2], runs[0]);
    }
    for (size_t i = 0; i < GP_COUNT_OF(runs); i++)
        gp_report_free(runs[i]);
}

/* A run that copied other bytes is left out of that kind's median, without a warning. */
static void test_medians_of_differing_copies(void)
{
    gpuprof_report *runs[] = {full_report(1), full_report(3), full_report(5)};
    uint64_t unit = runs[0]->transfer_totals.items[0].duration_ns;

    runs[0]->transfer_totals.items[0].bytes++;
    REQUIRE(gp_report_take_medians(runs, GP_COUNT_OF(runs)));
    CHECK(runs[2]->transfer_totals.items[0].duration_ns == 4 * unit);
    CHECK(runs[2]->findings.rows.count == ROWS);
    for (size_t i = 0; i < GP_COUNT_OF(runs); i++)
        gp_report_free(runs[i]);
}

/* Loads `saved` with a key of its summary changed to one that no version knows. */
static gpuprof_status load_without(const char *saved, const char *key, gpuprof_report **report)
{
    char *copy = strdup(saved);
    REQUIRE(copy);
    gp_json_reader json = {.start = copy, .at = copy, .end = copy + strlen(copy)};

    if (!gp_json_find(&json, copy, "gpuprof"))
        json.at = copy;
    REQUIRE(gp_json_find(&json, json.at, key));
    copy[json.at - copy - strlen("x\": ")] = '?';
    gp_json_reader_clear(&json);

    *report = NULL;
    gpuprof_status status = gp_report_parse(copy, strlen(copy), report);
    free(copy);
    return status;
}

static void test_a_missing_table_is_empty(const gpuprof_report *report)
{
    char *summary = sample_format(report, GPUPROF_FORMAT_SUMMARY);
    gp_text refused = {0};

    for (const gp_table *table = gp_schema; table < END_OF_SCHEMA; table++) {
        gpuprof_report *loaded;

        if (table->layout != GP_TABLE_ARRAY && table->layout != GP_TABLE_OBJECT)
            continue;
        if (load_without(summary, table->key, &loaded) == GPUPROF_OK) {
            /* Launch totals are worked out from the kernels. */
            CHECK_IN(table, gp_table_count(table, loaded) ==
                                (table == GP_TABLE(launch_totals) ? loaded->kernels.count : 0));
            for (gpuprof_format format = 0; format <= GPUPROF_FORMAT_RANGE_CSV; format++)
                free(sample_format(loaded, format));
        } else if (!strstr(gp_error_message(), "there are only 0 rows")) {
            /* Refused for lacking the table, not for a row elsewhere that refers to it. */
            gp_text_printf(&refused, "%s ", table->key);
        }
        gp_report_free(loaded);
    }
    CHECK_STRING(gp_text_string(&refused), "capture accounting metrics totals ");
    gp_text_clear(&refused);
    free(summary);
}

static void test_transfer_totals(void)
{
    gpuprof_report *report = sample_report(4);
    gp_record memset_row = {.duration_ns = 30, .bytes = 8, .transfer_kind = GP_TRANSFER_MEMSET};
    gpuprof_report *loaded;

    /* The report has kept the rows of 2 memsets out of 100. */
    REQUIRE(gp_array_push(&report->transfers, memset_row) &&
            gp_array_push(&report->transfers, memset_row));
    REQUIRE(gp_report_add_transfer_total(report,
                                         (gp_transfer_total){100, 800, 3000, GP_TRANSFER_MEMSET}));
    char *saved = sample_format(report, GPUPROF_FORMAT_JSON);

    REQUIRE(gp_report_parse(saved, strlen(saved), &loaded) == GPUPROF_OK);
    char *text = sample_format(loaded, GPUPROF_FORMAT_TABLE);
    CHECK_CONTAINS(text, "copies: 100 memset (800 B in 3.00 µs), 1 host to device (1.05 MB in 900");
    free(text);
    gp_report_free(loaded);

    REQUIRE(load_without(saved, "transfer_totals", &loaded) == GPUPROF_OK);
    text = sample_format(loaded, GPUPROF_FORMAT_TABLE);
    CHECK_CONTAINS(text, "copies: 2 memset (16 B in 60 ns), 1 host to device (1.05 MB in 900 ns).");
    free(text);
    gp_report_free(loaded);
    gp_report_free(report);
    free(saved);
}

int main(void)
{
    gpuprof_report *report = full_report(1);
    char *saved = sample_format(report, GPUPROF_FORMAT_JSON);

    test_tables_are_well_formed();
    test_every_table_survives_saving(report, saved);
    test_every_table_survives_medians();
    test_medians_of_differing_copies();
    test_a_missing_table_is_empty(report);
    test_transfer_totals();
    free(saved);
    gp_report_free(report);
    return check_result();
}
