#include "collect/trace/expected.h"

enum {
    RING_SIZE = 1 << 17,
    MOST_OVERDUE = 1 << 17, /* a copy of no bytes never gets a record */
};

/* A value of `calls`. A library's call may make several launches under one correlation. */
typedef union expectation {
    uint64_t number;
    struct {
        uint32_t issue; /* its place in `issues`, plus 1 */
        uint16_t kernels;
        bool is_open_ended : 1;
        bool is_overdue : 1;
        bool has_record : 1;
        bool is_awaited : 1;
    };
} expectation;

static uint64_t key_of(uint32_t correlation)
{
    return (uint64_t)correlation + 1;
}

static void update(gp_expected *self, uint32_t correlation, gp_map_value *value, expectation call)
{
    if (call.kernels || call.is_open_ended) {
        value->number = call.number;
        return;
    }
    self->issues.items[call.issue - 1].origin = self->free_issue;
    self->free_issue = call.issue;
    gp_map_remove(&self->calls, key_of(correlation));
}

/* A place in `issues`, plus 1; or 0 when out of memory. */
static uint32_t take_free_issue(gp_expected *self)
{
    uint32_t place = self->free_issue;

    if (!place)
        return gp_array_extend(&self->issues, 1) ? (uint32_t)self->issues.count : 0;
    self->free_issue = self->issues.items[place - 1].origin;
    return place;
}

static void leave_ring(gp_expected *self, uint32_t correlation)
{
    gp_map_value *value = gp_map_find(&self->calls, key_of(correlation));
    expectation call = {value ? value->number : 0};

    if (!call.is_open_ended || call.is_overdue)
        return;
    call.is_open_ended = call.is_overdue = !call.has_record && self->overdue < MOST_OVERDUE;
    if (call.is_overdue)
        self->overdue++;
    else if (!self->latest_forgotten ||
             !gp_correlation_is_up_to(correlation, self->latest_forgotten))
        self->latest_forgotten = correlation;
    update(self, correlation, value, call);
}

static void enter_ring(gp_expected *self, uint32_t correlation)
{
    if (self->open_ended.count < RING_SIZE) {
        (void)gp_array_push(&self->open_ended, correlation);
        return;
    }

    uint32_t *oldest = &self->open_ended.items[self->ring_turns++ % RING_SIZE];
    leave_ring(self, *oldest);
    *oldest = correlation;
}

bool gp_expected_add(gp_expected *expected, const gp_expected_call *call)
{
    if (call->work != GP_WORK_KERNEL)
        enter_ring(expected, call->correlation);

    gp_map_value *value = gp_map_insert(&expected->calls, key_of(call->correlation));
    if (!value)
        return false;

    expectation known = {value->number};
    if (!known.issue && !(known.issue = take_free_issue(expected))) {
        gp_map_remove(&expected->calls, key_of(call->correlation));
        return false;
    }
    expected->issues.items[known.issue - 1] = call->issue;
    known.kernels += call->work == GP_WORK_KERNEL;
    known.is_open_ended |= call->work != GP_WORK_KERNEL;
    known.is_awaited |= call->is_awaited;
    value->number = known.number;
    return true;
}

void gp_expected_cancel(gp_expected *expected, uint32_t correlation)
{
    gp_map_value *value = gp_map_find(&expected->calls, key_of(correlation));
    if (!value)
        return;

    expectation call = {value->number};
    call.kernels -= call.kernels > 0;
    call.is_awaited &= call.kernels > 0;
    update(expected, correlation, value, call);
}

bool gp_expected_take(gp_expected *expected, uint32_t correlation, bool is_kernel, gp_issue *issue)
{
    gp_map_value *value = gp_map_find(&expected->calls, key_of(correlation));
    if (!value)
        return false;

    expectation call = {value->number};
    bool was_overdue = call.is_overdue;
    *issue = expected->issues.items[call.issue - 1];
    call.kernels -= is_kernel && call.kernels;
    call.has_record = true;
    call.is_overdue = false;
    update(expected, correlation, value, call);

    /* More of its records may follow. */
    if (was_overdue) {
        expected->overdue--;
        enter_ring(expected, correlation);
    }
    return true;
}

bool gp_expected_may_have_forgotten(const gp_expected *expected, uint32_t correlation)
{
    return expected->latest_forgotten &&
           gp_correlation_is_up_to(correlation, expected->latest_forgotten);
}

uint64_t gp_expected_count_kernels(const gp_expected *expected)
{
    uint64_t count = 0;

    for (size_t i = 0; i < expected->calls.capacity; i++) {
        if (expected->calls.slots[i].key)
            count += (expectation){expected->calls.slots[i].value.number}.kernels;
    }
    return count;
}

gp_undelivered gp_expected_count_awaited(const gp_expected *expected, uint32_t after, uint32_t last)
{
    gp_undelivered count = {0};

    for (size_t i = 0; i < expected->calls.capacity; i++) {
        const gp_map_slot *slot = &expected->calls.slots[i];
        uint32_t correlation = (uint32_t)(slot->key - 1);
        expectation call = {slot->value.number};

        if (!slot->key || !call.is_awaited || !gp_correlation_is_up_to(correlation, last) ||
            (after && gp_correlation_is_up_to(correlation, after)))
            continue;
        count.kernels += call.kernels;
        count.open_ended += !call.kernels && !call.has_record;
    }
    return count;
}

void gp_expected_clear(gp_expected *expected)
{
    gp_map_clear(&expected->calls);
    gp_array_clear(&expected->issues);
    gp_array_clear(&expected->open_ended);
    *expected = (gp_expected){0};
}
