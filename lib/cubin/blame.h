/*
 * Which instructions a stalled one waits for. A load does not stall: it sets one of six
 * scoreboards, and the first instruction that needs its result waits for that. NVIDIA does not
 * publish the encoding, so this knows only the architectures on which it has been checked.
 */
#ifndef GP_CUBIN_BLAME_H
#define GP_CUBIN_BLAME_H

#include "base/array.h"
#include "cubin/cubin.h"

typedef enum gp_awaited {
    GP_AWAITS_LONG_SCOREBOARD,  /* global and local memory, textures */
    GP_AWAITS_SHORT_SCOREBOARD, /* shared memory, constants, special functions */
    GP_AWAITS_STORES,           /* as a warp does at its exit */
    GP_AWAITS_BARRIER,          /* which shows at the instruction after it */
    GP_AWAITED_KINDS,
} gp_awaited;

enum {
    GP_MOST_CULPRITS = 64
};

typedef struct gp_culprits {
    uint32_t offsets[GP_MOST_CULPRITS];
    size_t count;
} gp_culprits;

/* The control flow of one function. All zero is that of one in which nothing is blamed. */
typedef struct gp_blame {
    gp_bytes code;
    GP_ARRAY(struct gp_blame_node) nodes; /* one for each instruction */
    uint32_t search;                      /* the number of the latest */
} gp_blame;

/* `architecture` is 90 for sm_90. The code must outlive it. False when out of memory. */
bool gp_blame_open(gp_blame *blame, gp_bytes code, int architecture);

/* None if that is not known. A search takes a bounded time. */
gp_culprits gp_blame_find(gp_blame *blame, uint32_t offset, gp_awaited awaited);

typedef enum gp_mio_use {
    GP_MIO_NONE,
    GP_MIO_BRIEF,  /* as for a special register, a constant, a shuffle or a special function */
    GP_MIO_SHARED, /* shared memory, whose bank conflicts keep it busy */
} gp_mio_use;

/* What an instruction does in the queue that mio_throttle waits for. */
gp_mio_use gp_blame_mio_use(const gp_blame *blame, uint32_t offset);

/* The offset after the run of instructions that control enters and leaves only at its ends. */
uint32_t gp_blame_end_of_block(const gp_blame *blame, uint32_t offset);

/* For a load in a loop that chases pointers or indices: two other instructions of its body. */
typedef struct gp_looped_load {
    uint32_t address; /* the offset of the one that computes its address */
    uint32_t branch;  /* and of the one that closes the loop */
} gp_looped_load;

/* False for any other instruction, and if the body has branches or is long. */
bool gp_blame_find_loop(const gp_blame *blame, uint32_t offset, gp_looped_load *load);

void gp_blame_close(gp_blame *blame);

#endif
