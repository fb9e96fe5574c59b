#include "analysis/locations.h"

#include "base/text.h"

typedef struct source_file {
    const char *name;
    size_t length;
    size_t path; /* a row of the call paths that is in it */
} source_file;

typedef GP_ARRAY(source_file) source_files;

/* The byte at `distance` from the end, as a rank: the name's start is 0, and a slash is 1. */
static int rank_from_end(const source_file *file, size_t distance)
{
    if (distance >= file->length)
        return 0;

    unsigned char byte = (unsigned char)file->name[file->length - 1 - distance];
    return byte == '/' ? 1 : byte + 1;
}

/* Read from their ends, so that files whose last components are the same become neighbours. */
static int compare_from_end(const void *left, const void *right)
{
    for (size_t distance = 0;; distance++) {
        int a = rank_from_end(left, distance);
        int b = rank_from_end(right, distance);

        if (a != b || !a)
            return a - b;
    }
}

/* How many whole components two names share at their ends. */
static size_t shared_components(const source_file *first, const source_file *second)
{
    size_t shared = 0;

    for (size_t distance = 0;; distance++) {
        int a = rank_from_end(first, distance);
        int b = rank_from_end(second, distance);

        shared += a <= 1 && b <= 1;
        if (a != b || !a)
            return shared;
    }
}

static const char *last_components(const source_file *file, size_t count)
{
    const char *start = file->name + file->length;

    while (start > file->name && (start[-1] != '/' || --count))
        start--;
    return start;
}

static bool name_line(gp_locations *self, size_t path, const char *file, uint32_t line)
{
    gp_text text = {0};

    gp_text_printf(&text, "%s:%u", file, line);
    self->by_path.items[path] =
        text.failed ? NULL : gp_strings_intern(&self->strings, gp_text_string(&text));
    gp_text_clear(&text);
    return self->by_path.items[path] != NULL;
}

/* `files` is sorted, and has a file once for each of its call paths. */
static bool name_lines(gp_locations *self, const gpuprof_report *report, const source_files *files)
{
    size_t shared_before = 0;

    for (size_t first = 0, end = 0; first < files->count; first = end) {
        const source_file *file = &files->items[first];

        while (end < files->count && strcmp(files->items[end].name, file->name) == 0)
            end++;

        size_t shared_after = end < files->count ? shared_components(file, &files->items[end]) : 0;
        const char *name = last_components(file, GP_MAX(shared_before, shared_after) + 1);
        for (size_t i = first; i < end; i++) {
            size_t path = files->items[i].path;

            if (!name_line(self, path, name, report->call_paths.items[path].line))
                return false;
        }
        shared_before = shared_after;
    }
    return true;
}

bool gp_locations_find(gp_locations *locations, const gpuprof_report *report)
{
    source_files files = {0};
    bool found = true;

    for (size_t i = 0; found && i < report->call_paths.count; i++) {
        const gpuprof_origin *path = &report->call_paths.items[i];

        found = gp_array_push(&locations->by_path, path->location) &&
                (!path->line || !*path->file ||
                 gp_array_push(&files, (source_file){path->file, strlen(path->file), i}));
    }
    gp_array_sort(&files, compare_from_end);
    found = found && name_lines(locations, report, &files);
    gp_array_clear(&files);
    return found;
}

const char *gp_locations_get(const gp_locations *locations, int64_t path)
{
    const char *location =
        (uint64_t)path < locations->by_path.count ? locations->by_path.items[path] : NULL;

    return location ? location : "";
}

void gp_locations_clear(gp_locations *locations)
{
    gp_strings_clear(&locations->strings);
    gp_array_clear(&locations->by_path);
}
