#include "base/array.h"

#include <stdint.h>

static char *block_at(const void *items)
{
    char *block;

    memcpy((void *)&block, items, sizeof block);
    return block;
}

bool gp_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t wanted = GP_MAX(needed, *capacity + *capacity / 2 + 8);
    if (wanted > SIZE_MAX / item_size)
        return false;

    char *block = realloc(block_at(items), wanted * item_size);
    if (!block)
        return false;
    memcpy(items, (const void *)&block, sizeof block);
    *capacity = wanted;
    return true;
}

bool gp_array_fill_to(void *items, size_t *count, size_t *capacity, size_t needed, size_t item_size)
{
    if (needed > *capacity && !gp_array_grow(items, capacity, needed, item_size))
        return false;
    memset(block_at(items) + *count * item_size, 0, (needed - *count) * item_size);
    *count = needed;
    return true;
}

void gp_array_sort_items(void *items, size_t count, size_t item_size,
                         int (*compare)(const void *, const void *))
{
    const char *item = items;

    for (size_t i = 1; i < count; i++, item += item_size) {
        if (compare(item, item + item_size) > 0) {
            qsort(items, count, item_size, compare);
            return;
        }
    }
}
