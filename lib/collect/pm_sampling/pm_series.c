#include "collect/pm_sampling/pm_series.h"

#include "estimate/sample_window.h"

#define SEVERAL_OWNERS UINT64_MAX

enum {
    USUAL_SAMPLES = 1 << 14,
    LONG_IN_INTERVALS = 8,
    MARGIN_NS = 15000, /* by which the times of work and samples may be out of step */
    EDGE_NS = 2000,    /* of a launch, whose events may lie outside its times */
};

static const double LEAST_OWN_SHARE = 0.9;
static const double BIAS_SHARE = 0.02; /* such as from writes that L2 holds back */

bool gp_pm_series_init(gp_pm_series *series, const gp_plan *plan, uint64_t interval_ns)
{
    const gp_words *names = &gp_plan_counters(plan)->names;

    *series = (gp_pm_series){
        .plan = plan,
        .width = names->count,
        .counters = calloc(names->count, sizeof *series->counters),
        .values = calloc(names->count, sizeof *series->values),
        .error_bounds = calloc(names->count, sizeof *series->error_bounds),
        .interval_ns = interval_ns,
    };
    for (size_t i = 0; series->counters && i < names->count; i++)
        series->counters[i] = gp_sampled_counter_of(names->items[i], gp_plan_counter_adds(plan, i));
    return series->counters && series->values && series->error_bounds;
}

void gp_pm_series_clear(gp_pm_series *series)
{
    free(series->counters);
    free(series->values);
    free(series->error_bounds);
    gp_array_clear(&series->samples);
    gp_array_clear(&series->amounts);
    *series = (gp_pm_series){0};
}

uint64_t gp_pm_series_horizon(const gp_pm_series *series)
{
    return series->samples.count ? series->samples.items[series->samples.count - 1].end_ns : 0;
}

static double length_of(const gp_sample *sample)
{
    return (double)(sample->end_ns - sample->start_ns);
}

static float *amounts_of(const gp_pm_series *self, size_t index)
{
    return &self->amounts.items[index * self->width];
}

bool gp_pm_series_add(gp_pm_series *series, gp_sample sample, const double *values)
{
    sample.start_ns = GP_MAX(sample.start_ns, gp_pm_series_horizon(series));
    if (sample.start_ns >= sample.end_ns || !gp_array_reserve(&series->amounts, series->width) ||
        !gp_array_push(&series->samples, sample))
        return false;
    for (size_t i = 0; i < series->width; i++) {
        double value = values[i];
        double scale = series->counters[i].adds ? 1 : length_of(&sample);

        /* A ratio of nothing, as in an idle sample, weighs nothing. */
        bool undefined = isnan(value) && series->counters[i].basis == GP_BASIS_STATE;
        series->amounts.items[series->amounts.count++] = undefined ? 0 : (float)(value * scale);
    }
    return true;
}

bool gp_pm_series_is_before_gap(const gp_pm_series *series, size_t index)
{
    const gp_sample *sample = &series->samples.items[index];

    return index + 1 == series->samples.count ||
           (double)(sample[1].start_ns - sample->end_ns) > length_of(sample) / 2;
}

static void add_owner(gp_sample *sample, uint64_t owner)
{
    if (owner && owner != sample->owner)
        sample->owner = sample->owner ? SEVERAL_OWNERS : owner;
}

size_t gp_pm_series_find(const gp_pm_series *series, uint64_t time_ns)
{
    size_t low = 0;

    for (size_t high = series->samples.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (series->samples.items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Samples are merged up to one length, so that the start of a long capture is no rougher than its
 * end. */
void gp_pm_series_coarsen(gp_pm_series *series, uint64_t time_ns)
{
    gp_sample *rows = series->samples.items;
    size_t old = gp_pm_series_find(series, time_ns);
    size_t kept = 0;

    if (old < USUAL_SAMPLES)
        return;

    uint64_t longest_ns = (rows[old - 1].end_ns - rows[0].start_ns) / (USUAL_SAMPLES / 4);
    for (size_t i = 0; i < series->samples.count; i++) {
        if (kept > 0 && i < old && rows[i].end_ns - rows[kept - 1].start_ns <= longest_ns &&
            rows[i].start_ns - rows[kept - 1].end_ns <= longest_ns / 8) {
            rows[kept - 1].end_ns = rows[i].end_ns;
            add_owner(&rows[kept - 1], rows[i].owner);
            for (size_t counter = 0; counter < series->width; counter++)
                amounts_of(series, kept - 1)[counter] += amounts_of(series, i)[counter];
        } else {
            memmove(amounts_of(series, kept), amounts_of(series, i), series->width * sizeof(float));
            rows[kept++] = rows[i];
        }
    }
    series->samples.count = kept;
    series->amounts.count = kept * series->width;
}

static uint64_t owner_of(const gp_record *work)
{
    return gp_hash(&work->start_ns, sizeof work->start_ns, work->stream);
}

/* The samples in and near the work. */
static gp_sample_range samples_near(const gp_pm_series *self, const gp_record *work)
{
    uint64_t margin_ns = GP_MIN(self->interval_ns, MARGIN_NS);
    gp_sample_range range = {.first = gp_pm_series_find(self, work->start_ns - margin_ns)};

    for (range.end = range.first;
         range.end < self->samples.count &&
         self->samples.items[range.end].start_ns < gp_record_end_ns(work) + margin_ns;)
        range.end++;
    return range;
}

static double time_in(const gp_sample *sample, const gp_record *work)
{
    uint64_t from_ns = GP_MAX(sample->start_ns, work->start_ns);
    uint64_t to_ns = GP_MIN(sample->end_ns, gp_record_end_ns(work));

    return to_ns > from_ns ? (double)(to_ns - from_ns) : 0;
}

bool gp_pm_series_mark(gp_pm_series *series, const gp_record *work)
{
    gp_sample_range range = samples_near(series, work);
    uint64_t owner = owner_of(work);

    for (size_t i = range.first; i < range.end; i++)
        add_owner(&series->samples.items[i], owner);
    return range.end < series->samples.count;
}

bool gp_pm_series_covers(const gp_pm_series *series, const gp_record *work)
{
    size_t first = gp_pm_series_find(series, work->start_ns);

    return first < series->samples.count &&
           series->samples.items[first].start_ns <= gp_record_end_ns(work);
}

static void forget_reading(gp_pm_series *self)
{
    memset(self->values, 0, self->width * sizeof *self->values);
}

/* Turns the amounts of `covered_ns` into the values for `duration_ns`. */
static void scale_reading(gp_pm_series *self, double covered_ns, double duration_ns)
{
    for (size_t i = 0; i < self->width; i++)
        self->values[i] *= (self->counters[i].adds ? duration_ns : 1) / covered_ns;
}

/* An idle GPU has no events, so all of a sample's are its owner's. Returns its time in those. */
static double add_own_samples(gp_pm_series *self, const gp_record *launch)
{
    gp_sample_range range = samples_near(self, launch);
    uint64_t owner = owner_of(launch);
    double own_ns = 0;

    for (size_t index = range.first; index < range.end; index++) {
        const gp_sample *sample = &self->samples.items[index];
        double ns = time_in(sample, launch);
        if (sample->owner != owner)
            continue;

        own_ns += ns;
        for (size_t i = 0; i < self->width; i++)
            self->values[i] +=
                (double)amounts_of(self, index)[i] *
                (self->counters[i].basis == GP_BASIS_STATE ? ns / length_of(sample) : 1);
    }
    return own_ns;
}

bool gp_pm_series_read_launch(gp_pm_series *series, const gp_record *launch, gp_reading *reading)
{
    double duration_ns = (double)launch->duration_ns;

    if (launch->duration_ns < LONG_IN_INTERVALS * series->interval_ns)
        return false;
    forget_reading(series);

    double own_ns = add_own_samples(series, launch);
    if (own_ns < LEAST_OWN_SHARE * duration_ns)
        return false;

    /* In the rest of its time it may have done nothing, or twice as much. */
    double unsure_share = (duration_ns - own_ns + EDGE_NS) / duration_ns + BIAS_SHARE;
    scale_reading(series, own_ns, duration_ns);
    for (size_t i = 0; i < series->width; i++)
        series->error_bounds[i] = series->values[i] * unsure_share;
    reading->counters = series->values;
    reading->error_bounds = series->error_bounds;
    reading->quality = GPUPROF_QUALITY_ESTIMATED;
    reading->reason = GPUPROF_REASON_NONE;
    return true;
}

gp_reading gp_pm_series_read_samples(gp_pm_series *series, size_t *index, size_t most)
{
    double length = 0;

    forget_reading(series);
    do {
        for (size_t i = 0; i < series->width; i++)
            series->values[i] += (double)amounts_of(series, *index)[i];
        length += length_of(&series->samples.items[*index]);
    } while (!gp_pm_series_is_before_gap(series, (*index)++) && --most > 0);

    scale_reading(series, length, length);
    return (gp_reading){
        .counters = series->values, .duration_ns = length, .quality = GPUPROF_QUALITY_ESTIMATED};
}
