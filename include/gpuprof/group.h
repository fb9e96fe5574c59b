/*
 * Groups: the launches of a report, added up by line, operator, module, shape, kernel or range.
 * All of this exists since 1.1. docs/presenting.md has the rules.
 */
#ifndef GPUPROF_GROUP_H
#define GPUPROF_GROUP_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/report.h>
#include <gpuprof/status.h>
#include <gpuprof/verdict.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The answer to a query. Immutable, so any number of threads may read it. */
typedef struct gpuprof_groups gpuprof_groups;

/* NULL and 0 are the defaults. Letter case, and blanks around a string, do not matter. */
typedef struct gpuprof_group_query {
    uint64_t size;
    const char *by; /* "line", "op", "module", "shape", "range", or by default "kernel" */

    /*
     * "time" (the default), "launches", "recoverable" or a metric of the report put the greatest
     * first, and missing values last. "name" orders the keys.
     */
    const char *sort;

    const char *range; /* only launches in the ranges of this path or name, and their descendants */
    uint64_t top;      /* only the first so many groups */
} gpuprof_group_query;

/* All launches that have one key, whether or not max_launches kept their rows. */
typedef struct gpuprof_group {
    uint64_t size;
    const char *key; /* such as "train.py:16"; empty for the one group whose key is not known */
    uint64_t launches;
    int64_t origin; /* the row of the longest origin on the group's longest line, or -1 */
} gpuprof_group;

/*
 * Without `range` and `top`, the groups add up to the report's totals. A wrong member of the query
 * is GPUPROF_ERROR_INVALID_ARGUMENT. The query is not needed afterwards, but the report is: free
 * the groups first.
 */
gpuprof_status gpuprof_report_group(const gpuprof_report *report, const gpuprof_group_query *query,
                                    gpuprof_groups **groups);
void gpuprof_groups_free(gpuprof_groups *groups);

/* These read as a report's rows do. The count is 0 for NULL. */
size_t gpuprof_groups_count(const gpuprof_groups *groups);
gpuprof_status gpuprof_groups_row(const gpuprof_groups *groups, size_t index, gpuprof_group *group);
gpuprof_status gpuprof_groups_metric(const gpuprof_groups *groups, size_t index, const char *metric,
                                     gpuprof_value *value);
gpuprof_status gpuprof_groups_verdict(const gpuprof_groups *groups, size_t index,
                                      gpuprof_verdict *verdict);

/*
 * Why the report lacks what the query asked for, such as modules, and how to capture that. Empty
 * when it lacks nothing, and for NULL. The table includes it.
 */
const char *gpuprof_groups_note(const gpuprof_groups *groups);

/*
 * `format` is GPUPROF_FORMAT_TABLE or GPUPROF_FORMAT_GROUP_CSV. Unless the query set `top`, the
 * table puts all but the first groups in one row. Free *text with gpuprof_string_free().
 */
gpuprof_status gpuprof_groups_format(const gpuprof_groups *groups, gpuprof_format format,
                                     char **text);

#ifdef __cplusplus
}
#endif

#endif
