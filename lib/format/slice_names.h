/* What a viewer shows on the slice of a launch or a transfer. */
#ifndef GP_FORMAT_SLICE_NAMES_H
#define GP_FORMAT_SLICE_NAMES_H

#include "base/text.h"
#include "model/report.h"

typedef struct gp_slice_names {
    gp_text labels;          /* of all kernels, each with its terminating zero */
    GP_ARRAY(size_t) starts; /* in `labels`, for each row of the kernels */
} gp_slice_names;

/* `names` is all zero. False when out of memory. Clear it either way. */
bool gp_slice_names_make(gp_slice_names *names, const gpuprof_report *report);
void gp_slice_names_clear(gp_slice_names *names);

const char *gp_slice_name_of_launch(const gp_slice_names *names, const gp_record *launch);
const char *gp_slice_name_of_transfer(const gp_record *transfer);

#endif
