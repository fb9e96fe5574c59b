/*
 * Other copies of this library in the process, such as one that an extension module bundles.
 *
 * Each copy keeps all ranges for itself, so that any may capture. When one is loaded it meets the
 * earlier ones, and from then on each repeats the program's range calls to the others.
 */
#ifndef GP_RANGES_COPIES_H
#define GP_RANGES_COPIES_H

#include "base/text.h"
#include "ranges/ranges.h"

/* Copies of different releases share this and gp_domain, so fields may only be appended. */
typedef struct gp_copy {
    uint64_t size;
    const void *dynamic_section; /* identifies the copy among the loaded objects */
    atomic_uint *nvtx_flags;     /* of nvtx_switch.h */
    gpuprof_status (*push)(const gp_domain *domain, const char *name, size_t length);
    bool (*pop)(const gp_domain *domain);
    gpuprof_status (*open)(const gp_domain *domain, const char *name, size_t length, uint64_t id);
    bool (*close)(const gp_domain *domain, uint64_t id);
    void (*visit)(gp_range_visitor *visitor, void *data);
} gp_copy;

/*
 * Exported, so that a copy loaded later can register itself. Returns this copy, or NULL if its list
 * of copies is full.
 */
const gp_copy *GpuprofMeetCopy(const gp_copy *newer);

/* How many other copies this one has met. */
extern __attribute__((visibility("hidden"))) atomic_size_t gp_other_copies;

/* The slow paths of gp_copies_push() and gp_copies_pop(). */
gpuprof_status gp_copies_push_in_all(const gp_domain *domain, const char *name, size_t length);
bool gp_copies_pop_in_all(const gp_domain *domain);

/* These four do what their namesakes in ranges.h do, in every copy. */
static inline gpuprof_status gp_copies_push(const gp_domain *domain, const char *name,
                                            size_t length)
{
    if (atomic_load_explicit(&gp_other_copies, memory_order_relaxed))
        return gp_copies_push_in_all(domain, name, length);
    return gp_range_push(domain, name, length);
}

static inline bool gp_copies_pop(const gp_domain *domain)
{
    if (atomic_load_explicit(&gp_other_copies, memory_order_relaxed))
        return gp_copies_pop_in_all(domain);
    return gp_range_pop(domain);
}

/* On success, sets *id to a number that no copy will give again. */
gpuprof_status gp_copies_open(const gp_domain *domain, const char *name, size_t length,
                              uint64_t *id);
bool gp_copies_close(const gp_domain *domain, uint64_t id);

/* Flags about NVTX that hold for the process, whichever copy sets them. */
void gp_copies_set_nvtx_flag(unsigned flag);
bool gp_copies_have_nvtx_flag(unsigned flag);

/* Whether a soname or a file's name is this library's. Bundlers add a hash: libgpuprof-1a2b.so.1 */
bool gp_names_a_copy(const char *file_name);

/* Adds the paths of the loaded copies that share no ranges with this one, as those of 1.0. */
void gp_copies_list_unmet(gp_text *paths);

#endif
