#include "origins/python_stack.h"

#include "base/hot.h"
#include "base/map.h"
#include "origins/store.h"

enum {
    MAX_DEPTH = 256,
    MAX_CACHED = 1 << 16,
    FRAME_TAIL_BYTES = 24,    /* a frame's instruction, and its owner after that */
    MAX_CHECKS = 8,           /* the innermost of the user's frames */
    FIRST_INTERNAL_OWNER = 3, /* such frames only mark where C has called Python */
};

/*
 * Python frees code objects, such as those of exec(), and the next one gets the same addresses.
 * Where no version tells them apart, what was read is kept with a hash of the contents. Hashing
 * every frame at every launch would be slow: a known stack checks only the user's own, since
 * installed packages stay loaded.
 */
typedef struct known_frame {
    gp_frame frame;
    uint64_t contents;
} known_frame;

typedef struct frame_check {
    size_t depth;
    uint64_t contents;
} frame_check;

typedef struct known_stack {
    const gp_frame *stack;
    size_t check_count;
    frame_check checks[MAX_CHECKS];
} known_stack;

/* The code of torch.nn.Module.__call__, once it has been seen. */
static const void *_Atomic module_call;

static bool is_module_call(const gp_frame *frame)
{
    return frame->function && frame->author == GP_AUTHOR_FRAMEWORK &&
           strcmp(frame->function, "_wrapped_call_impl") == 0;
}

/* Inductor and Triton launch through functions that they make with exec(). */
static bool is_generated_launcher(const gp_frame *frame)
{
    const gp_frame *caller = frame->caller;

    return *frame->file == '<' && caller && caller->author == GP_AUTHOR_FRAMEWORK &&
           (strstr(caller->file, "/_inductor/") || strstr(caller->file, "/triton/runtime/jit"));
}

/* NULL when out of memory. */
static const known_frame *learn_frame(const gp_python_reader *reader, gp_python_cache *cache,
                                      const gp_python_position *at)
{
    uint64_t contents = at->version ? 0 : gp_python_hash_code(reader, at);
    gp_map_value *slot = gp_map_insert(&cache->frames, gp_hash(at, sizeof *at, contents));

    if (slot && !slot->pointer &&
        (slot->pointer = gp_arena_alloc(&cache->arena, sizeof(known_frame)))) {
        known_frame *added = slot->pointer;

        gp_python_describe(reader, at, &added->frame);
        added->contents = contents;
        if (is_module_call(&added->frame))
            module_call = at->code;
    }
    return slot ? slot->pointer : NULL;
}

/* `positions` are innermost first. */
GP_RARE static const gp_frame *learn_stack(const gp_python_reader *reader, gp_python_cache *cache,
                                           const gp_python_position *positions, size_t depth,
                                           uint64_t hash)
{
    if (++cache->learned_stacks + cache->frames.count >= MAX_CACHED)
        gp_python_cache_clear(cache);
    cache->has_missed = true;

    known_stack *known = gp_arena_alloc(&cache->arena, sizeof *known);
    if (!known)
        return NULL;
    while (depth-- > 0) {
        const known_frame *read = learn_frame(reader, cache, &positions[depth]);
        if (!read)
            return NULL;

        gp_frame frame = read->frame;
        if (!frame.file || !frame.line)
            continue;
        frame.caller = known->stack;
        if (is_generated_launcher(&frame))
            frame.author = GP_AUTHOR_FRAMEWORK;
        if (frame.author == GP_AUTHOR_USER && !positions[depth].version)
            known->checks[known->check_count++ % MAX_CHECKS] = (frame_check){depth, read->contents};
        if (!(known->stack = gp_store_frame(&frame)))
            break;
    }
    known->check_count = GP_MIN(known->check_count, MAX_CHECKS);

    gp_map_value *slot = gp_map_insert(&cache->stacks, hash);
    if (slot)
        slot->pointer = known;
    return known->stack;
}

static bool still_holds(const gp_python_reader *reader, const known_stack *known,
                        const gp_python_position *positions)
{
    for (const frame_check *each = known->checks; each < known->checks + known->check_count;
         each++) {
        if (gp_python_hash_code(reader, &positions[each->depth]) != each->contents)
            return false;
    }
    return true;
}

static bool read_position(const gp_python_reader *reader, const char *frame, gp_python_position *at)
{
    const gp_python_layout *layout = reader->layout;
    char copy[GP_PY_HEAD_BYTES];

    if (layout->frame_owner && frame[layout->frame_owner] >= FIRST_INTERNAL_OWNER)
        return false;
    at->code = gp_python_pointer_at(frame, layout->frame_code);

    const char *code = gp_python_view(reader, at->code, sizeof copy, copy);

    /* A frame that is changing, or one of another layout, may point anywhere. */
    if (!code ||
        (code == copy && gp_python_pointer_at(code, GP_PY_OBJECT_TYPE) != gp_python.PyCode_Type))
        return false;
    at->file = gp_python_pointer_at(code, layout->code_file);
    at->line_table = gp_python_pointer_at(code, layout->code_line_table);
    at->version = layout->code_version ? (uint32_t)gp_int_at(code, layout->code_version) : 0;
    at->instruction = layout->code_instructions
                          ? gp_word_at(frame, layout->frame_instruction)
                          : (uint32_t)gp_int_at(frame, layout->frame_instruction);
    return true;
}

static uint64_t mix(uint64_t hash, const gp_python_position *at)
{
    hash = (hash ^ at->instruction ^ (uintptr_t)at->code << 17) * GP_GOLDEN_RATIO;
    hash = (hash ^ hash >> 29 ^ (uintptr_t)at->line_table ^ (uintptr_t)at->file << 17) *
           GP_GOLDEN_RATIO;
    return (hash ^ hash >> 32) + at->version * GP_GOLDEN_RATIO;
}

static void find_modules(const gp_python_layout *layout, const gp_python_position *positions,
                         const char *const *frames, size_t depth, gp_module_calls *modules)
{
    const void *wanted = module_call;

    for (size_t i = 0; i < depth && modules->count < GP_MAX_MODULE_DEPTH; i++) {
        void *self = positions[i].code == wanted
                         ? gp_python_pointer_at(frames[i], layout->frame_locals)
                         : NULL;

        if (self)
            modules->objects[modules->count++] = self;
    }
}

GP_HOT const gp_frame *gp_python_read_stack(const gp_python_reader *reader, const void *thread,
                                            gp_python_cache *cache, gp_module_calls *modules)
{
    const gp_python_layout *layout = reader->layout;
    gp_python_position positions[MAX_DEPTH];
    const char *frames[MAX_DEPTH];
    char copy[GP_PY_HEAD_BYTES];
    size_t depth = 0;
    uint64_t hash = 0;

    const char *next = gp_python_follow(reader, thread, layout->thread_frame);
    if (layout->c_frame >= 0)
        next = gp_python_follow(reader, next, (size_t)layout->c_frame);
    for (size_t steps = 0; next && steps < MAX_DEPTH; steps++) {
        const char *frame =
            gp_python_view(reader, next, layout->frame_instruction + FRAME_TAIL_BYTES, copy);
        if (!frame)
            return NULL;
        if (read_position(reader, frame, &positions[depth])) {
            hash = mix(hash, &positions[depth]);
            frames[depth++] = next;
        }
        next = gp_python_pointer_at(frame, layout->frame_caller);
    }
    if (!depth)
        return NULL;

    const gp_map_value *slot = gp_map_find(&cache->stacks, hash | 1);
    const known_stack *known = slot ? slot->pointer : NULL;
    const gp_frame *stack = known && still_holds(reader, known, positions)
                                ? known->stack
                                : learn_stack(reader, cache, positions, depth, hash | 1);
    if (modules)
        find_modules(layout, positions, frames, depth, modules);
    return stack;
}

void gp_python_cache_clear(gp_python_cache *cache)
{
    gp_map_clear(&cache->stacks);
    gp_map_clear(&cache->frames);
    gp_arena_clear(&cache->arena);
    cache->learned_stacks = 0;
}
