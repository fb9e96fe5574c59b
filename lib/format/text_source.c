#include "format/text_source.h"

#include "analysis/kernel_label.h"
#include "base/quantity.h"
#include "base/spelling.h"
#include "format/source_words.h"
#include "format/terminal.h"
#include "format/top_rows.h"

enum {
    MAX_KERNELS_WITH_LINES = 8,
    MAX_KERNELS_WITHOUT = 3,
    MAX_LINES = 3, /* and besides those with a fault */

    SHARE_WIDTH = 8,
    PLACE_WIDTH = 22,
    STALL_WIDTH = 24,
    TEXT_COLUMN = SHARE_WIDTH + 2 + PLACE_WIDTH + 2 + STALL_WIDTH,
};

static const double LEAST_SHARE = 0.05;

static void add_place(gp_text *text, const gpuprof_source_line *line)
{
    gp_text place = {0};
    gp_text cut = {0};

    if (*line->file)
        gp_text_printf(&place, "%s:%u", gp_file_name_of(line->file), line->line);
    else
        gp_text_add(&place, gp_line_lack(line));
    gp_text_add(text, "  ");
    gp_terminal_add_tail(&cut, gp_text_string(&place), PLACE_WIDTH);
    cut.failed |= place.failed;
    gp_cell_add(text, &cut, -(PLACE_WIDTH + 2));
    gp_text_clear(&place);
}

static void add_hottest_instruction(const gpuprof_report *report, const gpuprof_source_line *line,
                                    gp_text *text)
{
    const gpuprof_instruction *hottest =
        line->instruction_count ? &report->instructions.items[line->first_instruction] : NULL;

    if (hottest && hottest->samples) {
        gp_text_printf(text, "the instruction at 0x%04x has ", hottest->offset);
        gp_share_add(text, hottest->share);
    }
}

static void write_line(const gpuprof_report *report, const gpuprof_source_line *line, gp_text *text)
{
    gp_text cell = {0};

    gp_share_add(&cell, line->share);
    gp_cell_add(text, &cell, SHARE_WIDTH);
    add_place(text, line);
    gp_stalls_add(&cell, line->stalls, 1);
    gp_cell_add(text, &cell, -STALL_WIDTH);
    if (*line->file)
        gp_source_text_add(text, line->text + strspn(line->text, " \t"),
                           GP_LINE_WIDTH - TEXT_COLUMN);
    else
        add_hottest_instruction(report, line, text);
    gp_terminal_end_line(text);

    gp_line_faults_add(&cell, line);
    if (line->file_changed) {
        gp_text_separate(&cell, "; ");
        gp_text_add(&cell, "the file has changed since it was compiled");
    }
    if (cell.count)
        gp_terminal_wrap_text(text, "          ^ ", &cell);
    text->failed |= cell.failed;
}

static void write_kernel(const gpuprof_report *report, const gp_locations *locations, size_t kernel,
                         gp_text *text)
{
    gp_row_span rows = gp_report_lines_of(report, kernel);
    const gpuprof_source_line *lines = report->source_lines.items + rows.first;
    const char *origin = gp_locations_get(locations, lines->origin);
    gp_text label = {0};

    gp_kernel_label_add(&label, report, kernel);
    gp_terminal_add_cut(text, gp_text_string(&label), GP_LINE_WIDTH / 2);
    text->failed |= label.failed;
    gp_text_clear(&label);
    if (*origin) {
        gp_text_add(text, ", launched by ");
        gp_terminal_add_tail(text, origin, GP_LINE_WIDTH / 3);
    }
    gp_text_add(text, "\n");
    for (size_t i = 0; i < rows.end - rows.first; i++) {
        if (i == 0 || lines[i].faults || (i < MAX_LINES && lines[i].share >= LEAST_SHARE))
            write_line(report, &lines[i], text);
    }
}

static void write_totals(const gpuprof_report *report, gp_text *text)
{
    gpuprof_pc_sampling all = {0};
    gp_text paragraph = {0};

    for (size_t i = 0; i < report->pc_sampling.count; i++) {
        all.samples += report->pc_sampling.items[i].samples;
        all.non_user += report->pc_sampling.items[i].non_user;
        all.dropped += report->pc_sampling.items[i].dropped;
    }
    gp_count_add_of(&paragraph, all.samples, "sample", "samples");
    gp_text_add(&paragraph, ", besides ");
    gp_count_add(&paragraph, all.non_user);
    gp_text_add(&paragraph, " non-user and ");
    gp_count_add(&paragraph, all.dropped);
    gp_text_add(&paragraph, " dropped. For all lines: `report.annotate(KERNEL)`, or "
                            "`gpuprof report FILE --source KERNEL`.");
    gp_terminal_wrap_text(text, "", &paragraph);
}

static bool has_lines(const gpuprof_report *report, gp_row_span rows)
{
    while (rows.first < rows.end && !*report->source_lines.items[rows.first].file)
        rows.first++;
    return rows.first < rows.end;
}

/* Whether there is more to show of a kernel than the lines that a few samples happened to hit. */
static bool is_telling(const gpuprof_report *report, gp_row_span rows)
{
    bool has_fault = false;

    for (size_t row = rows.first; row < rows.end; row++)
        has_fault |= report->source_lines.items[row].faults != 0;
    return has_fault || gp_report_samples_of(report, rows) >= GP_FEW_SAMPLES;
}

static bool has_telling_lines(const gpuprof_report *report)
{
    for (size_t kernel = 0; kernel < report->kernels.count; kernel++) {
        gp_row_span rows = gp_report_lines_of(report, kernel);

        if (has_lines(report, rows) && is_telling(report, rows))
            return true;
    }
    return false;
}

void gp_text_source_write(const gpuprof_report *report, const gp_locations *locations,
                          gp_text *text)
{
    gp_top_rows tops[] = {{.limit = MAX_KERNELS_WITH_LINES}, {.limit = MAX_KERNELS_WITHOUT}};

    if (!report->source_lines.count)
        return;

    bool can_choose = has_telling_lines(report);
    for (size_t kernel = 0; kernel < report->kernels.count; kernel++) {
        gp_row_span rows = gp_report_lines_of(report, kernel);

        if (rows.first < rows.end && (!can_choose || is_telling(report, rows)))
            gp_top_rows_offer(
                &tops[!has_lines(report, rows)], kernel,
                gp_report_row(report, &report->kernel_values, kernel)[GP_DURATION].value);
    }
    gp_text_add(text, "\nhottest lines, by their share of each kernel's samples\n");
    for (const gp_top_rows *top = tops; top < tops + GP_COUNT_OF(tops); top++) {
        for (size_t i = 0; i < top->count; i++)
            write_kernel(report, locations, top->rows[i], text);
    }
    write_totals(report, text);
}
