/* What the option "mode" chooses. The rows are in collect/modes.c. */
#ifndef GP_OPTIONS_MODE_H
#define GP_OPTIONS_MODE_H

#include "metrics/engine.h"

enum {
    GP_MAX_MODE_COLLECTORS = 4
};

typedef struct gp_mode {
    const char *name;
    const struct gp_collector *collectors[GP_MAX_MODE_COLLECTORS]; /* up to the first NULL */

    /*
     * Its collectors join in when one of these is refused. Without it, the capture fails to start.
     */
    const struct gp_mode *fallback;

    gp_counter_source counters;
    bool traces;     /* it knows when all work ran, and so when the devices were idle */
    bool serialises; /* it holds launches apart */
    bool samples_pcs;
} gp_mode;

/* Of the modes with the same counters, the first is the default. */
extern const gp_mode gp_modes[];
extern const size_t gp_mode_count;

const gp_mode *gp_mode_for(gp_counter_source counters);

const gp_mode *gp_mode_for_source(void);

/* Separated by commas. Static. */
const char *gp_mode_names(void);

#endif
