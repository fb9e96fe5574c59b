#include "metrics/prefixes.h"

#include "base/spelling.h"
#include "cuda/throughputs.h"

#define USUAL_SHARE ".avg.pct_of_peak_sustained_elapsed"

typedef struct prefix {
    const char *text;
    gpuprof_status (*check)(const char *item);
    gpuprof_status (*resolve)(gp_resolver *resolver, const char *item);
} prefix;

static const char *after_prefix(const char *item)
{
    return strchr(item, ':') + 1;
}

static gpuprof_status check_breakdown(const char *item)
{
    if (gp_is_perfworks(item) && !gp_has_prefix(after_prefix(item)))
        return GPUPROF_OK;
    return gp_unknown_metric("\"%.200s\" names no throughput of PerfWorks. Write one as in "
                             "\"breakdown:sm__throughput\".",
                             item);
}

static gpuprof_status add_inputs(gp_resolver *resolver, size_t chip, const char *base,
                                 const char *suffix)
{
    gp_words inputs = {0};
    gpuprof_status status = gp_throughput_inputs(resolver->chips[chip], base, &inputs);

    for (size_t i = 0; status == GPUPROF_OK && i < inputs.count; i++) {
        gp_text name = {0};
        gp_text_printf(&name, "%s%s", inputs.items[i], suffix);
        if (name.failed || !gp_resolver_add(resolver, &resolver->catalogs[chip], name.items))
            status = gp_out_of_memory();
        gp_text_clear(&name);
    }
    gp_words_clear(&inputs);
    return status == GPUPROF_ERROR_NOT_FOUND ? GPUPROF_OK : status;
}

/* The inputs get the throughput's suffix. */
static gpuprof_status resolve_breakdown(gp_resolver *resolver, const char *item)
{
    gpuprof_metric throughput;

    if (!gp_perfworks_metric(after_prefix(item), resolver->strings, &throughput))
        return gp_out_of_memory();

    const char *suffix = strchrnul(throughput.name, '.');
    const char *base = gp_strings_intern_bytes(resolver->strings, throughput.name,
                                               (size_t)(suffix - throughput.name));
    gpuprof_status status = base ? GPUPROF_OK : gp_out_of_memory();
    const gp_catalog *catalog;
    for (size_t i = 0; status == GPUPROF_OK && (catalog = gp_resolver_catalog(resolver, i)); i++) {
        if (catalog->object)
            status = add_inputs(resolver, i, base, *suffix ? suffix : USUAL_SHARE);
    }

    if (status == GPUPROF_ERROR_UNAVAILABLE)
        return gp_unknown_metric(
            "\"%.200s\" needs the metrics evaluator of libnvperf_host.so, "
            "which this CUPTI or this build of gpuprof lacks. Name the inputs.",
            item);
    if (status == GPUPROF_OK && !resolver->metrics.count && gp_resolver_catalog(resolver, 0))
        return gp_unknown_metric("\"%.200s\" names no throughput that %s has. Only those have "
                                 "inputs, such as \"sm__throughput" USUAL_SHARE "\".",
                                 item, resolver->chip ? resolver->chip : "CUPTI");
    return status;
}

static gpuprof_status refuse_pm_sampling(const char *item)
{
    return gp_unknown_metric("A capture samples all of its metrics or none. In place of "
                             "\"%.200s\", ask for \"%.200s\" with mode=sampled.",
                             item, after_prefix(item));
}

static const prefix prefixes[] = {
    {"regex:", gp_metric_regex_check, gp_metric_regex_resolve},
    {"group:", gp_metric_group_check, gp_metric_group_resolve},
    {"breakdown:", check_breakdown, resolve_breakdown},
    {"pmsampling:", refuse_pm_sampling, NULL},
};

static const prefix *find_prefix(const char *item)
{
    for (size_t i = 0; i < GP_COUNT_OF(prefixes); i++) {
        if (gp_starts_with_word(item, prefixes[i].text, strlen(prefixes[i].text)))
            return &prefixes[i];
    }
    return NULL;
}

bool gp_has_prefix(const char *item)
{
    return strchr(item, ':') != NULL;
}

gpuprof_status gp_prefix_check(const char *item)
{
    const prefix *found = find_prefix(item);

    if (found)
        return found->check(item);
    return gp_unknown_metric("The metric \"%.200s\" has an unknown prefix. There are regex:, "
                             "group: and breakdown:.",
                             item);
}

bool gp_prefix_needs_counters(const char *item)
{
    const prefix *found = find_prefix(item);

    return !found || found->check != gp_metric_regex_check || gp_metric_regex_needs_counters(item);
}

gpuprof_status gp_prefix_resolve(gp_resolver *resolver, const char *item)
{
    return find_prefix(item)->resolve(resolver, item);
}
