#include "metrics/plan.h"

#include "metrics/prefixes.h"

enum {
    MAX_COLUMNS = 16384
};

/* A name is static or interned, so its address stands for it. */
static bool add_column(gp_columns *columns, const gp_column *column)
{
    gp_map_value *number = gp_map_insert(&columns->by_name, (uintptr_t)column->metric.name);

    if (!number)
        return false;
    if (!number->number) {
        number->number = columns->rows.count + 1;
        columns->has_launch_metrics |= column->of_launch != NULL;
        return gp_array_push(&columns->rows, *column);
    }

    gp_column *known = &columns->rows.items[number->number - 1];
    known->named |= column->named;
    known->yields &= column->yields;
    known->is_expanded &= column->is_expanded;
    return true;
}

static bool can_measure(gp_counter_source source, const gp_portable *portable)
{
    return !portable->exact || gp_portable_formula(portable, source);
}

static bool add_set(gp_columns *columns, const gp_set *set)
{
    bool sampled = columns->source == GP_SAMPLED_COUNTERS;
    const char *list = sampled && set->sampled_members ? set->sampled_members : set->members;
    gp_words members = {0};
    bool added = gp_words_split(&members, list, " ");

    for (size_t i = 0; added && i < members.count; i++) {
        const gp_portable *portable = gp_portable_find(members.items[i]);
        if (can_measure(columns->source, portable))
            added = add_column(columns, &(gp_column){gp_portable_metric(portable), portable,
                                                     .yields = sampled || set->one_pass});
    }
    gp_words_clear(&members);
    return added;
}

static gpuprof_status add_portable(gp_columns *columns, const gp_portable *portable)
{
    gp_column column = {gp_portable_metric(portable), portable, .named = true};

    if (columns->source == GP_SAMPLED_COUNTERS && !can_measure(GP_SAMPLED_COUNTERS, portable))
        return gp_unknown_metric("The metric \"%s\" cannot be sampled. Use mode=exact.",
                                 portable->name);
    return add_column(columns, &column) ? GPUPROF_OK : gp_out_of_memory();
}

/* What a prefix stands for is taken as the members of a set are. */
static gpuprof_status add_resolved(gp_columns *columns, gp_resolver *resolver, const char *item,
                                   gp_cuda_error *error)
{
    gpuprof_status status = gp_resolve(resolver, item, error);
    bool is_expanded = gp_has_prefix(item);

    for (size_t i = 0; status == GPUPROF_OK && i < resolver->metrics.count; i++) {
        gp_column column = {
            .metric = resolver->metrics.items[i],
            .of_launch = gp_launch_metric_find(resolver->metrics.items[i].name),
            .is_expanded = is_expanded,
            .named = !is_expanded,
            .yields = is_expanded && columns->source == GP_SAMPLED_COUNTERS,
        };
        if (!add_column(columns, &column))
            status = gp_out_of_memory();
    }
    if (status == GPUPROF_OK && columns->rows.count > MAX_COLUMNS)
        return gp_unknown_metric(
            "With \"%.200s\" there are more than 16,384 metrics. Ask for fewer.", item);
    return status;
}

static gpuprof_status add_item(gp_columns *columns, gp_resolver *resolver, const char *item,
                               gp_cuda_error *error)
{
    gpuprof_status status = gp_check_metric(item);

    if (status != GPUPROF_OK)
        return status;
    item = gp_metric_translate(item);

    const gp_set *set = gp_set_find(item);
    const gp_portable *portable = gp_portable_find(item);
    const gp_launch_metric *of_launch = gp_launch_metric_find(item);
    if (portable)
        return add_portable(columns, portable);
    if (!set && !of_launch)
        return add_resolved(columns, resolver, item, error);

    bool added = set ? add_set(columns, set)
                     : add_column(columns, &(gp_column){gp_launch_metric_describe(of_launch),
                                                        .of_launch = of_launch});
    return added ? GPUPROF_OK : gp_out_of_memory();
}

gpuprof_status gp_columns_new_for_chip(const gp_words *names, gp_counter_source source,
                                       const char *chip, gp_columns **columns, gp_cuda_error *error)
{
    gp_columns *made = calloc(1, sizeof *made);

    if (!made)
        return gp_out_of_memory();
    made->source = source;

    gp_resolver resolver = {chip, source, .strings = &made->strings};
    gpuprof_status status = add_portable(made, &gp_portables[GP_DURATION]);
    if (status == GPUPROF_OK && names->count == 0 && source != GP_NO_COUNTERS)
        status = add_item(made, &resolver, "overview", error);
    for (size_t i = 0; status == GPUPROF_OK && i < names->count; i++)
        status = add_item(made, &resolver, names->items[i], error);
    gp_resolver_clear(&resolver);

    if (status == GPUPROF_OK)
        *columns = made;
    else
        gp_columns_free(made);
    return status;
}

gpuprof_status gp_columns_new(const gp_words *names, gp_counter_source source, gp_columns **columns,
                              gp_cuda_error *error)
{
    return gp_columns_new_for_chip(names, source, NULL, columns, error);
}

void gp_columns_free(gp_columns *columns)
{
    if (!columns)
        return;
    gp_array_clear(&columns->rows);
    gp_map_clear(&columns->by_name);
    gp_strings_clear(&columns->strings);
    free(columns);
}

size_t gp_columns_count(const gp_columns *columns)
{
    return columns->rows.count;
}

const gpuprof_metric *gp_columns_metric(const gp_columns *columns, size_t column)
{
    return &columns->rows.items[column].metric;
}

bool gp_columns_need_counters(const gp_columns *columns, size_t column)
{
    const gp_column *row = &columns->rows.items[column];

    return row->portable ? row->portable->exact != NULL : !row->of_launch;
}

bool gp_columns_need_config(const gp_columns *columns)
{
    return columns->has_launch_metrics;
}
