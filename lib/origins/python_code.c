#include "origins/python_code.h"

#include "base/hot.h"
#include "base/map.h"
#include "base/utf8.h"
#include "origins/store.h"

enum {
    MAX_STRING = 4096,
    MAX_LINE_TABLE = 1 << 24,
    MAX_HASHED = 256, /* bytes of a name or a line table */
};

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
    return (uint32_t)gp_int_at(string_head, GP_PY_STRING_STATE) >> 2 & 7;
}

static const char *characters_of(const gp_python_reader *reader, const char *object,
                                 const char *head)
{
    const gp_python_layout *layout = reader->layout;
    uint32_t state = (uint32_t)gp_int_at(head, GP_PY_STRING_STATE);
    bool is_compact = state >> 5 & 1;
    bool is_ascii = state >> 6 & 1;

    if (!is_compact)
        return gp_python_follow(reader, object, layout->unicode_data);
    return object + (is_ascii ? layout->ascii_data : layout->unicode_data);
}

/* The store's copy of a Python string, or NULL. */
static const char *read_string(const gp_python_reader *reader, const char *object)
{
    char head_copy[GP_PY_STRING_STATE + sizeof(int32_t)];
    const char *head = gp_python_view(reader, object, sizeof head_copy, head_copy);
    if (!head)
        return NULL;

    size_t width = width_of(head);
    size_t length = GP_MIN(gp_word_at(head, GP_PY_OBJECT_LENGTH), MAX_STRING);
    const char *data = characters_of(reader, object, head);
    char *copy = width == 1 || width == 2 || width == 4 ? malloc(length * width + 1) : NULL;
    const char *stored = NULL;
    gp_text text = {0};

    if (copy && (data = gp_python_view(reader, data, length * width, copy))) {
        add_characters(&text, data, length, width);
        stored = text.failed ? NULL : gp_store_string(gp_text_string(&text), text.count);
    }
    gp_text_clear(&text);
    free(copy);
    return stored;
}

/* SIZE_MAX if it cannot be read. */
static size_t size_of_line_table(const gp_python_reader *reader, const gp_python_position *at)
{
    char copy[GP_PY_BYTES_DATA];
    const char *head = gp_python_view(reader, at->line_table, sizeof copy, copy);

    return head ? gp_word_at(head, GP_PY_OBJECT_LENGTH) : SIZE_MAX;
}

static uint32_t read_line(const gp_python_reader *reader, const gp_python_position *at,
                          int first_line)
{
    const gp_python_layout *layout = reader->layout;
    size_t size = size_of_line_table(reader, at);
    char *copy = size <= MAX_LINE_TABLE ? malloc(size + 1) : NULL;
    const char *table =
        copy ? gp_python_view(reader, at->line_table + GP_PY_BYTES_DATA, size, copy) : NULL;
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

void gp_python_describe(const gp_python_reader *reader, const gp_python_position *at,
                        gp_frame *frame)
{
    const gp_python_layout *layout = reader->layout;
    char copy[GP_PY_HEAD_BYTES];
    const char *code = gp_python_view(reader, at->code, sizeof copy, copy);

    if (!code || !(frame->file = read_string(reader, at->file)) ||
        !(frame->function = read_string(reader, gp_python_pointer_at(code, layout->code_name))))
        return;
    frame->author = gp_store_author_of(frame->file);
    frame->line = read_line(reader, at, gp_int_at(code, layout->code_first_line));
}

static uint64_t scramble(uint64_t word)
{
    __extension__ unsigned __int128 product = (unsigned __int128)word * GP_GOLDEN_RATIO;

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* It runs at every launch. Unlike in gp_hash(), no word waits for the result of the one before. */
static uint64_t hash_words(const char *bytes, size_t size)
{
    uint64_t sum = 0;
    uint64_t salt = 0;

    for (size_t i = 0; i + sizeof sum < size; i += sizeof sum)
        sum += scramble(gp_word_at(bytes, i) ^ (salt += 0xc2b2ae3d27d4eb4fU));
    return sum + scramble(gp_word_at(bytes, size - sizeof sum));
}

/* Of what is long, the end counts: that is where paths differ. */
static uint64_t hash_data(const gp_python_reader *reader, const char *data, size_t size,
                          uint64_t seed)
{
    char copy[MAX_HASHED];
    size_t hashed = GP_MIN(size, MAX_HASHED);
    const char *end = gp_python_view(reader, data + size - hashed, hashed, copy);

    if (!end)
        return seed;
    return hashed < sizeof seed ? gp_hash(end, hashed, seed)
                                : scramble(seed + size) + hash_words(end, hashed);
}

static uint64_t hash_name(const gp_python_reader *reader, const char *object, uint64_t seed)
{
    char copy[GP_PY_STRING_STATE + sizeof(int32_t)];
    const char *head = gp_python_view(reader, object, sizeof copy, copy);
    const char *data = head ? characters_of(reader, object, head) : NULL;

    return data ? hash_data(reader, data, gp_word_at(head, GP_PY_OBJECT_LENGTH) * width_of(head),
                            seed)
                : seed;
}

GP_HOT uint64_t gp_python_hash_code(const gp_python_reader *reader, const gp_python_position *at)
{
    const gp_python_layout *layout = reader->layout;
    char copy[GP_PY_HEAD_BYTES];
    const char *code = gp_python_view(reader, at->code, sizeof copy, copy);
    if (!code)
        return 0;

    uint64_t hash = (uint32_t)gp_int_at(code, layout->code_first_line);
    hash = hash_name(reader, gp_python_pointer_at(code, layout->code_name), hash);
    hash = hash_name(reader, at->file, hash);

    size_t size = size_of_line_table(reader, at);
    return size == SIZE_MAX ? hash
                            : hash_data(reader, at->line_table + GP_PY_BYTES_DATA, size, hash);
}
