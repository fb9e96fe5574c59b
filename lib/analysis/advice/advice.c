/* Runs the rules over a step's costs, and keeps the cases that save most. */
#include "analysis/advice/advice.h"

#include "analysis/advice/rules.h"
#include "base/quantity.h"
#include "base/spelling.h"

/* Shares of a step. A program is healthy unless one change, or all rows together, are worth it. */
static const double WORTH_A_CHANGE = 0.05;
static const double WORTH_SEVERAL = 0.15;
static const double WORTH_A_ROW = 0.01;

/* Keeps the conversion to an integer defined, whatever a file says. */
static const double LARGEST = 1e18;

enum {
    MOST_ROWS = 12
};

/* The costs of one case on one line. */
typedef struct line_gain {
    size_t case_index;
    double gain_ns;
    const gp_cost *main;
    double main_gain_ns;
} line_gain;

typedef struct finder {
    gp_costs costs;
    GP_ARRAY(gp_case) cases;
    GP_ARRAY(line_gain) lines;
    gp_map case_places; /* these two give a place in their array, plus 1 */
    gp_map line_places;
    gp_map sites;
} finder;

const char *gp_costs_period(const gp_costs *costs)
{
    return costs->step.is_per_step ? " a step" : "";
}

void gp_advice_add_count(gp_text *text, double count, const char *one, const char *many)
{
    gp_count_add_of(text, (uint64_t)fmin(fmax(round(count), 1), LARGEST), one, many);
}

static uint64_t case_key(const gp_rule *rule, const gp_cost *cost)
{
    uint64_t kind = gp_hash_string(rule->kind, rule->scope);

    switch (rule->scope) {
    case GP_CASE_OF_LINE:
        return gp_hash(&kind, sizeof kind, gp_cost_line_key(cost->origin));
    case GP_CASE_OF_FUNCTION:
        return gp_hash_string(cost->origin->function, gp_hash_string(cost->origin->file, kind));
    case GP_CASE_OF_KERNEL:
        return gp_hash(&cost->kernel, sizeof cost->kernel, kind);
    default:
        return kind;
    }
}

static bool add_to_line(finder *self, size_t case_index, const gp_cost *cost, double gain_ns)
{
    uint64_t key = gp_hash(&case_index, sizeof case_index, gp_cost_line_key(cost->origin));
    gp_map_value *place = gp_map_insert(&self->line_places, key);

    if (place && !place->number &&
        gp_array_push(&self->lines, (line_gain){case_index, .main = cost}))
        place->number = self->lines.count;

    gp_map_value *site =
        gp_map_insert(&self->sites, gp_hash(&cost->kernel, sizeof cost->kernel, key));
    if (!place || !place->number || !site)
        return false;

    line_gain *line = &self->lines.items[place->number - 1];
    line->gain_ns += gain_ns;
    if (gain_ns > line->main_gain_ns) {
        line->main = cost;
        line->main_gain_ns = gain_ns;
    }
    self->cases.items[case_index].sites += site->number++ == 0;
    return true;
}

static bool add_to_case(finder *self, const gp_rule *rule, const gp_cost *cost, double gain_ns)
{
    gp_map_value *place = gp_map_insert(&self->case_places, case_key(rule, cost));

    if (place && !place->number && gp_array_push(&self->cases, (gp_case){.rule = rule}))
        place->number = self->cases.count;
    if (!place || !place->number)
        return false;

    gp_case *found = &self->cases.items[place->number - 1];
    gp_cost_sums_add(&found->sums, &cost->sums);
    found->gain_ns += gain_ns;
    return add_to_line(self, place->number - 1, cost, gain_ns);
}

static bool offer(finder *self, const gp_cost *cost)
{
    for (const gp_rule *rule = gp_rules; rule < gp_rules + gp_rule_count; rule++) {
        double share =
            rule->source == cost->source ? rule->claim(rule, &self->costs, cost) : (double)NAN;

        if (!isnan(share))
            return add_to_case(self, rule, cost, fmin(fmax(share, 0), 1) * cost->sums.duration_ns);
    }
    return true;
}

/* A known line goes before an unknown one, and a cause before its effects. */
static int compare_lines(const void *left, const void *right)
{
    const line_gain *a = left;
    const line_gain *b = right;
    int order = GP_COMPARE(!*a->main->origin->location, !*b->main->origin->location);

    order = order ? order : GP_COMPARE(b->main->is_cause, a->main->is_cause);
    order = order ? order : GP_COMPARE(b->gain_ns, a->gain_ns);
    return order ? order : GP_COMPARE(a->main, b->main);
}

static int compare_cases(const void *left, const void *right)
{
    const gp_case *a = left;
    const gp_case *b = right;
    int order = GP_COMPARE(b->saves_ns, a->saves_ns);

    return order ? order : GP_COMPARE(a->main, b->main);
}

static void rank_cases(finder *self)
{
    gp_array_sort(&self->lines, compare_lines);
    for (size_t i = 0; i < self->lines.count; i++) {
        gp_case *found = &self->cases.items[self->lines.items[i].case_index];

        if (found->lines < 2)
            *(found->lines ? &found->second : &found->main) = self->lines.items[i].main;
        found->lines++;
    }
    for (size_t i = 0; i < self->cases.count; i++) {
        gp_case *found = &self->cases.items[i];

        found->saves_ns = fmin(fmax(found->rule->saves_ns(&self->costs, found), 0), LARGEST);
    }
    gp_array_sort(&self->cases, compare_cases);
}

/* The line inside a kernel, as if the launch had called it. -1 when out of memory. */
static int64_t origin_inside(gpuprof_report *report, const gpuprof_source_line *line,
                             int64_t launcher)
{
    const char *function = report->kernels.items[line->kernel].name;
    gpuprof_frame frame = {sizeof frame, line->file, function, line->line,
                           .caller = launcher < 0 ? -1 : report->call_paths.items[launcher].stack};
    gp_text location = {0};

    for (size_t row = 0; row < report->call_paths.count; row++) {
        const gpuprof_origin *each = &report->call_paths.items[row];

        if (each->line == line->line && strcmp(each->file, line->file) == 0 &&
            strcmp(each->function, function) == 0)
            return (int64_t)row;
    }

    gp_text_printf(&location, "%s:%u", gp_file_name_of(line->file), line->line);
    gpuprof_origin origin = {
        .size = sizeof origin,
        .location = gp_text_string(&location),
        .file = line->file,
        .function = function,
        .line = line->line,
        .op = "",
        .backward = "",
        .module = "",
        .shapes = "",
        .stack = (int64_t)report->frames.count,
    };
    bool added = !location.failed && gp_report_keep(report, &origin.location) &&
                 gp_array_push(&report->frames, frame) &&
                 gp_array_push(&report->call_paths, origin);
    gp_text_clear(&location);
    return added ? (int64_t)report->call_paths.count - 1 : -1;
}

static bool add_row(gpuprof_report *report, const gp_costs *costs, const gp_case *found)
{
    const gp_rule *rule = found->rule;
    const gpuprof_source_line *line = gp_case_source_line(costs, found);
    const char *change = rule->change_in_pytorch && gp_cost_is_in_pytorch(costs, found->main)
                             ? rule->change_in_pytorch
                             : rule->change;
    gp_advice_text text = {0};

    rule->describe(costs, found, &text);
    if (*change)
        gp_text_printf(&text.message, " %s", change);

    gpuprof_advice row = {
        .size = sizeof row,
        .kind = rule->kind,
        .message = gp_text_string(&text.message),
        .evidence = gp_text_string(&text.evidence),
        .saves_ns = (uint64_t)found->saves_ns,
        .origin = line ? origin_inside(report, line, found->main->path) : found->main->path,
        .kernel = found->main->kernel,
    };
    bool added = !text.message.failed && !text.evidence.failed && !(line && row.origin < 0) &&
                 gp_report_keep(report, &row.message) && gp_report_keep(report, &row.evidence) &&
                 gp_array_push(&report->advice, row);
    gp_text_clear(&text.message);
    gp_text_clear(&text.evidence);
    return added;
}

static bool add_rows(gpuprof_report *report, const finder *self)
{
    const gp_step_time *step = &self->costs.step;
    const gp_case *cases = self->cases.items;
    double whole_ns = fmax(fmax(step->wall_ns, step->busy_ns), 1);
    double sum_ns = 0;
    size_t count = 0;
    bool added = true;

    while (count < GP_MIN(self->cases.count, MOST_ROWS) &&
           cases[count].saves_ns >= WORTH_A_ROW * whole_ns)
        sum_ns += cases[count++].saves_ns;
    if (!count ||
        (cases[0].saves_ns < WORTH_A_CHANGE * whole_ns && sum_ns < WORTH_SEVERAL * whole_ns))
        return true;

    for (size_t i = 0; added && i < count; i++)
        added = add_row(report, &self->costs, &cases[i]);
    return added;
}

bool gp_report_advise(gpuprof_report *report)
{
    finder self = {.cases.count = 0};

    /* The costs point into the call paths, which must not move when rows add theirs. */
    bool advised =
        (!report->source_lines.count || gp_array_reserve(&report->call_paths, MOST_ROWS)) &&
        gp_costs_find(report, &self.costs);

    report->advice.count = 0;
    for (size_t i = 0; advised && i < self.costs.rows.count; i++)
        advised = offer(&self, &self.costs.rows.items[i]);
    if (advised) {
        rank_cases(&self);
        advised = add_rows(report, &self);
    }
    gp_array_clear(&self.costs.rows);
    gp_array_clear(&self.cases);
    gp_array_clear(&self.lines);
    gp_map_clear(&self.case_places);
    gp_map_clear(&self.line_places);
    gp_map_clear(&self.sites);
    return advised;
}
