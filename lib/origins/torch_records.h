/*
 * PyTorch's at::RecordFunction, which it shows to observers at the start and the end of each
 * operator. This file has all that we assume of libtorch's C++ structs. Offsets that have moved
 * between releases are searched for, and without a sure match nothing is read.
 */
#ifndef GP_ORIGINS_TORCH_RECORDS_H
#define GP_ORIGINS_TORCH_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The values of at::RecordScope. */
typedef enum gp_torch_scope {
    GP_TORCH_OPERATOR = 0,
    GP_TORCH_BACKWARD = 1,
    GP_TORCH_USER = 7, /* record_function */
} gp_torch_scope;

typedef struct gp_torch_record gp_torch_record;

typedef void gp_torch_callback(const gp_torch_record *record);

/* False unless the process has loaded libtorch, and that has what the functions below need. */
bool gp_torch_find(void);

/* Gives a handle for the next. `end` may still be called after that, for what had started. */
uint64_t gp_torch_observe(gp_torch_scope scope, gp_torch_callback *start, gp_torch_callback *end);
void gp_torch_stop_observing(uint64_t handle);

/* These are for a start callback. */
const char *gp_torch_record_name(const gp_torch_record *record);

/* That of the autograd node that an operator is about to make, or that a node has; or -1. */
int64_t gp_torch_record_sequence(const gp_torch_record *record);

/*
 * For each argument of an operator, writes the number of its dimensions and then their sizes. What
 * is no tensor has none. Returns how many numbers it wrote: 0 if they are unknown or too many.
 */
size_t gp_torch_record_shapes(const gp_torch_record *record, int64_t *numbers, size_t most);

#endif
