/* The section of the text report on the time in which a GPU ran nothing. */
#ifndef GP_FORMAT_TEXT_IDLE_H
#define GP_FORMAT_TEXT_IDLE_H

#include "analysis/locations.h"
#include "base/text.h"

/* What the section gave advice on, which a hint need not say again. */
typedef struct gp_idle_advice {
    bool on_gaps;     /* the host kept the GPU waiting */
    bool on_launches; /* the GPU runs kernels faster than they are launched */
} gp_idle_advice;

/* An empty line and the section; nothing for a report without rows of idle time. */
gp_idle_advice gp_text_idle_write(const gpuprof_report *report, const gp_locations *locations,
                                  gp_text *text);

#endif
