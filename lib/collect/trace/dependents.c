#include "collect/trace/dependents.h"

enum {
    JITTER_NS = 1000 /* the timestamps of ordinary graph nodes overlap by up to half of this */
};

static gp_stream_head *head_of(gp_dependents *self, const gp_activity_record *kernel)
{
    uint64_t key = (uint64_t)(kernel->device + 1) << 32 | kernel->stream;
    gp_map_value *known = gp_map_insert(&self->by_stream, key);

    if (known && !known->number && gp_array_push(&self->heads, (gp_stream_head){0}))
        known->number = self->heads.count;
    return known && known->number ? &self->heads.items[known->number - 1] : NULL;
}

uint64_t gp_dependents_own_start(gp_dependents *dependents, const gp_activity_record *kernel)
{
    gp_stream_head *head = head_of(dependents, kernel);
    gp_stream_head next = {kernel->start_ns, kernel->end_ns,
                           kernel->graph ? kernel->correlation : 0};
    uint64_t own_start_ns = kernel->start_ns;

    if (!head)
        return own_start_ns;

    /* The branches of two graphs that run side by side may have one stream's number. */
    if (head->graph_launch == next.graph_launch && head->start_ns <= next.start_ns &&
        next.start_ns + JITTER_NS < head->end_ns) {
        own_start_ns = GP_MIN(head->end_ns, next.end_ns);
        next.end_ns = GP_MAX(head->end_ns, next.end_ns);
    }
    *head = next;
    return own_start_ns;
}

void gp_dependents_clear(gp_dependents *dependents)
{
    gp_array_clear(&dependents->heads);
    gp_map_clear(&dependents->by_stream);
}
