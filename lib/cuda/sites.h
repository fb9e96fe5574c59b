/* The functions of the driver and the runtime that we hook, and how to read their arguments. */
#ifndef GP_CUDA_SITES_H
#define GP_CUDA_SITES_H

#include <cupti.h>

#include "cuda/api.h"
#include "cuda/call.h"
#include "cuda/prepared_graphs.h"

typedef enum gp_site_kind {
    GP_SITE_NONE,
    GP_SITE_KERNEL,
    GP_SITE_KERNEL_EX,
    GP_SITE_GRAPH,
    GP_SITE_OPAQUE_LAUNCH, /* the kinds up to here are launches */
    GP_SITE_TRANSFER,      /* and up to here they give the GPU work */
    GP_SITE_BEGIN_CAPTURE,
    GP_SITE_END_CAPTURE,
    GP_SITE_DESTROY_STREAM,
    GP_SITE_DESTROY_STREAMS, /* all those of a green context */
    GP_SITE_INSTANTIATE,
    GP_SITE_UPDATE_GRAPH,
    GP_SITE_CHANGE_NODE,   /* of an executable graph */
    GP_SITE_DESTROY_GRAPH, /* an executable one */
    GP_SITE_HOST_CALL,     /* of which only the time matters */
    GP_SITE_PIN,
    GP_SITE_LOAD,
    GP_SITE_UNLOAD,
    GP_SITE_RUNTIME_LAUNCH, /* which can fail before it reaches the driver */
    GP_SITE_PROFILER_START, /* these two come last */
    GP_SITE_PROFILER_STOP,
} gp_site_kind;

typedef struct gp_site {
    gp_site_kind kind;
    bool per_thread;
    bool always_blocks;     /* otherwise it counts as blocking only when it takes long */
    bool is_plain_copy;     /* its arguments begin as those of cuMemcpy */
    gp_idle_kind blocks_as; /* GP_IDLE_HOST if it is never listed as a host call */
    int stream_at; /* of a transfer: the stream's offset in the arguments, or a GP_IN_* value */
    char name[48]; /* as the program spells it: without version or _ptsz */
} gp_site;

enum {
    GP_IN_NULL_STREAM = -1,
    GP_IN_UNKNOWN_STREAM = -2,
};

/* Enables the callback of every site. Only one thread may call it at a time. */
bool gp_sites_enable(CUpti_SubscriberHandle subscriber, gp_cuda_error *error);

/* Never NULL: a function that is not hooked has a site of the kind GP_SITE_NONE. */
const gp_site *gp_site_find(CUpti_CallbackDomain domain, CUpti_CallbackId id);

/* Fills the work, target, stream and shape from the arguments of a launch or a transfer. */
void gp_site_read_work(const gp_site *site, const void *arguments, gp_call *call);

/* Of a site with `is_plain_copy`. */
cuMemcpy_params gp_site_read_copy(const void *arguments);

/* The stream of a call that begins or ends a stream capture, or destroys a stream. */
void *gp_site_read_stream(const gp_site *site, const void *arguments);

/*
 * The CUgraphExec and the CUgraph of a call that has instantiated or updated an executable graph.
 */
void gp_site_read_graphs(const gp_site *site, const void *arguments, void **executable,
                         void **graph);

/* The CUgraph and the flags of a call that is about to instantiate it. */
void *gp_site_read_instantiation(const gp_site *site, const void *arguments, uint64_t *flags);

/* Of a successful call of the kind GP_SITE_CHANGE_NODE. */
gp_node_change gp_site_read_node_change(const gp_site *site, const void *arguments);

#endif
