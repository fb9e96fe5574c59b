#ifndef GP_ANALYSIS_KERNEL_LABEL_H
#define GP_ANALYSIS_KERNEL_LABEL_H

#include "base/text.h"
#include "model/report.h"

/*
 * Adds the name of a kernel's row. A generic launcher gets its operation too:
 * "elementwise_kernel<MulFunctor>". Where that leaves instances of one template alike, it adds as
 * little of the arguments as tells them apart: "elementwise_kernel<MulFunctor, BFloat16>".
 */
void gp_kernel_label_add(gp_text *text, const gpuprof_report *report, size_t row);

/* The same without a report. `namesakes` are the demangled names of the kernels called `name`. */
void gp_kernel_label_add_among(gp_text *text, const char *name, const char *demangled_name,
                               const char *const *namesakes, size_t count);

#endif
