/* A list of strings that it owns. All zero is an empty list. */
#ifndef GP_BASE_WORDS_H
#define GP_BASE_WORDS_H

#include "base/array.h"

typedef GP_ARRAY(char *) gp_words;

/* What separates the items of a list that a person typed. */
#define GP_LIST_SEPARATORS ", \t\r\n"

/* These return false when out of memory. */
bool gp_words_add(gp_words *words, const char *word);
bool gp_words_add_bytes(gp_words *words, const char *bytes, size_t length);
bool gp_words_add_once(gp_words *words, const char *word);

/* Adds the pieces of `string` that lie between any of the `separators` and are not empty. */
bool gp_words_split(gp_words *words, const char *string, const char *separators);

/* The index of `word`, or the count when it is not there. */
size_t gp_words_find(const gp_words *words, const char *word);

/* Drops all but the first `count`. */
void gp_words_truncate(gp_words *words, size_t count);

void gp_words_clear(gp_words *words);

#endif
