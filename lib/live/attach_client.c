#include "live/attach_client.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "format/load.h"
#include "live/attach_socket.h"
#include "session/profiler.h"
#include "session/profiler_state.h"

#define PATIENCE_AFTER_SIGNAL_NS (10 * GP_SECOND)

static gpuprof_status explain_silence(int pid)
{
    char path[32];
    struct stat process;

    (void)snprintf(path, sizeof path, "/proc/%d", pid);
    if (stat(path, &process) != 0)
        return gp_fail(GPUPROF_ERROR_NOT_FOUND, "There is no process %d.", pid);
    if (process.st_uid != geteuid()) {
        return gp_fail(GPUPROF_ERROR_NOT_FOUND,
                       "Process %d belongs to user %u. Attach as that user.", pid, process.st_uid);
    }
    return gp_fail(
        GPUPROF_ERROR_NOT_FOUND,
        "Process %d does not listen on %s. It has to opt in: with a Monitor, with "
        "GPUPROF_ATTACHABLE=1 if it loads gpuprof, or under gpuprof run --attachable. If "
        "it runs in a container, attach from within that.",
        pid, gp_socket_address(pid).sun_path);
}

static gpuprof_status connect_to(int pid, int descriptor)
{
    struct sockaddr_un address = gp_socket_address(pid);
    gpuprof_status status = gp_socket_check_folder(false);

    if (status != GPUPROF_OK)
        return status;
    if (descriptor < 0)
        return gp_fail(GPUPROF_ERROR_IO, "Cannot make a socket: %s.", gp_errno_text(errno));
    if (connect(descriptor, (const struct sockaddr *)&address, sizeof address) != 0 ||
        gp_socket_peer(descriptor) < 0)
        return explain_silence(pid);
    return GPUPROF_OK;
}

/* False if a signal or the deadline comes first. */
static bool receive_all(const gp_connection *connection, gp_text *answer)
{
    for (bool has_ended = false; !has_ended;) {
        if (gp_connection_receive(connection, answer, &has_ended) != GP_IS_READY)
            return false;
    }
    return true;
}

/*
 * A process that refuses a request need not read it all, so its answer is read in any case. False
 * after a signal, upon which the process is asked for what it has so far.
 */
static bool exchange(gp_connection *connection, const gp_text *request, gp_text *answer)
{
    (void)gp_connection_send(connection, request->items, request->count);
    if (receive_all(connection, answer))
        return true;
    shutdown(connection->socket.descriptor, SHUT_WR);
    connection->deadline_ns = gp_clock_now() + PATIENCE_AFTER_SIGNAL_NS;
    (void)receive_all(connection, answer);
    return false;
}

gpuprof_status gp_answer_read(int pid, const gp_text *answer, gpuprof_report **report)
{
    enum {
        STATUS,
        CAUSE,
        MESSAGE_BYTES,
        REPORT_BYTES,
        NUMBERS
    };
    uint64_t numbers[NUMBERS];
    const char *start = gp_text_string(answer);
    char *at = (char *)start;

    for (size_t i = 0; i < NUMBERS; i++)
        numbers[i] = strtoull(at, &at, 10);

    size_t rest = answer->count - (size_t)(at - start);
    if (*at++ != '\n' || numbers[MESSAGE_BYTES] >= rest ||
        numbers[REPORT_BYTES] != rest - 1 - numbers[MESSAGE_BYTES])
        return gp_fail(GPUPROF_ERROR_IO, "Process %d stopped listening before it had answered.",
                       pid);

    gpuprof_status status = numbers[REPORT_BYTES] ? gp_report_parse(at + numbers[MESSAGE_BYTES],
                                                                    numbers[REPORT_BYTES], report)
                                                  : GPUPROF_OK;
    if (status != GPUPROF_OK || (numbers[STATUS] == GPUPROF_OK && *report))
        return status;
    gp_error_set_lines((gpuprof_cause)numbers[CAUSE], "Process %d: %.*s", pid,
                       (int)GP_MIN(numbers[MESSAGE_BYTES], INT32_MAX), at);
    return numbers[STATUS] ? (gpuprof_status)numbers[STATUS] : GPUPROF_ERROR_IO;
}

static gpuprof_status ask(int pid, const gp_text *request, gpuprof_report **report)
{
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    gpuprof_status status = connect_to(pid, descriptor);
    gp_connection connection = {gp_socket_of(descriptor), NULL, 0};
    gp_text answer = {0};

    bool is_cancelled = status == GPUPROF_OK && !exchange(&connection, request, &answer);
    gp_socket_close(&connection.socket);
    if (status == GPUPROF_OK)
        status = answer.failed ? gp_out_of_memory() : gp_answer_read(pid, &answer, report);
    gp_text_clear(&answer);
    return is_cancelled ? gp_fail(GPUPROF_ERROR_CANCELLED, "A signal has interrupted the capture.")
                        : status;
}

static void spell_output(const gp_options *options, gp_text *pattern)
{
    gp_settings settings;

    (void)gp_options_resolve(options, &settings);
    gp_text_add(pattern, settings.output.count ? settings.output.items[0] : "");
}

/* The marks in the name stand for the process that has made the report. */
static gpuprof_status save(const gpuprof_profiler *profiler, const gpuprof_report *report)
{
    gp_job job = gp_job_detect();
    gp_text pattern = {0};
    gpuprof_status status = gp_profiler_spell_options(profiler, spell_output, &pattern);

    job.rank = report->capture.rank;
    job.pid = report->capture.pid;
    job.needs_own_name = false;
    if (status == GPUPROF_OK && pattern.count)
        status = gp_job_save_report(&job, gp_text_string(&pattern), report);
    gp_text_clear(&pattern);
    return status;
}

gpuprof_status gp_attach_to(int pid, gpuprof_profiler *profiler, gpuprof_report **report)
{
    gp_text request = {0};
    gpuprof_status status = gp_profiler_spell_options(profiler, gp_request_write, &request);

    if (status == GPUPROF_OK && request.count > GP_LONGEST_REQUEST)
        status =
            gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "The options are over the limit of 1 MiB.");
    if (status == GPUPROF_OK)
        status = ask(pid, &request, report);
    gp_text_clear(&request);

    gpuprof_status saved = *report ? save(profiler, *report) : GPUPROF_OK;
    return saved != GPUPROF_OK ? saved : status;
}
