#include "model/table.h"

/* Every GP_ARRAY has this layout. It is copied in and out, since a cast would break aliasing. */
typedef GP_ARRAY(char) any_array;

static any_array array_of(const gp_table *table, const gpuprof_report *report)
{
    any_array array;

    memcpy(&array, (const char *)report + table->rows, sizeof array);
    return array;
}

static void set_array(const gp_table *table, gpuprof_report *report, any_array array)
{
    memcpy((char *)report + table->rows, &array, sizeof array);
}

size_t gp_table_count(const gp_table *table, const gpuprof_report *report)
{
    return table->layout == GP_TABLE_OBJECT ? 1 : array_of(table, report).count;
}

void *gp_table_row(const gp_table *table, const gpuprof_report *report, size_t index)
{
    if (table->layout == GP_TABLE_OBJECT)
        return (char *)report + table->rows;
    return array_of(table, report).items + index * table->row_size;
}

const void *gp_table_nested_row(const gp_table *table, const gpuprof_report *report, size_t index)
{
    return index < gp_table_count(table, report) ? gp_table_row(table, report, index)
                                                 : table->initial;
}

gp_values *gp_table_values(const gp_table *table, const gpuprof_report *report)
{
    return table->values ? (gp_values *)((char *)report + table->values) : NULL;
}

void *gp_table_begin_row(const gp_table *table, gpuprof_report *report)
{
    if (table->layout != GP_TABLE_OBJECT) {
        any_array array = array_of(table, report);

        if (array.count == array.capacity &&
            !gp_array_grow((void *)&array.items, &array.capacity, array.count + 1, table->row_size))
            return NULL;
        set_array(table, report, array);
    }

    void *row = gp_table_row(table, report, gp_table_count(table, report));
    return table->initial ? memcpy(row, table->initial, table->row_size)
                          : memset(row, 0, table->row_size);
}

bool gp_table_end_row(const gp_table *table, gpuprof_report *report, const void *row)
{
    if (table->add)
        return table->add(report, row);
    if (table->layout != GP_TABLE_OBJECT) {
        any_array array = array_of(table, report);

        array.count++;
        set_array(table, report, array);
    }
    return true;
}

void gp_table_publish(const gp_table *table, const gpuprof_report *report, const void *row,
                      void *result)
{
    memset(result, 0, table->public_size);
    for (size_t i = 0; i < table->fields.count; i++) {
        const gp_field *field = &table->fields.items[i];

        if (field->api.size)
            gp_field_publish(field, gp_field_find(field, report, row), result);
    }
}

void gp_table_clear(const gp_table *table, gpuprof_report *report)
{
    gp_values *values = gp_table_values(table, report);

    if (table->release)
        table->release(report);
    if (values)
        gp_array_clear(values);
    if (table->layout != GP_TABLE_OBJECT) {
        free(array_of(table, report).items);
        set_array(table, report, (any_array){0});
    }
}
