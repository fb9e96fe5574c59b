#include "origins/native_frames.h"

#include "base/array.h"
#include "base/spelling.h"
#include "model/demangle.h"

/* The beginnings of file names. */
static const char *const objects[] = {
    "libgpuprof",  "libcuda.",       "libcudart",    "libcupti",    "libcudnn",
    "libcublas",   "libcufft",       "libcurand",    "libcusolver", "libcusparse",
    "libcutensor", "libnccl",        "libnvidia-",   "libnvinfer",  "libnvjpeg",
    "libnvshmem",  "libnvrtc",       "libnvJitLink", "libnvperf",   "libnvcuvid",
    "libtorch.",   "libtorch_",      "libc10",       "libstdc++",   "libc++",
    "libgcc_s",    "libgomp",        "libc.so",      "libc-2",      "libpthread",
    "ld-",         "libffi",         "libpython",    "_ctypes",     "libjax",
    "xla_cuda",    "libonnxruntime",
};

/* Outermost namespaces, as they are mangled. */
static const char *const namespaces[] = {
    "St", "Sa", "Ss", "9__gnu_cxx", "2at", "3c10", "5torch", "6thrust", "3cub", "4cuda", "7cutlass",
};

/* The beginnings of C names. */
static const char *const functions[] = {
    "__cuda",     "libcudart_static", "cudaLaunch", "cudaMem",    "cudaMalloc",
    "cudaFree",   "cudaHost",         "cudaGraph",  "cudaStream", "cudaEvent",
    "cudaDevice", "_start",           "__libc_",
};

/* Parts of the paths of headers, whose inline functions have the program's addresses. */
static const char *const headers[] = {
    "/include/c++/", "/include/ATen/", "/include/torch/", "/include/c10/", "/include/thrust/",
    "/include/cub/", "/include/cccl/", "/include/crt/",   "/cuda_runtime",
};

#define ANY(table, test, string) any(table, GP_COUNT_OF(table), test, string)

static bool any(const char *const *table, size_t count, bool (*test)(const char *, const char *),
                const char *string)
{
    for (size_t i = 0; i < count; i++) {
        if (test(string, table[i]))
            return true;
    }
    return false;
}

static bool contains(const char *string, const char *part)
{
    return strstr(string, part) != NULL;
}

/* So are Python's extension modules: their callers have lines of Python. */
bool gp_is_frameworks_object(const char *path)
{
    return ANY(objects, gp_starts_with, basename(path)) || contains(path, "-packages/") ||
           contains(path, "/lib-dynload/");
}

bool gp_is_frameworks_function(const char *symbol, const char *file)
{
    size_t length;

    /* After "_Z" come the marks of a local name and of a nested one, and any qualifiers. */
    if (gp_starts_with(symbol, "_Z") &&
        ANY(namespaces, gp_starts_with, symbol + 2 + strspn(symbol + 2, "ZNKRO")))
        return true;
    return ANY(functions, gp_starts_with, gp_function_name(symbol, NULL, &length)) ||
           gp_is_device_stub(symbol, file) || (file && ANY(headers, contains, file));
}

const char *gp_native_function_name(const char *symbol, const char *demangled, size_t *length)
{
    const char *name = gp_function_name(symbol, demangled, length);

    /* Debug information has no mangled name for a static template, but "fill<float>". */
    if (!gp_starts_with(symbol, "_Z") && !gp_starts_with(symbol, "operator"))
        *length = strcspn(name, "<");
    return name;
}

bool gp_is_device_stub(const char *symbol, const char *file)
{
    return contains(symbol, "__device_stub_") || (file && gp_ends_with(file, ".stub.c"));
}

/*
 * A function of the program's may have the kernel's name too, but not its whole symbol. Only that
 * of a static kernel can be spelt differently on the host. A call that loads the kernel comes
 * without its symbol, but the device stub is named after it.
 */
bool gp_is_kernel_stub(const char *symbol, const char *device_stub, const char *kernel)
{
    size_t length;
    const char *name = gp_native_function_name(symbol, NULL, &length);

    if (!kernel)
        return device_stub && memmem(device_stub, strlen(device_stub), name, length);

    size_t kernel_length;
    const char *kernel_name = gp_function_name(kernel, NULL, &kernel_length);
    bool is_static = !gp_starts_with(symbol, "_Z") || gp_starts_with(symbol, "_ZL") ||
                     contains(symbol, "_GLOBAL__N");

    return strcmp(symbol, kernel) == 0 || (device_stub && is_static && length == kernel_length &&
                                           memcmp(name, kernel_name, length) == 0);
}
