#include "cubin/nvdisasm.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/child.h"
#include "base/spelling.h"

enum {
    MOST_CODE_BYTES = 1 << 22,
    FIRST_WITH_OWN_INSTRUCTIONS = 90, /* from then on, a name that ends in "a" takes in all */
};

/* A branch is shown with its target, so each instruction goes to its offset, with NOPs between. */
static bool lay_out(int file, const gp_sass *instructions, size_t count)
{
    static const uint64_t nop[] = {0x7918, UINT64_C(0xfc00000000000)};
    size_t size = GP_MIN((size_t)instructions[count - 1].offset + sizeof nop, MOST_CODE_BYTES);
    char *code = malloc(size);

    for (size_t at = 0; code && at + sizeof nop <= size; at += sizeof nop)
        memcpy(code + at, nop, sizeof nop);
    for (size_t i = 0; code && i < count; i++) {
        if (instructions[i].offset <= size - sizeof nop)
            memcpy(code + instructions[i].offset, instructions[i].code, sizeof nop);
    }

    bool is_written = code && pwrite(file, code, size, 0) == (ssize_t)size;
    free(code);
    return is_written;
}

/* A line has the offset in a comment, and then the instruction up to a semicolon. */
static void read_listing(const gp_child *child, gp_sass *next, const gp_sass *end, gp_arena *arena)
{
    char *line = NULL;
    size_t size = 0;

    while (gp_child_read_line(child, &line, &size)) {
        char *text = line + strspn(line, " \t");
        unsigned long offset = gp_starts_with(text, "/*") ? strtoul(text + 2, &text, 16) : 0;

        if (!gp_starts_with(text, "*/"))
            continue;
        text += 2 + strspn(text + 2, " ");

        size_t length = strcspn(text, ";");
        while (length && text[length - 1] == ' ')
            length--;
        for (; next < end && next->offset <= offset; next++) {
            const char *copy = next->offset == offset ? gp_arena_copy(arena, text, length) : NULL;
            next->text = copy ? copy : next->text;
        }
    }
    free(line);
}

void gp_nvdisasm_run(const char *program, int architecture, gp_sass *instructions, size_t count,
                     gp_arena *arena)
{
    char name[16];
    const char *arguments[] = {program, "--binary", name, "/dev/stdin", NULL};
    int file = count ? memfd_create("gpuprof", MFD_CLOEXEC) : -1;
    gp_child child;

    if (file < 0)
        return;
    snprintf(name, sizeof name, "SM%d%s", architecture,
             architecture >= FIRST_WITH_OWN_INSTRUCTIONS ? "a" : "");
    if (lay_out(file, instructions, count) &&
        gp_child_start(&child, (char *const *)arguments, file)) {
        read_listing(&child, instructions, instructions + count, arena);
        gp_child_finish(&child);
    }
    close(file);
}
