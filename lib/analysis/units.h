/* How busy each unit of the GPU was, and what the counters of a report leave unseen. */
#ifndef GP_ANALYSIS_UNITS_H
#define GP_ANALYSIS_UNITS_H

#include "analysis/judge.h"

/* From here on, a unit is the limit. */
#define GP_BUSY_PERCENT 60.0

typedef enum gp_unit {
    GP_UNIT_DRAM,
    GP_UNIT_L2,
    GP_UNIT_L1,
    GP_UNIT_TENSOR,
    GP_UNIT_ARITHMETIC,
    GP_UNITS,
} gp_unit;

typedef struct gp_unit_rule {
    gpuprof_bound bound;
    const char *label;
    const char *metrics[3]; /* the highest counts. The first is the unit's own; NULL ends them */
    bool essential;         /* without it, nothing shows that no unit is busy */
    const char *advice;
} gp_unit_rule;

extern const gp_unit_rule gp_unit_rules[GP_UNITS];

/* For people: "DRAM", "small grid". */
const char *gp_bound_label(gpuprof_bound bound);

typedef struct gp_units {
    double percents[GP_UNITS]; /* NaN when unknown */
    gp_unit busiest;           /* GP_UNITS when none is known */
} gp_units;

/* Also lists the percentages in `evidence`. */
gp_units gp_units_read(const gp_subject *subject, gp_text *evidence);

/* Ends a sentence with the name of a unit's metric, why it has no value, and how to get one. */
void gp_units_explain_missing(const gp_subject *subject, const gp_units *units, gp_unit unit,
                              gp_text *evidence);

/* A part of the GPU that no counter shows, though it may be full. */
typedef enum gp_blind_spot {
    GP_NO_BLIND_SPOT,
    GP_BLIND_SPOT_RARE,   /* few kernels fill it */
    GP_BLIND_SPOT_COMMON, /* many do, so nothing shows that warps wait */
} gp_blind_spot;

/* Returns the worst. Adds sentences to `text` that name each, and the metrics that show it. */
gp_blind_spot gp_find_blind_spots(const gp_subject *subject, const gp_units *units, gp_text *text);

/* Whether the tensor cores are the limit, provided that they sum in FP32. Only on GeForce. */
bool gp_may_fill_tensor_at_half(const gp_subject *subject, const gp_units *units);

#endif
