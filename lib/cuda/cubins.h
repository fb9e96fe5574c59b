/*
 * The cubins that CUPTI has shown us. It shows one when its module is loaded and at each direct
 * launch, but never for a graph. So those with line info are kept from one capture to the next.
 * Any thread may call these.
 */
#ifndef GP_CUDA_CUBINS_H
#define GP_CUDA_CUBINS_H

#include <stdint.h>

#include "base/elf_image.h"

/* As a callback has it. The cubin lasts only as long as that. */
typedef struct gp_module {
    uint32_t id;
    gp_bytes cubin;
} gp_module;

/* Its image lasts until the next gp_cubins_trim(). */
typedef struct gp_cubin {
    uint64_t crc;   /* CUPTI's name for it, which covers only a few dozen bytes */
    uint64_t hash;  /* of all its bytes; 0 without an image */
    gp_bytes image; /* none if it has no line info, or if there was no room */
    bool has_lines;
} gp_cubin;

/* NULL when out of memory. */
const gp_cubin *gp_cubins_note(const gp_module *module);

/*
 * A cubin with that CRC, and with that function unless it has no image. `is_ambiguous` says whether
 * there are several. NULL if there is none.
 */
const gp_cubin *gp_cubins_find(uint64_t crc, const char *function, bool *is_ambiguous);

/* For a new subscription: forgets which modules have them, and drops the oldest if room is short.
 */
void gp_cubins_trim(void);

#endif
