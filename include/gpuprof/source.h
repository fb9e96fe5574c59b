/*
 * What mode=source finds: the lines and instructions of each kernel at which warps stall.
 * docs/source.md explains the values. All of this exists since 1.1.
 */
#ifndef GPUPROF_SOURCE_H
#define GPUPROF_SOURCE_H

#include <stddef.h>
#include <stdint.h>

#include <gpuprof/report.h>
#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The state of a warp when it was sampled, in NVIDIA's words. The numbers never change. */
typedef enum gpuprof_stall {
    GPUPROF_STALL_MISC = 0,     /* also any that this version has no name for */
    GPUPROF_STALL_SELECTED = 1, /* no stall: it issued the instruction */
    GPUPROF_STALL_NOT_SELECTED = 2,
    GPUPROF_STALL_LONG_SCOREBOARD = 3,
    GPUPROF_STALL_SHORT_SCOREBOARD = 4,
    GPUPROF_STALL_WAIT = 5,
    GPUPROF_STALL_BARRIER = 6,
    GPUPROF_STALL_MEMBAR = 7,
    GPUPROF_STALL_BRANCH_RESOLVING = 8,
    GPUPROF_STALL_DISPATCH = 9,
    GPUPROF_STALL_DRAIN = 10,
    GPUPROF_STALL_GMMA = 11,
    GPUPROF_STALL_IMC_MISS = 12,
    GPUPROF_STALL_LG_THROTTLE = 13,
    GPUPROF_STALL_MATH_PIPE_THROTTLE = 14,
    GPUPROF_STALL_MIO_THROTTLE = 15,
    GPUPROF_STALL_TEX_THROTTLE = 16,
    GPUPROF_STALL_NO_INSTRUCTION = 17,
    GPUPROF_STALL_SLEEPING = 18
} gpuprof_stall;

/* The length of the arrays that go by gpuprof_stall. */
#define GPUPROF_MAX_STALLS 32

/*
 * One line of one kernel. A stall that waits for a load or a store counts for the line of that
 * load or store. The instructions that have no line share a row, whose file is empty.
 */
typedef struct gpuprof_source_line {
    uint64_t size;
    const char *file;
    const char *text; /* empty if the file could not be read */
    uint32_t line;
    uint32_t kernel; /* its row */

    double share;     /* of the kernel's samples, from 0 to 1; NaN if that has none */
    uint64_t samples; /* that the line causes, wherever they were taken */
    uint64_t stalls[GPUPROF_MAX_STALLS]; /* the same, by gpuprof_stall */
    uint64_t own_samples;                /* that were taken at its own instructions */

    /* The other line that it waits for most: empty and 0 if there is none. */
    const char *waits_for_file;
    uint32_t waits_for_line;

    uint32_t file_changed;   /* 1 if it is not as the compiler saw it: the text may be wrong */
    uint32_t no_lines_cause; /* gpuprof_cause: why the kernel has no lines, if it has none */
    uint32_t faults;         /* 1 << gpuprof_fault for each of the verdict's that is mostly here */
    int64_t chain;           /* that of its hottest instruction */
    int64_t origin;          /* the row of the one that launched the kernel most, or -1 */
    uint64_t first_instruction; /* its instructions are consecutive rows, hottest first */
    uint64_t instruction_count;

    /* With source_counts: sums over the kernel's counted launches. Otherwise -1, and NaN. */
    int64_t counted_launches;
    int64_t instructions_executed; /* by warps */
    int64_t threads_executed;
    double divergence; /* the share of its warps' threads that are inactive, from 0 to 1 */
    int64_t sectors;   /* of global memory */
    int64_t excess_sectors;
    int64_t shared_wavefronts;
    int64_t excess_shared_wavefronts;
    int64_t local_sectors;
} gpuprof_source_line;

/* One SASS instruction. Its share and its stalls are of the samples taken at it, as in ncu. */
typedef struct gpuprof_instruction {
    uint64_t size;
    const char *cubin;    /* a hash of the content, in hexadecimal; empty if it was not seen */
    const char *function; /* its mangled name, if that is not the kernel's; otherwise empty */
    const char *code;     /* its 16 bytes in hexadecimal; empty if the cubin was not seen */
    uint32_t offset;      /* in bytes, from the start of the function */
    uint32_t source_line; /* its row */

    double share;
    uint64_t samples;
    uint64_t stalls[GPUPROF_MAX_STALLS];
    uint64_t blamed_samples; /* of other instructions that wait for it */
    int64_t waits_for;       /* the offset of the instruction that it waits for most, or -1 */
    int64_t chain; /* the row of the frame of its innermost line, or -1; callers inlined it */

    /* As for a line. */
    int64_t instructions_executed;
    int64_t threads_executed;
    int64_t sectors;
    int64_t excess_sectors;
    int64_t shared_wavefronts;
    int64_t excess_shared_wavefronts;
    int64_t local_sectors;
} gpuprof_instruction;

/* Where the samples of one device went. */
typedef struct gpuprof_pc_sampling {
    uint64_t size;
    uint64_t interval_cycles; /* between two samples of an SM; the last, if it was lengthened */
    uint64_t samples;         /* that the report's lines have */
    uint64_t unselected;      /* of work that the filters left out */
    uint64_t non_user;        /* CUPTI has no function for them, as for its own tracing code */
    uint64_t dropped;         /* by the hardware */
    uint32_t overflows;       /* of CUPTI's buffer, each of which lost an unknown number */
    int32_t device;
} gpuprof_pc_sampling;

/* In the order of the kernels, and within each kernel hottest first. */
size_t gpuprof_report_source_line_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_source_line(const gpuprof_report *report, size_t index,
                                          gpuprof_source_line *line);

/* Those that were sampled, blamed or counted. */
size_t gpuprof_report_instruction_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_instruction(const gpuprof_report *report, size_t index,
                                          gpuprof_instruction *instruction);

/* One for each device that was sampled. */
size_t gpuprof_report_pc_sampling_count(const gpuprof_report *report);
gpuprof_status gpuprof_report_pc_sampling(const gpuprof_report *report, size_t index,
                                          gpuprof_pc_sampling *sampling);

/*
 * The annotated source of the kernels that match, for people. `kernels` is written as a value of
 * that option, and may match any of a kernel's names. It has SASS if nvdisasm is found.
 * GPUPROF_ERROR_NOT_FOUND if no kernel with lines or instructions matches.
 *
 * Free *text with gpuprof_string_free().
 */
gpuprof_status gpuprof_report_annotate(const gpuprof_report *report, const char *kernels,
                                       char **text);

/*
 * Runs nvdisasm, and gives a line of SASS for each instruction of the kernel in that row, in their
 * order. A line is empty where there is no code, or no nvdisasm.
 *
 * Free *text with gpuprof_string_free().
 */
gpuprof_status gpuprof_report_disassemble(const gpuprof_report *report, size_t kernel, char **text);

/* Lower-case names, such as "long_scoreboard"; "unknown" for other numbers. Never NULL. */
const char *gpuprof_stall_name(gpuprof_stall stall);

#ifdef __cplusplus
}
#endif

#endif
