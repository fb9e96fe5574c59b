#include "base/spelling.h"

#include "base/array.h"

enum {
    MAX_COMPARED = 255
};

char gp_lower(char character)
{
    return (char)(character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character);
}

char gp_upper(char character)
{
    return (char)(character >= 'a' && character <= 'z' ? character - 'a' + 'A' : character);
}

static char fold(char character)
{
    return (char)(character == '-' ? '_' : gp_lower(character));
}

bool gp_same_word(const char *a, const char *b)
{
    while (*a && fold(*a) == fold(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

bool gp_starts_with_word(const char *a, const char *b, size_t length)
{
    size_t same = 0;

    while (same < length && fold(a[same]) == fold(b[same]))
        same++;
    return same == length;
}

bool gp_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool gp_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

const char *gp_file_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

size_t gp_edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, MAX_COMPARED);
    size_t b_length = strnlen(b, MAX_COMPARED);
    size_t row[MAX_COMPARED + 1];

    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (fold(a[i]) != fold(b[j]));
            size_t inserted = GP_MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = GP_MIN(replaced, inserted);
        }
    }
    return row[b_length];
}

bool gp_nearest_offer(gp_nearest *nearest, const char *candidate)
{
    size_t distance = gp_edit_distance(nearest->wanted, candidate);

    if (nearest->best && distance >= nearest->distance)
        return false;
    nearest->best = candidate;
    nearest->distance = distance;
    return true;
}
