/* Text for a terminal, where a name must not be able to move the cursor or break a column. */
#ifndef GP_FORMAT_TERMINAL_H
#define GP_FORMAT_TERMINAL_H

#include <stdint.h>

#include "base/text.h"

enum {
    GP_LINE_WIDTH = 120
};

/* These spell a control character out, as \x1b, and turn bytes that are not UTF-8 into U+FFFD. */
void gp_terminal_add_character(gp_text *text, uint32_t character);
void gp_terminal_add(gp_text *text, const char *string);

/* The columns that gp_terminal_add() would take. */
size_t gp_terminal_width(const char *string);

/*
 * Adds a name in at most `width` columns, with an ellipsis in place of what does not fit, and
 * returns the columns used. Template arguments tell kernels apart, so they keep a share of the
 * room.
 */
size_t gp_terminal_add_cut(gp_text *text, const char *string, size_t width);

/* The same for a path or a line, whose end matters most: the ellipsis is in place of its start. */
void gp_terminal_add_tail(gp_text *text, const char *string, size_t width);

void gp_terminal_repeat(gp_text *text, const char *piece, size_t count);

/* Drops the blanks at the end of the line, and adds a newline. */
void gp_terminal_end_line(gp_text *text);

/*
 * Adds `lead` and then `string` as one paragraph, wrapped and indented to the width of `lead`. So
 * that commands can be pasted, nothing between backticks is wrapped. Nor is a number parted from
 * its unit.
 */
void gp_terminal_wrap(gp_text *text, const char *lead, const char *string);

/* The same for a paragraph that was built, which they clear. The second fills a table's width. */
void gp_terminal_wrap_text(gp_text *text, const char *lead, gp_text *paragraph);
void gp_terminal_wrap_wide(gp_text *text, const char *lead, gp_text *paragraph);

/*
 * As gp_terminal_wrap(), but starts a new line wherever `string` has `line_break`, which begins
 * with a newline. Other newlines are spelt out. An indented line is never wrapped.
 */
void gp_terminal_wrap_lines(gp_text *text, const char *lead, const char *string,
                            const char *line_break);

#endif
