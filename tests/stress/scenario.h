/*
 * What the scenarios of the program `stress` share. Each file has its own count of failed CHECKs,
 * so those without main() use REQUIRE.
 */
#ifndef TESTS_SCENARIO_H
#define TESTS_SCENARIO_H

#include <pthread.h>
#include <stdatomic.h>

#include "program.h"

enum {
    THREADS = 32,
    LAUNCHES_PER_TURN = 64,
    MOST_LEFT_BY_CAPTURE = 10000 /* bytes */
};

extern program gpu;
extern const char *mode;
extern gpuprof_profiler *profiler; /* has the options of that mode */
extern atomic_ulong launches;      /* by the threads below */
extern atomic_bool quitting;

long heap_bytes(void);
void launch_many(unsigned long count);

/* Stops the profiler, and checks its report. */
gpuprof_accounting stop(void);

/* Repeats something, and returns how many bytes of the heap each time leaves behind. */
long growth_of(void (*once)(void), unsigned long count, const char *noun);

/* THREADS threads that launch in a range whenever they are let to, and read the progress. */
void start_threads(pthread_t *threads);
void join_threads(const pthread_t *threads);
void *launch_until_told(void *unused);

/* Returns while the threads are still at it, so that what follows meets their launches. */
void let_threads_launch(void);

/* long_running.c */
void stress_windows(unsigned long count);
void stress_graphs(unsigned long count);
void stress_monitor(unsigned long count);

/* analysis.c */
void stress_analyses(unsigned long count);
void stress_analysis_threads(unsigned long count);
void stress_analysis_forks(unsigned long count);
void stress_analysis_exit(unsigned long count);
void stress_analysis_cancel(unsigned long count);

#endif
