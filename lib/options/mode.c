#include "options/mode.h"

#include <pthread.h>
#include <stdio.h>

static char names[128];

const gp_mode *gp_mode_for(gp_counter_source counters)
{
    const gp_mode *mode = gp_modes;

    while (mode->counters != counters)
        mode++;
    return mode;
}

const gp_mode *gp_mode_for_source(void)
{
    const gp_mode *mode = gp_modes;

    while (!mode->samples_pcs)
        mode++;
    return mode;
}

static void list_names(void)
{
    for (size_t i = 0; i < gp_mode_count; i++) {
        size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, "%s%s", i ? "," : "", gp_modes[i].name);
    }
}

const char *gp_mode_names(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, list_names);
    return names;
}
