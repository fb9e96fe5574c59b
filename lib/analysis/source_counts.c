#include "analysis/source_counts.h"

enum {
    SECTOR_BYTES = 32,
    WARP_THREADS = 32,
};

double gp_source_counts_metric(const gpuprof_report *report, gp_row_span lines, const char *metric)
{
    struct {
#define DECLARE(name) double name;
        GP_SOURCE_COUNT_LIST(DECLARE)
    } sum = {0};

    for (size_t row = lines.first; row < lines.end; row++) {
#define ADD(name) sum.name += (double)GP_MAX(report->source_lines.items[row].name, 0);
        GP_SOURCE_COUNT_LIST(ADD)
    }

    const struct {
        const char *name;
        double value;
    } metrics[] = {
        {"instructions", sum.instructions_executed},
        {"warp_efficiency", 100 * sum.threads_executed / WARP_THREADS / sum.instructions_executed},
        {"coalescing_efficiency", 100 * (1 - sum.excess_sectors / sum.sectors)},
        {"bank_conflicts", sum.excess_shared_wavefronts},
        {"bank_conflict_rate", 100 * sum.excess_shared_wavefronts / sum.shared_wavefronts},
        {"local_memory_bytes", SECTOR_BYTES * sum.local_sectors},
        {"l1_bytes", SECTOR_BYTES * (sum.sectors + sum.local_sectors)},
    };

    for (size_t i = 0; sum.instructions_executed > 0 && i < GP_COUNT_OF(metrics); i++) {
        if (strcmp(metrics[i].name, metric) == 0)
            return metrics[i].value;
    }
    return NAN;
}

static double waste_of(const gpuprof_source_line *line, gpuprof_fault fault)
{
    if (fault == GPUPROF_FAULT_UNCOALESCED)
        return (double)line->excess_sectors;
    if (fault == GPUPROF_FAULT_BANK_CONFLICTS)
        return (double)line->excess_shared_wavefronts;
    if (fault == GPUPROF_FAULT_SPILLS)
        return (double)line->local_sectors;
    return line->divergence * (double)line->instructions_executed;
}

gpuprof_source_line *gp_source_counts_culprit(const gpuprof_report *report, gp_row_span lines,
                                              gpuprof_fault fault)
{
    gpuprof_source_line *culprit = NULL;

    for (size_t row = lines.first; row < lines.end; row++) {
        gpuprof_source_line *line = &report->source_lines.items[row];

        if (waste_of(line, fault) > (culprit ? waste_of(culprit, fault) : 0))
            culprit = line;
    }
    return culprit;
}
