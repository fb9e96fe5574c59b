#include "format/source_words.h"

#include "base/quantity.h"
#include "base/spelling.h"
#include "base/utf8.h"
#include "format/terminal.h"
#include "model/names.h"

static const double LEAST_STALL_SHARE = 0.1;

void gp_share_add(gp_text *text, double share)
{
    if (share >= 0 && share <= 1)
        gp_text_printf(text, "%.1f%%", 100 * share);
}

void gp_stalls_add(gp_text *text, const uint64_t *stalls, size_t most)
{
    double total = 0;
    uint32_t told = 0;

    for (uint32_t stall = 0; stall < GP_STALLS; stall++)
        total += (double)stalls[stall];
    for (size_t place = 0; total > 0 && place < most; place++) {
        uint32_t top = GP_STALLS;

        for (uint32_t stall = 0; stall < GP_STALLS; stall++) {
            if (!(told >> stall & 1) && (top == GP_STALLS || stalls[stall] > stalls[top]))
                top = stall;
        }
        if (place && (double)stalls[top] < LEAST_STALL_SHARE * total)
            return;
        told |= 1U << top;
        gp_text_printf(text, "%s%s %.0f%%", place ? ", " : "", gp_name_of(&gp_stall_names, top),
                       100 * (double)stalls[top] / total);
    }
}

static void add_fault(gp_text *text, const gpuprof_source_line *line, gpuprof_fault fault,
                      int64_t count, const char *of_what)
{
    if (!(line->faults >> fault & 1) || count < 0)
        return;
    gp_text_separate(text, "; ");
    gp_text_printf(text, "%s: ", gp_name_of(&gp_kernel_fault_names, fault));
    gp_count_add(text, (uint64_t)count);
    gp_text_add(text, of_what);
}

void gp_line_faults_add(gp_text *text, const gpuprof_source_line *line)
{
    bool diverges = line->divergence >= 0 && line->divergence <= 1;

    add_fault(text, line, GPUPROF_FAULT_UNCOALESCED, line->excess_sectors, " excess sectors");
    add_fault(text, line, GPUPROF_FAULT_BANK_CONFLICTS, line->excess_shared_wavefronts,
              " excess wavefronts");
    add_fault(text, line, GPUPROF_FAULT_SPILLS, line->local_sectors, " sectors of local memory");
    add_fault(text, line, GPUPROF_FAULT_DIVERGENCE, diverges ? lround(100 * line->divergence) : -1,
              "% of its threads are idle");
}

void gp_line_wait_add(gp_text *text, const gpuprof_source_line *line)
{
    if (!line->waits_for_line || line->own_samples / 2 < line->samples)
        return;
    gp_text_separate(text, "; ");
    if (strcmp(line->waits_for_file, line->file) == 0)
        gp_text_printf(text, "waits for line %u", line->waits_for_line);
    else
        gp_text_printf(text, "waits for %s:%u", gp_file_name_of(line->waits_for_file),
                       line->waits_for_line);
}

const char *gp_line_lack(const gpuprof_source_line *line)
{
    if (line->no_lines_cause == GPUPROF_CAUSE_NO_LINE_INFO)
        return "no line info";
    return line->no_lines_cause == GPUPROF_CAUSE_UNSEEN_CUBIN ? "cubin not seen" : "no line";
}

void gp_cell_add(gp_text *text, gp_text *cell, int width)
{
    size_t room = (size_t)abs(width);
    size_t blanks = room - GP_MIN(room, gp_terminal_width(gp_text_string(cell)));

    gp_terminal_repeat(text, " ", width > 0 ? blanks : 0);
    gp_terminal_add(text, gp_text_string(cell));
    gp_terminal_repeat(text, " ", width < 0 ? blanks : 0);
    text->failed |= cell->failed;
    gp_text_clear(cell);
}

void gp_source_text_add(gp_text *text, const char *source, size_t width)
{
    enum {
        TAB = 4
    };
    size_t used = 0;

    while (*source) {
        const char *start = source;
        char character[8] = "";

        gp_utf8_next(&source);
        memcpy(character, start, (size_t)(source - start));

        size_t columns = *start == '\t' ? TAB - used % TAB : gp_terminal_width(character);
        if (used + columns + (*source != '\0') > width) {
            gp_text_add(text, "…");
            return;
        }
        if (*start == '\t')
            gp_terminal_repeat(text, " ", columns);
        else
            gp_terminal_add(text, character);
        used += columns;
    }
}
