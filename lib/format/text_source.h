/* The hottest lines of the longest kernels, for the table. */
#ifndef GP_FORMAT_TEXT_SOURCE_H
#define GP_FORMAT_TEXT_SOURCE_H

#include "analysis/locations.h"
#include "base/text.h"

/* Adds nothing for a report of another mode. */
void gp_text_source_write(const gpuprof_report *report, const gp_locations *locations,
                          gp_text *text);

#endif
