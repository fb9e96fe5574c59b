/* A list of PerfWorks metrics, scheduled for one chip. It needs CUPTI, but no GPU. */
#ifndef GP_CUDA_COUNTERS_H
#define GP_CUDA_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

#include "base/words.h"
#include "cuda/catalog.h"
#include "model/cuda_error.h"

typedef struct gp_counters {
    gp_words names;
    uint8_t *config; /* CUPTI's configuration image */
    size_t config_size;
    uint32_t passes;
    gp_catalog catalog;
} gp_counters;

/*
 * Fills `config` and `passes` for `names`. `catalog` must be open, and have scheduled nothing yet.
 * One bad name makes the call fail, and the catalog is of no further use after a failure.
 */
bool gp_counters_schedule(gp_counters *counters, gp_cuda_error *error);

/* Frees the names and the configuration, and closes the catalog. */
void gp_counters_clear(gp_counters *counters);

/*
 * Reads one range or one sample of a counter image into a value for each name; NaN for what was not
 * collected. One thread uses a gp_counters at a time.
 */
bool gp_counters_evaluate(const gp_counters *counters, const uint8_t *image, size_t image_size,
                          size_t index, double *values, gp_cuda_error *error);

#endif
