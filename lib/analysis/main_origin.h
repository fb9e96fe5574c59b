/* The one origin that stands for a kernel or a group, whose launches may have many. */
#ifndef GP_ANALYSIS_MAIN_ORIGIN_H
#define GP_ANALYSIS_MAIN_ORIGIN_H

#include "analysis/locations.h"

/* Rows of a report's launch totals. */
typedef GP_ARRAY(size_t) gp_parts;

typedef struct gp_main_origin {
    int64_t path;     /* its row among the call paths, or -1 */
    const char *line; /* these two are empty when unknown */
    const char *op;
    size_t other_lines; /* how many more the launches have */
    size_t other_ops;
} gp_main_origin;

/*
 * Of the line that took the most time, the origin that took the most. A line in a loop over layers
 * has many short origins, which count together. False when out of memory.
 */
bool gp_main_origin_find(const gpuprof_report *report, const gp_locations *locations,
                         const gp_parts *parts, gp_main_origin *origin);

/* The same for all launches of a kernel's row. */
bool gp_main_origin_of_kernel(const gpuprof_report *report, const gp_locations *locations,
                              size_t kernel, gp_main_origin *origin);

#endif
