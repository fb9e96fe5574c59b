#include "cubin/line_table.h"

#include <elf.h>

/* DWARF's opcodes. Any other standard one is skipped by the number of its arguments. */
enum {
    EXTENDED = 0,
    COPY = 1,
    ADVANCE_PC = 2,
    ADVANCE_LINE = 3,
    SET_FILE = 4,
    CONST_ADD_PC = 8,
    FIXED_ADVANCE_PC = 9,

    END_SEQUENCE = 1,
    SET_ADDRESS = 2,
    SET_INLINED_CALL = 0x90, /* NVIDIA's: the calling row, from 1, and a name in .debug_str */

    SET_ADDRESS_PREFIX = 3, /* its bytes before the address */
};

/* Reading past the end gives zeros, and sets `is_damaged`. */
typedef struct reader {
    gp_bytes rest;
    bool is_damaged;
} reader;

static gp_bytes take(reader *in, uint64_t size)
{
    gp_bytes taken = gp_bytes_part(in->rest, 0, size);

    in->is_damaged |= !taken.data;
    in->rest = gp_bytes_part(in->rest, size, in->rest.size - size);
    return taken;
}

static uint64_t read_fixed(reader *in, size_t size)
{
    gp_bytes bytes = take(in, size);
    uint64_t number = 0;

    for (size_t i = bytes.size; i-- > 0;)
        number = number << 8 | (unsigned char)bytes.data[i];
    return number;
}

/* A negative number comes in two's complement. */
static uint64_t read_leb128(reader *in, bool is_signed)
{
    uint64_t number = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_fixed(in, 1);

        number |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? number | ~UINT64_C(0x7f) << shift : number;
    }
    in->is_damaged = true;
    return 0;
}

static const char *read_string(reader *in)
{
    gp_bytes string = take(in, in->rest.data ? strnlen(in->rest.data, in->rest.size) + 1 : 1);

    return string.data ? string.data : "";
}

/* DWARF's state machine, for one sequence of rows. */
typedef struct machine {
    gp_line_table *table;
    gp_bytes names;
    size_t code_size;
    bool is_out_of_memory;

    /* From the header. */
    uint64_t address_step;
    uint64_t line_base;
    uint64_t line_range;
    gp_bytes argument_counts; /* of the standard opcodes, from 1 */

    uint64_t address;
    uint64_t line;
    uint64_t file;
    uint64_t caller;
    const char *function;
} machine;

static void read_files(machine *self, reader *in)
{
    GP_ARRAY(const char *) folders = {0};

    for (const char *folder; !self->is_out_of_memory && *(folder = read_string(in));)
        self->is_out_of_memory = !gp_array_push(&folders, folder);
    for (const char *name; !self->is_out_of_memory && *(name = read_string(in));) {
        uint64_t folder = read_leb128(in, false) - 1;
        gp_line_file file = {.folder = folder < folders.count ? folders.items[folder] : "",
                             .name = name};

        file.modified_s = read_leb128(in, false);
        file.size = read_leb128(in, false);
        self->is_out_of_memory = !gp_array_push(&self->table->files, file);
    }
    gp_array_clear(&folders);
}

static bool read_header(machine *self, reader unit)
{
    uint64_t version = read_fixed(&unit, 2);
    reader in = {take(&unit, read_fixed(&unit, 4)), false};

    self->address_step = read_fixed(&in, 1);
    take(&in, version < 4 ? 1 : 2);
    self->line_base = (uint64_t)(int8_t)read_fixed(&in, 1);
    self->line_range = read_fixed(&in, 1);
    self->argument_counts = take(&in, read_fixed(&in, 1) - 1);
    read_files(self, &in);
    return version >= 2 && version <= 4 && self->line_range && !in.is_damaged;
}

static void add_row(machine *self, reader *in)
{
    gp_line_table *table = self->table;
    bool has_line = self->file - 1 < table->files.count && self->line <= UINT32_MAX;
    gp_line_row row = {
        .offset = (uint32_t)self->address,
        .line = has_line ? (uint32_t)self->line : 0,
        .file = (uint32_t)(self->file - 1),
        .caller = (uint32_t)self->caller,
        .function = self->function ? self->function : "",
    };

    in->is_damaged |=
        self->address > self->code_size || self->caller > table->rows.count ||
        (table->rows.count && row.offset < table->rows.items[table->rows.count - 1].offset);
    self->is_out_of_memory |= !gp_array_push(&table->rows, row);
}

/* False at the end of the sequence. */
static bool run_extended(machine *self, reader *in)
{
    reader arguments = {take(in, read_leb128(in, false)), false};
    uint64_t opcode = read_fixed(&arguments, 1);

    if (opcode == SET_INLINED_CALL) {
        self->caller = read_leb128(&arguments, false);

        size_t name = read_leb128(&arguments, false);
        self->function = self->caller ? gp_elf_string(self->names, name) : NULL;
    }
    in->is_damaged |= arguments.is_damaged;
    return opcode != END_SEQUENCE;
}

static bool run_opcode(machine *self, reader *in)
{
    uint64_t first_special = self->argument_counts.size + 1;
    uint64_t opcode = read_fixed(in, 1);

    if (opcode >= first_special) {
        self->address += (opcode - first_special) / self->line_range * self->address_step;
        self->line += self->line_base + (opcode - first_special) % self->line_range;
        add_row(self, in);
        return true;
    }
    switch (opcode) {
    case EXTENDED:
        return run_extended(self, in);
    case COPY:
        add_row(self, in);
        break;
    case ADVANCE_PC:
        self->address += read_leb128(in, false) * self->address_step;
        break;
    case ADVANCE_LINE:
        self->line += read_leb128(in, true);
        break;
    case SET_FILE:
        self->file = read_leb128(in, false);
        break;
    case CONST_ADD_PC:
        self->address += (255 - first_special) / self->line_range * self->address_step;
        break;
    case FIXED_ADVANCE_PC:
        self->address += read_fixed(in, 2);
        break;
    default:
        for (unsigned left = (unsigned char)self->argument_counts.data[opcode - 1];
             left && !in->is_damaged; left--)
            read_leb128(in, false);
    }
    return true;
}

/*
 * Every function begins at address 0, so only a relocation says whose a sequence is. Gives the
 * position in .debug_line of the address that opens the function's sequence, or 0.
 */
static size_t find_sequence(gp_bytes cubin, size_t section)
{
    gp_bytes symbols = gp_elf_section(cubin, ".symtab");
    gp_bytes with_addends = gp_elf_section(cubin, ".rela.debug_line");
    gp_bytes table = with_addends.size ? with_addends : gp_elf_section(cubin, ".rel.debug_line");
    size_t size = with_addends.size ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    Elf64_Rela entry = {0};
    Elf64_Sym symbol;

    for (size_t i = 0; gp_bytes_item(table, i, &entry, size); i++) {
        if (gp_bytes_item(symbols, ELF64_R_SYM(entry.r_info), &symbol, sizeof symbol) &&
            symbol.st_shndx == section && symbol.st_value == 0 && entry.r_addend == 0)
            return entry.r_offset;
    }
    return 0;
}

/* Reads the header of the unit that has `position`, and gives that unit from there on. */
static gp_bytes enter_unit(machine *self, gp_bytes lines, size_t position)
{
    reader units = {lines, false};

    while (!units.is_damaged) {
        gp_bytes unit = take(&units, read_fixed(&units, 4));
        size_t end = lines.size - units.rest.size;

        if (unit.data && position < end)
            return read_header(self, (reader){unit, false})
                       ? gp_bytes_part(lines, position, end - position)
                       : (gp_bytes){0};
    }
    return (gp_bytes){0};
}

bool gp_line_table_read(gp_line_table *table, gp_bytes cubin, const gp_cubin_function *function)
{
    machine self = {table, gp_elf_section(cubin, ".debug_str"), function->code.size, .line = 1,
                    .file = 1};
    size_t position = find_sequence(cubin, function->section);

    if (position < SET_ADDRESS_PREFIX)
        return true;

    gp_bytes lines = gp_elf_section(cubin, ".debug_line");
    reader in = {enter_unit(&self, lines, position - SET_ADDRESS_PREFIX), false};
    in.is_damaged = in.rest.size < SET_ADDRESS_PREFIX || in.rest.data[0] != EXTENDED ||
                    in.rest.data[2] != SET_ADDRESS;
    while (!in.is_damaged && !self.is_out_of_memory && run_opcode(&self, &in))
        continue;
    if (in.is_damaged || self.is_out_of_memory)
        gp_line_table_clear(table);
    return !self.is_out_of_memory;
}

const gp_line_row *gp_line_table_find(const gp_line_table *table, uint32_t offset)
{
    size_t first = 0;

    for (size_t end = table->rows.count; first < end;) {
        size_t middle = first + (end - first) / 2;

        if (table->rows.items[middle].offset <= offset)
            first = middle + 1;
        else
            end = middle;
    }
    return first && table->rows.items[first - 1].line ? &table->rows.items[first - 1] : NULL;
}

const gp_line_row *gp_line_table_caller(const gp_line_table *table, const gp_line_row *row)
{
    const gp_line_row *caller = row->caller ? &table->rows.items[row->caller - 1] : NULL;

    return caller && caller->line ? caller : NULL;
}

void gp_line_table_clear(gp_line_table *table)
{
    gp_array_clear(&table->files);
    gp_array_clear(&table->rows);
}
