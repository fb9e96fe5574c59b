#include "collect/pc_sampling/pc_places.h"

enum {
    MOST_INLINED_CALLS = 128
};

bool gp_pc_places_enter(gp_pc_places *places, const gp_pc_code *code)
{
    gp_cubin_function function = gp_cubin_find_function(code->cubin, code->function);

    places->code = code;
    places->table_files.count = 0;
    gp_line_table_clear(&places->table);
    return !function.code.data || (gp_line_table_read(&places->table, code->cubin, &function) &&
                                   gp_array_fill(&places->table_files, places->table.files.count));
}

static gp_source_file *file_of(gp_pc_places *self, const gp_line_row *row)
{
    gp_source_file **file = &self->table_files.items[row->file];

    if (!*file)
        *file =
            gp_source_files_find(&self->files, &self->table.files.items[row->file], self->report);
    return *file;
}

/* Makes *frame, which is the caller's row, that of the line's frame. */
static bool add_frame(gp_pc_places *self, const gp_line_row *row, const char *path, int64_t *frame)
{
    const char *name = row->caller ? row->function : self->code->function;
    const gp_symbol *symbol = gp_symbols_intern(&self->functions, name);
    uint64_t key[] = {(uintptr_t)path, (uintptr_t)symbol, row->line, (uint64_t)*frame};
    gp_map_value *known = symbol ? gp_map_insert(&self->frames, gp_hash(key, sizeof key, 0)) : NULL;

    if (!known)
        return false;
    if (!known->number) {
        gpuprof_frame added = {sizeof added, path, symbol->names[GP_NAME_FUNCTION], row->line,
                               .caller = *frame};

        if (!gp_report_keep(self->report, &added.function) ||
            !gp_array_push(&self->report->frames, added))
            return false;
        known->number = self->report->frames.count;
    }
    *frame = (int64_t)known->number - 1;
    return true;
}

bool gp_pc_places_find(gp_pc_places *places, uint32_t offset, gp_pc_place *place)
{
    const gp_line_row *chain[MOST_INLINED_CALLS];
    const gp_source_file *outermost = NULL;
    size_t depth = 0;

    for (const gp_line_row *row = gp_line_table_find(&places->table, offset);
         row && depth < MOST_INLINED_CALLS; row = gp_line_table_caller(&places->table, row))
        chain[depth++] = row;

    *place = (gp_pc_place){.chain = -1};
    while (depth-- > 0) {
        const gp_line_row *row = chain[depth];
        gp_source_file *file = file_of(places, row);

        if (!file || !add_frame(places, row, file->path, &place->chain))
            return false;
        outermost = outermost ? outermost : file;
        if (file == outermost || !file->is_library)
            *place =
                (gp_pc_place){file, places->table.files.items[row->file], row->line, place->chain};
    }
    return true;
}

void gp_pc_places_clear(gp_pc_places *places)
{
    gp_source_files_clear(&places->files);
    gp_symbols_clear(&places->functions);
    gp_map_clear(&places->frames);
    gp_line_table_clear(&places->table);
    gp_array_clear(&places->table_files);
}
