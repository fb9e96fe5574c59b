#include "format/listing.h"

#include "analysis/kernel_label.h"
#include "base/quantity.h"
#include "base/spelling.h"
#include "format/disassembly.h"
#include "format/source_words.h"
#include "format/terminal.h"

enum {
    SHARE_WIDTH = 7,
    COUNT_WIDTH = 11,
    NUMBER_WIDTH = 6,
    TEXT_WIDTH = 160,
    SASS_WIDTH = 46,
    MOST_CALLS = 8, /* of a chain */
};

/* Of an instruction that is shown, in the samples that are taken at it or blamed on it. */
static const double LEAST_SHARE = 0.01;

typedef struct listing {
    const gpuprof_report *report;
    gp_text *text;
    gp_disassembly sass;
    double samples;
    bool has_counts;
} listing;

static void add_word(const listing *out, const char *word, int width)
{
    gp_text cell = {0};

    gp_text_add(&cell, word);
    gp_cell_add(out->text, &cell, width);
}

static void add_share(const listing *out, double share, int width)
{
    gp_text cell = {0};

    if (share > 0)
        gp_share_add(&cell, share);
    gp_cell_add(out->text, &cell, width);
}

static void add_count(const listing *out, int64_t count)
{
    gp_text cell = {0};

    if (count >= 10000)
        gp_quantity_add(&cell, (double)count, "");
    else if (count > 0)
        gp_count_add(&cell, (uint64_t)count);
    gp_cell_add(out->text, &cell, COUNT_WIDTH);
}

static void write_headings(const listing *out)
{
    static const char *const counts[] = {"executed", "divergence", "+sectors", "+wavefront"};

    add_word(out, "causes", SHARE_WIDTH);
    add_word(out, "stalls", SHARE_WIDTH);
    for (size_t i = 0; out->has_counts && i < GP_COUNT_OF(counts); i++)
        add_word(out, counts[i], COUNT_WIDTH);
    add_word(out, "line", NUMBER_WIDTH);
    gp_text_add(out->text, "\n");
}

/* Up to where the source text begins. */
static void add_margin(const listing *out, const gpuprof_source_line *line, uint32_t number)
{
    gp_text cell = {0};

    add_share(out, line->share, SHARE_WIDTH);
    add_share(out, (double)line->own_samples / out->samples, SHARE_WIDTH);
    if (out->has_counts) {
        add_count(out, line->instructions_executed);
        add_share(out, line->divergence, COUNT_WIDTH);
        add_count(out, line->excess_sectors);
        add_count(out, line->excess_shared_wavefronts);
    }
    if (number)
        gp_text_printf(&cell, "%u", number);
    gp_cell_add(out->text, &cell, NUMBER_WIDTH);
    gp_text_add(out->text, "  ");
}

static void write_note(const listing *out, gp_text *note)
{
    if (note->count) {
        add_margin(out, &gp_blank_source_line, 0);
        gp_text_add(out->text, "    | ");
    }

    bool is_written = note->count;
    gp_cell_add(out->text, note, 0);
    if (is_written)
        gp_terminal_end_line(out->text);
}

static void add_chain(const gpuprof_report *report, int64_t frame, gp_text *note)
{
    if (frame < 0 || report->frames.items[frame].caller < 0)
        return;
    for (size_t depth = 0; frame >= 0 && depth < MOST_CALLS; depth++) {
        const gpuprof_frame *each = &report->frames.items[frame];

        gp_text_printf(note, "%s%s (%s:%u)", depth ? " < " : "inlined: ", each->function,
                       gp_file_name_of(each->file), each->line);
        frame = each->caller;
    }
    gp_text_add(note, frame >= 0 ? " < …" : "");
}

static void write_instruction(const listing *out, size_t row)
{
    const gpuprof_instruction *each = &out->report->instructions.items[row];
    const char *sass = out->sass.texts[row - out->sass.rows.first];
    gp_text note = {0};

    gp_text_printf(&note, "0x%04x %5.1f%%  %-*s ", each->offset,
                   100 * (double)each->samples / out->samples, *sass ? SASS_WIDTH : 0, sass);
    if (each->samples >= each->blamed_samples)
        gp_stalls_add(&note, each->stalls, 1);
    else
        gp_text_printf(&note, "others wait %.1f%% for it",
                       100 * (double)each->blamed_samples / out->samples);
    if (each->samples >= each->blamed_samples && each->waits_for >= 0)
        gp_text_printf(&note, ", waits for 0x%04llx", (unsigned long long)each->waits_for);
    write_note(out, &note);
}

static void write_line(const listing *out, const gpuprof_source_line *line)
{
    gp_text note = {0};

    add_margin(out, line, line->line);
    gp_source_text_add(out->text, *line->file ? line->text : gp_line_lack(line), TEXT_WIDTH);
    gp_terminal_end_line(out->text);

    bool matters = (double)GP_MAX(line->samples, line->own_samples) >= LEAST_SHARE * out->samples &&
                   out->samples > 0;
    if (matters && line->share >= LEAST_SHARE)
        gp_stalls_add(&note, line->stalls, 3);
    if (matters)
        gp_line_wait_add(&note, line);
    gp_line_faults_add(&note, line);
    write_note(out, &note);
    if (!matters)
        return;

    add_chain(out->report, line->chain, &note);
    write_note(out, &note);
    for (size_t i = 0; i < line->instruction_count; i++) {
        const gpuprof_instruction *each =
            &out->report->instructions.items[line->first_instruction + i];

        if (i == 0 ||
            (double)GP_MAX(each->samples, each->blamed_samples) >= LEAST_SHARE * out->samples)
            write_instruction(out, line->first_instruction + i);
    }
}

/* The lines from `first` up to `end` that the report has the text of. */
static void write_context(const listing *out, const char *file, uint64_t first, uint64_t end)
{
    for (; first < end && first <= UINT32_MAX; first++) {
        const gp_source_text *known = gp_report_text_of(out->report, file, (uint32_t)first);

        if (!known)
            continue;
        add_margin(out, &gp_blank_source_line, known->line);
        gp_source_text_add(out->text, known->text, TEXT_WIDTH);
        gp_terminal_end_line(out->text);
    }
}

/* The lines are those of one file, in its order. */
static void write_file(const listing *out, const gpuprof_source_line *const *lines, size_t count)
{
    const char *file = lines[0]->file;
    bool file_changed = false;
    uint64_t next = 0; /* the first line that has not been written */

    for (size_t i = 0; i < count; i++)
        file_changed |= lines[i]->file_changed;
    gp_text_add(out->text, "\n");
    gp_terminal_add(out->text, *file ? file : "without a line");
    gp_text_add(out->text, file_changed ? " (changed since it was compiled)\n" : "\n");
    write_headings(out);
    for (size_t i = 0; i < count; i++) {
        uint64_t number = lines[i]->line;
        uint64_t first = number - GP_MIN(number, GP_CONTEXT_LINES);
        uint64_t end = number + 1 + GP_CONTEXT_LINES;

        if (next && first > next) {
            add_margin(out, &gp_blank_source_line, 0);
            gp_text_add(out->text, "…\n");
        }
        write_context(out, file, GP_MAX(first, next), number);
        write_line(out, lines[i]);
        next = i + 1 < count ? GP_MIN(end, lines[i + 1]->line) : end;
        write_context(out, file, number + 1, next);
        next = GP_MAX(next, number + 1);
    }
}

static void write_title(const listing *out, size_t kernel, const gpuprof_source_line *hottest)
{
    gp_text title = {0};

    gp_kernel_label_add(&title, out->report, kernel);
    gp_text_add(&title, ": ");
    gp_count_add_of(&title, out->report->kernels.items[kernel].launches, "launch", "launches");
    gp_text_add(&title, ", ");
    gp_count_add_of(&title, (uint64_t)fmin(out->samples, 1e18), "sample", "samples");
    if (hottest->counted_launches > 0) {
        gp_text_add(&title, ", counts of ");
        gp_count_add_of(&title, (uint64_t)hottest->counted_launches, "launch", "launches");
    }
    if (hottest->origin >= 0 && *out->report->call_paths.items[hottest->origin].location)
        gp_text_printf(&title, ", launched by %s",
                       out->report->call_paths.items[hottest->origin].location);
    gp_terminal_wrap_text(out->text, "", &title);
}

static int compare_lines(const void *left, const void *right)
{
    const gpuprof_source_line *a = *(const gpuprof_source_line *const *)left;
    const gpuprof_source_line *b = *(const gpuprof_source_line *const *)right;
    int order = strcmp(a->file, b->file);

    if (order)
        return order;
    return a->line != b->line ? GP_COMPARE(a->line, b->line) : GP_COMPARE(a, b);
}

typedef struct source_file {
    const gpuprof_source_line *const *lines;
    size_t count;
    const gpuprof_source_line *hottest; /* the first in the report */
} source_file;

/* By their hottest lines. Rows without a file come last. */
static int compare_files(const void *left, const void *right)
{
    const gpuprof_source_line *a = ((const source_file *)left)->hottest;
    const gpuprof_source_line *b = ((const source_file *)right)->hottest;

    return !*a->file != !*b->file ? !*a->file - !*b->file : GP_COMPARE(a, b);
}

/* The lines are in the order of compare_lines(). */
static bool write_files(const listing *out, const gpuprof_source_line *const *lines, size_t count)
{
    GP_ARRAY(source_file) files = {0};
    bool works = true;

    for (size_t first = 0, end = 0; works && first < count; first = end) {
        const gpuprof_source_line *hottest = lines[first];

        for (; end < count && strcmp(lines[end]->file, hottest->file) == 0; end++)
            hottest = GP_MIN(hottest, lines[end]);
        works = gp_array_push(&files, (source_file){lines + first, end - first, hottest});
    }
    gp_array_sort(&files, compare_files);
    for (size_t i = 0; i < files.count; i++)
        write_file(out, files.items[i].lines, files.items[i].count);
    gp_array_clear(&files);
    return works;
}

bool gp_listing_write(const gpuprof_report *report, size_t kernel, const char *nvdisasm,
                      gp_text *text)
{
    gp_row_span rows = gp_report_lines_of(report, kernel);
    listing out = {report, text, .samples = (double)gp_report_samples_of(report, rows)};
    GP_ARRAY(const gpuprof_source_line *) lines = {0};
    bool works = gp_disassembly_make(&out.sass, report, kernel, nvdisasm);

    for (size_t row = rows.first; works && row < rows.end; row++) {
        out.has_counts |= report->source_lines.items[row].instructions_executed >= 0;
        works = gp_array_push(&lines, &report->source_lines.items[row]);
    }
    gp_array_sort(&lines, compare_lines);
    write_title(&out, kernel, &report->source_lines.items[rows.first]);
    works = works && write_files(&out, lines.items, lines.count);
    if (!out.sass.has_code)
        gp_text_add(text, "\nThere is no SASS, since CUPTI did not show this kernel's code. For "
                          "the node of a graph,\nwarm up under watch_graphs. If it has no line "
                          "info, also launch the kernel directly.\n");
    if (out.sass.has_failed)
        gp_text_add(text,
                    "\nnvdisasm gave no SASS for this kernel. It may be older than the GPU.\n");
    text->failed |= !works;
    gp_array_clear(&lines);
    gp_disassembly_clear(&out.sass);
    return out.sass.has_code;
}
