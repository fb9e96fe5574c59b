#include "ranges/copies.h"

#include <dlfcn.h>
#include <link.h>

#include "base/spelling.h"

enum {
    MAX_OTHERS = 63,
    ID_BITS = 48, /* the bits above are the copy's place in the order of loading */
};

static atomic_uint nvtx_flags;
static _Atomic uint64_t last_id;

static const gp_copy this_copy = {
    .size = sizeof this_copy,
    .dynamic_section = _DYNAMIC,
    .nvtx_flags = &nvtx_flags,
    .push = gp_range_push,
    .pop = gp_range_pop,
    .open = gp_range_open,
    .close = gp_range_close,
    .visit = gp_ranges_visit,
};

/* Only constructors add to it, and the dynamic linker runs one at a time. No copy is unloaded. */
static const gp_copy *others[MAX_OTHERS];
atomic_size_t gp_other_copies;

const gp_copy *GpuprofMeetCopy(const gp_copy *newer)
{
    if (gp_other_copies == MAX_OTHERS)
        return NULL;
    others[gp_other_copies] = newer;
    gp_other_copies++;
    return &this_copy;
}

gpuprof_status gp_copies_push_in_all(const gp_domain *domain, const char *name, size_t length)
{
    for (size_t i = 0; i < gp_other_copies; i++)
        (void)others[i]->push(domain, name, length);
    return gp_range_push(domain, name, length);
}

bool gp_copies_pop_in_all(const gp_domain *domain)
{
    bool was_open = gp_range_pop(domain);

    for (size_t i = 0; i < gp_other_copies; i++)
        was_open |= others[i]->pop(domain);
    return was_open;
}

gpuprof_status gp_copies_open(const gp_domain *domain, const char *name, size_t length,
                              uint64_t *id)
{
    uint64_t fresh = ++last_id;
    gpuprof_status status = gp_range_open(domain, name, length, fresh);

    /*
     * A range that this copy refuses still goes to the others: each counts its own dropped ranges.
     */
    for (size_t i = 0; i < gp_other_copies; i++)
        (void)others[i]->open(domain, name, length, fresh);
    if (status == GPUPROF_OK)
        *id = fresh;
    else
        gp_copies_close(domain, fresh);
    return status;
}

bool gp_copies_close(const gp_domain *domain, uint64_t id)
{
    bool was_open = gp_range_close(domain, id);

    for (size_t i = 0; i < gp_other_copies; i++)
        was_open |= others[i]->close(domain, id);
    return was_open;
}

void gp_copies_set_nvtx_flag(unsigned flag)
{
    nvtx_flags |= flag;
}

bool gp_copies_have_nvtx_flag(unsigned flag)
{
    unsigned flags = nvtx_flags;

    for (size_t i = 0; i < gp_other_copies; i++)
        flags |= *others[i]->nvtx_flags;
    return flags & flag;
}

static const char *address_in(const struct dl_phdr_info *object, ElfW(Addr) address)
{
    /* The dynamic linker has added the base to some addresses, and not to others. */
    address += address < object->dlpi_addr ? object->dlpi_addr : 0;
    return (const char *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* NULL unless the loaded object is a copy of libgpuprof. */
static const void *dynamic_section_of_copy(const struct dl_phdr_info *object)
{
    const ElfW(Dyn) *section = NULL;
    const char *strings = NULL;
    const ElfW(Dyn) *soname = NULL;

    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            section = (const void *)address_in(object, object->dlpi_phdr[i].p_vaddr);
    }
    for (const ElfW(Dyn) *entry = section; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = address_in(object, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_SONAME)
            soname = entry;
    }
    return strings && soname && gp_names_a_copy(strings + soname->d_un.d_val) ? section : NULL;
}

bool gp_names_a_copy(const char *file_name)
{
    if (!gp_starts_with(file_name, "libgpuprof"))
        return false;

    const char *rest = file_name + strlen("libgpuprof");
    if (*rest == '-')
        rest += strspn(rest, "-0123456789abcdef");
    return gp_starts_with(rest, ".so");
}

static int note_unmet(struct dl_phdr_info *object, size_t size, void *paths)
{
    const void *section = dynamic_section_of_copy(object);
    bool is_unmet = section && section != this_copy.dynamic_section;

    (void)size;
    for (size_t i = 0; i < gp_other_copies; i++)
        is_unmet &= section != others[i]->dynamic_section;
    if (is_unmet) {
        gp_text_separate(paths, ", ");
        gp_text_add(paths, object->dlpi_name);
    }
    return 0;
}

void gp_copies_list_unmet(gp_text *paths)
{
    dl_iterate_phdr(note_unmet, paths);
}

typedef struct earlier_copies {
    const char *paths[MAX_OTHERS];
    size_t count;
} earlier_copies;

/* Stops at this copy. */
static int note_earlier(struct dl_phdr_info *object, size_t size, void *data)
{
    earlier_copies *earlier = data;
    const void *section = dynamic_section_of_copy(object);

    (void)size;
    if (section == this_copy.dynamic_section)
        return 1;
    if (section && earlier->count < MAX_OTHERS)
        earlier->paths[earlier->count++] = object->dlpi_name;
    return 0;
}

typedef struct open_range {
    const gp_domain *domain;
    char *name;
    uint64_t id;
} open_range;

typedef GP_ARRAY(open_range) open_ranges;

static void note_open(void *data, const gp_domain *domain, const char *name, uint64_t id)
{
    char *copy = strdup(name);

    if (copy && !gp_array_push((open_ranges *)data, (open_range){domain, copy, id}))
        free(copy);
}

/*
 * Opens in this copy what is open in `older`. The ranges are listed first and opened afterwards:
 * holding the locks of both copies could deadlock with a fork, which takes them in its own order.
 */
static void adopt_open_ranges(const gp_copy *older)
{
    open_ranges ranges = {0};

    older->visit(note_open, &ranges);
    for (size_t i = 0; i < ranges.count; i++) {
        open_range range = ranges.items[i];

        if (range.id)
            (void)gp_range_open(range.domain, range.name, strlen(range.name), range.id);
        else
            (void)gp_range_push(range.domain, range.name, strlen(range.name));
        free(range.name);
    }
    gp_array_clear(&ranges);
}

__attribute__((constructor)) static void meet_earlier_copies(void)
{
    earlier_copies earlier = {0};

    if (!dl_iterate_phdr(note_earlier, &earlier))
        return;
    last_id = (uint64_t)earlier.count << ID_BITS;
    for (size_t i = 0; i < earlier.count; i++) {
        void *library = dlopen(earlier.paths[i], RTLD_LAZY | RTLD_NOLOAD);
        const gp_copy *(*meet)(const gp_copy *) = NULL;

        if (library)
            *(void **)&meet = dlsym(library, "GpuprofMeetCopy");
        if (!meet)
            (void)dlerror();

        const gp_copy *older = meet ? meet(&this_copy) : NULL;
        if (older && !gp_other_copies)
            adopt_open_ranges(older);
        if (older)
            GpuprofMeetCopy(older);
    }
}
