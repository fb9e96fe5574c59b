/* The kernels of a trace that are worth a closer look, and which looks cannot harm each. */
#ifndef GP_SESSION_ANALYZE_SUSPECTS_H
#define GP_SESSION_ANALYZE_SUSPECTS_H

#include "base/words.h"
#include "model/report.h"

typedef enum gp_further {
    GP_FURTHER_LINES = 1 << 0,       /* PC samples */
    GP_FURTHER_LINE_COUNTS = 1 << 1, /* source_counts beside them */
    GP_FURTHER_PASSES = 1 << 2,      /* exact counters, by steps */
} gp_further;

typedef struct gp_suspect {
    const gpuprof_kernel *kernel;
    unsigned allows; /* gp_further */
    double step_ns;
    double first_launches_ns; /* of those that source_counts would patch, at most */
} gp_suspect;

enum {
    GP_MOST_SUSPECTS = 5
};

/* All zero is none. They point into the report. */
typedef struct gp_suspects {
    gp_suspect rows[GP_MOST_SUSPECTS];
    size_t count;
} gp_suspects;

/* `collectives` has the patterns of that option. Without memory there are none. */
gp_suspects gp_suspects_find(const gpuprof_report *report, uint64_t steps,
                             const gp_words *collectives);

bool gp_suspects_any_allows(const gp_suspects *suspects, gp_further further);

#endif
