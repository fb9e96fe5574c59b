/* Origins: which code issued a launch, a copy or a host call. All of this exists since 1.1. */
#ifndef GPUPROF_ORIGIN_H
#define GPUPROF_ORIGIN_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/profiler.h>
#include <gpuprof/report.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A string that is not known is empty, and a line 0. docs/origins.md says what is known when. */
typedef struct gpuprof_origin {
    uint64_t size;
    const char *location; /* for people: "train.py:16", or without a line the function */

    /* These three are of the innermost frame outside frameworks and standard libraries. */
    const char *file;
    const char *function;
    uint32_t line;
    uint32_t reserved;

    const char *op;       /* PyTorch's innermost operator, such as "aten::mm" */
    const char *backward; /* the autograd node that ran it, such as "AddmmBackward0" */
    const char *module;   /* such as "layers.3.mlp" */
    const char *shapes;   /* of the operator's arguments, as JSON: "[[8, 768], [768, 64], []]" */
    int64_t stack;        /* the row of its innermost frame, or -1 */
} gpuprof_origin;

typedef struct gpuprof_frame {
    uint64_t size;
    const char *file;
    const char *function;
    uint32_t line;
    uint32_t reserved;
    int64_t caller; /* its row, or -1 */
} gpuprof_frame;

/* Other rows name an origin by its index here, or by -1 when nothing is known. */
size_t gpuprof_report_origin_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_origin(const gpuprof_report *report, size_t index,
                                     gpuprof_origin *origin);

/* A frame comes after its caller. */
size_t gpuprof_report_frame_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_frame(const gpuprof_report *report, size_t index,
                                    gpuprof_frame *frame);

/*
 * From now on, work that is recorded into a CUDA graph keeps its ranges and its origin, for the
 * captures that later see the graph run. During a capture that happens anyway.
 *
 * `profiler` may be NULL. Otherwise its options "origins", "take_over" and "max_wait" apply, and it
 * is not needed afterwards. Watching holds CUPTI as a capture does, so no other profiler can start.
 * `id` may be NULL for a watch that lasts. Watches may overlap, and the fullest "origins" applies.
 */
gpuprof_status gpuprof_watch_graphs(gpuprof_profiler *profiler, uint64_t *id);

/*
 * Ends one watch, unless it has ended already. gpuprof_detach() ends them all. The graphs that were
 * watched stay known.
 */
gpuprof_status gpuprof_unwatch_graphs(uint64_t id);

/*
 * Lets origins have the frames of the process's Python interpreter. The gpuprof package calls these
 * two, and a program that embeds Python without it may.
 *
 * Call the first from Python code, with sys.hexversion and the file and line of that very call.
 * If the library does not find the same in the thread's frames, it never reads any: the result is
 * GPUPROF_ERROR_UNAVAILABLE, and reports have a finding. A version of 0 goes straight to that.
 */
gpuprof_status gpuprof_python_enable(uint32_t version, const char *file, uint32_t line);

/* Files whose names begin so belong to a framework, unless the rest has "-packages/" in it. */
gpuprof_status gpuprof_python_add_framework(const char *prefix);

#ifdef __cplusplus
}
#endif

#endif
