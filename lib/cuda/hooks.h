/* CUPTI's callbacks. It has one subscriber slot, so there is one listener. */
#ifndef GP_CUDA_HOOKS_H
#define GP_CUDA_HOOKS_H

#include "cuda/call.h"
#include "cuda/cubins.h"
#include "model/cuda_error.h"

/* An error outside the driver's launch functions, which the program may well ignore. */
typedef struct gp_failure {
    const char *call;   /* static */
    const char *symbol; /* NULL when unknown */
    int code;
    int device;     /* -1 without a context */
    bool is_launch; /* otherwise a module could not be loaded */
} gp_failure;

/* What has happened to a node of a graph. Nodes go by CUPTI's ids. */
typedef struct gp_node_event {
    enum {
        GP_NODE_IS_RECORDED, /* in a stream capture, or by a call that adds it */
        GP_NODE_IS_COPIED,   /* from `original`, as when its graph is instantiated */
        GP_NODE_IS_DESTROYED,
    } what;
    uint64_t node;
    uint64_t original;
    const gp_call *launch; /* that is being recorded, or NULL */
} gp_node_event;

/* CUPTI shows a module. */
typedef struct gp_module_event {
    enum {
        GP_MODULE_IS_LOADED,
        GP_MODULE_IS_LAUNCHED, /* one of its kernels is, and not as the node of a graph */
        GP_MODULE_IS_UNLOADED,
    } what;
    gp_module module;
    const gp_cubin *cubin; /* NULL for one that is unloaded, and when out of memory */
    const gp_call *launch; /* that is in progress, or NULL */
} gp_module_event;

/* A call that instantiates a graph. The listener hears of it twice: before, and after. */
typedef struct gp_instantiation {
    gp_context context; /* its device is -1 if there is none */
    void *graph;
    bool is_plain; /* it is neither for launches from the device, nor uploaded by this call */
    bool has_returned;
    void *executable; /* once it has; NULL if it failed */
    void *note;       /* the listener's own */
} gp_instantiation;

/*
 * These run on the program's threads, and do not hear the CUDA calls that they make themselves. Any
 * may be NULL.
 */
typedef struct gp_listener {
    void *data;
    void (*before)(void *data, gp_call *call);
    void (*after)(void *data, gp_call *call); /* follows `before`, except for a transfer */
    void (*failed)(void *data, const gp_failure *failure);
    void (*stream_capture_begins)(void *data);
    void (*stream_capture_ends)(void *data);
    void (*node_changes)(void *data, const gp_node_event *event);
    void (*instantiates)(void *data, gp_instantiation *instantiation);
    void (*graph_is_made)(void *data, void *executable, void *graph); /* or updated */
    void (*memory_is_pinned)(void *data);
    void (*context_ends)(void *data, const void *handle);
    void (*module_is_shown)(void *data, gp_module_event *event);
    void (*was_held_up)(void *data, gp_record *call); /* see gp_host_times; it has no origin */
} gp_listener;

/*
 * One thread at a time calls these, in this order. Between gp_hooks_quiet() and
 * gp_hooks_unsubscribe() no context can be destroyed, and the listener is not called.
 */
bool gp_hooks_subscribe(gp_cuda_error *error);
void gp_hooks_listen(const gp_listener *to);
void gp_hooks_quiet(void);
void gp_hooks_unsubscribe(void);

/*
 * In place of gp_hooks_unsubscribe(): stays subscribed, for gp_hooks_listen() to follow. What is
 * known of open stream captures stays, and unlike unsubscribing it may be done within a callback.
 */
void gp_hooks_hand_over(void);

/*
 * While subscribed, `handler` runs within each cuProfilerStart and cuProfilerStop, whoever listens.
 * It may change the listener, but must not unsubscribe. NULL removes it.
 */
void gp_hooks_hear_profiler_calls(void (*handler)(bool starts));

typedef enum gp_module_interest {
    GP_MODULES_LOADED,   /* and unloaded */
    GP_MODULES_LAUNCHED, /* as well, which adds to the cost of each launch */
} gp_module_interest;

/*
 * For the rest of the subscription, cubins are noted and the listener hears of modules. A hand-over
 * ends the interest in those that are launched.
 */
void gp_hooks_hear_modules(gp_module_interest interest);

/* Whether subscribing failed because another tool has the slot. */
bool gp_hooks_slot_is_taken(const gp_cuda_error *error);

/* Without a listener: whether any thread enters or leaves a hooked call in `listening_ns`. */
bool gp_hooks_hear_any_call(uint64_t listening_ns);

/* The same in two halves, for a caller that does something else in between. */
void gp_hooks_begin_hearing(void);
bool gp_hooks_end_hearing(uint64_t listening_ns);

/* While paused, the listener hears of no work. Pausing waits for the heard calls to return. */
void gp_hooks_pause(bool paused);

/* Whether the listener has heard of work from this thread, since subscribing. */
bool gp_hooks_thread_gives_work(void);

/* Whether this thread is inside a hooked call, as it can be when it runs a signal handler. */
bool gp_hooks_in_call(void);

/* CUPTI is asking this thread for an activity buffer. */
void gp_hooks_note_buffer(void);

/* For the child of a fork: the listener never hears anything again. */
void gp_hooks_abandon(void);

/* Calls cuptiFinalize, which detaches every tool. session/attach.c decides when that is safe. */
bool gp_hooks_finalize(gp_cuda_error *error);

#endif
