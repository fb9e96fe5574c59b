#include "collect/pc_sampling/pc_causes.h"

static const gpuprof_stall stall_of[GP_AWAITED_KINDS] = {
    [GP_AWAITS_LONG_SCOREBOARD] = GPUPROF_STALL_LONG_SCOREBOARD,
    [GP_AWAITS_SHORT_SCOREBOARD] = GPUPROF_STALL_SHORT_SCOREBOARD,
    [GP_AWAITS_STORES] = GPUPROF_STALL_DRAIN,
    [GP_AWAITS_BARRIER] = GPUPROF_STALL_BARRIER,
};

typedef struct slot {
    size_t instruction; /* its index plus 1, or 0 */
    double frequency;   /* in proportion to how often it runs */
} slot;

typedef struct function {
    gp_pc_instructions *instructions;
    const gp_pc_code *code;
    gp_blame blame;
    slot *slots; /* one for each instruction of the code */
    size_t count;
} function;

static gp_pc_instruction *instruction_in(const function *self, const slot *place)
{
    return place->instruction ? &self->instructions->items[place->instruction - 1] : NULL;
}

/* Issuing and the fixed wait after it take the same time at each run, as other stalls do not. */
static void estimate_frequencies(const function *self)
{
    for (size_t first = 0, end; first < self->count; first = end) {
        double samples = 0;

        end = gp_blame_end_of_block(&self->blame, (uint32_t)first * GP_INSTRUCTION_BYTES) /
              GP_INSTRUCTION_BYTES;
        for (size_t i = first; i < end; i++) {
            const gp_pc_instruction *each = instruction_in(self, &self->slots[i]);

            if (each)
                samples += (double)(each->sum.stalls[GPUPROF_STALL_SELECTED] +
                                    each->sum.stalls[GPUPROF_STALL_WAIT]);
        }
        for (size_t i = first; i < end; i++)
            self->slots[i].frequency = samples / (double)(end - first);
    }
}

static double traffic_of(const function *self, const slot *culprit)
{
    const gp_pc_instruction *known = instruction_in(self, culprit);
    gp_source_counts counts = known ? known->sum.counts : (gp_source_counts){0};

    return (double)GP_MAX(counts.sectors + counts.shared_wavefronts + counts.local_sectors,
                          counts.instructions_executed);
}

static double frequency_of(const function *self, const slot *culprit)
{
    (void)self;
    return culprit->frequency;
}

static double one(const function *self, const slot *culprit)
{
    (void)self, (void)culprit;
    return 1;
}

/* By the best measure that they have. Returns the sum of the weights. */
static double weigh(const function *self, const gp_culprits *culprits, double *weights)
{
    static double (*const measures[])(const function *, const slot *) = {traffic_of, frequency_of,
                                                                         one};
    double total = 0;

    for (size_t measure = 0; measure < GP_COUNT_OF(measures) && total <= 0; measure++) {
        for (size_t i = 0; i < culprits->count; i++) {
            weights[i] =
                measures[measure](self, &self->slots[culprits->offsets[i] / GP_INSTRUCTION_BYTES]);
            total += weights[i];
        }
    }
    return total;
}

/* Adds the instruction if it has no row yet. NULL when out of memory. */
static gp_pc_instruction *blame(const function *self, uint32_t offset, gpuprof_stall stall,
                                uint64_t samples)
{
    slot *place = &self->slots[offset / GP_INSTRUCTION_BYTES];

    if (!place->instruction) {
        if (!gp_array_push(self->instructions,
                           (gp_pc_instruction){.sum = {self->code, .offset = offset}}))
            return NULL;
        place->instruction = self->instructions->count;
    }

    gp_pc_instruction *culprit = instruction_in(self, place);
    culprit->caused[stall] += samples;
    culprit->blamed_samples += samples;
    return culprit;
}

/* Deals out whole samples by weight, so that none is lost to rounding. */
typedef struct dealer {
    uint64_t samples;
    double total_weight;
    double dealt_weight;
    uint64_t dealt;
} dealer;

static uint64_t deal(dealer *self, double weight)
{
    uint64_t before = self->dealt;

    self->dealt_weight += weight;

    double due = round(self->dealt_weight / self->total_weight * (double)self->samples);
    self->dealt = GP_MIN((uint64_t)due, self->samples);
    return self->dealt - before;
}

static bool share_out(function *self, size_t waiter, gp_awaited awaited)
{
    gpuprof_stall stall = stall_of[awaited];
    dealer waits = {.samples = self->instructions->items[waiter].sum.stalls[stall]};

    if (!waits.samples)
        return true;

    gp_culprits culprits =
        gp_blame_find(&self->blame, self->instructions->items[waiter].sum.offset, awaited);
    double weights[GP_MOST_CULPRITS] = {0};
    waits.total_weight = weigh(self, &culprits, weights);
    for (size_t i = 0; i < culprits.count; i++) {
        uint64_t part = deal(&waits, weights[i]);
        const gp_pc_instruction *culprit =
            part ? blame(self, culprits.offsets[i], stall, part) : NULL;
        gp_pc_instruction *waiting = &self->instructions->items[waiter];

        if (part && !culprit)
            return false;
        waiting->caused[stall] -= part;
        if (part > waiting->most_moved) {
            waiting->most_moved = part;
            waiting->waits_for = (size_t)(culprit - self->instructions->items);
        }
    }
    return true;
}

static gp_mio_use mio_use_at(const function *self, size_t index)
{
    return gp_blame_mio_use(&self->blame, (uint32_t)index * GP_INSTRUCTION_BYTES);
}

/*
 * A queue that shared memory keeps full throttles whatever comes next, in any warp. So those stalls
 * go to all that use the queue: by their wavefronts if these were counted, and otherwise by how
 * often they run. Then shared accesses keep their own, as the best sign of which have conflicts.
 */
static bool share_out_mio(const function *self)
{
    const gpuprof_stall stall = GPUPROF_STALL_MIO_THROTTLE;
    double traffic = 0;
    double frequency = 0;
    bool has_shared = false;

    for (size_t i = 0; i < self->count; i++) {
        has_shared |= mio_use_at(self, i) == GP_MIO_SHARED;
        traffic += mio_use_at(self, i) ? traffic_of(self, &self->slots[i]) : 0;
        frequency += mio_use_at(self, i) ? self->slots[i].frequency : 0;
    }

    dealer throttled = {.total_weight = traffic > 0 ? traffic : frequency};
    for (size_t i = 0; has_shared && throttled.total_weight > 0 && i < self->count; i++) {
        gp_pc_instruction *each = instruction_in(self, &self->slots[i]);

        if (each && (traffic > 0 || mio_use_at(self, i) != GP_MIO_SHARED)) {
            throttled.samples += each->caused[stall];
            each->caused[stall] = 0;
        }
    }
    for (size_t i = 0; throttled.samples && i < self->count; i++) {
        double weight = traffic > 0 ? traffic_of(self, &self->slots[i]) : self->slots[i].frequency;
        uint64_t part = mio_use_at(self, i) ? deal(&throttled, weight) : 0;

        if (part && !blame(self, (uint32_t)i * GP_INSTRUCTION_BYTES, stall, part))
            return false;
    }
    return true;
}

bool gp_pc_causes_find(gp_pc_instructions *instructions, size_t first, const gp_pc_code *code,
                       int architecture)
{
    function self = {instructions, code, .count = code->instructions.size / GP_INSTRUCTION_BYTES};
    size_t end = instructions->count;

    self.slots = calloc(self.count + 1, sizeof *self.slots);
    bool works = gp_blame_open(&self.blame, code->instructions, architecture) && self.slots;
    for (size_t i = first; works && i < end; i++) {
        gp_pc_instruction *each = &instructions->items[i];

        memcpy(each->caused, each->sum.stalls, sizeof each->caused);
        self.slots[GP_MIN(each->sum.offset / GP_INSTRUCTION_BYTES, self.count)].instruction = i + 1;
    }
    if (works)
        estimate_frequencies(&self);
    for (size_t i = first; i < end; i++) {
        for (gp_awaited awaited = 0; works && awaited < GP_AWAITED_KINDS; awaited++)
            works = share_out(&self, i, awaited);
    }
    works = works && share_out_mio(&self);
    for (size_t i = first; works && i < instructions->count; i++) {
        gp_looped_load loop;

        if (gp_blame_find_loop(&self.blame, instructions->items[i].sum.offset, &loop))
            instructions->items[i].loop = loop;
    }
    gp_blame_close(&self.blame);
    free(self.slots);
    return works;
}
