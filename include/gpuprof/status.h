/* Status codes, error messages and the version. */
#ifndef GPUPROF_STATUS_H
#define GPUPROF_STATUS_H

#include <gpuprof/finding.h>

/* The version of these headers. The library that is loaded may be newer. Since 1.1. */
#define GPUPROF_VERSION_MAJOR 1
#define GPUPROF_VERSION_MINOR 1
#define GPUPROF_VERSION_PATCH 0
#define GPUPROF_VERSION_STRING "1.1.0"

/*
 * major * 10000 + minor * 100 + patch, as in `#if GPUPROF_VERSION_NUMBER >= 10100`. That also works
 * with the headers of 1.0, since #if takes a name that is not defined for 0. Since 1.1.
 */
#define GPUPROF_VERSION_NUMBER 10100

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers never change. */
typedef enum gpuprof_status {
    GPUPROF_OK = 0,
    GPUPROF_ERROR_INVALID_ARGUMENT = 1, /* a bad pointer, option, value, pattern or metric name */
    GPUPROF_ERROR_INVALID_STATE = 2,    /* the call is out of order, such as stop before start */
    GPUPROF_ERROR_OUT_OF_MEMORY = 3,
    GPUPROF_ERROR_NOT_FOUND = 4,   /* the object has no such row or metric */
    GPUPROF_ERROR_UNAVAILABLE = 5, /* the machine cannot do it; gpuprof_error_cause() says why */
    GPUPROF_ERROR_IO = 6,          /* a file could not be read or written */
    GPUPROF_ERROR_BAD_REPORT = 7,  /* the data is not a report that this version can read */
    GPUPROF_ERROR_CANCELLED = 8    /* a function of the caller's asked to end */
} gpuprof_status;

/* A lower-case name, such as "invalid_argument"; "unknown" for other numbers. Never NULL. */
const char *gpuprof_status_name(gpuprof_status status);

/*
 * What went wrong in the last call that failed on this thread, and how to fix it. Never NULL.
 * Valid until this thread's next call into the library.
 */
const char *gpuprof_error_message(void);

/* The cause of that failure, or GPUPROF_CAUSE_NONE when no finding explains it. */
gpuprof_cause gpuprof_error_cause(void);

/* The version of the library that is loaded, as "major.minor.patch". */
const char *gpuprof_version(void);

/*
 * Adds a folder to search for CUPTI, before conda and the toolkit: the one that holds the library,
 * or a Python site-packages folder with NVIDIA's wheel. A copy that is already loaded always wins.
 */
gpuprof_status gpuprof_library_path_add(const char *folder);

/*
 * Makes a name safe to print, as the table and error messages do. Control characters, line breaks
 * and changes of writing direction are spelt out, as \x1b or \u202e, and bytes that are not UTF-8
 * become U+FFFD. Free *escaped with gpuprof_string_free(). Since 1.1.
 */
gpuprof_status gpuprof_string_escape(const char *string, char **escaped);

/* Frees a string that the library has handed over, as the _format functions do. */
void gpuprof_string_free(char *string);

#ifdef __cplusplus
}
#endif

#endif
