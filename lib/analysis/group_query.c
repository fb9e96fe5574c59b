#include "analysis/group_query.h"

#include "base/spelling.h"
#include "base/text.h"

static const char BLANKS[] = " \t\r\n";

enum {
    MAX_LISTED_METRICS = 12
};

static const char *const by_names[] = {
    [GP_BY_LINE] = "line",   [GP_BY_OP] = "op",         [GP_BY_MODULE] = "module",
    [GP_BY_SHAPE] = "shape", [GP_BY_KERNEL] = "kernel", [GP_BY_RANGE] = "range",
};
const gp_names gp_group_by_names = {by_names, GP_COUNT_OF(by_names)};

static const char *const sort_names[] = {
    [GP_SORT_TIME] = "time",
    [GP_SORT_LAUNCHES] = "launches",
    [GP_SORT_RECOVERABLE] = "recoverable",
    [GP_SORT_NAME] = "name",
};

/* The index of `word`, or `count`. */
static size_t find_word(const char *const *names, size_t count, const char *word)
{
    size_t index = 0;

    while (index < count && !gp_same_word(names[index], word))
        index++;
    return index;
}

static gpuprof_status read_by(gp_group_query *query, const char *word)
{
    query->by = (gp_group_by)find_word(by_names, GP_COUNT_OF(by_names), word);
    if (query->by < GP_COUNT_OF(by_names))
        return GPUPROF_OK;
    return gp_fail(
        GPUPROF_ERROR_INVALID_ARGUMENT,
        "Cannot group by \"%.200s\". Choose from line, op, module, shape, kernel, range.", word);
}

static gpuprof_status refuse_sort(const gpuprof_report *report, const char *word)
{
    gp_nearest nearest = {.wanted = word};
    gp_text metrics = {0};

    for (size_t i = 0; i < GP_COUNT_OF(sort_names); i++)
        gp_nearest_offer(&nearest, sort_names[i]);
    for (size_t i = 0; i < report->metrics.count; i++) {
        gp_nearest_offer(&nearest, report->metrics.items[i].name);
        if (i <= MAX_LISTED_METRICS)
            gp_text_printf(&metrics, "%s%.100s", i ? ", " : "",
                           i < MAX_LISTED_METRICS ? report->metrics.items[i].name : "...");
    }

    bool is_near = nearest.distance <= strlen(word) / 2;
    gp_error_set(GPUPROF_CAUSE_NONE,
                 "Cannot sort by \"%.200s\"%s%.200s%s. Choose from time, launches, recoverable, "
                 "name, and the report's metrics: %s.",
                 word, is_near ? "; the nearest is \"" : "", is_near ? nearest.best : "",
                 is_near ? "\"" : "", gp_text_string(&metrics));
    gp_text_clear(&metrics);
    return GPUPROF_ERROR_INVALID_ARGUMENT;
}

static gpuprof_status read_sort(gp_group_query *query, const gpuprof_report *report,
                                const char *word)
{
    query->sort = (gp_group_sort)find_word(sort_names, GP_COUNT_OF(sort_names), word);
    query->sort_column = gp_report_column(report, word);
    if (query->sort == GP_SORT_METRIC && query->sort_column == report->metrics.count)
        return refuse_sort(report, word);
    return GPUPROF_OK;
}

static bool same_bytes(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* Marks the ranges that `word` names, and their descendants. False if it names none. */
static bool mark_ranges(gp_group_query *query, const gpuprof_report *report, const char *word,
                        bool (*same)(const char *, const char *))
{
    for (size_t i = 0; i < report->ranges.count; i++) {
        const gpuprof_range *range = &report->ranges.items[i];
        const char *named = same(range->path, word)   ? range->path
                            : same(range->name, word) ? range->name
                                                      : NULL;

        query->is_inside.items[i] =
            named || (range->parent >= 0 && query->is_inside.items[range->parent]);
        query->range = query->range ? query->range : named;
        query->named_ranges += named != NULL;
    }
    return query->range != NULL;
}

static gpuprof_status refuse_range(const gpuprof_report *report, const char *word)
{
    gp_nearest nearest = {.wanted = word};

    for (size_t i = 0; i < report->ranges.count; i++) {
        gp_nearest_offer(&nearest, report->ranges.items[i].name);
        gp_nearest_offer(&nearest, report->ranges.items[i].path);
    }
    if (!nearest.best)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "The report has no range \"%.200s\", nor any other. Mark the code with "
                       "gpuprof.range() or NVTX, and capture again.",
                       word);
    return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                   "The report has no range \"%.200s\"; the nearest is \"%.200s\". Give a range's "
                   "name, or its whole path.",
                   word, nearest.best);
}

/* Ranges may differ in nothing but case or blanks, so the spelling as typed comes first. */
static gpuprof_status read_range(gp_group_query *query, const gpuprof_report *report,
                                 const char *typed, const char *trimmed)
{
    if (!gp_array_fill(&query->is_inside, report->ranges.count))
        return gp_out_of_memory();
    if (mark_ranges(query, report, typed, same_bytes) ||
        mark_ranges(query, report, trimmed, same_bytes) ||
        mark_ranges(query, report, trimmed, gp_same_word))
        return GPUPROF_OK;
    return refuse_range(report, trimmed);
}

/* A copy for the caller to free. NULL when out of memory. */
static char *trim(const char *word)
{
    word += strspn(word, BLANKS);

    size_t length = strlen(word);
    while (length && strchr(BLANKS, word[length - 1]))
        length--;
    return strndup(word, length);
}

gpuprof_status gp_group_query_read(gp_group_query *query, const gpuprof_report *report,
                                   const gpuprof_group_query *words)
{
    char *by = trim(words->by ? words->by : by_names[GP_BY_KERNEL]);
    char *sort = trim(words->sort ? words->sort : sort_names[GP_SORT_TIME]);
    char *range = trim(words->range ? words->range : "");

    *query = (gp_group_query){.top = words->top};

    gpuprof_status status = by && sort && range ? read_by(query, by) : gp_out_of_memory();
    if (status == GPUPROF_OK)
        status = read_sort(query, report, sort);
    if (status == GPUPROF_OK && words->range)
        status = read_range(query, report, words->range, range);
    free(by);
    free(sort);
    free(range);
    return status;
}

bool gp_group_query_covers(const gp_group_query *query, uint32_t range)
{
    return !query->range || (range != GP_NO_RANGE && query->is_inside.items[range]);
}

void gp_group_query_clear(gp_group_query *query)
{
    gp_array_clear(&query->is_inside);
}
