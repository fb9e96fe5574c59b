/* From names as people type them to rows of the tables. */
#include "metrics/launch.h"
#include "metrics/nearest.h"
#include "metrics/prefixes.h"
#include "metrics/table.h"

const gp_portable *gp_portable_find(const char *name)
{
    for (const gp_portable *row = gp_portables; row->name; row++)
        if (gp_same_word(row->name, name))
            return row;
    return NULL;
}

const gp_set *gp_set_find(const char *name)
{
    for (const gp_set *row = gp_sets; row->name; row++)
        if (gp_same_word(row->name, name))
            return row;
    return NULL;
}

static const gp_nvprof_name *find_nvprof_name(const char *name)
{
    for (const gp_nvprof_name *row = gp_nvprof_names; row->name; row++)
        if (gp_same_word(row->name, name))
            return row;
    return NULL;
}

const char *gp_portable_formula(const gp_portable *portable, gp_counter_source source)
{
    if (source == GP_NO_COUNTERS)
        return NULL;
    return source == GP_EXACT_COUNTERS ? portable->exact : portable->sampled;
}

gpuprof_metric gp_portable_metric(const gp_portable *portable)
{
    return (gpuprof_metric){sizeof(gpuprof_metric), portable->name,          portable->unit,
                            portable->description,  GPUPROF_METRIC_PORTABLE, portable->rollup};
}

const char *gp_metric_translate(const char *name)
{
    const gp_nvprof_name *old = find_nvprof_name(name);

    return old && old->same ? old->successor : name;
}

/* NULL unless one is near. */
static const char *nearest_name(const char *name)
{
    gp_nearest nearest = {.wanted = name};

    for (const gp_set *row = gp_sets; row->name; row++)
        gp_nearest_metric_offer(&nearest, row->name);
    for (const gp_portable *row = gp_portables; row->name; row++)
        gp_nearest_metric_offer(&nearest, row->name);

    bool is_portable = nearest.best != NULL;
    for (const gp_nvprof_name *row = gp_nvprof_names; !is_portable && row->name; row++) {
        if (row->same)
            gp_nearest_metric_offer(&nearest, row->name);
    }
    for (const gp_launch_metric *row = gp_launch_metrics; !is_portable && row->name; row++)
        gp_nearest_metric_offer(&nearest, row->name);
    return nearest.best;
}

gpuprof_status gp_check_metric(const char *name)
{
    if (gp_has_prefix(name))
        return gp_prefix_check(name);
    if (gp_perfworks_is_of_warp_samples(name))
        return gp_perfworks_refuse_warp_samples(name);
    name = gp_metric_translate(name);
    if (gp_is_perfworks(name) || gp_portable_find(name) || gp_set_find(name))
        return GPUPROF_OK;

    const gp_nvprof_name *old = find_nvprof_name(name);
    if (old)
        return gp_unknown_metric("\"%s\" is a metric of nvprof's that has no exact successor. "
                                 "Try \"%s\".",
                                 old->name, old->successor);

    gp_text advice = {0};
    gp_nearest_metric_say(&advice, nearest_name(name));
    if (strchr(name, '.'))
        gp_text_add(&advice, " A PerfWorks name has two underscores after its unit.");

    gpuprof_status status = gp_unknown_metric("There is no metric \"%.200s\".%s " GP_LIST_ADVICE,
                                              name, gp_text_string(&advice));
    gp_text_clear(&advice);
    return status;
}

static bool needs_counters(const char *name)
{
    const gp_portable *portable = gp_portable_find(name);

    if (gp_has_prefix(name))
        return gp_prefix_needs_counters(name);
    return portable ? portable->exact != NULL : !gp_launch_metric_find(name);
}

bool gp_metrics_need_counters(const gp_words *names)
{
    for (size_t i = 0; i < names->count; i++) {
        if (needs_counters(names->items[i]))
            return true;
    }
    return false;
}
