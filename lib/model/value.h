/* A metric's value, as reports store it. Most fields are those of gpuprof_value. */
#ifndef GP_MODEL_VALUE_H
#define GP_MODEL_VALUE_H

#include <math.h>
#include <stdbool.h>

#include <gpuprof/report.h>

#include "base/array.h"

typedef struct gp_value {
    double value;
    float error_bound;
    float spread;
    float weight;    /* of a launch total, as gp_total_weight(); otherwise NaN */
    uint8_t quality; /* gpuprof_quality */
    uint8_t reason;  /* gpuprof_reason */
    bool incomplete;
} gp_value;

typedef GP_ARRAY(gp_value) gp_values;

static inline gp_value gp_value_of(double value, gpuprof_quality quality)
{
    return (gp_value){value, NAN, NAN, NAN, (uint8_t)quality, GPUPROF_REASON_NONE, false};
}

static inline gp_value gp_value_missing(gpuprof_reason reason)
{
    return (gp_value){(double)NAN, NAN, NAN, NAN, GPUPROF_QUALITY_MISSING, (uint8_t)reason, false};
}

#endif
