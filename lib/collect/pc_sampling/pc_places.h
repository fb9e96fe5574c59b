/* Where in the source the instructions of a report's kernels are. */
#ifndef GP_COLLECT_PC_SAMPLING_PC_PLACES_H
#define GP_COLLECT_PC_SAMPLING_PC_PLACES_H

#include "collect/pc_sampling/pc_profile.h"
#include "collect/pc_sampling/source_files.h"
#include "model/symbols.h"

/* Set `report`; the rest starts as zero. */
typedef struct gp_pc_places {
    gpuprof_report *report;
    gp_source_files files;
    gp_symbols functions;
    gp_map frames; /* their rows plus 1 */

    /* Of the function that was entered last. */
    const gp_pc_code *code;
    gp_line_table table;
    GP_ARRAY(gp_source_file *) table_files; /* NULL until one is needed */
} gp_pc_places;

typedef struct gp_pc_place {
    gp_source_file *file; /* NULL if the instruction has no line */
    gp_line_file named;
    uint32_t line;
    int64_t chain; /* as in a gpuprof_instruction */
} gp_pc_place;

/* These are false when out of memory. */
bool gp_pc_places_enter(gp_pc_places *places, const gp_pc_code *code);

/* The innermost line that is not a library's, or else the outermost. It adds the chain's frames. */
bool gp_pc_places_find(gp_pc_places *places, uint32_t offset, gp_pc_place *place);

void gp_pc_places_clear(gp_pc_places *places);

#endif
