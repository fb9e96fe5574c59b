#include "origins/elf.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"

static const ElfW(Ehdr) * header_of(const gp_elf *elf)
{
    return (const void *)elf->file.data;
}

bool gp_elf_open(gp_elf *elf, const gp_object *object)
{
    struct stat status;

    if (*object->path)
        snprintf(elf->path, sizeof elf->path, "%s", object->path);
    else
        snprintf(elf->path, sizeof elf->path, "/proc/%d/exe", getpid());

    int file = open(elf->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;

    void *mapped = fstat(file, &status) == 0 && (size_t)status.st_size >= sizeof(ElfW(Ehdr))
                       ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                       : MAP_FAILED;
    close(file);
    if (mapped == MAP_FAILED)
        return false;
    elf->file = (gp_bytes){mapped, (size_t)status.st_size};

    gp_bytes headers = gp_bytes_part(elf->file, header_of(elf)->e_phoff, object->header_bytes);
    if (headers.data && memcmp(headers.data, object->headers, headers.size) == 0)
        return true;
    gp_elf_close(elf);
    return false;
}

void gp_elf_close(gp_elf *elf)
{
    munmap((void *)elf->file.data, elf->file.size);
}

/* The index of the first address that is at least `wanted`. */
static size_t lower_bound(const uintptr_t *addresses, size_t count, uintptr_t wanted)
{
    size_t first = 0;

    while (first < count) {
        size_t middle = first + (count - first) / 2;

        if (addresses[middle] < wanted)
            first = middle + 1;
        else
            count = middle;
    }
    return first;
}

/* One pass for all addresses: dladdr() takes a pass for each, and libtorch has 80,000 symbols. */
void gp_elf_name_functions(const gp_elf *elf, bool only_exported, const uintptr_t *addresses,
                           size_t count, const char **names)
{
    bool has_all = !only_exported && gp_elf_section(elf->file, ".symtab").data;
    gp_bytes table = gp_elf_section(elf->file, has_all ? ".symtab" : ".dynsym");
    gp_bytes strings = gp_elf_section(elf->file, has_all ? ".strtab" : ".dynstr");
    ElfW(Sym) each;

    for (size_t i = 0; gp_bytes_item(table, i, &each, sizeof each); i++) {
        if (ELF64_ST_TYPE(each.st_info) != STT_FUNC)
            continue;
        for (size_t at = lower_bound(addresses, count, each.st_value);
             at < count && addresses[at] - each.st_value < each.st_size; at++)
            names[at] = gp_elf_string(strings, each.st_name);
    }
}
