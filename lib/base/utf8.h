/* UTF-8, for names that may hold any bytes. Nothing here depends on the locale. */
#ifndef GP_BASE_UTF8_H
#define GP_BASE_UTF8_H

#include <stdint.h>

#include "base/text.h"

/* Stands for a byte that is not part of a valid character. */
#define GP_REPLACEMENT 0xfffdU

/* Decodes the character at *string and steps past it, even if it is the final NUL. */
uint32_t gp_utf8_next(const char **string);

/* The greatest length up to `length` that splits no character. Reads string[length]. */
size_t gp_utf8_cut(const char *string, size_t length);

/* Writes one to four bytes, and returns their end. */
char *gp_utf8_put(char *bytes, uint32_t character);

void gp_utf8_add(gp_text *text, uint32_t character);

/* Whether a terminal would act on the character: a control, or a change of writing direction. */
bool gp_utf8_is_control(uint32_t character);

enum {
    GP_LONGEST_VISIBLE = sizeof "\\u0000" - 1
};

/* As gp_utf8_put(), but spells a control out, as \x1b, in at most GP_LONGEST_VISIBLE bytes. */
char *gp_utf8_put_visible(char *bytes, uint32_t character);

/* Copies as much of `string` as fits in that way, and ends the copy with a NUL. */
void gp_utf8_copy_visible(char *copy, size_t size, const char *string);

bool gp_utf16_is_surrogate(uint32_t unit);
bool gp_utf16_is_high(uint32_t unit);

/* The character of a surrogate pair; GP_REPLACEMENT when the two are not one. */
uint32_t gp_utf16_join(uint32_t high, uint32_t low);

#endif
