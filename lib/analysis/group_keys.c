#include "analysis/group_keys.h"

#include "analysis/kernel_label.h"

typedef struct named_kernel {
    const char *name;
    size_t row;
} named_kernel;

static int compare_names(const void *left, const void *right)
{
    const named_kernel *a = left;
    const named_kernel *b = right;
    int order = strcmp(a->name, b->name);

    return order ? order : GP_COMPARE(a->row, b->row);
}

static bool add_label(gp_group_keys *self, size_t row, const char *const *namesakes, size_t count)
{
    const gpuprof_kernel *kernel = &self->report->kernels.items[row];
    gp_text label = {0};

    gp_kernel_label_add_among(&label, kernel->name, kernel->demangled_name, namesakes, count);
    self->labels.items[row] =
        label.failed ? NULL : gp_strings_intern(&self->strings, gp_text_string(&label));
    gp_text_clear(&label);
    return self->labels.items[row] != NULL;
}

/* Sorting finds the namesakes of all kernels, where a search for each would take quadratic time. */
static bool add_labels(gp_group_keys *self)
{
    const gpuprof_kernel *kernels = self->report->kernels.items;
    size_t count = self->report->kernels.count;
    GP_ARRAY(named_kernel) sorted = {0};
    GP_ARRAY(const char *) namesakes = {0};
    bool added = gp_array_fill(&self->labels, count);

    for (size_t row = 0; added && row < count; row++)
        added = gp_array_push(&sorted, (named_kernel){kernels[row].name, row});
    gp_array_sort(&sorted, compare_names);
    for (size_t first = 0, end = 0; added && first < count; first = end) {
        const char *name = sorted.items[first].name;

        namesakes.count = 0;
        for (; added && end < count && strcmp(sorted.items[end].name, name) == 0; end++)
            added = gp_array_push(&namesakes, kernels[sorted.items[end].row].demangled_name);
        for (size_t i = first; added && i < end; i++)
            added = add_label(self, sorted.items[i].row, namesakes.items, namesakes.count);
    }
    gp_array_clear(&sorted);
    gp_array_clear(&namesakes);
    return added;
}

bool gp_group_keys_prepare(gp_group_keys *keys)
{
    return (keys->by != GP_BY_KERNEL && keys->by != GP_BY_SHAPE) || add_labels(keys);
}

/* "layers.3.mlp" gives "layers.*.mlp". */
static void add_folded_module(gp_text *text, const char *module)
{
    while (*module) {
        size_t length = strcspn(module, ".");

        if (length && strspn(module, "0123456789") == length)
            gp_text_add(text, "*");
        else
            gp_text_add_bytes(text, module, length);
        module += length;
        if (*module)
            gp_text_add_bytes(text, module++, 1);
    }
}

/* "[[8, 768], [], [64]]" gives "aten::mul [8, 768] [64]". False if all the shapes are empty. */
static bool add_op_with_shapes(gp_text *text, const gpuprof_origin *path)
{
    bool any = false;

    for (const char *list = path->shapes; (list = strchr(list, '[')); list++) {
        size_t length = strcspn(list + 1, "[]");

        if (!length || list[1 + length] != ']')
            continue;
        gp_text_add(text, any ? "" : path->op);
        gp_text_add(text, " ");
        gp_text_add_bytes(text, list, length + 2);
        any = true;
    }
    return any;
}

/* Such as " grid 4096x2". The dimensions of 1 at the end are left out. */
static void add_dimensions(gp_text *text, const char *name, const uint32_t *sizes)
{
    gp_text_printf(text, " %s %u", name, sizes[0]);
    if (sizes[1] != 1 || sizes[2] != 1)
        gp_text_printf(text, "x%u", sizes[1]);
    if (sizes[2] != 1)
        gp_text_printf(text, "x%u", sizes[2]);
}

static void add_launch_shape(gp_text *text, const char *label, const gp_launch_total *part)
{
    gp_text_add(text, label);
    if (part->grid[0]) {
        add_dimensions(text, "grid", part->grid);
        add_dimensions(text, "block", part->block);
    }
}

void gp_group_key_add(gp_text *text, const gp_group_keys *keys, const gp_launch_total *part)
{
    const gp_origin *origin = gp_origins_get(&keys->report->origins, part->origin);
    const gpuprof_origin *path = gp_report_call_path(keys->report, part->origin);

    switch (keys->by) {
    case GP_BY_LINE:
        gp_text_add(text, gp_locations_get(keys->locations, origin->path));
        break;
    case GP_BY_OP:
        gp_text_add(text, path ? path->op : "");
        break;
    case GP_BY_MODULE:
        add_folded_module(text, path ? path->module : "");
        break;
    case GP_BY_SHAPE:
        if (!path || !*path->op || !add_op_with_shapes(text, path))
            add_launch_shape(text, keys->labels.items[part->kernel], part);
        break;
    case GP_BY_KERNEL:
        gp_text_add(text, keys->labels.items[part->kernel]);
        break;
    case GP_BY_RANGE:
        gp_text_add(text, gp_report_range_path(keys->report, origin->range));
        break;
    }
}

void gp_group_keys_clear(gp_group_keys *keys)
{
    gp_strings_clear(&keys->strings);
    gp_array_clear(&keys->labels);
}
