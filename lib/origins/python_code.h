/* The file, function and line of a place in a Python code object. */
#ifndef GP_ORIGINS_PYTHON_CODE_H
#define GP_ORIGINS_PYTHON_CODE_H

#include "model/call_path.h"
#include "origins/python_memory.h"

/* One frame, as far as it shows without reading any string or table. */
typedef struct gp_python_position {
    const char *code;
    const char *file;
    const char *line_table;
    uintptr_t instruction;
    uintptr_t version; /* from 3.12 on, no other code object has had it; 0 before */
} gp_python_position;

/* Leaves the line 0 if the frame is not one to show. */
void gp_python_describe(const gp_python_reader *reader, const gp_python_position *at,
                        gp_frame *frame);

/* Tells a code object without a version from another that had the same addresses before it. */
uint64_t gp_python_hash_code(const gp_python_reader *reader, const gp_python_position *at);

#endif
