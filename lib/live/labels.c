#include "live/labels.h"

#include "base/utf8.h"

#define KEPT_WEIGHT 0.9 /* from one window to the next */

enum {
    KNOWN_PER_SHOWN = 4
};

bool gp_label_list_add(gp_label_list *window, const char *name, uint64_t duration_ns,
                       uint64_t launches)
{
    gp_label label = {.duration_ns = duration_ns, .launches = launches};

    gp_utf8_copy_visible(label.name, sizeof label.name, name);
    return gp_array_push(window, label);
}

static void add_time(gp_label *label, const gp_label *more)
{
    label->duration_ns += more->duration_ns;
    label->launches += more->launches;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const gp_label *)a)->name, ((const gp_label *)b)->name);
}

static int compare_durations(const void *a, const void *b)
{
    return GP_COMPARE(((const gp_label *)b)->duration_ns, ((const gp_label *)a)->duration_ns);
}

/* Leaves each name once, the longest first. */
static void sum_up(gp_label_list *window)
{
    size_t kept = 0;

    gp_array_sort(window, compare_names);
    for (size_t i = 0; i < window->count; i++) {
        if (kept && compare_names(&window->items[kept - 1], &window->items[i]) == 0)
            add_time(&window->items[kept - 1], &window->items[i]);
        else
            window->items[kept++] = window->items[i];
    }
    window->count = kept;
    gp_array_sort(window, compare_durations);
}

/* NULL if there is none. */
static gp_label *lightest(const gp_labels *self, bool is_shown, size_t *count)
{
    gp_label *found = NULL;

    *count = 0;
    for (size_t i = 0; i < self->known.count; i++) {
        gp_label *each = &self->known.items[i];

        if (each->is_shown != is_shown)
            continue;
        ++*count;
        if (!found || each->weight < found->weight)
            found = each;
    }
    return found;
}

/* NULL for a name that is too light to be remembered. */
static gp_label *find_or_add(gp_labels *self, const gp_label *seen, size_t most_shown)
{
    size_t count;

    for (size_t i = 0; i < self->known.count; i++) {
        if (compare_names(&self->known.items[i], seen) == 0)
            return &self->known.items[i];
    }

    gp_label *place = lightest(self, false, &count);
    if (self->known.count < KNOWN_PER_SHOWN * most_shown)
        place = gp_array_extend(&self->known, 1);
    else if (place && place->weight >= (double)seen->duration_ns)
        place = NULL;
    if (place) {
        *place = (gp_label){0};
        memcpy(place->name, seen->name, sizeof place->name);
    }
    return place;
}

static void show_if_heavy(const gp_labels *self, gp_label *label, size_t most_shown)
{
    size_t count;
    gp_label *rival = lightest(self, true, &count);

    if (count >= most_shown) {
        if (!rival || label->windows < 2 || label->weight <= 2 * rival->weight)
            return;
        rival->is_shown = false;
    }
    label->is_shown = true;
    label->duration_ns = label->launches = 0;
}

void gp_labels_add_window(gp_labels *labels, gp_label_list *window, size_t most_shown)
{
    sum_up(window);
    for (size_t i = 0; window->count && i < labels->known.count; i++)
        labels->known.items[i].weight *= KEPT_WEIGHT;

    for (size_t i = 0; i < window->count; i++) {
        const gp_label *seen = &window->items[i];
        gp_label *label =
            strcmp(seen->name, GP_OTHER_LABEL) == 0 ? NULL : find_or_add(labels, seen, most_shown);

        if (label) {
            label->weight += (double)seen->duration_ns;
            label->windows += label->windows < 2;
        }
        if (label && !label->is_shown)
            show_if_heavy(labels, label, most_shown);
        add_time(label && label->is_shown ? label : &labels->other, seen);
    }
}

void gp_labels_clear(gp_labels *labels)
{
    gp_array_clear(&labels->known);
}
