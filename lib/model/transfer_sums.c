#include "model/transfer_sums.h"

gp_transfer_sum gp_transfer_sum_of(const gp_record *transfer)
{
    return (gp_transfer_sum){
        .count = 1,
        .bytes = transfer->bytes,
        .duration_ns = transfer->duration_ns,
        .origin = transfer->origin,
        .kind = transfer->transfer_kind,
        .device = transfer->device,
        .is_pageable = transfer->pageable > 0,
    };
}

bool gp_transfer_sums_add(gp_transfer_sums *sums, gp_transfer_sum part)
{
    uint64_t key = (uint64_t)part.origin << 32 | (uint32_t)(uint16_t)part.device << 16 |
                   (part.kind + 1U) << 1 | part.is_pageable;
    gp_map_value *place = gp_map_insert(&sums->by_key, key);

    if (!place)
        return false;
    if (!place->number) {
        place->number = gp_array_push(&sums->rows, part) ? sums->rows.count : 0;
        return place->number != 0;
    }

    gp_transfer_sum *sum = &sums->rows.items[place->number - 1];
    sum->count += part.count;
    sum->bytes += part.bytes;
    sum->duration_ns += part.duration_ns;
    return true;
}

void gp_transfer_sums_clear(gp_transfer_sums *sums)
{
    gp_array_clear(&sums->rows);
    gp_map_clear(&sums->by_key);
}
