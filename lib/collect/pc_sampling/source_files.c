#include "collect/pc_sampling/source_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"
#include "base/utf8.h"

enum {
    MOST_FILE_BYTES = 16 << 20,
    MOST_LINE_BYTES = 400,
};

typedef struct gp_source_file_line {
    uint32_t start;
    bool is_in_report;
} file_line;

/* A project may have "cuda" or "cutlass" in its own path, so most count only above "include". */
static bool is_library(const char *path)
{
    static const char *const anywhere[] = {"-packages/", "/usr/include/",     "/usr/lib/gcc/",
                                           "/__nv_",     "/include/cutlass/", "/include/cute/"};
    static const char *const toolkits[] = {"/targets/", "/usr/local/cuda", "/opt/cuda",
                                           "/local_config_cuda/"};

    for (size_t i = 0; i < GP_COUNT_OF(anywhere); i++) {
        if (strstr(path, anywhere[i]))
            return true;
    }
    for (size_t i = 0; i < GP_COUNT_OF(toolkits); i++) {
        const char *found = strstr(path, toolkits[i]);
        if (found && strstr(found, "/include/"))
            return true;
    }
    return false;
}

static const char *path_of(const gp_line_file *named, gpuprof_report *report)
{
    gp_text path = {0};

    if (*named->folder && *named->name != '/')
        gp_text_printf(&path, "%s/", named->folder);
    gp_text_add(&path, named->name);

    const char *kept =
        path.failed ? NULL : gp_strings_intern(&report->strings, gp_text_string(&path));
    gp_text_clear(&path);
    return kept;
}

gp_source_file *gp_source_files_find(gp_source_files *files, const gp_line_file *named,
                                     gpuprof_report *report)
{
    const char *path = path_of(named, report);
    gp_map_value *known = path ? gp_map_insert(&files->by_path, (uintptr_t)path) : NULL;

    if (!known || known->pointer)
        return known ? known->pointer : NULL;

    gp_source_file *added = calloc(1, sizeof *added);
    if (!added || !gp_array_push(&files->all, added)) {
        free(added);
        return NULL;
    }
    added->path = path;
    added->is_library = is_library(path);
    return known->pointer = added;
}

/* A cubin may name anything, and opening a pipe or a device has effects. */
static void read_content(gp_source_file *self)
{
    struct stat status;

    if (stat(self->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > MOST_FILE_BYTES)
        return;

    int file = open(self->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return;
    self->size = (uint64_t)status.st_size;
    self->modified_s = (uint64_t)status.st_mtime;
    self->content = calloc(self->size + 1, 1);
    if (self->content && read(file, self->content, self->size) != status.st_size) {
        free(self->content);
        self->content = NULL;
    }
    close(file);
}

static bool read_lines(gp_source_file *self)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";

    self->has_been_tried = true;
    read_content(self);
    if (!self->content)
        return true;

    size_t start = gp_starts_with(self->content, byte_order_mark) ? strlen(byte_order_mark) : 0;
    while (start < self->size) {
        const char *end = memchr(self->content + start, '\n', self->size - start);

        if (!gp_array_push(&self->lines, (file_line){(uint32_t)start, false}))
            return false;
        start = end ? (size_t)(end - self->content) + 1 : self->size;
    }
    return true;
}

/* NULL when out of memory. */
static const char *text_of(const gp_source_file *self, uint32_t line, gpuprof_report *report)
{
    const char *text = self->content + self->lines.items[line - 1].start;
    size_t length = 0;

    while (length < MOST_LINE_BYTES && text[length] && text[length] != '\n')
        length++;
    length = gp_utf8_cut(text, length);
    while (length && strchr(" \t\r", text[length - 1]))
        length--;
    return gp_strings_intern_bytes(&report->strings, text, length);
}

static bool add_texts_around(gp_source_file *self, uint32_t line, gpuprof_report *report)
{
    size_t last = GP_MIN((size_t)line + GP_CONTEXT_LINES, self->lines.count);

    for (uint32_t each = line - GP_MIN(line - 1, GP_CONTEXT_LINES); each <= last; each++) {
        if (self->lines.items[each - 1].is_in_report)
            continue;

        gp_source_text row = {self->path, text_of(self, each, report), each};
        if (!row.text || !gp_array_push(&report->source_texts, row))
            return false;
        self->lines.items[each - 1].is_in_report = true;
    }
    return true;
}

bool gp_source_file_describe(gp_source_file *file, const gp_line_file *named, uint32_t line,
                             gpuprof_report *report, gpuprof_source_line *row)
{
    row->file = file->path;
    row->line = line;
    if (!file->has_been_tried && !read_lines(file))
        return false;
    if (!file->content)
        return true;

    row->file_changed = line > file->lines.count || (named->size && named->size != file->size) ||
                        (named->modified_s && named->modified_s != file->modified_s);
    if (line > file->lines.count)
        return true;
    row->text = text_of(file, line, report);
    return row->text && add_texts_around(file, line, report);
}

void gp_source_files_clear(gp_source_files *files)
{
    for (size_t i = 0; i < files->all.count; i++) {
        free(files->all.items[i]->content);
        gp_array_clear(&files->all.items[i]->lines);
        free(files->all.items[i]);
    }
    gp_array_clear(&files->all);
    gp_map_clear(&files->by_path);
}
