/* Source mode, from C. The stand-in's kernel has one instruction, and no lines. */
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include <gpuprof/gpuprof.h>

#include "workload.h"

static void check_names(void)
{
    static const gpuprof_stall stalls[] = {
        GPUPROF_STALL_MISC,
        GPUPROF_STALL_SELECTED,
        GPUPROF_STALL_NOT_SELECTED,
        GPUPROF_STALL_LONG_SCOREBOARD,
        GPUPROF_STALL_SHORT_SCOREBOARD,
        GPUPROF_STALL_WAIT,
        GPUPROF_STALL_BARRIER,
        GPUPROF_STALL_MEMBAR,
        GPUPROF_STALL_BRANCH_RESOLVING,
        GPUPROF_STALL_DISPATCH,
        GPUPROF_STALL_DRAIN,
        GPUPROF_STALL_GMMA,
        GPUPROF_STALL_IMC_MISS,
        GPUPROF_STALL_LG_THROTTLE,
        GPUPROF_STALL_MATH_PIPE_THROTTLE,
        GPUPROF_STALL_MIO_THROTTLE,
        GPUPROF_STALL_TEX_THROTTLE,
        GPUPROF_STALL_NO_INSTRUCTION,
        GPUPROF_STALL_SLEEPING,
    };
    static const gpuprof_cause causes[] = {
        GPUPROF_CAUSE_NO_LINE_INFO, GPUPROF_CAUSE_UNSEEN_CUBIN,  GPUPROF_CAUSE_SOURCE_CHANGED,
        GPUPROF_CAUSE_NO_SAMPLES,   GPUPROF_CAUSE_SOURCE_COUNTS,
    };

    for (size_t i = 0; i < sizeof stalls / sizeof *stalls; i++)
        assert(stalls[i] == i && strcmp(gpuprof_stall_name(stalls[i]), "unknown") != 0);
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++)
        assert(causes[i] == 34 + i && strcmp(gpuprof_cause_name(causes[i]), "unknown") != 0);
    assert(strcmp(gpuprof_stall_name(GPUPROF_STALL_LONG_SCOREBOARD), "long_scoreboard") == 0);
}

static void check_line(const gpuprof_report *report)
{
    gpuprof_source_line source_line = {.size = sizeof source_line};

    assert(gpuprof_report_source_line_count(report) == 1);
    assert(gpuprof_report_source_line(report, 0, &source_line) == GPUPROF_OK);
    assert(!*source_line.file && !*source_line.text && !source_line.line && !source_line.kernel);
    assert(source_line.share == 1 && source_line.samples == 200 && source_line.own_samples == 200);
    assert(source_line.stalls[GPUPROF_STALL_SELECTED] == 200);
    assert(!*source_line.waits_for_file && !source_line.waits_for_line &&
           !source_line.file_changed);
    assert(source_line.no_lines_cause == GPUPROF_CAUSE_NO_LINE_INFO);
    assert(source_line.faults == 1U << GPUPROF_FAULT_DIVERGENCE && source_line.divergence == 1);
    assert(source_line.chain == -1 && source_line.origin >= -1);
    assert(source_line.first_instruction == 0 && source_line.instruction_count == 1);
    assert(source_line.counted_launches == 1 && source_line.instructions_executed == 1);
    assert(!source_line.threads_executed && !source_line.sectors && !source_line.excess_sectors);
    assert(!source_line.shared_wavefronts && !source_line.excess_shared_wavefronts);
    assert(!source_line.local_sectors);
}

static void check_instruction(const gpuprof_report *report)
{
    gpuprof_instruction instruction = {.size = sizeof instruction};

    assert(gpuprof_report_instruction_count(report) == 1);
    assert(gpuprof_report_instruction(report, 0, &instruction) == GPUPROF_OK);
    assert(!*instruction.cubin && !*instruction.function && !*instruction.code);
    assert(!instruction.offset && !instruction.source_line && instruction.share == 1);
    assert(instruction.samples == 200 && instruction.stalls[GPUPROF_STALL_SELECTED] == 200);
    assert(!instruction.blamed_samples && instruction.waits_for == -1 && instruction.chain == -1);
    assert(instruction.instructions_executed == 1 && !instruction.threads_executed);
    assert(!instruction.sectors && !instruction.excess_sectors && !instruction.local_sectors);
    assert(!instruction.shared_wavefronts && !instruction.excess_shared_wavefronts);
}

static void check_sampling(const gpuprof_report *report)
{
    gpuprof_pc_sampling pc_sampling = {.size = sizeof pc_sampling};

    assert(gpuprof_report_pc_sampling_count(report) == 1);
    assert(gpuprof_report_pc_sampling(report, 0, &pc_sampling) == GPUPROF_OK);
    assert(pc_sampling.interval_cycles > 0 && pc_sampling.samples == 200 && !pc_sampling.device);
    assert(pc_sampling.non_user > 0 && !pc_sampling.unselected);
    assert(!pc_sampling.dropped && !pc_sampling.overflows);
}

static void check_text(gpuprof_status status, char **text, const char *part)
{
    assert(status == GPUPROF_OK && strstr(*text, part));
    gpuprof_string_free(*text);
}

static void check_doctor(void)
{
    gpuprof_diagnosis *diagnosis;
    gpuprof_checkup checkup = {.size = sizeof checkup, .source_cause = 1};

    assert(gpuprof_doctor(&diagnosis) == GPUPROF_OK);
    assert(gpuprof_diagnosis_checkup(diagnosis, 0, &checkup) == GPUPROF_OK);
    assert(checkup.source_cause == GPUPROF_CAUSE_NONE);
    gpuprof_diagnosis_free(diagnosis);
}

int main(void)
{
    gpuprof_profiler *profiler;
    gpuprof_report *report;
    char *text;

    assert(gpuprof_profiler_new(&profiler) == GPUPROF_OK);
    assert(gpuprof_profiler_set(profiler, "source_counts", "on") == GPUPROF_OK);
    assert(gpuprof_profiler_start(profiler) == GPUPROF_OK);
    workload_launch("saxpy", 1);
    workload_launch("saxpy", 1);
    assert(gpuprof_profiler_stop(profiler, &report) == GPUPROF_OK);
    gpuprof_profiler_free(profiler);

    check_line(report);
    check_instruction(report);
    check_sampling(report);
    check_text(gpuprof_report_annotate(report, "sax*", &text), &text, "no line info");
    check_text(gpuprof_report_disassemble(report, 0, &text), &text, "\n");
    check_text(gpuprof_report_format(report, GPUPROF_FORMAT_SOURCE_CSV, &text), &text, "saxpy");
    check_text(gpuprof_report_format(report, GPUPROF_FORMAT_INSTRUCTION_CSV, &text), &text, "200");
    gpuprof_report_free(report);
    check_names();
    check_doctor();
    return 0;
}
