#include "collect/trace/graph_bodies.h"

#include "cuda/graph.h"

enum {
    MOST_LAUNCHES = 1 << 13 /* more than one buffer of records can describe */
};

static gp_graph_launch *launch_before(const gp_graph_bodies *self, size_t steps_back)
{
    return &self->launches.items[(self->launch_count - 1 - steps_back) % MOST_LAUNCHES];
}

static gp_graph_launch *launch_of(gp_graph_bodies *self, const gp_activity_record *record,
                                  gp_issue issue)
{
    if (self->launch_count && launch_before(self, 0)->correlation == record->correlation)
        return launch_before(self, 0);
    if (!gp_array_fill(&self->launches, GP_MIN(self->launch_count + 1, MOST_LAUNCHES)))
        return NULL;
    self->launch_count++;
    *launch_before(self, 0) = (gp_graph_launch){issue,
                                                record->entry.record.start_ns,
                                                gp_record_end_ns(&record->entry.record),
                                                record->correlation,
                                                record->entry.record.graph,
                                                false};
    return launch_before(self, 0);
}

static void note_node(gp_graph_bodies *self, uint64_t node)
{
    uint64_t graph = node >> 32;
    uint64_t needed = (uint32_t)node + UINT64_C(1);

    if (!graph || !gp_graph_may_hide_loops((uint32_t)graph) || gp_map_find(&self->nodes, node))
        return;

    gp_map_value *span = gp_map_insert(&self->node_spans, graph);
    if (!span || !gp_map_insert(&self->nodes, node))
        return;
    self->silent_nodes += GP_MAX(needed, span->number) - span->number;
    self->silent_nodes--;
    span->number = GP_MAX(needed, span->number);
}

void gp_graph_bodies_note(gp_graph_bodies *bodies, const gp_activity_record *record, gp_issue issue)
{
    gp_graph_launch *launch = launch_of(bodies, record, issue);

    note_node(bodies, record->node);
    if (launch) {
        launch->start_ns = GP_MIN(launch->start_ns, record->entry.record.start_ns);
        launch->end_ns = GP_MAX(launch->end_ns, gp_record_end_ns(&record->entry.record));
        launch->has_first_node |= (uint32_t)record->node == 0;
    }
}

/* The launches of one graph never overlap, and their records come before those of their bodies. */
const gp_graph_launch *gp_graph_bodies_place(const gp_graph_bodies *bodies,
                                             const gp_activity_record *body)
{
    const gp_graph_launch *later = NULL;

    for (size_t back = 0; back < bodies->launches.count; back++) {
        const gp_graph_launch *launch = launch_before(bodies, back);

        if (launch->graph != body->entry.record.graph)
            continue;
        if (launch->start_ns <= body->entry.record.start_ns) {
            bool is_inside = body->entry.record.start_ns < launch->end_ns;
            return is_inside || launch->has_first_node || !later ? launch : later;
        }
        later = launch;
    }
    return later;
}

void gp_graph_bodies_clear(gp_graph_bodies *bodies)
{
    gp_array_clear(&bodies->launches);
    gp_map_clear(&bodies->nodes);
    gp_map_clear(&bodies->node_spans);
}
