/*
 * The frames, call paths and strings of the process. They are never freed, so threads and recorded
 * graphs can keep them from one capture to the next. Any thread may call these. Each gives NULL
 * when out of memory, or when the store is full.
 */
#ifndef GP_ORIGINS_STORE_H
#define GP_ORIGINS_STORE_H

#include <stddef.h>

#include "model/call_path.h"
#include "model/observed.h"

/* The return addresses on a thread's stack, innermost first. */
typedef struct gp_native_stack {
    gp_native_names names; /* first, so that a call path's pointer leads back here */
    bool is_named;         /* only the thread that makes a report uses this and `names` */
    bool wants_frames;     /* Python gives it no line */
    const char *kernel;    /* then also the mangled name of the launched kernel, or NULL */
    uint64_t objects;      /* and gp_objects_identify() of the addresses, as they were then */
    size_t depth;
    uintptr_t addresses[];
} gp_native_stack;

const char *gp_store_string(const char *bytes, size_t length);

/* The strings of these two must be the store's, but for a path's shapes, which are copied. */
const gp_frame *gp_store_frame(const gp_frame *frame);
const gp_call_path *gp_store_path(const gp_call_path *path);

const gp_native_stack *gp_store_native_stack(const uintptr_t *addresses, size_t depth,
                                             bool wants_frames, const char *kernel);

/* See gpuprof_python_add_framework(). False when out of memory. */
bool gp_store_add_framework(const char *prefix);
gp_author gp_store_author_of(const char *python_file);

/* Notes why origins lack something, for the life of the process. `evidence` is static. */
void gp_store_note_obstacle(gp_origin_obstacle obstacle, const char *evidence);
const char *gp_store_obstacle(gp_origin_obstacle obstacle);

/* Installs the handlers that keep the lock usable in the child of a fork. */
void gp_store_prepare(void);

#endif
