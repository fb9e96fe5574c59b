/*
 * source_counts. A counted launch runs a patched kernel, whose time and stalls mean nothing. So the
 * first launch of each kernel and shape is counted, and the others are traced and sampled.
 */
#include "base/clock.h"
#include "base/watchdog.h"
#include "collect/pc_sampling/pc_collector.h"
#include "collect/trace/trace.h"
#include "cuda/activity.h"
#include "cuda/sass_counter.h"

static uint64_t hash_of(const gp_shape *shape)
{
    return gp_hash(shape->block, sizeof shape->block, gp_hash(shape->grid, sizeof shape->grid, 0));
}

/* Where the shape is noted, or would be. GP_MOST_COUNTED_SHAPES if there is no room. */
static size_t place_of(const gp_pc_kernel *kernel, uint64_t shape)
{
    size_t place = 0;

    while (place < GP_MOST_COUNTED_SHAPES && kernel->counted_shapes[place] &&
           kernel->counted_shapes[place] != shape)
        place++;
    return place;
}

bool gp_pc_counting_wants(gp_pc_collector *collector, const gp_pc_kernel *kernel,
                          const gp_call *call)
{
    if (!collector->collectives || collector->cannot_count)
        return false;

    size_t place = place_of(kernel, hash_of(&call->shape));
    return place < GP_MOST_COUNTED_SHAPES && !kernel->counted_shapes[place] &&
           !gp_collectives_include(collector->collectives, kernel->name);
}

bool gp_pc_counting_has_no_room(const gp_pc_kernel *kernel, const gp_call *call)
{
    return kernel->counted_shapes[GP_MOST_COUNTED_SHAPES - 1] &&
           place_of(kernel, hash_of(&call->shape)) == GP_MOST_COUNTED_SHAPES;
}

static void give_up(gp_pc_collector *self, const gp_cuda_error *error)
{
    gp_recorder_note_error(self->spec->recorder, error);
    self->cannot_count = true;
}

/* CUPTI turns tracing on only while no sampler is open. The next launch opens it again. */
static void resume_tracing(gp_pc_collector *self, const gp_call *call)
{
    gp_pc_device_close(self, &self->devices[call->context.device]);
    gp_activity_resume();
}

/* The sampler stays open meanwhile, so that the kernel's module can be sampled afterwards. */
bool gp_pc_counting_begin(gp_pc_collector *collector, gp_pc_kernel *kernel, const gp_call *call)
{
    gp_cuda_error error;

    gp_pc_device_stop(collector, &collector->devices[call->context.device]);
    gp_activity_suspend();
    if (gp_sass_counter_begin(&call->context, &error)) {
        collector->counted = kernel;
        return true;
    }
    give_up(collector, &error);
    resume_tracing(collector, call);
    return false;
}

typedef struct counting {
    gp_pc_collector *collector;
    gp_pc_device *device;
    bool has_counts;
} counting;

static void add_counts(void *data, const gp_sass_counts *counts)
{
    counting *self = data;
    gp_pc_collector *collector = self->collector;

    if (strcmp(counts->function, GP_EVICT_KERNEL) == 0)
        return;
    self->has_counts = true;
    pthread_mutex_lock(&collector->lock);

    gp_pc_sum sum = {gp_pc_window_code(&self->device->window, collector->counted, counts->function),
                     counts->offset, .counts = counts->counts};
    if (sum.code)
        gp_pc_profile_add(&collector->live, &sum);
    collector->live.is_out_of_memory |= !sum.code;
    pthread_mutex_unlock(&collector->lock);
}

/*
 * A shape that gave no counts is not tried again. CUPTI 13.5 never gives any, as copies are traced,
 * so if a later one than 13.0 begins that way, no more launches lose their time to it.
 */
static void note_counted(const counting *state, const gp_call *call)
{
    gp_pc_collector *self = state->collector;
    gp_pc_device *device = state->device;
    uint64_t shape = hash_of(&call->shape);

    pthread_mutex_lock(&self->lock);
    self->counted->counted_shapes[place_of(self->counted, shape)] = shape;

    const gp_pc_code *code = gp_pc_window_code(&device->window, self->counted, self->counted->name);
    if (code && state->has_counts)
        gp_pc_profile_count_launches(&self->live, code->index, 1);
    pthread_mutex_unlock(&self->lock);
    device->has_worked = true;

    self->has_counted |= state->has_counts;
    if (!self->has_counted && gp_cupti_library().version > 13000) {
        gp_recorder_tally(self->spec->recorder, GP_TALLY_PC_CUPTI_DOES_NOT_COUNT, 1);
        self->cannot_count = true;
    }
}

void gp_pc_counting_finish(gp_pc_collector *collector, const gp_call *call)
{
    counting state = {collector, &collector->devices[call->context.device], false};
    gp_wait wait = {.subject = call->symbol,
                    .text = "is being counted, which makes it up to 100 times slower and holds up "
                            "every other launch. If it waits for one of those, leave it out with "
                            "exclude_kernels.",
                    .patience_ns = 10 * GP_SECOND};
    gp_cuda_error error;

    gp_wait_begin(&wait);
    bool works = gp_sass_counter_finish(&call->context, add_counts, &state, &error);
    gp_wait_end(&wait);

    if (!works)
        give_up(collector, &error);
    else if (call->result == 0)
        note_counted(&state, call);
    if (call->result == 0)
        gp_tracer_add_patched(gp_trace_find_tracer(collector->spec), call);
    collector->counted = NULL;
    resume_tracing(collector, call);
}
