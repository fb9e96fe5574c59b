/* Hands a metric's value to a caller of the public function named `function`. */
#ifndef GP_API_VALUE_H
#define GP_API_VALUE_H

#include "model/report.h"

/* Refuses NULL, and a name that the report does not have. */
gpuprof_status gp_find_metric(const char *function, const gpuprof_report *report,
                              const char *metric, size_t *column);

gpuprof_status gp_deliver_value(const char *function, const gp_value *stored, gpuprof_value *value);

/* Both of those, for `values` that hold one for each metric of the report. */
gpuprof_status gp_deliver_metric(const char *function, const gpuprof_report *report,
                                 const gp_value *values, const char *metric, gpuprof_value *value);

#endif
