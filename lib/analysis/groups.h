/* The launch totals of a report, added up by a key. The contracts are in gpuprof/group.h. */
#ifndef GP_ANALYSIS_GROUPS_H
#define GP_ANALYSIS_GROUPS_H

#include "analysis/group_query.h"
#include "analysis/main_origin.h"

typedef struct gp_group {
    const char *key; /* empty when unknown */
    uint64_t launches;
    const gp_value *values; /* one for each metric */
    gp_main_origin origin;
    gpuprof_verdict verdict;
    double rank; /* what the query sorts by, greatest first */
} gp_group;

struct gpuprof_groups {
    const gpuprof_report *report;
    gp_group_query query;
    const char *note;
    GP_ARRAY(gp_group) rows; /* sorted, and with those past the query's `top` */
    gp_group total;          /* of all rows; it has only launches and values */

    /* What the members above point to, unless it is the report's. */
    gp_strings strings;
    gp_arena values;
    gp_locations locations;
};

gpuprof_status gp_groups_new(const gpuprof_report *report, const gpuprof_group_query *query,
                             gpuprof_groups **groups);
void gp_groups_free(gpuprof_groups *groups);

/* The rows that the query's `top` leaves. */
size_t gp_groups_count(const gpuprof_groups *groups);

#endif
