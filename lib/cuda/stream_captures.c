#include "cuda/stream_captures.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"
#include "base/hot.h"
#include "cuda/api.h"

/* A capture has one id, however many streams have joined it. */
typedef struct stream_capture {
    uint64_t id;        /* 0 if it was invalidated: the driver then gives no id */
    const void *origin; /* the stream that must end it; NULL if we did not hear it begin */
} stream_capture;

/* Held from asking the driver until its answer is noted, so that no capture's end is missed. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GP_ARRAY(stream_capture) captures;
static unsigned beginning; /* begin calls under way, plus captures that found no memory */
static atomic_bool any_open;

static _Thread_local char per_thread_stream;

static const void *identity_of(const void *stream)
{
    return stream == CU_STREAM_PER_THREAD ? &per_thread_stream : stream;
}

static bool ask(CUstream stream, uint64_t *id)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t number = 0;

    gp_cuda.cuStreamGetCaptureInfo_v2(stream, &status, &number, NULL, NULL, NULL);
    *id = status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? number : 0;
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void publish_and_unlock(void)
{
    any_open = captures.count || beginning;
    pthread_mutex_unlock(&lock);
}

static void add(stream_capture open)
{
    beginning += !gp_array_push(&captures, open);
}

GP_HOT bool gp_stream_captures_are_open(void)
{
    return any_open;
}

void gp_stream_captures_reset(void)
{
    pthread_mutex_lock(&lock);
    gp_array_clear(&captures);
    beginning = 0;
    publish_and_unlock();
}

void gp_stream_captures_enter_begin(void)
{
    pthread_mutex_lock(&lock);
    beginning++;
    publish_and_unlock();
}

void gp_stream_captures_exit_begin(void *stream, bool has_begun)
{
    uint64_t id = 0;

    pthread_mutex_lock(&lock);
    beginning -= beginning > 0;
    if (has_begun) {
        ask(stream, &id);
        add((stream_capture){id, identity_of(stream)});
    }
    publish_and_unlock();
}

uint64_t gp_stream_captures_enter_end(void *stream)
{
    uint64_t id;

    ask(stream, &id);
    return id;
}

/* Removes the captures with this origin or id, and says if there were any. Id 0 matches nothing. */
static bool remove_matching(const void *origin, uint64_t id)
{
    size_t before = captures.count;

    for (size_t i = before; i-- > 0;) {
        if (captures.items[i].origin == origin || (id && captures.items[i].id == id))
            captures.items[i] = captures.items[--captures.count];
    }
    return captures.count < before;
}

void gp_stream_captures_exit_end(void *stream, uint64_t id)
{
    uint64_t unused;

    pthread_mutex_lock(&lock);

    /*
     * An invalidated capture has no id to find it by, so all captures of unknown origin are
     * dropped. Those that are still open are noted again at their next launch.
     */
    if (!ask(stream, &unused) && !remove_matching(identity_of(stream), id) && !id)
        remove_matching(NULL, 0);
    publish_and_unlock();
}

static bool is_known(uint64_t id)
{
    for (size_t i = 0; i < captures.count; i++) {
        if (!id || captures.items[i].id == id)
            return true;
    }
    return false;
}

bool gp_stream_captures_learn(void *stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    uint64_t id;

    if (stream)
        gp_cuda.cuStreamIsCapturing(stream, &status);
    if (status == CU_STREAM_CAPTURE_STATUS_NONE)
        return false;

    pthread_mutex_lock(&lock);
    bool is_in_stream_capture = ask(stream, &id);
    if (is_in_stream_capture && !is_known(id))
        add((stream_capture){.id = id});
    publish_and_unlock();
    return is_in_stream_capture;
}

bool gp_stream_captures_hold_legacy_stream(void)
{
    CUstreamCaptureStatus status;

    return gp_cuda.cuStreamIsCapturing(CU_STREAM_LEGACY, &status) ==
           CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

bool gp_stream_is_capturing(const gp_context *context, void *stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;

    if (gp_context_enter(context)) {
        gp_cuda.cuStreamIsCapturing(stream, &status);
        gp_context_leave();
    }
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}
