/* Completes the report of a capture that has ended. */
#ifndef GP_RECORD_BUILD_REPORT_H
#define GP_RECORD_BUILD_REPORT_H

#include "record/recorder.h"
#include "session/capture.h"

typedef struct gp_outcome {
    const gp_capture_spec *spec;
    uint64_t end_ns;
    bool cold;
} gp_outcome;

/* Adds the machine, the tables, the verdicts and the findings. False when out of memory. */
bool gp_build_report(gp_recorder *recorder, const gp_outcome *outcome);

#endif
