#include <gpuprof/metrics.h>

#include "api/check.h"
#include "base/spelling.h"
#include "diagnose/diagnose.h"
#include "metrics/formula.h"
#include "metrics/launch.h"
#include "metrics/prefixes.h"
#include "metrics/table.h"

/* For each pass of a launch, as measured on an H100. One pass needs no replay. */
enum {
    PASS_IN_PLACE_NS = 1200 * 1000,
    PASS_REPLAYED_NS = 20 * 1000 * 1000,
};

struct gpuprof_catalog {
    const char *chip;
    gp_catalog catalog;
    GP_ARRAY(gpuprof_metric) own; /* the sets, and the portable and launch metrics */
    gp_words perfworks;           /* described on demand, as there are thousands */
    gp_strings strings;
};

/* For a status of lib/metrics, which leaves CUPTI's refusals unexplained. */
static gpuprof_status diagnosed(gpuprof_status status, const gp_cuda_error *error)
{
    return status == GPUPROF_ERROR_UNAVAILABLE ? gp_diagnose_fail(error) : status;
}

static bool can_open(const char *chip)
{
    gp_catalog catalog = {0};
    gp_cuda_error error;
    bool opened = gp_catalog_open(&catalog, chip, false, &error);

    gp_catalog_close(&catalog);
    return opened;
}

static gpuprof_status refuse_chip(const char *chip, const gp_name_list *chips)
{
    int version = gp_cupti_library().version;
    gp_text known = {0};

    for (size_t i = 0; i < chips->count; i++) {
        if (can_open(chips->items[i])) {
            gp_text_separate(&known, ", ");
            gp_text_add(&known, chips->items[i]);
        }
    }
    gp_error_set(GPUPROF_CAUSE_NONE,
                 "CUPTI %d.%d has no metrics for a chip \"%.200s\". Name one of %s. (An A100 is a "
                 "GA100, an H100 a GH100, a B200 a GB100; a newer chip needs a newer CUPTI.)",
                 version / 1000, version % 1000 / 10, chip, gp_text_string(&known));
    gp_text_clear(&known);
    return GPUPROF_ERROR_INVALID_ARGUMENT;
}

static gpuprof_status open_named_chip(gpuprof_catalog *catalog, const char *chip)
{
    gp_name_list chips;
    gp_cuda_error error;

    if (!gp_catalog_chips(&chips, &error))
        return gp_diagnose_fail(&error);
    for (size_t i = 0; i < chips.count; i++) {
        catalog->chip = chips.items[i];
        if (gp_same_word(catalog->chip, chip) &&
            gp_catalog_open(&catalog->catalog, catalog->chip, false, &error))
            return GPUPROF_OK;
    }
    return refuse_chip(chip, &chips);
}

static gpuprof_status open_first_device(gpuprof_catalog *catalog)
{
    gp_cuda_error error;

    if (gp_driver_init(&error))
        catalog->chip = gp_device_chip(0, &error);
    if (catalog->chip && gp_catalog_open(&catalog->catalog, catalog->chip, false, &error))
        return GPUPROF_OK;
    return gp_diagnose_fail(&error);
}

static gpuprof_metric set_of(const char *name, const char *description)
{
    return (gpuprof_metric){sizeof(gpuprof_metric), name, "", description,
                            .kind = GPUPROF_METRIC_SET};
}

static bool list_own(gpuprof_catalog *catalog)
{
    gp_compiler compiler = {&catalog->catalog, catalog->chip, &catalog->strings.arena, false};
    bool listed = true;

    for (const gp_set *set = gp_sets; listed && set->name; set++)
        listed = gp_array_push(&catalog->own, set_of(set->name, set->description));
    for (const gp_portable *portable = gp_portables; listed && portable->name; portable++)
        if (!portable->exact || gp_formula_compile(&compiler, portable->exact))
            listed = gp_array_push(&catalog->own, gp_portable_metric(portable));
    for (const gp_launch_metric *row = gp_launch_metrics; listed && row->name; row++)
        listed = gp_array_push(&catalog->own, gp_launch_metric_describe(row));
    return listed && !compiler.out_of_memory;
}

static gpuprof_status list_perfworks(gpuprof_catalog *catalog)
{
    gp_cuda_error error;

    return diagnosed(gp_perfworks_list(&catalog->catalog, &catalog->perfworks, &error), &error);
}

/* Blanks and commas around the name are an accident. */
static gpuprof_status open_typed_chip(gpuprof_catalog *catalog, const char *typed)
{
    gp_words words = {0};
    gpuprof_status status =
        gp_words_split(&words, typed, GP_LIST_SEPARATORS)
            ? open_named_chip(catalog, words.count == 1 ? words.items[0] : typed)
            : gp_out_of_memory();

    gp_words_clear(&words);
    return status;
}

gpuprof_status gpuprof_catalog_new(const char *chip, gpuprof_catalog **catalog)
{
    if (!catalog)
        return GP_IS_NULL(catalog);
    *catalog = NULL;

    gpuprof_catalog *made = calloc(1, sizeof *made);
    if (!made)
        return gp_out_of_memory();

    gpuprof_status status = chip ? open_typed_chip(made, chip) : open_first_device(made);
    if (status == GPUPROF_OK)
        status = list_own(made) ? list_perfworks(made) : gp_out_of_memory();
    if (status == GPUPROF_OK)
        *catalog = made;
    else
        gpuprof_catalog_free(made);
    return status;
}

void gpuprof_catalog_free(gpuprof_catalog *catalog)
{
    if (!catalog)
        return;
    gp_catalog_close(&catalog->catalog);
    gp_array_clear(&catalog->own);
    gp_words_clear(&catalog->perfworks);
    gp_strings_clear(&catalog->strings);
    free(catalog);
}

const char *gpuprof_catalog_chip(const gpuprof_catalog *catalog)
{
    return catalog ? catalog->chip : NULL;
}

size_t gpuprof_catalog_metric_count(const gpuprof_catalog *catalog)
{
    return catalog ? catalog->own.count + catalog->perfworks.count : 0;
}

static gpuprof_status describe_perfworks(gpuprof_catalog *catalog, const char *name,
                                         gpuprof_metric *metric)
{
    gp_cuda_error error;

    if (!gp_perfworks_metric(name, &catalog->strings, metric))
        return gp_out_of_memory();

    gpuprof_status status = gp_perfworks_describe(&catalog->catalog, &catalog->strings, metric);
    if (status == GPUPROF_ERROR_NOT_FOUND)
        return diagnosed(
            gp_perfworks_refuse(&catalog->catalog, catalog->chip, metric->name, &error), &error);
    return status;
}

gpuprof_status gpuprof_catalog_metric(gpuprof_catalog *catalog, size_t index,
                                      gpuprof_metric *metric)
{
    size_t count = gpuprof_catalog_metric_count(catalog);
    gpuprof_metric found;

    if (!catalog)
        return GP_IS_NULL(catalog);
    if (index >= count)
        return GP_NO_SUCH_ROW(index, count);
    if (index < catalog->own.count)
        return GP_DELIVER(metric, &catalog->own.items[index]);

    gpuprof_status status =
        describe_perfworks(catalog, catalog->perfworks.items[index - catalog->own.count], &found);
    return status == GPUPROF_OK ? GP_DELIVER(metric, &found) : status;
}

/* What stands for several metrics is described as a set, by its members. */
static gpuprof_status describe_resolved(gpuprof_catalog *catalog, const char *item,
                                        gpuprof_metric *metric)
{
    gp_resolver resolver = {catalog->chip, GP_EXACT_COUNTERS, .strings = &catalog->strings};
    gp_cuda_error error;
    gp_text members = {0};
    gpuprof_status status = diagnosed(gp_resolve(&resolver, item, &error), &error);

    if (status == GPUPROF_OK && resolver.metrics.count == 1) {
        *metric = resolver.metrics.items[0];
    } else if (status == GPUPROF_OK) {
        for (size_t i = 0; i < resolver.metrics.count; i++) {
            gp_text_separate(&members, ", ");
            gp_text_add(&members, resolver.metrics.items[i].name);
        }
        *metric = set_of(gp_strings_intern(&catalog->strings, item),
                         gp_strings_intern(&catalog->strings, gp_text_string(&members)));
        if (members.failed || !metric->name || !metric->description)
            status = gp_out_of_memory();
    }
    gp_text_clear(&members);
    gp_resolver_clear(&resolver);
    return status;
}

static gpuprof_status describe(gpuprof_catalog *catalog, const char *name, gpuprof_metric *metric)
{
    gpuprof_status status = gp_check_metric(name);

    if (status != GPUPROF_OK)
        return status;
    name = gp_metric_translate(name);
    if (gp_has_prefix(name) || (gp_is_perfworks(name) && !gp_launch_metric_find(name)))
        return describe_resolved(catalog, name, metric);

    for (size_t i = 0; i < catalog->own.count; i++) {
        *metric = catalog->own.items[i];
        if (gp_same_word(metric->name, name))
            return GPUPROF_OK;
    }
    return gp_unknown_metric("%s has no counters for \"%s\". " GP_LIST_ADVICE, catalog->chip, name);
}

gpuprof_status gpuprof_catalog_describe(gpuprof_catalog *catalog, const char *name,
                                        gpuprof_metric *metric)
{
    gp_words names = {0};
    gpuprof_metric found;

    if (!catalog)
        return GP_IS_NULL(catalog);
    if (!name)
        return GP_IS_NULL(name);

    gpuprof_status status;
    if (!gp_metrics_split(name, &names))
        status = gp_out_of_memory();
    else if (names.count != 1)
        status = gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                         "\"%.200s\" holds %zu names. Describe one metric at a time.", name,
                         names.count);
    else
        status = describe(catalog, names.items[0], &found);
    gp_words_clear(&names);
    return status == GPUPROF_OK ? GP_DELIVER(metric, &found) : status;
}

static gpuprof_status estimate(const char *chip, const gp_words *names, gpuprof_plan *cost)
{
    gp_columns *columns = NULL;
    gp_plan *plan = NULL;
    gp_cuda_error error;
    gpuprof_status status =
        gp_columns_new_for_chip(names, GP_EXACT_COUNTERS, chip, &columns, &error);

    if (status == GPUPROF_OK && (names->count == 0 || gp_metrics_need_counters(names)))
        status = gp_plan_new(columns, chip, &plan, &error);
    if (status == GPUPROF_OK && plan) {
        uint64_t passes = gp_plan_counters(plan)->passes;
        cost->passes = (uint32_t)passes;
        cost->counters = (uint32_t)gp_plan_counters(plan)->names.count;
        cost->steps_ns = passes * PASS_IN_PLACE_NS;
        cost->kernel_replay_ns = passes > 1 ? passes * PASS_REPLAYED_NS : cost->steps_ns;
    }
    gp_plan_free(plan);
    gp_columns_free(columns);
    return diagnosed(status, &error);
}

gpuprof_status gpuprof_catalog_plan(gpuprof_catalog *catalog, const char *metrics,
                                    gpuprof_plan *plan)
{
    gpuprof_plan cost = {.size = sizeof cost};
    gpuprof_status status = GPUPROF_OK;
    gp_words names = {0};

    if (!catalog)
        return GP_IS_NULL(catalog);
    if (!metrics)
        return GP_IS_NULL(metrics);

    if (!gp_metrics_split(metrics, &names))
        status = gp_out_of_memory();
    else
        status = estimate(catalog->chip, &names, &cost);
    gp_words_clear(&names);
    return status == GPUPROF_OK ? GP_DELIVER(plan, &cost) : status;
}
