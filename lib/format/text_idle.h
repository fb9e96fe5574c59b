/* The section of the text report on the time in which a GPU ran nothing. */
#ifndef GP_FORMAT_TEXT_IDLE_H
#define GP_FORMAT_TEXT_IDLE_H

#include "analysis/locations.h"
#include "base/text.h"

/* One device's idle time. The last kind stands for those that only a later version knows. */
typedef struct gp_idle_split {
    double kind_ns[GP_IDLE_KINDS + 1];
    double total_ns;
} gp_idle_split;

gp_idle_split gp_text_idle_split(const gpuprof_report *report, int32_t device);

/* What the section gave advice on, which a hint need not say again. */
typedef struct gp_idle_advice {
    bool on_gaps;     /* the host kept the GPU waiting */
    bool on_launches; /* the GPU runs kernels faster than they are launched */
} gp_idle_advice;

/* An empty line and the section; nothing for a report without rows of idle time. */
gp_idle_advice gp_text_idle_write(const gpuprof_report *report, const gp_locations *locations,
                                  gp_text *text);

#endif
