/* A cubin is an ELF image with a section of instructions for each function. It may be damaged. */
#ifndef GP_CUBIN_CUBIN_H
#define GP_CUBIN_CUBIN_H

#include <stdint.h>

#include "base/elf_image.h"

/* Of every instruction since Volta. */
enum {
    GP_INSTRUCTION_BYTES = 16
};

typedef struct gp_cubin_function {
    gp_bytes code; /* with that of the routines that only it calls */
    size_t section;
} gp_cubin_function;

/* By its mangled name. Its code is none if the cubin has no such function. */
gp_cubin_function gp_cubin_find_function(gp_bytes cubin, const char *name);

bool gp_cubin_has_lines(gp_bytes cubin);

#endif
