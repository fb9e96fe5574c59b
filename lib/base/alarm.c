#include "base/alarm.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

struct gp_alarm {
    uint64_t (*ring)(void *data);
    void *data;
    pthread_t thread;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    uint64_t time_ns;
    bool is_ending;
};

/* False once the thread is to end. */
static bool await_time(gp_alarm *self)
{
    pthread_mutex_lock(&self->lock);
    for (uint64_t now_ns = gp_clock_now();
         !self->is_ending && !(self->time_ns && self->time_ns <= now_ns); now_ns = gp_clock_now()) {
        struct timespec deadline = gp_clock_deadline(self->time_ns - now_ns);

        if (self->time_ns)
            pthread_cond_timedwait(&self->changed, &self->lock, &deadline);
        else
            pthread_cond_wait(&self->changed, &self->lock);
    }
    self->time_ns = 0;
    bool goes_on = !self->is_ending;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static void *run(void *data)
{
    gp_alarm *self = data;

    while (await_time(self)) {
        uint64_t next_ns = self->ring(self->data);
        if (next_ns)
            gp_alarm_set(self, next_ns);
    }
    return NULL;
}

gp_alarm *gp_alarm_new(uint64_t (*ring)(void *data), void *data)
{
    gp_alarm *self = malloc(sizeof *self);

    if (!self)
        return NULL;
    *self = (gp_alarm){ring, data, .lock = PTHREAD_MUTEX_INITIALIZER};
    gp_thread_condition_init(&self->changed);
    if (gp_thread_start(&self->thread, run, self))
        return self;
    free(self);
    return NULL;
}

void gp_alarm_set(gp_alarm *alarm, uint64_t time_ns)
{
    pthread_mutex_lock(&alarm->lock);
    if (time_ns != alarm->time_ns)
        pthread_cond_signal(&alarm->changed);
    alarm->time_ns = time_ns;
    pthread_mutex_unlock(&alarm->lock);
}

void gp_alarm_free(gp_alarm *alarm)
{
    if (!alarm)
        return;
    pthread_mutex_lock(&alarm->lock);
    alarm->is_ending = true;
    pthread_cond_signal(&alarm->changed);
    pthread_mutex_unlock(&alarm->lock);
    pthread_join(alarm->thread, NULL);
    pthread_cond_destroy(&alarm->changed);
    free(alarm);
}
