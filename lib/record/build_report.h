/* From a slice to the tables, verdicts and hints of a report. It asks nothing of the machine. */
#ifndef GP_RECORD_BUILD_REPORT_H
#define GP_RECORD_BUILD_REPORT_H

#include "record/deferred.h"

/* What a slice does not know of its capture. */
typedef struct gp_report_spec {
    bool is_traced;     /* the work has its true times, so the gaps between it mean something */
    bool has_gpu_child; /* another process did part of the work, so the overall totals lack that */
    gp_device_rates rates[GP_MAX_DEVICES]; /* for the launches that were deferred */
} gp_report_spec;

/* Fills an empty report, and takes `spans` over. False when out of memory. */
bool gp_build_report(const gp_slice *slice, const gp_report_spec *spec, gp_spans *spans,
                     gpuprof_report *report);

/* The same for a slice whose rows are needed no more: they move, and are not copied. */
bool gp_build_report_taking_rows(gp_slice *slice, const gp_report_spec *spec, gp_spans *spans,
                                 gpuprof_report *report);

#endif
