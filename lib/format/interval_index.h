/* Finds the call of a range, or the host call, that was going on at a given time. */
#ifndef GP_FORMAT_INTERVAL_INDEX_H
#define GP_FORMAT_INTERVAL_INDEX_H

#include <stdint.h>

#include "base/array.h"

typedef struct gp_indexed_interval {
    uint64_t key; /* what the caller searches within, such as a thread */
    uint64_t start_ns;
    uint64_t duration_ns;
    size_t row;
} gp_indexed_interval;

/* Push the intervals, and sort them once before searching. */
typedef GP_ARRAY(gp_indexed_interval) gp_interval_index;

void gp_interval_index_sort(gp_interval_index *index);

/* The last interval of `key` to start by `time_ns`. NULL if there is none, or if it had ended. */
const gp_indexed_interval *gp_interval_index_find(const gp_interval_index *index, uint64_t key,
                                                  uint64_t time_ns);

#endif
