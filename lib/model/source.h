/* What a report holds of the source of its kernels, besides the public rows. */
#ifndef GP_MODEL_SOURCE_H
#define GP_MODEL_SOURCE_H

#include <stdbool.h>

#include <gpuprof/source.h>

#define GP_STALL_LIST(X)                      \
    X(MISC, misc)                             \
    X(SELECTED, selected)                     \
    X(NOT_SELECTED, not_selected)             \
    X(LONG_SCOREBOARD, long_scoreboard)       \
    X(SHORT_SCOREBOARD, short_scoreboard)     \
    X(WAIT, wait)                             \
    X(BARRIER, barrier)                       \
    X(MEMBAR, membar)                         \
    X(BRANCH_RESOLVING, branch_resolving)     \
    X(DISPATCH, dispatch)                     \
    X(DRAIN, drain)                           \
    X(GMMA, gmma)                             \
    X(IMC_MISS, imc_miss)                     \
    X(LG_THROTTLE, lg_throttle)               \
    X(MATH_PIPE_THROTTLE, math_pipe_throttle) \
    X(MIO_THROTTLE, mio_throttle)             \
    X(TEX_THROTTLE, tex_throttle)             \
    X(NO_INSTRUCTION, no_instruction)         \
    X(SLEEPING, sleeping)

enum {
    GP_STALLS = GPUPROF_STALL_SLEEPING + 1,
    GP_CONTEXT_LINES = 4, /* whose text is kept on each side of a line of a kernel */
    GP_FEW_SAMPLES = 100, /* with fewer, a share of 50% is uncertain by more than 10 points */
};

/* The members that gpuprof_source_line and gpuprof_instruction have from source_counts. */
#define GP_SOURCE_COUNT_LIST(X) \
    X(instructions_executed)    \
    X(threads_executed)         \
    X(sectors)                  \
    X(excess_sectors)           \
    X(shared_wavefronts)        \
    X(excess_shared_wavefronts) \
    X(local_sectors)

typedef struct gp_source_counts {
#define GP_DECLARE(name) uint64_t name;
    GP_SOURCE_COUNT_LIST(GP_DECLARE)
#undef GP_DECLARE
} gp_source_counts;

/* A line near those of a kernel, for the listing. */
typedef struct gp_source_text {
    const char *file;
    const char *text;
    uint32_t line;
} gp_source_text;

/* Consecutive rows of a table. */
typedef struct gp_row_span {
    size_t first;
    size_t end;
} gp_row_span;

/* These have nothing but their size, and what stands for "not counted" and "none". */
extern const gpuprof_source_line gp_blank_source_line;
extern const gpuprof_instruction gp_blank_instruction;

void gp_source_counts_add(gp_source_counts *sum, const gp_source_counts *term);

gp_row_span gp_report_lines_of(const gpuprof_report *report, size_t kernel);
gp_row_span gp_report_instructions_of(const gpuprof_report *report, size_t kernel);

/* The samples of all those lines. */
uint64_t gp_report_samples_of(const gpuprof_report *report, gp_row_span lines);

/* The text of a line, or NULL if the report has none. */
const gp_source_text *gp_report_text_of(const gpuprof_report *report, const char *file,
                                        uint32_t line);

/*
 * For the lookups above: sorts the texts, the lines by their kernels and the instructions by their
 * lines, and gives each line its instructions. False when out of memory.
 */
bool gp_report_index_source(gpuprof_report *report);

#endif
