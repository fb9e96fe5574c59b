/*
 * The ranges that are open, on each thread and across the process. Any thread may call these.
 * The program's own calls come through copies.h.
 */
#ifndef GP_RANGES_RANGES_H
#define GP_RANGES_RANGES_H

#include <gpuprof/status.h>

#include "model/range_tree.h"
#include "model/record.h"

enum {
    GP_MAX_OPEN_RANGES = 1024, /* for a thread's pushed ranges, its opened ones, and start/end */
};

/*
 * An NVTX domain, which is never freed. NULL stands for gpuprof's own ranges. A pop ends only a
 * range of its domain.
 */
typedef struct gp_domain {
    const char *name; /* NULL for the default domain */
} gp_domain;

/* Names are copied, and need no NUL. A push that fails still needs its pop. */
gpuprof_status gp_range_push(const gp_domain *domain, const char *name, size_t length);
bool gp_range_pop(const gp_domain *domain);

/* How many ranges of the domain this thread has pushed. */
int gp_range_depth(const gp_domain *domain);

/*
 * Opens a range that any thread may close by its id, which is not 0. In a domain it is an NVTX
 * start/end range, and covers every thread. With NULL it belongs to this thread as a pushed one
 * does.
 */
gpuprof_status gp_range_open(const gp_domain *domain, const char *name, size_t length, uint64_t id);

/* False unless the range was open. Of `domain`, it only matters whether it is NULL. */
bool gp_range_close(const gp_domain *domain, uint64_t id);

/* Called for each open range. `id` is 0 for a pushed one. */
typedef void gp_range_visitor(void *data, const gp_domain *domain, const char *name, uint64_t id);

/* Visits this thread's ranges and the start/end ranges, oldest first, with the lock held. */
void gp_ranges_visit(gp_range_visitor *visitor, void *data);

typedef GP_ARRAY(gp_span) gp_spans;

/* What a capture learns of ranges. While it is being recorded, read it through range_log.h. */
typedef struct gp_range_log {
    gp_range_tree tree;
    gp_spans spans;     /* `range` is a node's id, and the times count from `start_ns` */
    uint64_t max_spans; /* it fits 32 bits */
    bool keeps_last;    /* beyond max_spans, a new span takes the place of the oldest closed one */
    size_t replaced;    /* how many places have been looked at for that */
    uint64_t start_ns;
    uint64_t resumed_ns; /* when the latest recording into it began, counted from `start_ns` */
    size_t ended_spans;  /* these first ones were closed by the end of an earlier recording */
    uint64_t dropped;
    bool overlapped; /* in a way that the tree cannot show */
    bool first_step_done;
} gp_range_log;

/*
 * Starts recording into `log`, which may hold an earlier recording; there is one at a time. The
 * ranges of the thread with the id `leader` also cover the launches of other threads. 0 is none.
 */
void gp_ranges_record(gp_range_log *log, int leader);

/* From now on ranges still get their nodes, but their calls are not counted. */
void gp_ranges_freeze(void);

void gp_ranges_stop(void);

/* While recording: the innermost range for a launch on this thread, or NULL. */
const gp_range_node *gp_ranges_current(void);

/* Hears of ranges as they end, on the thread that ends them, whether or not they are recorded. */
typedef struct gp_range_observer {
    bool (*wants)(const char *name); /* asked before the end; no lock of ours is held */
    void (*has_ended)(void);
} gp_range_observer;

/* There is one at a time. It must last for good, and NULL removes it. */
void gp_ranges_observe(const gp_range_observer *observer);

#endif
