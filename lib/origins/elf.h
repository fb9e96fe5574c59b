/* The file of a loaded executable or library, for the names that loading leaves out. */
#ifndef GP_ORIGINS_ELF_H
#define GP_ORIGINS_ELF_H

#include "base/elf_image.h"
#include "base/library.h"

typedef struct gp_elf {
    gp_bytes file;
    char path[4096]; /* that other processes can open too */
} gp_elf;

/* False if the file cannot be read, or is no longer the one that was loaded. */
bool gp_elf_open(gp_elf *elf, const gp_object *object);
void gp_elf_close(gp_elf *elf);

/*
 * Sets names[i] to the function that has addresses[i], where one does. The addresses are those in
 * the file, and are sorted. The names last until the file is closed.
 */
void gp_elf_name_functions(const gp_elf *elf, bool only_exported, const uintptr_t *addresses,
                           size_t count, const char **names);

#endif
