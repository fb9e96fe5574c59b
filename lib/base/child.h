/* Running a tool and reading what it prints. It gets none of our environment. */
#ifndef GP_BASE_CHILD_H
#define GP_BASE_CHILD_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct gp_child {
    FILE *output;
    pid_t id;
} gp_child;

/*
 * `input` is the descriptor to give it as stdin, or -1 to leave that as it is. After success,
 * gp_child_finish() must follow.
 */
bool gp_child_start(gp_child *child, char *const *arguments, int input);

/* As getline, without the line's end. */
bool gp_child_read_line(const gp_child *child, char **line, size_t *size);

void gp_child_finish(const gp_child *child);

#endif
