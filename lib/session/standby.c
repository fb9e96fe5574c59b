#include "session/standby.h"

#include "options/schedule.h"
#include "session/graph_watch.h"

static gp_capture *preparing;

/*
 * Preparing a graph starts the counters, and other threads' launches must keep out of their way.
 * The exact collector sees to both, so this is an exact capture that selects nothing.
 */
static void begin_preparing(const gp_capture_spec *spec)
{
    static gp_mode without_fallback;
    static gp_progress unread;
    gp_capture_spec own = *spec;

    without_fallback = *spec->settings.mode;
    without_fallback.fallback = NULL;
    own.progress = &unread;
    own.settings.mode = &without_fallback;
    own.settings.criteria = (gp_criteria){.devices = spec->settings.criteria.devices,
                                          .launch_skip_before_match = UINT64_MAX};
    own.settings.max_launches = own.settings.strict = own.settings.extrapolate = 0;
    (void)gp_capture_start(&own, &preparing);
}

void gp_standby_begin(const gp_capture_spec *spec, bool prepares)
{
    const gp_settings *settings = &spec->settings;

    if (prepares && settings->mode->serialises && !gp_schedule_goes_by_steps(settings))
        begin_preparing(spec);
    if (preparing)
        return;
    if (settings->mode->samples_pcs)
        gp_hooks_hear_modules(GP_MODULES_LOADED);
    gp_graph_watch_listen((gp_origin_level)settings->origins);
}

void gp_standby_end(void)
{
    if (!preparing) {
        gp_graph_watch_hand_over();
        return;
    }
    gp_capture_suspend(preparing);
    gp_capture_discard(preparing);
    preparing = NULL;
}

void gp_standby_abandon(void)
{
    preparing = NULL;
}
