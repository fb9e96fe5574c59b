#include "options/schedule.h"

#include "options/quantities.h"

const char *gp_schedule_option(const gp_settings *settings)
{
    if (!settings->profile_from_start)
        return "profile_from_start";
    if (settings->steps.count)
        return "steps";
    if (settings->delay_ns)
        return "delay";
    return settings->duration_ns ? "duration" : NULL;
}

bool gp_schedule_lists_step(const gp_settings *settings, uint64_t step)
{
    for (size_t i = 0; i < settings->steps.count; i++) {
        gp_number_span span;
        if (gp_parse_span(settings->steps.items[i], &span) && span.first <= step &&
            step <= span.last)
            return true;
    }
    return settings->steps.count == 0;
}

uint64_t gp_schedule_last_step(const gp_settings *settings)
{
    uint64_t last = settings->steps.count ? 0 : GP_ENDLESS;

    for (size_t i = 0; i < settings->steps.count; i++) {
        gp_number_span span;
        if (gp_parse_span(settings->steps.items[i], &span))
            last = GP_MAX(last, span.last);
    }
    return last;
}

bool gp_schedule_goes_by_steps(const gp_settings *settings)
{
    return settings->replay == GP_REPLAY_STEPS && settings->mode->serialises;
}

static uint64_t closing_time(const gp_schedule *self)
{
    return self->opened_ns && self->settings->duration_ns
               ? self->opened_ns + self->settings->duration_ns
               : UINT64_MAX;
}

gp_schedule_verdict gp_schedule_judge(const gp_schedule *schedule, uint64_t now_ns)
{
    const gp_settings *settings = schedule->settings;
    bool by_steps = gp_schedule_goes_by_steps(settings);

    /* Passes are spread over whole steps, so the clock is read only between two. */
    if (by_steps)
        now_ns = schedule->step_began_ns;
    if (schedule->has_all_passes || schedule->step > gp_schedule_last_step(settings) ||
        now_ns >= closing_time(schedule))
        return GP_SHUT_FOR_GOOD;
    if ((settings->profile_from_start || schedule->is_profiler_started) &&
        gp_schedule_lists_step(settings, schedule->step) &&
        now_ns >= schedule->began_ns + settings->delay_ns)
        return GP_OPEN;
    return by_steps && schedule->opened_ns ? GP_SHUT_FOR_GOOD : GP_SHUT_FOR_NOW;
}

uint64_t gp_schedule_deadline(const gp_schedule *schedule, uint64_t now_ns)
{
    uint64_t opening_ns = schedule->began_ns + schedule->settings->delay_ns;

    if (gp_schedule_goes_by_steps(schedule->settings))
        return 0;
    if (now_ns < opening_ns)
        return opening_ns;
    return closing_time(schedule) == UINT64_MAX ? 0 : closing_time(schedule);
}
