#include "origins/torch_observer.h"

#include <pthread.h>

#include "base/spelling.h"
#include "base/spinlock.h"
#include "origins/store.h"
#include "origins/torch_modules.h"
#include "origins/torch_records.h"
#include "ranges/copies.h"

enum {
    MAX_DEPTH = 64,
    MAX_NAME = 128,
    MAX_NUMBERS = 120, /* for the shapes of one operator */
    MAX_CACHED = 1 << 16,
    REMEMBERED_NODES = 1 << 17, /* a backward pass finds the lines of this many of the latest */
};

/* Where an operator was called that made an autograd node. */
typedef struct forward_call {
    int64_t sequence;
    const gp_frame *stack;
    const char *module;
} forward_call;

/* The autograd node that is running. */
typedef struct backward_node {
    char name[MAX_NAME];
    forward_call forward;
    const gp_frame *line_at_start; /* of the thread that runs it */
} backward_node;

/* An operator or a node that has started and not ended. */
typedef struct open_record {
    const gp_torch_record *record;
    const backward_node *within; /* its own `node`, that of a record around it, or NULL */
    char op[MAX_NAME];           /* empty for what is no operator */
    size_t number_count;
    int64_t numbers[MAX_NUMBERS];
    backward_node node;
} open_record;

typedef struct gp_torch_thread {
    size_t depth;
    open_record open[MAX_DEPTH];
} gp_torch_thread;

static pthread_mutex_t switch_lock = PTHREAD_MUTEX_INITIALIZER; /* for the next three */
static bool is_wanted;
static bool is_observing;
static uint64_t handles[3];

static gp_spinlock lock;            /* for the next two */
static forward_call *forward_calls; /* a ring, by sequence number; never freed */
static gp_map range_ids;            /* by the addresses of the open record_functions */

static void take_lock(void)
{
    gp_spinlock_lock(&lock);
}

static void unlock(void)
{
    gp_spinlock_unlock(&lock);
}

static void copy_name(char copy[MAX_NAME], const char *name)
{
    size_t length = strnlen(name, MAX_NAME - 1);

    memcpy(copy, name, length);
    copy[length] = '\0';
}

/* NULL if it is nested too deep, or memory has run out. */
static open_record *push(gp_issuer *issuer, const gp_torch_record *record)
{
    if (!issuer || (!issuer->torch && !(issuer->torch = calloc(1, sizeof *issuer->torch))) ||
        issuer->torch->depth == MAX_DEPTH)
        return NULL;

    open_record *added = &issuer->torch->open[issuer->torch->depth++];
    added->record = record;
    added->within = added == issuer->torch->open ? NULL : added[-1].within;
    added->op[0] = '\0';
    added->number_count = 0;
    return added;
}

/* A record that ends on another thread is taken off with the one around it. */
static void pop(const gp_torch_record *record)
{
    gp_issuer *issuer = gp_issuer_self();

    for (size_t depth = issuer && issuer->torch ? issuer->torch->depth : 0; depth-- > 0;) {
        if (issuer->torch->open[depth].record == record) {
            issuer->torch->depth = depth;
            return;
        }
    }
}

static const gp_frame *read_own_stack(gp_issuer *issuer, gp_module_calls *modules)
{
    void *thread = gp_python_thread();

    return thread ? gp_python_read_stack(&(gp_python_reader){gp_python_current, -1}, thread,
                                         &issuer->python, modules)
                  : NULL;
}

/* Several operators in a row may have one sequence number. The last of them makes the node. */
static void start_operator(const gp_torch_record *record)
{
    gp_issuer *issuer = gp_issuer_self();
    open_record *added = push(issuer, record);
    if (!added)
        return;

    const char *name = gp_torch_record_name(record);
    if (gp_starts_with(name, "autograd::engine::"))
        return;
    copy_name(added->op, name);
    added->number_count = gp_torch_record_shapes(record, added->numbers, MAX_NUMBERS);

    forward_call call = {.sequence = gp_torch_record_sequence(record)};
    gp_module_calls modules = {.count = 0};
    call.stack = read_own_stack(issuer, &modules);
    call.module = gp_torch_module_name(issuer, &modules, true);
    if (call.sequence >= 0 && call.stack) {
        take_lock();
        forward_calls[call.sequence % REMEMBERED_NODES] = call;
        unlock();
    }
}

static void start_node(const gp_torch_record *record)
{
    gp_issuer *issuer = gp_issuer_self();
    open_record *added = push(issuer, record);
    if (!added)
        return;

    /* The engine's record around the node also covers summing up the node's gradients. */
    open_record *owner = added > issuer->torch->open && !added[-1].op[0] ? added - 1 : added;
    backward_node *node = &owner->node;
    const char *name = gp_torch_record_name(record);
    const char *colon = strrchr(name, ':');
    int64_t sequence = gp_torch_record_sequence(record);

    owner->within = added->within = node;
    copy_name(node->name, colon && !strchr(name, '<') ? colon + 1 : name);
    node->line_at_start = gp_frame_find(read_own_stack(issuer, NULL), GP_AUTHOR_PACKAGE);
    take_lock();
    node->forward = forward_calls[GP_MAX(sequence, 0) % REMEMBERED_NODES];
    unlock();
    if (node->forward.sequence != sequence)
        node->forward.stack = NULL;
}

/* These may end in any order and on any thread, as the ranges of gp_range_open() may. */
static void start_range(const gp_torch_record *record)
{
    const char *name = gp_torch_record_name(record);
    uint64_t id = 0;

    if (gp_copies_open(NULL, name, strlen(name), &id) != GPUPROF_OK)
        return;
    take_lock();
    gp_map_value *slot = gp_map_insert(&range_ids, (uintptr_t)record);
    if (slot)
        slot->number = id;
    unlock();
    if (!slot)
        gp_copies_close(NULL, id);
}

static void end_range(const gp_torch_record *record)
{
    take_lock();
    const gp_map_value *slot = gp_map_find(&range_ids, (uintptr_t)record);
    uint64_t id = slot ? slot->number : 0;
    gp_map_remove(&range_ids, (uintptr_t)record);
    unlock();
    if (id)
        gp_copies_close(NULL, id);
}

/* A DataLoader's worker inherits the observers, and must not find the lock held for good. */
static bool prepare(void)
{
    if (!forward_calls && (forward_calls = calloc(REMEMBERED_NODES, sizeof *forward_calls)))
        pthread_atfork(take_lock, unlock, unlock);
    return forward_calls != NULL;
}

void gp_torch_observer_retry(void)
{
    pthread_mutex_lock(&switch_lock);
    if (is_wanted && !is_observing && gp_torch_find() && prepare()) {
        handles[0] = gp_torch_observe(GP_TORCH_OPERATOR, start_operator, pop);
        handles[1] = gp_torch_observe(GP_TORCH_BACKWARD, start_node, pop);
        handles[2] = gp_torch_observe(GP_TORCH_USER, start_range, end_range);
        is_observing = true;
    }
    pthread_mutex_unlock(&switch_lock);
}

void gp_torch_observer_start(void)
{
    pthread_mutex_lock(&switch_lock);
    is_wanted = true;
    pthread_mutex_unlock(&switch_lock);
    gp_torch_observer_retry();
}

void gp_torch_observer_stop(void)
{
    pthread_mutex_lock(&switch_lock);
    for (size_t i = 0; is_observing && i < GP_COUNT_OF(handles); i++)
        gp_torch_stop_observing(handles[i]);
    is_wanted = is_observing = false;
    pthread_mutex_unlock(&switch_lock);
}

static void add_shapes(gp_text *text, const open_record *op)
{
    for (size_t at = 0; at < op->number_count;) {
        size_t dimensions = (size_t)op->numbers[at];

        gp_text_add(text, at++ ? ", [" : "[[");
        for (size_t i = 0; i < dimensions; i++)
            gp_text_printf(text, "%s%lld", i ? ", " : "", (long long)op->numbers[at++]);
        gp_text_add(text, at < op->number_count ? "]" : "]]");
    }
}

/* Adds the names and the shapes of the innermost record. */
static const gp_call_path *store(gp_call_path path, const open_record *innermost)
{
    gp_text shapes = {0};

    if (innermost && innermost->op[0]) {
        path.op = gp_store_string(innermost->op, strlen(innermost->op));
        add_shapes(&shapes, innermost);
        path.shapes = shapes.count && !shapes.failed ? gp_text_string(&shapes) : NULL;
    }
    if (innermost && innermost->within)
        path.backward = gp_store_string(innermost->within->name, strlen(innermost->within->name));

    const gp_call_path *stored = gp_store_path(&path);
    gp_text_clear(&shapes);
    return stored;
}

static uint64_t key_of(const gp_call_path *path, const open_record *innermost)
{
    uint64_t key = gp_hash(path, sizeof *path, 0);

    if (!innermost)
        return key;
    key = gp_hash_string(innermost->op, key);
    key = gp_hash(innermost->numbers, innermost->number_count * sizeof *innermost->numbers, key);
    return innermost->within ? gp_hash_string(innermost->within->name, key) : key;
}

const gp_call_path *gp_torch_observer_extend(gp_issuer *issuer, const gp_call_path *path,
                                             const gp_frame *own_stack,
                                             const gp_module_calls *modules)
{
    const gp_torch_thread *thread = issuer->torch;
    const open_record *innermost =
        thread && thread->depth ? &thread->open[thread->depth - 1] : NULL;
    const backward_node *node = innermost ? innermost->within : NULL;
    gp_call_path extended = *path;

    extended.module = gp_torch_module_name(issuer, modules, false);
    if (node && node->forward.stack) {
        extended.module = node->forward.module;

        /* A node that runs the program's own Python, as a checkpoint does, has lines of its own. */
        if (gp_frame_find(own_stack, GP_AUTHOR_PACKAGE) == node->line_at_start) {
            extended.stack = node->forward.stack;
            extended.frame = gp_frame_find(extended.stack, GP_AUTHOR_PACKAGE);
        }
    }
    if (issuer->operator_paths.count >= MAX_CACHED)
        gp_map_clear(&issuer->operator_paths);

    gp_map_value *known = gp_map_insert(&issuer->operator_paths, key_of(&extended, innermost));
    if (known && !known->pointer)
        known->pointer = (void *)store(extended, innermost);
    return known && known->pointer ? known->pointer : path;
}
