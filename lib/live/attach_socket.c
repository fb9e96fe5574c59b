#include "live/attach_socket.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/spelling.h"

#define FOLDER "/tmp/gpuprof-%u"

enum {
    LONGEST_POLL_MS = 250
};

struct sockaddr_un gp_socket_address(int pid)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    (void)snprintf(address.sun_path, sizeof address.sun_path, FOLDER "/%d", geteuid(), pid);
    return address;
}

gpuprof_status gp_socket_check_folder(bool makes)
{
    char path[32];
    struct stat found;

    (void)snprintf(path, sizeof path, FOLDER, geteuid());
    if ((makes && mkdir(path, S_IRWXU) != 0 && errno != EEXIST) || lstat(path, &found) != 0) {
        return makes ? gp_fail(GPUPROF_ERROR_IO,
                               "Cannot make %s, for the socket of gpuprof "
                               "attach: %s.",
                               path, gp_errno_text(errno))
                     : GPUPROF_OK;
    }
    if (S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
        !(found.st_mode & (S_IRWXG | S_IRWXO)))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_IO,
                   "%s must be a folder that is this user's alone, since it holds the sockets of "
                   "gpuprof attach. Remove it.",
                   path);
}

int gp_socket_peer(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool is_known = getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;

    return is_known && peer.uid == geteuid() ? peer.pid : -1;
}

gp_socket gp_socket_of(int descriptor)
{
    struct stat found;
    bool is_socket = fstat(descriptor, &found) == 0 && S_ISSOCK(found.st_mode);

    return (gp_socket){descriptor, is_socket ? found.st_ino : 0};
}

bool gp_socket_is_open(gp_socket socket)
{
    return socket.inode && gp_socket_of(socket.descriptor).inode == socket.inode;
}

void gp_socket_close(gp_socket *socket)
{
    if (gp_socket_is_open(*socket))
        close(socket->descriptor);
    socket->inode = 0;
}

gp_readiness gp_connection_await(const gp_connection *connection, short events)
{
    for (;;) {
        struct pollfd watched = {connection->socket.descriptor, events, 0};
        uint64_t now_ns = gp_clock_now();
        uint64_t left_ns = connection->deadline_ns ? connection->deadline_ns - now_ns : UINT64_MAX;

        if (connection->deadline_ns && now_ns >= connection->deadline_ns)
            return GP_HAS_TIMED_OUT;

        int count = poll(&watched, 1, (int)GP_MIN(left_ns / GP_MILLISECOND + 1, LONGEST_POLL_MS));
        if (count < 0 || (connection->is_ending && *connection->is_ending) ||
            !gp_socket_is_open(connection->socket))
            return GP_WAS_INTERRUPTED;
        if (count)
            return GP_IS_READY;
    }
}

bool gp_connection_send(const gp_connection *connection, const char *bytes, size_t length)
{
    while (length) {
        if (!gp_socket_is_open(connection->socket))
            return false;

        ssize_t sent =
            send(connection->socket.descriptor, bytes, length, MSG_NOSIGNAL | MSG_DONTWAIT);

        if (sent < 0 &&
            (errno != EAGAIN || gp_connection_await(connection, POLLOUT) != GP_IS_READY))
            return false;
        bytes += GP_MAX(sent, 0);
        length -= (size_t)GP_MAX(sent, 0);
    }
    return true;
}

gp_readiness gp_connection_receive(const gp_connection *connection, gp_text *text, bool *has_ended)
{
    gp_readiness readiness = gp_connection_await(connection, POLLIN);
    char bytes[1 << 15];

    if (readiness != GP_IS_READY)
        return readiness;

    ssize_t length = recv(connection->socket.descriptor, bytes, sizeof bytes, MSG_DONTWAIT);
    if (length > 0)
        gp_text_add_bytes(text, bytes, (size_t)length);
    *has_ended = length == 0 || (length < 0 && errno != EAGAIN) || text->failed;
    return GP_IS_READY;
}

static void add_string(gp_text *request, const char *string)
{
    gp_text_add_bytes(request, string, strlen(string) + 1);
}

void gp_request_write(const gp_options *options, gp_text *request)
{
    add_string(request, GP_REQUEST_MARK);
    for (size_t i = 0; i < GP_OPTION_COUNT; i++) {
        const char *name = gp_option_describe(i).name;

        for (size_t item = 0; strcmp(name, "output") != 0 && item < options->values[i].count;
             item++) {
            add_string(request, name);
            add_string(request, options->values[i].items[item]);
        }
    }
    add_string(request, "");
}

bool gp_request_is_whole(const gp_text *request)
{
    return request->count >= 2 && memcmp(request->items + request->count - 2, "\0", 2) == 0;
}

gpuprof_status gp_request_read(const gp_text *request, gp_options *options)
{
    gpuprof_status status = GPUPROF_OK;
    const char *previous = "";

    if (!gp_request_is_whole(request) || strcmp(request->items, GP_REQUEST_MARK) != 0) {
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "That is no request that libgpuprof " GP_VERSION " knows.");
    }

    const char *end = request->items + request->count - 1;
    for (const char *name = request->items + sizeof GP_REQUEST_MARK;
         status == GPUPROF_OK && name < end;) {
        const char *value = name + strlen(name) + 1;

        if (gp_same_word(name, "output"))
            return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "A request cannot name a file.");
        status =
            (strcmp(name, previous) == 0 ? gp_options_add : gp_options_set)(options, name, value);
        previous = name;
        name = value + strlen(value) + 1;
    }
    return status;
}
