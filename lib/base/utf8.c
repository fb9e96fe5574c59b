#include "base/utf8.h"

/* The first character that needs one, two and three continuation bytes. */
static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};

uint32_t gp_utf8_next(const char **string)
{
    const unsigned char *bytes = (const unsigned char *)(*string)++;

    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return GP_REPLACEMENT;

    int more = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return GP_REPLACEMENT;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    if (character < smallest[more] || character > 0x10ffff || gp_utf16_is_surrogate(character))
        return GP_REPLACEMENT;
    *string += more;
    return character;
}

size_t gp_utf8_cut(const char *string, size_t length)
{
    while (length && (string[length] & 0xc0) == 0x80)
        length--;
    return length;
}

char *gp_utf8_put(char *bytes, uint32_t character)
{
    static const uint32_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (character >= smallest[1]) + (character >= smallest[2]) + (character >= smallest[3]);

    *bytes++ = (char)(lead[more] | character >> 6 * more);
    while (more--)
        *bytes++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return bytes;
}

void gp_utf8_add(gp_text *text, uint32_t character)
{
    char bytes[4];

    gp_text_add_bytes(text, bytes, (size_t)(gp_utf8_put(bytes, character) - bytes));
}

bool gp_utf8_is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f) || character == 0x061c ||
           character == 0x200e || character == 0x200f ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *gp_utf8_put_visible(char *bytes, uint32_t character)
{
    if (!gp_utf8_is_control(character))
        return gp_utf8_put(bytes, character);

    *bytes++ = '\\';
    *bytes++ = character <= 0xff ? 'x' : 'u';
    for (int shift = character <= 0xff ? 4 : 12; shift >= 0; shift -= 4)
        *bytes++ = "0123456789abcdef"[character >> shift & 0xf];
    return bytes;
}

void gp_utf8_copy_visible(char *copy, size_t size, const char *string)
{
    char *end = copy;

    while (*string && (size_t)(end - copy) + GP_LONGEST_VISIBLE < size)
        end = gp_utf8_put_visible(end, gp_utf8_next(&string));
    *end = '\0';
}

bool gp_utf16_is_surrogate(uint32_t unit)
{
    return unit >= 0xd800 && unit <= 0xdfff;
}

bool gp_utf16_is_high(uint32_t unit)
{
    return unit >= 0xd800 && unit <= 0xdbff;
}

uint32_t gp_utf16_join(uint32_t high, uint32_t low)
{
    if (!gp_utf16_is_high(high) || !gp_utf16_is_surrogate(low) || gp_utf16_is_high(low))
        return GP_REPLACEMENT;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}
