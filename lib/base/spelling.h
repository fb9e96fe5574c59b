/* Comparing words as people type them. Only ASCII letters have a case here, in any locale. */
#ifndef GP_BASE_SPELLING_H
#define GP_BASE_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

char gp_lower(char character);
char gp_upper(char character);

/* Equal but for letter case, and for "-" in place of "_". */
bool gp_same_word(const char *a, const char *b);

/* The same for the first `length` bytes, which `b` has. */
bool gp_starts_with_word(const char *a, const char *b, size_t length);

bool gp_starts_with(const char *string, const char *prefix);
bool gp_ends_with(const char *string, const char *suffix);

/* What follows the last slash. */
const char *gp_file_name_of(const char *path);

/* The edits that turn one into the other, ignoring case and all past the first 255 bytes. */
size_t gp_edit_distance(const char *a, const char *b);

/* Finds the candidate nearest to `wanted`: set that field, then offer each candidate. */
typedef struct gp_nearest {
    const char *wanted;
    const char *best; /* NULL until one has been offered */
    size_t distance;
} gp_nearest;

/* True when `candidate` is the nearest so far. It must outlive the search. */
bool gp_nearest_offer(gp_nearest *nearest, const char *candidate);

#endif
