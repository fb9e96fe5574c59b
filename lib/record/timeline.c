#include "record/timeline.h"

/* Host calls arrive at once, and the work between them only with its records, so they need room. */
enum {
    MOST_WORK = 1 << 17,
    MOST_HOST = 1 << 18,
};

static int compare_work(const void *a, const void *b)
{
    return GP_COMPARE(((const gp_work_interval *)a)->start_ns,
                      ((const gp_work_interval *)b)->start_ns);
}

static int compare_host(const void *a, const void *b)
{
    return GP_COMPARE(((const gp_host_interval *)a)->start_ns,
                      ((const gp_host_interval *)b)->start_ns);
}

void gp_timeline_sort(gp_timeline *timeline)
{
    gp_array_sort(&timeline->work, compare_work);
    gp_array_sort(&timeline->host, compare_host);
}

gp_window gp_timeline_window(const gp_timeline *timeline, uint64_t end_ns)
{
    uint64_t closes_ns = GP_MIN(timeline->window.closes_ns, end_ns);
    uint64_t opens_ns = GP_MAX(timeline->window.opens_ns, timeline->start_ns);

    return (gp_window){GP_MIN(opens_ns, closes_ns), closes_ns};
}

/* Adds the time that is not yet settled, up to `end_ns`, to the accounts. */
static void account_for(const gp_timeline *self, uint64_t end_ns, uint64_t calls_until_ns,
                        gp_time_accounts *accounts)
{
    gp_intervals intervals = {self->work.items, self->work.count, self->host.items,
                              self->host.count};
    gp_window window = gp_timeline_window(self, end_ns);
    uint64_t from_ns = GP_MAX(window.opens_ns, self->settled_ns);

    for (size_t device = 0; from_ns < window.closes_ns && device < accounts->count; device++) {
        accounts->items[device].lead.ours_ns += self->lost_lead_ns;
        if (accounts->items[device].has_work)
            gp_time_account_add(&accounts->items[device], (uint8_t)device, &intervals, from_ns,
                                window.closes_ns, calls_until_ns);
    }
}

/* Call it on a sorted timeline. */
static void settle(gp_timeline *self, uint64_t until_ns)
{
    size_t work_kept = 0;
    size_t host_kept = 0;

    account_for(self, until_ns, until_ns, &self->accounts);
    self->settled_ns = GP_MAX(self->settled_ns, until_ns);
    self->lost_lead_ns = 0;
    for (size_t i = 0; i < self->work.count; i++) {
        if (self->work.items[i].start_ns >= until_ns)
            self->work.items[work_kept++] = self->work.items[i];
    }
    for (size_t i = 0; i < self->host.count; i++) {
        if (self->host.items[i].end_ns > until_ns)
            self->host.items[host_kept++] = self->host.items[i];
    }
    self->work.count = work_kept;
    self->host.count = host_kept;
}

/* Settles the older half of a list that is full. */
static void make_room(gp_timeline *self)
{
    if (self->work.count < MOST_WORK && self->host.count < MOST_HOST)
        return;
    gp_timeline_sort(self);
    if (self->work.count >= MOST_WORK)
        settle(self, self->work.items[self->work.count - MOST_WORK / 2].start_ns + 1);
    if (self->host.count >= MOST_HOST)
        settle(self, self->host.items[self->host.count - MOST_HOST / 2].end_ns);
}

static bool push_work(gp_timeline *self, const gp_work_interval *work)
{
    if (!gp_array_fill(&self->accounts, (size_t)work->device + 1))
        return false;

    gp_time_account *account = &self->accounts.items[work->device];
    account->has_work = true;
    account->latest_end_ns = GP_MAX(account->latest_end_ns, work->end_ns);
    if (work->start_ns < self->settled_ns)
        self->late_ns += GP_MIN(work->end_ns, self->settled_ns) - work->start_ns;
    return gp_array_push(&self->work, *work);
}

void gp_timeline_add_work(gp_timeline *timeline, const gp_work_interval *work)
{
    if (push_work(timeline, work))
        make_room(timeline);
}

void gp_timeline_add_host(gp_timeline *timeline, const gp_host_interval *interval)
{
    if (gp_array_push(&timeline->host, *interval))
        make_room(timeline);
}

void gp_timeline_reserve(gp_timeline *timeline, size_t work_count)
{
    (void)gp_array_reserve(&timeline->work, GP_MIN(work_count, MOST_WORK - timeline->work.count));
}

void gp_timeline_follow(gp_timeline *timeline, const gp_timeline *earlier)
{
    timeline->window = earlier->window;
    for (size_t device = 0; device < earlier->accounts.count; device++) {
        uint64_t end_ns = earlier->accounts.items[device].latest_end_ns;

        if (end_ns > timeline->start_ns && gp_array_fill(&timeline->accounts, device + 1))
            timeline->accounts.items[device] = (gp_time_account){
                .has_work = true, .latest_end_ns = end_ns, .busy_until_ns = end_ns};
    }
}

static bool merge_accounts(gp_time_accounts *accounts, const gp_time_accounts *later)
{
    if (!gp_array_fill(accounts, later->count))
        return false;
    for (size_t device = 0; device < later->count; device++)
        gp_time_account_merge(&accounts->items[device], &later->items[device]);
    return true;
}

void gp_timeline_merge(gp_timeline *timeline, const gp_timeline *later)
{
    timeline->window = later->window;
    if (later->settled_ns) {
        settle(timeline, later->start_ns);
        (void)merge_accounts(&timeline->accounts, &later->accounts);
        timeline->settled_ns = later->settled_ns;
    }
    timeline->late_ns += later->late_ns;
    timeline->left_out_ns += later->left_out_ns;
    for (size_t i = 0; i < later->work.count; i++)
        (void)push_work(timeline, &later->work.items[i]);
    (void)gp_array_append(&timeline->host, later->host.items, later->host.count);
    make_room(timeline);
    gp_timeline_sort(timeline);
}

void gp_timeline_leave_out(gp_timeline *timeline, uint64_t from_ns, uint64_t until_ns)
{
    gp_timeline_sort(timeline);
    settle(timeline, from_ns);
    timeline->settled_ns = until_ns;
    if (timeline->window.opens_ns <= from_ns && timeline->window.closes_ns > from_ns)
        timeline->left_out_ns += until_ns - from_ns;
    for (size_t device = 0; device < timeline->accounts.count; device++) {
        gp_time_account *account = &timeline->accounts.items[device];

        account->since_kernel =
            (gp_long_gaps){.ours_ns = account->since_kernel.ours_ns +
                                      account->since_kernel.total_ns + (until_ns - from_ns)};
        account->lead = (gp_lost_lead){0};
    }
}

bool gp_timeline_account(const gp_timeline *timeline, uint64_t end_ns, gp_time_accounts *accounts)
{
    if (!gp_array_fill(accounts, 1) || !merge_accounts(accounts, &timeline->accounts))
        return false;

    /* With no work at all, the time is the first device's. */
    accounts->items[0].has_work |= timeline->accounts.count == 0;
    account_for(timeline, end_ns, UINT64_MAX, accounts);
    return true;
}

void gp_time_accounts_clear(gp_time_accounts *accounts)
{
    for (size_t device = 0; device < accounts->count; device++)
        gp_time_account_clear(&accounts->items[device]);
    gp_array_clear(accounts);
}

void gp_timeline_clear(gp_timeline *timeline)
{
    gp_array_clear(&timeline->work);
    gp_array_clear(&timeline->host);
    gp_time_accounts_clear(&timeline->accounts);
}
