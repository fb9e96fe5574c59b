/* Samples and counts, added up by instruction. The caller locks. */
#ifndef GP_COLLECT_PC_SAMPLING_PC_PROFILE_H
#define GP_COLLECT_PC_SAMPLING_PC_PROFILE_H

#include "base/array.h"
#include "base/elf_image.h"
#include "base/intern.h"
#include "model/device.h"
#include "model/source.h"

/* One compiled version of a function, as one kernel ran it. Two cubins never share one. */
typedef struct gp_pc_code {
    const char *kernel; /* these two are mangled names, and the same but for a function it calls */
    const char *function;
    int device;
    uint64_t hash;         /* of the cubin, or without lines of `instructions`; 0 if unknown */
    gp_bytes cubin;        /* none without lines */
    gp_bytes instructions; /* none if they are unknown */
    gpuprof_cause no_lines_cause; /* why it has no lines */

    uint32_t index;
    bool is_mixed; /* it got the samples of a twin too, so its lines must not be shown */

    /* The window's note: by which string CUPTI named the function in that window. */
    const char *cupti_name;
    uint64_t named_in;
} gp_pc_code;

/* Those of one capture. All zero is none. */
typedef struct gp_pc_codes {
    GP_ARRAY(gp_pc_code *) all;
    gp_map by_key;
    gp_strings names;
    gp_arena arena;
} gp_pc_codes;

/* Finds or adds one like `wanted`. It copies all but the cubin. NULL when out of memory. */
gp_pc_code *gp_pc_codes_intern(gp_pc_codes *codes, const gp_pc_code *wanted);
void gp_pc_codes_clear(gp_pc_codes *codes);

typedef struct gp_pc_sum {
    const gp_pc_code *code;
    uint32_t offset;
    uint64_t stalls[GP_STALLS];
    gp_source_counts counts;
} gp_pc_sum;

/* What one stretch of a capture gave. All zero is empty. */
typedef struct gp_pc_profile {
    GP_ARRAY(gp_pc_sum) sums;
    gp_map by_instruction;
    GP_ARRAY(uint64_t) counted_launches;         /* by the index of the kernel's own code */
    gpuprof_pc_sampling devices[GP_MAX_DEVICES]; /* of these only the losses */
    bool is_out_of_memory;
} gp_pc_profile;

void gp_pc_profile_add(gp_pc_profile *profile, const gp_pc_sum *term);
void gp_pc_profile_count_launches(gp_pc_profile *profile, uint32_t code, uint64_t launches);

/* Leaves `later` empty. */
void gp_pc_profile_merge(gp_pc_profile *profile, gp_pc_profile *later);
void gp_pc_profile_clear(gp_pc_profile *profile);

uint64_t gp_pc_samples_in(const uint64_t stalls[GP_STALLS]);

#endif
