/*
 * A trace applies the filters to records, which come late. What to wait for, and what to evict L2
 * for, has to be known at the launch. This runs the same filters then. Where it cannot be sure, as
 * of the order of a graph's kernels, it errs towards "selected".
 */
#ifndef GP_COLLECT_TRACE_FORECAST_H
#define GP_COLLECT_TRACE_FORECAST_H

#include <gpuprof/status.h>

#include "collect/expander.h"
#include "ranges/range_log.h"
#include "select/criteria.h"

typedef struct gp_forecast gp_forecast;

/* The first three must outlive it. Free it after a failure too. */
gpuprof_status gp_forecast_new(const gp_criteria *criteria, gp_expander *expander,
                               gp_range_log *ranges, gp_forecast **forecast);
void gp_forecast_free(gp_forecast *forecast);

/* On the thread that calls, before the call, and again after one that failed. */
bool gp_forecast_selects(gp_forecast *forecast, gp_call *call);
void gp_forecast_undo(gp_forecast *forecast, const gp_call *call);

#endif
