#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

/* Fixed in size, so that running out of memory can be reported. */
static _Thread_local char last_message[4096];
static _Thread_local gpuprof_cause last_cause;

/* Spells out the control characters that users' text has brought into the message. */
static void store(const char *message, bool keeps_lines)
{
    const char *full = last_message + sizeof last_message - GP_LONGEST_VISIBLE - sizeof "...";
    char *end = last_message;

    while (*message && end < full) {
        uint32_t character = gp_utf8_next(&message);

        if (character == '\n' && keeps_lines)
            *end++ = '\n';
        else
            end = gp_utf8_put_visible(end, character);
    }
    *end = '\0';
    if (*message)
        memcpy(end, "...", sizeof "...");
}

static bool quotes_last_lines(const char *message)
{
    return strchr(last_message, '\n') && strstr(message, last_message);
}

void gp_error_set(gpuprof_cause cause, const char *format, ...)
{
    char message[sizeof last_message];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    store(message, strchr(format, '\n') || quotes_last_lines(message));
    last_cause = cause;
}

void gp_error_set_lines(gpuprof_cause cause, const char *format, ...)
{
    char message[sizeof last_message];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    store(message, true);
    last_cause = cause;
}

const char *gp_error_message(void)
{
    return last_message;
}

gpuprof_cause gp_error_cause(void)
{
    return last_cause;
}

void gp_error_keep(gp_kept_error *kept, gpuprof_status status)
{
    if (status != GPUPROF_OK && kept->status == GPUPROF_OK)
        *kept = (gp_kept_error){status, gp_error_cause(), strdup(gp_error_message())};
}

gpuprof_status gp_error_raise(const gp_kept_error *kept)
{
    if (kept->status == GPUPROF_OK)
        return GPUPROF_OK;
    if (!kept->message)
        return gp_out_of_memory();
    gp_error_set_lines(kept->cause, "%s", kept->message);
    return kept->status;
}

void gp_kept_error_clear(gp_kept_error *kept)
{
    free(kept->message);
    *kept = (gp_kept_error){0};
}
