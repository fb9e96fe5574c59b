#include "format/slice_names.h"

#include "analysis/kernel_label.h"

static const char *const transfer_names[GP_TRANSFER_KINDS] = {
    [GP_TRANSFER_MEMSET] = "memset",
    [GP_TRANSFER_HOST_TO_DEVICE] = "copy host to device",
    [GP_TRANSFER_DEVICE_TO_HOST] = "copy device to host",
    [GP_TRANSFER_DEVICE_TO_DEVICE] = "copy device to device",
    [GP_TRANSFER_HOST_TO_HOST] = "copy host to host",
    [GP_TRANSFER_PEER_TO_PEER] = "copy peer to peer",
    [GP_TRANSFER_OTHER] = "copy",
};

typedef struct named_row {
    const char *name;
    size_t row;
} named_row;

static int compare(const void *left, const void *right)
{
    const named_row *a = left;
    const named_row *b = right;
    int by_name = strcmp(a->name, b->name);

    return by_name ? by_name : GP_COMPARE(a->row, b->row);
}

/* Sorts the kernels by name, so that no label needs a search of all kernels for its namesakes. */
static void add_labels(gp_slice_names *names, const gpuprof_report *report, named_row *sorted,
                       const char **demangled)
{
    size_t count = report->kernels.count;

    for (size_t row = 0; row < count; row++)
        sorted[row] = (named_row){report->kernels.items[row].name, row};
    qsort(sorted, count, sizeof *sorted, compare);
    for (size_t i = 0; i < count; i++)
        demangled[i] = report->kernels.items[sorted[i].row].demangled_name;

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(sorted[end].name, sorted[first].name) == 0)
            end++;
        for (size_t i = first; i < end; i++) {
            names->starts.items[sorted[i].row] = names->labels.count;
            gp_kernel_label_add_among(&names->labels, sorted[i].name, demangled[i],
                                      demangled + first, end - first);
            gp_text_add_bytes(&names->labels, "", 1);
        }
    }
}

bool gp_slice_names_make(gp_slice_names *names, const gpuprof_report *report)
{
    size_t count = report->kernels.count;
    named_row *sorted = calloc(count + 1, sizeof *sorted);
    const char **demangled = (const char **)calloc(count + 1, sizeof *demangled);
    bool has_room = sorted && demangled && gp_array_fill(&names->starts, count);

    if (has_room)
        add_labels(names, report, sorted, demangled);
    free(sorted);
    free((void *)demangled);
    return has_room && !names->labels.failed;
}

void gp_slice_names_clear(gp_slice_names *names)
{
    gp_text_clear(&names->labels);
    gp_array_clear(&names->starts);
}

const char *gp_slice_name_of_launch(const gp_slice_names *names, const gp_record *launch)
{
    return names->labels.items + names->starts.items[launch->kernel];
}

const char *gp_slice_name_of_transfer(const gp_record *transfer)
{
    return transfer_names[GP_MIN(transfer->transfer_kind, GP_TRANSFER_OTHER)];
}
