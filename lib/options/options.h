/* The options: one table serves C, Python, the command line, the environment and the reference. */
#ifndef GP_OPTIONS_OPTIONS_H
#define GP_OPTIONS_OPTIONS_H

#include <gpuprof/profiler.h>

#include "base/text.h"
#include "model/report.h"
#include "options/mode.h"
#include "select/criteria.h"

enum {
    GP_OPTION_COUNT = 36
};

/* As they were given, and checked. All zero is every default. */
typedef struct gp_options {
    gp_words values[GP_OPTION_COUNT];
} gp_options;

/* The values of a choice are numbered as the table lists them. */
enum {
    GP_REPLAY_KERNEL,
    GP_REPLAY_STEPS,
    GP_REPLAY_NEVER,
};

#define GP_NO_CHOICE UINT64_MAX

/* What they mean. The lists are those of the gp_options, and last until it changes. */
typedef struct gp_settings {
    gp_criteria criteria;
    gp_words metrics;
    gp_words ranks;
    gp_words output;
    gp_words collectives;
    const gp_mode *mode;
    uint64_t chosen_mode; /* its row, or GP_NO_CHOICE */
    uint64_t replay;
    uint64_t thread_scope;
    uint64_t cold;
    uint64_t sample_interval_ns; /* 0 leaves it to us */
    uint64_t max_launches;
    uint64_t keeps_last;
    uint64_t take_over;
    uint64_t strict;
    uint64_t max_wait_ns;
    uint64_t silent;
    uint64_t origins; /* gp_origin_level */
    uint64_t extrapolate;
    uint64_t source_counts;
    uint64_t sample_size; /* with it, per_kernel_limit: that then limits only what is counted */

    /* The window: see options/schedule.h. */
    uint64_t profile_from_start;
    gp_words steps;
    gp_words step_range;
    uint64_t delay_ns;
    uint64_t duration_ns; /* 0 for no limit */

    uint64_t analyze;
    uint64_t budget_ns;
} gp_settings;

gpuprof_option gp_option_describe(size_t index);

/* On failure these change nothing. */
gpuprof_status gp_options_set(gp_options *options, const char *name, const char *value);
gpuprof_status gp_options_add(gp_options *options, const char *name, const char *value);

/* Whether an option of the table is set. */
bool gp_options_has(const gp_options *options, const char *name);

/* `copy` starts as zero. False when out of memory; clear it either way. */
bool gp_options_copy(gp_options *copy, const gp_options *options);

/* Adds the value as gpuprof_option_normalize() spells it. On failure it adds nothing. */
gpuprof_status gp_option_normalize(const char *name, const char *value, gp_text *text);

/* As the table's flags and numbers are read, for an option that is not in it. */
gpuprof_status gp_parse_flag(const char *name, const char *text, uint64_t *number);
gpuprof_status gp_parse_count(const char *name, const char *text, uint64_t *number);

/* `any` says whether some variable was set. */
gpuprof_status gp_options_read_environment(gp_options *options, bool *any);

/* Fails for options that contradict each other. */
gpuprof_status gp_options_resolve(const gp_options *options, gp_settings *settings);

/* Lists those that were set in the report. False when out of memory. */
bool gp_options_record(const gp_options *options, gpuprof_report *report);

/* That of the option "max_wait". */
uint64_t gp_default_max_wait_ns(void);

void gp_options_clear(gp_options *options);

#endif
