/*
 * PyTorch's emit_nvtx numbers each range, as in "aten::mm, seq = 1, op_id = 7", so that no name
 * would ever repeat. The numbers are cut off, except from names that a filter is looking for.
 * Any thread may call these.
 */
#ifndef GP_MODEL_SERIAL_NUMBERS_H
#define GP_MODEL_SERIAL_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the numbers start at this comma. The text has `length` bytes left. */
bool gp_serial_starts_at(const char *text, size_t length);

/* How much of a name comes before its numbers: all of it, if it has none. */
size_t gp_serial_offset(const char *name, size_t length);

/* How much of a name its range gets. */
size_t gp_serial_kept_length(const char *name, size_t length);

typedef struct gp_serial_watch {
    bool (*wants)(void *data, const char *name); /* called by one thread at a time */
    void *data;
    struct gp_serial_watch *next;
} gp_serial_watch;

/* In between, names that the watch wants stay whole, and the watch must not move. */
void gp_serial_watch_start(gp_serial_watch *watch);
void gp_serial_watch_stop(gp_serial_watch *watch);

#endif
