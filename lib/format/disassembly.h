/* The SASS of one kernel's instructions, from the bytes that the report has. */
#ifndef GP_FORMAT_DISASSEMBLY_H
#define GP_FORMAT_DISASSEMBLY_H

#include "model/report.h"

typedef struct gp_disassembly {
    gp_row_span rows;   /* of the instructions */
    const char **texts; /* one for each; empty where it is not known */
    gp_arena arena;
    bool has_code;   /* the report has the bytes of any of them */
    bool has_failed; /* nvdisasm was run, and gave no text at all */
} gp_disassembly;

/* `nvdisasm` is its path, or NULL. False when out of memory; it must be cleared either way. */
bool gp_disassembly_make(gp_disassembly *disassembly, const gpuprof_report *report, size_t kernel,
                         const char *nvdisasm);

void gp_disassembly_clear(gp_disassembly *disassembly);

#endif
