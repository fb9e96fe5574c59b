/*
 * What opens and closes a window from outside the profiler's own functions: the clock, the
 * program's calls to cudaProfilerStart and Stop, and the end of a range. Call these with the
 * process's lock. The handlers are called with it too.
 */
#ifndef GP_SESSION_TRIGGERS_H
#define GP_SESSION_TRIGGERS_H

#include "options/options.h"

typedef struct gp_trigger_handlers {
    void (*alarm)(void);                /* on a thread of ours */
    void (*profiler_call)(bool starts); /* within CUPTI's callback */
    void (*range_has_ended)(void);
} gp_trigger_handlers;

/* Arms those that the settings need. `handlers` must last for good. Release after a failure too. */
gpuprof_status gp_triggers_arm(const gp_settings *settings, const gp_trigger_handlers *handlers);

/* Replaces the time of the alarm. 0 is never. */
void gp_triggers_set_alarm(uint64_t time_ns);

/* No handler is called from now on, and no thread waits for the lock in order to call one. */
void gp_triggers_disarm(void);

/* Disarms, and ends the thread. Not from a handler. */
void gp_triggers_release(void);

/* In the child of a fork. */
void gp_triggers_abandon(void);

#endif
