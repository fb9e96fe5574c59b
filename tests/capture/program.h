/*
 * A CUDA program's side of a test, on the driver that GPUPROF_LIBCUDA names or else the real one.
 * A function that returns nothing ends the test when it fails.
 */
#ifndef TESTS_PROGRAM_H
#define TESTS_PROGRAM_H

#include <stdint.h>

#include <gpuprof/gpuprof.h>

#include "check.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    BUSY_KERNEL = 2 /* does arithmetic first, so that a large grid keeps a real GPU busy */
};

/* The kernels "a", "b" and "busy" in a context. Each adds 1 to the number at `counter`. */
typedef struct program {
    void *context;
    void *kernels[3];
    uint64_t counter;
} program;

/* Makes a new context, current on this thread. Skips the test without a GPU. */
program program_open(void);
void program_close(const program *self);

/* The same in the primary context, as the runtime would use. It is never closed. */
program program_open_primary(void);

/* Makes the context current on another thread, and gives that a stream of its own. */
void *program_join(const program *self);
void program_leave(void *stream);

/* Launches kernel 0, 1 or 2 in blocks of 32 threads, and returns the driver's result. */
int program_launch(const program *self, int kernel, unsigned grid, void *stream);
int program_synchronize(void);

/* A chain of launches of kernel 0. */
typedef struct program_graph {
    void *graph;
    void *executable;
    void *stream;
} program_graph;

program_graph program_record_graph(const program *self, unsigned nodes);
void program_graph_run(const program_graph *graph);
void program_graph_destroy(const program_graph *graph);

/* All three in turn. */
void program_launch_graph(const program *self, unsigned nodes);

/* How many kernels have run. */
uint32_t program_runs(const program *self);

/* A function of the driver, or NULL. Those of sim.h are only in the stand-in. */
void (*driver_function(const char *name))(void);
#define DRIVER(function) ((__typeof__(function) *)driver_function(#function))

/* Sets the options of a mode such as "trace", "replay" or "loop". program.c lists them. */
gpuprof_status set_mode(gpuprof_profiler *profiler, const char *mode);

/* The same on a new profiler. Skips the test when the mode needs a catalogue that is not there. */
gpuprof_profiler *new_profiler(const char *mode);

/* Checks that the counts add up, and that a finding explains any loss. */
gpuprof_accounting checked_accounting(const gpuprof_report *report);

bool has_finding(const gpuprof_report *report, gpuprof_cause cause);

/* Ends the test, with the library's message, unless the call succeeds. */
#define OK(call) require_ok(call, __FILE__, __LINE__, #call)
void require_ok(gpuprof_status status, const char *file, int line, const char *call);

/* False if the call was refused as out of order. Any other error ends the test. */
bool succeeded(gpuprof_status status);

#endif
