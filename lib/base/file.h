/*
 * Writing a file so that the old one is replaced by a complete new one, or not at all. The new file
 * keeps the old one's mode, and a symbolic link keeps pointing to it. What cannot be replaced (a
 * device, a pipe, /dev/stdout) is written to directly.
 */
#ifndef GP_BASE_FILE_H
#define GP_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>

#include <gpuprof/status.h>

typedef struct gp_file {
    const char *path; /* as it was given */
    char *target;     /* the same, after its symbolic links */
    char *temporary;  /* beside the target; NULL when writing directly */
    int descriptor;
    int error; /* the first errno; once it is set, writes do nothing */
} gp_file;

/* `path` must outlive the file. After success, gp_file_finish() must follow. */
gpuprof_status gp_file_create(gp_file *file, const char *path);

/* A closed pipe or a limit on file size is an error like any other, and raises no signal. */
void gp_file_write(gp_file *file, const char *bytes, size_t length);

/* Puts the file in place, or discards it if `error` is set, and says which. */
gpuprof_status gp_file_finish(gp_file *file);

/*
 * Fails if gp_file_create() or gp_file_finish() would fail now, or the disk is full. It leaves
 * nothing behind, and opens no pipe or device, whose other end would notice.
 */
gpuprof_status gp_file_check(const char *path);

/* Whether it would be written to directly, so that a second save would add to the first. */
bool gp_file_is_stream(const char *path);

/* As strerror in the C locale. */
const char *gp_errno_text(int error);

#endif
