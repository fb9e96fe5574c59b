/* Which collectors make up each mode. docs/architecture.md tells how to add one. */
#include "collect/modes.h"

extern const gp_collector gp_exact_collector;
extern const gp_collector gp_eviction_collector;
extern const gp_collector gp_host_collector;
extern const gp_collector gp_pc_sampling_collector;
extern const gp_collector gp_pm_sampling_collector;
extern const gp_collector gp_trace_collector;

#define TRACE (&gp_modes[0])

const gp_mode gp_modes[] = {
    {"trace", .collectors = {&gp_trace_collector, &gp_host_collector}, .traces = true},
    {"exact", {&gp_exact_collector}, TRACE, GP_EXACT_COUNTERS, .serialises = true},

    /* Tracing comes first, since samples take their times from the clock that it registers. */
    {"sampled",
     {&gp_trace_collector, &gp_pm_sampling_collector, &gp_host_collector},
     TRACE,
     .counters = GP_SAMPLED_COUNTERS,
     .traces = true},

    /* Here too: CUPTI refuses to turn tracing on while PCs are sampled. */
    {"source",
     {&gp_trace_collector, &gp_pc_sampling_collector, &gp_host_collector},
     TRACE,
     .traces = true,
     .samples_pcs = true},
};

const size_t gp_mode_count = GP_COUNT_OF(gp_modes);

const gp_collector *const gp_common_collectors[GP_COMMON_COLLECTORS] = {
    &gp_eviction_collector,
};
