#include "origins/issuers.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hot.h"
#include "base/proc.h"
#include "base/spelling.h"
#include "origins/store.h"

/* A thread that calls CUDA more often than this is known well enough by its calls. */
#define SILENCE_NS UINT64_C(500000)

enum {
    SAMPLES_PER_SILENCE = 32 /* they grow rarer as it lasts, so an idle server costs nothing */
};

_Atomic uint64_t gp_python_activity;

static _Thread_local gp_issuer *this_thread;
static atomic_uint captures;
static pthread_key_t thread_end;
static bool has_thread_end;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the list and `memory` */
static gp_issuer *issuers;

/* Open for a whole capture, so that the program never sees descriptors come and go. */
static int memory = -1;

/* How many libraries had been unloaded when the capture began. */
static _Atomic uint64_t unloads;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static void close_memory_and_unlock(void)
{
    if (memory >= 0)
        close(memory);
    memory = -1;
    unlock();
}

GP_RARE static void forget(gp_issuer *issuer)
{
    gp_python_cache_clear(&issuer->python);
    gp_map_clear(&issuer->module_names);
    gp_map_clear(&issuer->operator_paths);
    if (issuer->unloads != unloads)
        gp_native_cache_clear(&issuer->native);
    issuer->unloads = unloads;
    issuer->borrowed_at = 0;
    issuer->borrowed_stack = NULL;
    issuer->capture = captures;
}

static void end_thread(void *data)
{
    gp_issuer *issuer = data;
    gp_issuer **link = &issuers;

    take_lock();
    while (*link != issuer)
        link = &(*link)->next;
    *link = issuer->next;
    unlock();

    forget(issuer);
    gp_native_cache_clear(&issuer->native);
    free(issuer->torch);
    free(issuer);
    this_thread = NULL;
}

/* A fork takes the locks in the reverse order of these calls, and the store's is the inner one. */
static void add_handlers(void)
{
    gp_store_prepare();
    has_thread_end = pthread_key_create(&thread_end, end_thread) == 0;
    pthread_atfork(take_lock, unlock, close_memory_and_unlock);
}

void gp_issuers_begin_capture(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, add_handlers);
    unloads = gp_objects_count_unloaded();
    captures++;
    gp_python_activity = gp_clock_now();

    take_lock();
    if (memory < 0 && gp_python_current)
        memory = gp_proc_open_memory();
    unlock();
}

void gp_issuers_end_capture(void)
{
    take_lock();
    close_memory_and_unlock();
}

GP_RARE static gp_issuer *join(void)
{
    gp_issuer *issuer = has_thread_end ? calloc(1, sizeof *issuer) : NULL;

    if (!issuer || pthread_setspecific(thread_end, issuer) != 0) {
        free(issuer);
        return NULL;
    }
    issuer->id = (uint32_t)gp_thread_id();
    take_lock();
    issuer->next = issuers;
    issuers = issuer;
    unlock();
    return this_thread = issuer;
}

GP_HOT gp_issuer *gp_issuer_self(void)
{
    gp_issuer *issuer = this_thread;

    if (!issuer && !(issuer = join()))
        return NULL;
    if (issuer->capture != atomic_load_explicit(&captures, memory_order_relaxed))
        forget(issuer);
    return issuer;
}

GP_HOT void gp_issuer_ask_for_samples(gp_issuer *issuer)
{
    atomic_store_explicit(&issuer->sampled_in, issuer->capture, memory_order_release);
}

/* Call it under the lock. */
static const gp_frame *read_stack_of(const gp_issuer *issuer, gp_python_cache *cache)
{
    gp_python_reader reader = {gp_python_current, memory};
    const void *thread = issuer->python_thread;

    return thread && reader.layout && memory >= 0
               ? gp_python_read_stack(&reader, thread, cache, NULL)
               : NULL;
}

static bool is_in_backward(const gp_frame *stack)
{
    return stack && (gp_ends_with(stack->file, "/torch/autograd/graph.py") ||
                     gp_ends_with(stack->file, "/torch/autograd/__init__.py"));
}

/* Of several, it is the one that called CUDA last. */
const gp_frame *gp_issuers_find_backward(gp_issuer *self)
{
    const gp_frame *found = NULL;
    uint64_t found_call_ns = 0;

    take_lock();
    for (const gp_issuer *each = issuers; each; each = each->next) {
        uint64_t call_ns = each->last_call_ns;
        if (each == self || each->sampled_in != captures || call_ns < found_call_ns)
            continue;

        const gp_frame *stack = read_stack_of(each, &self->python);
        if (is_in_backward(stack)) {
            found = stack;
            found_call_ns = call_ns;
        }
    }
    unlock();
    return found;
}

/*
 * Time on the host goes to the user's own code where there is any, and not to a line of numpy or
 * PIL. All that a DataLoader does for a batch goes to the line that asked for the batch.
 */
static const gp_frame *choose_line(const gp_frame *stack)
{
    for (const gp_frame *frame = stack; frame; frame = frame->caller) {
        if (gp_ends_with(frame->file, "/torch/utils/data/dataloader.py"))
            stack = frame;
    }

    const gp_frame *own = gp_frame_find(stack, GP_AUTHOR_USER);
    return own ? own : gp_frame_find(stack, GP_AUTHOR_PACKAGE);
}

void gp_issuers_sample(gp_python_cache *cache, void (*visit)(void *data, const gp_stack_sample *),
                       void *data)
{
    take_lock();
    for (gp_issuer *each = issuers; each; each = each->next) {
        if (each->sampled_in != captures)
            continue;

        uint64_t call_ns = each->last_call_ns;
        gp_stack_sample sample = {each->id, GP_MAX(call_ns, each->sampled_ns), gp_clock_now(),
                                  NULL};
        uint64_t silence_ns = sample.end_ns - call_ns;
        if (silence_ns < SILENCE_NS ||
            sample.end_ns - sample.start_ns < silence_ns / SAMPLES_PER_SILENCE)
            continue;

        const gp_frame *stack = read_stack_of(each, cache);
        const gp_frame *line = choose_line(stack);
        if (is_in_backward(stack) && stack != each->backward_stack) {
            each->backward_stack = stack;
            gp_python_activity = sample.end_ns;
        }
        each->sampled_ns = sample.end_ns;
        if (line && (sample.path = gp_store_path(&(gp_call_path){stack, .frame = line})))
            visit(data, &sample);
    }
    unlock();
}
