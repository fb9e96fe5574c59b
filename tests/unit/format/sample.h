/* Made-up reports, for the tests of each format. */
#ifndef TESTS_FORMAT_SAMPLE_H
#define TESTS_FORMAT_SAMPLE_H

#include "model/report.h"

/* Has a row in each table of 1.0, and a value of every quality. Launches are four or more. */
gpuprof_report *sample_report(size_t launches);

/* The same, with origins in the file `path`, times of issue, idle time and a host call. */
gpuprof_report *sample_traced_report(size_t launches, const char *path);

/* An exact capture with no rows. `metrics` are "name:unit" words, after duration_ns. */
gpuprof_report *sample_empty(const char *metrics);

/* These keep the strings, and give every metric but the duration the value 1. */
gp_value *sample_add_kernel(gpuprof_report *report, const char *name, const char *demangled,
                            double duration_ns);
gp_value *sample_add_range(gpuprof_report *report, const char *name, int64_t parent,
                           double duration_ns);

/* The caller frees it. */
char *sample_format(const gpuprof_report *report, gpuprof_format format);

#endif
