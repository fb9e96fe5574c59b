/* Reads the frames of a Python thread, without the GIL. */
#ifndef GP_ORIGINS_PYTHON_STACK_H
#define GP_ORIGINS_PYTHON_STACK_H

#include "base/arena.h"
#include "base/map.h"
#include "origins/python_code.h"

enum {
    GP_MAX_MODULE_DEPTH = 32
};

/* What has been read before. All zero is empty. One thread uses it. */
typedef struct gp_python_cache {
    gp_map stacks;
    gp_map frames;
    gp_arena arena;
    size_t learned_stacks;
    bool has_missed; /* the caller resets this */
} gp_python_cache;

/* The torch.nn.Module objects whose calls are under way, innermost first. */
typedef struct gp_module_calls {
    void *objects[GP_MAX_MODULE_DEPTH];
    size_t count;
} gp_module_calls;

/* NULL if `thread` is, or has no frames. `modules` is only for the calling thread. */
const gp_frame *gp_python_read_stack(const gp_python_reader *reader, const void *thread,
                                     gp_python_cache *cache, gp_module_calls *modules);

void gp_python_cache_clear(gp_python_cache *cache);

#endif
