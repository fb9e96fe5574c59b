/* The state of the collector of PC samples, which its files share. */
#ifndef GP_COLLECT_PC_SAMPLING_PC_COLLECTOR_H
#define GP_COLLECT_PC_SAMPLING_PC_COLLECTOR_H

#include "collect/collector.h"
#include "collect/pc_sampling/pc_window.h"
#include "select/collectives.h"

/* A sampler changes only behind the closed launch barrier, so a launch can read it freely. */
typedef struct gp_pc_device {
    gp_pc_sampler sampler;
    gp_pc_window window;
    unsigned lengthenings; /* of its interval, one after each overflow */
    atomic_bool is_broken; /* it gives no more samples until it is opened again */
    atomic_bool is_refused;
    atomic_bool has_worked;
} gp_pc_device;

typedef struct gp_pc_collector {
    const gp_collector_spec *spec;
    gp_pc_device devices[GP_MAX_DEVICES];

    pthread_mutex_t sampler_lock; /* for calls to the samplers, and for the next three */
    pthread_cond_t wake;
    pthread_t reader;
    bool has_reader;

    pthread_mutex_t lock; /* for the windows, and the next two */
    gp_pc_codes codes;
    gp_pc_profile live;

    /* Only the thread that cuts uses these. */
    gp_pc_profile last_cut;
    gp_pc_profile earlier;
    uint64_t start_ns; /* of the first report */

    /* With source_counts. */
    gp_collectives *collectives;
    atomic_bool cannot_count;
    bool has_counted;      /* behind the closed barrier */
    gp_pc_kernel *counted; /* from `before` to `after`, behind the closed barrier */
} gp_pc_collector;

/*
 * Those with a result are false if they cannot be done now. All but the first need the barrier
 * closed, and the device idle.
 */

/* Adds what CUPTI has decoded to `live`. */
void gp_pc_device_read(gp_pc_collector *collector, gp_pc_device *device);

bool gp_pc_device_open(gp_pc_collector *collector, gp_pc_device *device, const gp_context *context,
                       gp_refusal *refusal);
bool gp_pc_device_start(gp_pc_collector *collector, gp_pc_device *device, gp_refusal *refusal);

/* These read all its samples first. They do nothing where there is nothing to do. */
void gp_pc_device_stop(gp_pc_collector *collector, gp_pc_device *device);
void gp_pc_device_close(gp_pc_collector *collector, gp_pc_device *device);

/* Whether this launch of a selected kernel is one to count. The caller has `lock`. */
bool gp_pc_counting_wants(gp_pc_collector *collector, const gp_pc_kernel *kernel,
                          const gp_call *call);

/* Whether it would be, but for the other shapes that were counted. The caller has `lock`. */
bool gp_pc_counting_has_no_room(const gp_pc_kernel *kernel, const gp_call *call);

/* Around a launch to count, which is then neither traced nor sampled. No other sampler is open. */
bool gp_pc_counting_begin(gp_pc_collector *collector, gp_pc_kernel *kernel, const gp_call *call);
void gp_pc_counting_finish(gp_pc_collector *collector, const gp_call *call);

#endif
