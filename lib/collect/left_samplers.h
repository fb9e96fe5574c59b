/*
 * PC samplers that a capture could not close, since the GPU was busy or a graph was being recorded.
 * They hold the counters, and keep tracing from being turned on. Any thread may call these.
 */
#ifndef GP_COLLECT_LEFT_SAMPLERS_H
#define GP_COLLECT_LEFT_SAMPLERS_H

#include "cuda/pc_sampler.h"

/* Takes it over, and leaves `sampler` closed. */
void gp_left_samplers_add(gp_pc_sampler *sampler);

bool gp_left_samplers_exist(void);

/* Closes those whose GPU becomes idle. We must be subscribed, so that launches can be held off. */
void gp_left_samplers_close(uint64_t max_wait_ns);

#endif
