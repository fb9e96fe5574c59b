/* A thread that calls a function at the time that it was last given. */
#ifndef GP_BASE_ALARM_H
#define GP_BASE_ALARM_H

#include <stdint.h>

typedef struct gp_alarm gp_alarm;

/*
 * NULL without memory or a thread. It rings only once it has been set. `ring` returns when to ring
 * next, or 0 to leave that to gp_alarm_set().
 */
gp_alarm *gp_alarm_new(uint64_t (*ring)(void *data), void *data);

/* For one ring, by gp_clock_now(). 0 is never. Any thread may call it, and so may `ring`. */
void gp_alarm_set(gp_alarm *alarm, uint64_t time_ns);

/* Waits for a ring that is under way. It may be NULL. */
void gp_alarm_free(gp_alarm *alarm);

#endif
