/*
 * Time by name, for a bounded number of names. Each name that is shown becomes a time series, which
 * costs a server of metrics for as long as it keeps it. So the first heavy names take the places,
 * and lose them only to one that has come again and weighs twice as much.
 */
#ifndef GP_LIVE_LABELS_H
#define GP_LIVE_LABELS_H

#include <stdint.h>

#include "base/array.h"

#define GP_OTHER_LABEL "(other)"

enum {
    GP_LABEL_BYTES = 160
};

typedef struct gp_label {
    char name[GP_LABEL_BYTES];
    uint64_t duration_ns; /* these two are since it was first shown */
    uint64_t launches;
    double weight;    /* its time in recent windows, the later the more */
    uint32_t windows; /* in which it was seen, up to 2 */
    bool is_shown;
} gp_label;

typedef GP_ARRAY(gp_label) gp_label_list;

/* All zero is empty. */
typedef struct gp_labels {
    gp_label_list known; /* those shown, and a few times as many that may be */
    gp_label other;
} gp_labels;

/* Adds to a window's list, where a name may come again. A long name is cut. False without memory.
 */
bool gp_label_list_add(gp_label_list *window, const char *name, uint64_t duration_ns,
                       uint64_t launches);

/* Adds a window's time, and reorders its list. */
void gp_labels_add_window(gp_labels *labels, gp_label_list *window, size_t most_shown);

void gp_labels_clear(gp_labels *labels);

#endif
