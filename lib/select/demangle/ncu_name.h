/*
 * Demangles a name as Nsight Compute does, so that its patterns match. The C++ runtimes will not
 * do: their "void f<float, 48>(float const*)" is its "void f<float, (int)48>(const T1 *)", and the
 * T1 cannot be told from their text. The grammar is that of the Itanium C++ ABI.
 */
#ifndef GP_SELECT_DEMANGLE_NCU_NAME_H
#define GP_SELECT_DEMANGLE_NCU_NAME_H

/* The caller frees it. NULL for a name that is not mangled or cannot be read, and without memory.
 */
char *gp_ncu_name(const char *mangled);

#endif
