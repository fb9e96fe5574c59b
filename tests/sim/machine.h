/* The simulated machine. The driver owns it, and CUPTI watches it through `sim_hooks`. */
#ifndef TESTS_SIM_MACHINE_H
#define TESTS_SIM_MACHINE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cupti.h>

#include "sim.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

enum {
    SIM_MAX_DEVICES = 16,
    SIM_REGISTERS = 32
};

/* The GPUPROF_SIM_* variables. Versions are 1000 * major + 10 * minor; a text is never NULL. */
typedef struct sim_settings {
    int cupti;
    int driver;
    int init_error;
    int launch_error;
    int module_error;
    int counters_error;
    uint64_t free_memory;
    uint64_t drop_every;
    uint64_t zero_every;
    uint64_t buffer_records;
    uint64_t yields;
    uint64_t launch_us;
    uint64_t sample_capacity;
    uint64_t drift;
    uint64_t extra_hits;
    uint64_t push_delay;
    uint64_t disable_us;
    const char *devices;
    const char *faulting_kernel;
    const char *parent_kernel;
    const char *subscriber;
    const char *limits;
} sim_settings;

extern sim_settings sim;

/* The code that FAIL, or for CUPTI also FAIL_NTH, makes this call return; otherwise 0. */
int sim_injected(const char *function);
int sim_injected_in_cupti(const char *function);

/* Ends the process, for what would crash or corrupt the real thing. */
_Noreturn void sim_misuse(const char *function, const char *what);

/* Zeroed, and never NULL. */
void *sim_allocate(size_t size);
void *sim_grow(void *items, size_t count, size_t item_size);
uint64_t sim_hash(const char *text);

/* The timeline counts from 1970, but does not follow the wall clock when that jumps. */
uint64_t sim_now(void);
void sim_wait_until(uint64_t time);

/* One lock guards the machine to the end of the enclosing block. No callback runs under it. */
int sim_lock(void);
void sim_unlock(const int *token);
#define SIM_LOCKED __attribute__((cleanup(sim_unlock), unused)) const int locked = sim_lock()

typedef struct sim_device {
    char name[64];
    char chip[16];
    int major;
    int minor;
    int multiprocessors;
    int physical_index;
    uint64_t allocated;
    CUcontext primary;
    const void *counters_holder;
    CUcontext counters_context; /* NULL for a sampler */
    struct CUpti_PmSampling_Object *sampler;
} sim_device;

extern sim_device sim_devices[SIM_MAX_DEVICES];
extern atomic_int sim_device_count; /* 0 before cuInit */
extern atomic_bool sim_forked;      /* in the child of a process that had called cuInit */

struct CUstream_st {
    CUcontext context;
    uint32_t id;
    bool blocking; /* it synchronises with the legacy stream */
    uint64_t last_start;
    uint64_t busy_until;
    CUgraph capture;
    CUstream next_capturing;
    unsigned green_sms; /* 0 outside a green context */
};

/* Never freed, so that a stale handle can be told. */
struct CUctx_st {
    uint32_t id;
    int device;
    int retained;
    bool destroyed;
    CUresult sticky_error;
    uint64_t busy_until;
    uint64_t blocking_busy_until;
    struct CUstream_st legacy;
    struct CUstream_st per_thread;
    CUstream capturing;
    struct CUpti_RangeProfiler_Object *profiler;
    struct sim_pc_sampler *pc_sampler;
    CUcontext next;
};

/* See sim_set_instruction(). */
typedef struct sim_instruction {
    uint32_t offset;
    const char *name;
    uint64_t value;
} sim_instruction;

/* Serves as CUkernel too. Never freed, as records point to the name. */
struct CUfunc_st {
    const char *name;
    size_t name_length;
    bool is_kernel;
    bool is_gpuprofs;
    int required_cluster[3];
    uint64_t runs;
    CUfunction next;

    CUpti_ModuleResourceData module;
    sim_instruction *instructions;
    size_t instruction_count;
    unsigned met_in; /* CUPTI's generation plus 1 */
    bool is_spoiled; /* it was met without a PC sampler */
};

extern _Atomic uint64_t sim_kernels_run;

/* Fires a resource callback for a module. Call it without the lock. */
void sim_announce_module(CUpti_CallbackId id, const CUpti_ModuleResourceData *module);

/* The width, for a CUkernel too. */
int sim_required_cluster(CUfunction function);

/* What counters see of some work. All of it adds up. */
typedef struct sim_load {
    double ns;
    double work;
    double instructions;
    double percent_ns;
    double dram_work;
    double patched_work;    /* none in a graph that is counted as a whole */
    double idle_percent_ns; /* what a mean over all SMs lacks, in a green context */
    double blocks;
} sim_load;

/* A kernel, a copy or a memset. */
typedef struct sim_work {
    CUpti_ActivityKind kind;
    CUfunction function;
    unsigned grid[3];
    unsigned block[3];
    unsigned cluster_width; /* 0 if the launch gives none */
    unsigned shared_bytes;
    CUpti_ActivityMemcpyKind copy_kind;
    void *target;
    const void *source;
    size_t bytes;
    unsigned char fill;
    bool is_pageable;
    uint64_t node_id;    /* once it is in a graph */
    bool is_dependent;   /* it starts with the kernel before it, and waits for that to end */
    unsigned iterations; /* not 0 if it is the body of a WHILE node */

    /* Of a node. */
    ptrdiff_t dependency; /* how far from it the node stands that it waits for; 0 for none */
    CUgraph child;
    const struct sim_work *original; /* these two in an executable graph */
    uint64_t original_id;
    bool is_disabled;
    bool takes_range; /* set for one launch, in which its graph is counted node by node */

    CUgraph records_later; /* if set, it is added to this and has no record yet */

    /* Set when it runs. */
    CUcontext context;
    uint32_t stream;
    uint32_t correlation;
    uint32_t graph;
    uint64_t start;
    uint64_t end;
    sim_load load;
    bool faulted;
    bool counted;
} sim_work;

/* Serves as CUgraphExec too. */
struct CUgraph_st {
    sim_work *nodes;
    size_t count;
    uint32_t number; /* among all graphs, as the driver counts and the records have it */
    CUstreamCaptureMode mode;
    bool invalidated;

    uint64_t flags;
    CUcontext context;
    bool is_prepared; /* it was instantiated while kernel replay was started */
    bool predates_cupti;
    bool was_traced;
    bool needs_cupti; /* it was traced, and then launched without */
};

/* CUPTI keeps these, and the driver acts on them. */
extern atomic_bool sim_is_attached;
extern atomic_bool sim_tracing_kernels;
extern atomic_bool sim_tracing_transfers;

/* What the range profiler of its context does to a launch of a graph. */
typedef enum sim_graph_fate {
    SIM_GRAPH_RUNS,
    SIM_GRAPH_IS_SPLIT,
    SIM_GRAPH_IS_DROPPED,
} sim_graph_fate;

typedef struct sim_observer {
    void (*call)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    bool (*count)(sim_work *work); /* under the lock; true makes the launch wait for the kernel */
    void (*record)(const sim_work *work);

    /* Under the lock. */
    bool (*prepares_graphs)(CUcontext context);
    sim_graph_fate (*admit)(CUgraph executable);
} sim_observer;

extern const sim_observer *_Atomic sim_hooks;

/* An API call, between its two callbacks. */
typedef struct sim_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    CUpti_CallbackData data;
    uint64_t correlation_data;
    CUresult result;
} sim_call;

#define SIM_DRIVER_CALL(function)                          \
    (&(sim_call){.domain = CUPTI_CB_DOMAIN_DRIVER_API,     \
                 .id = CUPTI_DRIVER_TRACE_CBID_##function, \
                 .data.functionName = #function})

/* Fires the first callback, and gives what sim_check_context() gives. Takes the lock itself. */
CUresult sim_call_enter(sim_call *call, const void *params, const char *symbol);
CUresult sim_call_exit(sim_call *call, CUresult result);

/* The time that LAUNCH_US sets, which passes before the work is queued. */
void sim_take_time_to_launch(void);

/* Returns once no thread has launched for a moment. Call it without the lock. */
void sim_await_pause_in_launches(void);

/* Runs or captures a piece of work. Takes the lock itself. */
CUresult sim_submit(const sim_call *call, CUstream stream, sim_work work);

/* Functions that our headers may not have yet get these numbers, after all of theirs. */
enum {
    SIM_CBID_BEGIN_RECAPTURE = CUPTI_DRIVER_TRACE_CBID_SIZE + 1,
    SIM_CBID_END_CAPTURE_TO_CIG,
};

/* Whether `function` may go on: nothing is injected, and the driver is initialised. */
CUresult sim_check(const char *function);

/* Also demands a current context that is alive and has not faulted. Takes the lock itself. */
CUresult sim_check_context(const char *function);
CUcontext sim_current(void);

/* Fires a resource callback for a node. `original` may be NULL. Call it without the lock. */
void sim_announce_node(CUpti_CallbackId id, const sim_work *node, const sim_work *original);

/* Appends a copy of each node to `list`, in the order in which they run. */
void sim_list_in_order(CUgraph graph, CUgraph list);

/* These need the lock. */
CUstream sim_stream(CUcontext context, CUstream handle, bool per_thread);
bool sim_joins_capture(CUstream stream); /* the legacy stream does, if a blocking one is captured */
uint64_t sim_ready_time(CUstream stream);             /* when what is queued next may start */
CUresult sim_add_node(CUgraph graph, sim_work *work); /* gives it its id */
uint64_t sim_device_busy_until(int device);
void sim_wait_for_all_contexts(void);
uint64_t sim_free_memory(void);
void sim_replay_pinned_memory(void);
bool sim_break_captures(CUcontext context); /* true when there was one */
bool sim_break_global_captures(void);
bool sim_is_allocated(const void *address, size_t size);
void sim_free_memory_of(CUcontext context);

#endif
