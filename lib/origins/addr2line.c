/* Source lines through the addr2line of binutils. */
#include <inttypes.h>

#include "base/array.h"
#include "base/child.h"
#include "base/spelling.h"
#include "origins/source_lines.h"

enum {
    MOST_ADDRESSES = 4096, /* for one run */
    OPTIONS = 3,
};

typedef struct command {
    char *arguments[OPTIONS + MOST_ADDRESSES + 1];
    char numbers[MOST_ADDRESSES][20];
} command;

/* Each address is followed by pairs of lines: a function, and "file:12" or "??:0". */
static void read_output(const gp_child *child, size_t first, size_t end, gp_line_visitor *visit,
                        void *data)
{
    char *function = NULL;
    char *place = NULL;
    size_t function_size = 0;
    size_t place_size = 0;

    for (size_t next = first; gp_child_read_line(child, &function, &function_size);) {
        if (gp_starts_with(function, "0x")) {
            next++;
            continue;
        }

        char *colon = gp_child_read_line(child, &place, &place_size) ? strrchr(place, ':') : NULL;
        if (!colon || next == first || next > end)
            break;
        *colon = '\0';

        uint32_t line = (uint32_t)strtoul(colon + 1, NULL, 10);
        if (line)
            visit(data,
                  &(gp_source_line){next - 1, *function == '?' ? NULL : function, place, line});
    }
    free(function);
    free(place);
}

bool gp_addr2line_read_lines(const char *path, const uintptr_t *addresses, size_t count,
                             gp_line_visitor *visit, void *data)
{
    command *run = malloc(sizeof *run);
    bool works = run != NULL;

    for (size_t first = 0; works && first < count; first += MOST_ADDRESSES) {
        size_t length = GP_MIN(count - first, MOST_ADDRESSES);
        gp_child child;

        run->arguments[0] = (char *)"addr2line";
        run->arguments[1] =
            (char *)"-afie"; /* with addresses, functions and inlining, in this file */
        run->arguments[2] = (char *)path;
        for (size_t i = 0; i < length; i++) {
            snprintf(run->numbers[i], sizeof run->numbers[i], "%" PRIxPTR, addresses[first + i]);
            run->arguments[OPTIONS + i] = run->numbers[i];
        }
        run->arguments[OPTIONS + length] = NULL;

        works = gp_child_start(&child, run->arguments, -1);
        if (!works)
            break;
        read_output(&child, first, first + length, visit, data);
        gp_child_finish(&child);
    }
    free(run);
    return works;
}
