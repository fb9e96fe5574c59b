#include "origins/aten_names.h"

#include <stdio.h>

#include "base/spelling.h"
#include "origins/store.h"

#define NAMESPACE "aten::"

enum {
    MAX_NAME = 160
};

static gp_map operators; /* by the hashes of their names */
static bool has_listed;

/* The name of a class, which is mangled as its length and its text, if `method` follows it. */
static const char *class_with(const char *symbol, const char *scope, const char *method,
                              size_t *length)
{
    char *name;

    if (!gp_starts_with(symbol, scope))
        return NULL;
    *length = strtoul(symbol + strlen(scope), &name, 10);
    return *length && *length < strnlen(name, MAX_NAME) && gp_starts_with(name + *length, method)
               ? name
               : NULL;
}

/* libtorch has each operator's name among its constant strings. */
static void list_operators(const gp_elf *elf)
{
    gp_bytes constants = gp_elf_section(elf->file, ".rodata");
    const char *end = constants.data + constants.size;

    has_listed = true;
    for (const char *at = constants.data;
         at && (at = memmem(at, (size_t)(end - at), NAMESPACE, strlen(NAMESPACE))); at++)
        gp_map_insert(&operators,
                      gp_hash(at, strnlen(at, GP_MIN((size_t)(end - at), MAX_NAME)), 0));
}

/*
 * The class joins the name to that of the overload, as in sum_dim_IntList, and nothing marks the
 * place. So words are taken off its end until the rest is an operator.
 */
const char *gp_aten_operator(const char *symbol, const gp_elf *elf)
{
    char name[sizeof NAMESPACE + MAX_NAME];
    size_t length;
    const char *joined = class_with(symbol, "_ZN2at4_ops", "4callE", &length);

    if (!joined && !(joined = class_with(symbol, "_ZN2at4_ops", "10redispatchE", &length)))
        return NULL;
    if (!has_listed && memchr(joined, '_', length))
        list_operators(elf);

    size_t whole = (size_t)snprintf(name, sizeof name, NAMESPACE "%.*s", (int)length, joined);
    for (length = whole; length > strlen(NAMESPACE); length--) {
        if ((length == whole || name[length] == '_') &&
            gp_map_find(&operators, gp_hash(name, length, 0)))
            return gp_store_string(name, length);
    }
    return gp_store_string(name, whole);
}

const char *gp_aten_backward_node(const char *symbol)
{
    size_t length;
    const char *name = class_with(symbol, "_ZN5torch8autograd9generated", "5applyE", &length);

    if (!name)
        name = class_with(symbol, "_ZN5torch8autograd", "5applyE", &length);
    return name ? gp_store_string(name, length) : NULL;
}
