#include "cuda/fences.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hot.h"
#include "cuda/api.h"
#include "cuda/event.h"
#include "cuda/stream_captures.h"

typedef struct fence {
    gp_context context;
    void *stream;    /* NULL once it is destroyed */
    uint64_t thread; /* whose per-thread stream it is; otherwise 0 */
    bool is_open;    /* the stream has selected work that `event` is not behind */
    gp_event event;
} fence;

/* The open fence that this thread extended last. */
typedef struct thread_memo {
    void *stream;
    uint32_t context;
    unsigned closings;
    uint64_t number;
} thread_memo;

static _Thread_local thread_memo this_thread;
static atomic_uint closings = 1; /* rises whenever a fence closes, which outdates every memo */
static atomic_bool has_gaps;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all below */
static GP_ARRAY(fence) fences;
static size_t count_after_pruning;
static uint64_t threads;

static void remove_at(size_t index)
{
    fences.items[index] = fences.items[--fences.count];
}

/* Drops the fences that have nothing left to wait for. */
static void prune(void)
{
    for (size_t i = fences.count; i-- > 0;) {
        if (!fences.items[i].is_open && !gp_event_is_pending(&fences.items[i].event)) {
            gp_event_destroy(&fences.items[i].event);
            remove_at(i);
        }
    }
    count_after_pruning = fences.count;
}

/* Makes a fence for the call's stream, without adding it to the list. */
static fence new_fence(const gp_call *call)
{
    fence made = {.context = call->context, .stream = call->stream};

    if (call->stream == CU_STREAM_PER_THREAD) {
        this_thread.number = this_thread.number ? this_thread.number : ++threads;
        made.thread = this_thread.number;
    }
    return made;
}

static fence *find(const fence *like)
{
    for (size_t i = 0; i < fences.count; i++) {
        fence *each = &fences.items[i];
        if (each->stream == like->stream && each->thread == like->thread &&
            each->context.id == like->context.id)
            return each;
    }
    return NULL;
}

static fence *find_or_add(const gp_call *call)
{
    fence wanted = new_fence(call);
    fence *found = find(&wanted);

    if (found)
        return found;
    if (fences.count >= 2 * count_after_pruning + 64)
        prune();
    return gp_array_push(&fences, wanted) ? &fences.items[fences.count - 1] : NULL;
}

static void note_closed(fence *closed, bool has_event)
{
    closed->is_open = false;
    closings++;
    if (!has_event)
        has_gaps = true;
}

static void close_at_launch(fence *open)
{
    note_closed(open, gp_event_record(&open->event, &open->context, open->stream) == CUDA_SUCCESS);
}

/*
 * Outside a launch, another thread can join the stream to a stream capture at any moment. Our event
 * would become part of that graph, so the stream is checked before and after recording.
 */
static void close_later(fence *open)
{
    bool has_event =
        !gp_stream_is_capturing(&open->context, open->stream) &&
        gp_event_record_aside(&open->event, &open->context, open->stream) == CUDA_SUCCESS &&
        !gp_stream_is_capturing(&open->context, open->stream);

    if (!has_event)
        gp_event_destroy(&open->event);
    note_closed(open, has_event);
}

GP_RARE static void open_fence(thread_memo *memo, const gp_call *call)
{
    bool is_per_thread = call->stream == CU_STREAM_PER_THREAD;
    bool has_run = call->work != GP_WORK_TRANSFER;

    pthread_mutex_lock(&lock);
    fence *opened = call->stream && call->context.handle && (has_run || !is_per_thread)
                        ? find_or_add(call)
                        : NULL;
    if (!opened) {
        has_gaps = true;
    } else if (is_per_thread) {
        close_at_launch(opened); /* no other thread can reach this stream later */
    } else {
        opened->is_open = true;
        *memo = (thread_memo){call->stream, call->context.id, closings, memo->number};
    }
    pthread_mutex_unlock(&lock);
}

GP_HOT void gp_fences_extend(const gp_call *call)
{
    thread_memo *memo = gp_once_per_call(&this_thread);

    if (memo->stream != call->stream || memo->context != call->context.id ||
        memo->closings != closings)
        open_fence(memo, call);
}

void gp_fences_exclude(const gp_call *call)
{
    pthread_mutex_lock(&lock);
    fence wanted = new_fence(call);
    fence *found = call->stream ? find(&wanted) : NULL;
    if (found && found->is_open)
        close_at_launch(found);
    pthread_mutex_unlock(&lock);
}

void gp_fences_seal(void *stream, bool is_destroyed)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < fences.count; i++) {
        fence *each = &fences.items[i];
        if (stream && each->stream != stream)
            continue;
        if (each->is_open)
            close_later(each);
        if (is_destroyed)
            each->stream = NULL;
    }
    pthread_mutex_unlock(&lock);
}

void gp_fences_forget_context(const void *handle)
{
    pthread_mutex_lock(&lock);
    for (size_t i = fences.count; i-- > 0;) {
        if (fences.items[i].context.handle == handle)
            remove_at(i);
    }
    pthread_mutex_unlock(&lock);
}

static bool is_all_done(void)
{
    pthread_mutex_lock(&lock);
    prune();
    bool is_done = fences.count == 0;
    pthread_mutex_unlock(&lock);
    return is_done;
}

bool gp_fences_await(uint64_t longest_ns)
{
    gp_fences_seal(NULL, false);
    for (uint64_t since_ns = gp_clock_now(); !is_all_done(); gp_clock_back_off(since_ns)) {
        if (gp_clock_now() - since_ns >= longest_ns)
            return false;
    }
    return true;
}

bool gp_fences_have_gaps(void)
{
    return has_gaps;
}

void gp_fences_clear(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < fences.count; i++)
        gp_event_destroy(&fences.items[i].event);
    gp_array_clear(&fences);
    count_after_pruning = 0;
    closings++;
    has_gaps = false;
    pthread_mutex_unlock(&lock);
}
