#include "model/serial_numbers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gp_serial_watch *watches;
static atomic_bool has_watches; /* so that a push takes no lock without them */

bool gp_serial_starts_at(const char *text, size_t length)
{
    static const char *const marks[] = {", seq = ", ", op_id = "};

    for (size_t i = 0; i < GP_COUNT_OF(marks); i++) {
        if (length > strlen(marks[i]) && memcmp(text, marks[i], strlen(marks[i])) == 0)
            return true;
    }
    return false;
}

size_t gp_serial_offset(const char *name, size_t length)
{
    const char *end = name + length;

    for (const char *at = name; (at = memchr(at, ',', (size_t)(end - at))); at++) {
        if (gp_serial_starts_at(at, (size_t)(end - at)))
            return (size_t)(at - name);
    }
    return length;
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
    pthread_mutex_unlock(&lock);
}

size_t gp_serial_kept_length(const char *name, size_t length)
{
    size_t offset = gp_serial_offset(name, length);

    if (offset == length || !atomic_load_explicit(&has_watches, memory_order_relaxed))
        return offset;

    char *whole = strndup(name, length);
    bool is_wanted = false;
    take_lock();
    for (gp_serial_watch *each = watches; whole && each && !is_wanted; each = each->next)
        is_wanted = each->wants(each->data, whole);
    release_lock();
    free(whole);
    return is_wanted ? length : offset;
}

static void guard_against_forks(void)
{
    pthread_atfork(take_lock, release_lock, release_lock);
}

void gp_serial_watch_start(gp_serial_watch *watch)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, guard_against_forks);
    take_lock();
    watch->next = watches;
    watches = watch;
    has_watches = true;
    release_lock();
}

void gp_serial_watch_stop(gp_serial_watch *watch)
{
    take_lock();
    gp_serial_watch **link = &watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    has_watches = watches != NULL;
    release_lock();
}
