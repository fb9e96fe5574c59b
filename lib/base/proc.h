/* Reading the small text files of /proc and /sys. */
#ifndef GP_BASE_PROC_H
#define GP_BASE_PROC_H

#include <stddef.h>

/* Reads the start of a file as a string, and returns its length: 0 if the file cannot be read. */
size_t gp_proc_read(const char *path, char *text, size_t size);

/*
 * Opens this process's own memory, as a file whose offsets are addresses; or gives -1. Reading an
 * address that is not mapped then fails, where a pointer would crash. The caller closes it.
 */
int gp_proc_open_memory(void);

#endif
