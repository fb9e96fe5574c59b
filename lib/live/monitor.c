#include "live/monitor.h"

#include <unistd.h>

#include "base/alarm.h"
#include "base/clock.h"
#include "base/spelling.h"
#include "base/thread.h"
#include "cuda/deputy.h"
#include "format/save.h"
#include "live/attach_server.h"
#include "live/background.h"
#include "model/names.h"
#include "options/quantities.h"
#include "session/profiler.h"

enum {
    MOST_LABELS = 1000,
    MOST_TYPOS = 2,
};

typedef struct own_options {
    uint64_t every_ns;
    uint64_t window_ns;
    uint64_t max_labels;
    uint64_t attachable;
} own_options;

struct gpuprof_monitor {
    int pid; /* a forked child has the rest as the parent's threads left it */

    pthread_mutex_t control; /* for these five, while the thread does not run */
    own_options options;
    gpuprof_profiler *profiler;
    gp_alarm *alarm; /* NULL unless it runs */
    gp_alarm *deputy;
    bool holds_server;

    bool is_capturing; /* for the thread */

    pthread_mutex_t results; /* for these two */
    gpuprof_report *latest;
    gp_sums sums;
};

static gpuprof_status parse_period(const char *name, const char *text, uint64_t *number)
{
    return gp_parse_seconds(name, text, false, number);
}

static gpuprof_status parse_labels(const char *name, const char *text, uint64_t *number)
{
    gpuprof_status status = gp_parse_count(name, text, number);

    if (status == GPUPROF_OK && *number > MOST_LABELS)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "%s is at most %d.", name, MOST_LABELS);
    return status;
}

static const struct own_row {
    const char *name;
    const char *default_value;
    size_t offset;
    gpuprof_status (*parse)(const char *name, const char *text, uint64_t *number);
} own_rows[] = {
    {"every", "10s", offsetof(own_options, every_ns), parse_period},
    {"window", "100ms", offsetof(own_options, window_ns), parse_period},
    {"max_labels", "32", offsetof(own_options, max_labels), parse_labels},
    {"attachable", "on", offsetof(own_options, attachable), gp_parse_flag},
};

static gpuprof_status set_own(own_options *options, const struct own_row *row, const char *value)
{
    uint64_t number;
    gpuprof_status status = row->parse(row->name, *value ? value : row->default_value, &number);

    if (status == GPUPROF_OK)
        memcpy((char *)options + row->offset, &number, sizeof number);
    return status;
}

gpuprof_status gp_monitor_new(gpuprof_monitor **monitor)
{
    gpuprof_monitor *self = *monitor = malloc(sizeof *self);

    if (!self)
        return gp_out_of_memory();
    *self = (gpuprof_monitor){getpid(), PTHREAD_MUTEX_INITIALIZER,
                              .results = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < GP_COUNT_OF(own_rows); i++)
        (void)set_own(&self->options, &own_rows[i], "");

    gpuprof_status status = gp_profiler_new(&self->profiler);
    if (status == GPUPROF_OK) {
        self->profiler->precedence = GP_MONITORING;
        status = gp_profiler_set(self->profiler, "silent", "on");
    }
    if (status != GPUPROF_OK) {
        gp_monitor_free(self);
        *monitor = NULL;
    }
    return status;
}

void gp_monitor_free(gpuprof_monitor *monitor)
{
    if (monitor->pid != getpid())
        return;
    gp_monitor_stop(monitor);
    if (monitor->profiler)
        gp_profiler_free(monitor->profiler);
    gp_report_free(monitor->latest);
    gp_sums_clear(&monitor->sums);
    free(monitor);
}

/* Takes `control` only if the monitor is this process's, and does not run. */
static gpuprof_status lock_stopped(gpuprof_monitor *self)
{
    if (self->pid != getpid()) {
        return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                       "This monitor belongs to the process from which this one was forked. Make "
                       "a new one here.");
    }
    pthread_mutex_lock(&self->control);
    if (!self->alarm)
        return GPUPROF_OK;
    pthread_mutex_unlock(&self->control);
    return gp_fail(GPUPROF_ERROR_INVALID_STATE, "This monitor is running. Stop it first.");
}

static gpuprof_status change(gpuprof_monitor *self, const char *option, const char *value,
                             bool adds)
{
    for (size_t i = 0; i < GP_COUNT_OF(own_rows); i++) {
        size_t distance = gp_edit_distance(own_rows[i].name, option);

        if (distance > MOST_TYPOS)
            continue;
        if (distance) {
            return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                           "There is no option \"%s\". The nearest is \"%s\".", option,
                           own_rows[i].name);
        }
        return adds ? gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                              "%s takes one value, so set it instead.", own_rows[i].name)
                    : set_own(&self->options, &own_rows[i], value);
    }
    return (adds ? gp_profiler_add : gp_profiler_set)(self->profiler, option, value);
}

gpuprof_status gp_monitor_change(gpuprof_monitor *monitor, const char *option, const char *value,
                                 bool adds)
{
    gpuprof_status status = lock_stopped(monitor);

    if (status == GPUPROF_OK) {
        status = change(monitor, option, value, adds);
        pthread_mutex_unlock(&monitor->control);
    }
    return status;
}

/*
 * A job is as slow as its slowest rank, so all ranks capture at once: at times that only the wall
 * clock decides. These vary a little, so as not to keep step with work that is itself periodic.
 */
static uint64_t next_window(const own_options *options)
{
    uint64_t wall_ns = gp_clock_read(CLOCK_REALTIME);
    uint64_t leeway_ns = (options->every_ns - options->window_ns) / 4 + 1;

    for (uint64_t period = wall_ns / options->every_ns;; period++) {
        uint64_t time_ns =
            period * options->every_ns + gp_hash(&period, sizeof period, 0) % leeway_ns;
        if (time_ns > wall_ns)
            return gp_clock_now() + (time_ns - wall_ns);
    }
}

static void note_skip(gpuprof_monitor *self, gpuprof_status status)
{
    const char *reason = gp_error_cause() ? gp_name_of(&gp_cause_names, gp_error_cause())
                         : status == GPUPROF_ERROR_INVALID_STATE
                             ? "other_capture"
                             : gp_name_of(&gp_status_names, status);

    pthread_mutex_lock(&self->results);
    gp_sums_add_skip(&self->sums, reason);
    pthread_mutex_unlock(&self->results);
}

static void end_window(gpuprof_monitor *self)
{
    gpuprof_report *report = NULL;
    gpuprof_status status = gp_profiler_stop(self->profiler, &report);

    self->is_capturing = false;
    if (!report) {
        note_skip(self, status);
        return;
    }
    pthread_mutex_lock(&self->results);
    gpuprof_report *earlier = self->latest;
    self->latest = report;
    gp_sums_add_report(&self->sums, report, self->options.max_labels);
    if (status == GPUPROF_ERROR_IO)
        gp_sums_add_finding(&self->sums, "not_saved");
    pthread_mutex_unlock(&self->results);
    gp_report_free(earlier);
}

/* Until the program initialises CUDA there is nothing to see, and it may still want to fork. */
static void begin_window(gpuprof_monitor *self)
{
    if (!gp_driver_is_initialized())
        return;
    gp_subscriber_use_deputy(self->deputy);

    gpuprof_status status = gp_profiler_start(self->profiler);
    self->is_capturing = status == GPUPROF_OK;
    if (status != GPUPROF_OK)
        note_skip(self, status);
}

static uint64_t on_alarm(void *data)
{
    gpuprof_monitor *self = data;

    (self->is_capturing ? end_window : begin_window)(self);
    return self->is_capturing ? gp_clock_now() + self->options.window_ns
                              : next_window(&self->options);
}

/* Metrics would otherwise choose exact counters. */
static gpuprof_status choose_mode(gpuprof_monitor *self)
{
    gp_settings settings;
    gpuprof_status status = gp_options_resolve(&self->profiler->options, &settings);

    if (status != GPUPROF_OK)
        return status;
    if (settings.mode->serialises && settings.chosen_mode == GP_NO_CHOICE)
        return gp_profiler_set(self->profiler, "mode", gp_mode_for(GP_SAMPLED_COUNTERS)->name);
    if (settings.mode->serialises || settings.mode->samples_pcs || settings.cold ||
        settings.take_over) {
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "A monitor only traces and samples: exact and source mode, cache=cold and "
                       "take_over would hold the program up again and again. For one such capture, "
                       "use gpuprof attach.");
    }
    return GPUPROF_OK;
}

/* Refuses now what a window could only count as a failure, or what would falsify the series. */
static gpuprof_status check_options(const gpuprof_monitor *self)
{
    gp_settings settings;
    const gp_criteria *criteria = &settings.criteria;
    gp_resources *resources = NULL;
    char *output = NULL;

    (void)gp_options_resolve(&self->profiler->options, &settings);
    if (criteria->launch_count || criteria->per_kernel_limit || criteria->launch_skip ||
        criteria->launch_skip_before_match || criteria->kernel_id.count) {
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "A monitor adds up all launches of a kernel, and so takes no skip, limit or "
                       "kernel_id. To capture less, shorten the window.");
    }

    gpuprof_status status = gp_profiler_output_path(self->profiler, &output);
    if (status == GPUPROF_OK && *output)
        status = gp_report_check_path(output);
    free(output);
    if (status == GPUPROF_OK)
        status = gp_resources_new(&settings, &resources);
    gp_resources_free(resources, 0);
    return status;
}

static gpuprof_status start(gpuprof_monitor *self)
{
    gpuprof_status status = gp_profiler_refuse_window(self->profiler, "a monitor has its own");

    if (status == GPUPROF_OK && self->options.window_ns > self->options.every_ns)
        status = gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                         "window is longer than every, so the captures would overlap.");
    if (status == GPUPROF_OK)
        status = choose_mode(self);
    if (status == GPUPROF_OK)
        status = gp_background_attach_cupti(self->profiler);
    if (status == GPUPROF_OK)
        status = check_options(self);
    if (status != GPUPROF_OK)
        return status;

    self->profiler->leader = gp_thread_id();
    self->alarm = gp_alarm_new(on_alarm, self);
    if (!self->alarm)
        return gp_out_of_memory();
    self->deputy = gp_subscriber_new_deputy();

    /* Monitoring goes on where there can be no socket, as on a read-only /tmp. */
    self->holds_server = self->options.attachable && gp_attach_server_hold() == GPUPROF_OK;
    gp_alarm_set(self->alarm, gp_clock_now());
    return GPUPROF_OK;
}

gpuprof_status gp_monitor_start(gpuprof_monitor *monitor)
{
    gpuprof_status status = lock_stopped(monitor);

    if (status == GPUPROF_OK) {
        status = start(monitor);
        pthread_mutex_unlock(&monitor->control);
    }
    return status;
}

void gp_monitor_stop(gpuprof_monitor *monitor)
{
    if (monitor->pid != getpid())
        return;
    pthread_mutex_lock(&monitor->control);
    gp_alarm_free(monitor->alarm);
    gp_alarm_free(monitor->deputy);
    monitor->alarm = monitor->deputy = NULL;
    if (monitor->is_capturing)
        end_window(monitor);
    if (monitor->holds_server)
        gp_attach_server_release();
    monitor->holds_server = false;
    pthread_mutex_unlock(&monitor->control);
}

gpuprof_report *gp_monitor_latest(gpuprof_monitor *monitor)
{
    if (monitor->pid != getpid())
        return NULL;
    pthread_mutex_lock(&monitor->results);
    gpuprof_report *report = gp_report_share(monitor->latest);
    pthread_mutex_unlock(&monitor->results);
    return report;
}

gpuprof_series_list *gp_monitor_series(gpuprof_monitor *monitor)
{
    int rank = gp_job_detect().lowest_rank;

    if (monitor->pid != getpid())
        return gp_series_list_new(NULL, rank);
    pthread_mutex_lock(&monitor->results);
    gpuprof_series_list *list = gp_series_list_new(&monitor->sums, rank);
    pthread_mutex_unlock(&monitor->results);
    return list;
}
