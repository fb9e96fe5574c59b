#include "diagnose/capture/suggestions.h"

#include "base/array.h"
#include "base/spelling.h"

/* Bounds on the search within a name, which is cubic. */
enum {
    MAX_PART = 24,
    MAX_OFFSET = 96,
};

/* Edits to the best part weigh most, and edits to the whole break a tie. */
enum {
    PART_WEIGHT = 256
};

static size_t distance_to(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);
    size_t name_length = strnlen(name, MAX_OFFSET + MAX_PART);
    size_t whole = gp_edit_distance(wanted, name);
    size_t best = whole;

    for (size_t at = 0; length <= MAX_PART && at + length <= name_length; at++) {
        char part[MAX_PART + 1] = "";

        memcpy(part, name + at, length);
        size_t distance = gp_edit_distance(wanted, part);
        best = GP_MIN(best, distance);
    }
    return best * PART_WEIGHT + whole;
}

void gp_suggestions_offer(gp_suggestions *list, const char *name, const void *owner)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i].name, name) == 0)
            return;
    }

    gp_suggestion offered = {name, owner, distance_to(list->wanted, name)};
    for (size_t i = 0; i < list->count; i++) {
        if (offered.distance < list->items[i].distance) {
            gp_suggestion displaced = list->items[i];
            list->items[i] = offered;
            offered = displaced;
        }
    }
    if (list->count < GP_MAX_SUGGESTIONS)
        list->items[list->count++] = offered;
}

bool gp_suggestions_is_close(const gp_suggestions *list)
{
    return list->count && list->items[0].distance / PART_WEIGHT <= (strlen(list->wanted) + 2) / 3;
}
