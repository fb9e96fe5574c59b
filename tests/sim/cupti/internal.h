/* What the parts of the stand-in CUPTI share. */
#ifndef TESTS_SIM_CUPTI_INTERNAL_H
#define TESTS_SIM_CUPTI_INTERNAL_H

#include "machine.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

/* Whether `function` may go on: nothing is injected, and the driver is new enough. */
CUptiResult sim_enter(const char *function);

/* The same for a call with a struct of `size` bytes, where 12.6 knew `known_size`. */
CUptiResult sim_enter_with(const char *function, size_t size, size_t known_size);

/* A call that releases something does so even when it is made to fail, so that tests go on. */
bool sim_releases(const char *function);

/* Exports `body` as `function`, but dlsym gives NULL for it before CUPTI `since`. */
#define SIM_EXPORT_SINCE(since, function, body)                             \
    __attribute__((used)) static __typeof__(body) *resolve_##function(void) \
    {                                                                       \
        return sim.cupti >= (since) ? (body) : NULL;                        \
    }                                                                       \
    __typeof__(body)(function) __attribute__((ifunc("resolve_" #function)));

/* Exports a function of one struct, which ended at `last_field` in 12.6. It runs under the lock. */
#define SIM_EXPORT(since, function, type, last_field, body)                         \
    static CUptiResult checked_##function(__typeof__(type) *params)                 \
    {                                                                               \
        CUptiResult refusal =                                                       \
            sim_enter_with(#function, params->structSize,                           \
                           offsetof(type, last_field) + sizeof params->last_field); \
        if (refusal && !sim_releases(#function))                                    \
            return refusal;                                                         \
        SIM_LOCKED;                                                                 \
        CUptiResult result = body(params);                                          \
        return refusal ? refusal : result;                                          \
    }                                                                               \
    SIM_EXPORT_SINCE(since, function, checked_##function)

/* activity.c */
uint64_t sim_timestamp(uint64_t time); /* a time of the timeline, on CUPTI's clock */
void sim_activity_record(const sim_work *work);
void sim_activity_finalize(void);
bool sim_ignores_this_thread(void); /* whether its kernels get no record, and are not replayed */

/* The rest needs the lock. */

/* counters.c. An object belongs to the generation that made it; cuptiFinalize ends one. */
extern unsigned sim_generation;
CUptiResult sim_counters_check_device(int device);
CUptiResult sim_counters_acquire(int device, const void *holder, CUcontext context);
void sim_counters_release(int device, const void *holder);
void sim_counters_finalize(void);

/* host.c. 0 when `config` is no configuration image. */
size_t sim_config_passes(const uint8_t *config, size_t size);

/* ranges.c and sampling.c */
bool sim_ranges_count(sim_work *work);
bool sim_ranges_prepare_graphs(CUcontext context);
sim_graph_fate sim_ranges_admit(CUgraph executable);
void sim_sampler_count(const sim_work *work);

/* pc_sampling.c. `shows_modules` says whether the subscriber hears of them at each launch. */
extern atomic_int sim_open_pc_samplers;
void sim_pc_sampling_count(const sim_work *work, bool shows_modules);

/* image.c */
enum {
    SIM_MAX_METRICS = 512,
    SIM_MAX_PASSES = 64
};

typedef struct sim_layout {
    uint64_t metrics[SIM_MAX_METRICS]; /* hashes of their names */
    uint64_t cycles[SIM_MAX_METRICS];  /* of the elapsed cycles that each brings along, or 0 */
    size_t metric_count;
    size_t capacity;
    size_t passes;
} sim_layout;

typedef struct sim_reading {
    sim_load load;
    double elapsed_ns;
    double times; /* how many ranges of one name were added up; 0 when the pass is missing */
} sim_reading;

/* A range or a sample. */
typedef struct sim_row {
    char name[64];
    uint64_t start;
    uint64_t end;
    sim_reading passes[];
} sim_row;

typedef struct sim_image {
    uint64_t magic;
    size_t size;
    size_t count;
    size_t complete; /* the rows that have had all their passes */
    sim_layout layout;
} sim_image;

CUptiResult sim_layout_set(sim_layout *layout, const char **names, size_t count, size_t capacity);

/* With `row_bytes` as large as a real row, which must be more than a sim_row takes. */
size_t sim_image_size(const sim_layout *layout, size_t row_bytes);
CUptiResult sim_image_initialize(uint8_t *data, size_t size, const sim_layout *layout);
sim_image *sim_image_open(const uint8_t *data, size_t size);
sim_row *sim_image_row(sim_image *image, size_t index);
sim_row *sim_image_append(sim_image *image); /* NULL when it is full */
void sim_load_add(sim_load *total, const sim_load *part, double share);

#endif
