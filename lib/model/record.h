/* One piece of work, from CUPTI's buffer or a collector's hands to its row in a report. */
#ifndef GP_MODEL_RECORD_H
#define GP_MODEL_RECORD_H

#include <stdbool.h>
#include <stdint.h>

#include "model/origin.h"
#include "model/shape.h"
#include "model/symbols.h"

typedef enum gp_record_kind {
    GP_RECORD_KERNEL,    /* or a whole graph, where its nodes cannot be told apart */
    GP_RECORD_TRANSFER,  /* a copy or a memset */
    GP_RECORD_HOST_CALL, /* time in which a thread of the program was held up */
} gp_record_kind;

typedef enum gp_transfer_kind {
    GP_TRANSFER_MEMSET,
    GP_TRANSFER_HOST_TO_DEVICE,
    GP_TRANSFER_DEVICE_TO_HOST,
    GP_TRANSFER_DEVICE_TO_DEVICE,
    GP_TRANSFER_HOST_TO_HOST,
    GP_TRANSFER_PEER_TO_PEER,
    GP_TRANSFER_OTHER,
    GP_TRANSFER_KINDS,
} gp_transfer_kind;

/* Why a device was idle. A host call has one of the kinds from sync to module load. */
typedef enum gp_idle_kind {
    GP_IDLE_HOST,
    GP_IDLE_SYNC,
    GP_IDLE_COPY,
    GP_IDLE_ALLOCATION,
    GP_IDLE_MODULE_LOAD,
    GP_IDLE_LAUNCH_BOUND,
    GP_IDLE_DEPENDENCY,
    GP_IDLE_PROFILER,
    GP_IDLE_KINDS,
} gp_idle_kind;

/* A blocking copy of no more than this, such as that of tensor.item(), is a synchronisation. */
enum {
    GP_SMALL_COPY_BYTES = 65536
};

/* In place of the time of issue, in a report. */
#define GP_NO_TIME UINT64_MAX

/*
 * Keep it small: a report holds one for every launch. During a capture its times are on the clock
 * of gp_clock_now(). In a report they count from the start of the capture.
 */
typedef struct gp_record {
    uint64_t start_ns;
    uint64_t duration_ns; /* for a kernel of a report, read the metric duration_ns instead */
    uint64_t order;       /* rises in the order of issue; the nodes of a graph share one */
    uint64_t issue_ns;    /* when the host called; if unknown, 0 during a capture */
    uint32_t thread;      /* Linux's id of the one that called, or 0 */
    uint32_t origin;      /* its number among the gp_origins of the capture or the report */
    uint32_t stream;
    uint32_t graph;
    int16_t device;
    uint8_t kind;          /* gp_record_kind */
    bool is_timed : 1;     /* the GPU gave its start and its duration */
    bool is_ours : 1;      /* the profiler caused it, so it gets no row */
    bool is_dependent : 1; /* see collect/trace/dependents.h */
    bool is_patched : 1;   /* it ran as source_counts patched it, and so is not timed */
    union {
        struct {
            union {
                const gp_symbol *symbol; /* in an entry */
                struct {
                    uint32_t kernel; /* its number in a slice, and its row in a report */
                    uint32_t group;  /* in a slice: see gp_recorder_defer(); otherwise 0 */
                };
            };
            const gp_shape *shape; /* in the pool of the slice or the report; NULL in an entry */
        };
        struct {
            uint64_t bytes;
            gp_transfer_kind transfer_kind;
            int8_t pageable; /* 1 if it reads or writes pageable memory; -1 when unknown */
        };
        struct {
            const char *name; /* of a host call: static, or in the report's strings */
            gp_idle_kind call_kind;
        };
    };
} gp_record;

static inline uint64_t gp_record_end_ns(const gp_record *record)
{
    return record->start_ns + record->duration_ns;
}

/* The order of issue, for sorting. The nodes of a graph go by their times. */
static inline int gp_record_compare(const gp_record *a, const gp_record *b)
{
    return a->order != b->order ? GP_COMPARE(a->order, b->order)
                                : GP_COMPARE(a->start_ns, b->start_ns);
}

/* What only the metrics launch__* read of a launch. */
typedef struct gp_launch_config {
    int32_t dynamic_shared_bytes;
    uint32_t configured_shared_bytes; /* of the SM; 0 when unknown */
    uint8_t cluster[3];               /* in blocks; zeros without clusters */
    bool is_known;
} gp_launch_config;

/* A record that has yet to reach the recorder. It carries its shape, which no pool holds so far. */
typedef struct gp_entry {
    gp_record record;
    gp_shape shape;
    uint32_t context; /* CUPTI's id of it */
    gp_launch_config config;
} gp_entry;

/* One call of a range, as the host saw it. */
typedef struct gp_span {
    uint64_t start_ns;
    uint64_t duration_ns;
    uint32_t range;
    uint32_t thread; /* the kernel's thread id; 0 for a start/end range, which has no thread */
} gp_span;

#endif
