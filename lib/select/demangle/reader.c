#include "select/demangle/reader.h"

#include <stdio.h>

#include "base/spelling.h"
#include "select/syntax.h"

enum {
    MAX_DEPTH = 192, /* it recurses on the stack of whichever thread launched the kernel */
    MAX_BYTES = 16 << 20,
};

static const struct {
    const char *code;
    const char *text;
} standard_names[] = {
    {"Sa", "std::allocator"},
    {"Sb", "std::basic_string"},
    {"Ss", "std::basic_string<char, std::char_traits<char>, std::allocator<char>>"},
    {"Si", "std::basic_istream<char, std::char_traits<char>>"},
    {"So", "std::basic_ostream<char, std::char_traits<char>>"},
    {"Sd", "std::basic_iostream<char, std::char_traits<char>>"},
};

const char *gp_reader_fail(gp_reader *reader)
{
    reader->failed = true;
    return reader->at = "";
}

bool gp_reader_accept(gp_reader *reader, const char *token)
{
    bool found = gp_starts_with(reader->at, token);

    reader->at += found ? strlen(token) : 0;
    return found;
}

void gp_reader_expect(gp_reader *reader, const char *token)
{
    if (!gp_reader_accept(reader, token))
        gp_reader_fail(reader);
}

bool gp_reader_has_more(gp_reader *reader)
{
    if (!*reader->at)
        gp_reader_fail(reader);
    return !reader->failed && !gp_reader_accept(reader, "E");
}

void gp_reader_descend(gp_reader *reader)
{
    if (++reader->depth > MAX_DEPTH)
        gp_reader_fail(reader);
}

void gp_reader_ascend(gp_reader *reader)
{
    reader->depth--;
}

/* Zeroed, with room for a NUL. NULL once the reader has failed. */
static char *allocate(gp_reader *reader, size_t length)
{
    reader->bytes += length + 1;

    char *text = reader->failed || reader->bytes > MAX_BYTES
                     ? NULL
                     : gp_arena_alloc(&reader->arena, length + 1);
    if (!text)
        gp_reader_fail(reader);
    return text;
}

const char *gp_reader_join(gp_reader *reader, const char *const *texts)
{
    size_t length = 0;

    for (size_t i = 0; !reader->failed && texts[i]; i++)
        length += strlen(texts[i]);

    char *joined = allocate(reader, length);
    for (char *end = joined; joined && *texts; texts++)
        end = stpcpy(end, *texts);
    return joined ? joined : "";
}

const char *gp_reader_list(gp_reader *reader, const char *list, const char *item)
{
    if (!*list || !*item)
        return *list ? list : item;
    return GP_JOIN(reader, list, ", ", item);
}

static const char *read_bytes(gp_reader *reader, size_t length)
{
    char *text = allocate(reader, length);

    if (!text)
        return "";
    memcpy(text, reader->at, length);
    reader->at += length;
    return text;
}

const char *gp_read_span(gp_reader *reader, const char *characters)
{
    return read_bytes(reader, strspn(reader->at, characters));
}

const char *gp_read_ordinal(gp_reader *reader)
{
    const char *digits = gp_read_span(reader, GP_DIGITS);
    char text[24];

    gp_reader_expect(reader, "_");
    snprintf(text, sizeof text, "%lu", *digits ? strtoul(digits, NULL, 10) + 2 : 1);
    return GP_JOIN(reader, text);
}

const char *gp_read_identifier(gp_reader *reader)
{
    size_t length = strtoul(gp_read_span(reader, GP_DIGITS), NULL, 10);

    if (!length || length > MAX_BYTES || strnlen(reader->at, length) < length)
        return gp_reader_fail(reader);
    return read_bytes(reader, length);
}

void gp_reader_remember(gp_reader *reader, gp_type_text text)
{
    if (!gp_array_push(&reader->substitutions, text))
        gp_reader_fail(reader);
}

gp_type_text gp_read_substitution(gp_reader *reader)
{
    for (size_t i = 0; i < GP_COUNT_OF(standard_names); i++) {
        if (gp_reader_accept(reader, standard_names[i].code))
            return (gp_type_text){standard_names[i].text, "", false};
    }
    gp_reader_expect(reader, "S");

    const char *digits = gp_read_span(reader, GP_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    size_t index = *digits ? GP_MIN(strtoul(digits, NULL, 36), MAX_BYTES) + 1 : 0;
    if (!gp_reader_accept(reader, "_") || index >= reader->substitutions.count)
        return (gp_type_text){gp_reader_fail(reader), "", false};
    return reader->substitutions.items[index];
}
