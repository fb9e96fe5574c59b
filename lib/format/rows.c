#include "format/rows.h"

gp_value gp_value_settled(gp_value value)
{
    if (value.quality == GPUPROF_QUALITY_MISSING || value.quality > GPUPROF_QUALITY_INFLATED)
        value.value = (double)NAN;
    else if (!isfinite(value.value) && value.reason == GPUPROF_REASON_NONE)
        value.reason = GPUPROF_REASON_UNDEFINED;
    if (!isfinite(value.value)) {
        value.value = (double)NAN;
        value.quality = GPUPROF_QUALITY_MISSING;
    }
    return value;
}

bool gp_value_is_plain(const gp_value *value)
{
    return value->quality == GPUPROF_QUALITY_EXACT && value->reason == GPUPROF_REASON_NONE &&
           !value->incomplete && isfinite(value->value) && !isfinite(value->error_bound) &&
           !isfinite(value->spread) && !isfinite(value->weight);
}

uint64_t gp_drawn_duration(const gpuprof_report *report, const gp_values *values, size_t row)
{
    double ns = gp_value_settled(gp_report_row(report, values, row)[GP_DURATION]).value;

    return ns > 0 && ns < 0x1p63 ? (uint64_t)llround(ns) : 0;
}

const char *gp_track_key(const gp_track *track)
{
    return *track->unit ? track->unit : "value";
}
