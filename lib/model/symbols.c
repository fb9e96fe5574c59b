#include "model/symbols.h"

#include "model/demangle.h"

static gp_symbol *add_symbol(gp_symbols *symbols, const char *mangled_name, size_t length)
{
    gp_arena *arena = &symbols->strings.arena;
    gp_symbol *symbol = gp_arena_alloc(arena, sizeof *symbol);
    const char *mangled = gp_arena_copy(arena, mangled_name, length);
    if (!symbol || !mangled)
        return NULL;

    char *demangled = gp_demangle(mangled);
    size_t function_length;
    const char *function = gp_function_name(mangled, demangled, &function_length);

    symbol->id = (uint32_t)symbols->symbols.count;
    symbol->names[GP_NAME_MANGLED] = mangled;
    symbol->names[GP_NAME_DEMANGLED] =
        demangled ? gp_strings_intern(&symbols->strings, demangled) : mangled;
    symbol->names[GP_NAME_FUNCTION] =
        gp_strings_intern_bytes(&symbols->strings, function, function_length);
    free(demangled);

    if (!symbol->names[GP_NAME_DEMANGLED] || !symbol->names[GP_NAME_FUNCTION])
        return NULL;
    return gp_array_push(&symbols->symbols, symbol) ? symbol : NULL;
}

gp_symbol *gp_symbols_intern(gp_symbols *symbols, const char *mangled_name)
{
    size_t length = strlen(mangled_name);

    /* Names whose hashes collide take the next seed. */
    for (uint64_t seed = 0;; seed++) {
        gp_map_value *slot = gp_map_insert(&symbols->by_name, gp_hash(mangled_name, length, seed));
        if (!slot)
            return NULL;
        if (!slot->pointer)
            return slot->pointer = add_symbol(symbols, mangled_name, length);

        gp_symbol *symbol = slot->pointer;
        if (strcmp(symbol->names[GP_NAME_MANGLED], mangled_name) == 0)
            return symbol;
    }
}

void gp_symbols_clear(gp_symbols *symbols)
{
    gp_array_clear(&symbols->symbols);
    gp_map_clear(&symbols->by_name);
    gp_strings_clear(&symbols->strings);
}
