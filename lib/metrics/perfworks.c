#include "metrics/perfworks.h"

#include "base/spelling.h"
#include "base/text.h"
#include "metrics/launch.h"
#include "metrics/nearest.h"

static const char *const usual_suffixes[GP_BASE_TYPES] = {
    [GP_BASE_COUNTER] = ".sum",
    [GP_BASE_RATIO] = ".ratio",
    [GP_BASE_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

/* CUPTI's units, and ours for the same. */
static const char *const units[][2] = {
    {"nanosecond", "ns"}, {"second", "s"},        {"percent", "%"},       {"instruction", "inst"},
    {"math_op", "op"},    {"gpc_cycle", "cycle"}, {"sys_cycle", "cycle"}, {"dram_cycle", "cycle"},
};

bool gp_is_perfworks(const char *name)
{
    return strstr(name, "__") != NULL;
}

bool gp_perfworks_is_listed(const char *base)
{
    return gp_is_perfworks(base) && !strchr(base, '.');
}

bool gp_perfworks_is_of_warp_samples(const char *name)
{
    return strcasestr(name, "smsp__pcsamp_") || strcasestr(name, "smsp__pmwarpsamp_");
}

gpuprof_status gp_perfworks_refuse_warp_samples(const char *name)
{
    return gp_unknown_metric("\"%.200s\" comes from samples of the warps, not from counters. Use "
                             "mode=source for the stalls of each line, or the set \"stalls\" for "
                             "those of each launch.",
                             name);
}

/* From the dot that follows the base; empty when there is none. */
static const char *suffix_of(const char *name)
{
    return strchrnul(strstr(name, "__"), '.');
}

static gpuprof_rollup rollup_of(const char *name)
{
    const char *suffix = suffix_of(name);

    if (strcmp(suffix, ".min") == 0)
        return GPUPROF_ROLLUP_MIN;
    if (strcmp(suffix, ".max") == 0)
        return GPUPROF_ROLLUP_MAX;
    /* The mean of ".avg" is over the units of the chip, so it still adds over time. */
    if (strcmp(suffix, ".sum") == 0 || strcmp(suffix, ".avg") == 0 ||
        gp_ends_with(suffix, ".peak_sustained_active") ||
        gp_ends_with(suffix, ".peak_sustained_elapsed"))
        return GPUPROF_ROLLUP_SUM;
    return GPUPROF_ROLLUP_WEIGHTED;
}

bool gp_perfworks_adds(const char *name)
{
    return rollup_of(name) != GPUPROF_ROLLUP_WEIGHTED;
}

bool gp_perfworks_rests_on_time(const char *name)
{
    static const char *const signs[] = {"elapsed",     "per_second", "gpu__time", "gpu__cycles",
                                        "sys__cycles", "gr__cycles", "fe__cycles"};

    /* Time cancels out of a clock rate. */
    if (gp_ends_with(name, ".per_second") && strstr(name, "_elapsed."))
        return false;
    for (size_t i = 0; i < GP_COUNT_OF(signs); i++)
        if (strstr(name, signs[i]))
            return true;
    return false;
}

/* A peak is a constant times the cycles, whatever counts the events. */
bool gp_perfworks_needs_patching(const char *name)
{
    return strstr(name, "__sass_") && !strstr(name, ".peak_sustained");
}

bool gp_perfworks_is_mean_over_sms(const char *name)
{
    static const char *const units_of_an_sm[] = {"sm__", "smsp__", "l1tex__", "tpc__"};

    for (size_t i = 0; i < GP_COUNT_OF(units_of_an_sm); i++)
        if (strstr(name, units_of_an_sm[i]))
            return gp_ends_with(name, ".avg.pct_of_peak_sustained_elapsed");
    return false;
}

bool gp_perfworks_metric(const char *name, gp_strings *strings, gpuprof_metric *metric)
{
    char *spelled = strdup(name);

    if (!spelled)
        return false;

    for (char *at = spelled; *at; at++)
        *at = gp_lower(*at);
    *metric = (gpuprof_metric){
        .size = sizeof *metric,
        .name = gp_strings_intern(strings, spelled),
        .unit = "",
        .description = "",
        .kind = GPUPROF_METRIC_PERFWORKS,
        .rollup = rollup_of(spelled),
    };
    free(spelled);
    return metric->name != NULL;
}

static const char *shorten_unit(const char *unit, gp_strings *strings)
{
    gp_words parts = {0};
    gp_text text = {.failed = !gp_words_split(&parts, unit, "/")};

    for (size_t i = 0; i < parts.count; i++) {
        const char *part = parts.items[i];
        for (size_t j = 0; j < GP_COUNT_OF(units); j++)
            if (strcmp(part, units[j][0]) == 0)
                part = units[j][1];
        gp_text_separate(&text, "/");
        gp_text_add(&text, part);
    }

    const char *shortened = text.failed ? NULL : gp_strings_intern(strings, gp_text_string(&text));
    gp_words_clear(&parts);
    gp_text_clear(&text);
    return shortened;
}

/* CUPTI 13.5 gives the unit of a name's base, whatever its suffix makes of that. */
static const char *unit_of(const char *name, const char *given, gp_strings *strings)
{
    const char *suffix = strrchr(name, '.');
    bool is_per_cycle =
        gp_starts_with(suffix, ".per_cycle") || strcmp(suffix, ".peak_sustained") == 0;
    gp_text unit = {0};

    gp_text_add(&unit, gp_starts_with(suffix, ".pct") ? "percent" : given);
    if (*given && !strchr(given, '/'))
        gp_text_add(&unit, is_per_cycle                         ? "/cycle"
                           : strcmp(suffix, ".per_second") == 0 ? "/second"
                                                                : "");

    const char *shortened = unit.failed ? NULL : shorten_unit(gp_text_string(&unit), strings);
    gp_text_clear(&unit);
    return shortened;
}

/* The base of a name as the catalog spells it, or NULL. A few have capitals, as "..._size_32B". */
static const char *find_base(const gp_catalog *catalog, const char *name, gp_base_type *type)
{
    size_t length = (size_t)(suffix_of(name) - name);
    gp_name_list bases;
    gp_cuda_error error;

    for (*type = 0; *type < GP_BASE_TYPES && gp_catalog_bases(catalog, *type, &bases, &error);
         ++*type) {
        for (size_t i = 0; i < bases.count; i++) {
            if (gp_starts_with_word(bases.items[i], name, length) && !bases.items[i][length])
                return bases.items[i];
        }
    }
    return NULL;
}

gpuprof_status gp_perfworks_describe(const gp_catalog *catalog, gp_strings *strings,
                                     gpuprof_metric *metric)
{
    gp_properties properties;

    if (!gp_catalog_find(catalog, metric->name, &properties)) {
        gp_base_type type;
        const char *base = find_base(catalog, metric->name, &type);
        gp_text spelled = {0};

        if (!base)
            return GPUPROF_ERROR_NOT_FOUND;
        gp_text_printf(&spelled, "%s%s", base, suffix_of(metric->name));

        const char *name =
            spelled.failed ? NULL : gp_strings_intern(strings, gp_text_string(&spelled));
        gp_text_clear(&spelled);
        if (!name)
            return gp_out_of_memory();
        if (!gp_catalog_find(catalog, name, &properties))
            return GPUPROF_ERROR_NOT_FOUND;
        metric->name = name;
    }
    metric->description = gp_strings_intern(strings, properties.description);
    metric->unit = unit_of(metric->name, properties.unit, strings);
    return metric->description && metric->unit ? GPUPROF_OK : gp_out_of_memory();
}

static bool add_with_suffix(gp_words *names, const char *base, size_t length, const char *suffix)
{
    gp_text name = {0};

    gp_text_add_bytes(&name, base, length);
    gp_text_add(&name, suffix);

    bool added = !name.failed && gp_words_add(names, gp_text_string(&name));
    gp_text_clear(&name);
    return added;
}

static size_t count_dots(const char *text)
{
    size_t dots = 0;

    for (; *text; text++)
        dots += *text == '.';
    return dots;
}

bool gp_perfworks_complete(const gp_catalog *catalog, const char *name, gp_words *names)
{
    const char *given = suffix_of(name);
    gp_base_type type;
    const char *base = find_base(catalog, name, &type);
    gp_name_list suffixes = base ? gp_catalog_suffixes(catalog, type, base) : (gp_name_list){0};
    size_t fewest = SIZE_MAX;

    for (size_t i = 0; i < suffixes.count; i++) {
        const char *suffix = suffixes.items[i];
        if (!gp_starts_with(suffix, given) || suffix[strlen(given)] != '.' ||
            count_dots(suffix) > fewest)
            continue;
        if (count_dots(suffix) < fewest)
            gp_words_truncate(names, 0);
        fewest = count_dots(suffix);
        if (!add_with_suffix(names, base, strlen(base), suffix))
            return false;
    }
    return true;
}

gpuprof_status gp_perfworks_list(const gp_catalog *catalog, gp_words *names, gp_cuda_error *error)
{
    for (gp_base_type type = 0; type < GP_BASE_TYPES; type++) {
        gp_name_list bases;
        if (!gp_catalog_bases(catalog, type, &bases, error))
            return GPUPROF_ERROR_UNAVAILABLE;

        for (size_t i = 0; i < bases.count; i++) {
            const char *base = bases.items[i];
            const char *suffix = gp_ends_with(base, "_rate") ? ".pct" : usual_suffixes[type];
            if (gp_perfworks_is_listed(base) && !add_with_suffix(names, base, strlen(base), suffix))
                return gp_out_of_memory();
        }
    }
    return GPUPROF_OK;
}

/*
 * Gives the metric with the nearest base, if one is near, with the suffix of `name` if it can have
 * that. True if the base is the same.
 */
static bool find_nearest(const gp_catalog *catalog, gp_words *known, const char *name,
                         gp_text *best)
{
    const char *suffix = suffix_of(name);
    char *base = strndup(name, (size_t)(suffix - name));
    gp_nearest nearest = {.wanted = base};
    const char *usual = "";
    gp_properties properties;

    for (size_t i = 0; base && i < known->count; i++) {
        char *dot = strchr(known->items[i], '.');
        *dot = '\0';
        if (gp_nearest_metric_offer(&nearest, known->items[i]))
            usual = dot + 1;
    }
    for (const gp_launch_metric *row = gp_launch_metrics; base && row->name; row++) {
        if (gp_nearest_metric_offer(&nearest, row->name))
            usual = NULL;
    }
    best->failed = !base;
    free(base);
    if (!nearest.best)
        return false;
    if (!usual) {
        gp_text_add(best, nearest.best);
        return false;
    }

    gp_text_printf(best, "%s%s", nearest.best, suffix);
    if (strcmp(gp_text_string(best), name) == 0 ||
        !gp_catalog_find(catalog, gp_text_string(best), &properties)) {
        gp_text_clear(best);
        gp_text_printf(best, "%s.%s", nearest.best, usual);
    }
    return nearest.distance == 0;
}

gpuprof_status gp_perfworks_refuse(const gp_catalog *catalog, const char *owner, const char *name,
                                   gp_cuda_error *error)
{
    gp_words known = {0};
    gp_text best = {0};
    gp_text advice = {0};
    gpuprof_status status = gp_perfworks_list(catalog, &known, error);

    if (status == GPUPROF_OK) {
        bool same_base = find_nearest(catalog, &known, name, &best);
        gp_nearest_metric_say(&advice, best.count ? best.items : NULL);
        if (best.failed || advice.failed)
            status = gp_out_of_memory();
        else if (same_base)
            status = gp_unknown_metric("The metric \"%.200s\" needs another suffix. Try \"%s\".",
                                       name, best.items);
        else
            status =
                gp_unknown_metric("%s has no metric \"%.200s\"%s.%s " GP_LIST_ADVICE, owner, name,
                                  catalog->sampling ? " for sampling; mode=exact may have it" : "",
                                  gp_text_string(&advice));
    }
    gp_words_clear(&known);
    gp_text_clear(&best);
    gp_text_clear(&advice);
    return status;
}
