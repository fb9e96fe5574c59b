/*
 * The return addresses on the calling thread's stack. Unwinding takes some 25 µs, so each stack is
 * unwound once. From then on it is known by finding its addresses at the same places again.
 */
#ifndef GP_ORIGINS_NATIVE_STACK_H
#define GP_ORIGINS_NATIVE_STACK_H

#include "base/arena.h"
#include "base/map.h"
#include "model/call_path.h"

/* All zero is empty. It serves one thread. */
typedef struct gp_native_cache {
    gp_map known;
    gp_arena arena;
    bool has_missed; /* the caller resets this */
} gp_native_cache;

/* Opens the unwinder, outside any callback. Without it, paths have no native stacks. */
void gp_native_stack_prepare(void);

/*
 * The path of this thread's native stack under the given Python stack. `is_in_python` says that
 * the thread has Python frames itself. `target` and `kernel` are those of a launch, or NULL.
 */
const gp_call_path *gp_native_stack_path(gp_native_cache *cache, const gp_frame *python_stack,
                                         bool is_in_python, const void *target, const char *kernel);

void gp_native_cache_clear(gp_native_cache *cache);

#endif
