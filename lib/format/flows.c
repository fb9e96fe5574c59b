#include "format/flows.h"

#include "format/interval_index.h"

typedef struct finder {
    gp_flows *flows;
    gp_interval_index calls; /* by thread */
    uint32_t last_flow;
} finder;

static bool index_calls(gp_interval_index *index, const gpuprof_report *report)
{
    for (size_t row = 0; row < report->calls.count; row++) {
        const gp_record *call = &report->calls.items[row];
        gp_indexed_interval interval = {call->thread, call->start_ns, call->duration_ns, row};

        if (call->thread && !gp_array_push(index, interval))
            return false;
    }
    gp_interval_index_sort(index);
    return true;
}

static bool is_same_call(const gp_record *a, const gp_record *b)
{
    return a->order == b->order && a->issue_ns == b->issue_ns && a->thread == b->thread;
}

static const char *name_of_issue(const gp_record *work)
{
    if (work->kind == GP_RECORD_KERNEL)
        return work->graph ? "graph launch" : "launch";
    return work->transfer_kind == GP_TRANSFER_MEMSET ? "memset" : "copy";
}

/* Sets *flow, unless the work gets no arrow. False when out of memory. */
static bool join(finder *self, const gp_record *work, uint32_t *flow)
{
    gp_flows *flows = self->flows;

    /* Viewers take an arrow that does not lead forward in time for an error. */
    if (!work->thread || work->issue_ns == GP_NO_TIME || work->issue_ns >= work->start_ns)
        return true;

    /* A launch that loaded its kernel is on the host's track already, as a host call. */
    const gp_indexed_interval *call =
        gp_interval_index_find(&self->calls, work->thread, work->issue_ns);
    if (call) {
        if (!flows->of_calls[call->row])
            flows->of_calls[call->row] = ++self->last_flow;
        *flow = flows->of_calls[call->row];
        return true;
    }

    size_t count = flows->issues.count;
    if (count && is_same_call(flows->issues.items[count - 1].work, work)) {
        *flow = flows->issues.items[count - 1].flow;
        return true;
    }
    *flow = ++self->last_flow;
    return gp_array_push(&flows->issues, (gp_issue){work, name_of_issue(work), *flow});
}

/*
 * Goes through launches and transfers together, in the order of issue, so that the nodes of a graph
 * are neighbours. Its kernels come first, because a file does not say which transfers are nodes.
 */
static bool join_all(finder *self, const gpuprof_report *report)
{
    const gp_record *launches = report->launches.items;
    const gp_record *transfers = report->transfers.items;
    size_t launch = 0;
    size_t transfer = 0;
    bool joined = true;

    while (joined && launch + transfer < report->launches.count + report->transfers.count) {
        if (transfer == report->transfers.count ||
            (launch < report->launches.count &&
             launches[launch].order <= transfers[transfer].order)) {
            joined = join(self, &launches[launch], &self->flows->of_launches[launch]);
            launch++;
        } else {
            joined = join(self, &transfers[transfer], &self->flows->of_transfers[transfer]);
            transfer++;
        }
    }
    return joined;
}

bool gp_flows_find(gp_flows *flows, const gpuprof_report *report)
{
    finder self = {.flows = flows};

    flows->of_launches = calloc(report->launches.count + 1, sizeof *flows->of_launches);
    flows->of_transfers = calloc(report->transfers.count + 1, sizeof *flows->of_transfers);
    flows->of_calls = calloc(report->calls.count + 1, sizeof *flows->of_calls);

    bool found = flows->of_launches && flows->of_transfers && flows->of_calls &&
                 index_calls(&self.calls, report) && join_all(&self, report);
    gp_array_clear(&self.calls);
    return found;
}

void gp_flows_clear(gp_flows *flows)
{
    free(flows->of_launches);
    free(flows->of_transfers);
    free(flows->of_calls);
    gp_array_clear(&flows->issues);
    *flows = (gp_flows){0};
}
