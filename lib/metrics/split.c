/* Cuts a list of metrics into its items. */
#include "base/spelling.h"
#include "metrics/engine.h"

/* A comma between brackets, as in {1,3}, belongs to the expression. */
static size_t regex_length(const char *item)
{
    size_t length = 0;
    size_t depth = 0;
    bool is_in_set = false;

    for (; item[length]; length++) {
        char character = item[length];
        if (character == '\\' && item[length + 1])
            length++;
        else if (is_in_set || character == '[')
            is_in_set = character != ']';
        else if (strchr("({", character))
            depth++;
        else if (strchr(")}", character))
            depth -= depth > 0;
        else if (!depth && strchr(GP_LIST_SEPARATORS, character))
            break;
    }
    return length;
}

bool gp_metrics_split(const char *list, gp_words *names)
{
    while (*(list += strspn(list, GP_LIST_SEPARATORS))) {
        size_t length = gp_starts_with_word(list, "regex:", strlen("regex:"))
                            ? regex_length(list)
                            : strcspn(list, GP_LIST_SEPARATORS);
        if (!gp_words_add_bytes(names, list, length))
            return false;
        list += length;
    }
    return true;
}
