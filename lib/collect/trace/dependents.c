#include "collect/trace/dependents.h"

enum {
    JITTER_NS = 1000 /* the timestamps of ordinary graph nodes overlap by up to half of this */
};

static gp_stream_head *head_of(gp_dependents *self, const gp_record *kernel)
{
    uint64_t key = (uint64_t)(kernel->device + 1) << 32 | kernel->stream;

    if (key != self->last_key) {
        gp_map_value *known = gp_map_insert(&self->by_stream, key);

        if (known && !known->number && gp_array_push(&self->heads, (gp_stream_head){0}))
            known->number = self->heads.count;
        if (!known || !known->number)
            return NULL;
        self->last_key = key;
        self->last_head = known->number - 1;
    }
    return &self->heads.items[self->last_head];
}

void gp_dependents_trim(gp_dependents *dependents, gp_record *kernel, uint32_t correlation)
{
    gp_stream_head *head = head_of(dependents, kernel);
    gp_stream_head next = {kernel->start_ns, gp_record_end_ns(kernel),
                           kernel->graph ? correlation : 0};

    if (!head)
        return;

    /* The branches of two graphs that run side by side may have one stream's number. */
    if (head->graph_launch == next.graph_launch && head->start_ns <= next.start_ns &&
        next.start_ns + JITTER_NS < head->end_ns) {
        kernel->start_ns = GP_MIN(head->end_ns, next.end_ns);
        kernel->duration_ns = next.end_ns - kernel->start_ns;
        kernel->is_dependent = kernel->start_ns != next.start_ns;
        next.end_ns = GP_MAX(head->end_ns, next.end_ns);
    }
    *head = next;
}

void gp_dependents_clear(gp_dependents *dependents)
{
    gp_array_clear(&dependents->heads);
    gp_map_clear(&dependents->by_stream);
}
