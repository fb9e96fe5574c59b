/* The calling thread's last error. */
#ifndef GP_BASE_ERROR_H
#define GP_BASE_ERROR_H

#include <gpuprof/status.h>

#define GP_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/*
 * Sets the message and the cause. The arguments may include the previous message.
 *
 * The message is safe to print: control characters are spelt out. So are line breaks, unless the
 * format has one, or the previous message that it quotes.
 */
void gp_error_set(gpuprof_cause cause, const char *format, ...) GP_PRINTF(2);

/* The same, but it keeps every line break. */
void gp_error_set_lines(gpuprof_cause cause, const char *format, ...) GP_PRINTF(2);

const char *gp_error_message(void);
gpuprof_cause gp_error_cause(void);

/* An error on its way to a later call, perhaps of another thread. All zero is none. */
typedef struct gp_kept_error {
    gpuprof_status status;
    gpuprof_cause cause;
    char *message;
} gp_kept_error;

/* Keeps the thread's error, unless `status` is GPUPROF_OK or an earlier one is kept. */
void gp_error_keep(gp_kept_error *kept, gpuprof_status status);

/* Makes it the thread's error again, and returns its status. */
gpuprof_status gp_error_raise(const gp_kept_error *kept);

void gp_kept_error_clear(gp_kept_error *kept);

/* Each sets the error and yields `status`. They are macros so that analysers see that value. */
#define gp_fail(status, ...) (gp_error_set(GPUPROF_CAUSE_NONE, __VA_ARGS__), (status))
#define gp_out_of_memory() gp_fail(GPUPROF_ERROR_OUT_OF_MEMORY, "Out of memory.")

/* An error of the status UNAVAILABLE is a finding, whose evidence and fix have their own lines. */
#define gp_fail_because(status, cause, ...)                                                    \
    (((status) == GPUPROF_ERROR_UNAVAILABLE ? gp_error_set_lines : gp_error_set)((cause),      \
                                                                                 __VA_ARGS__), \
     (status))

#endif
