/* The files that line tables name, as they are now. Each is read once. All zero is none. */
#ifndef GP_COLLECT_PC_SAMPLING_SOURCE_FILES_H
#define GP_COLLECT_PC_SAMPLING_SOURCE_FILES_H

#include "cubin/line_table.h"
#include "model/report.h"

typedef struct gp_source_file {
    const char *path; /* in the report's strings */
    bool is_library;  /* of the toolkit, the compiler or an installed package */

    bool has_been_tried;
    char *content; /* NULL if it cannot be read */
    uint64_t size;
    uint64_t modified_s;
    GP_ARRAY(struct gp_source_file_line) lines;
} gp_source_file;

typedef struct gp_source_files {
    GP_ARRAY(gp_source_file *) all;
    gp_map by_path;
} gp_source_files;

/* It does not read the file yet. NULL when out of memory. */
gp_source_file *gp_source_files_find(gp_source_files *files, const gp_line_file *named,
                                     gpuprof_report *report);

/*
 * Sets the file, line, text and file_changed of a row, and adds the lines around it to the report's
 * texts. False when out of memory.
 */
bool gp_source_file_describe(gp_source_file *file, const gp_line_file *named, uint32_t line,
                             gpuprof_report *report, gpuprof_source_line *row);

void gp_source_files_clear(gp_source_files *files);

#endif
