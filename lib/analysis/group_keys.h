/* The key that decides the group of a launch total. */
#ifndef GP_ANALYSIS_GROUP_KEYS_H
#define GP_ANALYSIS_GROUP_KEYS_H

#include "analysis/group_query.h"
#include "analysis/locations.h"
#include "base/text.h"

typedef struct gp_group_keys {
    const gpuprof_report *report;
    const gp_locations *locations;
    gp_group_by by;
    gp_strings strings;
    GP_ARRAY(const char *) labels; /* of each kernel, if the keys need them */
} gp_group_keys;

/* Set the first three members, and zero the rest. False when out of memory. */
bool gp_group_keys_prepare(gp_group_keys *keys);

/* Adds nothing when the key is not known. */
void gp_group_key_add(gp_text *text, const gp_group_keys *keys, const gp_launch_total *part);

void gp_group_keys_clear(gp_group_keys *keys);

#endif
