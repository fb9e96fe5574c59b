/* The parts of a report that come from the machine and the options: its header and its findings. */
#ifndef GP_SESSION_DESCRIBE_H
#define GP_SESSION_DESCRIBE_H

#include "session/capture.h"

/* What a capture knows beyond its slices, at a cut. */
typedef struct gp_circumstances {
    const gp_capture_spec *spec;
    const gp_mode *mode; /* the fallback, if the capture fell back */
    gp_outcome outcome;
    gp_cuda_error first_error;
    int sync_error;
    uint64_t forks;
    gp_thread child;
    bool is_snapshot;
    bool is_since_snapshot;
} gp_circumstances;

/* For a report that was built from the slice. False when out of memory. */
bool gp_describe_capture(const gp_circumstances *circumstances, const gp_slice *slice,
                         gpuprof_report *report);

#endif
