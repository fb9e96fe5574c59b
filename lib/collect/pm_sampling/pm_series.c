#include "collect/pm_sampling/pm_series.h"

#include "base/spelling.h"

enum {
    TRACK_POINTS = 10000,
    SHORTEST_IN_INTERVALS = 2,
};

static const double least_coverage = 0.9;
static const double most_overlap = 0.05;

/* An idle GPU adds to few counters, so most of them go wholly to the work in a sample. */
typedef enum sharing {
    AMONG_KERNELS,
    AMONG_ALL_WORK, /* copy engines add to it too */
    BY_TIME,
} sharing;

static sharing sharing_of(const char *counter)
{
    static const char *const timed[] = {"cycles_elapsed", "time_duration", "sustained_active",
                                        ".ratio", "_rate."};
    static const char *const memory[] = {"dram", "lts__", "fbpa__", "pcie__", "nvl"};

    for (size_t i = 0; i < GP_COUNT_OF(timed); i++) {
        if (strstr(counter, timed[i]))
            return BY_TIME;
    }
    for (size_t i = 0; i < GP_COUNT_OF(memory); i++) {
        if (strstr(counter, memory[i]))
            return AMONG_ALL_WORK;
    }
    return AMONG_KERNELS;
}

bool gp_pm_series_init(gp_pm_series *series, const gp_plan *plan)
{
    const gp_words *counters = &gp_plan_counters(plan)->names;

    *series = (gp_pm_series){
        .plan = plan,
        .width = counters->count,
        .sharing = calloc(counters->count, sizeof *series->sharing),
        .values = calloc(counters->count, sizeof *series->values),
        .error_bounds = calloc(counters->count, sizeof *series->error_bounds),
    };
    for (size_t i = 0; series->sharing && i < counters->count; i++)
        series->sharing[i] = (uint8_t)sharing_of(counters->items[i]);
    return series->sharing && series->values && series->error_bounds;
}

void gp_pm_series_clear(gp_pm_series *series)
{
    free(series->sharing);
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

void gp_pm_series_add(gp_pm_series *series, uint64_t start_ns, uint64_t end_ns,
                      const double *values)
{
    gp_sample sample = {.start_ns = GP_MAX(start_ns, gp_pm_series_horizon(series)),
                        .end_ns = end_ns};

    if (!start_ns || sample.start_ns >= end_ns ||
        !gp_array_reserve(&series->amounts, series->width) ||
        !gp_array_push(&series->samples, sample))
        return;
    for (size_t i = 0; i < series->width; i++) {
        double scale = gp_plan_counter_adds(series->plan, i) ? 1 : length_of(&sample);

        /* A ratio of nothing, as in an idle sample, weighs nothing. */
        bool undefined = isnan(values[i]) && series->sharing[i] == BY_TIME;
        series->amounts.items[series->amounts.count++] = undefined ? 0 : (float)(values[i] * scale);
    }
}

/* Whether samples were lost between this one and the next. */
static bool is_before_gap(const gp_pm_series *self, size_t index)
{
    const gp_sample *sample = &self->samples.items[index];

    return index + 1 == self->samples.count ||
           (double)(sample[1].start_ns - sample->end_ns) > length_of(sample) / 2;
}

static float weighted_mean(float a, uint64_t a_ns, float b, uint64_t b_ns)
{
    return a_ns + b_ns ? (a * (float)a_ns + b * (float)b_ns) / (float)(a_ns + b_ns) : 0;
}

static void merge_samples(gp_sample *sample, const gp_sample *next)
{
    sample->given_of_kernels = weighted_mean(sample->given_of_kernels, sample->kernel_ns,
                                             next->given_of_kernels, next->kernel_ns);
    sample->given_of_work =
        weighted_mean(sample->given_of_work, sample->work_ns, next->given_of_work, next->work_ns);
    sample->end_ns = next->end_ns;
    sample->kernel_ns += next->kernel_ns;
    sample->work_ns += next->work_ns;
}

void gp_pm_series_coarsen(gp_pm_series *series)
{
    gp_sample *rows = series->samples.items;
    size_t kept = 0;

    for (size_t i = 0; i < series->samples.count; i++, kept++) {
        bool merges = i < series->samples.count / 2 && !is_before_gap(series, i);

        rows[kept] = rows[i];
        memmove(amounts_of(series, kept), amounts_of(series, i), series->width * sizeof(float));
        if (!merges)
            continue;
        i++;
        merge_samples(&rows[kept], &rows[i]);
        for (size_t counter = 0; counter < series->width; counter++)
            amounts_of(series, kept)[counter] += amounts_of(series, i)[counter];
    }
    series->samples.count = kept;
    series->amounts.count = kept * series->width;
}

static size_t first_ending_after(const gp_pm_series *self, uint64_t time_ns)
{
    size_t low = 0;

    for (size_t high = self->samples.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->samples.items[middle].end_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* How long the work ran in a sample that ends after it starts. 0 once the samples are past it. */
static uint64_t time_in(const gp_pm_series *self, size_t index, uint64_t start_ns, uint64_t end_ns)
{
    if (index == self->samples.count || self->samples.items[index].start_ns >= end_ns)
        return 0;

    const gp_sample *sample = &self->samples.items[index];
    return GP_MIN(sample->end_ns, end_ns) - GP_MAX(sample->start_ns, start_ns);
}

void gp_pm_series_mark(gp_pm_series *series, uint64_t start_ns, uint64_t end_ns, bool is_kernel)
{
    uint64_t time;

    for (size_t i = first_ending_after(series, start_ns);
         (time = time_in(series, i, start_ns, end_ns)); i++) {
        series->samples.items[i].kernel_ns += is_kernel ? time : 0;
        series->samples.items[i].work_ns += time;
    }
}

/* No sample is given away more than once, even if its work is marked after shares were taken. */
static double give(float *given, double time, uint64_t all_ns)
{
    double share = fmin(time / fmax(time, (double)all_ns), fmax(1 - (double)*given, 0));

    *given += (float)share;
    return share;
}

/* Of a sample that others ran in too, the kernel's true part is anything from none to all. */
static void take_share(gp_pm_series *self, size_t index, double time)
{
    gp_sample *sample = &self->samples.items[index];
    const double shares[] = {
        [AMONG_KERNELS] = give(&sample->given_of_kernels, time, sample->kernel_ns),
        [AMONG_ALL_WORK] = give(&sample->given_of_work, time, sample->work_ns),
        [BY_TIME] = time / length_of(sample),
    };

    for (size_t i = 0; i < self->width; i++) {
        double amount = (double)amounts_of(self, index)[i];
        double share = shares[self->sharing[i]];

        self->values[i] += share * amount;
        if (share < 1)
            self->error_bounds[i] += fmax(share, 1 - share) * amount;
    }
}

static void forget_reading(gp_pm_series *self)
{
    memset(self->values, 0, self->width * sizeof *self->values);
    memset(self->error_bounds, 0, self->width * sizeof *self->error_bounds);
}

/* Turns the amounts of `covered` nanoseconds into the values for `duration`. */
static void scale_reading(gp_pm_series *self, double covered, double duration)
{
    for (size_t i = 0; i < self->width; i++) {
        double scale = (gp_plan_counter_adds(self->plan, i) ? duration : 1) / covered;
        self->values[i] *= scale;
        self->error_bounds[i] *= scale;
    }
}

bool gp_pm_series_estimate(gp_pm_series *series, uint64_t start_ns, uint64_t end_ns,
                           gp_reading *reading)
{
    double duration = (double)(end_ns - start_ns);
    double covered = 0;
    double overlapped = 0;
    double interval = 0;
    uint64_t time;

    forget_reading(series);
    for (size_t i = first_ending_after(series, start_ns);
         (time = time_in(series, i, start_ns, end_ns)); i++) {
        const gp_sample *sample = &series->samples.items[i];

        take_share(series, i, (double)time);
        covered += (double)time;
        overlapped += (double)time * fmax((double)sample->work_ns / length_of(sample) - 1, 0);
        interval = fmax(interval, length_of(sample));
    }
    if (covered == 0 || covered < least_coverage * duration)
        return false;

    /* The edges of a kernel are uncertain by an interval even when it runs alone. */
    double least_error = fmin(interval / duration, 1) + (duration - covered) / duration;
    for (size_t i = 0; i < series->width; i++)
        series->error_bounds[i] = fmax(series->error_bounds[i], series->values[i] * least_error);
    scale_reading(series, covered, duration);

    reading->counters = series->values;
    reading->error_bounds = series->error_bounds;
    reading->quality = GPUPROF_QUALITY_ESTIMATED;
    reading->reason = overlapped > most_overlap * duration          ? GPUPROF_REASON_OVERLAP
                      : duration < SHORTEST_IN_INTERVALS * interval ? GPUPROF_REASON_TOO_SHORT
                                                                    : GPUPROF_REASON_NONE;
    return true;
}

void gp_pm_series_doubt(gp_pm_series *series, gp_reading *reading)
{
    for (size_t i = 0; i < series->width; i++)
        series->error_bounds[i] = fmax(series->error_bounds[i], series->values[i]);
    reading->reason = GPUPROF_REASON_OVERLAP;
}

/* Reads up to `most` samples from `*index` on as one, and steps past them. */
static gp_reading read_group(gp_pm_series *self, size_t *index, size_t most)
{
    double length = 0;

    forget_reading(self);
    do {
        for (size_t i = 0; i < self->width; i++)
            self->values[i] += (double)amounts_of(self, *index)[i];
        length += length_of(&self->samples.items[*index]);
    } while (!is_before_gap(self, (*index)++) && --most > 0);

    scale_reading(self, length, length);
    return (gp_reading){
        .counters = self->values, .duration_ns = length, .quality = GPUPROF_QUALITY_ESTIMATED};
}

static bool add_points(gp_pm_series *self, const gp_device *device, uint64_t report_start_ns,
                       const gpuprof_report *report, gp_track *tracks, gp_term *terms)
{
    size_t first = first_ending_after(self, report_start_ns);
    size_t group = (self->samples.count - first) / TRACK_POINTS + 1;
    const gp_sample *rows = self->samples.items;

    for (size_t index = first; index < self->samples.count;) {
        uint64_t start_ns = GP_MAX(rows[index].start_ns, report_start_ns) - report_start_ns;
        gp_reading reading = read_group(self, &index, group);
        gp_point gap = {rows[index - 1].end_ns - report_start_ns, NAN};

        reading.device = device;
        gp_plan_derive(self->plan, &reading, terms);
        for (size_t column = GP_DURATION + 1; column < report->metrics.count; column++) {
            bool adds = report->metrics.items[column].rollup == GPUPROF_ROLLUP_SUM;
            gp_point point = {start_ns,
                              terms[column].value.value * (adds ? 1e9 / reading.duration_ns : 1)};

            if (!gp_array_push(&tracks[column].points, point) ||
                (is_before_gap(self, index - 1) && !gp_array_push(&tracks[column].points, gap)))
                return false;
        }
    }
    return true;
}

/* Takes the points over if the track has any value. */
static bool keep_track(gpuprof_report *report, const gpuprof_metric *metric, gp_track *track)
{
    size_t first = 0;
    gp_text unit = {0};

    while (first < track->points.count && isnan(track->points.items[first].value))
        first++;
    if (first == track->points.count)
        return true;

    gp_text_printf(&unit, "%s%s", metric->unit, metric->rollup == GPUPROF_ROLLUP_SUM ? "/s" : "");
    track->name = metric->name;
    track->unit = gp_text_string(&unit);
    bool kept = !unit.failed && gp_report_keep(report, &track->unit) &&
                gp_array_push(&report->tracks, *track);
    if (kept)
        *track = (gp_track){0};
    gp_text_clear(&unit);
    return kept;
}

bool gp_pm_series_add_tracks(gp_pm_series *series, const gp_device *device,
                             uint64_t report_start_ns, gpuprof_report *report)
{
    size_t columns = report->metrics.count;
    gp_track *tracks = calloc(columns, sizeof *tracks);
    gp_term *terms = calloc(columns, sizeof *terms);
    bool added =
        tracks && terms && add_points(series, device, report_start_ns, report, tracks, terms);

    for (size_t column = 0; tracks && column < columns; column++) {
        tracks[column].device = device->ordinal;
        added = added && keep_track(report, &report->metrics.items[column], &tracks[column]);
        gp_array_clear(&tracks[column].points);
    }
    free(tracks);
    free(terms);
    return added;
}
