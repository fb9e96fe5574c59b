/* The items that start with one of Nsight Compute's prefixes: regex:, group: and breakdown:. */
#ifndef GP_METRICS_PREFIXES_H
#define GP_METRICS_PREFIXES_H

#include "metrics/resolver.h"

/* Whether it has any prefix, known or not. The others are for such items. */
bool gp_has_prefix(const char *item);

/* As far as that can be done without CUPTI. */
gpuprof_status gp_prefix_check(const char *item);
bool gp_prefix_needs_counters(const char *item);

gpuprof_status gp_prefix_resolve(gp_resolver *resolver, const char *item);

/* In by_regex.c. `item` is "regex:" and an expression. */
gpuprof_status gp_metric_regex_check(const char *item);
gpuprof_status gp_metric_regex_resolve(gp_resolver *resolver, const char *item);
bool gp_metric_regex_needs_counters(const char *item);

typedef struct gp_metric_group {
    const char *name; /* with its prefix */
    const char *description;
    const char *members; /* separated by spaces; "a{b,c}" stands for "ab" and "ac" */
} gp_metric_group;

/* In groups.c. The table ends with a row that has no name. */
extern const gp_metric_group gp_metric_groups[];
gpuprof_status gp_metric_group_check(const char *item);
gpuprof_status gp_metric_group_resolve(gp_resolver *resolver, const char *item);

#endif
