#include "base/library.h"

#include <link.h>

#include "base/array.h"
#include "base/map.h"

void *gp_library_open(const char *name, int flags)
{
    void *library = dlopen(name, flags);

    if (!library)
        dlerror();
    return library;
}

bool gp_library_find(void *library, const char *name, void *pointer)
{
    void *symbol = dlsym(library, name);

    if (!symbol)
        dlerror();
    memcpy(pointer, (const void *)&symbol, sizeof symbol);
    return symbol != NULL;
}

typedef struct search {
    uintptr_t address;
    const char *file_name; /* if not NULL, the address does not count */
    gp_object *found;
} search;

static int examine(struct dl_phdr_info *info, size_t size, void *data)
{
    const search *wanted = data;
    gp_object object = {info->dlpi_name, info->dlpi_addr,
                        UINTPTR_MAX,     0,
                        info->dlpi_phdr, info->dlpi_phnum * sizeof *info->dlpi_phdr};

    (void)size;
    for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum;
         each++) {
        if (each->p_type == PT_LOAD) {
            object.start = GP_MIN(object.start, object.base + each->p_vaddr);
            object.end = GP_MAX(object.end, object.base + each->p_vaddr + each->p_memsz);
        }
    }
    *wanted->found = object;
    if (wanted->file_name)
        return strcmp(basename(object.path), wanted->file_name) == 0;
    return object.start <= wanted->address && wanted->address < object.end;
}

bool gp_object_at(uintptr_t address, gp_object *object)
{
    return dl_iterate_phdr(examine, &(search){address, NULL, object});
}

bool gp_object_named(const char *file_name, gp_object *object)
{
    return dl_iterate_phdr(examine, &(search){0, file_name, object});
}

uint64_t gp_objects_identify(const uintptr_t *addresses, size_t count)
{
    gp_object object = {.end = 0};
    uint64_t hash = 0;

    for (size_t i = 0; i < count; i++) {
        if (object.start <= addresses[i] && addresses[i] < object.end)
            continue;
        if (gp_object_at(addresses[i], &object))
            hash = gp_hash(object.headers, object.header_bytes, gp_hash_string(object.path, hash));
    }
    return hash;
}

static int read_unloaded(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_subs;
    return 1;
}

uint64_t gp_objects_count_unloaded(void)
{
    uint64_t count = 0;

    dl_iterate_phdr(read_unloaded, &count);
    return count;
}
