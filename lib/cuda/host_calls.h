/* Times the calls in which one thread is held up, by the driver or by CUPTI. */
#ifndef GP_CUDA_HOST_CALLS_H
#define GP_CUDA_HOST_CALLS_H

#include "cuda/sites.h"

/* All zero is a thread that is in no such call. */
typedef struct gp_host_timer {
    const gp_site *site; /* that is being timed */
    uint64_t since_ns;
    uint64_t buffer_since_ns; /* when CUPTI asked for a buffer within the call, or 0 */
    bool times_next_launch;   /* because of a buffer, or since a kernel has just been looked up */
    bool has_looked_up;
} gp_host_timer;

/* The call as a record with a name, and before it any time that was CUPTI's, without one. */
typedef struct gp_host_times {
    gp_record records[2];
    size_t count;
} gp_host_times;

/* A transfer that never blocks is timed too, since CUPTI may ask for a buffer within it. */
static inline bool gp_host_timer_covers(const gp_site *site)
{
    return site->blocks_as != GP_IDLE_HOST || site->kind == GP_SITE_TRANSFER;
}

/* For the entry and the exit callback of such a site. */
void gp_host_timer_enter(gp_host_timer *timer, const gp_site *site);
gp_host_times gp_host_timer_exit(gp_host_timer *timer, const gp_site *site, const void *arguments);

/* For the exit callback of a launch, if `times_next_launch`. */
gp_host_times gp_host_timer_exit_launch(gp_host_timer *timer, const gp_call *launch);

/* CUPTI clears each buffer that it gets, which takes half a millisecond of the call. */
void gp_host_timer_note_buffer(gp_host_timer *timer);

#endif
