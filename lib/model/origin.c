#include "model/origin.h"

static const gp_origin no_origin = {GP_NO_RANGE, GP_NO_PATH};

const gp_origin *gp_origins_get(const gp_origins *origins, uint32_t number)
{
    return number == GP_NO_ORIGIN ? &no_origin : &origins->rows.items[number - 1];
}

bool gp_origins_intern(gp_origins *origins, const gp_origin *origin, uint32_t *number)
{
    *number = GP_NO_ORIGIN;

    /* Origins whose hashes collide take the next seed. */
    for (uint64_t seed = 0; memcmp(gp_origins_get(origins, *number), origin, sizeof *origin) != 0;
         seed++) {
        gp_map_value *slot =
            gp_map_insert(&origins->by_hash, gp_hash(origin, sizeof *origin, seed));

        if (slot && !slot->number && gp_array_push(&origins->rows, *origin))
            slot->number = origins->rows.count;
        *number = slot ? (uint32_t)slot->number : GP_NO_ORIGIN;
        if (*number == GP_NO_ORIGIN)
            return false;
    }
    return true;
}

void gp_origins_clear(gp_origins *origins)
{
    gp_array_clear(&origins->rows);
    gp_map_clear(&origins->by_hash);
}
