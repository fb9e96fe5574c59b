/* Opens the driver and CUPTI, and fills the table of api.h. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/utf8.h"
#include "cuda/api.h"
#include "cuda/search.h"

gp_api gp_cuda;

typedef struct entry {
    const char *name;
    size_t offset;
} entry;

#define ENTRY(name) {#name, offsetof(gp_api, name)},
static const entry driver_entries[] = {GP_DRIVER_FUNCTIONS(ENTRY) ENTRY(cuCtxCreate_v2)
                                           ENTRY(cuStreamGetCaptureInfo_v2)};
static const entry newer_driver_entries[] = {GP_NEWER_DRIVER_FUNCTIONS(ENTRY)};
static const entry tracing_entries[] = {GP_TRACING_FUNCTIONS(ENTRY)};
static const entry counting_entries[] = {GP_COUNTING_FUNCTIONS(ENTRY) ENTRY(cuptiSubscribe_v2)};
#undef ENTRY

typedef struct library {
    atomic_bool opened; /* `path` and `version` are set */
    atomic_bool usable;
    char path[PATH_MAX];
    int version;
    gp_cuda_error refusal; /* why the library is not usable, though it is open */
} library;

static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;
static library driver;
static library cupti;
static gp_cuda_error nvperf_error;

bool gp_check(gp_cuda_error *error, gp_attempt attempt, const char *call, int code)
{
    if (code != 0)
        *error = (gp_cuda_error){.attempt = attempt, .call = call, .code = code, .device = -1};
    return code == 0;
}

static void add_detail(gp_cuda_error *error, const char *line)
{
    size_t used = strlen(error->detail);

    if (used && used + 1 < sizeof error->detail)
        error->detail[used++] = '\n';
    gp_utf8_copy_visible(error->detail + used, sizeof error->detail - used, line);
}

/* Returns the name of a function that the library lacks, or NULL. */
static const char *resolve(void *handle, const entry *entries, size_t count)
{
    const char *missing = NULL;

    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(handle, entries[i].name);
        memcpy((char *)&gp_cuda + entries[i].offset, (void *)&function, sizeof function);
        if (!function)
            missing = entries[i].name;
    }
    return missing;
}

static void find_path(void *handle, library *opened)
{
    struct link_map *map;

    if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 && !realpath(map->l_name, opened->path))
        snprintf(opened->path, sizeof opened->path, "%s", map->l_name);
}

static void open_driver(gp_cuda_error *error)
{
    const char *chosen = secure_getenv("GPUPROF_LIBCUDA");
    void *handle = dlopen(chosen && *chosen ? chosen : "libcuda.so.1", RTLD_NOW);

    *error = (gp_cuda_error){.attempt = GP_ATTEMPT_LOAD_DRIVER, .call = "dlopen", .device = -1};
    if (!handle) {
        add_detail(error, dlerror());
        return;
    }

    const char *missing = resolve(handle, driver_entries, GP_COUNT_OF(driver_entries));
    resolve(handle, newer_driver_entries, GP_COUNT_OF(newer_driver_entries));
    if (!gp_cuda.cuDriverGetVersion || gp_cuda.cuDriverGetVersion(&driver.version) != CUDA_SUCCESS)
        driver.version = 0;
    find_path(handle, &driver);
    if (missing) {
        driver.refusal = *error;
        snprintf(driver.refusal.detail, sizeof driver.refusal.detail,
                 "%.1024s has no %s: it is older than CUDA 12", driver.path, missing);
    }
    driver.usable = !missing;
    driver.opened = true;
}

static bool has_soname(const void *handle, const char *soname)
{
    void *named = dlopen(soname, RTLD_NOW | RTLD_NOLOAD);

    if (named)
        dlclose(named);
    return named == handle;
}

static int cuda_version_of(const void *handle, uint32_t api_version)
{
    static const int minors_of_12[] = {0, 0, 2, 3, 4, 5, 6, 7, 8, 9};
    enum {
        FIRST_OF_12 = 18 /* CUPTI 11.8 has this API version too */
    };

    if (api_version >= 130000)
        return (int)(api_version / 10000 * 1000 + api_version / 100 % 100 * 10);
    if (api_version < FIRST_OF_12)
        return 11000;
    if (api_version == FIRST_OF_12 && !has_soname(handle, "libcupti.so.12"))
        return 11080;
    return 12000 +
           10 * minors_of_12[GP_MIN(api_version - FIRST_OF_12, GP_COUNT_OF(minors_of_12) - 1)];
}

/* CUPTI opens this library by its bare name, and would take one of another version silently. */
static void open_nvperf(void)
{
    char path[PATH_MAX + 32];
    int folder_length = (int)(strrchr(cupti.path, '/') - cupti.path);

    snprintf(path, sizeof path, "%.*s/libnvperf_host.so", folder_length, cupti.path);
    if (dlopen(path, RTLD_NOW))
        return;

    gp_cuda_error error = {.attempt = GP_ATTEMPT_LOAD_NVPERF, .call = "dlopen", .device = -1};
    add_detail(&error, dlerror());
    nvperf_error = error;
}

static void adopt_cupti(void *handle)
{
    const char *missing = resolve(handle, tracing_entries, GP_COUNT_OF(tracing_entries));
    uint32_t api_version;

    resolve(handle, counting_entries, GP_COUNT_OF(counting_entries));
    find_path(handle, &cupti);
    if (gp_cuda.cuptiGetVersion && gp_cuda.cuptiGetVersion(&api_version) == CUPTI_SUCCESS)
        cupti.version = cuda_version_of(handle, api_version);

    /* Older records have another layout. */
    if (cupti.version < 12000)
        missing = "cuptiActivityGetNextRecord";
    if (missing)
        gp_check(&cupti.refusal, GP_ATTEMPT_TRACE, missing, GP_CUPTI_TOO_OLD);
    else if (strchr(cupti.path, '/'))
        open_nvperf();
    cupti.usable = !missing;
    cupti.opened = true;
}

static void try_cupti(const char *path, gp_cuda_error *error)
{
    void *handle = dlopen(path, RTLD_NOW);

    if (!handle) {
        add_detail(error, dlerror());
    } else if (!driver.version && dlsym(handle, "cuptiActivityGetStructSize")) {
        /* Only 13.2 and later have that function, and without a driver they crash in every call. */
        char line[PATH_MAX + 64];
        snprintf(line, sizeof line, "%s: this CUPTI (13.2 or later) needs a driver", path);
        add_detail(error, line);
        dlclose(handle);
    } else {
        adopt_cupti(handle);
    }
}

static void open_cupti(gp_cuda_error *error)
{
    const char *chosen = secure_getenv("GPUPROF_LIBCUPTI");
    gp_words paths = {0};

    if (!driver.opened)
        open_driver(error);
    *error = (gp_cuda_error){.attempt = GP_ATTEMPT_LOAD_CUPTI, .call = "dlopen", .device = -1};
    if (chosen && *chosen ? gp_words_add(&paths, chosen)
                          : gp_search_cupti(driver.version / 1000, &paths)) {
        for (size_t i = 0; !cupti.opened && i < paths.count; i++)
            try_cupti(paths.items[i], error);
    } else {
        error->attempt = GP_ATTEMPT_ALLOCATE;
    }
    gp_words_clear(&paths);
}

static bool load(library *wanted, void (*open)(gp_cuda_error *), gp_cuda_error *error)
{
    if (wanted->usable)
        return true;

    gp_cuda_error failure = {0};
    pthread_mutex_lock(&load_lock);
    if (!wanted->opened)
        open(&failure);
    bool usable = wanted->usable;
    if (!usable)
        *error = wanted->opened ? wanted->refusal : failure;
    pthread_mutex_unlock(&load_lock);
    return usable;
}

bool gp_driver_load(gp_cuda_error *error)
{
    return load(&driver, open_driver, error);
}

bool gp_cupti_load(gp_cuda_error *error)
{
    return load(&cupti, open_cupti, error);
}

bool gp_cupti_load_counters(gp_cuda_error *error)
{
    if (!gp_cupti_load(error))
        return false;
    if (!gp_cuda.cuptiRangeProfilerEnable)
        return gp_check(error, GP_ATTEMPT_COUNT, "cuptiRangeProfilerEnable", GP_CUPTI_TOO_OLD);
    if (nvperf_error.attempt != GP_ATTEMPT_NONE)
        *error = nvperf_error;
    return nvperf_error.attempt == GP_ATTEMPT_NONE;
}

static gp_library describe(const library *which)
{
    return which->opened ? (gp_library){which->path, which->version} : (gp_library){0};
}

gp_library gp_driver_library(void)
{
    return describe(&driver);
}

gp_library gp_cupti_library(void)
{
    return describe(&cupti);
}

bool gp_driver_init(gp_cuda_error *error)
{
    return gp_driver_load(error) && GP_CALL(error, GP_ATTEMPT_USE_DRIVER, cuInit, 0);
}

bool gp_driver_is_initialized(void)
{
    int count;

    return driver.usable && gp_cuda.cuDeviceGetCount(&count) == CUDA_SUCCESS;
}

const char *gp_driver_error_name(int code)
{
    const char *name = NULL;

    if (code == CUDA_ERROR_STUB_LIBRARY)
        return "CUDA_ERROR_STUB_LIBRARY";
    if (driver.usable)
        gp_cuda.cuGetErrorName((CUresult)code, &name);
    return name ? name : "an unknown error";
}

const char *gp_cupti_error_name(int code)
{
    const char *name = NULL;

    if (cupti.usable && code >= 0)
        gp_cuda.cuptiGetResultString((CUptiResult)code, &name);
    return name ? name : "an unknown error";
}
