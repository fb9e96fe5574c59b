/*
 * The launches that were made while we were subscribed and nobody listened. A capture that starts
 * or stops beside a launching thread gets their records all the same, and must not take them for
 * its own. Any thread may call these.
 */
#ifndef GP_CUDA_UNHEARD_H
#define GP_CUDA_UNHEARD_H

#include <stdbool.h>
#include <stdint.h>

void gp_unheard_reset(void);

/* Listening has begun, so the next unheard launch comes after the capture. */
void gp_unheard_begin_later_stretch(void);

void gp_unheard_add(bool is_graph, uint32_t correlation);

/* The launches that were not of graphs. */
uint64_t gp_unheard_kernels(void);

/* Whether it lies among the unheard graph launches before the capture, or those after it. */
bool gp_unheard_has_graph(uint32_t correlation);

#endif
