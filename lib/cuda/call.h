/* A call of the program's that gives the GPU work. */
#ifndef GP_CUDA_CALL_H
#define GP_CUDA_CALL_H

#include "cuda/context.h"
#include "model/call_path.h"
#include "model/record.h"

typedef enum gp_work {
    GP_WORK_KERNEL,
    GP_WORK_GRAPH,
    GP_WORK_OPAQUE,   /* a launch whose arguments we cannot read, such as cuLaunchGrid */
    GP_WORK_TRANSFER, /* it has no symbol, target or shape */
} gp_work;

typedef struct gp_call {
    gp_work work;
    uint32_t correlation; /* its activity records have the same */
    uint32_t thread;      /* Linux's id of the one that calls */
    const char *name;     /* static: the driver's function */
    const char *symbol;   /* the kernel's mangled name */
    gp_context context;
    void *target; /* the function or the graph */
    void *stream; /* NULL when unknown: the null stream is given as the one that it stands for */
    bool in_stream_capture; /* it is being recorded into a graph, and does not run now */
    bool is_untraceable;    /* a graph for which tracing is suspended; see cuda/graph.h */
    gp_shape shape;         /* without registers, and with only the dynamic shared memory */
    const void *extended;   /* the CUlaunchConfig, if the call has one */
    int result;             /* a CUresult, once it has returned */

    /* The listener's own notes, from `before` to `after`. */
    const gp_call_path *path; /* these two are NULL and 0 with origins=off */
    uint64_t issue_ns;
    uint16_t watchers; /* a bit for each collector that wants to hear of its return */
    bool is_new_graph; /* launched from here for the first time, so CUPTI may instrument it */
    bool is_answered;  /* a collector answers for it */
    bool is_traced;    /* its record is expected */
    bool is_awaited;   /* it is traced, and the filters are expected to select it */
    uint8_t forecast;  /* the decision that they are expected to make */
} gp_call;

/* Each of these asks the driver or CUPTI, so call them only for selected launches. */
gp_shape gp_call_full_shape(const gp_call *call);
gp_launch_config gp_call_config(const gp_call *call);
uint32_t gp_call_stream_number(const gp_call *call);

/* The same number, after noting it and the context's for the names that NVTX gave to them. */
uint32_t gp_call_identify_stream(const gp_call *call);

/* CUPTI's id of the launched graph, or 1 if CUPTI does not give it. 0 for any other work. */
uint32_t gp_call_graph_number(const gp_call *call);

/* Correlations rise in the order of issue, but have only 32 bits. */
static inline bool gp_correlation_is_up_to(uint32_t correlation, uint32_t last)
{
    return (int32_t)(correlation - last) <= 0;
}

#endif
