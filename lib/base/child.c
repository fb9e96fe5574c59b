#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void reap(pid_t id)
{
    while (waitpid(id, NULL, 0) < 0 && errno == EINTR)
        continue;
}

bool gp_child_start(gp_child *child, char *const *arguments, int input)
{
    posix_spawn_file_actions_t actions;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    posix_spawn_file_actions_init(&actions);
    if (input >= 0)
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    bool has_started =
        posix_spawnp(&child->id, arguments[0], &actions, NULL, arguments, (char *[]){NULL}) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    child->output = has_started ? fdopen(ends[0], "r") : NULL;
    if (!child->output)
        close(ends[0]);
    if (has_started && !child->output)
        reap(child->id);
    return child->output != NULL;
}

/* A signal of the program's may interrupt the reading. */
bool gp_child_read_line(const gp_child *child, char **line, size_t *size)
{
    while (getline(line, size, child->output) < 0) {
        if (feof(child->output) || errno != EINTR)
            return false;
        clearerr(child->output);
    }
    (*line)[strcspn(*line, "\n")] = '\0';
    return true;
}

void gp_child_finish(const gp_child *child)
{
    fclose(child->output);
    reap(child->id);
}
