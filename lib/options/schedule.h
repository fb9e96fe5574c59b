/*
 * When a capture's window is open: while the program is between cudaProfilerStart and Stop, in a
 * listed step, and past the delay, as far as the options ask for each.
 */
#ifndef GP_OPTIONS_SCHEDULE_H
#define GP_OPTIONS_SCHEDULE_H

#include "options/options.h"

/* How far the program has got. Times are on gp_clock_now()'s clock. */
typedef struct gp_schedule {
    const gp_settings *settings;
    uint64_t began_ns;
    uint64_t opened_ns;     /* when the window first did, or 0 */
    uint64_t step;          /* the number of the one that is under way */
    uint64_t step_began_ns; /* of that one */
    bool is_profiler_started;
    bool has_all_passes; /* of a capture by steps */

    /* For the findings. */
    bool was_profiler_started;
    bool has_reached_steps;
    bool has_cut_first_step; /* since an optimizer's steps were taken for the program's */
} gp_schedule;

typedef enum gp_schedule_verdict {
    GP_SHUT_FOR_NOW,
    GP_OPEN,
    GP_SHUT_FOR_GOOD,
} gp_schedule_verdict;

/* The name of an option that makes a window, or NULL if none is set. */
const char *gp_schedule_option(const gp_settings *settings);

bool gp_schedule_lists_step(const gp_settings *settings, uint64_t step);

/* GP_ENDLESS if the steps have no end. */
uint64_t gp_schedule_last_step(const gp_settings *settings);

/* Whether passes are spread over steps. The window then opens only once. */
bool gp_schedule_goes_by_steps(const gp_settings *settings);

gp_schedule_verdict gp_schedule_judge(const gp_schedule *schedule, uint64_t now_ns);

/* When the clock alone may next change the verdict; 0 for never. */
uint64_t gp_schedule_deadline(const gp_schedule *schedule, uint64_t now_ns);

#endif
