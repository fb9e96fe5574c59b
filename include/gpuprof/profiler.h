/* The profiler: set options, start, stop, and get a report. */
#ifndef GPUPROF_PROFILER_H
#define GPUPROF_PROFILER_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/report.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Holds options, and runs any number of captures, one after the other. A process runs one capture
 * at a time. Any threads may use a profiler at once: a call that comes out of order, such as the
 * second of two starts, fails with GPUPROF_ERROR_INVALID_STATE and changes nothing.
 *
 * After an exact capture it keeps the GPU's counters, so that the next one starts at once. Other
 * processes cannot count until it is closed or freed. Do that before cudaDeviceReset(), or the
 * counters stay taken until the process ends.
 */
typedef struct gpuprof_profiler gpuprof_profiler;

/* Loads nothing and touches no GPU. */
gpuprof_status gpuprof_profiler_new(gpuprof_profiler **profiler);

/*
 * Stops and discards a capture that is still running. Releasing exact counters needs an idle GPU,
 * and is put off if that takes longer than the option "max_wait". It would break a stream capture
 * that the profiler has not seen, so do not free one then.
 *
 * No other call may be using the profiler. To end one that others use, close it.
 */
void gpuprof_profiler_free(gpuprof_profiler *profiler);

/*
 * Replaces the value of an option (docs/options.md); an empty value restores the default. An
 * unknown name or value is an error that offers the nearest one, and changes nothing.
 * GPUPROF_ERROR_INVALID_STATE during a capture.
 */
gpuprof_status gpuprof_profiler_set(gpuprof_profiler *profiler, const char *option,
                                    const char *value);

/* Appends to an option that holds a list. A pattern is never split, at commas or elsewhere. */
gpuprof_status gpuprof_profiler_add(gpuprof_profiler *profiler, const char *option,
                                    const char *value);

/* Appends to the option "kernels": a whole name, a glob, or "regex:" and an expression. */
gpuprof_status gpuprof_profiler_filter_kernels(gpuprof_profiler *profiler, const char *pattern);

/*
 * Sets each option that has a variable, such as GPUPROF_METRICS for "metrics". The patterns in
 * one variable are separated by newlines.
 */
gpuprof_status gpuprof_profiler_read_environment(gpuprof_profiler *profiler);

/*
 * The file that a capture would be saved to now: the option "output" with the rank, the process and
 * the host filled in. Empty if this process saves none. Free *path with gpuprof_string_free().
 *
 * Starting does not try that file, since a program may create its folder during the capture. To
 * refuse it early, pass it to gpuprof_report_check_path(). Since 1.1.
 */
gpuprof_status gpuprof_profiler_output_path(const gpuprof_profiler *profiler, char **path);

/*
 * Starts a capture of the launches of every thread. CUDA need not be initialised yet. With the
 * options of a window (docs/windows.md) it collects only within that, and saves the report when the
 * window closes. It still runs until it is stopped, and stop gives that report.
 *
 * GPUPROF_ERROR_UNAVAILABLE when not even tracing is possible. When only the counters are refused,
 * the capture traces and its report says why, unless the option "strict" is on.
 */
gpuprof_status gpuprof_profiler_start(gpuprof_profiler *profiler);

/*
 * Waits for the launches that were selected, and for no other work. Then ends the capture, and
 * saves it if the option "output" is set.
 *
 * The caller owns *report. It is set whenever there is a report, so also when saving fails or when
 * "strict" turns a refusal into an error; otherwise it is NULL. `report` may be NULL.
 */
gpuprof_status gpuprof_profiler_stop(gpuprof_profiler *profiler, gpuprof_report **report);

/*
 * Reports on the capture so far, which goes on. The caller owns *report. It is not saved to the
 * option "output". Any thread may call this while others launch.
 *
 * It waits up to "max_wait" for the selected work that was issued before the call. A finding counts
 * the work that it still lacks then; that is in a later snapshot or the final report.
 *
 * GPUPROF_ERROR_INVALID_STATE unless this profiler was started and is capturing. Since 1.1.
 */
gpuprof_status gpuprof_profiler_snapshot(gpuprof_profiler *profiler, gpuprof_report **report);

/*
 * The same, but only of what has been added since the last snapshot of either kind. No launch is
 * in two such parts, and the final report has them all. Since 1.1.
 */
gpuprof_status gpuprof_profiler_snapshot_since_last(gpuprof_profiler *profiler,
                                                    gpuprof_report **report);

/*
 * Stops a capture that is running, as stop does, and releases the counters. *report is NULL when
 * none was running. A measuring goes on to its end, and the counters are released then.
 *
 * Starting and measuring fail from now on. The profiler stays valid until it is freed, and closing
 * it again does nothing. Since 1.1.
 */
gpuprof_status gpuprof_profiler_close(gpuprof_profiler *profiler, gpuprof_report **report);

/* 1 while this profiler is capturing or measuring, else 0. It never waits. Since 1.1. */
int gpuprof_profiler_is_running(const gpuprof_profiler *profiler);

/*
 * Ends one iteration of the program's loop. With replay=steps it waits for the GPU, and the next
 * iteration reads the next pass. With the option "steps" it may open or close the window. Otherwise
 * it only counts, so one loop serves every mode.
 */
gpuprof_status gpuprof_profiler_step(gpuprof_profiler *profiler);

/*
 * The same for whichever capture is running, such as that of `gpuprof run`. Without one it does
 * nothing, so it can stay in a program. Since 1.1.
 */
void gpuprof_step(void);

/*
 * For a framework's hook after its optimizer: ends a step if the running capture has the option
 * "steps", and nothing else ends them. Since 1.1.
 */
void gpuprof_optimizer_step(void);

typedef struct gpuprof_progress {
    uint64_t size;
    uint64_t seen;         /* launches so far, in all steps */
    uint64_t selected;     /* those chosen for counting, lost or not; 0 while tracing */
    uint64_t steps;        /* that have ended */
    uint64_t steps_needed; /* in all; an estimate until the first step has ended */
    uint32_t done; /* 1 when another step would add nothing, as after a window or an analysis */
    uint32_t reserved;
} gpuprof_progress;

/*
 * How far the running capture, or else the last one, has got. Each repeat of measuring is a capture
 * of its own. Any thread may ask at any time.
 */
gpuprof_status gpuprof_profiler_progress(gpuprof_profiler *profiler, gpuprof_progress *progress);

/* Work that can be run again and again. A function that returns other than 0 ends the measuring. */
typedef struct gpuprof_workload {
    uint64_t size;
    int (*run)(void *data);
    int (*reset)(void *data); /* restores the inputs before each run, unmeasured; may be NULL */
    void *data;
    uint32_t warmup; /* runs before the first that is measured */
    uint32_t repeat; /* measurements to take the median of; at least 1 */
} gpuprof_workload;

/*
 * Runs a workload once for each pass of each repeat, so that no kernel is replayed. The report is
 * that of one run, and each value is the median of the repeats, with its spread. With cache=cold,
 * L2 is evicted before each run. The set-up stays warm for the next call.
 *
 * It has the process's one capture from the first warm-up to the last repeat. Meanwhile start,
 * step, stop, measure and detach fail, on any thread and in the workload's own functions.
 *
 * GPUPROF_ERROR_CANCELLED when a function of the workload failed. *report is as for stop.
 */
gpuprof_status gpuprof_profiler_measure(gpuprof_profiler *profiler,
                                        const gpuprof_workload *workload, gpuprof_report **report);

/*
 * Finds out what to change in a workload, whose `run` is one ordinary step. It runs a few dozen
 * steps within the option "budget", and replays no kernel. `warmup` and `repeat` are not read. The
 * report has the times of the steps that were traced, an analysis, and advice: see docs/analyze.md.
 *
 * It has the process's one capture, and fails, as gpuprof_profiler_measure() does. To analyze a
 * loop that stays in the program's hands, set the option "analyze" and start. Since 1.1.
 */
gpuprof_status gpuprof_profiler_analyze(gpuprof_profiler *profiler,
                                        const gpuprof_workload *workload, gpuprof_report **report);

/*
 * Profiles the rest of the program as the GPUPROF_* variables say, and saves the report at exit, to
 * GPUPROF_OUTPUT or, failing that, to "gpuprof-%p.json". Does nothing when no option's variable is
 * set. Under `gpuprof run` the library does this by itself, when it is loaded.
 */
gpuprof_status gpuprof_start_from_environment(void);

/*
 * Unloads CUPTI's hooks from the driver, which otherwise slow every launch a little after a
 * capture, and releases the counters. A later capture attaches again.
 *
 * A CUDA graph that was once traced needs those hooks. In a process that has made a graph, fresh
 * ones, which cost less, take their place, and if it has other threads too they stay as they are.
 * They also stay while another thread is launching, or if the GPU is still busy after "max_wait".
 * Do not call it during a stream capture.
 *
 * GPUPROF_ERROR_INVALID_STATE during a capture. GPUPROF_ERROR_UNAVAILABLE when another tool uses
 * CUPTI.
 */
gpuprof_status gpuprof_detach(void);

/*
 * Whether a kernel counts as a collective, which is never replayed. `name` is best the mangled one.
 * `patterns` may be NULL, or has values of the option "collectives", one on each line. Since 1.1.
 */
gpuprof_status gpuprof_kernel_is_collective(const char *name, const char *patterns,
                                            int *is_collective);

typedef enum gpuprof_option_type {
    GPUPROF_OPTION_FLAG = 0,    /* on, off, true, false, yes, no, 1 or 0 */
    GPUPROF_OPTION_NUMBER = 1,  /* a whole number */
    GPUPROF_OPTION_CHOICE = 2,  /* one of `choices` */
    GPUPROF_OPTION_TEXT = 3,    /* taken as it is */
    GPUPROF_OPTION_LIST = 4,    /* items separated by commas or spaces; can be added to */
    GPUPROF_OPTION_PATTERNS = 5 /* one pattern a value; can be added to */
} gpuprof_option_type;

typedef struct gpuprof_option {
    uint64_t size;
    const char *name;
    const char *default_value; /* empty when it is unset, or depends on other options */
    const char *choices;       /* separated by commas; empty unless the type is CHOICE */
    const char *help;
    uint32_t type; /* gpuprof_option_type */
    uint32_t reserved;
} gpuprof_option;

/* Lists the options. The strings are static. */
size_t gpuprof_option_count(void);
gpuprof_status gpuprof_option_describe(size_t index, gpuprof_option *option);

#ifdef __cplusplus
}
#endif

#endif
