/*
 * A thread that subscribes to CUPTI in place of one that does so again and again.
 *
 * cuptiSubscribe shows its new table of callbacks to launching threads before it has cleared it. A
 * launch that finds old bytes of the heap there makes CUPTI copy the kernel's cubin, often of
 * megabytes, and keep that for good. The deputy allocates nothing else, so malloc gives it the
 * block of the last subscription again, in which every callback is off.
 */
#ifndef GP_CUDA_DEPUTY_H
#define GP_CUDA_DEPUTY_H

#include "base/alarm.h"

/* NULL without memory or a thread. gp_alarm_free() ends it. */
gp_alarm *gp_subscriber_new_deputy(void);

/* For the calling thread's subscriptions from now on. */
void gp_subscriber_use_deputy(gp_alarm *thread);

#endif
