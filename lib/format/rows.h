/* Look-ups in a report that several formats share. */
#ifndef GP_FORMAT_ROWS_H
#define GP_FORMAT_ROWS_H

#include "model/report.h"

/* The value, with its number and quality made to agree: missing if and only if NaN. */
gp_value gp_value_settled(gp_value value);

/* Whether the value needs no "details": it is exact and complete, and has nothing else. */
bool gp_value_is_plain(const gp_value *value);

/* The "dur" of a row's event. Viewers need one, so a missing duration is drawn as 0. */
uint64_t gp_drawn_duration(const gpuprof_report *report, const gp_values *values, size_t row);

/* The key of the value in a track's events. It is the unit, which viewers add to the name. */
const char *gp_track_key(const gp_track *track);

#endif
