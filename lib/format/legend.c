#include "format/legend.h"

#include "base/quantity.h"
#include "format/rows.h"
#include "format/terminal.h"

static const char *const reasons[] = {
    [GPUPROF_REASON_NONE] = "not measured",
    [GPUPROF_REASON_NO_COUNTERS] = "counters were not available",
    [GPUPROF_REASON_UNSUPPORTED] = "this chip, mode or kind of launch does not give it",
    [GPUPROF_REASON_LOST] = "the record was lost",
    [GPUPROF_REASON_UNDEFINED] = "a ratio of nothing",
    [GPUPROF_REASON_NO_LAUNCHES] = "no launch was selected",
    [GPUPROF_REASON_REPLAY_UNSAFE] = "replay would not have been safe",
    [GPUPROF_REASON_STEPS_DIFFER] = "the steps differed",
    [GPUPROF_REASON_TOO_SHORT] = "too short for so few samples",
    [GPUPROF_REASON_OVERLAP] = "other work shared the GPU",
    [GPUPROF_REASON_DEPENDENT_LAUNCH] = "a dependent launch, timed from the end of the one before",
    [GPUPROF_REASON_OUT_OF_RANGE] = "outside 0 to 100%, so its counters disagree",
};

void gp_legend_add_value(gp_legend *legend, gp_text *text, char *marks, const gp_value *stored,
                         const char *unit)
{
    gp_value value = gp_value_settled(*stored);
    uint32_t reason = 1U << (value.reason < GP_COUNT_OF(reasons) ? value.reason : 0);

    legend->qualities |= 1U << value.quality;
    if (value.quality == GPUPROF_QUALITY_MISSING) {
        legend->reasons_for_missing |= reason;
        gp_text_add(text, "–");
        return;
    }

    gp_text_add(text, value.quality == GPUPROF_QUALITY_ESTIMATED ? "~" : "");
    gp_quantity_add(text, value.value, unit);
    if (value.quality == GPUPROF_QUALITY_INFLATED)
        *marks++ = '*';
    if (value.incomplete) {
        legend->incomplete = true;
        *marks = '+';
    } else if (value.reason) {
        legend->reasons_for_doubt |= reason;
        *marks = '?';
    }
}

static void write_reasons(gp_text *text, const char *lead, const char *meaning, uint32_t bits)
{
    gp_text line = {0};

    for (size_t reason = 0; reason < GP_COUNT_OF(reasons); reason++) {
        if (bits >> reason & 1)
            gp_text_printf(&line, "%s%s", line.count ? "; or " : meaning, reasons[reason]);
    }
    if (line.count)
        gp_terminal_wrap_text(text, lead, &line);
    text->failed |= line.failed;
}

void gp_legend_write(const gp_legend *legend, gp_text *text)
{
    if (legend->qualities & ~(1U << GPUPROF_QUALITY_EXACT) || legend->incomplete ||
        legend->reasons_for_doubt || legend->other_origins)
        gp_text_add(text, "\n");
    if (legend->other_origins)
        gp_text_add(
            text,
            "(+n) the launches come from n more lines or operators; the one shown took longest\n");
    if (legend->qualities >> GPUPROF_QUALITY_ESTIMATED & 1)
        gp_text_printf(text, "~ estimated from %s\n",
                       legend->is_extrapolated ? "the launches that were counted" : "samples");
    if (legend->qualities >> GPUPROF_QUALITY_INFLATED & 1)
        gp_text_add(text, "* inflated: rests on a time that includes the profiler's own\n");
    if (legend->incomplete)
        gp_text_add(text, "+ incomplete: leaves out launches that have no value\n");
    write_reasons(text, "? ", "in doubt: ", legend->reasons_for_doubt);
    write_reasons(text, "– ", "missing: ", legend->reasons_for_missing);
}
