#include "record/idle_rows.h"

#include "analysis/idle_message.h"
#include "model/names.h"

/* A wait of this length gets its row even if the host's next line has all of the idle time. */
#define NOTABLE_WAIT_NS UINT64_C(1000000)

/* One row in the making: all the time of one kind whose origins have one line. */
typedef struct line_time {
    gp_idle_facts facts;
    uint64_t largest_part_ns; /* the row has the origin of that part */
    uint64_t gaps;
} line_time;

typedef struct device_rows {
    gp_origin_rows *origins;
    gpuprof_report *report;
    GP_ARRAY(line_time) lines;
    gp_map by_line; /* a place in `lines`, plus 1 */
} device_rows;

/* A report's strings are interned, so their addresses stand for them. */
static uint64_t key_of(gp_idle_kind kind, const gpuprof_origin *path)
{
    uintptr_t parts[4] = {kind};

    if (path && *path->location) {
        parts[1] = (uintptr_t)path->file;
        parts[2] = (uintptr_t)path->location;
    }
    return gp_hash(parts, sizeof parts, 0);
}

static bool add_part(device_rows *self, const gp_owned_time *part)
{
    uint32_t origin = part->owner.origin;

    if (!gp_origin_rows_translate(self->origins, &origin))
        return false;

    gp_map_value *place = gp_map_insert(
        &self->by_line, key_of(part->owner.kind, gp_report_call_path(self->report, origin)));
    if (place && !place->number && gp_array_push(&self->lines, (line_time){.gaps = 0}))
        place->number = self->lines.count;
    if (!place || !place->number)
        return false;

    line_time *line = &self->lines.items[place->number - 1];
    if (part->idle_ns >= line->largest_part_ns) {
        line->largest_part_ns = part->idle_ns;
        line->facts.kind = part->owner.kind;
        line->facts.origin = origin;
        line->facts.is_sampled = part->owner.is_sampled;
    }
    line->gaps += part->gaps;
    line->facts.idle_ns += part->idle_ns;
    line->facts.calls += part->calls;
    line->facts.blocked_ns += part->blocked_ns;
    line->facts.pageable_bytes += part->pageable_bytes;
    line->facts.pageable_ns += part->pageable_ns;
    return true;
}

/*
 * A blocking copy of pageable memory is followed by a synchronisation, and often by freeing that
 * memory. Those on the copy's line go with it, unless they are the greater part.
 */
static void join_to_copy(device_rows *self, gp_idle_facts *copy)
{
    static const gp_idle_kind kinds[] = {GP_IDLE_SYNC, GP_IDLE_HOST};
    const gpuprof_origin *path = gp_report_call_path(self->report, copy->origin);

    for (size_t i = 0; path && *path->location && i < GP_COUNT_OF(kinds); i++) {
        const gp_map_value *place = gp_map_find(&self->by_line, key_of(kinds[i], path));
        gp_idle_facts *other = place ? &self->lines.items[place->number - 1].facts : NULL;

        if (other && GP_MAX(other->idle_ns, other->blocked_ns) <= copy->idle_ns) {
            copy->idle_ns += other->idle_ns;
            copy->blocked_ns += other->blocked_ns;
            other->idle_ns = other->blocked_ns = 0;
        }
    }
}

static bool add_row(gpuprof_report *report, int32_t device, const line_time *line)
{
    uint32_t path = gp_origins_get(&report->origins, line->facts.origin)->path;
    gp_text message = {0};

    gp_idle_message_add(&message, report, &line->facts);

    gpuprof_idle row = {
        .size = sizeof row,
        .kind = gp_name_of(&gp_idle_kind_names, line->facts.kind),
        .message = gp_text_string(&message),
        .duration_ns = line->facts.idle_ns,
        .count = line->facts.calls ? line->facts.calls : line->gaps,
        .blocked_ns = line->facts.blocked_ns,
        .origin = path == GP_NO_PATH ? -1 : (int64_t)path,
        .device = device,
    };
    bool added = !message.failed && gp_report_keep(report, &row.message) &&
                 gp_array_push(&report->idle, row);
    gp_text_clear(&message);
    return added;
}

static bool add_device(gp_origin_rows *origins, int32_t device, const gp_time_account *account)
{
    gpuprof_report *report = origins->report;
    device_rows rows = {origins, report, {0}, {0}};
    gpuprof_device_time time = {sizeof time, account->busy_ns, device, 0};
    uint64_t owned_ns = account->busy_ns;
    bool added = gp_array_push(&report->device_times, time);

    for (size_t i = 0; added && i < account->owned.count; i++) {
        added = add_part(&rows, &account->owned.items[i]);
        owned_ns += account->owned.items[i].idle_ns;
    }

    /* Time that was settled before the device's first work arrived. */
    if (added && owned_ns < (uint64_t)report->capture.wall_ns)
        added = add_part(&rows, &(gp_owned_time){{GP_NO_ORIGIN, GP_IDLE_HOST, 0},
                                                 (uint64_t)report->capture.wall_ns - owned_ns,
                                                 .gaps = 1});
    for (size_t i = 0; added && i < rows.lines.count; i++) {
        if (rows.lines.items[i].facts.pageable_bytes)
            join_to_copy(&rows, &rows.lines.items[i].facts);
    }
    for (size_t i = 0; added && i < rows.lines.count; i++) {
        const gp_idle_facts *facts = &rows.lines.items[i].facts;

        if (facts->idle_ns || (facts->kind == GP_IDLE_SYNC && facts->blocked_ns >= NOTABLE_WAIT_NS))
            added = add_row(report, device, &rows.lines.items[i]);
    }
    gp_array_clear(&rows.lines);
    gp_map_clear(&rows.by_line);
    return added;
}

static bool add_to_survey(const gp_origin_rows *origins, int device, const gp_time_account *account)
{
    gpuprof_report *report = origins->report;
    const gp_long_gaps *gaps = &account->between_kernels;
    size_t outside = report->ranges.count;

    report->survey.first_wait_ns = GP_MAX(report->survey.first_wait_ns, account->first_wait_ns);
    if (!gp_array_fill(&report->survey.paces, outside + 1))
        return false;
    for (uint32_t origin = 0; origin < account->paces.count; origin++)
        gp_pace_add(
            &report->survey.paces.items[GP_MIN(gp_origin_rows_range(origins, origin), outside)],
            &account->paces.items[origin]);
    if (!gaps->count)
        return true;

    gp_idle_time idle = {
        .device = device,
        .window_ns = account->last_kernel_ns - account->first_kernel_ns - gaps->ours_ns,
        .gap_ns = gaps->total_ns,
        .gaps = gaps->count,
        .longest_ns = gaps->longest_ns,
        .next_range = gp_origin_rows_range(origins, gaps->next_origin),
    };
    if (gaps->next_symbol != GP_NO_KERNEL) {
        idle.next_kernel =
            origins->legend->symbols.items[gaps->next_symbol]->names[GP_NAME_FUNCTION];
        if (!gp_report_keep(report, &idle.next_kernel))
            return false;
    }
    return gp_array_push(&report->survey.idle, idle);
}

static int compare_rows(const void *left, const void *right)
{
    const gpuprof_idle *a = left;
    const gpuprof_idle *b = right;

    return a->duration_ns != b->duration_ns ? GP_COMPARE(b->duration_ns, a->duration_ns)
                                            : GP_COMPARE(a->origin, b->origin);
}

bool gp_idle_rows_add(const gp_slice *slice, gp_origin_rows *origins, gpuprof_report *report)
{
    gp_window window = gp_timeline_window(&slice->timeline, slice->end_ns);
    gp_time_accounts accounts = {0};
    uint64_t busy_ns = 0;

    /* With no work at all, the time is the first device's, unless that may have been left out. */
    bool added = (!slice->timeline.accounts.count && report->accounting.rejected_by_device) ||
                 gp_timeline_account(&slice->timeline, slice->end_ns, &accounts);

    report->capture.wall_ns =
        (int64_t)(window.closes_ns - window.opens_ns - slice->timeline.left_out_ns);
    for (int device = 0; added && (size_t)device < accounts.count; device++) {
        const gp_time_account *account = &accounts.items[device];

        added = !account->has_work ||
                (add_device(origins, device, account) && add_to_survey(origins, device, account));
        busy_ns += account->busy_ns;
    }
    if (report->device_times.count)
        report->capture.busy_ns = (int64_t)(busy_ns / report->device_times.count);
    gp_array_sort(&report->idle, compare_rows);
    gp_time_accounts_clear(&accounts);
    return added;
}
