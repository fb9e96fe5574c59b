/* The input is a cubin. Its lines and its blame must stay within it, whatever it holds. */
#include "cubin/blame.h"
#include "cubin/line_table.h"
#include "fuzz.h"
#include "origins/elf.h"

static void check_lines(const gp_line_table *table, uint32_t offset)
{
    size_t depth = 0;

    for (const gp_line_row *row = gp_line_table_find(table, offset); row;
         row = gp_line_table_caller(table, row)) {
        EXPECT(row->line && row->offset <= offset && row->file < table->files.count);
        EXPECT(++depth <= table->rows.count);

        const gp_line_file *file = &table->files.items[row->file];
        EXPECT(strlen(file->folder) + strlen(file->name) + strlen(row->function) > 0);
    }
}

static void check_blame(gp_blame *blame, uint32_t offset)
{
    gp_looped_load loop;

    for (gp_awaited awaited = 0; awaited < GP_AWAITED_KINDS; awaited++) {
        gp_culprits culprits = gp_blame_find(blame, offset, awaited);

        for (size_t i = 0; i < culprits.count; i++)
            EXPECT(culprits.offsets[i] + GP_INSTRUCTION_BYTES <= blame->code.size);
    }
    EXPECT(gp_blame_end_of_block(blame, offset) > offset);
    EXPECT(!gp_blame_find_loop(blame, offset, &loop) ||
           (loop.address < offset && offset < loop.branch && loop.branch < blame->code.size));
}

/* A program's own files are ELF too, and are read for the names of their functions. */
static void check_names(gp_bytes file, bool only_exported)
{
    static const uintptr_t addresses[] = {0, 0x100, 0x1000, UINTPTR_MAX};
    const char *names[GP_COUNT_OF(addresses)] = {NULL};

    gp_elf_name_functions(&(gp_elf){.file = file}, only_exported, addresses, GP_COUNT_OF(addresses),
                          names);
    for (size_t i = 0; i < GP_COUNT_OF(names); i++)
        EXPECT(!names[i] || strlen(names[i]) < file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"gather", "chase", "twin"};
    gp_bytes cubin = {(const char *)data, size};

    for (size_t i = 0; i < GP_COUNT_OF(names); i++) {
        gp_cubin_function function = gp_cubin_find_function(cubin, names[i]);
        gp_line_table table = {0};
        gp_blame blame;

        EXPECT(gp_line_table_read(&table, cubin, &function));
        EXPECT(gp_blame_open(&blame, function.code, 90));
        for (uint32_t offset = 0; offset <= function.code.size; offset += GP_INSTRUCTION_BYTES) {
            check_lines(&table, offset);
            check_blame(&blame, offset);
        }
        gp_blame_close(&blame);
        gp_line_table_clear(&table);
    }
    check_names(cubin, false);
    check_names(cubin, true);
    return 0;
}
