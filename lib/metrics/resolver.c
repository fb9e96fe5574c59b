#include "metrics/resolver.h"

#include "base/spelling.h"
#include "metrics/prefixes.h"

/* Has nearly every PerfWorks name, so it is asked first. */
#define USUAL_CHIP "GH100"

static void list_chips(gp_resolver *self)
{
    gp_name_list all = {0};
    gp_cuda_error ignored;

    self->has_listed = true;
    if (self->source == GP_NO_COUNTERS || !gp_catalog_chips(&all, &ignored))
        return;
    self->chips[self->chip_count++] = self->chip ? self->chip : USUAL_CHIP;
    for (size_t i = 0; !self->chip && i < all.count && self->chip_count < GP_MAX_CHIPS; i++) {
        if (strcmp(all.items[i], USUAL_CHIP) != 0)
            self->chips[self->chip_count++] = all.items[i];
    }
}

const gp_catalog *gp_resolver_catalog(gp_resolver *resolver, size_t index)
{
    gp_cuda_error ignored;

    if (!resolver->has_listed)
        list_chips(resolver);
    for (; resolver->tried <= index && resolver->tried < resolver->chip_count; resolver->tried++)
        gp_catalog_open(&resolver->catalogs[resolver->tried], resolver->chips[resolver->tried],
                        resolver->source == GP_SAMPLED_COUNTERS, &ignored);
    return index < resolver->chip_count && resolver->catalogs[0].object ? &resolver->catalogs[index]
                                                                        : NULL;
}

bool gp_resolver_add(gp_resolver *resolver, const gp_catalog *catalog, const char *name)
{
    uint64_t key = gp_hash_string(name, 0);
    gp_properties properties;
    gpuprof_metric metric;

    if (gp_map_find(&resolver->known, key) || !gp_catalog_find(catalog, name, &properties))
        return true;
    if (!gp_perfworks_metric(name, resolver->strings, &metric))
        return false;

    /* With its capitals it needs no search of the bases, whose list a caller may be reading. */
    metric.name = gp_strings_intern(resolver->strings, name);
    return metric.name &&
           gp_perfworks_describe(catalog, resolver->strings, &metric) == GPUPROF_OK &&
           gp_array_push(&resolver->metrics, metric) && gp_map_insert(&resolver->known, key);
}

static gpuprof_status complete(gp_resolver *self, const gp_catalog *catalog, const char *name)
{
    gp_words names = {0};
    bool added = gp_perfworks_complete(catalog, name, &names);

    for (size_t i = 0; added && i < names.count; i++)
        added = gp_resolver_add(self, catalog, names.items[i]);
    gp_words_clear(&names);
    if (!added)
        return gp_out_of_memory();
    return self->metrics.count ? GPUPROF_OK : GPUPROF_ERROR_NOT_FOUND;
}

static gpuprof_status resolve_name(gp_resolver *self, const char *name, gp_cuda_error *error)
{
    const gp_catalog *first = gp_resolver_catalog(self, 0);
    gpuprof_status status = first ? GPUPROF_ERROR_NOT_FOUND : GPUPROF_OK;
    const gp_catalog *catalog;
    gpuprof_metric metric;

    if (!gp_perfworks_metric(name, self->strings, &metric))
        return gp_out_of_memory();
    for (size_t i = 0;
         status == GPUPROF_ERROR_NOT_FOUND && (catalog = gp_resolver_catalog(self, i)); i++) {
        if (!catalog->object)
            continue;
        status = gp_perfworks_describe(catalog, self->strings, &metric);
        if (status == GPUPROF_ERROR_NOT_FOUND)
            status = complete(self, catalog, metric.name);
    }
    if (status == GPUPROF_ERROR_NOT_FOUND)
        return gp_perfworks_refuse(first, self->chip ? self->chip : "CUPTI", metric.name, error);
    if (status == GPUPROF_OK && !self->metrics.count && !gp_array_push(&self->metrics, metric))
        return gp_out_of_memory();
    return status;
}

gpuprof_status gp_resolve(gp_resolver *resolver, const char *item, gp_cuda_error *error)
{
    resolver->metrics.count = 0;
    gp_map_clear(&resolver->known);
    return gp_has_prefix(item) ? gp_prefix_resolve(resolver, item)
                               : resolve_name(resolver, item, error);
}

void gp_resolver_clear(gp_resolver *resolver)
{
    for (size_t i = 0; i < resolver->tried; i++)
        gp_catalog_close(&resolver->catalogs[i]);
    gp_array_clear(&resolver->metrics);
    gp_map_clear(&resolver->known);
}
