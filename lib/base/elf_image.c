#include "base/elf_image.h"

#include <elf.h>
#include <string.h>

gp_bytes gp_bytes_part(gp_bytes whole, size_t offset, size_t size)
{
    bool is_inside = whole.data && offset <= whole.size && size <= whole.size - offset;

    return is_inside ? (gp_bytes){whole.data + offset, size} : (gp_bytes){0};
}

bool gp_bytes_item(gp_bytes table, size_t index, void *item, size_t size)
{
    if (!table.data || index >= table.size / size)
        return false;
    memcpy(item, table.data + index * size, size);
    return true;
}

const char *gp_elf_string(gp_bytes strings, size_t offset)
{
    return offset < strings.size && !strings.data[strings.size - 1] ? strings.data + offset : NULL;
}

static gp_bytes section_headers(gp_bytes image, Elf64_Ehdr *header)
{
    bool is_elf = gp_bytes_item(image, 0, header, sizeof *header) &&
                  memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
                  header->e_ident[EI_CLASS] == ELFCLASS64;

    return is_elf ? gp_bytes_part(image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr))
                  : (gp_bytes){0};
}

gp_bytes gp_elf_section_at(gp_bytes image, size_t index)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;

    if (!gp_bytes_item(section_headers(image, &header), index, &section, sizeof section) ||
        section.sh_type == SHT_NOBITS || section.sh_type == SHT_NULL)
        return (gp_bytes){0};
    return gp_bytes_part(image, section.sh_offset, section.sh_size);
}

gp_bytes gp_elf_section(gp_bytes image, const char *name)
{
    Elf64_Ehdr header = {0};
    gp_bytes headers = section_headers(image, &header);
    gp_bytes names = gp_elf_section_at(image, header.e_shstrndx);
    Elf64_Shdr section;

    for (size_t i = 0; gp_bytes_item(headers, i, &section, sizeof section); i++) {
        const char *own = gp_elf_string(names, section.sh_name);

        if (own && strcmp(own, name) == 0)
            return gp_elf_section_at(image, i);
    }
    return (gp_bytes){0};
}
