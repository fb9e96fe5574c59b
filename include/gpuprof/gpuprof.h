/*
 * libgpuprof: profile CUDA kernels from inside the process.
 *
 * These rules hold for the whole API:
 *
 * - A call that can fail returns a gpuprof_status, and gpuprof_error_message() then gives the cause
 *   and the remedy. A NULL argument is such an error, except where a comment allows it.
 * - Objects are opaque. Each has a _free function, which accepts NULL.
 * - A result struct starts with its size, which the caller sets:
 *
 *       gpuprof_kernel kernel = {.size = sizeof kernel};
 *
 *   The library fills no more than that, so a program keeps working when the struct grows.
 * - Strings in a result belong to the object that was asked, and live as long as it does.
 * - Enumerations only gain values, so expect ones that you do not know.
 * - Everything without a "Since" note exists since 1.0.0.
 */
#ifndef GPUPROF_GPUPROF_H
#define GPUPROF_GPUPROF_H

#include <gpuprof/advice.h>
#include <gpuprof/doctor.h>
#include <gpuprof/finding.h>
#include <gpuprof/group.h>
#include <gpuprof/idle.h>
#include <gpuprof/metrics.h>
#include <gpuprof/monitor.h>
#include <gpuprof/origin.h>
#include <gpuprof/process.h>
#include <gpuprof/profiler.h>
#include <gpuprof/range.h>
#include <gpuprof/report.h>
#include <gpuprof/source.h>
#include <gpuprof/status.h>
#include <gpuprof/text.h>
#include <gpuprof/verdict.h>

#endif
