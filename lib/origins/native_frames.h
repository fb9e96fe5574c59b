/* Which native frames are the program's own, and which those of CUDA or of a framework. */
#ifndef GP_ORIGINS_NATIVE_FRAMES_H
#define GP_ORIGINS_NATIVE_FRAMES_H

#include <stdbool.h>
#include <stddef.h>

/* By the path of an executable or a library. */
bool gp_is_frameworks_object(const char *path);

/* For what was compiled into the program. `symbol` may be mangled, and `file` may be NULL. */
bool gp_is_frameworks_function(const char *symbol, const char *file);

/* As gp_function_name(), for a name of the debug information too. */
const char *gp_native_function_name(const char *symbol, const char *demangled, size_t *length);

/*
 * For each kernel, nvcc makes two host functions. <<<...>>> calls the kernel stub, which has the
 * kernel's name, and that calls the device stub. A template's device stub takes two frames.
 *
 * Returns the name of the device stub that a frame belongs to, or NULL if it belongs to none.
 * Frames are asked about innermost first: `called_stub` is the answer for the one before, or NULL.
 */
const char *gp_device_stub_name(const char *symbol, const char *file, const char *called_stub);

/* `device_stub` is the device stub that the frame calls, and `kernel` the launch's symbol. Either
 * may be NULL. */
bool gp_is_kernel_stub(const char *symbol, const char *device_stub, const char *kernel);

#endif
