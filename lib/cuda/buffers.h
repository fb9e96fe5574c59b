/* The buffers that CUPTI fills with activity records. Any thread may call these. */
#ifndef GP_CUDA_BUFFERS_H
#define GP_CUDA_BUFFERS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GP_BUFFER_BYTES = 1 << 20 /* some 5,000 kernels; from 13.0 on, each thread has its own */
};

/* NULL when out of memory. */
uint8_t *gp_buffer_lend(void);

/* Buffer callbacks are global, so another tool's buffers can come to us. */
bool gp_buffer_is_ours(const uint8_t *buffer);

/*
 * For one of ours, once it is read. A few are kept, as allocating one stalls the launch that asks.
 */
void gp_buffer_take_back(uint8_t *buffer, bool is_reusable);

/* When the oldest buffer that CUPTI has was lent. UINT64_MAX if it has none. */
uint64_t gp_buffers_lent_since(void);

/* Ours can go to another tool, too. Those that are out now no longer count as lent. */
void gp_buffers_write_off(void);

void gp_buffers_free_spares(void);

#endif
