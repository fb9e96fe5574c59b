/*
 * Whose the samples of one device are. A sample has only a function's name and CUPTI's CRC of its
 * cubin, which twins share: no launch and no time. So a window, from a start of the sampler to its
 * stop, must not hold two launches that look alike and are to be kept apart. The caller locks.
 */
#ifndef GP_COLLECT_PC_SAMPLING_PC_WINDOW_H
#define GP_COLLECT_PC_SAMPLING_PC_WINDOW_H

#include "collect/pc_sampling/pc_profile.h"
#include "cuda/hooks.h"
#include "cuda/pc_sampler.h"

typedef enum gp_pc_wish {
    GP_PC_WANTED,
    GP_PC_UNWANTED,
    GP_PC_NEVER_WANTED, /* a filter on names rejects it, and so every launch that looks alike */
} gp_pc_wish;

enum {
    GP_MOST_COUNTED_SHAPES = 8
};

/* A function that is launched directly. CUPTI shows its cubin only within the first launch. */
typedef struct gp_pc_kernel {
    const char *name;
    struct gp_pc_kernel *namesake; /* an older one */
    const void *target;

    gp_pc_code *code; /* NULL until then, and so the next two are unknown */
    uint32_t module;
    uint64_t crc;

    uint64_t window; /* the last in which it was launched, or 0 */
    bool is_wanted;  /* there */
    bool was_launched;

    uint64_t counted_shapes[GP_MOST_COUNTED_SHAPES]; /* their hashes; 0 for none */
} gp_pc_kernel;

/* Set the first two; the rest starts as zero. */
typedef struct gp_pc_window {
    gp_pc_codes *codes;
    int device;

    gp_map by_target;
    gp_map by_name;
    GP_ARRAY(gp_pc_kernel *) kernels;
    gp_arena arena;

    uint64_t number; /* from 1 */
    bool has_graph;
    bool has_unwanted;
} gp_pc_window;

/* Begins a window. All samples of the last have been read. */
void gp_pc_window_begin(gp_pc_window *window);

/* For a launch of a kernel. NULL when out of memory. */
gp_pc_kernel *gp_pc_window_kernel(gp_pc_window *window, const gp_call *call);

/* In these two a NULL `kernel` stands for a graph, which may hold any. */
bool gp_pc_window_clashes(const gp_pc_window *window, const gp_pc_kernel *kernel, gp_pc_wish wish);
void gp_pc_window_admit(gp_pc_window *window, gp_pc_kernel *kernel, gp_pc_wish wish);

void gp_pc_window_note_launched(gp_pc_window *window, const gp_module_event *event);
void gp_pc_window_note_unloaded(gp_pc_window *window, uint32_t module);

/* The code of a kernel, or of a function that it calls. NULL when out of memory. */
gp_pc_code *gp_pc_window_code(gp_pc_window *window, const gp_pc_kernel *kernel,
                              const char *function);

/* NULL for samples that are not wanted. */
gp_pc_code *gp_pc_window_owner(gp_pc_window *window, const gp_pc_samples *samples);

void gp_pc_window_clear(gp_pc_window *window);

#endif
