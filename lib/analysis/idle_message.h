/* What a row of idle time says: what happened, and what to do about it. */
#ifndef GP_ANALYSIS_IDLE_MESSAGE_H
#define GP_ANALYSIS_IDLE_MESSAGE_H

#include "base/text.h"
#include "model/report.h"

typedef struct gp_idle_facts {
    gp_idle_kind kind;
    uint32_t origin;
    bool is_sampled; /* the host was seen at the origin; otherwise its next work came from it */
    uint64_t idle_ns;
    uint64_t calls;
    uint64_t blocked_ns;
    uint64_t pageable_bytes; /* that were copied, and in what time */
    uint64_t pageable_ns;
} gp_idle_facts;

void gp_idle_message_add(gp_text *text, const gpuprof_report *report, const gp_idle_facts *facts);

/* What the host was seen doing, by a part of a file's name anywhere in its stack. */
typedef struct gp_host_activity {
    const char *file;
    const char *message;
    bool is_warm_up; /* otherwise it loads data */
} gp_host_activity;

/* NULL unless a frame of the stack is in the file of one. */
const gp_host_activity *gp_host_activity_find(const gpuprof_report *report,
                                              const gpuprof_origin *path);

#endif
