/* SASS from NVIDIA's disassembler, which is not ours to ship. A run takes about half a second. */
#ifndef GP_CUBIN_NVDISASM_H
#define GP_CUBIN_NVDISASM_H

#include "base/arena.h"
#include "cubin/cubin.h"

typedef struct gp_sass {
    uint32_t offset;
    unsigned char code[GP_INSTRUCTION_BYTES];
    const char *text; /* such as "LDG.E R0, desc[UR4][R2.64]" */
} gp_sass;

/*
 * Sets the texts, in `arena`, of some instructions of one function, which are sorted by offset.
 * `architecture` is 90 for sm_90. A text stays as it was if the program gives none.
 */
void gp_nvdisasm_run(const char *program, int architecture, gp_sass *instructions, size_t count,
                     gp_arena *arena);

#endif
