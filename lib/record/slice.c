#include "record/slice.h"

gp_slice gp_slice_empty(const gp_columns *columns, gp_row_limit limit, uint64_t start_ns)
{
    return (gp_slice){
        .columns = columns,
        .start_ns = start_ns,
        .end_ns = start_ns,
        .launches = {.limit = limit, .width = gp_columns_count(columns)},
        .transfers = {.limit = limit},
        .calls = {.limit = limit},
        .timeline = {.start_ns = start_ns, .window = {0, UINT64_MAX}},
    };
}

void gp_slice_clear(gp_slice *slice)
{
    gp_array_clear(&slice->legend.symbols);
    gp_array_clear(&slice->legend.kernels);
    gp_array_clear(&slice->legend.origins);
    gp_array_clear(&slice->legend.ranges);
    gp_array_clear(&slice->legend.paths);
    gp_array_clear(&slice->legend.launch_keys);
    gp_array_clear(&slice->legend.deferred_keys);
    gp_array_clear(&slice->deferred);
    gp_array_clear(&slice->symbol_launches);
    gp_array_clear(&slice->origin_launches);
    gp_array_clear(&slice->range_calls);
    gp_array_clear(&slice->kernels);
    gp_array_clear(&slice->kernel_totals);
    gp_array_clear(&slice->key_launches);
    gp_array_clear(&slice->key_totals);
    gp_transfer_sums_clear(&slice->transfer_sums);
    gp_timeline_clear(&slice->timeline);
    gp_rows_clear(&slice->calls);
    gp_rows_clear(&slice->launches);
    gp_rows_clear(&slice->transfers);
}

void gp_slice_add_seen(gp_slice *slice, const gp_record *launch)
{
    if (launch->device >= 0 && launch->device < GP_MAX_DEVICES)
        slice->device_launches[launch->device]++;
    if (gp_array_fill(&slice->symbol_launches, launch->symbol->id + 1))
        slice->symbol_launches.items[launch->symbol->id]++;
    if (gp_array_fill(&slice->origin_launches, launch->origin + 1))
        slice->origin_launches.items[launch->origin]++;
}

static void add_terms(const gp_slice *self, gp_total *totals, const gp_term *terms)
{
    for (size_t column = 0; column < self->launches.width; column++)
        gp_total_add(&totals[column], gp_columns_metric(self->columns, column)->rollup,
                     &terms[column]);
}

void gp_totals_merge(const gp_columns *columns, gp_total *totals, const gp_total *part)
{
    for (size_t column = 0, width = gp_columns_count(columns); column < width; column++)
        gp_total_merge(&totals[column], gp_columns_metric(columns, column)->rollup, &part[column]);
}

bool gp_totals_append_values(const gp_slice *slice, const gp_total *totals, bool lacks_work,
                             gp_values *values)
{
    const gp_columns *columns = slice->columns;
    const gp_bound_limit *limits = slice->bound_limits;
    gp_term lost = {.value = gp_value_missing(GPUPROF_REASON_LOST)};

    for (size_t column = 0, width = gp_columns_count(columns); column < width; column++) {
        gpuprof_rollup rollup = gp_columns_metric(columns, column)->rollup;
        gp_total total = totals[column];

        if (limits)
            total.error_bound = fmin(total.error_bound,
                                     limits[column].of_total +
                                         fmax(limits[column].sum_of_bounds - total.error_bound, 0));
        if (lacks_work)
            gp_total_add(&total, rollup, &lost);
        if (!gp_array_push(values, gp_total_value(&total, rollup)))
            return false;
    }
    return true;
}

static bool make_room(gp_slice *self, size_t kernels, size_t keys)
{
    size_t width = self->launches.width;

    return gp_array_fill(&self->kernel_totals, kernels * width) &&
           gp_array_fill(&self->kernels, kernels) &&
           gp_array_fill(&self->key_totals, keys * width) &&
           gp_array_fill(&self->key_launches, keys);
}

bool gp_slice_add_launch(gp_slice *slice, const gp_record *launch, uint32_t key,
                         const gp_term *terms, const gp_device *device)
{
    size_t width = slice->launches.width;
    gp_value *values;

    if (!make_room(slice, (size_t)launch->kernel + 1, (size_t)key + 1) ||
        !gp_rows_add(&slice->launches, launch, &values))
        return false;
    for (size_t column = 0; values && column < width; column++)
        values[column] = terms[column].value;

    gp_kernel_survey survey =
        gp_kernel_survey_of(launch->shape, terms[GP_DURATION].value.value, device);
    gp_kernel_survey_add(&slice->kernels.items[launch->kernel].survey, &survey);
    slice->kernels.items[launch->kernel].launches++;
    add_terms(slice, &slice->kernel_totals.items[launch->kernel * width], terms);
    slice->key_launches.items[key]++;
    add_terms(slice, &slice->key_totals.items[key * width], terms);
    return true;
}

bool gp_slice_reserve_deferred(gp_slice *slice, uint32_t deferred_key)
{
    return gp_array_fill(&slice->deferred, (size_t)deferred_key + 1);
}

void gp_slice_add_deferred(gp_slice *slice, uint32_t deferred_key, uint64_t duration_ns)
{
    slice->deferred.items[deferred_key].launches++;
    slice->deferred.items[deferred_key].duration_ns += duration_ns;
}

static void add_transfers(gp_transfer_total *total, uint64_t count, uint64_t bytes,
                          uint64_t duration_ns)
{
    total->count += count;
    total->bytes += bytes;
    total->duration_ns += duration_ns;
}

bool gp_slice_add_transfer(gp_slice *slice, const gp_record *transfer)
{
    gp_value *no_values;

    add_transfers(&slice->transfer_totals[transfer->transfer_kind], 1, transfer->bytes,
                  transfer->duration_ns);
    return gp_transfer_sums_add(&slice->transfer_sums, gp_transfer_sum_of(transfer)) &&
           gp_rows_add(&slice->transfers, transfer, &no_values);
}

void gp_slice_lose_unknown(gp_slice *slice, uint64_t count, gp_loss loss)
{
    slice->lacks_work |= count > 0;
    slice->accounting.lost += count;
    slice->incidents.lost[loss].count += count;
}

/* Appends what `later` has beyond the end of `array`. */
#define CATCH_UP(array, later)           \
    ((later)->count <= (array)->count || \
     gp_array_append(array, (later)->items + (array)->count, (later)->count - (array)->count))

static bool make_room_for(gp_slice *self, const gp_slice *later)
{
    return CATCH_UP(&self->legend.symbols, &later->legend.symbols) &&
           CATCH_UP(&self->legend.kernels, &later->legend.kernels) &&
           CATCH_UP(&self->legend.origins, &later->legend.origins) &&
           CATCH_UP(&self->legend.ranges, &later->legend.ranges) &&
           CATCH_UP(&self->legend.paths, &later->legend.paths) &&
           CATCH_UP(&self->legend.launch_keys, &later->legend.launch_keys) &&
           CATCH_UP(&self->legend.deferred_keys, &later->legend.deferred_keys) &&
           gp_array_fill(&self->deferred, later->deferred.count) &&
           gp_array_fill(&self->symbol_launches, later->symbol_launches.count) &&
           gp_array_fill(&self->origin_launches, later->origin_launches.count) &&
           gp_array_fill(&self->range_calls, later->range_calls.count) &&
           make_room(self, later->kernels.count, later->key_launches.count);
}

static void add_counts(uint64_t *counts, const uint64_t *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        counts[i] += more[i];
}

static void merge_totals(const gp_slice *self, gp_totals *totals, const gp_totals *later)
{
    for (size_t at = 0; at < GP_MIN(totals->count, later->count); at += self->launches.width)
        gp_totals_merge(self->columns, &totals->items[at], &later->items[at]);
}

static void merge_sums(gp_slice *self, const gp_slice *later)
{
    add_counts(self->symbol_launches.items, later->symbol_launches.items,
               later->symbol_launches.count);
    add_counts(self->range_calls.items, later->range_calls.items, later->range_calls.count);
    merge_totals(self, &self->kernel_totals, &later->kernel_totals);
    add_counts(self->origin_launches.items, later->origin_launches.items,
               later->origin_launches.count);
    add_counts(self->key_launches.items, later->key_launches.items, later->key_launches.count);
    merge_totals(self, &self->key_totals, &later->key_totals);
    for (size_t i = 0; i < later->deferred.count; i++) {
        self->deferred.items[i].launches += later->deferred.items[i].launches;
        self->deferred.items[i].duration_ns += later->deferred.items[i].duration_ns;
    }
    for (size_t i = 0; i < later->kernels.count; i++) {
        self->kernels.items[i].launches += later->kernels.items[i].launches;
        gp_kernel_survey_add(&self->kernels.items[i].survey, &later->kernels.items[i].survey);
    }
}

static void merge_accounting(gpuprof_accounting *counts, const gpuprof_accounting *later)
{
    counts->failed += later->failed;
    counts->skipped_before_match += later->skipped_before_match;
    counts->rejected_by_device += later->rejected_by_device;
    counts->rejected_by_kernel += later->rejected_by_kernel;
    counts->rejected_by_range += later->rejected_by_range;
    counts->skipped += later->skipped;
    counts->over_kernel_limit += later->over_kernel_limit;
    counts->over_launch_count += later->over_launch_count;
    counts->measured += later->measured;
    counts->lost += later->lost;
}

void gp_slice_merge(gp_slice *slice, const gp_slice *later)
{
    slice->start_ns = GP_MIN(slice->start_ns, later->start_ns);
    slice->end_ns = GP_MAX(slice->end_ns, later->end_ns);
    slice->lacks_work |= later->lacks_work;
    slice->ranges_overlapped |= later->ranges_overlapped;
    merge_accounting(&slice->accounting, &later->accounting);
    gp_incidents_merge(&slice->incidents, &later->incidents);
    add_counts(slice->device_launches, later->device_launches, GP_MAX_DEVICES);
    for (size_t kind = 0; kind < GP_TRANSFER_KINDS; kind++) {
        const gp_transfer_total *more = &later->transfer_totals[kind];
        add_transfers(&slice->transfer_totals[kind], more->count, more->bytes, more->duration_ns);
    }

    bool has_room = make_room_for(slice, later) &&
                    gp_rows_merge(&slice->transfers, &later->transfers) &&
                    gp_rows_merge(&slice->calls, &later->calls);
    for (size_t i = 0; has_room && i < later->transfer_sums.rows.count; i++)
        has_room = gp_transfer_sums_add(&slice->transfer_sums, later->transfer_sums.rows.items[i]);
    if (has_room)
        gp_timeline_merge(&slice->timeline, &later->timeline);
    if (has_room && gp_rows_merge(&slice->launches, &later->launches)) {
        merge_sums(slice, later);
    } else {
        slice->accounting.measured -= later->accounting.measured;
        gp_slice_lose_unknown(slice, later->accounting.measured, GP_LOSS_MEMORY);
    }
}
