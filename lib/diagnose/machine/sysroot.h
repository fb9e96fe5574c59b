/* Reading /proc and /dev, below $GPUPROF_SYSROOT if that is set. */
#ifndef GP_DIAGNOSE_MACHINE_SYSROOT_H
#define GP_DIAGNOSE_MACHINE_SYSROOT_H

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>

/* As access(2), which also heeds the device list of a cgroup. */
bool gp_sysroot_allows(const char *path, int mode);

/* Reads the start of a file as a string, less a final newline. It is empty if that fails. */
bool gp_sysroot_read(const char *path, char *contents, size_t size);

/* Whether a line of the file holds `part`. */
bool gp_sysroot_mentions(const char *path, const char *part);

/* As opendir(3). */
DIR *gp_sysroot_list(const char *path);

/* What follows "name:" at the start of a line of `contents`, or NULL. */
const char *gp_sysroot_field(const char *contents, const char *name);

#endif
