#include "collect/pc_sampling/pc_report.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/main_origin.h"
#include "collect/pc_sampling/pc_causes.h"
#include "collect/pc_sampling/pc_places.h"
#include "cuda/system.h"

#define NO_KERNEL UINT32_MAX

/* A sum, with the row of its kernel. */
typedef struct placed_sum {
    uint32_t kernel;
    const gp_pc_sum *sum;
} placed_sum;

/* A line of the kernel that is being added. */
typedef struct draft_line {
    gpuprof_source_line row;
    size_t index; /* before sorting */
    gp_source_counts counts;
    bool is_counted;
    uint64_t counted_launches;
    size_t latest_code;  /* its index plus 1 */
    uint64_t most_moved; /* by one of its instructions, to another line */
    uint64_t hottest;    /* the samples that one of its instructions causes */
} draft_line;

typedef struct builder {
    const gp_pc_profile *profile;
    const gp_pc_code *codes;
    gpuprof_report *report;
    gp_pc_places places;
    gp_locations locations;
    GP_ARRAY(gp_parts) launch_totals; /* of each kernel */

    /* Of the kernel that is being added. The report's instructions are these from `first_row`. */
    gp_pc_instructions instructions;
    size_t first_row;
    GP_ARRAY(draft_line) lines;
    gp_map line_indices;
} builder;

static uint64_t counted_launches_of(const builder *self, const gp_pc_code *code)
{
    const gp_pc_profile *profile = self->profile;

    return code->index < profile->counted_launches.count
               ? profile->counted_launches.items[code->index]
               : 0;
}

static bool spell_code(builder *self, const gp_pc_code *code, gpuprof_instruction *row)
{
    static const char digits[] = "0123456789abcdef";
    gp_bytes bytes = gp_bytes_part(code->instructions, row->offset, GP_INSTRUCTION_BYTES);
    char text[2 * GP_INSTRUCTION_BYTES + 1] = "";

    for (size_t i = 0; i < bytes.size; i++) {
        text[2 * i] = digits[(unsigned char)bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 0xf];
    }
    row->code = text;
    return gp_report_keep(self->report, &row->code);
}

/* Its index among the drafts, or SIZE_MAX when out of memory. */
static size_t find_line(builder *self, const gp_pc_code *code, const gp_pc_place *place)
{
    uint64_t key[] = {(uintptr_t)place->file, place->line, place->named.modified_s,
                      place->named.size, code->no_lines_cause};
    gp_map_value *known = gp_map_insert(&self->line_indices, gp_hash(key, sizeof key, 0));

    if (known && !known->number) {
        draft_line added = {gp_blank_source_line, .index = self->lines.count};

        added.row.no_lines_cause = code->no_lines_cause;
        if ((place->file && !gp_source_file_describe(place->file, &place->named, place->line,
                                                     self->report, &added.row)) ||
            !gp_array_push(&self->lines, added))
            return SIZE_MAX;
        known->number = self->lines.count;
    }
    return known ? known->number - 1 : SIZE_MAX;
}

static void add_to_line(draft_line *line, const gp_pc_instruction *each,
                        const gpuprof_instruction *row)
{
    uint64_t caused = gp_pc_samples_in(each->caused);

    for (size_t stall = 0; stall < GP_STALLS; stall++)
        line->row.stalls[stall] += each->caused[stall];
    line->row.samples += caused;
    line->row.own_samples += row->samples;
    if (caused > line->hottest || line->row.chain < 0) {
        line->hottest = caused;
        line->row.chain = row->chain;
    }
    line->is_counted |= row->instructions_executed >= 0;
    gp_source_counts_add(&line->counts, &each->sum.counts);
}

#define SET_COUNT(name) row->name = (int64_t)counts->name;

static void count_instruction(gpuprof_instruction *row, const gp_source_counts *counts)
{
    GP_SOURCE_COUNT_LIST(SET_COUNT)
}

static void count_line(gpuprof_source_line *row, const gp_source_counts *counts)
{
    GP_SOURCE_COUNT_LIST(SET_COUNT)
    if (counts->instructions_executed)
        row->divergence =
            1 - (double)counts->threads_executed / (32 * (double)counts->instructions_executed);
}

/*
 * A load whose result goes to the loop's next round, as in "i = next[i]", gets from the compiler
 * the line of the loop's head. Its address is still computed on the line that has the load.
 */
static uint32_t offset_for_line(const builder *self, const gp_pc_instruction *each)
{
    const gp_line_row *own = gp_line_table_find(&self->places.table, each->sum.offset);
    const gp_line_row *head = gp_line_table_find(&self->places.table, each->loop.branch);
    const gp_line_row *address = gp_line_table_find(&self->places.table, each->loop.address);
    bool is_misplaced = each->loop.branch && own && head && address && own->line == head->line &&
                        own->file == head->file;

    return is_misplaced ? each->loop.address : each->sum.offset;
}

/* `row` has what all instructions of the code share. */
static bool add_instruction(builder *self, const gp_pc_code *code, const gp_pc_instruction *each,
                            gpuprof_instruction row)
{
    gp_pc_place place;

    row.offset = each->sum.offset;
    if (!gp_pc_places_find(&self->places, offset_for_line(self, each), &place) ||
        !spell_code(self, code, &row))
        return false;

    size_t line = find_line(self, code, &place);
    if (line == SIZE_MAX)
        return false;
    row.source_line = (uint32_t)line;
    row.chain = place.chain;
    row.samples = gp_pc_samples_in(each->sum.stalls);
    memcpy(row.stalls, each->sum.stalls, sizeof each->sum.stalls);
    row.blamed_samples = each->blamed_samples;
    if (each->most_moved)
        row.waits_for = self->instructions.items[each->waits_for].sum.offset;
    if (each->sum.counts.instructions_executed || counted_launches_of(self, code))
        count_instruction(&row, &each->sum.counts);

    draft_line *draft = &self->lines.items[line];
    if (draft->latest_code != code->index + 1)
        draft->counted_launches += counted_launches_of(self, code);
    draft->latest_code = code->index + 1;
    add_to_line(draft, each, &row);
    return gp_array_push(&self->report->instructions, row);
}

static bool add_code(builder *self, const placed_sum *first, const placed_sum *end)
{
    gp_pc_code code = self->codes[first->sum->code->index];
    const gp_device *gpu = gp_device_get(code.device);
    size_t first_instruction = self->instructions.count;
    gpuprof_instruction row = gp_blank_instruction;
    char hash[17] = "";

    if (code.is_mixed)
        code = (gp_pc_code){code.kernel, code.function, .index = code.index,
                            .no_lines_cause = GPUPROF_CAUSE_UNSEEN_CUBIN};
    if (code.hash)
        snprintf(hash, sizeof hash, "%016" PRIx64, code.hash);
    row.cubin = hash;
    row.function = code.function == code.kernel ? "" : code.function;

    bool works = gp_report_keep(self->report, &row.cubin) &&
                 gp_report_keep(self->report, &row.function) &&
                 gp_pc_places_enter(&self->places, &code);
    if (code.cubin.data && !self->places.table.rows.count)
        code.no_lines_cause = GPUPROF_CAUSE_NO_LINE_INFO;
    for (; works && first < end; first++)
        works = gp_array_push(&self->instructions, (gp_pc_instruction){.sum = *first->sum});
    works = works && gp_pc_causes_find(&self->instructions, first_instruction, &code,
                                       gpu ? 10 * gpu->compute_major + gpu->compute_minor : 0);
    for (size_t i = first_instruction; works && i < self->instructions.count; i++)
        works = add_instruction(self, &code, &self->instructions.items[i], row);
    return works;
}

static void link_waiting_lines(builder *self)
{
    const gpuprof_instruction *rows = self->report->instructions.items + self->first_row;

    for (size_t i = 0; i < self->instructions.count; i++) {
        const gp_pc_instruction *each = &self->instructions.items[i];
        draft_line *line = &self->lines.items[rows[i].source_line];
        const draft_line *awaited = &self->lines.items[rows[each->waits_for].source_line];

        if (awaited != line && each->most_moved > line->most_moved) {
            line->most_moved = each->most_moved;
            line->row.waits_for_file = awaited->row.file;
            line->row.waits_for_line = awaited->row.line;
        }
    }
}

/* Without samples, a line's work is the next best thing. */
static uint64_t work_of(const gp_source_counts *counts)
{
    return counts->instructions_executed + counts->excess_sectors +
           counts->excess_shared_wavefronts;
}

static int compare_lines(const void *left, const void *right)
{
    const draft_line *a = left;
    const draft_line *b = right;

    if (a->row.samples != b->row.samples)
        return GP_COMPARE(b->row.samples, a->row.samples);
    if (work_of(&a->counts) != work_of(&b->counts))
        return GP_COMPARE(work_of(&b->counts), work_of(&a->counts));
    return GP_COMPARE(a->index, b->index);
}

static double share_of(uint64_t samples, uint64_t total)
{
    return total ? (double)samples / (double)total : (double)NAN;
}

/* Sorts the drafts into the report, and has the instructions refer to their rows there. */
static bool add_lines(builder *self, uint32_t kernel, uint64_t samples)
{
    gpuprof_report *report = self->report;
    uint32_t *rows = calloc(self->lines.count, sizeof *rows);
    gp_main_origin origin;
    bool works = rows && gp_main_origin_find(report, &self->locations,
                                             &self->launch_totals.items[kernel], &origin);

    gp_array_sort(&self->lines, compare_lines);
    for (size_t i = 0; works && i < self->lines.count; i++) {
        draft_line *line = &self->lines.items[i];

        line->row.kernel = kernel;
        line->row.origin = origin.path;
        line->row.share = share_of(line->row.samples, samples);
        if (line->is_counted) {
            line->row.counted_launches = (int64_t)line->counted_launches;
            count_line(&line->row, &line->counts);
        }
        rows[line->index] = (uint32_t)report->source_lines.count;
        works = gp_array_push(&report->source_lines, line->row);
    }
    for (size_t i = self->first_row; works && i < report->instructions.count; i++) {
        gpuprof_instruction *each = &report->instructions.items[i];

        each->source_line = rows[each->source_line];
        each->share = share_of(each->samples, samples);
    }
    free(rows);
    return works;
}

static bool add_kernel(builder *self, const placed_sum *first, const placed_sum *end)
{
    uint64_t samples = 0;
    bool works = true;

    self->first_row = self->report->instructions.count;
    self->instructions.count = self->lines.count = 0;
    gp_map_clear(&self->line_indices);
    for (const placed_sum *run = first, *next = first; works && run < end; run = next) {
        for (; next < end && next->sum->code == run->sum->code; next++)
            samples += gp_pc_samples_in(next->sum->stalls);
        works = add_code(self, run, next);
    }
    if (works)
        link_waiting_lines(self);
    return works && add_lines(self, first->kernel, samples);
}

static uint64_t key_of_kernel(const char *mangled_name, int device)
{
    return gp_hash_string(mangled_name, (uint64_t)device);
}

/* Gives the row of each code's kernel, which the caller frees. NULL when out of memory. */
static uint32_t *find_kernels(const builder *self, size_t code_count)
{
    uint32_t *kernels = calloc(code_count + 1, sizeof *kernels);
    gp_map rows = {0};
    bool works = kernels != NULL;

    for (size_t row = 0; works && row < self->report->kernels.count; row++) {
        const gpuprof_kernel *kernel = &self->report->kernels.items[row];
        gp_map_value *slot =
            gp_map_insert(&rows, key_of_kernel(kernel->mangled_name, kernel->device));

        works = slot != NULL;
        if (works)
            slot->number = row;
    }
    for (size_t i = 0; works && i < code_count; i++) {
        const gp_map_value *row =
            gp_map_find(&rows, key_of_kernel(self->codes[i].kernel, self->codes[i].device));
        kernels[i] = row ? (uint32_t)row->number : NO_KERNEL;
    }
    gp_map_clear(&rows);
    if (!works)
        free(kernels);
    return works ? kernels : NULL;
}

static int compare_sums(const void *left, const void *right)
{
    const placed_sum *a = left;
    const placed_sum *b = right;

    if (a->kernel != b->kernel)
        return GP_COMPARE(a->kernel, b->kernel);
    if (a->sum->code != b->sum->code)
        return GP_COMPARE(a->sum->code->index, b->sum->code->index);
    return GP_COMPARE(a->sum->offset, b->sum->offset);
}

static bool add_devices(const builder *self, const uint32_t *kernels)
{
    gpuprof_pc_sampling rows[GP_MAX_DEVICES];

    memcpy(rows, self->profile->devices, sizeof rows);
    for (size_t i = 0; i < self->profile->sums.count; i++) {
        const gp_pc_sum *sum = &self->profile->sums.items[i];
        gpuprof_pc_sampling *row = &rows[sum->code->device];

        *(kernels[sum->code->index] == NO_KERNEL ? &row->unselected : &row->samples) +=
            gp_pc_samples_in(sum->stalls);
    }
    for (int device = 0; device < GP_MAX_DEVICES; device++) {
        rows[device].size = sizeof rows[device];
        rows[device].device = device;
        if (rows[device].interval_cycles &&
            !gp_array_push(&self->report->pc_sampling, rows[device]))
            return false;
    }
    return true;
}

static bool add_kernels(builder *self, const uint32_t *kernels)
{
    const gpuprof_report *report = self->report;
    GP_ARRAY(placed_sum) sums = {0};
    bool works = gp_locations_find(&self->locations, report) &&
                 gp_array_fill(&self->launch_totals, report->kernels.count);

    for (size_t i = 0; works && i < report->launch_totals.count; i++)
        works = gp_array_push(&self->launch_totals.items[report->launch_totals.items[i].kernel], i);
    for (size_t i = 0; works && i < self->profile->sums.count; i++) {
        const gp_pc_sum *sum = &self->profile->sums.items[i];
        placed_sum placed = {kernels[sum->code->index], sum};

        works = placed.kernel == NO_KERNEL || gp_array_push(&sums, placed);
    }
    gp_array_sort(&sums, compare_sums);
    for (size_t first = 0, end = 0; works && first < sums.count; first = end) {
        while (end < sums.count && sums.items[end].kernel == sums.items[first].kernel)
            end++;
        works = add_kernel(self, sums.items + first, sums.items + end);
    }
    gp_array_clear(&sums);
    return works;
}

bool gp_pc_report_add(const gp_pc_profile *profile, const gp_pc_code *codes, size_t code_count,
                      gpuprof_report *report)
{
    builder self = {profile, codes, report, .places.report = report};
    uint32_t *kernels = profile->is_out_of_memory ? NULL : find_kernels(&self, code_count);
    bool works = kernels && add_devices(&self, kernels) && add_kernels(&self, kernels) &&
                 gp_report_index_source(report);

    free(kernels);
    gp_pc_places_clear(&self.places);
    gp_locations_clear(&self.locations);
    for (size_t i = 0; i < self.launch_totals.count; i++)
        gp_array_clear(&self.launch_totals.items[i]);
    gp_array_clear(&self.launch_totals);
    gp_array_clear(&self.instructions);
    gp_array_clear(&self.lines);
    gp_map_clear(&self.line_indices);
    return works;
}
