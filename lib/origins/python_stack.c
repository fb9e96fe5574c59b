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
    FIRST_INTERNAL_OWNER = 3, /* such frames only mark where C has called Python */
    TAG_BITS = 3,             /* from 3.14 on, references have flags there */
};

/* One frame, with enough of its code object to tell that from a later one at the same address. */
typedef struct position {
    const char *code;
    const char *file;
    const char *line_table;
    uintptr_t instruction;
} position;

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

/* The store's copy of a Python string, or NULL. */
static const char *read_string(const gp_python_reader *reader, const char *object)
{
    char head_copy[GP_PY_STRING_STATE + sizeof(int32_t)];
    const char *head = view(reader, object, sizeof head_copy, head_copy);
    if (!head)
        return NULL;

    uint32_t state = (uint32_t)int_at(head, GP_PY_STRING_STATE);
    size_t width = state >> 2 & 7;
    bool is_compact = state >> 5 & 1;
    size_t length = GP_MIN(word_at(head, GP_PY_OBJECT_LENGTH), MAX_STRING);
    const gp_python_layout *layout = reader->layout;
    const char *data = !is_compact
                           ? follow(reader, object, layout->unicode_data)
                           : object + (state >> 6 & 1 ? layout->ascii_data : layout->unicode_data);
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

/* `positions` are innermost first. */
GP_RARE static const gp_frame *learn_stack(const gp_python_reader *reader, gp_python_cache *cache,
                                           const position *positions, size_t depth, uint64_t hash)
{
    const gp_frame *stack = NULL;

    if (cache->stacks.count + cache->frames.count >= MAX_CACHED)
        gp_python_cache_clear(cache);
    cache->has_missed = true;
    for (const position *at = positions + depth; at-- > positions;) {
        gp_map_value *known = gp_map_insert(&cache->frames, gp_hash(at, sizeof *at, 0));

        if (known && !known->pointer &&
            (known->pointer = gp_arena_alloc(&cache->arena, sizeof(gp_frame))))
            describe(reader, at, known->pointer);
        if (!known || !known->pointer)
            return NULL;

        gp_frame frame = *(const gp_frame *)known->pointer;
        if (!frame.file || !frame.line)
            continue;
        frame.caller = stack;
        if (is_generated_launcher(&frame))
            frame.author = GP_AUTHOR_FRAMEWORK;
        if (!(stack = gp_store_frame(&frame)))
            break;
    }

    gp_map_value *slot = gp_map_insert(&cache->stacks, hash);
    if (slot)
        slot->pointer = (void *)stack;
    return stack;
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

    const gp_map_value *known = gp_map_find(&cache->stacks, hash | 1);
    const gp_frame *stack =
        known ? known->pointer : learn_stack(reader, cache, positions, depth, hash | 1);
    if (modules)
        find_modules(layout, positions, frames, depth, modules);
    return stack;
}

void gp_python_cache_clear(gp_python_cache *cache)
{
    gp_map_clear(&cache->stacks);
    gp_map_clear(&cache->frames);
    gp_arena_clear(&cache->arena);
}
