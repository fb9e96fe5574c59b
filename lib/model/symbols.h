/* The kernel names of one capture, each demangled once. All zero is an empty table. */
#ifndef GP_MODEL_SYMBOLS_H
#define GP_MODEL_SYMBOLS_H

#include "base/array.h"
#include "base/intern.h"

typedef enum gp_name_base {
    GP_NAME_FUNCTION, /* without namespace, template arguments or parameters */
    GP_NAME_DEMANGLED,
    GP_NAME_MANGLED,
    GP_NAME_BASES,
} gp_name_base;

/* A symbol never moves or changes. */
typedef struct gp_symbol {
    const char *names[GP_NAME_BASES];
    uint32_t id; /* its index in `symbols` */
} gp_symbol;

typedef struct gp_symbols {
    GP_ARRAY(gp_symbol *) symbols;
    gp_map by_name;
    gp_strings strings;
} gp_symbols;

/* Finds or adds a symbol. NULL when out of memory. */
gp_symbol *gp_symbols_intern(gp_symbols *symbols, const char *mangled_name);

void gp_symbols_clear(gp_symbols *symbols);

#endif
