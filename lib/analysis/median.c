#include "analysis/median.h"

#include "analysis/judge.h"
#include "analysis/ranking.h"
#include "model/schema.h"

#define NO_ROW SIZE_MAX

typedef struct merger {
    gpuprof_report *const *reports;
    size_t count;
    gpuprof_report *last; /* the report that gets the medians */
    size_t *rows;         /* for each report, its row that matches the one being merged */
    gp_value *values;     /* room for one from each report */
    bool differ;
} merger;

/* One row of one run. */
typedef struct run_row {
    const gpuprof_report *report;
    size_t index;
} run_row;

static const void *member_of(const gp_table *table, const gp_field *field, run_row at)
{
    return gp_field_find(field, at.report, gp_table_row(table, at.report, at.index));
}

/* Leaves out the keys that are row numbers. */
static bool same_plain_keys(const gp_table *table, run_row a, run_row b)
{
    for (size_t i = 0; i < table->fields.count; i++) {
        const gp_field *field = &table->fields.items[i];

        if (field->median == GP_MEDIAN_KEY && !field->refers_to &&
            !gp_field_equal(field, member_of(table, field, a), member_of(table, field, b)))
            return false;
    }
    return true;
}

/* Runs may order a table differently, so row numbers are compared by the rows that they name. */
static bool same_reference(const gp_table *table, const gp_field *field, run_row a, run_row b)
{
    const gp_table *target = gp_schema_find(field->refers_to);

    a.index = gp_field_get(field, member_of(table, field, a), 0);
    b.index = gp_field_get(field, member_of(table, field, b), 0);
    if (a.index > gp_field_max(field) || b.index > gp_field_max(field))
        return a.index == b.index; /* null, in one or both */
    return same_plain_keys(target, a, b);
}

static bool same_keys(const gp_table *table, run_row a, run_row b)
{
    if (!same_plain_keys(table, a, b))
        return false;
    for (size_t i = 0; i < table->fields.count; i++) {
        const gp_field *field = &table->fields.items[i];

        if (field->median == GP_MEDIAN_KEY && field->refers_to &&
            !same_reference(table, field, a, b))
            return false;
    }
    return true;
}

/* The row of `other` that has the keys of `wanted`, or NO_ROW. */
static size_t match(const gp_table *table, run_row wanted, const gpuprof_report *other)
{
    size_t count = gp_table_count(table, other);

    /* Many events have the same keys, so an event matches only the one at its own position. */
    if (table->layout == GP_TABLE_EVENTS) {
        bool same = count == gp_table_count(table, wanted.report) &&
                    same_keys(table, wanted, (run_row){other, wanted.index});
        return same ? wanted.index : NO_ROW;
    }

    /* The search starts at the same position, where the row nearly always is. */
    for (size_t i = 0; i < count; i++) {
        run_row candidate = {other, (wanted.index + i) % count};
        if (same_keys(table, wanted, candidate))
            return candidate.index;
    }
    return NO_ROW;
}

static int compare_values(const void *a, const void *b)
{
    return GP_COMPARE(((const gp_value *)a)->value, ((const gp_value *)b)->value);
}

static gp_value median_of(gp_value *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);

    const gp_value *below = &values[(count - 1) / 2];
    gp_value median = values[count / 2];
    median.value = (below->value + median.value) / 2;
    if (below->quality == GPUPROF_QUALITY_INFLATED)
        median.quality = below->quality;
    median.spread = count > 1 ? (float)(values[count - 1].value - values[0].value) : NAN;
    for (size_t i = 0; i < count; i++)
        median.incomplete |= values[i].incomplete;
    return median;
}

static void merge_metric(merger *self, const gp_table *table, size_t row, size_t column)
{
    size_t found = 0;

    for (size_t i = 0; i < self->count; i++) {
        const gpuprof_report *report = self->reports[i];
        if (self->rows[i] == NO_ROW)
            continue;
        self->values[found] =
            gp_report_row(report, gp_table_values(table, report), self->rows[i])[column];
        found += self->values[found].quality != GPUPROF_QUALITY_MISSING;
    }
    if (found)
        gp_report_row(self->last, gp_table_values(table, self->last), row)[column] =
            median_of(self->values, found);
}

static void merge_field(merger *self, const gp_table *table, size_t row, const gp_field *field)
{
    bool is_real = field->type == GP_FIELD_REAL;
    size_t found = 0;

    for (size_t i = 0; i < self->count; i++) {
        if (self->rows[i] == NO_ROW)
            continue;

        /* A blank count is a measured 0. Any other blank is a missing value. */
        const void *member = member_of(table, field, (run_row){self->reports[i], self->rows[i]});
        if (field->type == GP_FIELD_COUNT || !gp_field_is_blank(field, member))
            self->values[found++] = gp_value_of(is_real ? gp_field_real(field, member)
                                                        : (double)gp_field_get(field, member, 0),
                                                GPUPROF_QUALITY_EXACT);
    }
    if (!found)
        return;

    void *member = (char *)gp_table_row(table, self->last, row) + field->offset;
    double median = median_of(self->values, found).value;
    if (is_real)
        gp_field_set_real(field, member, median);
    else
        gp_field_set(field, member, 0, (uint64_t)round(median));
}

static void merge_row(merger *self, const gp_table *table, size_t row)
{
    for (size_t i = 0; i < self->count; i++) {
        const gpuprof_report *report = self->reports[i];

        self->rows[i] =
            report == self->last ? row : match(table, (run_row){self->last, row}, report);
        self->differ |= self->rows[i] == NO_ROW && table->must_repeat;
    }
    for (size_t column = 0; table->values && column < self->last->metrics.count; column++)
        merge_metric(self, table, row, column);
    for (size_t i = 0; i < table->fields.count; i++) {
        if (table->fields.items[i].median == GP_MEDIAN_TAKE)
            merge_field(self, table, row, &table->fields.items[i]);
    }
}

static bool has_measurements(const gp_table *table)
{
    for (size_t i = 0; i < table->fields.count; i++) {
        if (table->fields.items[i].median == GP_MEDIAN_TAKE)
            return true;
    }
    return table->values;
}

static bool merge_findings(const merger *self, gpuprof_report *last)
{
    static const gpuprof_finding runs_differ = {
        .cause = GPUPROF_CAUSE_STEPS_DIFFER,
        .severity = GPUPROF_SEVERITY_WARNING,
        .message = "The runs did not all launch the same kernels.",
        .evidence =
            "The report is of the last run. Each median leaves out the runs that differ from it.",
        .fix =
            "Raise warmup until one-time work is over, or pass a reset that restores the inputs.",
    };

    for (size_t i = 0; i + 1 < self->count; i++) {
        const gp_findings *findings = &self->reports[i]->findings;

        for (size_t row = 0; row < findings->rows.count; row++) {
            size_t known = 0;
            while (known < last->findings.rows.count &&
                   last->findings.rows.items[known].cause != findings->rows.items[row].cause)
                known++;
            if (known == last->findings.rows.count &&
                !gp_findings_add(&last->findings, &findings->rows.items[row]))
                return false;
        }
    }
    return !self->differ || gp_findings_add(&last->findings, &runs_differ);
}

bool gp_report_take_medians(gpuprof_report *const *reports, size_t count)
{
    if (count < 2)
        return true;

    gpuprof_report *last = reports[count - 1];
    merger self = {.reports = reports,
                   .count = count,
                   .last = last,
                   .rows = calloc(count, sizeof(size_t)),
                   .values = calloc(count, sizeof(gp_value))};
    bool merged = self.rows && self.values;

    for (const gp_table *table = gp_schema; table < gp_schema + gp_schema_count; table++) {
        size_t rows = merged && has_measurements(table) ? gp_table_count(table, last) : 0;

        for (size_t row = 0; row < rows; row++)
            merge_row(&self, table, row);
    }
    last->verdicts.count = last->hints.count = 0;
    merged = merged && merge_findings(&self, last) && gp_report_rank_kernels(last) &&
             gp_report_judge(last);
    free(self.rows);
    free(self.values);
    return merged;
}
