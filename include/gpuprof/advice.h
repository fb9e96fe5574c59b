/*
 * Advice: what to change, ranked by the wall time that it would save. All of this exists since 1.1.
 * docs/advice.md has the rules.
 */
#ifndef GPUPROF_ADVICE_H
#define GPUPROF_ADVICE_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/finding.h>
#include <gpuprof/report.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpuprof_advice {
    uint64_t size;
    const char *kind;    /* "data_loader", "sync", "precision", "uncoalesced", ... */
    const char *message; /* what is wrong, and the change */
    const char *evidence;

    /*
     * An estimate for this change alone. It is for one step if the report has an analysis with
     * steps, and otherwise for the whole capture.
     */
    uint64_t saves_ns;

    int64_t origin; /* its row, or -1. The line may be one inside a kernel */
    int64_t kernel; /* the row of the one that it is mostly about, or -1 */
} gpuprof_advice;

/* How a report of gpuprof_profiler_analyze(), or of the option "analyze", came about. */
typedef struct gpuprof_analysis {
    uint64_t size;
    uint64_t steps;     /* that the report's times cover; 0 if they are not of whole steps */
    uint64_t steps_run; /* in all phases */
    int64_t step_ns;    /* one step's wall time, without the profiler's own; -1 without `steps` */
    uint64_t duration_ns;
} gpuprof_analysis;

/* Any report has advice, as far as it holds what the rules need. The greatest saving is first. */
size_t gpuprof_report_advice_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_advice(const gpuprof_report *report, size_t index,
                                     gpuprof_advice *advice);

/* GPUPROF_ERROR_NOT_FOUND for the report of any other capture. */
gpuprof_status gpuprof_report_analysis(const gpuprof_report *report, gpuprof_analysis *analysis);

/*
 * The advice, the findings and the longest kernels as JSON of at most 8,000 bytes, with the keys of
 * docs/brief.md. Free *json with gpuprof_string_free().
 *
 * `error` may be NULL. Otherwise its cause and message are given as why the run failed, and then
 * `report` may be NULL. So a tool can print the same keys whatever happens.
 */
gpuprof_status gpuprof_report_brief(const gpuprof_report *report, const gpuprof_finding *error,
                                    char **json);

#ifdef __cplusplus
}
#endif

#endif
