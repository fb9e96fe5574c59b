/* Where in the program work was issued. Each distinct origin is stored once, and has a number. */
#ifndef GP_MODEL_ORIGIN_H
#define GP_MODEL_ORIGIN_H

#include "base/array.h"
#include "base/map.h"

/* In place of a range's row or id: outside all ranges. */
#define GP_NO_RANGE UINT32_MAX

/* In place of the row or the number of a call path: nothing is known of the code. */
#define GP_NO_PATH UINT32_MAX

/* Has no padding, so it can be hashed and compared as bytes. */
typedef struct gp_origin {
    uint32_t range; /* the innermost: its node's id during a capture, and its row in a report */
    uint32_t path; /* the recorder's number for a gp_call_path, or a row of a report's call_paths */
} gp_origin;

/* The number of the origin of which nothing is known. Every table has it, even an empty one. */
enum {
    GP_NO_ORIGIN = 0
};

/* All zero is an empty table. */
typedef struct gp_origins {
    GP_ARRAY(gp_origin) rows; /* the first has the number 1 */
    gp_map by_hash;
} gp_origins;

/* Finds or adds an origin. False when out of memory. */
bool gp_origins_intern(gp_origins *origins, const gp_origin *origin, uint32_t *number);

const gp_origin *gp_origins_get(const gp_origins *origins, uint32_t number);

void gp_origins_clear(gp_origins *origins);

#endif
