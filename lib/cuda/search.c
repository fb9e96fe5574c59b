#include "cuda/search.h"

#include <glob.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include "base/spelling.h"
#include "base/text.h"

static const int majors[] = {13, 12};

/* Where a library lies below a site-packages folder, a conda environment or a toolkit. */
static const char *const subfolders[] = {
    "nvidia/cu13/lib",    "nvidia/cuda_cupti/lib", ".", "lib", "lib64",
    "extras/CUPTI/lib64", "targets/*-linux/lib",
};

static const char *const root_variables[] = {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"};
static const char *const toolkits[] = {"/usr/local/cuda", "/opt/cuda", "/usr/local/cuda-*"};

static pthread_mutex_t folders_lock = PTHREAD_MUTEX_INITIALIZER;
static gp_words folders;

bool gp_search_add_folder(const char *folder)
{
    pthread_mutex_lock(&folders_lock);
    bool added = gp_words_add_once(&folders, folder);
    pthread_mutex_unlock(&folders_lock);
    return added;
}

typedef struct mapped_copies {
    gp_words *paths;
    bool protons; /* Triton's Proton maps a copy of its own, which is often older */
} mapped_copies;

static int add_if_cupti(struct dl_phdr_info *object, size_t size, void *data)
{
    const mapped_copies *wanted = data;
    const char *slash = strrchr(object->dlpi_name, '/');

    (void)size;
    if (!slash || !(gp_starts_with(slash, "/libcupti.so") || gp_starts_with(slash, "/libcupti-")))
        return 0;
    if ((strstr(object->dlpi_name, "/triton/") != NULL) != wanted->protons)
        return 0;
    return !gp_words_add_once(wanted->paths, object->dlpi_name);
}

static bool add_mapped(gp_words *paths, bool protons)
{
    return dl_iterate_phdr(add_if_cupti, &(mapped_copies){paths, protons}) == 0;
}

static bool add_matches(gp_words *paths, const char *pattern)
{
    glob_t found;
    int result = glob(pattern, 0, NULL, &found);
    bool added = result != GLOB_NOSPACE;

    /* Backwards, so that the newest of several toolkits comes first. */
    for (size_t i = result == 0 ? found.gl_pathc : 0; added && i > 0; i--)
        added = gp_words_add_once(paths, found.gl_pathv[i - 1]);
    globfree(&found);
    return added;
}

static bool add_below(gp_words *paths, const char *root, bool root_is_pattern, int major)
{
    bool added = true;

    for (size_t i = 0; added && root && *root && i < GP_COUNT_OF(subfolders); i++) {
        gp_text pattern = {0};

        for (const char *at = root; *at; at++)
            gp_text_printf(&pattern, "%s%c", !root_is_pattern && strchr("*?[\\", *at) ? "\\" : "",
                           *at);
        gp_text_printf(&pattern, "/%s/libcupti.so.%d", subfolders[i], major);
        added = !pattern.failed && add_matches(paths, gp_text_string(&pattern));
        gp_text_clear(&pattern);
    }
    return added;
}

static bool add_from_folders(gp_words *paths, int major)
{
    bool added = true;

    pthread_mutex_lock(&folders_lock);
    for (size_t i = 0; added && i < folders.count; i++)
        added = add_below(paths, folders.items[i], false, major);
    pthread_mutex_unlock(&folders_lock);
    return added;
}

static bool add_from_system(gp_words *paths, int major)
{
    bool added = true;

    for (size_t i = 0; added && i < GP_COUNT_OF(root_variables); i++)
        added = add_below(paths, secure_getenv(root_variables[i]), false, major);
    for (size_t i = 0; added && i < GP_COUNT_OF(toolkits); i++)
        added = add_below(paths, toolkits[i], true, major);
    return added && gp_words_add_once(paths, major == 13 ? "libcupti.so.13" : "libcupti.so.12");
}

/* With `too_new`, adds the versions that the driver cannot run, so that the error can name one. */
static bool add_installed(gp_words *paths, int driver_major, bool too_new)
{
    bool (*const sources[])(gp_words *, int) = {add_from_folders, add_from_system};

    for (size_t source = 0; source < GP_COUNT_OF(sources); source++) {
        for (size_t i = 0; i < GP_COUNT_OF(majors); i++) {
            bool is_too_new = driver_major && majors[i] > driver_major;
            if (is_too_new == too_new && !sources[source](paths, majors[i]))
                return false;
        }
    }
    return true;
}

bool gp_search_cupti(int driver_major, gp_words *paths)
{
    /* Proton's copy comes first, since Proton cannot subscribe once another copy has. */
    return add_mapped(paths, true) && add_mapped(paths, false) &&
           add_installed(paths, driver_major, false) && add_installed(paths, driver_major, true);
}

/* Keeps the first that is found. */
static void try_nvdisasm(char **found, const char *root, const char *subfolder)
{
    gp_text path = {0};

    if (*found || !root || *root != '/')
        return;
    gp_text_printf(&path, "%s/%snvdisasm", root, subfolder);
    if (access(gp_text_string(&path), X_OK) == 0)
        *found = gp_text_take(&path);
    gp_text_clear(&path);
}

char *gp_search_nvdisasm(void)
{
    const char *chosen = secure_getenv("GPUPROF_NVDISASM");
    const char *path = secure_getenv("PATH");
    gp_words on_path = {0};
    char *found = NULL;

    if (chosen && *chosen)
        return access(chosen, X_OK) == 0 ? strdup(chosen) : NULL;
    if (path && gp_words_split(&on_path, path, ":")) {
        for (size_t i = 0; i < on_path.count; i++)
            try_nvdisasm(&found, on_path.items[i], "");
    }
    gp_words_clear(&on_path);
    for (size_t i = 0; i < GP_COUNT_OF(root_variables); i++)
        try_nvdisasm(&found, secure_getenv(root_variables[i]), "bin/");
    for (size_t i = 0; i < GP_COUNT_OF(toolkits); i++)
        try_nvdisasm(&found, toolkits[i], "bin/");

    pthread_mutex_lock(&folders_lock);
    for (size_t i = 0; i < folders.count; i++) {
        try_nvdisasm(&found, folders.items[i], "nvidia/cu13/bin/");
        try_nvdisasm(&found, folders.items[i], "triton/backends/nvidia/bin/");
    }
    pthread_mutex_unlock(&folders_lock);
    return found;
}
