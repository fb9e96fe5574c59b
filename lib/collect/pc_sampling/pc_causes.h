/* Moves the stalls of one function from the instructions that wait to those that they wait for. */
#ifndef GP_COLLECT_PC_SAMPLING_PC_CAUSES_H
#define GP_COLLECT_PC_SAMPLING_PC_CAUSES_H

#include "collect/pc_sampling/pc_profile.h"
#include "cubin/blame.h"

typedef struct gp_pc_instruction {
    gp_pc_sum sum;              /* as it was sampled */
    uint64_t caused[GP_STALLS]; /* the same after moving, so their total is the same */
    uint64_t blamed_samples;    /* that were moved here */
    uint64_t most_moved;        /* from here to one other instruction */
    size_t waits_for;           /* the index of that one, if `most_moved` is not 0 */
    gp_looped_load loop;        /* its `branch` is 0 unless this is such a load */
} gp_pc_instruction;

typedef GP_ARRAY(gp_pc_instruction) gp_pc_instructions;

/*
 * The instructions from `first` on are those of `code`, and have only their sums. Culprits that
 * are not among them are appended. `architecture` is 90 for sm_90. False when out of memory.
 */
bool gp_pc_causes_find(gp_pc_instructions *instructions, size_t first, const gp_pc_code *code,
                       int architecture);

#endif
