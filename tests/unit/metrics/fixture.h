/* Reports made by hand, on a machine whose every device is an H100. */
#ifndef TESTS_METRICS_FIXTURE_H
#define TESTS_METRICS_FIXTURE_H

#include "metrics/engine.h"

/* One kernel, "work", without launches. `values` is such as "dram_utilization=91 waves=2". */
gpuprof_report *report_with(const char *mode, const char *values);

gp_value *kernel_value(const gpuprof_report *report, const char *metric);

/* Adds a launch of that kernel outside all ranges. The pointer lasts until the next. */
gp_record *add_launch(gpuprof_report *report, uint64_t start_ns, double duration_ns,
                      uint32_t blocks);

#endif
