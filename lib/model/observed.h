/* What a capture noticed that its report's rows do not show. */
#ifndef GP_MODEL_OBSERVED_H
#define GP_MODEL_OBSERVED_H

#include <gpuprof/finding.h>

#include "base/thread.h"
#include "model/cuda_error.h"
#include "model/device.h"
#include "model/range_tree.h"
#include "model/symbols.h"

/* Calls that returned one error. The runtime and the driver give most errors the same number. */
typedef struct gp_failed_calls {
    const char *call;        /* static: the first, such as "cudaLaunchKernel" or "cuModuleLoad" */
    const gp_symbol *symbol; /* of the first; NULL when it was no launch, or the name is unknown */
    int code;
    int device; /* -1 when there was no context */
    uint64_t count;
} gp_failed_calls;

typedef enum gp_nvtx_state {
    GP_NVTX_OFF,        /* gpuprof_nvtx_enable() was never called */
    GP_NVTX_OTHER_TOOL, /* NVTX_INJECTION64_PATH names another library */
    GP_NVTX_SILENT,     /* enabled, but no copy of NVTX has called us */
    GP_NVTX_HEARD,
} gp_nvtx_state;

/* Why launches have no values. */
typedef enum gp_loss {
    GP_LOSS_NO_RECORD,         /* the launch was issued, and CUPTI gave no record of it */
    GP_LOSS_NO_TIMESTAMP,      /* the record has no time: the kernel had not ended, or it faulted */
    GP_LOSS_COUNTERS,          /* the counters failed, or did not join with the launches */
    GP_LOSS_MEMORY,            /* we ran out */
    GP_LOSS_STREAM_CAPTURE,    /* counting waits for the GPU, which would break a stream capture */
    GP_LOSS_COLLECTIVE,        /* a collective kernel must not be replayed or waited for */
    GP_LOSS_GRAPH_COLLECTIVE,  /* nor must a graph that may hold one */
    GP_LOSS_PINNED_WRITER,     /* kernel replay would undo what another thread writes */
    GP_LOSS_DEVICE_BUSY,       /* counting needs an idle GPU, and other work did not end */
    GP_LOSS_OPAQUE_LAUNCH,     /* the call does not tell us its kernel */
    GP_LOSS_UNTRACEABLE_GRAPH, /* its kernels can launch others, and would fault if traced */
    GP_LOSS_REPLAY_MEMORY,     /* kernel replay could not save the device's memory */
    GP_LOSS_GRAPH_REPLAY,      /* a whole graph cannot be replayed for several passes */
    GP_LOSS_NODE_UNMATCHED,    /* no range is known to be that of this node of a graph */
    GP_LOSS_NODES_MISSING,     /* a graph gave fewer ranges than it has kernels */
    GP_LOSS_GRAPH_TOO_LARGE,   /* the node's range did not fit into the counter image */
    GP_LOSS_STEPS_DIFFER,      /* the launch was not the same in every step */
    GP_LOSS_STEPS_CUT_SHORT,   /* the capture stopped before the last pass */
    GP_LOSS_STEP_TOO_LONG,     /* a step has more launches than are matched */
    GP_LOSS_PATCHED,           /* source_counts counted it in place of timing it */
    GP_LOSSES,
    GP_NO_LOSS = GP_LOSSES,
} gp_loss;

/* Work that ran, or may have, and of which not even the number of launches is known. */
typedef enum gp_unseen {
    GP_UNSEEN_CHILD_KERNELS, /* counts the launches of kernels that can launch others */
    GP_UNSEEN_DEVICE_GRAPHS, /* of graphs that kernels can launch */
    GP_UNSEEN_LOOP_BODIES,   /* counts records that may each stand for many runs */
    GP_UNSEEN_SILENT_NODES,  /* counts nodes without a record, which may be such loops */
    GP_UNSEEN_CALLS,         /* counts kernels that no hooked call launched */
    GP_UNSEEN_KINDS,
} gp_unseen;

typedef struct gp_lost_launches {
    uint64_t count;
    const gp_symbol *first; /* NULL when unknown */
} gp_lost_launches;

enum {
    GP_MAX_FAILED_CALLS = 8
};

/* Things that a finding tells of if they happened at all. */
typedef enum gp_tally {
    GP_TALLY_DROPPED_RECORDS,    /* by CUPTI's count; of copies and memsets too */
    GP_TALLY_DROPPED_RANGES,     /* over a limit, or for want of memory */
    GP_TALLY_UNPLACED_NODES,     /* of graphs: recorded, but tied to no launch */
    GP_TALLY_UNPLACED_TRANSFERS, /* their records came after their calls were forgotten */
    GP_TALLY_UNTRACED_TRANSFERS, /* calls that the filters accept, and that no collector measures */
    GP_TALLY_UNSAMPLED_LAUNCHES, /* timed, on a device that was never sampled */
    GP_TALLY_LAUNCHES_BETWEEN_SAMPLES, /* only like launches can give them counters */
    GP_TALLY_IGNORED_LAUNCHES, /* CUPTI gave them no record or range, and reported no trouble */
    GP_TALLY_STREAM_CAPTURED_LAUNCHES, /* recorded into a graph, where they do not run */
    GP_TALLY_GRAPH_LAUNCHES,           /* selected or not */
    GP_TALLY_GRAPHS_COUNTED,           /* graph launches that were counted as a whole */
    GP_TALLY_GRAPHS_REJECTED,          /* graph launches that a kernel filter could not look into */
    GP_TALLY_LAUNCHES_IN_OTHER_STREAMS, /* than the device's first launch, while counting */
    GP_TALLY_UNWATCHED_NODES,     /* ran in a graph that was recorded while we were not listening */
    GP_TALLY_GRAPHS_OUT_OF_RANGE, /* graph launches that a range filter could not look into */

    /* Of graphs that are counted node by node. */
    GP_TALLY_GRAPHS_PREPARED,
    GP_TALLY_GRAPHS_MAYBE_UPDATED, /* launches of those that may have been updated unseen */
    GP_TALLY_VARYING_NODES,        /* launches that got the mean of earlier ones, which disagree */

    /* Why exact counters took graph launches as a whole. */
    GP_TALLY_GRAPHS_MADE_EARLIER,
    GP_TALLY_GRAPHS_BY_STEPS,
    GP_TALLY_GRAPHS_ON_CUPTI_12,
    GP_TALLY_GRAPHS_MISSED,
    GP_TALLY_GRAPHS_LAPSED,
    GP_TALLY_GRAPHS_UNWATCHED,
    GP_TALLY_GRAPHS_UNSUITABLE,

    /* Of source mode. */
    GP_TALLY_PC_GRAPH_LAUNCHES,    /* that the filters may select */
    GP_TALLY_PC_BUSY_LAUNCHES,     /* selected, but the sampler could not start for them */
    GP_TALLY_PC_MIXED_LAUNCHES,    /* the sampler could not stop to keep their samples apart */
    GP_TALLY_PC_UNTRACED_LAUNCHES, /* nor to let tracing be turned on again */
    GP_TALLY_PC_UNCOUNTED_SHAPES,  /* launches in more shapes than source_counts counts */
    GP_TALLY_PC_CUPTI_DOES_NOT_COUNT,
    GP_TALLY_PC_OTHER_CONTEXTS, /* selected launches in a second context of a device */
    GP_TALLY_PC_LEFT_SAMPLERS,  /* could not be closed at the stop */

    /* What the capture did to the program, or may have. */
    GP_TALLY_REPLAYS_BESIDE_THREADS,
    GP_TALLY_REPLAYS_BESIDE_RANKS,
    GP_TALLY_BROKEN_STREAM_CAPTURES,
    GP_TALLY_UNEVICTED_LAUNCHES, /* with cache=cold, since other work did not end */
    GP_TALLIES,
} gp_tally;

/* What went amiss in one stretch of a capture. All zero is nothing. */
typedef struct gp_incidents {
    gp_failed_calls failed[GP_MAX_FAILED_CALLS]; /* by error; unused ones have no count */
    gp_lost_launches lost[GP_LOSSES];            /* these add up to the accounting's `lost` */
    gp_lost_launches unseen[GP_UNSEEN_KINDS];
    uint64_t tallies[GP_TALLIES];
} gp_incidents;

void gp_incidents_add_failed(gp_incidents *incidents, const gp_failed_calls *calls);
void gp_incidents_merge(gp_incidents *incidents, const gp_incidents *later);

/* Why origins lack something. */
typedef enum gp_origin_obstacle {
    GP_OBSTACLE_PYTHON, /* its frames cannot be read */
    GP_OBSTACLE_TORCH,  /* its operators cannot be observed */
    GP_OBSTACLE_LIMIT,  /* the process has had too many different origins */
    GP_ORIGIN_OBSTACLES,
} gp_origin_obstacle;

/* How the counters were sampled. All zero if they were not. */
typedef struct gp_sampling {
    uint64_t interval_ns;
    uint64_t lasting_interval_ns; /* a shorter one leaves gaps */
    uint64_t burst_ns; /* for how long it could sample without a gap, were the interval too short */
    uint64_t steps;    /* that the program has marked */
    bool is_measure;   /* each repeat is fitted by itself */
} gp_sampling;

static inline bool gp_sampling_has_bursts(const gp_sampling *sampling)
{
    return sampling->interval_ns < sampling->lasting_interval_ns;
}

typedef struct gp_observed {
    const struct gp_criteria *criteria;
    gp_incidents incidents;

    /* Where launches were seen, selected or not. Symbols and ranges stand at their ids. */
    const gp_symbol *const *symbols;
    const uint64_t *symbol_launches;
    size_t symbol_count;
    const gp_range_node *const *ranges;
    const uint64_t *range_launches; /* directly inside */
    size_t range_count;
    uint64_t device_launches[GP_MAX_DEVICES];

    gp_cuda_error error; /* the first; if `fell_back`, why the capture traces and does not count */
    bool fell_back;
    const char *metric_error; /* why the chip refused the metrics, if that was the reason instead */
    gpuprof_cause metric_cause; /* of that: unknown_metric, or replay_unsafe for too many passes */
    int sync_error;             /* a CUresult that a context held at stop */

    uint64_t pending_work;  /* launches and copies from before a snapshot that it lacks */
    bool is_snapshot;       /* the capture goes on */
    bool is_since_snapshot; /* the report leaves out the start of the capture */
    bool thread_scope;      /* range_scope=thread */
    gp_nvtx_state nvtx;
    gp_sampling sampling;
    bool samples_pcs;
    bool counts_source;
    bool is_cupti_stale; /* it may have met modules before PCs were sampled */

    bool wants_origins;
    const char *origin_obstacles[GP_ORIGIN_OBSTACLES]; /* the evidence of each that was met */
    uint64_t late_busy_ns; /* work that was heard of after its time had been given an owner */

    uint64_t forks;  /* during the capture */
    gp_thread child; /* the main thread of a child process that uses a GPU, or all zero */

    /* Where launches are serialised: the kernel that held up the others longest. */
    const char *longest_counted;
    double longest_counted_ns;
} gp_observed;

#endif
