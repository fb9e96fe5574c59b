#include "model/observed.h"

static bool is_of_launches(const gp_failed_calls *calls)
{
    return strstr(calls->call, "Launch") != NULL;
}

void gp_incidents_add_failed(gp_incidents *incidents, const gp_failed_calls *calls)
{
    gp_failed_calls *known = incidents->failed;

    while (known < &incidents->failed[GP_MAX_FAILED_CALLS - 1] && known->count &&
           known->code != calls->code)
        known++;

    /* A launch that fails says more than the load that failed within it. */
    if (known->count == 0 || (is_of_launches(calls) && !is_of_launches(known)))
        *known = *calls;
    else if (is_of_launches(calls) == is_of_launches(known))
        known->count += calls->count;
}

static void merge_lost(gp_lost_launches *lost, const gp_lost_launches *later, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        lost[i].count += later[i].count;
        if (!lost[i].first)
            lost[i].first = later[i].first;
    }
}

void gp_incidents_merge(gp_incidents *incidents, const gp_incidents *later)
{
    for (size_t i = 0; i < GP_MAX_FAILED_CALLS && later->failed[i].count; i++)
        gp_incidents_add_failed(incidents, &later->failed[i]);
    merge_lost(incidents->lost, later->lost, GP_LOSSES);
    merge_lost(incidents->unseen, later->unseen, GP_UNSEEN_KINDS);
    for (size_t i = 0; i < GP_TALLIES; i++)
        incidents->tallies[i] += later->tallies[i];
}
