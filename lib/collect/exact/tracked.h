/* The launches of a device's first step, and how each is known again in the later ones. */
#ifndef GP_COLLECT_EXACT_TRACKED_H
#define GP_COLLECT_EXACT_TRACKED_H

#include "record/recorder.h"

enum {
    /* A program that never ends its first step must not fill the memory. */
    GP_MOST_TRACKED = 1 << 16
};

typedef enum gp_launch_state {
    GP_PENDING,
    GP_IN_BATCH,
    GP_SETTLED,
    GP_NOT_IN_FIRST_STEP,
    GP_SPARED,  /* extrapolating: it is not counted, and waits for the others of its class */
    GP_COUNTED, /* extrapolating: it has had every pass, and waits likewise */
} gp_launch_state;

typedef struct gp_tracked_launch {
    gp_entry entry;
    gp_launch_state state;
    gp_loss loss;         /* once it is settled without values */
    uint32_t correlation; /* in the first step */
    uint32_t position;
    uint32_t passes_present;
    uint32_t passes_counted;
    uint32_t row;       /* of a launch that is GP_COUNTED, among the values that are kept */
    uint64_t last_step; /* in which it was launched */
} gp_tracked_launch;

/* All zero is empty. */
typedef struct gp_tracked {
    GP_ARRAY(gp_tracked_launch) launches;
    gp_map by_identity;
    gp_map repeats; /* how often each kernel has come in this step, by its range and shape */
    size_t pending;
} gp_tracked;

/*
 * A launch is known by its range's path less any digits, its kernel, its shape, and how many such
 * came before it in the step. One that is new is added. NULL if there is no room. The pointer lasts
 * until the next call.
 */
gp_tracked_launch *gp_tracked_find(gp_tracked *tracked, gp_recorder *recorder,
                                   const gp_entry *entry);
void gp_tracked_end_step(gp_tracked *tracked);

/* Settles a launch that is accounted for elsewhere. */
void gp_tracked_dismiss(gp_tracked *tracked, gp_tracked_launch *launch);

/* Settles a launch, or all in one state, without values. */
void gp_tracked_lose(gp_tracked *tracked, gp_recorder *recorder, gp_tracked_launch *launch,
                     gp_loss loss);
void gp_tracked_lose_all(gp_tracked *tracked, gp_recorder *recorder, gp_launch_state state,
                         gp_loss loss);

/* The launches of the first step that have yet to reach the recorder. */
uint64_t gp_tracked_count_unsettled(const gp_tracked *tracked);

void gp_tracked_clear(gp_tracked *tracked);

#endif
