/* What the devices and the host's threads did when. Origins and symbols go by their numbers. */
#ifndef GP_RECORD_INTERVALS_H
#define GP_RECORD_INTERVALS_H

#include "model/record.h"
#include "model/survey.h"

/* A kernel, a memset or a copy, selected or not. */
typedef struct gp_work_interval {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t issue_ns; /* 0 when unknown */
    uint32_t origin;
    uint32_t thread;
    uint32_t symbol; /* or GP_NO_KERNEL */
    uint8_t device;
    bool is_in_graph;
} gp_work_interval;

/*
 * A time in which a thread issued no work. By its kind it is a host call, a copy of pageable
 * memory, a sample of the thread's stack, or a pause of the profiler's, which holds up all threads.
 */
typedef struct gp_host_interval {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t pageable_bytes; /* not 0 for such a copy */
    uint32_t origin;
    uint32_t thread;
    gp_idle_kind kind;
} gp_host_interval;

/* Each list is in the order of the starts. */
typedef struct gp_intervals {
    const gp_work_interval *work;
    size_t work_count;
    const gp_host_interval *host;
    size_t host_count;
} gp_intervals;

#endif
