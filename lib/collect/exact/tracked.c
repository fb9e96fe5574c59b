#include "collect/exact/tracked.h"

#include "select/syntax.h"

/* Without the digits, since programs number their ranges: "batch 10", or "aten::mm, seq = 731". */
static uint64_t hash_path(const gp_range_node *range, uint64_t hash)
{
    for (; range; range = range->parent) {
        for (const char *rest = range->label.name; *rest; rest += strspn(rest, GP_DIGITS)) {
            size_t length = strcspn(rest, GP_DIGITS);

            hash = gp_hash(rest, length, hash);
            rest += length;
        }
    }
    return hash;
}

/* The stack does not count: each step may be called from another line. */
gp_tracked_launch *gp_tracked_find(gp_tracked *tracked, gp_recorder *recorder,
                                   const gp_entry *entry)
{
    const gp_range_node *range = gp_recorder_range_of(recorder, entry->record.origin);
    uint64_t kind =
        gp_hash(&entry->shape, sizeof entry->shape, hash_path(range, entry->record.symbol->id));
    bool is_full = tracked->launches.count == GP_MOST_TRACKED;
    gp_map_value *repeats = tracked->repeats.count < GP_MOST_TRACKED
                                ? gp_map_insert(&tracked->repeats, kind)
                                : gp_map_find(&tracked->repeats, kind);
    if (!repeats)
        return NULL;

    uint64_t identity = gp_hash(&kind, sizeof kind, repeats->number++);
    gp_map_value *known = is_full ? gp_map_find(&tracked->by_identity, identity)
                                  : gp_map_insert(&tracked->by_identity, identity);
    if (known && !known->number && !is_full) {
        gp_tracked_launch joined = {
            .entry = *entry,
            .state = gp_recorder_first_step_done(recorder) ? GP_NOT_IN_FIRST_STEP : GP_PENDING,
            .loss = GP_NO_LOSS,
        };
        if (gp_array_push(&tracked->launches, joined)) {
            known->number = tracked->launches.count;
            tracked->pending += joined.state == GP_PENDING;
        }
    }
    return known && known->number ? &tracked->launches.items[known->number - 1] : NULL;
}

void gp_tracked_end_step(gp_tracked *tracked)
{
    gp_map_clear(&tracked->repeats);
}

void gp_tracked_dismiss(gp_tracked *tracked, gp_tracked_launch *launch)
{
    tracked->pending -= launch->state == GP_PENDING;
    launch->state = GP_SETTLED;
}

void gp_tracked_lose(gp_tracked *tracked, gp_recorder *recorder, gp_tracked_launch *launch,
                     gp_loss loss)
{
    gp_tracked_dismiss(tracked, launch);
    launch->loss = loss;
    gp_recorder_lose(recorder, &launch->entry, loss);
}

void gp_tracked_lose_all(gp_tracked *tracked, gp_recorder *recorder, gp_launch_state state,
                         gp_loss loss)
{
    for (size_t i = 0; i < tracked->launches.count; i++) {
        if (tracked->launches.items[i].state == state)
            gp_tracked_lose(tracked, recorder, &tracked->launches.items[i], loss);
    }
}

uint64_t gp_tracked_count_unsettled(const gp_tracked *tracked)
{
    uint64_t count = 0;

    for (size_t i = 0; i < tracked->launches.count; i++)
        count += tracked->launches.items[i].state != GP_SETTLED &&
                 tracked->launches.items[i].state != GP_NOT_IN_FIRST_STEP;
    return count;
}

void gp_tracked_clear(gp_tracked *tracked)
{
    gp_array_clear(&tracked->launches);
    gp_map_clear(&tracked->by_identity);
    gp_map_clear(&tracked->repeats);
    tracked->pending = 0;
}
