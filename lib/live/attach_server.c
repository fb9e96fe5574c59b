#include "live/attach_server.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/thread.h"
#include "format/save.h"
#include "live/attach_socket.h"
#include "live/background.h"
#include "options/quantities.h"
#include "options/schedule.h"
#include "session/process_lock.h"
#include "session/profiler.h"

#define TIME_TO_ASK_NS GP_SECOND
#define TIME_TO_READ_NS (30 * GP_SECOND)
#define LOOKING_NS (10 * GP_MILLISECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for these three */
static unsigned holders;
static pthread_t thread;
static int leader;

static atomic_bool is_ending;

/* A forked child closes them, or a client would wait for it. */
static gp_socket listener;
static gp_socket client;

static gpuprof_status read_request(gp_connection *connection, gp_options *options)
{
    gp_text request = {0};
    bool has_ended = false;

    connection->deadline_ns = gp_clock_now() + TIME_TO_ASK_NS;
    while (!has_ended && !gp_request_is_whole(&request) && request.count <= GP_LONGEST_REQUEST)
        has_ended |= gp_connection_receive(connection, &request, &has_ended) != GP_IS_READY;

    gpuprof_status status = gp_request_read(&request, options);
    gp_text_clear(&request);
    return status;
}

/* A capture that had no end would go on for as long as the client is there. */
static gpuprof_status give_an_end(gp_options *options)
{
    gp_settings settings;
    gpuprof_status status = gp_options_resolve(options, &settings);

    if (status == GPUPROF_OK && !settings.duration_ns &&
        gp_schedule_last_step(&settings) == GP_ENDLESS)
        status = gp_options_set(options, "duration", "2s");
    return status;
}

/* It ends early if the client asks for that or hangs up, or the server is to end. */
static void await_window(gp_connection *connection, gpuprof_profiler *profiler)
{
    const gp_progress *progress = &profiler->progress;

    while (gp_profiler_is_running(profiler) && progress->awaits_window &&
           !progress->is_past_window) {
        connection->deadline_ns = gp_clock_now() + LOOKING_NS;
        if (gp_connection_await(connection, POLLRDHUP) != GP_HAS_TIMED_OUT)
            return;
    }
}

static gpuprof_status capture(gp_connection *connection, gpuprof_profiler *profiler,
                              gpuprof_report **report)
{
    gpuprof_status status = read_request(connection, &profiler->options);

    profiler->precedence = GP_ON_REQUEST;
    profiler->leader = leader;
    if (status == GPUPROF_OK)
        status = give_an_end(&profiler->options);
    if (status == GPUPROF_OK)
        status = gp_profiler_start(profiler);
    if (status != GPUPROF_OK)
        return status;
    await_window(connection, profiler);
    return gp_profiler_stop(profiler, report);
}

static void answer(gp_connection *connection, gpuprof_status status, const gpuprof_report *report)
{
    gp_kept_error error = {0};
    gp_text head = {0};
    char *json = NULL;

    gp_error_keep(&error, status);
    if (report)
        gp_error_keep(&error, gp_report_format(report, GPUPROF_FORMAT_JSON, &json));

    const char *message = error.message ? error.message : "";
    size_t length = json ? strlen(json) : 0;
    gp_text_printf(&head, "%d %d %zu %zu\n%s", (int)error.status, (int)error.cause, strlen(message),
                   length, message);
    connection->deadline_ns = gp_clock_now() + TIME_TO_READ_NS;
    if (!head.failed && gp_connection_send(connection, head.items, head.count))
        (void)gp_connection_send(connection, json, length);
    free(json);
    gp_text_clear(&head);
    gp_kept_error_clear(&error);
}

static void serve(void)
{
    gp_connection connection = {client, &is_ending, 0};
    gpuprof_profiler *profiler = NULL;
    gpuprof_report *report = NULL;
    gpuprof_status status = gp_profiler_new(&profiler);

    if (status == GPUPROF_OK)
        status = capture(&connection, profiler, &report);
    answer(&connection, status, report);
    gp_report_free(report);
    if (profiler)
        gp_profiler_free(profiler);
}

/* A program that closes every descriptor, as a daemon does, ends it too. */
static void *run(void *unused)
{
    const gp_connection door = {listener, &is_ending, 0};

    while (gp_connection_await(&door, POLLIN) == GP_IS_READY) {
        client = gp_socket_of(accept4(listener.descriptor, NULL, NULL, SOCK_CLOEXEC));
        if (!client.inode)
            gp_clock_sleep(LOOKING_NS);
        else if (gp_socket_peer(client.descriptor) >= 0)
            serve();
        gp_socket_close(&client);
    }
    return unused;
}

static void remove_socket(void)
{
    if (listener.inode)
        unlink(gp_socket_address(getpid()).sun_path);
}

static void close_all(void)
{
    gp_socket_close(&listener);
    gp_socket_close(&client);
}

static void in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    holders = 0;
    close_all();
}

static void add_handlers(void)
{
    pthread_atfork(NULL, NULL, in_child);
    (void)atexit(remove_socket);
}

/* A socket of that name is left from a process that had this pid, and was killed. */
static gpuprof_status start(void)
{
    struct sockaddr_un address = gp_socket_address(getpid());
    gpuprof_status status = gp_socket_check_folder(true);

    if (status != GPUPROF_OK)
        return status;
    unlink(address.sun_path);
    leader = gp_thread_id();
    is_ending = false;

    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor >= 0)
        listener = gp_socket_of(descriptor);
    if (descriptor >= 0 &&
        bind(descriptor, (const struct sockaddr *)&address, sizeof address) == 0 &&
        listen(descriptor, SOMAXCONN) == 0 && gp_thread_start(&thread, run, NULL))
        return GPUPROF_OK;

    status = gp_fail(GPUPROF_ERROR_IO, "Cannot listen on %s, for gpuprof attach: %s.",
                     address.sun_path, gp_errno_text(errno));
    remove_socket();
    close_all();
    return status;
}

gpuprof_status gp_attach_server_hold(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, add_handlers);
    pthread_mutex_lock(&lock);
    gpuprof_status status = holders ? GPUPROF_OK : start();
    holders += status == GPUPROF_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

void gp_attach_server_release(void)
{
    pthread_mutex_lock(&lock);
    if (holders && --holders == 0) {
        is_ending = true;
        if (gp_socket_is_open(listener))
            shutdown(listener.descriptor, SHUT_RDWR); /* which wakes the thread */
        pthread_join(thread, NULL);
        remove_socket();
        close_all();
    }
    pthread_mutex_unlock(&lock);
}

/* Whatever keeps CUPTI from attaching now is told to the client that asks. */
gpuprof_status gp_allow_attach(void)
{
    if (gp_process_is_inert())
        return gp_process_lock(); /* which says why */
    (void)gp_background_attach_cupti(NULL);
    return gp_attach_server_hold();
}
