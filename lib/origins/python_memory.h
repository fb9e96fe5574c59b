/* Reads the members of Python's objects, which another thread may be freeing. */
#ifndef GP_ORIGINS_PYTHON_MEMORY_H
#define GP_ORIGINS_PYTHON_MEMORY_H

#include <string.h>
#include <unistd.h>

#include "origins/python.h"

enum {
    GP_PY_HEAD_BYTES = 144, /* of a frame or a code object: all that we read of it */
    GP_PY_TAG_BITS = 3,     /* from 3.14 on, references have flags there */
};

typedef struct gp_python_reader {
    const gp_python_layout *layout;

    /*
     * -1 to follow pointers, which is safe on the calling thread: its frames cannot change while it
     * is in our code. Another thread's can at any moment, and need gp_proc_open_memory().
     */
    int memory;
} gp_python_reader;

/* Gives `size` bytes at an address, in `copy` if need be. NULL if they cannot be read. */
static inline const char *gp_python_view(const gp_python_reader *reader, const char *address,
                                         size_t size, void *copy)
{
    if (reader->memory < 0 || !address)
        return address;
    return pread(reader->memory, copy, size, (off_t)(uintptr_t)address) == (ssize_t)size ? copy
                                                                                         : NULL;
}

static inline uintptr_t gp_word_at(const char *bytes, size_t offset)
{
    uintptr_t word;

    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static inline char *gp_python_pointer_at(const char *bytes, size_t offset)
{
    return (char *)(gp_word_at(bytes, offset) &
                    ~(uintptr_t)GP_PY_TAG_BITS); /* NOLINT(*-no-int-to-ptr) */
}

static inline int32_t gp_int_at(const char *bytes, size_t offset)
{
    int32_t number;

    memcpy(&number, bytes + offset, sizeof number);
    return number;
}

static inline const char *gp_python_follow(const gp_python_reader *reader, const char *object,
                                           size_t offset)
{
    char copy[sizeof(void *)];
    const char *bytes = object ? gp_python_view(reader, object + offset, sizeof copy, copy) : NULL;

    return bytes ? gp_python_pointer_at(bytes, 0) : NULL;
}

#endif
