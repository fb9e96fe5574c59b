/* The option "kernel_id": context:stream:[regex:]name:invocation. See docs/selection.md. */
#ifndef GP_SELECT_KERNEL_ID_H
#define GP_SELECT_KERNEL_ID_H

#include <stdint.h>

#include "select/pattern.h"

/*
 * The parts that are numbers. Each is empty, a number, or a regular expression for all of a number
 * or of the NVTX name of that context or stream.
 */
typedef enum gp_id_part {
    GP_ID_CONTEXT,
    GP_ID_STREAM,
    GP_ID_INVOCATION,
    GP_ID_PARTS,
} gp_id_part;

/* One thread uses it at a time. */
typedef struct gp_kernel_id gp_kernel_id;

/* Copies `text`. On failure *id is NULL, and the error shows the character at fault. */
gpuprof_status gp_kernel_id_new(const char *text, gp_kernel_id **id);
void gp_kernel_id_free(gp_kernel_id *id);

/* The name, written as for the option "kernels". Empty if any name will do. */
const char *gp_kernel_id_name(const gp_kernel_id *id);

/* As it was written. An empty part matches every number. */
const char *gp_kernel_id_part(const gp_kernel_id *id, gp_id_part part);
bool gp_kernel_id_matches(gp_kernel_id *id, gp_id_part part, uint64_t number);

#endif
