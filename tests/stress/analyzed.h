/* A step that takes an analysis through all of its phases, and the two ways of driving one. */
#ifndef TESTS_ANALYZED_H
#define TESTS_ANALYZED_H

#include "program.h"

enum {
    LAUNCHES_PER_STEP = 2,

    /* 3 warm up, 10 are timed, 10 traced, and 3 give lines. The passes follow. */
    STEPS_BEFORE_PASSES = 26
};

void run_step(const program *gpu);

/*
 * In the mode "workload" the library calls the workload, and in "loop" this function does, between
 * a start and a stop. A loop whose workload fails is stopped there, and has a report.
 */
gpuprof_status analyze(gpuprof_profiler *profiler, const char *mode,
                       const gpuprof_workload *workload, gpuprof_report **report);

/* Checks what holds for any report of an analysis, however little it has. */
gpuprof_analysis checked_analysis(const gpuprof_report *report);

/* Whether every phase has run, and the report has what each gives. */
bool is_whole_analysis(const gpuprof_report *report);

#endif
