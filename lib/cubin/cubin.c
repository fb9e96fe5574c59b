#include "cubin/cubin.h"

#include <elf.h>
#include <string.h>

gp_cubin_function gp_cubin_find_function(gp_bytes cubin, const char *name)
{
    gp_bytes symbols = gp_elf_section(cubin, ".symtab");
    gp_bytes strings = gp_elf_section(cubin, ".strtab");
    Elf64_Sym symbol;

    for (size_t i = 0; gp_bytes_item(symbols, i, &symbol, sizeof symbol); i++) {
        const char *own = gp_elf_string(strings, symbol.st_name);

        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value == 0 && own &&
            strcmp(own, name) == 0)
            return (gp_cubin_function){gp_elf_section_at(cubin, symbol.st_shndx), symbol.st_shndx};
    }
    return (gp_cubin_function){0};
}

bool gp_cubin_has_lines(gp_bytes cubin)
{
    return gp_elf_section(cubin, ".debug_line").size > 0;
}
