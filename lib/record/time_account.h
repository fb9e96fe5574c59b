/* Gives each moment of one device's time an owner. docs/idle.md has the rules. */
#ifndef GP_RECORD_TIME_ACCOUNT_H
#define GP_RECORD_TIME_ACCOUNT_H

#include "record/intervals.h"

/* Has no padding. */
typedef struct gp_owner {
    uint32_t origin;
    uint16_t kind;       /* gp_idle_kind */
    uint16_t is_sampled; /* the host was seen at the origin; otherwise its next work came from it */
} gp_owner;

typedef struct gp_owned_time {
    gp_owner owner;
    uint64_t idle_ns;
    uint64_t gaps;
    uint64_t latest_gap_ns; /* when that began, so that a gap is counted once */
    uint64_t calls;
    uint64_t blocked_ns;
    uint64_t pageable_bytes;
    uint64_t pageable_ns;
} gp_owned_time;

/* The gaps that were long even without the profiler's part in them. */
typedef struct gp_long_gaps {
    uint64_t count;
    uint64_t total_ns;
    uint64_t longest_ns;
    uint32_t next_symbol; /* these two are of the work after the longest */
    uint32_t next_origin;
    uint64_t ours_ns; /* the profiler's part in all gaps */
} gp_long_gaps;

/*
 * While a thread is held up, the device works off its queue. Left alone, the host would have been
 * that far ahead, and the device would have stayed busy for that much of the later gaps.
 */
typedef struct gp_lost_lead {
    uint64_t ours_ns; /* lost in our pauses, since the program last waited for the device */
    uint64_t waited_ns;
    gp_host_interval wait; /* the latest call in which the program lost some */
} gp_lost_lead;

/* All zero is a device of which nothing has been accounted for. */
typedef struct gp_time_account {
    bool has_work;
    uint64_t latest_end_ns; /* of the work that has arrived, accounted for or not */
    uint64_t busy_ns;
    GP_ARRAY(gp_owned_time) owned;
    gp_map by_owner;         /* a place in `owned`, plus 1 */
    GP_ARRAY(gp_pace) paces; /* by origin */

    uint64_t first_wait_ns; /* for which the very first work was queued, behind none that we saw */
    uint64_t first_kernel_ns; /* when the first kernel started, or 0 */
    uint64_t last_kernel_ns;  /* when the last one ended */
    gp_long_gaps between_kernels;
    gp_long_gaps since_kernel;

    uint64_t busy_until_ns;
    uint32_t last_thread;
    gp_lost_lead lead;
} gp_time_account;

/*
 * Accounts for the time from `from_ns` to `until_ns`, which follows what the account has so far.
 * Work that starts later is only looked at for the last gap. Host calls are counted if they end by
 * `calls_until_ns`. Without memory, some idle time gets no owner.
 */
void gp_time_account_add(gp_time_account *account, uint8_t device, const gp_intervals *intervals,
                         uint64_t from_ns, uint64_t until_ns, uint64_t calls_until_ns);

/* Adds the account of a later time. Into an empty account, that makes a copy. */
void gp_time_account_merge(gp_time_account *account, const gp_time_account *later);

void gp_time_account_clear(gp_time_account *account);

#endif
