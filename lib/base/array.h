/* Typed arrays that grow. All zero is an empty array. The macros evaluate `array` many times. */
#ifndef GP_BASE_ARRAY_H
#define GP_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define GP_COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof(fixed_array)[0])
#define GP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GP_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Orders two numbers for qsort: -1, 0 or 1. */
#define GP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define GP_ARRAY(type)   \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Makes room for `extra` more items. False when out of memory, and the array is as it was. */
#define gp_array_reserve(array, extra)                                                    \
    ((array)->capacity - (array)->count >= (extra) ||                                     \
     gp_array_grow((void *)&(array)->items, &(array)->capacity, (array)->count + (extra), \
                   sizeof *(array)->items))

/* Appends an item. False when out of memory. */
#define gp_array_push(array, ...) \
    (gp_array_reserve(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/* Appends `n` zeroed items and yields the first, or NULL when out of memory. `n` is not 0. */
#define gp_array_extend(array, n)                                                             \
    (gp_array_reserve(array, n)                                                               \
         ? ((array)->count += (n), memset((void *)((array)->items + (array)->count - (n)), 0, \
                                          (n) * sizeof *(array)->items))                      \
         : NULL)

/* Appends zeroed items until there are at least `n`. False when out of memory. */
#define gp_array_fill(array, n)                                                          \
    ((array)->count >= (n) || gp_array_fill_to((void *)&(array)->items, &(array)->count, \
                                               &(array)->capacity, (n), sizeof *(array)->items))

/* Appends `n` items. False when out of memory. */
#define gp_array_append(array, from, n)                                                          \
    ((n) == 0 ||                                                                                 \
     (gp_array_reserve(array, n) && (memcpy((void *)((array)->items + (array)->count),           \
                                            (const void *)(from), (n) * sizeof *(array)->items), \
                                     (array)->count += (n), true)))

/* Gives an empty array the items of another, and leaves that one empty. */
#define gp_array_move(array, from)                                   \
    ((array)->items = (from)->items, (array)->count = (from)->count, \
     (array)->capacity = (from)->capacity, (void)memset((from), 0, sizeof *(from)))

/* Takes only one pass over an array that is in order already. */
#define gp_array_sort(array, compare)                                                 \
    ((array)->count > 1 ? gp_array_sort_items((void *)(array)->items, (array)->count, \
                                              sizeof *(array)->items, (compare))      \
                        : (void)0)

#define gp_array_clear(array) \
    (free((void *)(array)->items), (void)memset((array), 0, sizeof *(array)))

/* For the macros. */
void gp_array_sort_items(void *items, size_t count, size_t item_size,
                         int (*compare)(const void *, const void *));

/* The same, but `items` is the address of the array's pointer. */
bool gp_array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
bool gp_array_fill_to(void *items, size_t *count, size_t *capacity, size_t needed,
                      size_t item_size);

#endif
