/* The report: what a capture measured, by kernel, launch and range. */
#ifndef GPUPROF_REPORT_H
#define GPUPROF_REPORT_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/finding.h>
#include <gpuprof/metrics.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Immutable, so any number of threads may read it. It outlives its profiler. */
typedef struct gpuprof_report gpuprof_report;

/* How a value was got. */
typedef enum gpuprof_quality {
    GPUPROF_QUALITY_MISSING = 0, /* not measured: the value is NaN, and `reason` says why */
    GPUPROF_QUALITY_EXACT = 1,
    GPUPROF_QUALITY_ESTIMATED = 2, /* from samples or like launches, within `error_bound` */
    GPUPROF_QUALITY_INFLATED = 3   /* rests on a time that includes the profiler's own */
} gpuprof_quality;

/* Why a value is missing, incomplete or in doubt. */
typedef enum gpuprof_reason {
    GPUPROF_REASON_NONE = 0,
    GPUPROF_REASON_NO_COUNTERS = 1,   /* it needs counters, and they were not to be had */
    GPUPROF_REASON_UNSUPPORTED = 2,   /* this chip, mode or kind of launch does not give it */
    GPUPROF_REASON_LOST = 3,          /* CUPTI did not deliver the record */
    GPUPROF_REASON_UNDEFINED = 4,     /* a ratio of nothing, like a hit rate without accesses */
    GPUPROF_REASON_NO_LAUNCHES = 5,   /* the range holds no selected launch */
    GPUPROF_REASON_REPLAY_UNSAFE = 6, /* counting the launch could have harmed the program */
    GPUPROF_REASON_STEPS_DIFFER = 7,  /* the launch was not the same in every step */
    GPUPROF_REASON_TOO_SHORT = 8,     /* too short for so few samples to tell it apart */
    GPUPROF_REASON_OVERLAP = 9,       /* other work shared the GPU, and so the samples */

    /* It began before the kernel ahead of it had ended, and is timed from that end. Since 1.1. */
    GPUPROF_REASON_DEPENDENT_LAUNCH = 10,

    /* A percentage below 0 or above 100, as when passes disagree; or a total of such. Since 1.1. */
    GPUPROF_REASON_OUT_OF_RANGE = 11
} gpuprof_reason;

typedef struct gpuprof_value {
    uint64_t size;
    double value;        /* NaN when missing */
    double error_bound;  /* of an estimate, in the metric's unit; otherwise NaN */
    double spread;       /* largest less smallest over repeated runs; otherwise NaN */
    uint32_t quality;    /* gpuprof_quality */
    uint32_t reason;     /* gpuprof_reason */
    uint32_t incomplete; /* 1 when this total leaves out launches that have no value */
    uint32_t reserved;
} gpuprof_value;

/* The selected launches of one function on one device. */
typedef struct gpuprof_kernel {
    uint64_t size;
    const char *name; /* without namespace, template arguments or parameters */
    const char *demangled_name;
    const char *mangled_name;
    uint64_t launches;
    int32_t device; /* CUDA ordinal */
    uint32_t reserved;
} gpuprof_kernel;

typedef struct gpuprof_launch {
    uint64_t size;
    const char *name;
    const char *range; /* the path of its innermost range; empty outside all ranges */
    uint64_t kernel;   /* its row among the kernels */
    uint64_t start_ns; /* since the capture began: on the GPU when traced, else when issued */
    uint32_t grid[3];  /* the shape is all zero for a whole graph */
    uint32_t block[3];
    int32_t registers;    /* per thread; -1 when unknown */
    int32_t shared_bytes; /* per block, static and dynamic; -1 when unknown */
    int32_t device;
    uint32_t stream; /* CUPTI's number for it, as other profilers show it */
    uint32_t graph;  /* the number of its CUDA graph; 0 when launched directly */
    uint32_t reserved;

    /* Since 1.1. */
    int64_t origin;   /* its row among the origins, or -1 */
    int64_t issue_ns; /* when the host launched it or its graph; -1 when unknown */
    uint32_t thread;  /* Linux's id of the thread that did; 0 when unknown */
    uint32_t reserved_2;
} gpuprof_launch;

/* All calls of one range at one place in the tree. Totals include its children. */
typedef struct gpuprof_range {
    uint64_t size;
    const char *name; /* "domain@name" outside NVTX's default domain */
    const char *path; /* the names from the outermost range to this one, joined by "/" */
    uint64_t calls;
    uint64_t launches;
    int64_t parent; /* its row, or -1 */
} gpuprof_range;

/*
 * A copy or a memset. Filters by device and range apply, and so does the window that the skips and
 * launch_count leave. Exact captures do not record them.
 */
typedef struct gpuprof_transfer {
    uint64_t size;
    const char *kind; /* "memset", "host_to_device", "device_to_host", "device_to_device", ... */
    const char *range;
    uint64_t bytes;
    uint64_t start_ns;
    uint64_t duration_ns;
    int32_t device;
    uint32_t stream;

    /* Since 1.1. The first three are as in gpuprof_launch. */
    int64_t origin;
    int64_t issue_ns;
    uint32_t thread;
    int32_t pageable; /* 1 if it reads or writes host memory that is not pinned; -1 when unknown */
} gpuprof_transfer;

/* All copies or memsets of one kind, whether or not max_launches kept their rows. Since 1.1. */
typedef struct gpuprof_transfer_total {
    uint64_t size;
    const char *kind; /* as in gpuprof_transfer */
    uint64_t count;
    uint64_t bytes;
    uint64_t duration_ns; /* the sum of their durations, even where they overlapped */
} gpuprof_transfer_total;

/* Where every kernel launch went. `seen` is the sum of the other counts. */
typedef struct gpuprof_accounting {
    uint64_t size;
    uint64_t seen;
    uint64_t failed;               /* CUDA refused the launch */
    uint64_t skipped_before_match; /* launch_skip_before_match */
    uint64_t rejected_by_device;   /* devices */
    uint64_t rejected_by_kernel;   /* kernels, exclude_kernels, the first parts of kernel_id */
    uint64_t rejected_by_range;    /* nvtx_include, nvtx_exclude */
    uint64_t skipped;              /* launch_skip */
    uint64_t over_kernel_limit;    /* per_kernel_limit, the invocation of kernel_id */
    uint64_t over_launch_count;    /* launch_count */
    uint64_t measured;
    uint64_t lost; /* it ran, and a finding says why it has no values */
} gpuprof_accounting;

typedef struct gpuprof_device {
    uint64_t size;
    const char *name;
    const char *chip; /* such as "GH100"; empty when unknown */
    const char *uuid;
    int32_t ordinal;        /* CUDA's number for it, after CUDA_VISIBLE_DEVICES */
    int32_t physical_index; /* nvidia-smi's number for it; -1 when unknown */
    uint32_t compute_major;
    uint32_t compute_minor;
    uint32_t multiprocessors;
    uint32_t l2_bytes;
} gpuprof_device;

/* How and where the capture ran. */
typedef struct gpuprof_capture {
    uint64_t size;
    const char *mode;  /* the mode that held: "trace" after a fallback, "off" on other ranks */
    const char *cache; /* "warm" or "cold": what the measured launches found in L2 */
    const char *host;
    const char *library_version;
    const char *driver_version; /* the CUDA version that it supports, such as "13.0" */
    const char *cupti_version;
    uint64_t start_unix_ns;
    uint64_t duration_ns; /* on the wall clock */
    uint32_t passes;      /* 0 when no counters were read */
    int32_t pid;
    int32_t rank; /* in a job of several processes; otherwise -1 */
    uint32_t reserved;

    /* Since 1.1. Both are -1 in exact mode. */
    int64_t wall_ns; /* `duration_ns`, or the part of it that the skips and launch_count leave */
    int64_t busy_ns; /* in which the device ran work; of several devices, the mean */
} gpuprof_capture;

/* An option that was set for the capture. A list of patterns gives one for each pattern. */
typedef struct gpuprof_setting {
    uint64_t size;
    const char *name;
    const char *value;
} gpuprof_setting;

/* The course of one sampled metric on one device. */
typedef struct gpuprof_track {
    uint64_t size;
    const char *name; /* the metric's */
    const char *unit; /* what adds up is given as a rate, such as "byte/s" */
    uint64_t points;
    int32_t device;
    uint32_t reserved;
} gpuprof_track;

/* A track has this value until its next point. Long captures merge neighbouring samples. */
typedef struct gpuprof_point {
    uint64_t size;
    uint64_t time_ns; /* since the capture began */
    double value;     /* NaN where nothing was sampled */
} gpuprof_point;

typedef enum gpuprof_format {
    GPUPROF_FORMAT_TABLE = 0,      /* findings, kernels and ranges, for people */
    GPUPROF_FORMAT_JSON = 1,       /* the whole report, in Chrome's trace format */
    GPUPROF_FORMAT_SUMMARY = 2,    /* its "gpuprof" member: all but the rows per launch */
    GPUPROF_FORMAT_KERNEL_CSV = 3, /* a row a kernel */
    GPUPROF_FORMAT_LAUNCH_CSV = 4, /* a row a launch */
    GPUPROF_FORMAT_RANGE_CSV = 5,  /* a row a range */

    /* Since 1.1. */
    GPUPROF_FORMAT_TRANSFER_CSV = 6,     /* a row a copy or memset */
    GPUPROF_FORMAT_IDLE_CSV = 7,         /* the rows of idle time */
    GPUPROF_FORMAT_CALL_CSV = 8,         /* a row a call that held the host up */
    GPUPROF_FORMAT_GROUP_CSV = 9,        /* a row a group; only for gpuprof_groups_format() */
    GPUPROF_FORMAT_SOURCE_CSV = 10,      /* a row a line of a kernel */
    GPUPROF_FORMAT_INSTRUCTION_CSV = 11, /* a row an instruction */
    GPUPROF_FORMAT_ADVICE = 12           /* what to change, for people */
} gpuprof_format;

void gpuprof_report_free(gpuprof_report *report);

gpuprof_status gpuprof_report_capture(const gpuprof_report *report, gpuprof_capture *capture);
gpuprof_status gpuprof_report_accounting(const gpuprof_report *report,
                                         gpuprof_accounting *accounting);

/*
 * Rows are read by index. A count is 0 for a NULL report. An index past the count, or the name of a
 * metric that the report does not have, is GPUPROF_ERROR_NOT_FOUND.
 */

/* Most severe first. A report without a measured launch has at least one. */
size_t gpuprof_report_finding_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_finding(const gpuprof_report *report, size_t index,
                                      gpuprof_finding *finding);

/* The metrics that every kernel, launch and range has. The first is always "duration_ns". */
size_t gpuprof_report_metric_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_metric(const gpuprof_report *report, size_t index,
                                     gpuprof_metric *metric);

/* Longest total duration first. */
size_t gpuprof_report_kernel_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_kernel(const gpuprof_report *report, size_t index,
                                     gpuprof_kernel *kernel);
gpuprof_status gpuprof_report_kernel_metric(const gpuprof_report *report, size_t index,
                                            const char *metric, gpuprof_value *value);

/* In launch order. The options max_launches and keep choose those kept; the totals count all. */
size_t gpuprof_report_launch_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_launch(const gpuprof_report *report, size_t index,
                                     gpuprof_launch *launch);
gpuprof_status gpuprof_report_launch_metric(const gpuprof_report *report, size_t index,
                                            const char *metric, gpuprof_value *value);

/* Depth first; siblings in the order of their first calls. */
size_t gpuprof_report_range_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_range(const gpuprof_report *report, size_t index,
                                    gpuprof_range *range);
gpuprof_status gpuprof_report_range_metric(const gpuprof_report *report, size_t index,
                                           const char *metric, gpuprof_value *value);

/* A metric over all selected launches. */
gpuprof_status gpuprof_report_total_metric(const gpuprof_report *report, const char *metric,
                                           gpuprof_value *value);

/*
 * What all selected launches did in a second of the capture's `wall_ns`, idle time included. It is
 * in byte/s or flop/s, for a metric that counts bytes or operations or is a rate of them. For any
 * other metric, and without a wall time, it is missing as GPUPROF_REASON_UNSUPPORTED. Since 1.1.
 */
gpuprof_status gpuprof_report_wall_rate(const gpuprof_report *report, const char *metric,
                                        gpuprof_value *value);

/* In the order they were issued. The options max_launches and keep choose those kept. */
size_t gpuprof_report_transfer_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_transfer(const gpuprof_report *report, size_t index,
                                       gpuprof_transfer *transfer);

/* A row for each kind that occurred, memsets first. Since 1.1. */
size_t gpuprof_report_transfer_total_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_transfer_total(const gpuprof_report *report, size_t index,
                                             gpuprof_transfer_total *total);

/* Only sampled captures have tracks. */
size_t gpuprof_report_track_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_track(const gpuprof_report *report, size_t index,
                                    gpuprof_track *track);
gpuprof_status gpuprof_report_track_point(const gpuprof_report *report, size_t track, size_t index,
                                          gpuprof_point *point);

/* The devices that the process could see, by ordinal. */
size_t gpuprof_report_device_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_device(const gpuprof_report *report, size_t index,
                                     gpuprof_device *device);

size_t gpuprof_report_setting_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_setting(const gpuprof_report *report, size_t index,
                                      gpuprof_setting *setting);

/* Gives UTF-8 that is the same in every locale. Free *text with gpuprof_string_free(). */
gpuprof_status gpuprof_report_format(const gpuprof_report *report, gpuprof_format format,
                                     char **text);

/*
 * Saves the report as JSON, or its kernels as CSV when the path ends in ".csv". An existing file is
 * replaced only by a complete one. A path that ends in ".gz" or ".html" is refused.
 */
gpuprof_status gpuprof_report_save(const gpuprof_report *report, const char *path);

/*
 * Fails as gpuprof_report_save() would fail now, so that a program can refuse before a long run: a
 * folder, a missing folder, a read-only file or file system, a full disk. It changes no file.
 * Since 1.1.
 */
gpuprof_status gpuprof_report_check_path(const char *path);

/* Reads a report that was saved as JSON, from a file or from memory. Needs no GPU and no CUPTI. */
gpuprof_status gpuprof_report_load(const char *path, gpuprof_report **report);
gpuprof_status gpuprof_report_parse(const char *json, size_t length, gpuprof_report **report);

/* Lower-case names, such as "inflated"; "unknown" for other numbers. Never NULL. */
const char *gpuprof_quality_name(gpuprof_quality quality);
const char *gpuprof_reason_name(gpuprof_reason reason);

#ifdef __cplusplus
}
#endif

#endif
