#include "session/triggers.h"

#include <pthread.h>

#include "base/alarm.h"
#include "cuda/hooks.h"
#include "options/schedule.h"
#include "ranges/ranges.h"
#include "select/pattern.h"
#include "session/process_lock.h"

static atomic_bool is_armed;
static const gp_trigger_handlers *handle;
static gp_alarm *alarm_clock;

static pthread_mutex_t pattern_lock = PTHREAD_MUTEX_INITIALIZER;
static gp_pattern *step_range;

static uint64_t on_alarm(void *unused)
{
    (void)unused;
    if (gp_process_lock_while(&is_armed)) {
        handle->alarm();
        gp_process_unlock(GPUPROF_OK);
    }
    return 0;
}

static void on_profiler_call(bool starts)
{
    if (gp_process_lock_while(&is_armed)) {
        handle->profiler_call(starts);
        gp_process_unlock(GPUPROF_OK);
    }
}

static bool ends_step(const char *name)
{
    pthread_mutex_lock(&pattern_lock);
    bool matches = step_range && gp_pattern_matches(step_range, name);
    pthread_mutex_unlock(&pattern_lock);
    return matches;
}

static void on_range_end(void)
{
    if (gp_process_lock_while(&is_armed)) {
        handle->range_has_ended();
        gp_process_unlock(GPUPROF_OK);
    }
}

static void replace_pattern(gp_pattern *pattern)
{
    pthread_mutex_lock(&pattern_lock);
    gp_pattern_free(step_range);
    step_range = pattern;
    pthread_mutex_unlock(&pattern_lock);
}

gpuprof_status gp_triggers_arm(const gp_settings *settings, const gp_trigger_handlers *handlers)
{
    static const gp_range_observer observer = {ends_step, on_range_end};
    gp_pattern *pattern = NULL;

    if (settings->step_range.count) {
        gpuprof_status status = gp_pattern_new(settings->step_range.items[0], &pattern);
        if (status != GPUPROF_OK)
            return status;
        replace_pattern(pattern);
    }
    if (gp_schedule_option(settings) && !(alarm_clock = gp_alarm_new(on_alarm, NULL)))
        return gp_out_of_memory();

    handle = handlers;
    is_armed = true;
    if (pattern)
        gp_ranges_observe(&observer);
    if (!settings->profile_from_start)
        gp_hooks_hear_profiler_calls(on_profiler_call);
    return GPUPROF_OK;
}

void gp_triggers_set_alarm(uint64_t time_ns)
{
    if (alarm_clock)
        gp_alarm_set(alarm_clock, time_ns);
}

void gp_triggers_disarm(void)
{
    is_armed = false;
    gp_ranges_observe(NULL);
    gp_hooks_hear_profiler_calls(NULL);
}

void gp_triggers_release(void)
{
    gp_triggers_disarm();
    gp_alarm_free(alarm_clock);
    alarm_clock = NULL;
    replace_pattern(NULL);
}

void gp_triggers_abandon(void)
{
    gp_triggers_disarm();
    alarm_clock = NULL;
    pattern_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    step_range = NULL;
}
