/* The judging of one capture, shared by the files that each look at one side of it. */
#ifndef GP_DIAGNOSE_CAPTURE_CAPTURE_CHECK_H
#define GP_DIAGNOSE_CAPTURE_CAPTURE_CHECK_H

#include "diagnose/judge.h"

typedef struct gp_capture_check {
    const gp_observed *observed;
    const gp_evidence *evidence;
    const gpuprof_accounting *counts;
    gpuprof_report *report;
    gp_finding_builder builder;
    bool is_provisional; /* findings are filed as mere information */
    bool out_of_memory;
} gp_capture_check;

static inline uint64_t gp_capture_check_tally(const gp_capture_check *check, gp_tally tally)
{
    return check->observed->incidents.tallies[tally];
}

/* Adds the finding in `builder` to the report, and empties the builder. */
void gp_capture_check_file(gp_capture_check *check, gpuprof_cause cause, gpuprof_severity severity);

/* For what cost some launches: an error if none was measured, else a warning. */
gpuprof_severity gp_capture_check_harm(const gp_capture_check *check);

void gp_check_failures(gp_capture_check *check);
void gp_check_no_launches(gp_capture_check *check);
void gp_check_losses(gp_capture_check *check);
void gp_check_sampling(gp_capture_check *check);
void gp_check_source(gp_capture_check *check);
void gp_check_whole_graphs(gp_capture_check *check);
void gp_check_unseen(gp_capture_check *check);
void gp_check_untraced_transfers(gp_capture_check *check);
void gp_check_graph_gaps(gp_capture_check *check);
void gp_check_graph_nodes(gp_capture_check *check);
void gp_check_origins(gp_capture_check *check);
void gp_check_interference(gp_capture_check *check);
void gp_check_filters(gp_capture_check *check);

/* Adds to the finding being written why graphs were not counted node by node, and what works. */
void gp_explain_whole_graphs(gp_capture_check *check);

/* Each files an error for a filter that left nothing, unless it finds the filter innocent. */
bool gp_blame_kernel_filter(gp_capture_check *check);
void gp_blame_range_filter(gp_capture_check *check);

/* Each warns of the items that did nothing, in a filter that left something. */
void gp_check_kernel_filter(gp_capture_check *check);
void gp_check_range_filter(gp_capture_check *check);

#endif
