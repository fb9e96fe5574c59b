#include "format/terminal.h"

#include "base/array.h"
#include "base/quantity.h"
#include "base/utf8.h"

/* Prose reads better in lines shorter than a table's. */
enum {
    PROSE_WIDTH = 100
};

/* The main blocks whose characters do not take one column. wcwidth would depend on the locale. */
static const struct {
    uint32_t first;
    uint32_t last;
    size_t width;
} blocks[] = {
    {0x0300, 0x036f, 0},   /* combining accents */
    {0x1100, 0x115f, 2},   /* Hangul letters */
    {0x200b, 0x200f, 0},   /* joiners and marks */
    {0x2e80, 0xa4cf, 2},   /* Chinese and Japanese */
    {0xac00, 0xd7a3, 2},   /* Hangul syllables */
    {0xf900, 0xfaff, 2},   /* more ideographs */
    {0xfe00, 0xfe0f, 0},   /* variation selectors */
    {0xff01, 0xff60, 2},   /* full-width forms */
    {0x1f300, 0x1faff, 2}, /* emoji */
    {0x20000, 0x3fffd, 2}, /* rare ideographs */
};

static size_t width_of(uint32_t character)
{
    if (gp_utf8_is_control(character))
        return strlen(character <= 0xff ? "\\x00" : "\\u0000");
    for (size_t i = 0; i < GP_COUNT_OF(blocks) && character >= blocks[i].first; i++) {
        if (character <= blocks[i].last)
            return blocks[i].width;
    }
    return 1;
}

void gp_terminal_add_character(gp_text *text, uint32_t character)
{
    char bytes[GP_LONGEST_VISIBLE];

    gp_text_add_bytes(text, bytes, (size_t)(gp_utf8_put_visible(bytes, character) - bytes));
}

static void add_span(gp_text *text, const char *string, const char *end)
{
    while (string < end)
        gp_terminal_add_character(text, gp_utf8_next(&string));
}

static size_t span_width(const char *string, const char *end)
{
    size_t width = 0;

    while (string < end)
        width += width_of(gp_utf8_next(&string));
    return width;
}

void gp_terminal_add(gp_text *text, const char *string)
{
    add_span(text, string, string + strlen(string));
}

size_t gp_terminal_width(const char *string)
{
    return span_width(string, string + strlen(string));
}

static size_t add_span_cut(gp_text *text, const char *string, const char *end, size_t width)
{
    size_t used = span_width(string, end);

    if (used <= width) {
        add_span(text, string, end);
        return used;
    }
    for (used = 1; string < end;) {
        uint32_t character = gp_utf8_next(&string);
        if (used + width_of(character) > width)
            break;
        used += width_of(character);
        gp_terminal_add_character(text, character);
    }
    gp_text_add(text, "…");
    return used;
}

size_t gp_terminal_add_cut(gp_text *text, const char *string, size_t width)
{
    const char *arguments = strchrnul(string, '<');
    const char *end = arguments + strlen(arguments);
    size_t kept = GP_MIN(span_width(arguments, end), width * 2 / 3);
    size_t used = add_span_cut(text, string, arguments, width - kept);

    return used + add_span_cut(text, arguments, end, width - used);
}

void gp_terminal_add_tail(gp_text *text, const char *string, size_t width)
{
    size_t used = gp_terminal_width(string);

    if (used > width) {
        gp_text_add(text, "…");
        while (*string && used >= width)
            used -= width_of(gp_utf8_next(&string));
    }
    gp_terminal_add(text, string);
}

void gp_terminal_end_line(gp_text *text)
{
    while (text->count && text->items[text->count - 1] == ' ')
        text->count--;
    gp_text_add(text, "\n");
}

void gp_terminal_repeat(gp_text *text, const char *piece, size_t count)
{
    while (count--)
        gp_text_add(text, piece);
}

/* Whether the blank at `blank`, which is not the start of the line, has a number and its unit. */
static bool is_in_quantity(const char *blank, const char *end)
{
    size_t length = GP_MIN(strcspn(blank + 1, " \n.,:;)*+?"), (size_t)(end - blank - 1));

    return blank[-1] >= '0' && blank[-1] <= '9' && gp_is_unit(blank + 1, length);
}

/* Where the word at `word` ends, in a line that ends at `end`. */
static const char *end_of_word(const char *word, const char *end)
{
    for (; word < end && (*word != ' ' || is_in_quantity(word, end)); word++) {
        const char *closing = *word == '`' ? memchr(word + 1, '`', (size_t)(end - word - 1)) : NULL;
        if (closing)
            word = closing;
    }
    return word;
}

static void wrap_line(gp_text *text, const char *line, const char *end, size_t indent, size_t width)
{
    for (size_t column = indent; line < end;) {
        const char *word = line + strspn(line, " ");
        const char *next = end_of_word(word, end);

        if (column > indent && column + span_width(line, next) > width) {
            gp_text_add(text, "\n");
            gp_terminal_repeat(text, " ", indent);
            column = indent;
            line = word;
        }
        add_span(text, line, next);
        column += span_width(line, next);
        line = next;
    }
}

static void wrap(gp_text *text, const char *lead, const char *string, size_t width)
{
    gp_terminal_add(text, lead);
    wrap_line(text, string, string + strlen(string), gp_terminal_width(lead), width);
    gp_text_add(text, "\n");
}

static void wrap_and_clear(gp_text *text, const char *lead, gp_text *paragraph, size_t width)
{
    wrap(text, lead, gp_text_string(paragraph), width);
    text->failed |= paragraph->failed;
    gp_text_clear(paragraph);
}

void gp_terminal_wrap(gp_text *text, const char *lead, const char *string)
{
    wrap(text, lead, string, PROSE_WIDTH);
}

void gp_terminal_wrap_text(gp_text *text, const char *lead, gp_text *paragraph)
{
    wrap_and_clear(text, lead, paragraph, PROSE_WIDTH);
}

void gp_terminal_wrap_wide(gp_text *text, const char *lead, gp_text *paragraph)
{
    wrap_and_clear(text, lead, paragraph, GP_LINE_WIDTH);
}

void gp_terminal_wrap_lines(gp_text *text, const char *lead, const char *string,
                            const char *line_break)
{
    size_t indent = gp_terminal_width(lead);

    gp_terminal_add(text, lead);
    for (;;) {
        const char *end = strstr(string, line_break);

        end = end ? end : string + strlen(string);
        if (*string == ' ')
            add_span(text, string, end);
        else
            wrap_line(text, string, end, indent, PROSE_WIDTH);
        gp_text_add(text, "\n");
        if (!end[0] || !end[1])
            return;
        string = end + 1;
        gp_terminal_repeat(text, " ", *string == '\n' ? 0 : indent);
    }
}
