/*
 * How `gpuprof attach` and a process talk. The process listens on /tmp/gpuprof-UID/PID, in a folder
 * that only its user can enter, and each side checks who the other is.
 *
 * A request is a list of strings, each ended by a NUL: GP_REQUEST_MARK, then a name and a value for
 * each item of an option, then an empty one. The answer is a line with the numbers of a status and
 * a cause and the lengths of a message and a report; then that message, and the report as JSON.
 * A client that shuts down its sending side gets the answer at once, with what there is so far.
 */
#ifndef GP_LIVE_ATTACH_SOCKET_H
#define GP_LIVE_ATTACH_SOCKET_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/un.h>

#include "base/text.h"
#include "options/options.h"

#define GP_REQUEST_MARK "gpuprof attach 1"

enum {
    GP_LONGEST_REQUEST = 1 << 20
};

struct sockaddr_un gp_socket_address(int pid);

/* Fails unless the folder of that address is this user's alone. `makes` creates it first. */
gpuprof_status gp_socket_check_folder(bool makes);

/* The pid at the other end, or -1 if it is another user's. */
int gp_socket_peer(int socket);

/* A daemon closes every descriptor, ours too, and its next file then gets the same number. */
typedef struct gp_socket {
    int descriptor;
    ino_t inode; /* 0 for no socket */
} gp_socket;

/* `descriptor` may be -1. */
gp_socket gp_socket_of(int descriptor);
bool gp_socket_is_open(gp_socket socket);
void gp_socket_close(gp_socket *socket);

/* Whether a wait was ended by data or room, or else by what. */
typedef enum gp_readiness {
    GP_IS_READY,
    GP_HAS_TIMED_OUT,
    GP_WAS_INTERRUPTED, /* by a signal's handler, by `is_ending`, or as the socket was closed */
} gp_readiness;

typedef struct gp_connection {
    gp_socket socket;
    const atomic_bool *is_ending; /* may be NULL */
    uint64_t deadline_ns;         /* by gp_clock_now(); 0 for none */
} gp_connection;

/* `events` is as for poll(). */
gp_readiness gp_connection_await(const gp_connection *connection, short events);

/* False unless all was sent in time. It raises no signal. */
bool gp_connection_send(const gp_connection *connection, const char *bytes, size_t length);

/* Adds what has come to `text`, once it is ready. `has_ended` is set when no more will. */
gp_readiness gp_connection_receive(const gp_connection *connection, gp_text *text, bool *has_ended);

/* All options but "output", which is the client's to write. */
void gp_request_write(const gp_options *options, gp_text *request);

bool gp_request_is_whole(const gp_text *request);

/* Sets the options of a whole request. */
gpuprof_status gp_request_read(const gp_text *request, gp_options *options);

#endif
