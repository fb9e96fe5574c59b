#include "collect/trace/graph_bodies.h"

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

void gp_graph_bodies_note(gp_graph_bodies *bodies, const gp_activity_record *record, gp_issue issue)
{
    gp_graph_launch *launch = launch_of(bodies, record, issue);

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
}
