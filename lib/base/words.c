#include "base/words.h"

bool gp_words_add_bytes(gp_words *words, const char *bytes, size_t length)
{
    if (!gp_array_reserve(words, 1))
        return false;

    char *copy = strndup(bytes, length);
    if (copy)
        words->items[words->count++] = copy;
    return copy != NULL;
}

bool gp_words_add(gp_words *words, const char *word)
{
    return gp_words_add_bytes(words, word, strlen(word));
}

bool gp_words_add_once(gp_words *words, const char *word)
{
    return gp_words_find(words, word) < words->count || gp_words_add(words, word);
}

bool gp_words_split(gp_words *words, const char *string, const char *separators)
{
    while (*(string += strspn(string, separators))) {
        size_t length = strcspn(string, separators);
        if (!gp_words_add_bytes(words, string, length))
            return false;
        string += length;
    }
    return true;
}

size_t gp_words_find(const gp_words *words, const char *word)
{
    size_t index = 0;

    while (index < words->count && strcmp(words->items[index], word) != 0)
        index++;
    return index;
}

void gp_words_truncate(gp_words *words, size_t count)
{
    while (words->count > count)
        free(words->items[--words->count]);
}

void gp_words_clear(gp_words *words)
{
    gp_words_truncate(words, 0);
    gp_array_clear(words);
}
