/* Plans against the catalogue of NVIDIA's CUPTI. */
#ifndef TESTS_METRICS_PLANNED_H
#define TESTS_METRICS_PLANNED_H

#include "../check.h"
#include "metrics/engine.h"

/* CUPTI opens its catalogue with RTLD_DEEPBIND, at which these sanitizers end the process. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include <dlfcn.h>

void *__interceptor_dlopen(const char *path, int flags);

void *dlopen(const char *path, int flags)
{
    return __interceptor_dlopen(path, flags & ~RTLD_DEEPBIND);
}

/* It also keeps a few bytes for each chip that it fails to open. */
const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:libcupti";
}
#endif

typedef struct planned {
    gpuprof_status status;
    gp_columns *columns;
    gp_plan *plan;
} planned;

static inline void skip_without_cupti(void)
{
    gp_cuda_error error;

    if (!gp_cupti_load_counters(&error)) {
        puts("skipped: there is no CUPTI with a metric catalogue");
        exit(EXIT_SKIP);
    }
}

static inline planned plan_for(const char *metrics, gp_counter_source source, const char *chip)
{
    planned made = {0};
    gp_words names = {0};
    gp_cuda_error error = {0};

    REQUIRE(gp_metrics_split(metrics, &names));
    made.status = gp_columns_new_for_chip(&names, source, chip, &made.columns, &error);
    if (made.status == GPUPROF_OK)
        made.status = gp_plan_new(made.columns, chip, &made.plan, &error);
    CHECK(error.attempt == GP_ATTEMPT_NONE);
    gp_words_clear(&names);
    return made;
}

static inline void planned_free(planned made)
{
    gp_plan_free(made.plan);
    gp_columns_free(made.columns);
}

#endif
