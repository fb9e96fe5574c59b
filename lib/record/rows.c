#include "record/rows.h"

enum {
    SPARE_SHAPES = 1024
};

/* Whether `a` gives way sooner than `b`, given how they compare in the order of issue. */
static bool gives_way(const gp_rows *self, int comparison)
{
    return self->limit.keeps_last ? comparison < 0 : comparison > 0;
}

static int compare_keys(const void *left, const void *right, void *rows)
{
    const gp_record *records = ((const gp_rows *)rows)->records.items;
    const gp_row_key *a = left;
    const gp_row_key *b = right;

    if (a->order != b->order)
        return GP_COMPARE(a->order, b->order);

    int comparison = gp_record_compare(&records[a->row], &records[b->row]);
    return comparison ? comparison : GP_COMPARE(a->row, b->row);
}

static void sift_down(gp_rows *self, size_t at)
{
    gp_row_key *heap = self->heap.items;
    gp_row_key moving = heap[at];

    for (size_t child; (child = 2 * at + 1) < self->heap.count; at = child) {
        if (child + 1 < self->heap.count &&
            gives_way(self, compare_keys(&heap[child + 1], &heap[child], self)))
            child++;
        if (!gives_way(self, compare_keys(&heap[child], &moving, self)))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

static bool list_keys(gp_rows *self)
{
    if (!gp_array_fill(&self->heap, self->records.count))
        return false;
    for (size_t row = 0; row < self->records.count; row++)
        self->heap.items[row] = (gp_row_key){self->records.items[row].order, row};
    return true;
}

static bool make_heap(gp_rows *self)
{
    if (!list_keys(self))
        return false;
    for (size_t at = self->heap.count / 2; at-- > 0;)
        sift_down(self, at);
    return true;
}

/* Rows that have given way leave their shapes behind. Without memory those stay for now. */
static void drop_unused_shapes(gp_rows *self)
{
    gp_record *records = self->records.items;
    gp_shapes used = {0};

    for (size_t row = 0; row < self->records.count; row++) {
        if (!gp_shapes_intern(&used, records[row].shape)) {
            gp_pool_clear(&used);
            return;
        }
    }
    gp_shapes unused = self->shapes;
    self->shapes = used;
    for (size_t row = 0; row < self->records.count; row++)
        records[row].shape = gp_shapes_intern(&self->shapes, records[row].shape);
    gp_pool_clear(&unused);
}

static bool store(gp_rows *self, size_t row, const gp_record *record, gp_value **values)
{
    gp_record stored = *record;

    if (stored.kind == GP_RECORD_KERNEL &&
        !(stored.shape = gp_shapes_intern(&self->shapes, record->shape)))
        return false;
    self->records.items[row] = stored;
    self->latest_order = GP_MAX(self->latest_order, record->order);
    *values = self->width ? &self->values.items[row * self->width] : NULL;
    return true;
}

void gp_rows_reserve(gp_rows *rows, size_t count)
{
    count = GP_MIN(count, rows->limit.most - rows->records.count);
    (void)(gp_array_reserve(&rows->records, count) &&
           gp_array_reserve(&rows->values, count * rows->width));
}

static bool append(gp_rows *self, const gp_record *record, gp_value **values)
{
    if (!gp_array_reserve(&self->records, 1) || !gp_array_reserve(&self->values, self->width) ||
        !store(self, self->records.count, record, values))
        return false;
    self->records.count++;
    self->values.count += self->width;
    return true;
}

bool gp_rows_add(gp_rows *rows, const gp_record *record, gp_value **values)
{
    *values = NULL;
    if (rows->records.count < rows->limit.most)
        return append(rows, record, values);
    if (!rows->records.count || (!rows->limit.keeps_last && record->order >= rows->latest_order))
        return true;
    if (!rows->heap.count && !make_heap(rows))
        return false;

    gp_row_key *next = &rows->heap.items[0];
    if (!gives_way(rows, gp_record_compare(&rows->records.items[next->row], record)))
        return true;
    if (!store(rows, next->row, record, values))
        return false;
    next->order = record->order;
    sift_down(rows, 0);
    if (rows->shapes.by_hash.count > 2 * rows->records.count + SPARE_SHAPES)
        drop_unused_shapes(rows);
    return true;
}

bool gp_rows_merge(gp_rows *rows, const gp_rows *others)
{
    gp_rows_reserve(rows, others->records.count);
    for (size_t row = 0; row < others->records.count; row++) {
        gp_value *values;

        if (!gp_rows_add(rows, &others->records.items[row], &values))
            return false;
        if (values)
            memcpy(values, &others->values.items[row * rows->width], rows->width * sizeof *values);
    }
    return true;
}

static void swap_rows(gp_rows *self, size_t a, size_t b)
{
    gp_record record = self->records.items[a];

    self->records.items[a] = self->records.items[b];
    self->records.items[b] = record;
    for (size_t column = 0; column < self->width; column++) {
        gp_value value = self->values.items[a * self->width + column];
        self->values.items[a * self->width + column] = self->values.items[b * self->width + column];
        self->values.items[b * self->width + column] = value;
    }
}

bool gp_rows_sort(gp_rows *rows)
{
    const gp_record *records = rows->records.items;
    size_t count = rows->records.count;
    size_t sorted = 1;

    while (sorted < count && gp_record_compare(&records[sorted - 1], &records[sorted]) <= 0)
        sorted++;
    if (sorted >= count)
        return true;
    if (!list_keys(rows))
        return false;

    /* Each key then names the row that belongs at its place. Rows move along the cycles of that. */
    gp_row_key *keys = rows->heap.items;
    qsort_r(keys, count, sizeof *keys, compare_keys, rows);
    for (size_t first = 0; first < count; first++) {
        size_t at = first;
        for (size_t from; (from = keys[at].row) != first; at = from) {
            swap_rows(rows, at, from);
            keys[at].row = at;
        }
        keys[at].row = at;
    }
    gp_array_clear(&rows->heap);
    return true;
}

void gp_rows_clear(gp_rows *rows)
{
    gp_array_clear(&rows->records);
    gp_array_clear(&rows->values);
    gp_pool_clear(&rows->shapes);
    gp_array_clear(&rows->heap);
    rows->latest_order = 0;
}
