/* The insides of the engine's objects. */
#ifndef GP_METRICS_PLAN_H
#define GP_METRICS_PLAN_H

#include "metrics/formula.h"
#include "metrics/launch.h"
#include "metrics/table.h"

typedef struct gp_column {
    gpuprof_metric metric;
    const gp_portable *portable;       /* NULL for a PerfWorks metric */
    const gp_launch_metric *of_launch; /* NULL unless it is one */
    bool is_expanded;                  /* only a prefix asked for it, on whichever chip has it */
    bool named;                        /* asked for by its own name, not only through a set */
    bool yields;                       /* goes without values rather than need a second pass */
} gp_column;

struct gp_columns {
    GP_ARRAY(gp_column) rows;
    gp_map by_name; /* one more than the index of each row, by the address of its name */
    gp_strings strings;
    gp_counter_source source;
    bool has_launch_metrics;
};

#define GP_DURATION_COUNTER "gpu__time_duration.sum"

/* How to get one column. */
typedef struct gp_recipe {
    gp_formula *formula; /* NULL when the plan has no counters for it */
    gp_formula *weight;  /* NULL for the default */
    double ceiling;      /* see model/percent.h */
    gp_figure figure;
    bool is_foreign; /* its column is expanded, and is another chip's */
    bool ratio;      /* a mean whose formula is a division */
} gp_recipe;

struct gp_plan {
    const gp_columns *columns;
    const char *chip; /* NULL without counters */
    gp_counters counters;
    gp_arena arena;
    bool needs_shape;
    gp_recipe recipes[]; /* one for each column */
};

#endif
