/* The few names that are nearest to one that a person typed. */
#ifndef GP_DIAGNOSE_CAPTURE_SUGGESTIONS_H
#define GP_DIAGNOSE_CAPTURE_SUGGESTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    GP_MAX_SUGGESTIONS = 3
};

typedef struct gp_suggestion {
    const char *name;
    const void *owner;
    size_t distance;
} gp_suggestion;

/* Set `wanted`, then offer each name. */
typedef struct gp_suggestions {
    const char *wanted;
    gp_suggestion items[GP_MAX_SUGGESTIONS]; /* nearest first, each name once */
    size_t count;
} gp_suggestions;

/* A long name is near if a part of it is. `name` must outlive the list. */
void gp_suggestions_offer(gp_suggestions *list, const char *name, const void *owner);

/* Whether the nearest name may well be the one that was meant. */
bool gp_suggestions_is_close(const gp_suggestions *list);

#endif
