/* Finds the PerfWorks metrics that one item of the option "metrics" stands for. */
#ifndef GP_METRICS_RESOLVER_H
#define GP_METRICS_RESOLVER_H

#include "metrics/engine.h"
#include "metrics/perfworks.h"

enum {
    GP_MAX_CHIPS = 128
};

/* Set the first three, and leave the rest zero. */
typedef struct gp_resolver {
    /* NULL for all that CUPTI has: a capture starts before CUDA may be asked for its devices. */
    const char *chip;
    gp_counter_source source;
    gp_strings *strings; /* holds those of the metrics */

    /* What it found for the latest item, each once. */
    GP_ARRAY(gpuprof_metric) metrics;
    gp_map known;

    /* Catalogs are opened as they are needed. */
    bool has_listed;
    size_t chip_count;
    const char *chips[GP_MAX_CHIPS];
    gp_catalog catalogs[GP_MAX_CHIPS];
    size_t tried;
} gp_resolver;

/*
 * For a checked item that has a prefix, or is a PerfWorks name with or without its suffix. Where
 * no catalog can be opened, a name stands for itself and a prefix only for launch metrics: there is
 * then no plan either, and that error allows a fallback. `error` is as for gp_columns_new().
 */
gpuprof_status gp_resolve(gp_resolver *resolver, const char *item, gp_cuda_error *error);
void gp_resolver_clear(gp_resolver *resolver);

/* For prefixes.c. The catalog of the chip at this index, which may be closed; NULL past the last.
 */
const gp_catalog *gp_resolver_catalog(gp_resolver *resolver, size_t index);

/* Adds a metric, as the catalog spells it, unless that lacks it. False when out of memory. */
bool gp_resolver_add(gp_resolver *resolver, const gp_catalog *catalog, const char *name);

#endif
