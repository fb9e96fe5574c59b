#include "model/source.h"

#include "model/report.h"

#define UNCOUNTED(name) .name = -1,

const gpuprof_source_line gp_blank_source_line = {.size = sizeof(gpuprof_source_line),
                                                  .file = "",
                                                  .text = "",
                                                  .share = (double)NAN,
                                                  .waits_for_file = "",
                                                  .chain = -1,
                                                  .origin = -1,
                                                  .counted_launches = -1,
                                                  .divergence = (double)NAN,
                                                  GP_SOURCE_COUNT_LIST(UNCOUNTED)};

const gpuprof_instruction gp_blank_instruction = {.size = sizeof(gpuprof_instruction),
                                                  .cubin = "",
                                                  .function = "",
                                                  .code = "",
                                                  .share = (double)NAN,
                                                  .waits_for = -1,
                                                  .chain = -1,
                                                  GP_SOURCE_COUNT_LIST(UNCOUNTED)};

void gp_source_counts_add(gp_source_counts *sum, const gp_source_counts *term)
{
#define ADD(name) sum->name += term->name;
    GP_SOURCE_COUNT_LIST(ADD)
#undef ADD
}

static size_t first_line_from(const gpuprof_report *report, size_t kernel)
{
    size_t first = 0;

    for (size_t end = report->source_lines.count; first < end;) {
        size_t middle = first + (end - first) / 2;

        if (report->source_lines.items[middle].kernel < kernel)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

gp_row_span gp_report_lines_of(const gpuprof_report *report, size_t kernel)
{
    return (gp_row_span){first_line_from(report, kernel), first_line_from(report, kernel + 1)};
}

gp_row_span gp_report_instructions_of(const gpuprof_report *report, size_t kernel)
{
    gp_row_span lines = gp_report_lines_of(report, kernel);

    if (lines.first == lines.end)
        return (gp_row_span){0};

    const gpuprof_source_line *last = &report->source_lines.items[lines.end - 1];
    return (gp_row_span){report->source_lines.items[lines.first].first_instruction,
                         last->first_instruction + last->instruction_count};
}

uint64_t gp_report_samples_of(const gpuprof_report *report, gp_row_span lines)
{
    uint64_t samples = 0;

    for (size_t row = lines.first; row < lines.end; row++)
        samples += report->source_lines.items[row].samples;
    return samples;
}

static int compare_texts(const void *left, const void *right)
{
    const gp_source_text *a = left;
    const gp_source_text *b = right;
    int order = strcmp(a->file, b->file);

    return order ? order : GP_COMPARE(a->line, b->line);
}

const gp_source_text *gp_report_text_of(const gpuprof_report *report, const char *file,
                                        uint32_t line)
{
    gp_source_text wanted = {.file = file, .line = line};

    return report->source_texts.count
               ? bsearch(&wanted, report->source_texts.items, report->source_texts.count,
                         sizeof wanted, compare_texts)
               : NULL;
}

/* Meanwhile `first_instruction` holds a line's old row. */
static int compare_lines(const void *left, const void *right)
{
    const gpuprof_source_line *a = left;
    const gpuprof_source_line *b = right;

    return a->kernel != b->kernel ? GP_COMPARE(a->kernel, b->kernel)
                                  : GP_COMPARE(a->first_instruction, b->first_instruction);
}

static int compare_instructions(const void *left, const void *right)
{
    const gpuprof_instruction *a = left;
    const gpuprof_instruction *b = right;

    if (a->source_line != b->source_line)
        return GP_COMPARE(a->source_line, b->source_line);
    if (a->samples != b->samples)
        return GP_COMPARE(b->samples, a->samples);
    return a->offset != b->offset ? GP_COMPARE(a->offset, b->offset) : strcmp(a->cubin, b->cubin);
}

bool gp_report_index_source(gpuprof_report *report)
{
    gpuprof_source_line *lines = report->source_lines.items;
    size_t count = report->source_lines.count;
    uint32_t *new_rows = count ? calloc(count, sizeof *new_rows) : NULL;

    gp_array_sort(&report->source_texts, compare_texts);
    if (!new_rows)
        return !count;

    for (size_t row = 0; row < count; row++)
        lines[row].first_instruction = row;
    gp_array_sort(&report->source_lines, compare_lines);
    for (uint32_t row = 0; row < count; row++) {
        new_rows[lines[row].first_instruction] = row;
        lines[row].instruction_count = 0;
    }
    for (size_t i = 0; i < report->instructions.count; i++) {
        gpuprof_instruction *each = &report->instructions.items[i];

        each->source_line = new_rows[each->source_line];
        lines[each->source_line].instruction_count++;
    }
    gp_array_sort(&report->instructions, compare_instructions);
    for (size_t row = 0, first = 0; row < count; first += lines[row++].instruction_count)
        lines[row].first_instruction = first;
    free(new_rows);
    return true;
}
