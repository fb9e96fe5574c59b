/*
 * Whether a device runs kernels, as its counters show it. That is slow, and other processes'
 * kernels show too. But unlike asking the driver, it breaks no stream capture and cannot block.
 */
#ifndef GP_CUDA_SM_ACTIVITY_H
#define GP_CUDA_SM_ACTIVITY_H

#include <stdint.h>

typedef enum gp_sm_activity {
    GP_SMS_PAUSED, /* no SM had a warp for a moment, so no kernel is resident */
    GP_SMS_BUSY,
    GP_SMS_UNSEEN, /* the device cannot be sampled, or its counters are refused */
} gp_sm_activity;

/*
 * Samples until no SM has a warp, or for `max_wait_ns`. CUPTI must be attached, and we must hold
 * none of the device's counters.
 */
gp_sm_activity gp_sm_activity_await_pause(int device, uint64_t max_wait_ns);

#endif
