#include "origins/python_stack.h"

#include <unistd.h>

#include "base/hot.h"
#include "base/utf8.h"
#include "origins/store.h"

enum {
    MAX_DEPTH = 256,
    MAX_CACHED = 1 << 16,
    HEAD_BYTES = 144,      /* of a frame or a code object: all that we read of it */
    FRAME_TAIL_BYTES = 24, /* a frame's instruction, and its owner after that */
    MAX_STRING = 4096,
    MAX_LINE_TABLE = 1 << 24,
    MAX_CHECKS = 8,           /* the innermost of the user's frames */
    MAX_HASHED = 256,         /* bytes of a name or a line table */
    FIRST_INTERNAL_OWNER = 3, /* such frames only mark where C has called Python */
    TAG_BITS = 3,             /* from 3.14 on, references have flags there */
};

/* One frame, by addresses alone. */
typedef struct position {
    const char *code;
    const char *file;
    const char *line_table;
    uintptr_t instruction;
} position;

/*
 * Python frees code objects, such as those of exec(), and the next one gets the same addresses. So
 * what was read is kept with a hash of the contents. Hashing every frame at every launch would be
 * slow: a known stack checks only the user's own, since installed packages stay loaded.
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

/* Gives `size` bytes at an address, in `copy` if need be. NULL if they cannot be read. */
static const char *view(const gp_python_reader *reader, const char *address, size_t size,
                        void *copy)
{
    if (reader->memory < 0 || !address)
        return address;
    return pread(reader->memory, copy, size, (off_t)(uintptr_t)address) == (ssize_t)size ? copy
                                                                                         : NULL;
}

static uintptr_t word_at(const char *bytes, size_t offset)
{
    uintptr_t word;

    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static char *pointer_at(const char *bytes, size_t offset)
{
    return (char *)(word_at(bytes, offset) & ~(uintptr_t)TAG_BITS); /* NOLINT(*-no-int-to-ptr) */
}

static int32_t int_at(const char *bytes, size_t offset)
{
    int32_t number;

    memcpy(&number, bytes + offset, sizeof number);
    return number;
}

static const char *follow(const gp_python_reader *reader, const char *object, size_t offset)
{
    char copy[sizeof(void *)];
    const char *bytes = object ? view(reader, object + offset, sizeof copy, copy) : NULL;

    return bytes ? pointer_at(bytes, 0) : NULL;
}

/* A string keeps 1, 2 or 4 bytes a character. File names carry stray bytes as U+DC80 and up. */
static void add_characters(gp_text *text, const char *data, size_t length, size_t width)
{
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;

        memcpy(&character, data + i * width, width);
        if (character >= 0xdc80 && character <= 0xdcff)
            gp_text_add_bytes(text, &(char){(char)character}, 1);
        else
            gp_utf8_add(text, character && character <= 0x10ffff ? character : GP_REPLACEMENT);
    }
}

static size_t width_of(const char *string_head)
{
    return (uint32_t)int_at(string_head, GP_PY_STRING_STATE) >> 2 & 7;
}

static const char *characters_of(const gp_python_reader *reader, const char *object,
                                 const char *head)
{
    const gp_python_layout *layout = reader->layout;
    uint32_t state = (uint32_t)int_at(head, GP_PY_STRING_STATE);
    bool is_compact = state >> 5 & 1;
    bool is_ascii = state >> 6 & 1;

    if (!is_compact)
        return follow(reader, object, layout->unicode_data);
    return object + (is_ascii ? layout->ascii_data : layout->unicode_data);
}

/* The store's copy of a Python string, or NULL. */
static const char *read_string(const gp_python_reader *reader, const char *object)
{
    char head_copy[GP_PY_STRING_STATE + sizeof(int32_t)];
    const char *head = view(reader, object, sizeof head_copy, head_copy);
    if (!head)
        return NULL;

    size_t width = width_of(head);
    size_t length = GP_MIN(word_at(head, GP_PY_OBJECT_LENGTH), MAX_STRING);
    const char *data = characters_of(reader, object, head);
    char *copy = width == 1 || width == 2 || width == 4 ? malloc(length * width + 1) : NULL;
    const char *stored = NULL;
    gp_text text = {0};

    if (copy && (data = view(reader, data, length * width, copy))) {
        add_characters(&text, data, length, width);
        stored = text.failed ? NULL : gp_store_string(gp_text_string(&text), text.count);
    }
    gp_text_clear(&text);
    free(copy);
    return stored;
}

static uint32_t read_line(const gp_python_reader *reader, const position *at, int first_line)
{
    const gp_python_layout *layout = reader->layout;
    char head_copy[GP_PY_BYTES_DATA];
    const char *head = view(reader, at->line_table, sizeof head_copy, head_copy);
    size_t size = head ? word_at(head, GP_PY_OBJECT_LENGTH) : SIZE_MAX;
    char *copy = size <= MAX_LINE_TABLE ? malloc(size + 1) : NULL;
    const char *table = copy ? view(reader, at->line_table + GP_PY_BYTES_DATA, size, copy) : NULL;
    int64_t offset =
        layout->code_instructions
            ? (int64_t)(at->instruction - (uintptr_t)at->code - layout->code_instructions)
            : (int64_t)(int32_t)at->instruction * (layout->minor == 9 ? 1 : 2);
    uint32_t line =
        table ? gp_python_find_line(layout->minor, (const uint8_t *)table, size, first_line, offset)
              : 0;

    free(copy);
    return line;
}

/* Leaves the line 0 if the frame is not one to show. */
static void describe(const gp_python_reader *reader, const position *at, gp_frame *frame)
{
    const gp_python_layout *layout = reader->layout;
    char copy[HEAD_BYTES];
    const char *code = view(reader, at->code, sizeof copy, copy);

    if (!code || !(frame->file = read_string(reader, at->file)) ||
        !(frame->function = read_string(reader, pointer_at(code, layout->code_name))))
        return;
    frame->author = gp_store_author_of(frame->file);
    frame->line = read_line(reader, at, int_at(code, layout->code_first_line));
    if (frame->author == GP_AUTHOR_FRAMEWORK && strcmp(frame->function, "_wrapped_call_impl") == 0)
        module_call = at->code;
}

/* Inductor and Triton launch through functions that they make with exec(). */
static bool is_generated_launcher(const gp_frame *frame)
{
    const gp_frame *caller = frame->caller;

    return *frame->file == '<' && caller && caller->author == GP_AUTHOR_FRAMEWORK &&
           (strstr(caller->file, "/_inductor/") || strstr(caller->file, "/triton/runtime/jit"));
}

/* Of what is long, the end counts: that is where paths differ. */
static uint64_t hash_data(const gp_python_reader *reader, const char *data, size_t size,
                          uint64_t seed)
{
    char copy[MAX_HASHED];
    size_t hashed = GP_MIN(size, MAX_HASHED);
    const char *end = view(reader, data + size - hashed, hashed, copy);

    return end ? gp_hash(end, hashed, seed + size) : seed;
}

static uint64_t hash_name(const gp_python_reader *reader, const char *object, uint64_t seed)
{
    char copy[GP_PY_STRING_STATE + sizeof(int32_t)];
    const char *head = view(reader, object, sizeof copy, copy);
    const char *data = head ? characters_of(reader, object, head) : NULL;

    return data ? hash_data(reader, data, word_at(head, GP_PY_OBJECT_LENGTH) * width_of(head), seed)
                : seed;
}

static uint64_t hash_contents(const gp_python_reader *reader, const position *at)
{
    const gp_python_layout *layout = reader->layout;
    char copy[HEAD_BYTES];
    const char *code = view(reader, at->code, sizeof copy, copy);
    if (!code)
        return 0;

    uint64_t hash = (uint32_t)int_at(code, layout->code_first_line);
    hash = hash_name(reader, pointer_at(code, layout->code_name), hash);
    hash = hash_name(reader, at->file, hash);

    const char *table = view(reader, at->line_table, GP_PY_BYTES_DATA, copy);
    return table ? hash_data(reader, at->line_table + GP_PY_BYTES_DATA,
                             word_at(table, GP_PY_OBJECT_LENGTH), hash)
                 : hash;
}

/* NULL when out of memory. */
static const known_frame *learn_frame(const gp_python_reader *reader, gp_python_cache *cache,
                                      const position *at)
{
    uint64_t contents = hash_contents(reader, at);
    gp_map_value *slot = gp_map_insert(&cache->frames, gp_hash(at, sizeof *at, contents));

    if (slot && !slot->pointer &&
        (slot->pointer = gp_arena_alloc(&cache->arena, sizeof(known_frame)))) {
        known_frame *added = slot->pointer;

        describe(reader, at, &added->frame);
        added->contents = contents;
    }
    return slot ? slot->pointer : NULL;
}

/* `positions` are innermost first. */
GP_RARE static const gp_frame *learn_stack(const gp_python_reader *reader, gp_python_cache *cache,
                                           const position *positions, size_t depth, uint64_t hash)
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
        if (frame.author == GP_AUTHOR_USER)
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
                        const position *positions)
{
    for (const frame_check *each = known->checks; each < known->checks + known->check_count;
         each++) {
        if (hash_contents(reader, &positions[each->depth]) != each->contents)
            return false;
    }
    return true;
}

static bool read_position(const gp_python_reader *reader, const char *frame, position *at)
{
    const gp_python_layout *layout = reader->layout;
    char copy[HEAD_BYTES];

    if (layout->frame_owner && frame[layout->frame_owner] >= FIRST_INTERNAL_OWNER)
        return false;
    at->code = pointer_at(frame, layout->frame_code);

    const char *code = view(reader, at->code, sizeof copy, copy);

    /* A frame that is changing, or one of another layout, may point anywhere. */
    if (!code || (code == copy && pointer_at(code, GP_PY_OBJECT_TYPE) != gp_python.PyCode_Type))
        return false;
    at->file = pointer_at(code, layout->code_file);
    at->line_table = pointer_at(code, layout->code_line_table);
    at->instruction = layout->code_instructions
                          ? word_at(frame, layout->frame_instruction)
                          : (uint32_t)int_at(frame, layout->frame_instruction);
    return true;
}

static uint64_t mix(uint64_t hash, const position *at)
{
    hash = (hash ^ at->instruction ^ (uintptr_t)at->code << 17) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 29 ^ (uintptr_t)at->line_table ^ (uintptr_t)at->file << 17) *
           0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static void find_modules(const gp_python_layout *layout, const position *positions,
                         const char *const *frames, size_t depth, gp_module_calls *modules)
{
    const void *wanted = module_call;

    for (size_t i = 0; i < depth && modules->count < GP_MAX_MODULE_DEPTH; i++) {
        void *self =
            positions[i].code == wanted ? pointer_at(frames[i], layout->frame_locals) : NULL;

        if (self)
            modules->objects[modules->count++] = self;
    }
}

GP_HOT const gp_frame *gp_python_read_stack(const gp_python_reader *reader, const void *thread,
                                            gp_python_cache *cache, gp_module_calls *modules)
{
    const gp_python_layout *layout = reader->layout;
    position positions[MAX_DEPTH];
    const char *frames[MAX_DEPTH];
    char copy[HEAD_BYTES];
    size_t depth = 0;
    uint64_t hash = 0;

    const char *next = follow(reader, thread, layout->thread_frame);
    if (layout->c_frame >= 0)
        next = follow(reader, next, (size_t)layout->c_frame);
    for (size_t steps = 0; next && steps < MAX_DEPTH; steps++) {
        const char *frame = view(reader, next, layout->frame_instruction + FRAME_TAIL_BYTES, copy);
        if (!frame)
            return NULL;
        if (read_position(reader, frame, &positions[depth])) {
            hash = mix(hash, &positions[depth]);
            frames[depth++] = next;
        }
        next = pointer_at(frame, layout->frame_caller);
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
