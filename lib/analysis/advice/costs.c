#include "analysis/advice/costs.h"

#include "analysis/judge.h"

static const gpuprof_origin unknown_origin = {
    .location = "",
    .file = "",
    .function = "",
    .op = "",
    .backward = "",
    .module = "",
    .shapes = "",
    .stack = -1,
};

void gp_cost_sums_add(gp_cost_sums *sums, const gp_cost_sums *part)
{
    sums->duration_ns += part->duration_ns;
    sums->count += part->count;
    sums->bytes += part->bytes;
    sums->blocked_ns += part->blocked_ns;
    sums->lost_lead_ns += part->lost_lead_ns;
}

uint64_t gp_cost_line_key(const gpuprof_origin *origin)
{
    return gp_hash_string(origin->location, gp_hash_string(origin->file, 0));
}

double gp_cost_value(const gp_costs *costs, const gp_cost *cost, const char *metric)
{
    return gp_subject_value(&(gp_subject){costs->report, cost->values, .launches = 1}, metric);
}

bool gp_cost_is_in_pytorch(const gp_costs *costs, const gp_cost *cost)
{
    const gpuprof_report *report = costs->report;
    const gpuprof_origin *origin = cost->origin;

    for (int64_t row = origin->stack; row >= 0; row = report->frames.items[row].caller) {
        if (strstr(report->frames.items[row].file, "/torch/"))
            return true;
    }
    return *origin->op != '\0';
}

static gp_cost cost_at(const gpuprof_report *report, gp_cost_source source, int64_t path)
{
    return (gp_cost){source, .path = path, .kernel = -1,
                     .origin = path < 0 ? &unknown_origin : &report->call_paths.items[path]};
}

static int64_t path_of(const gpuprof_report *report, uint32_t origin)
{
    uint32_t path = gp_origins_get(&report->origins, origin)->path;

    return path == GP_NO_PATH ? -1 : (int64_t)path;
}

static bool add_launches(gp_costs *self, size_t row)
{
    const gpuprof_report *report = self->report;
    const gp_launch_total *total = &report->launch_totals.items[row];
    gp_cost cost = cost_at(report, GP_COST_KERNEL, path_of(report, total->origin));

    cost.kernel = total->kernel;
    cost.values = gp_report_row(report, &report->launch_total_values, row);
    cost.sums.duration_ns = gp_cost_value(self, &cost, "duration_ns") / self->step.steps;
    cost.sums.count = (double)total->launches / self->step.steps;
    if (report->kernels.items[total->kernel].device != self->step.device ||
        !(cost.sums.duration_ns * cost.sums.count > 0))
        return true;

    cost.kernel_kind = gp_kernel_kind_of(&report->kernels.items[total->kernel], cost.origin);
    self->changes_layout |= cost.kernel_kind == GP_KERNEL_LAYOUT_CHANGE;
    gp_cost_sums_add(&self->kernels, &cost.sums);
    return gp_array_push(&self->rows, cost);
}

/* A large pageable copy is idle time, and only lends its bytes to the row of its line. */
static bool add_transfers(gp_costs *self, const gp_transfer_sum *sum, gp_map *pageable_bytes)
{
    gp_cost cost = cost_at(self->report, GP_COST_TRANSFER, path_of(self->report, sum->origin));

    if (sum->device != self->step.device)
        return true;
    if (sum->is_pageable) {
        gp_map_value *bytes = gp_map_insert(pageable_bytes, gp_cost_line_key(cost.origin));

        if (bytes)
            bytes->number += sum->bytes;
        return bytes != NULL;
    }

    cost.transfer = sum;
    cost.sums.duration_ns = (double)sum->duration_ns / self->step.steps;
    cost.sums.count = (double)sum->count / self->step.steps;
    cost.sums.bytes = (double)sum->bytes / self->step.steps;
    gp_cost_sums_add(&self->transfers, &cost.sums);
    return gp_array_push(&self->rows, cost);
}

/* PyTorch allocates again only because it was told to give its memory back. */
static bool empties_cache(const gpuprof_report *report, const gpuprof_origin *origin)
{
    return origin->stack >= 0 &&
           strcmp(report->frames.items[origin->stack].function, "empty_cache") == 0;
}

static bool add_idle(gp_costs *self, const gpuprof_idle *row, const gp_map *pageable_bytes)
{
    const gp_step_time *step = &self->step;
    gp_cost cost = cost_at(self->report, GP_COST_IDLE, row->origin);
    const gp_map_value *bytes = gp_map_find(pageable_bytes, gp_cost_line_key(cost.origin));

    cost.delay = gp_step_time_delay(step, row);
    cost.idle_message = row->message;
    cost.is_cause = cost.delay == GP_DELAY_ALLOCATION && empties_cache(self->report, cost.origin);
    cost.sums = (gp_cost_sums){
        .duration_ns = gp_step_time_idle_ns(step, row),
        .count = (double)row->count / step->steps,
        .bytes = bytes && cost.delay == GP_DELAY_COPY ? (double)bytes->number / step->steps : 0,
        .blocked_ns = (double)row->blocked_ns / step->steps,
        .lost_lead_ns = gp_step_time_lost_lead_ns(step, row),
    };
    self->syncs += cost.delay == GP_DELAY_SYNC ? cost.sums.count : 0;
    return cost.delay == GP_DELAY_NONE || gp_array_push(&self->rows, cost);
}

bool gp_costs_find(const gpuprof_report *report, gp_costs *costs)
{
    gp_map pageable_bytes = {0};
    bool found = true;

    *costs = (gp_costs){gp_step_time_of(report), .report = report};
    costs->gpu = gp_report_device(report, costs->step.device);
    if (costs->gpu && !costs->gpu->compute_major)
        costs->gpu = NULL;
    for (size_t i = 0; found && i < report->launch_totals.count; i++)
        found = add_launches(costs, i);
    for (size_t i = 0; found && i < report->transfer_sums.rows.count; i++)
        found = add_transfers(costs, &report->transfer_sums.rows.items[i], &pageable_bytes);
    for (size_t i = 0; found && i < report->idle.count; i++)
        found = add_idle(costs, &report->idle.items[i], &pageable_bytes);
    gp_map_clear(&pageable_bytes);
    return found;
}
