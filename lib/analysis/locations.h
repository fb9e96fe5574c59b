/*
 * A name for the line of each origin that no other file's line has. It is the origin's location,
 * "model.py:16", with as many folders as tell its file from the others: "encoder/model.py:16".
 */
#ifndef GP_ANALYSIS_LOCATIONS_H
#define GP_ANALYSIS_LOCATIONS_H

#include "model/report.h"

typedef struct gp_locations {
    gp_strings strings;
    GP_ARRAY(const char *) by_path; /* for each row of the report's call paths */
} gp_locations;

/* `locations` starts as zero. False when out of memory; it must be cleared either way. */
bool gp_locations_find(gp_locations *locations, const gpuprof_report *report);

/* Empty when the line is not known, as for a `path` of -1 or GP_NO_PATH. */
const char *gp_locations_get(const gp_locations *locations, int64_t path);

void gp_locations_clear(gp_locations *locations);

#endif
