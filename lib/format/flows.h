/*
 * The arrows of a trace, which viewers call flows. One flow leads from a call on the host to all
 * the work that the call issued. Flows are numbered from 1.
 */
#ifndef GP_FORMAT_FLOWS_H
#define GP_FORMAT_FLOWS_H

#include "model/report.h"

/* The start of a flow whose call has no row among the report's host calls. */
typedef struct gp_issue {
    const gp_record *work; /* the first that the call issued; it has the time and the thread */
    const char *name;      /* static */
    uint32_t flow;
} gp_issue;

typedef struct gp_flows {
    /* For each row of that table, the flow that ends or starts there, or 0. */
    uint32_t *of_launches;
    uint32_t *of_transfers;
    uint32_t *of_calls;

    GP_ARRAY(gp_issue) issues;
} gp_flows;

/* `flows` is all zero. False when out of memory. Clear it either way. */
bool gp_flows_find(gp_flows *flows, const gpuprof_report *report);
void gp_flows_clear(gp_flows *flows);

#endif
