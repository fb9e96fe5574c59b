/*
 * The code that issued some work: its stack, and what PyTorch was doing. lib/origins makes these.
 * Equal ones share one copy, which lasts as long as the process. What is unknown is NULL or 0.
 */
#ifndef GP_MODEL_CALL_PATH_H
#define GP_MODEL_CALL_PATH_H

#include <stdbool.h>
#include <stdint.h>

/* Whose code a frame runs. The higher, the more likely it is that the user can change it. */
typedef enum gp_author {
    GP_AUTHOR_FRAMEWORK, /* torch, triton, jax, cupy, gpuprof, CUDA and the standard libraries */
    GP_AUTHOR_PACKAGE,   /* any other installed package, such as transformers */
    GP_AUTHOR_USER,
} gp_author;

/* A stack is its innermost frame. */
typedef struct gp_frame {
    const struct gp_frame *caller;
    const char *file;
    const char *function;
    uint32_t line;
    uint32_t author; /* gp_author */
} gp_frame;

/* What the return addresses on a thread's stack stand for. gp_symbolizer_run() fills it. */
typedef struct gp_native_names {
    const gp_frame *stack; /* without the frames of frameworks */
    const char *op;
    const char *backward;
} gp_native_names;

typedef struct gp_call_path {
    const gp_frame *stack; /* Python's */
    const gp_frame *frame; /* the one of those that is shown as the line */
    const gp_native_names *native;

    /* With origins=shapes. The first two overrule those of `native`. */
    const char *op;
    const char *backward;
    const char *module;
    const char *shapes;
} gp_call_path;

/* The innermost frame whose author is at least `author`, or NULL. */
static inline const gp_frame *gp_frame_find(const gp_frame *stack, gp_author author)
{
    while (stack && stack->author < author)
        stack = stack->caller;
    return stack;
}

#endif
