/* Reading the small text files of /proc and /sys. */
#ifndef GP_BASE_PROC_H
#define GP_BASE_PROC_H

#include <stddef.h>

/* Reads the start of a file as a string, and returns its length: 0 if the file cannot be read. */
size_t gp_proc_read(const char *path, char *text, size_t size);

#endif
