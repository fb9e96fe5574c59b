/*
 * Live processes: short captures at intervals, and captures at the request of another process.
 * docs/live.md has the whole picture. All of this exists since 1.1.
 */
#ifndef GPUPROF_MONITOR_H
#define GPUPROF_MONITOR_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/profiler.h>
#include <gpuprof/report.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Runs a short capture at intervals, from a thread of its own, and adds them up in bounded memory.
 * It gives way to any other capture, and holds neither CUPTI nor the counters between two of its
 * own. Any threads may use it at once. It does not run on in a forked child.
 */
typedef struct gpuprof_monitor gpuprof_monitor;

/* Loads nothing and touches no GPU. */
gpuprof_status gpuprof_monitor_new(gpuprof_monitor **monitor);

/* Stops it too. No other call may be using it. */
void gpuprof_monitor_free(gpuprof_monitor *monitor);

/*
 * As gpuprof_profiler_set() and _add(), for the options of its captures and for its own:
 *
 *     every        the time from one capture to the next; "10s"
 *     window       the length of each; "100ms"
 *     max_labels   how many kernels, and how many ranges, get a series on each GPU; "32"
 *     attachable   whether gpuprof_attach() can reach the process while it runs; "on"
 *
 * GPUPROF_ERROR_INVALID_STATE while it runs.
 */
gpuprof_status gpuprof_monitor_set(gpuprof_monitor *monitor, const char *option, const char *value);
gpuprof_status gpuprof_monitor_add(gpuprof_monitor *monitor, const char *option, const char *value);

/*
 * Attaches CUPTI, which holds up launches once, and begins. Metrics are sampled: a mode that stops
 * the program's launches is refused. GPUPROF_ERROR_UNAVAILABLE when not even tracing is possible.
 */
gpuprof_status gpuprof_monitor_start(gpuprof_monitor *monitor);

/* Does nothing unless it runs. The totals stay, and it can be started again. */
gpuprof_status gpuprof_monitor_stop(gpuprof_monitor *monitor);

/* The caller owns *report, which is NULL until a capture has ended. It never waits for one. */
gpuprof_status gpuprof_monitor_latest(gpuprof_monitor *monitor, gpuprof_report **report);

/* One time series, as Prometheus has them. */
typedef struct gpuprof_series {
    uint64_t size;
    const char *name; /* such as "gpuprof_idle_seconds_total" */
    const char *help;
    const char *label; /* such as "kind"; empty if it has none besides the rank and the GPU */
    const char *label_value;
    const char *gpu_uuid; /* empty for a series of the whole process */
    double value;
    int32_t gpu;         /* nvidia-smi's number, or if that is unknown CUDA's; -1 for the process */
    int32_t rank;        /* 0 outside a job */
    uint32_t is_counter; /* 1 if it adds up all captures; 0 if it is of the latest */
    uint32_t reserved;
} gpuprof_series;

/* A monitor's totals at one moment. Series of one name follow each other. */
typedef struct gpuprof_series_list gpuprof_series_list;

/* The caller owns *list. It never waits for a capture. */
gpuprof_status gpuprof_monitor_series(gpuprof_monitor *monitor, gpuprof_series_list **list);
void gpuprof_series_list_free(gpuprof_series_list *list);
size_t gpuprof_series_list_count(const gpuprof_series_list *list);
gpuprof_status gpuprof_series_list_row(const gpuprof_series_list *list, size_t index,
                                       gpuprof_series *series);

/*
 * For the time in which the program uses another profiler. The first ends any capture of a monitor
 * or of gpuprof_attach(), and none begins until the second. Pairs may nest.
 */
void gpuprof_stand_aside_begin(void);
void gpuprof_stand_aside_end(void);

/*
 * From now on, gpuprof_attach() can reach this process from others of the same user. It starts a
 * thread, listens on /tmp/gpuprof-UID/PID, and attaches CUPTI, so that no request has to.
 *
 * The library calls it when it is loaded if the variable GPUPROF_ATTACHABLE is on.
 */
gpuprof_status gpuprof_allow_attach(void);

/*
 * Has the process `pid` run a capture with the profiler's options, and waits for its report, which
 * the caller owns. Unless "duration" or "steps" says otherwise, the capture lasts 2 seconds. It is
 * the calling process that saves it to "output". *report is as for gpuprof_profiler_stop().
 *
 * GPUPROF_ERROR_NOT_FOUND if that process does not listen. GPUPROF_ERROR_CANCELLED if a signal's
 * handler interrupts the wait. That ends the capture too, and *report has it so far.
 */
gpuprof_status gpuprof_attach(int32_t pid, gpuprof_profiler *profiler, gpuprof_report **report);

#ifdef __cplusplus
}
#endif

#endif
