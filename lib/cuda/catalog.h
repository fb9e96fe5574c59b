/* CUPTI's catalogue of the PerfWorks metrics of one chip. It needs no GPU and no driver. */
#ifndef GP_CUDA_CATALOG_H
#define GP_CUDA_CATALOG_H

#include <stdbool.h>
#include <stddef.h>

#include "model/cuda_error.h"

/* One thread uses a catalog at a time. A zeroed catalog is closed. */
typedef struct gp_catalog {
    void *object;
    bool sampling; /* it has the metrics of PM sampling, not those of the range profiler */
} gp_catalog;

/* CUPTI owns the strings. Those from a catalog last until the catalog is closed. */
typedef struct gp_name_list {
    const char *const *items;
    size_t count;
} gp_name_list;

/* Each type has its own suffixes. */
typedef enum gp_base_type {
    GP_BASE_COUNTER,
    GP_BASE_RATIO,
    GP_BASE_THROUGHPUT,
    GP_BASE_TYPES,
} gp_base_type;

typedef struct gp_properties {
    const char *description;
    const char *unit; /* as CUPTI spells it, such as "nanosecond" */
} gp_properties;

/* Both functions load CUPTI. Some of the chips that CUPTI lists cannot be opened. */
bool gp_catalog_chips(gp_name_list *chips, gp_cuda_error *error);
bool gp_catalog_open(gp_catalog *catalog, const char *chip, bool sampling, gp_cuda_error *error);

void gp_catalog_close(gp_catalog *catalog);

/* The names without their suffixes. The list lasts only until the next call. */
bool gp_catalog_bases(const gp_catalog *catalog, gp_base_type type, gp_name_list *bases,
                      gp_cuda_error *error);

/* Those that a base can have, each with its dot. Empty if CUPTI refuses. They last until the next
 * call. */
gp_name_list gp_catalog_suffixes(const gp_catalog *catalog, gp_base_type type, const char *base);

/*
 * Whether the chip has a metric of this full name. An unknown name does not harm the catalog here.
 * Only scheduling proves that a metric can be collected. Copy the strings before the next call.
 */
bool gp_catalog_find(const gp_catalog *catalog, const char *name, gp_properties *properties);

#endif
