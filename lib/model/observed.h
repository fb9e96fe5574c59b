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
    GP_LOSS_GRAPH_REPLAY,      /* a graph cannot be replayed for several passes */
    GP_LOSS_STEPS_DIFFER,      /* the launch was not the same in every step */
    GP_LOSS_STEPS_CUT_SHORT,   /* the capture stopped before the last pass */
    GP_LOSS_STEP_TOO_LONG,     /* a step has more launches than are matched */
    GP_LOSSES,
    GP_NO_LOSS = GP_LOSSES,
} gp_loss;

/* Work that ran, or may have, and of which not even the number of launches is known. */
typedef enum gp_unseen {
    GP_UNSEEN_CHILD_KERNELS, /* counts the launches of kernels that can launch others */
    GP_UNSEEN_DEVICE_GRAPHS, /* of graphs that kernels can launch */
    GP_UNSEEN_LOOP_BODIES,   /* counts records that may each stand for many runs */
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

typedef struct gp_observed {
    const struct gp_criteria *criteria;
    const gp_symbols *symbols; /* every kernel that was launched, selected or not */
    const gp_range_tree *ranges;
    const uint64_t *range_launches; /* by node id: launches directly inside, selected or not */
    uint64_t device_launches[GP_MAX_DEVICES]; /* by ordinal, selected or not */

    gp_cuda_error error; /* the first; if `fell_back`, why the capture traces and does not count */
    bool fell_back;
    const char *metric_error; /* why the chip refused the metrics, if that was the reason instead */
    gpuprof_cause metric_cause; /* of that: unknown_metric, or replay_unsafe for too many passes */

    gp_failed_calls failed[GP_MAX_FAILED_CALLS]; /* by error; unused ones have no count */
    int sync_error;                              /* a CUresult that a context held at stop */
    gp_lost_launches lost[GP_LOSSES];            /* these add up to the accounting's `lost` */
    uint64_t dropped_records;                    /* by CUPTI's count; copies and memsets too */
    uint64_t dropped_ranges;                     /* over a limit, or for want of memory */
    uint64_t unplaced_nodes;                     /* of graphs: recorded, but tied to no launch */
    uint64_t unsampled_launches;                 /* timed, but their samples are missing */
    uint64_t lengthened_interval_ns;             /* what the default changed to, if it did */
    bool cupti_ignored_launches; /* it gave them no record or range, and reported no trouble */

    uint64_t stream_captured_launches; /* recorded into a graph, where they do not run */
    uint64_t graphs_counted;  /* exact mode: graph launches that were measured as a whole */
    uint64_t graphs_rejected; /* exact mode: those that a kernel filter could not look into */
    uint64_t forks;           /* during the capture */
    bool thread_scope;        /* range_scope=thread */
    gp_nvtx_state nvtx;

    gp_lost_launches unseen[GP_UNSEEN_KINDS];
    gp_thread child;     /* the main thread of a child process that uses a GPU, or all zero */
    bool launched_graph; /* selected or not */

    /* What the capture did to the program, or may have. */
    bool replayed_beside_threads;
    bool replayed_beside_ranks;
    bool broke_stream_capture;
    uint64_t unevicted_launches;      /* with cache=cold, since other work did not end */
    const gp_symbol *longest_counted; /* exact mode: the kernel that held up the others longest */
    double longest_counted_ns;
    bool has_several_streams;
} gp_observed;

#endif
