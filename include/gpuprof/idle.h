/* Why the GPU was idle, and where the host was held up. All of this exists since 1.1. */
#ifndef GPUPROF_IDLE_H
#define GPUPROF_IDLE_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/report.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A device's busy time and all its rows of idle time add up to the capture's `wall_ns`. */
typedef struct gpuprof_device_time {
    uint64_t size;
    uint64_t busy_ns; /* in which it ran any work in any stream, selected or not */
    int32_t device;
    uint32_t reserved;
} gpuprof_device_time;

/* The time in which one device ran nothing, for one kind of reason and one line. */
typedef struct gpuprof_idle {
    uint64_t size;

    /*
     * "host", "sync", "copy", "allocation", "module_load", "launch_bound", "dependency", "profiler"
     */
    const char *kind;
    const char *message;
    uint64_t duration_ns;
    uint64_t count;      /* of calls for the kinds of a gpuprof_call, and otherwise of gaps */
    uint64_t blocked_ns; /* how long those calls held the host up, with the device idle or busy */
    int64_t origin;      /* its row, or -1 */
    int32_t device;
    uint32_t reserved;
} gpuprof_idle;

/* A call into the driver that held up a thread of the program. */
typedef struct gpuprof_call {
    uint64_t size;
    const char *name; /* such as "cuStreamSynchronize" */
    const char *kind; /* "sync", "copy", "allocation" or "module_load" */
    const char *range;
    uint64_t start_ns; /* since the capture began */
    uint64_t duration_ns;
    int64_t origin;  /* its row, or -1 */
    uint32_t thread; /* Linux's id of it */
    uint32_t reserved;
} gpuprof_call;

/* Every mode but exact has these three tables. docs/idle.md has the rules. */

/* The devices that ran work, by ordinal. */
size_t gpuprof_report_device_time_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_device_time(const gpuprof_report *report, size_t index,
                                          gpuprof_device_time *time);

/* Longest first. */
size_t gpuprof_report_idle_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_idle(const gpuprof_report *report, size_t index, gpuprof_idle *idle);

/* In the order they began. The options max_launches and keep choose those kept. */
size_t gpuprof_report_call_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_call(const gpuprof_report *report, size_t index, gpuprof_call *call);

#ifdef __cplusplus
}
#endif

#endif
