#include "record/recent.h"

#include "base/map.h"

/* CUPTI passes a kernel's name at the same address each time, and comparing beats hashing. */
const gp_symbol *gp_recent_symbol(gp_recent *recent, gp_recorder *recorder,
                                  const char *mangled_name)
{
    size_t slot = (uintptr_t)mangled_name * GP_GOLDEN_RATIO >> 56;
    const gp_symbol *symbol = recent->names[slot].symbol;

    if (recent->names[slot].name == mangled_name && symbol &&
        strcmp(symbol->names[GP_NAME_MANGLED], mangled_name) == 0)
        return symbol;
    recent->names[slot].name = mangled_name;
    return recent->names[slot].symbol = gp_recorder_symbol(recorder, mangled_name);
}

uint32_t gp_recent_origin(gp_recent *recent, gp_recorder *recorder, const gp_range_node *range,
                          const gp_call_path *path)
{
    if (range != recent->range || path != recent->path) {
        recent->range = range;
        recent->path = path;
        recent->origin = gp_recorder_origin(recorder, range, path);
    }
    return recent->origin;
}
