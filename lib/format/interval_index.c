#include "format/interval_index.h"

static int compare(const void *left, const void *right)
{
    const gp_indexed_interval *a = left;
    const gp_indexed_interval *b = right;

    if (a->key != b->key)
        return GP_COMPARE(a->key, b->key);
    return a->start_ns != b->start_ns ? GP_COMPARE(a->start_ns, b->start_ns)
                                      : GP_COMPARE(a->row, b->row);
}

void gp_interval_index_sort(gp_interval_index *index)
{
    gp_array_sort(index, compare);
}

const gp_indexed_interval *gp_interval_index_find(const gp_interval_index *index, uint64_t key,
                                                  uint64_t time_ns)
{
    gp_indexed_interval wanted = {key, time_ns, .row = SIZE_MAX};
    size_t low = 0;

    for (size_t high = index->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (compare(&index->items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;

    const gp_indexed_interval *found = &index->items[low - 1];
    return found->key == key && time_ns - found->start_ns <= found->duration_ns ? found : NULL;
}
