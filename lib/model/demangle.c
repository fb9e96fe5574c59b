#include "model/demangle.h"

#include <pthread.h>

#include "base/array.h"
#include "base/library.h"
#include "base/spelling.h"

enum {
    /* The demanglers recurse, on the stack of whichever thread launched the kernel. */
    MAX_DEMANGLED_INPUT = 16384
};

typedef char *demangler(const char *name, char *buffer, size_t *length, int *status);

/*
 * The two spell some names differently. libstdc++ comes first because every machine has it, so that
 * a pattern means the same everywhere. It refuses names over 1,024 characters.
 */
static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};
static demangler *demanglers[GP_COUNT_OF(libraries)];

static void open_demanglers(void)
{
    for (size_t i = 0; i < GP_COUNT_OF(libraries); i++) {
        /* Bound lazily, libc++abi's unwinder can end its frames in libgcc's, and abort at exit. */
        void *library = gp_library_open(libraries[i], RTLD_NOW | RTLD_LOCAL);

        if (library)
            gp_library_find(library, "__cxa_demangle", (void *)&demanglers[i]);
    }
}

void gp_demangle_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, open_demanglers);
}

char *gp_demangle(const char *name)
{
    /* The demanglers read types too, and would turn a kernel named "f" into "float". */
    if (!gp_starts_with(name, "_Z") || strlen(name) > MAX_DEMANGLED_INPUT)
        return NULL;

    char *demangled = NULL;
    gp_demangle_prepare();
    for (size_t i = 0; !demangled && i < GP_COUNT_OF(demanglers); i++) {
        int status;
        demangled = demanglers[i] ? demanglers[i](name, NULL, NULL, &status) : NULL;
    }
    return demangled;
}

/* Steps over an identifier, which is mangled as its length and its text. NULL if there is none. */
static const char *read_identifier(const char **at, size_t *length)
{
    if (**at < '1' || **at > '9')
        return NULL;

    char *text;
    size_t size = strtoul(*at, &text, 10);
    if (strnlen(text, GP_MIN(size, (size_t)1 << 30)) != size)
        return NULL;
    *at = text + size;
    *length = size;
    return text;
}

/*
 * The last identifier before any template arguments. The mangled name has it ahead of the return
 * type and of all the lambdas, operators and expressions that make a demangled name hard to parse.
 */
static const char *leading_name(const char *at, size_t *length)
{
    bool nested = *at == 'N';
    const char *name;

    at += nested ? 1 + strspn(at + 1, "rVKRO") : 0; /* qualifiers */
    at += gp_starts_with(at, "St") ? 2 : 0;         /* std:: */
    do {
        at += *at == 'L'; /* internal linkage */
        name = read_identifier(&at, length);
        for (size_t tag_length; name && *at == 'B';) {
            at++;
            if (!read_identifier(&at, &tag_length))
                break;
        }
    } while (name && nested && *at != 'I' && *at != 'E');
    return name;
}

/*
 * Clang lets a kernel be a static member of a class template, and then its name follows template
 * arguments: "Class<int>::name(int)". NULL for other kernels, and when the brackets do not pair up.
 */
static const char *member_name(const char *demangled, size_t *length)
{
    const char *name = NULL;
    long depth = 0;

    for (const char *at = demangled; *at && depth >= 0; at++) {
        depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        if (depth == 0 && *at == ' ')
            name = NULL; /* that was the return type */
        else if (depth == 0 && gp_starts_with(at, name ? "::" : ">::"))
            name = strchr(at, ':') + 2;
    }
    size_t size = name && depth == 0 ? strcspn(name, "<([") : 0;
    if (!size)
        return NULL;
    *length = size;
    return name;
}

const char *gp_function_name(const char *mangled, const char *demangled, size_t *length)
{
    const char *name = gp_starts_with(mangled, "_Z") ? leading_name(mangled + 2, length) : NULL;

    if (!name) {
        name = demangled ? demangled : mangled;
        *length = strlen(name);
        return name;
    }

    const char *member = demangled && mangled[2] == 'N' ? member_name(demangled, length) : NULL;
    return member ? member : name;
}
