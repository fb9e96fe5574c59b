/* A context of our own with a tiny kernel in it, for the doctor to try each mode on. */
#ifndef GP_CUDA_PROBE_H
#define GP_CUDA_PROBE_H

#include <stdbool.h>

#include "model/cuda_error.h"

#define GP_PROBE_KERNEL "gpuprof_probe"

typedef struct gp_probe {
    void *context;
    void *kernel;
} gp_probe;

/* Needs an initialised driver. The context stays current on this thread until gp_probe_close(). */
bool gp_probe_open(gp_probe *probe, int device, gp_cuda_error *error);

/* Launches the kernel, which spins for some 200 microseconds, and waits for it. */
bool gp_probe_run(const gp_probe *probe, gp_cuda_error *error);

/* Free the profilers that counted in this context first. */
void gp_probe_close(gp_probe *probe);

#endif
