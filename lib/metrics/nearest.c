#include "metrics/nearest.h"

#include "base/array.h"

#define SEPARATORS "_-"

enum {
    MAX_WORDS = 24,
    MAX_WORD = 47,
    MAX_OTHER_WORDS = 2,
    SHORTEST_MISTYPED = 3, /* "ld" and "l1" are one letter from other words */
    SHORTEST_ABBREVIATION = 4,
    SHORTEST_MISTYPED_TWICE = 8,
};

typedef struct words {
    char items[MAX_WORDS][MAX_WORD + 1];
    size_t count;
} words;

/* In lower case. False if they do not fit, as those of every metric do. */
static bool split(const char *name, words *out)
{
    for (out->count = 0; *(name += strspn(name, SEPARATORS)); out->count++) {
        size_t length = strcspn(name, SEPARATORS);
        if (out->count == MAX_WORDS || length > MAX_WORD)
            return false;
        for (size_t i = 0; i < length; i++)
            out->items[out->count][i] = gp_lower(*name++);
        out->items[out->count][length] = '\0';
    }
    return true;
}

static bool swaps_two_letters(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return a[0] && a[1] && a[1] == b[0] && a[0] == b[1] && strcmp(a + 2, b + 2) == 0;
}

/* Another digit or first letter makes another word: "fp32" and "fp64", "dadd" and "fadd". */
static bool is_meant_as(const char *typed, const char *word)
{
    size_t length = strlen(typed);

    if (strcmp(typed, word) == 0)
        return true;
    if (length < SHORTEST_MISTYPED || strlen(word) < SHORTEST_MISTYPED)
        return false;
    if (swaps_two_letters(typed, word))
        return true;
    if (*typed != *word || strpbrk(typed, "0123456789"))
        return false;
    return (length >= SHORTEST_ABBREVIATION && gp_starts_with(word, typed)) ||
           gp_edit_distance(typed, word) <= (length < SHORTEST_MISTYPED_TWICE ? 1U : 2U);
}

static bool differ_only_in_separators(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, SEPARATORS);
        b += strspn(b, SEPARATORS);
        if (!*a || gp_lower(*a) != gp_lower(*b))
            return *a == *b;
    }
}

/* An SM and its four parts count the same events. */
static bool is_same_unit(const char *typed, const char *unit)
{
    return is_meant_as(typed, unit) || (gp_starts_with(typed, "sm") && gp_starts_with(unit, "sm"));
}

static bool is_related(const char *wanted, const char *candidate)
{
    words typed;
    words known;
    size_t first = strstr(wanted, "__") ? 1 : 0; /* past the unit */

    if (differ_only_in_separators(wanted, candidate))
        return true;
    if (!split(wanted, &typed) || !split(candidate, &known) || typed.count <= first ||
        known.count > typed.count + MAX_OTHER_WORDS ||
        (first && !is_same_unit(typed.items[0], known.items[0])))
        return false;
    for (size_t i = first; i < typed.count; i++) {
        size_t found = first;
        while (found < known.count && !is_meant_as(typed.items[i], known.items[found]))
            found++;
        if (found == known.count)
            return false;
        known.items[found][0] = '\0';
    }
    return true;
}

bool gp_nearest_metric_offer(gp_nearest *nearest, const char *candidate)
{
    return is_related(nearest->wanted, candidate) && gp_nearest_offer(nearest, candidate);
}

void gp_nearest_metric_say(gp_text *text, const char *name)
{
    if (name)
        gp_text_printf(text, " Nearest: \"%s\".", name);
}
