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
           gp_device_stub_name(symbol, file, NULL) || (file && ANY(headers, contains, file));
}

const char *gp_native_function_name(const char *symbol, const char *demangled, size_t *length)
{
    const char *name = gp_function_name(symbol, demangled, length);

    /* Debug information has no mangled name for a static template, but "fill<float>". */
    if (!gp_starts_with(symbol, "_Z") && !gp_starts_with(symbol, "operator"))
        *length = strcspn(name, "<");
    return name;
}

#define DEVICE_STUB "__device_stub_"

const char *gp_device_stub_name(const char *symbol, const char *file, const char *called_stub)
{
    if (contains(symbol, DEVICE_STUB))
        return symbol;
    if (!file || !gp_ends_with(file, ".stub.c"))
        return NULL;

    /* addr2line gives an inlined static function the name of the function that it lies in. */
    return called_stub ? called_stub : symbol;
}

static bool has_name_of(const char *symbol, const char *kernel)
{
    size_t length;
    size_t kernel_length;
    const char *name = gp_native_function_name(symbol, NULL, &length);
    const char *kernel_name = gp_function_name(kernel, NULL, &kernel_length);

    return length == kernel_length && memcmp(name, kernel_name, length) == 0;
}

/* A mangled name marks a static function with an "L" before the length of its name. */
static bool may_be_static(const char *symbol)
{
    size_t length;
    const char *at = gp_function_name(symbol, NULL, &length);

    while (at > symbol && at[-1] >= '0' && at[-1] <= '9')
        at--;
    return at == symbol || at[-1] == 'L' || contains(symbol, "_GLOBAL__N");
}

/*
 * A function of the program's may have the kernel's name too, but not its whole symbol. Only a
 * static stub can be spelt otherwise than its kernel, and nvcc 13 makes those of templates static.
 */
static bool is_stub_of(const char *symbol, const char *kernel, bool calls_device_stub)
{
    return strcmp(symbol, kernel) == 0 ||
           (calls_device_stub && may_be_static(symbol) && has_name_of(symbol, kernel));
}

/* A device stub's name ends with its kernel's symbol or, for a template, with its kernel's name. */
static char *kernel_of(const char *device_stub)
{
    size_t length;
    const char *name = gp_native_function_name(device_stub, NULL, &length);
    const char *mark = memmem(name, length, DEVICE_STUB, strlen(DEVICE_STUB));
    const char *kernel = mark ? mark + strlen(DEVICE_STUB) : NULL;

    return kernel ? strndup(kernel, (size_t)(name + length - kernel)) : NULL;
}

bool gp_is_kernel_stub(const char *symbol, const char *device_stub, const char *kernel)
{
    if (kernel)
        return is_stub_of(symbol, kernel, device_stub != NULL);

    /* A call that loads the kernel comes without its symbol. */
    char *loaded = device_stub ? kernel_of(device_stub) : NULL;
    bool is_stub = loaded && (gp_starts_with(loaded, "_Z") ? is_stub_of(symbol, loaded, true)
                                                           : has_name_of(symbol, loaded));

    free(loaded);
    return is_stub;
}
