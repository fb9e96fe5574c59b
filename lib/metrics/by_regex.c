/* "regex:" stands for every full name of Nsight Compute's in which the expression finds a match. */
#include "base/spelling.h"
#include "metrics/launch.h"
#include "metrics/prefixes.h"
#include "select/regex.h"

enum {
    MAX_MATCHES = 4096 /* on one chip */
};

typedef struct search {
    gp_resolver *resolver;
    gp_automaton automaton;
    gp_map matches_by_base; /* plus 1. Most bases are on every chip, and are searched once */
    size_t matches;         /* on the present chip */
} search;

static const char *expression_of(const char *item)
{
    return item + strlen(GP_REGEX_PREFIX);
}

static gpuprof_status compile(const char *item, gp_automaton *automaton)
{
    gp_syntax_error error = {0};

    if (gp_syntax_check_length(item, &error) &&
        gp_regex_compile(expression_of(item), automaton, &error))
        return GPUPROF_OK;

    gpuprof_status status = gp_syntax_fail("metric expression", item, &error);
    if (error.problem)
        gp_error_set(GPUPROF_CAUSE_UNKNOWN_METRIC, "%s", gp_error_message());
    return status;
}

gpuprof_status gp_metric_regex_check(const char *item)
{
    gp_automaton automaton = {0};
    gpuprof_status status = compile(item, &automaton);

    gp_automaton_clear(&automaton);
    return status;
}

/* No counter's name holds these units, so it is enough that each alternative starts with one. */
bool gp_metric_regex_needs_counters(const char *item)
{
    int depth = 0;

    for (const char *at = expression_of(item) - 1; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (at < expression_of(item) || (*at == '|' && depth <= 0)) {
            const char *start = at + 1 + (at[1] == '^');
            if (!gp_starts_with(start, "launch_") && !gp_starts_with(start, "device__attribute"))
                return true;
        }
    }
    return false;
}

static bool search_base(search *self, const gp_catalog *catalog, gp_base_type type,
                        const char *base)
{
    gp_map_value *known = gp_map_insert(&self->matches_by_base, gp_hash_string(base, 0));
    bool added = known != NULL;

    if (known && !known->number) {
        gp_name_list suffixes = gp_catalog_suffixes(catalog, type, base);
        gp_text name = {0};

        known->number = 1;
        for (size_t i = 0; added && i < suffixes.count; i++) {
            name.count = 0;
            gp_text_add(&name, base);
            gp_text_add(&name, suffixes.items[i]);
            added = !name.failed;
            if (added && gp_automaton_search(&self->automaton, name.items)) {
                known->number++;
                added = gp_resolver_add(self->resolver, catalog, name.items);
            }
        }
        gp_text_clear(&name);
    }
    self->matches += known ? known->number - 1 : 0;
    return added;
}

static gpuprof_status search_chip(search *self, const gp_catalog *catalog, const char *item)
{
    gp_name_list bases;
    gp_cuda_error ignored;

    self->matches = 0;
    for (gp_base_type type = 0; type < GP_BASE_TYPES; type++) {
        if (!gp_catalog_bases(catalog, type, &bases, &ignored))
            continue;
        for (size_t i = 0; i < bases.count; i++) {
            if (gp_perfworks_is_listed(bases.items[i]) &&
                !search_base(self, catalog, type, bases.items[i]))
                return gp_out_of_memory();
            if (self->matches > MAX_MATCHES)
                return gp_unknown_metric(
                    "\"%.200s\" matches more than 4,096 metrics, counting each suffix. Narrow it, "
                    "as by ending it in \\.sum$.",
                    item);
        }
    }
    return GPUPROF_OK;
}

gpuprof_status gp_metric_regex_resolve(gp_resolver *resolver, const char *item)
{
    search self = {.resolver = resolver};
    gpuprof_status status = compile(item, &self.automaton);
    bool needs_counters = gp_metric_regex_needs_counters(item);
    const gp_catalog *catalog;

    for (const gp_launch_metric *row = gp_launch_metrics; status == GPUPROF_OK && row->name;
         row++) {
        if (gp_automaton_search(&self.automaton, row->name) && row->fact != GP_FACT_NONE &&
            !gp_array_push(&resolver->metrics, gp_launch_metric_describe(row)))
            status = gp_out_of_memory();
    }
    for (size_t i = 0;
         needs_counters && status == GPUPROF_OK && (catalog = gp_resolver_catalog(resolver, i));
         i++) {
        if (catalog->object)
            status = search_chip(&self, catalog, item);
    }
    gp_automaton_clear(&self.automaton);
    gp_map_clear(&self.matches_by_base);

    if (status == GPUPROF_OK && !resolver->metrics.count &&
        (!needs_counters || gp_resolver_catalog(resolver, 0)))
        return gp_unknown_metric("\"%.200s\" matches no metric of %s%s. It is tried on names with "
                                 "their suffixes, such as \"dram__bytes.sum\". " GP_LIST_ADVICE,
                                 item, resolver->chip ? resolver->chip : "any chip",
                                 resolver->source == GP_SAMPLED_COUNTERS ? " that can be sampled"
                                                                         : "");
    return status;
}
