#include "cuda/used_contexts.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"
#include "cuda/api.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GP_ARRAY(gp_context) contexts;
static atomic_bool had_device[GP_MAX_DEVICES];
static void (*_Atomic on_added)(void);

/* Needs `lock`. Returns contexts.count for a context that is not listed. */
static size_t index_of_context(const void *handle)
{
    size_t index = 0;

    while (index < contexts.count && contexts.items[index].handle != handle)
        index++;
    return index;
}

void gp_used_contexts_hear(void (*handler)(void))
{
    on_added = handler;
}

bool gp_used_contexts_add(const gp_context *context)
{
    if (context->device >= 0 && context->device < GP_MAX_DEVICES)
        had_device[context->device] = true;

    void (*handler)(void) = on_added;
    if (handler)
        handler();
    pthread_mutex_lock(&lock);
    bool is_listed =
        index_of_context(context->handle) < contexts.count || gp_array_push(&contexts, *context);
    pthread_mutex_unlock(&lock);
    return is_listed;
}

void gp_used_contexts_remove(const void *handle)
{
    pthread_mutex_lock(&lock);
    size_t index = index_of_context(handle);
    if (index < contexts.count)
        contexts.items[index] = contexts.items[--contexts.count];
    pthread_mutex_unlock(&lock);
}

void gp_used_contexts_clear(void)
{
    pthread_mutex_lock(&lock);
    gp_array_clear(&contexts);
    pthread_mutex_unlock(&lock);
}

bool gp_used_contexts_had_device(int device)
{
    return device >= 0 && device < GP_MAX_DEVICES && had_device[device];
}

bool gp_used_contexts_had_any(void)
{
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        if (had_device[device])
            return true;
    }
    return false;
}

int gp_used_contexts_error(void)
{
    int error = CUDA_SUCCESS;

    for (size_t i = 0; error == CUDA_SUCCESS && i < contexts.count; i++)
        error = gp_context_error(&contexts.items[i]);
    return error;
}
