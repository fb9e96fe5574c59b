/*
 * The process's Python interpreter: where its frames keep what we need, and the few functions of
 * its C API that we call. We do not link it, and read frames without the GIL.
 */
#ifndef GP_ORIGINS_PYTHON_H
#define GP_ORIGINS_PYTHON_H

#include <stdatomic.h>
#include <sys/types.h>

#include "base/library.h"
#include "base/text.h"

/* Offsets into CPython's structs, in a 64-bit build with the GIL and without debugging. */
typedef struct gp_python_layout {
    uint8_t minor; /* of version 3 */

    uint8_t thread_frame;
    int8_t c_frame; /* if not -1, the former leads to a struct that has the frame here */

    uint8_t frame_caller;
    uint8_t frame_code;
    uint8_t frame_instruction; /* an index before 3.11, and from then on a pointer */
    uint8_t frame_owner;       /* 0 if frames have none */
    uint16_t frame_locals;

    uint8_t code_first_line;
    uint8_t code_file;
    uint8_t code_name;
    uint8_t code_line_table;
    uint8_t code_instructions; /* 0 where the instruction is an index */
    uint8_t code_version;      /* 0 if code objects have none */

    uint8_t ascii_data; /* the characters of a string that is all ASCII, and of any other */
    uint8_t unicode_data;
} gp_python_layout;

/* The same in every version. */
enum {
    GP_PY_OBJECT_TYPE = 8,
    GP_PY_OBJECT_LENGTH = 16,
    GP_PY_TYPE_NAME = 24,
    GP_PY_BYTES_DATA = 32,
    GP_PY_STRING_STATE = 32,
};

typedef struct gp_python_api {
    void *(*PyGILState_GetThisThreadState)(void);
    int (*Py_IsInitialized)(void);
    const void *PyCode_Type;
    gp_object interpreter;

    /* The first gives the GIL, which the rest need. */
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int);
    void *(*PyErr_Occurred)(void);
    void (*PyErr_Clear)(void);
    void *(*PyObject_GetAttrString)(void *, const char *);
    int (*PyDict_Next)(void *, ssize_t *, void **, void **);
    const char *(*PyUnicode_AsUTF8)(void *);
    void (*Py_DecRef)(void *);
} gp_python_api;

/* `gp_python` is filled before the layout is set. That stays NULL unless frames can be read. */
extern __attribute__((visibility("hidden"))) gp_python_api gp_python;
extern __attribute__((visibility("hidden"))) const gp_python_layout *_Atomic gp_python_current;

/* As gpuprof_python_enable(). */
gpuprof_status gp_python_enable(uint32_t version, const char *file, uint32_t line);

/* The calling thread's PyThreadState, or NULL. At its end Python frees those of daemon threads. */
static inline void *gp_python_thread(void)
{
    return atomic_load_explicit(&gp_python_current, memory_order_acquire) &&
                   gp_python.Py_IsInitialized()
               ? gp_python.PyGILState_GetThisThreadState()
               : NULL;
}

/* The line of the instruction at a byte offset, or 0. The table need not be well-formed. */
uint32_t gp_python_find_line(int minor, const uint8_t *table, size_t size, int first_line,
                             int64_t offset);

#endif
