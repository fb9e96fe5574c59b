/* A query for groups, with its words checked against a report and turned into numbers. */
#ifndef GP_ANALYSIS_GROUP_QUERY_H
#define GP_ANALYSIS_GROUP_QUERY_H

#include <gpuprof/group.h>

#include "model/names.h"
#include "model/report.h"

typedef enum gp_group_by {
    GP_BY_LINE,
    GP_BY_OP,
    GP_BY_MODULE,
    GP_BY_SHAPE,
    GP_BY_KERNEL,
    GP_BY_RANGE,
} gp_group_by;

extern const gp_names gp_group_by_names;

typedef enum gp_group_sort {
    GP_SORT_TIME,
    GP_SORT_LAUNCHES,
    GP_SORT_RECOVERABLE,
    GP_SORT_NAME,
    GP_SORT_METRIC,
} gp_group_sort;

typedef struct gp_group_query {
    gp_group_by by;
    gp_group_sort sort;
    size_t sort_column; /* for GP_SORT_METRIC */
    uint64_t top;       /* 0 for all */

    /* The report's spelling of the path or name that was asked for. NULL for the whole capture. */
    const char *range;
    size_t named_ranges;      /* how many ranges have that path or name */
    GP_ARRAY(bool) is_inside; /* for each range: it is one of those, or a descendant */
} gp_group_query;

/* `query` must be cleared even after a failure. */
gpuprof_status gp_group_query_read(gp_group_query *query, const gpuprof_report *report,
                                   const gpuprof_group_query *words);

/* Whether launches whose innermost range has this row count. It may be GP_NO_RANGE. */
bool gp_group_query_covers(const gp_group_query *query, uint32_t range);

void gp_group_query_clear(gp_group_query *query);

#endif
