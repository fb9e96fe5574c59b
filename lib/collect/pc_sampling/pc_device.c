/* The sampler of one device, and its samples on their way into the profile. */
#include "collect/pc_sampling/pc_collector.h"

enum {
    /*
     * Periods are powers of 2, in cycles. At this one a kernel of 10 us that fills an H100 gets 300
     * samples. CUPTI decodes only about a fifth of what a busy H100 then gives, and its buffer
     * holds the rest for a second or two. After an overflow we go on at a period that it keeps up
     * with.
     */
    DEFAULT_PERIOD = 13,
    LENGTHENING = 3,
    SHORTEST_PERIOD = 5,
    LONGEST_PERIOD = 31,

    /* A sample takes 16 bytes. Starting takes 0.6 ms a MiB, and follows each counted launch. */
    BUFFER_BYTES = 512 << 20,
    COUNTING_BUFFER_BYTES = 64 << 20,
};

static unsigned period_of(const gp_pc_collector *self, const gp_pc_device *device)
{
    const gp_device *gpu = gp_device_get(device->window.device);
    double interval_ns = (double)self->spec->settings->sample_interval_ns;
    double period = gpu && gpu->clock_khz > 0 && interval_ns > 0
                        ? round(log2(interval_ns * gpu->clock_khz / 1e6))
                        : DEFAULT_PERIOD;

    return (unsigned)fmin(fmax(period, SHORTEST_PERIOD) + LENGTHENING * device->lengthenings,
                          LONGEST_PERIOD);
}

typedef struct reading {
    gp_pc_collector *collector;
    gp_pc_window *window;

    /* Those of one function come together. */
    const char *function;
    const gp_pc_code *owner;
} reading;

static void add_samples(void *data, const gp_pc_samples *samples)
{
    reading *self = data;
    gp_pc_profile *live = &self->collector->live;

    pthread_mutex_lock(&self->collector->lock);
    if (samples->function != self->function)
        self->owner = gp_pc_window_owner(self->window, samples);
    self->function = samples->function;

    gp_pc_sum sum = {self->owner, .offset = samples->offset};
    memcpy(sum.stalls, samples->stalls, sizeof sum.stalls);
    if (!sum.code)
        live->devices[self->window->device].unselected += gp_pc_samples_in(sum.stalls);
    else if (gp_pc_samples_in(sum.stalls))
        gp_pc_profile_add(live, &sum);
    pthread_mutex_unlock(&self->collector->lock);
}

static void read_locked(gp_pc_collector *self, gp_pc_device *device)
{
    reading state = {self, .window = &device->window};
    gp_pc_losses losses = {0};
    gp_cuda_error error;

    if (device->is_broken)
        return;

    gp_pc_reading result =
        gp_pc_sampler_read(&device->sampler, add_samples, &state, &losses, &error);
    pthread_mutex_lock(&self->lock);

    gpuprof_pc_sampling *totals = &self->live.devices[device->window.device];
    totals->interval_cycles = UINT64_C(1) << period_of(self, device);
    totals->non_user += losses.non_user;
    totals->dropped += losses.dropped;
    totals->overflows += result == GP_PC_OVERFLOWED;
    pthread_mutex_unlock(&self->lock);

    device->lengthenings += result == GP_PC_OVERFLOWED;
    device->is_broken = result != GP_PC_READ;
    if (result == GP_PC_FAILED) {
        gp_recorder_note_error(self->spec->recorder, &error);
        device->is_refused = true;
    }
}

void gp_pc_device_read(gp_pc_collector *collector, gp_pc_device *device)
{
    pthread_mutex_lock(&collector->sampler_lock);
    if (device->sampler.is_running)
        read_locked(collector, device);
    pthread_mutex_unlock(&collector->sampler_lock);
}

bool gp_pc_device_open(gp_pc_collector *collector, gp_pc_device *device, const gp_context *context,
                       gp_refusal *refusal)
{
    size_t bytes = collector->spec->settings->source_counts ? COUNTING_BUFFER_BYTES : BUFFER_BYTES;

    pthread_mutex_lock(&collector->sampler_lock);
    device->is_broken = false;
    device->is_refused = !gp_pc_sampler_open(&device->sampler, context,
                                             period_of(collector, device), bytes, &refusal->error);
    pthread_mutex_unlock(&collector->sampler_lock);

    /* A module that CUPTI shows us before it has a sampler never gets samples. */
    if (!device->is_refused)
        gp_hooks_hear_modules(GP_MODULES_LAUNCHED);
    return !device->is_refused;
}

bool gp_pc_device_start(gp_pc_collector *collector, gp_pc_device *device, gp_refusal *refusal)
{
    pthread_mutex_lock(&collector->sampler_lock);
    pthread_mutex_lock(&collector->lock);
    gp_pc_window_begin(&device->window);
    pthread_mutex_unlock(&collector->lock);

    device->is_refused = !gp_pc_sampler_start(&device->sampler, &refusal->error);
    if (device->is_refused)
        gp_pc_sampler_close(&device->sampler);
    else
        device->has_worked = true;
    pthread_mutex_unlock(&collector->sampler_lock);
    return !device->is_refused;
}

void gp_pc_device_stop(gp_pc_collector *collector, gp_pc_device *device)
{
    gp_cuda_error error;

    pthread_mutex_lock(&collector->sampler_lock);
    if (device->sampler.is_running) {
        if (!gp_pc_sampler_stop(&device->sampler, &error))
            gp_recorder_note_error(collector->spec->recorder, &error);
        read_locked(collector, device);
    }
    pthread_mutex_unlock(&collector->sampler_lock);
}

void gp_pc_device_close(gp_pc_collector *collector, gp_pc_device *device)
{
    gp_pc_device_stop(collector, device);
    pthread_mutex_lock(&collector->sampler_lock);
    gp_pc_sampler_close(&device->sampler);
    pthread_mutex_unlock(&collector->sampler_lock);
}
