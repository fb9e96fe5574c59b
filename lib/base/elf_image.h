/* The sections of a 64-bit ELF image in memory. It may be damaged, and need not be aligned. */
#ifndef GP_BASE_ELF_IMAGE_H
#define GP_BASE_ELF_IMAGE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct gp_bytes {
    const char *data; /* NULL for none */
    size_t size;
} gp_bytes;

/* None if it would reach past the end. */
gp_bytes gp_bytes_part(gp_bytes whole, size_t offset, size_t size);

/* Copies item `index` of a table of items of `size` bytes. False if there is no such item. */
bool gp_bytes_item(gp_bytes table, size_t index, void *item, size_t size);

/* NULL unless the section has a string there. */
const char *gp_elf_string(gp_bytes strings, size_t offset);

/* None for a section that is absent, or has no bytes in the image. */
gp_bytes gp_elf_section_at(gp_bytes image, size_t index);
gp_bytes gp_elf_section(gp_bytes image, const char *name);

#endif
