/* The portable metrics, their sets and nvprof's names. docs/metrics.md lists the same. */
#ifndef GP_METRICS_TABLE_H
#define GP_METRICS_TABLE_H

#include "metrics/engine.h"
#include "metrics/occupancy.h"

/* formula.h gives the syntax of the formulas. */
typedef struct gp_portable {
    const char *name;
    const char *unit;
    const char *description;
    const char *exact;   /* NULL when it needs no counter */
    const char *sampled; /* NULL also when it cannot be sampled */
    const char *weight;  /* of a mean. Without it: the divisor of a division, else the duration */
    gp_figure figure;    /* of a metric that the launch's shape gives */
    gpuprof_rollup rollup;
} gp_portable;

typedef struct gp_set {
    const char *name;
    const char *description;
    const char *members;
    const char *sampled_members; /* NULL for those of `members` that can be sampled */
    bool one_pass;               /* the last members yield where a chip would need a second */
} gp_set;

typedef struct gp_nvprof_name {
    const char *name;
    const char *successor; /* any other item of the option "metrics" */
    bool same;             /* it means the same, so it is taken in place of the old name */
} gp_nvprof_name;

/* Each ends with a row that has no name. The first portable metric is duration_ns. */
extern const gp_portable gp_portables[];
extern const gp_set gp_sets[];
extern const gp_nvprof_name gp_nvprof_names[];

/* In any letter case. NULL when there is none. */
const gp_portable *gp_portable_find(const char *name);
const gp_set *gp_set_find(const char *name);

/* NULL for a metric that the mode cannot give or that needs no counter. */
const char *gp_portable_formula(const gp_portable *portable, gp_counter_source source);

gpuprof_metric gp_portable_metric(const gp_portable *portable);

/* The successor of a name of nvprof's that means the same; otherwise `name` itself. */
const char *gp_metric_translate(const char *name);

#endif
