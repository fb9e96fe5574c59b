/* Compiles the columns for a chip and schedules their counters, as a rule on one catalog. */
#include "metrics/plan.h"

#include "base/spelling.h"
#include "estimate/sampled_counter.h"
#include "metrics/perfworks.h"
#include "model/percent.h"

/* The columns are sorted into groups by number, to try which fit into one pass. */
enum {
    NO_GROUP,
    FIRST_GROUP
};

enum {
    MOST_GROUPED_COUNTERS = 256 /* each column is tried in each group */
};

static bool is_sampled(const gp_plan *plan)
{
    return plan->columns->source == GP_SAMPLED_COUNTERS;
}

static bool out_of_memory(gp_cuda_error *error)
{
    *error = (gp_cuda_error){.attempt = GP_ATTEMPT_ALLOCATE, .call = "malloc", .device = -1};
    return false;
}

static gpuprof_status refuse(const gp_plan *plan, const gp_column *column, gp_cuda_error *error)
{
    int version = gp_cupti_library().version;

    if (!column->portable)
        return gp_perfworks_refuse(&plan->counters.catalog, plan->chip, column->metric.name, error);
    return gp_unknown_metric(
        "%s has no counters for \"%s\"%s with CUPTI %d.%d. %s", plan->chip, column->metric.name,
        is_sampled(plan) ? " in samples" : "", version / 1000, version % 1000 / 10,
        is_sampled(plan) ? "Use mode=exact, or a newer CUPTI."
                         : "Leave it out; `gpuprof metrics` lists the others.");
}

static gpuprof_status compile(gp_plan *plan, gp_cuda_error *error)
{
    gp_compiler compiler = {&plan->counters.catalog, plan->chip, &plan->arena, false};

    if (!is_sampled(plan))
        plan->recipes[GP_DURATION].formula = gp_formula_of_counter(&compiler, GP_DURATION_COUNTER);
    plan->recipes[GP_DURATION].ceiling = HUGE_VAL;
    for (size_t i = GP_DURATION + 1; i < plan->columns->rows.count; i++) {
        const gp_column *column = &plan->columns->rows.items[i];
        const gp_portable *portable = column->portable;
        gp_recipe *recipe = &plan->recipes[i];
        if (recipe->figure || column->of_launch)
            continue;

        recipe->formula =
            portable ? gp_formula_compile(&compiler,
                                          gp_portable_formula(portable, plan->columns->source))
                     : gp_formula_of_counter(&compiler, column->metric.name);
        if (recipe->formula) {
            recipe->weight = portable ? gp_formula_compile(&compiler, portable->weight) : NULL;
            recipe->ceiling = gp_percent_ceiling(&column->metric);
            recipe->ratio = recipe->formula->operation == GP_DIVIDE;
        } else if (column->named && !compiler.out_of_memory) {
            return refuse(plan, column, error);
        } else {
            recipe->is_foreign = column->is_expanded;
        }
    }
    return compiler.out_of_memory ? gp_out_of_memory() : GPUPROF_OK;
}

static bool list_counters(const gp_recipe *recipe, gp_words *names)
{
    return gp_formula_list(recipe->formula, names) && gp_formula_list(recipe->weight, names);
}

/* CUPTI schedules no empty list, which samples have when no column needs a counter. */
static bool avoid_empty(gp_words *names)
{
    return names->count || gp_words_add(names, "sm__cycles_active.avg");
}

/* Samples hold the SMs' cycles anyway if a counter rests on them, and the estimator needs them. */
static bool add_clock(const gp_plan *plan, gp_words *names)
{
    bool is_needed = false;

    for (size_t i = 0; is_sampled(plan) && i < names->count; i++)
        is_needed |= gp_sampled_counter_of(names->items[i], false).basis == GP_BASIS_SM_CYCLES;
    return !is_needed || gp_words_add_once(names, GP_SM_CYCLES_COUNTER);
}

/* Binds all columns afresh, on a new catalog unless the one there is has scheduled nothing. */
static bool schedule(gp_plan *plan, gp_cuda_error *error)
{
    gp_counters *counters = &plan->counters;

    if (counters->names.count) {
        gp_counters_clear(counters);
        if (!gp_catalog_open(&counters->catalog, plan->chip, is_sampled(plan), error))
            return false;
    }
    for (size_t i = 0; i < plan->columns->rows.count; i++) {
        if (!list_counters(&plan->recipes[i], &counters->names))
            return out_of_memory(error);
        gp_formula_bind(plan->recipes[i].formula, &counters->names);
        gp_formula_bind(plan->recipes[i].weight, &counters->names);
    }
    if (!avoid_empty(&counters->names) || !add_clock(plan, &counters->names))
        return out_of_memory(error);
    return gp_counters_schedule(counters, error);
}

/* The passes of the duration and one group of columns. 0 after an error. */
static uint32_t count_passes(const gp_plan *plan, const uint16_t *groups, uint16_t group,
                             gp_cuda_error *error)
{
    gp_counters trial = {0};
    bool listed = true;

    for (size_t i = 0; listed && i < plan->columns->rows.count; i++)
        if (i == GP_DURATION || groups[i] == group)
            listed = list_counters(&plan->recipes[i], &trial.names);
    if (!listed || !avoid_empty(&trial.names) || !add_clock(plan, &trial.names))
        out_of_memory(error);
    else if (gp_catalog_open(&trial.catalog, plan->chip, is_sampled(plan), error))
        gp_counters_schedule(&trial, error);

    uint32_t passes = trial.passes;
    gp_counters_clear(&trial);
    return passes;
}

static uint16_t *new_groups(const gp_plan *plan)
{
    return calloc(plan->columns->rows.count, sizeof(uint16_t));
}

/* After CUPTI has refused the whole list: the column that it also refuses alone, or NULL. */
static const gp_column *find_culprit(const gp_plan *plan)
{
    uint16_t *groups = new_groups(plan);
    const gp_column *culprit = NULL;
    gp_cuda_error error;

    /* When it refuses a list without any of them, no name is to blame. */
    bool works = groups && count_passes(plan, groups, FIRST_GROUP, &error);
    for (size_t i = GP_DURATION + 1; works && i < plan->columns->rows.count; i++) {
        groups[i] = FIRST_GROUP;
        works = count_passes(plan, groups, FIRST_GROUP, &error);
        groups[i] = NO_GROUP;
        if (!works && error.attempt != GP_ATTEMPT_ALLOCATE)
            culprit = &plan->columns->rows.items[i];
    }
    free(groups);
    return culprit;
}

/* Exact counters can take more passes, so columns yield only when nothing else was asked for. */
static bool may_drop_columns(const gp_plan *plan)
{
    for (size_t i = GP_DURATION + 1; !is_sampled(plan) && i < plan->columns->rows.count; i++)
        if (plan->recipes[i].formula && !plan->columns->rows.items[i].yields)
            return false;
    return true;
}

static bool drop_columns(gp_plan *plan, gp_cuda_error *error)
{
    const gp_column *columns = plan->columns->rows.items;
    size_t count = plan->columns->rows.count;
    uint16_t *groups = new_groups(plan);
    uint32_t passes = 1;

    if (!groups)
        return out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        groups[i] = columns[i].yields ? NO_GROUP : FIRST_GROUP;
    for (size_t i = 0; passes && i < count; i++) {
        if (!columns[i].yields || !plan->recipes[i].formula)
            continue;
        groups[i] = FIRST_GROUP;
        passes = count_passes(plan, groups, FIRST_GROUP, error);
        if (passes > 1)
            plan->recipes[i] = (gp_recipe){0};
    }
    free(groups);
    return passes && schedule(plan, error);
}

static gpuprof_status refuse_passes(const gp_plan *plan)
{
    gp_text groups = {0};

    gp_plan_describe_groups(plan, &groups);

    gpuprof_status status = gp_unknown_metric(
        "These metrics take %u passes on %s, and sampling has one. Use mode=exact, or sample %s.",
        plan->counters.passes, plan->chip, gp_text_string(&groups));
    gp_text_clear(&groups);
    return status;
}

/* CUPTI counts the links to the host and to other GPUs only by themselves. NULL if none is mixed
 * in. */
static const char *find_link_among_others(const gp_plan *plan)
{
    const gp_words *names = &plan->counters.names;
    const char *link = NULL;
    bool has_others = false;

    for (size_t i = 0; i < names->count; i++) {
        if (gp_starts_with(names->items[i], "pcie__") || gp_starts_with(names->items[i], "nvl"))
            link = names->items[i];
        else
            has_others |= strcmp(names->items[i], GP_DURATION_COUNTER) != 0;
    }
    return has_others ? link : NULL;
}

static gpuprof_status prepare(gp_plan *plan, gp_cuda_error *error)
{
    if (!gp_catalog_open(&plan->counters.catalog, plan->chip, is_sampled(plan), error))
        return GPUPROF_ERROR_UNAVAILABLE;

    gpuprof_status status = compile(plan, error);
    if (status != GPUPROF_OK)
        return status;

    gp_cuda_error refusal;
    bool scheduled = schedule(plan, &refusal);
    const char *link = scheduled || is_sampled(plan) || refusal.attempt == GP_ATTEMPT_ALLOCATE
                           ? NULL
                           : find_link_among_others(plan);
    if (link)
        return gp_unknown_metric("CUPTI cannot collect counters of PCIe or NVLink, such as \"%s\", "
                                 "together with others. Capture them by themselves.",
                                 link);

    const gp_column *culprit =
        scheduled || refusal.attempt == GP_ATTEMPT_ALLOCATE ? NULL : find_culprit(plan);
    if (culprit)
        return gp_unknown_metric("CUPTI knows the metric \"%s\", but cannot %s it on %s. "
                                 "Leave it out.",
                                 culprit->metric.name, is_sampled(plan) ? "sample" : "collect",
                                 plan->chip);
    if (scheduled && plan->counters.passes > 1 && may_drop_columns(plan))
        scheduled = drop_columns(plan, &refusal);
    if (!scheduled && refusal.attempt == GP_ATTEMPT_ALLOCATE)
        return gp_out_of_memory();
    if (!scheduled) {
        *error = refusal;
        return GPUPROF_ERROR_UNAVAILABLE;
    }
    return is_sampled(plan) && plan->counters.passes > 1 ? refuse_passes(plan) : GPUPROF_OK;
}

gpuprof_status gp_plan_new(const gp_columns *columns, const char *chip, gp_plan **plan,
                           gp_cuda_error *error)
{
    gp_plan *made = calloc(1, sizeof *made + columns->rows.count * sizeof *made->recipes);
    gpuprof_status status = GPUPROF_OK;

    if (!made)
        return gp_out_of_memory();
    made->columns = columns;
    for (size_t i = 0; i < columns->rows.count; i++) {
        const gp_portable *portable = columns->rows.items[i].portable;
        made->recipes[i].figure = portable ? portable->figure : GP_FIGURE_NONE;
        made->needs_shape |= made->recipes[i].figure != GP_FIGURE_NONE;
    }
    if (chip) {
        made->chip = gp_arena_copy(&made->arena, chip, strlen(chip));
        status = made->chip ? prepare(made, error) : gp_out_of_memory();
    }

    if (status == GPUPROF_OK)
        *plan = made;
    else
        gp_plan_free(made);
    return status;
}

void gp_plan_free(gp_plan *plan)
{
    if (!plan)
        return;
    gp_counters_clear(&plan->counters);
    gp_arena_clear(&plan->arena);
    free(plan);
}

const gp_counters *gp_plan_counters(const gp_plan *plan)
{
    return plan->chip ? &plan->counters : NULL;
}

bool gp_plan_list_column(const gp_plan *plan, size_t column, gp_words *names)
{
    return gp_formula_list(plan->recipes[column].formula, names);
}

bool gp_plan_is_foreign(const gp_plan *plan, size_t column)
{
    return plan->recipes[column].is_foreign;
}

bool gp_plan_counter_adds(const gp_plan *plan, size_t counter)
{
    return gp_perfworks_adds(plan->counters.names.items[counter]);
}

/*
 * Puts each column into the first group that stays at one pass. Returns the number past the last.
 */
static uint16_t fill_groups(const gp_plan *plan, uint16_t *groups)
{
    uint16_t end = FIRST_GROUP;
    gp_cuda_error error;

    for (size_t i = GP_DURATION + 1; i < plan->columns->rows.count; i++) {
        if (!plan->recipes[i].formula)
            continue;
        groups[i] = end;
        if (count_passes(plan, groups, end, &error) != 1) {
            groups[i] = NO_GROUP;
            continue;
        }
        groups[i] = FIRST_GROUP;
        while (groups[i] < end && count_passes(plan, groups, groups[i], &error) != 1)
            groups[i]++;
        if (groups[i] == end)
            end++;
    }
    return end;
}

static void add_group(const gp_plan *plan, const uint16_t *groups, uint16_t group, gp_text *text)
{
    for (size_t i = GP_DURATION + 1; i < plan->columns->rows.count; i++) {
        if (plan->recipes[i].formula && groups[i] == group) {
            gp_text_separate(text, ",");
            gp_text_add(text, plan->columns->rows.items[i].metric.name);
        }
    }
}

void gp_plan_describe_groups(const gp_plan *plan, gp_text *text)
{
    if (plan->counters.names.count > MOST_GROUPED_COUNTERS) {
        gp_text_add(text, "far fewer metrics at a time");
        return;
    }

    uint16_t *groups = new_groups(plan);
    gp_text names = {0};
    if (!groups) {
        text->failed = true;
        return;
    }

    uint16_t end = fill_groups(plan, groups);
    if (end == FIRST_GROUP)
        gp_text_add(text, "metrics=\"overview\"");
    for (uint16_t group = FIRST_GROUP; group < end; group++) {
        add_group(plan, groups, group, &names);
        gp_text_printf(text, "%smetrics=\"%s\"", group == FIRST_GROUP ? "" : ", then ",
                       gp_text_string(&names));
        text->failed |= names.failed;
        gp_text_clear(&names);
    }
    add_group(plan, groups, NO_GROUP, &names);
    if (names.count)
        gp_text_printf(text, " (no single pass holds %s)", gp_text_string(&names));
    text->failed |= names.failed;
    gp_text_clear(&names);
    free(groups);
}
