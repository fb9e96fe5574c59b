/* The copies and memsets of each origin, added up whether max_launches keeps their rows or not. */
#ifndef GP_MODEL_TRANSFER_SUMS_H
#define GP_MODEL_TRANSFER_SUMS_H

#include "model/record.h"

typedef struct gp_transfer_sum {
    uint64_t count;
    uint64_t bytes;
    uint64_t duration_ns;

    /* Transfers share a sum if they share these. */
    uint32_t origin;
    gp_transfer_kind kind;
    int16_t device;
    bool is_pageable;
} gp_transfer_sum;

/* All zero is empty. */
typedef struct gp_transfer_sums {
    GP_ARRAY(gp_transfer_sum) rows;
    gp_map by_key; /* a place in `rows`, plus 1 */
} gp_transfer_sums;

gp_transfer_sum gp_transfer_sum_of(const gp_record *transfer);

/* False when out of memory. */
bool gp_transfer_sums_add(gp_transfer_sums *sums, gp_transfer_sum part);

void gp_transfer_sums_clear(gp_transfer_sums *sums);

#endif
