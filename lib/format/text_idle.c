#include "format/text_idle.h"

#include "base/quantity.h"
#include "format/terminal.h"
#include "format/top_rows.h"
#include "model/names.h"

static const double LEAST_SHARE = 0.02; /* of the wall time, for a row to be shown */

enum {
    MAX_ROWS = 6,
    MAX_SYNCS = 8,
    LOCATION_WIDTH = 30,
    TIME_WIDTH = 9,
    SHARE_WIDTH = 6,
};

typedef struct section {
    const gpuprof_report *report;
    const gp_locations *locations;
    gp_text *text;
    double wall_ns;
    gp_top_rows shown;
} section;

/* GP_IDLE_KINDS for a kind that only a later version knows. */
static gp_idle_kind kind_of(const gpuprof_idle *row)
{
    uint32_t kind;

    return gp_number_of(&gp_idle_kind_names, row->kind, &kind) ? (gp_idle_kind)kind : GP_IDLE_KINDS;
}

static bool has_several_devices(const section *self)
{
    return self->report->device_times.count > 1;
}

gp_idle_split gp_text_idle_split(const gpuprof_report *report, int32_t device)
{
    gp_idle_split split = {0};

    for (size_t i = 0; i < report->idle.count; i++) {
        const gpuprof_idle *row = &report->idle.items[i];

        if (row->device == device) {
            split.kind_ns[kind_of(row)] += (double)row->duration_ns;
            split.total_ns += (double)row->duration_ns;
        }
    }
    return split;
}

/* Such as "idle: 56.2 ms = host 46.0 ms, copy 10.2 ms". */
static void write_split(const section *self, int32_t device)
{
    gp_idle_split split = gp_text_idle_split(self->report, device);
    gp_top_rows kinds = {.limit = GP_COUNT_OF(split.kind_ns)};
    gp_text line = {0};

    for (size_t kind = 0; kind < GP_COUNT_OF(split.kind_ns); kind++) {
        if (split.kind_ns[kind] > 0)
            gp_top_rows_offer(&kinds, kind, split.kind_ns[kind]);
    }
    if (!kinds.count)
        return;

    if (has_several_devices(self))
        gp_text_printf(&line, "GPU %d, ", (int)device);
    gp_quantity_add(&line, split.total_ns, "ns");
    for (size_t i = 0; i < kinds.count; i++) {
        gp_text_printf(&line, "%s%s ", i ? ", " : " = ",
                       gp_name_of(&gp_idle_kind_names, (uint32_t)kinds.rows[i]));
        gp_quantity_add(&line, kinds.keys[i], "ns");
    }
    gp_terminal_wrap_wide(self->text, "idle: ", &line);
}

/*
 * Whether the row is of a repeated call that held the host up for long, with the GPU busy or not.
 */
static bool blocks_host(const section *self, const gpuprof_idle *row)
{
    gp_idle_kind kind = kind_of(row);

    return (kind == GP_IDLE_SYNC || kind == GP_IDLE_COPY || kind == GP_IDLE_ALLOCATION) &&
           row->count > 1 && (double)row->blocked_ns >= LEAST_SHARE * self->wall_ns;
}

static bool matters(const section *self, const gpuprof_idle *row)
{
    return kind_of(row) != GP_IDLE_PROFILER &&
           ((double)row->duration_ns >= LEAST_SHARE * self->wall_ns || blocks_host(self, row));
}

/* The longest row of each kind comes before all others, so that one kind cannot hide the rest. */
static void choose_rows(section *self)
{
    const gpuprof_report *report = self->report;
    bool has_kind[GP_IDLE_KINDS + 1] = {false};
    size_t count = 0;

    for (size_t i = 0; i < report->idle.count; i++)
        count += matters(self, &report->idle.items[i]);
    self->shown.limit = gp_top_rows_limit(count, MAX_ROWS);
    for (size_t i = 0; i < report->idle.count; i++) {
        const gpuprof_idle *row = &report->idle.items[i];
        uint64_t time_ns = GP_MAX(row->duration_ns, blocks_host(self, row) ? row->blocked_ns : 0);

        if (!matters(self, row))
            continue;
        gp_top_rows_offer(&self->shown, i,
                          (double)time_ns + (has_kind[kind_of(row)] ? 0 : self->wall_ns));
        has_kind[kind_of(row)] = true;
    }
}

static void add_location(gp_text *text, const section *self, const gpuprof_idle *row)
{
    const char *location = gp_locations_get(self->locations, row->origin);

    if (has_several_devices(self))
        gp_text_printf(text, "GPU %d ", (int)row->device);
    gp_terminal_add_tail(text, *location ? location : "(unknown)", LOCATION_WIDTH);
}

static size_t width_of_locations(const section *self)
{
    size_t width = 0;

    for (size_t i = 0; i < self->shown.count; i++) {
        gp_text location = {0};

        add_location(&location, self, &self->report->idle.items[self->shown.rows[i]]);
        width = GP_MAX(width, gp_terminal_width(gp_text_string(&location)));
        self->text->failed |= location.failed;
        gp_text_clear(&location);
    }
    return width;
}

/* Adds `cell` to `text` in `width` columns, and clears it. */
static void add_padded(gp_text *text, gp_text *cell, size_t width, bool left)
{
    size_t used = gp_terminal_width(gp_text_string(cell));
    size_t spare = width - GP_MIN(width, used);

    gp_terminal_repeat(text, " ", left ? 0 : spare);
    gp_text_add(text, gp_text_string(cell));
    gp_terminal_repeat(text, " ", left ? spare : 0);
    text->failed |= cell->failed;
    gp_text_clear(cell);
}

/* The columns of the time and of its share of the wall time. */
static void add_time(gp_text *text, const section *self, double time_ns)
{
    gp_text cell = {0};

    gp_quantity_add(&cell, time_ns, "ns");
    add_padded(text, &cell, TIME_WIDTH, false);
    gp_quantity_add(&cell, 100 * time_ns / self->wall_ns, "%");
    add_padded(text, &cell, SHARE_WIDTH, false);
    gp_text_add(text, "  ");
}

/* `previous` is the row above, or NULL. */
static void write_row(const section *self, const gpuprof_idle *row, const gpuprof_idle *previous,
                      size_t location_width)
{
    bool repeats = previous && strcmp(previous->message, row->message) == 0;
    gp_text lead = {0};
    gp_text cell = {0};
    gp_text message = {0};

    add_time(&lead, self, (double)row->duration_ns);
    add_location(&cell, self, row);
    add_padded(&lead, &cell, location_width + 2, true);

    gp_text_add(&message, repeats ? "As above." : row->message);
    if (blocks_host(self, row)) {
        gp_text_add(&message, " The host was blocked for ");
        gp_quantity_add(&message, (double)row->blocked_ns, "ns");
        gp_text_add(&message, " in ");
        gp_count_add_of(&message, row->count, "call.", "calls.");
    }
    message.failed |= lead.failed;
    gp_terminal_wrap_wide(self->text, gp_text_string(&lead), &message);
    gp_text_clear(&lead);
}

static void write_other_rows(const section *self)
{
    size_t count = 0;
    double time_ns = 0;

    for (size_t i = 0; i < self->report->idle.count; i++) {
        const gpuprof_idle *row = &self->report->idle.items[i];

        if (matters(self, row) && !gp_top_rows_has(&self->shown, i)) {
            count++;
            time_ns += (double)row->duration_ns;
        }
    }
    if (count) {
        add_time(self->text, self, time_ns);
        gp_text_printf(self->text, "… %zu more rows\n", count);
    }
}

static gp_idle_advice write_rows(const section *self)
{
    size_t location_width = width_of_locations(self);
    const gpuprof_idle *previous = NULL;
    gp_idle_advice advice = {0};

    for (size_t i = 0; i < self->report->idle.count; i++) {
        const gpuprof_idle *row = &self->report->idle.items[i];

        if (!gp_top_rows_has(&self->shown, i))
            continue;
        write_row(self, row, previous, location_width);
        previous = row;
        advice.on_launches |= kind_of(row) == GP_IDLE_LAUNCH_BOUND;
        advice.on_gaps |= kind_of(row) != GP_IDLE_LAUNCH_BOUND;
    }
    write_other_rows(self);
    return advice;
}

/* A sync in every step keeps the host from running ahead, which shows once the rest is fixed. */
static void write_repeated_syncs(const section *self)
{
    const gpuprof_report *report = self->report;
    gp_top_rows syncs = {.limit = MAX_SYNCS};
    size_t count = 0;
    gp_text line = {0};

    for (size_t i = 0; i < report->idle.count; i++) {
        const gpuprof_idle *row = &report->idle.items[i];
        bool is_counted_above = gp_top_rows_has(&self->shown, i) && blocks_host(self, row);

        if (kind_of(row) == GP_IDLE_SYNC && row->count > 1 && !is_counted_above) {
            gp_top_rows_offer(&syncs, i, (double)row->count);
            count++;
        }
    }
    for (size_t i = 0; i < syncs.count; i++) {
        const gpuprof_idle *row = &report->idle.items[syncs.rows[i]];

        gp_text_separate(&line, ", ");
        add_location(&line, self, row);
        gp_text_add(&line, " (");
        gp_count_add_of(&line, row->count, "call)", "calls)");
    }
    if (count > syncs.count)
        gp_text_printf(&line, ", and %zu more", count - syncs.count);
    if (count)
        gp_terminal_wrap_wide(self->text, "  repeated synchronisations: ", &line);
}

gp_idle_advice gp_text_idle_write(const gpuprof_report *report, const gp_locations *locations,
                                  gp_text *text)
{
    section self = {report, locations, text, .wall_ns = (double)report->capture.wall_ns};

    if (!report->idle.count || report->capture.wall_ns <= 0)
        return (gp_idle_advice){0};

    gp_text_add(text, "\n");
    for (size_t i = 0; i < GP_MIN(report->device_times.count, GP_MAX_DEVICES); i++)
        write_split(&self, report->device_times.items[i].device);
    choose_rows(&self);

    gp_idle_advice advice = write_rows(&self);
    write_repeated_syncs(&self);
    return advice;
}
