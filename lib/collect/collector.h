/*
 * A collector gathers one kind of data, and hands it to the recorder. It is a table of functions,
 * of which any but `create` may be NULL. collect/modes.c says which modes use it.
 */
#ifndef GP_COLLECT_COLLECTOR_H
#define GP_COLLECT_COLLECTOR_H

#include <stdatomic.h>

#include "collect/expander.h"
#include "collect/resources.h"
#include "origins/call_paths.h"
#include "record/deferred.h"
#include "record/recorder.h"

/* See gpuprof_progress. It outlives the capture, so that any thread can read it at any time. */
typedef struct gp_progress {
    _Atomic uint64_t traced; /* these two add up to `seen`; only the tracer writes the first */
    _Atomic uint64_t untraced;
    _Atomic uint64_t selected;
    _Atomic uint64_t steps;
    _Atomic uint64_t steps_left;
    atomic_bool awaits_window; /* it has yet to open, or to come to its end */
    atomic_bool is_past_window;
} gp_progress;

/* What the collectors of one capture share. It outlives them. */
typedef struct gp_collector_spec {
    const gp_settings *settings;
    gp_recorder *recorder;
    gp_resources *resources;
    gp_progress *progress;
    bool is_measure;    /* the capture is one of several of the same work */
    bool is_off_thread; /* one of our threads starts it, beside whatever the program is doing */
    gp_expander *expander;
    struct gp_collectors *collectors;
} gp_collector_spec;

/* What a collector can ask to hear of. All but the first two come as a gp_notice. */
typedef enum gp_occasion {
    GP_ON_LAUNCH = 1 << 0,         /* that runs now, and is not being recorded into a graph */
    GP_ON_TRANSFER = 1 << 1,       /* the same. No `after` follows it */
    GP_ON_STREAM_CAPTURE = 1 << 2, /* is about to begin: from now on nothing may wait for the GPU */
    GP_ON_GRAPH = 1 << 3,          /* was instantiated or updated; `handle` is its CUgraphExec */
    GP_ON_PINNING = 1 << 4,        /* the calling thread has pinned host memory */
    GP_ON_CONTEXT_END = 1 << 5,    /* is about to come; `handle` is the CUcontext */
    GP_ON_RUN = 1 << 6,            /* measure is about to run its workload */
    GP_ON_STOP = 1 << 7,           /* is about to come; launches are still being heard */
    GP_ON_HOST_CALL = 1 << 8, /* has held the thread up; `handle` is a gp_record without origin */
    GP_ON_INSTANTIATION = 1 << 9, /* before the call and after; `handle` is a gp_instantiation */
    GP_ON_PAUSE = 1 << 10,  /* is about to come: until GP_ON_RUN, measure lets calls pass unheard */
    GP_ON_MODULE = 1 << 11, /* `handle` is a gp_module_event; see gp_hooks_hear_modules() */
} gp_occasion;

typedef struct gp_notice {
    gp_occasion occasion;
    void *handle;
} gp_notice;

/* What a collector makes of a call. Work that none answers for gets a finding. */
typedef enum gp_claim {
    GP_IGNORES,
    GP_ANSWERS, /* it sees to it that the work reaches the recorder, and hears `after` */
} gp_claim;

/* A report is about to be made of the work that was issued before `until_ns`. */
typedef struct gp_cut {
    uint64_t until_ns;
    bool is_last; /* the window closes: no call is in progress, and none will be heard */
} gp_cut;

/* How the capture has gone so far. It starts as zero, and each collector adds what it knows. */
typedef struct gp_outcome {
    uint64_t pending_work; /* launches and copies from before the cut that it still has */
    bool has_counters;     /* they have worked on some device */
    bool has_evicted;
    bool has_failed_to_evict;
    gp_sampling sampling;
    const gp_refusal *refusal; /* why some device has no counters; it lasts as the collector does */
} gp_outcome;

typedef struct gp_collector {
    unsigned hears; /* gp_occasion bits */

    /* Leaves *self NULL if the settings give it nothing to do. `free` follows a failure too. */
    gpuprof_status (*create)(const gp_collector_spec *spec, void **self);
    bool (*start)(void *self, gp_refusal *refusal);

    /* After the last drain, when the window opens again. What it has gathered stays. */
    bool (*resume)(void *self, gp_refusal *refusal);

    /* These three run on the program's threads, several at once. */
    gp_claim (*before)(void *self, gp_call *call);
    void (*after)(void *self, const gp_call *call);
    void (*notice)(void *self, const gp_notice *notice);

    /* Ends a step of the program, and says how many more it needs. */
    uint64_t (*step)(void *self);

    /* At a cut, all collectors first wait for their work, and then hand the recorder what they
     * have. */
    void (*await)(void *self, const gp_cut *cut);
    void (*drain)(void *self, const gp_cut *cut, gp_outcome *outcome);

    /*
     * For the launches that it has deferred: sets the rates of their devices, which last until the
     * next call. False when out of memory.
     */
    bool (*fit)(void *self, gp_device_rates *rates);

    /*
     * For what no slice holds. The report's times count from `start_ns`. False when out of memory.
     */
    bool (*add_to_report)(void *self, uint64_t start_ns, gpuprof_report *report);

    void (*free)(void *self);
} gp_collector;

/* The `self` of a collector that was created earlier, or NULL. */
void *gp_collectors_find(const struct gp_collectors *collectors, const gp_collector *collector);

/*
 * For a collector that is refused in `before`: the mode's fallback hears this call and later ones.
 */
void gp_collectors_fall_back(struct gp_collectors *collectors, const gp_refusal *refusal);

#endif
