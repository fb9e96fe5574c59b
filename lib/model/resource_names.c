#include "model/resource_names.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"

typedef struct named {
    const char *name;
    uint32_t id; /* 0 until a launch has told it */
} named;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gp_map by_handle[GP_RESOURCE_KINDS]; /* of named */
static gp_map by_id[GP_RESOURCE_KINDS];     /* of names */

/* A map takes no key of 0, which is the handle of the null stream. */
static uint64_t key_of(uint64_t number)
{
    return number + 1;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void guard_against_forks(void)
{
    pthread_atfork(take_lock, release_lock, release_lock);
}

static void enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, guard_against_forks);
    take_lock();
}

void gp_resource_set_name(gp_resource_kind kind, const void *handle, const char *name)
{
    enter();
    gp_map_value *slot = gp_map_insert(&by_handle[kind], key_of((uintptr_t)handle));
    if (slot && !slot->pointer)
        slot->pointer = malloc(sizeof(named));
    if (slot && slot->pointer)
        *(named *)slot->pointer = (named){name, 0};
    release_lock();
}

void gp_resource_note_id(gp_resource_kind kind, const void *handle, uint32_t id)
{
    enter();
    const gp_map_value *slot = gp_map_find(&by_handle[kind], key_of((uintptr_t)handle));
    named *resource = slot ? slot->pointer : NULL;

    /* A second id means that the driver has reused the handle, for something without a name. */
    gp_map_value *name =
        resource && !resource->id && id ? gp_map_insert(&by_id[kind], key_of(id)) : NULL;
    if (name) {
        resource->id = id;
        name->pointer = (void *)resource->name;
    }
    release_lock();
}

const char *gp_resource_name(gp_resource_kind kind, uint32_t id)
{
    enter();
    const gp_map_value *slot = gp_map_find(&by_id[kind], key_of(id));
    const char *name = slot ? slot->pointer : NULL;
    release_lock();
    return name;
}
