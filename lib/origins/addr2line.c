/* Source lines through the addr2line of binutils. It runs as a child process, without our
 * environment. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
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

/* Returns the child's output, or NULL. */
static FILE *start(char *const *arguments, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    bool has_started =
        posix_spawnp(child, arguments[0], &actions, NULL, arguments, (char *[]){NULL}) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    FILE *output = has_started ? fdopen(ends[0], "r") : NULL;
    if (!output)
        close(ends[0]);
    return output;
}

/* Without its end. A signal of the program's may interrupt the reading. */
static bool read_line(FILE *output, char **line, size_t *size)
{
    while (getline(line, size, output) < 0) {
        if (feof(output) || errno != EINTR)
            return false;
        clearerr(output);
    }
    (*line)[strcspn(*line, "\n")] = '\0';
    return true;
}

/* Each address is followed by pairs of lines: a function, and "file:12" or "??:0". */
static void read_output(FILE *output, size_t first, size_t end, gp_line_visitor *visit, void *data)
{
    char *function = NULL;
    char *place = NULL;
    size_t function_size = 0;
    size_t place_size = 0;

    for (size_t next = first; read_line(output, &function, &function_size);) {
        if (gp_starts_with(function, "0x")) {
            next++;
            continue;
        }

        char *colon = read_line(output, &place, &place_size) ? strrchr(place, ':') : NULL;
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
        pid_t child;

        run->arguments[0] = (char *)"addr2line";
        run->arguments[1] =
            (char *)"-afie"; /* with addresses, functions and inlining, in this file */
        run->arguments[2] = (char *)path;
        for (size_t i = 0; i < length; i++) {
            snprintf(run->numbers[i], sizeof run->numbers[i], "%" PRIxPTR, addresses[first + i]);
            run->arguments[OPTIONS + i] = run->numbers[i];
        }
        run->arguments[OPTIONS + length] = NULL;

        FILE *output = start(run->arguments, &child);
        works = output != NULL;
        if (!works)
            break;
        read_output(output, first, first + length, visit, data);
        fclose(output);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    free(run);
    return works;
}
