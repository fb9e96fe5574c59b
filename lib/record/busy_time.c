#include "record/busy_time.h"

enum {
    MOST_PERIODS = 1 << 15
};

static bool runs_into(const gp_busy_period *earlier, const gp_busy_period *next)
{
    return earlier->start_ns <= next->start_ns && next->start_ns < earlier->end_ns + GP_LONG_GAP_NS;
}

static void join(gp_busy_period *period, const gp_busy_period *next)
{
    period->end_ns = GP_MAX(period->end_ns, next->end_ns);
    period->work_ns += next->work_ns;
    period->paused_ns += next->paused_ns;
    period->synchronized_ns = GP_MAX(period->synchronized_ns, next->synchronized_ns);
    if (next->first_work_ns < period->first_work_ns) {
        period->first_work_ns = next->first_work_ns;
        period->first_work = next->first_work;
    }
}

bool gp_busy_time_add(gp_busy_time *busy, const gp_busy_period *period)
{
    size_t count = busy->periods.count;

    if (period->first_work.kernel != GP_NO_KERNEL) {
        if (!busy->first_kernel_ns || period->start_ns < busy->first_kernel_ns)
            busy->first_kernel_ns = period->start_ns;
        busy->last_kernel_ns = GP_MAX(busy->last_kernel_ns, period->end_ns);
    }
    if (count == 0 || !runs_into(&busy->periods.items[count - 1], period))
        return gp_array_push(&busy->periods, *period);
    join(&busy->periods.items[count - 1], period);
    return true;
}

void gp_busy_time_synchronize(gp_busy_time *busy, uint64_t end_ns)
{
    if (busy->periods.count)
        busy->periods.items[busy->periods.count - 1].synchronized_ns = end_ns;
}

static void add_gaps(gp_gaps *gaps, const gp_gaps *more)
{
    gaps->count += more->count;
    gaps->total_ns += more->total_ns;
    gaps->ours_ns += more->ours_ns;
    if (more->longest_ns > gaps->longest_ns) {
        gaps->longest_ns = more->longest_ns;
        gaps->after_longest = more->after_longest;
    }
}

static uint64_t excess(uint64_t value, uint64_t over)
{
    return value > over ? value - over : 0;
}

/* The work that comes next, from a period on. A period may be nothing but a pause. */
static gp_work_id next_work(const gp_busy_time *self, size_t index)
{
    while (index + 1 < self->periods.count &&
           self->periods.items[index].first_work_ns == UINT64_MAX)
        index++;
    return self->periods.items[index].first_work;
}

/*
 * Adds the gaps between the first `count` periods to *gaps.
 *
 * While we pause the host, the GPU works off its queue. Left alone, the host would have been that
 * far ahead, and could have done other things with the GPU still busy. So as much of the later gaps
 * is ours too, until the program itself waits for the GPU. Returns how much of that lead is left.
 */
static uint64_t sum_gaps(const gp_busy_time *self, size_t count, gp_gaps *gaps)
{
    uint64_t lead_ns = 0;

    for (size_t i = 0; i < count; i++) {
        const gp_busy_period *period = &self->periods.items[i];
        uint64_t start_ns = GP_MAX(period->start_ns, self->first_kernel_ns);
        uint64_t length_ns = excess(GP_MIN(period->end_ns, self->last_kernel_ns), start_ns);
        uint64_t work_ns = GP_MIN(period->work_ns, length_ns);
        uint64_t host_ns = excess(length_ns, period->paused_ns);

        if (length_ns && i > 0 && period[-1].end_ns >= self->first_kernel_ns) {
            uint64_t gap_ns = period->start_ns - period[-1].end_ns;
            uint64_t ours_ns = GP_MIN(gap_ns, lead_ns);

            lead_ns -= ours_ns;
            gap_ns -= ours_ns;
            gaps->ours_ns += ours_ns;
            if (gap_ns >= GP_LONG_GAP_NS)
                add_gaps(gaps, &(gp_gaps){1, gap_ns, gap_ns,
                                          .after_longest = gap_ns > gaps->longest_ns
                                                               ? next_work(self, i)
                                                               : gaps->after_longest});
        }
        gaps->ours_ns += length_ns - GP_MAX(work_ns, host_ns);
        if (period->synchronized_ns)
            lead_ns =
                GP_MIN(excess(work_ns, host_ns), excess(period->end_ns, period->synchronized_ns));
        else
            lead_ns += excess(work_ns, host_ns);
    }
    return lead_ns;
}

/* Turns the older half of the periods into one that has the same lead, and keeps their gaps. */
static void fold(gp_busy_time *self)
{
    gp_busy_period *periods = self->periods.items;
    size_t half = self->periods.count / 2;

    periods[0].paused_ns = sum_gaps(self, half, &self->folded);
    periods[0].synchronized_ns = 0;
    periods[0].end_ns = periods[half - 1].end_ns;
    periods[0].work_ns = periods[0].end_ns - periods[0].start_ns;
    memmove(periods + 1, periods + half, (self->periods.count - half) * sizeof *periods);
    self->periods.count -= half - 1;
}

static int compare_periods(const void *a, const void *b)
{
    return GP_COMPARE(((const gp_busy_period *)a)->start_ns, ((const gp_busy_period *)b)->start_ns);
}

void gp_busy_time_tidy(gp_busy_time *busy)
{
    gp_busy_period *periods = busy->periods.items;
    size_t kept = 0;

    gp_array_sort(&busy->periods, compare_periods);
    for (size_t i = 0; i < busy->periods.count; i++) {
        if (kept && runs_into(&periods[kept - 1], &periods[i]))
            join(&periods[kept - 1], &periods[i]);
        else
            periods[kept++] = periods[i];
    }
    busy->periods.count = kept;
    while (busy->periods.count > MOST_PERIODS)
        fold(busy);
}

bool gp_busy_time_merge(gp_busy_time *busy, const gp_busy_time *other)
{
    if (!gp_array_append(&busy->periods, other->periods.items, other->periods.count))
        return false;
    add_gaps(&busy->folded, &other->folded);
    if (other->first_kernel_ns &&
        (!busy->first_kernel_ns || other->first_kernel_ns < busy->first_kernel_ns))
        busy->first_kernel_ns = other->first_kernel_ns;
    busy->last_kernel_ns = GP_MAX(busy->last_kernel_ns, other->last_kernel_ns);
    gp_busy_time_tidy(busy);
    return true;
}

gp_gaps gp_busy_time_gaps(const gp_busy_time *busy)
{
    gp_gaps gaps = busy->folded;

    sum_gaps(busy, busy->periods.count, &gaps);
    return gaps;
}

void gp_busy_time_clear(gp_busy_time *busy)
{
    gp_array_clear(&busy->periods);
}
