/*
 * What a generic launcher computes. A launcher is a kernel template, such as PyTorch's
 * elementwise_kernel, that runs whichever operation it is given as a template argument.
 */
#ifndef GP_ANALYSIS_KERNEL_OPERATION_H
#define GP_ANALYSIS_KERNEL_OPERATION_H

#include <stddef.h>

/* A part of a kernel's name. It is not terminated, and a length of 0 stands for none. */
typedef struct gp_word {
    const char *start;
    size_t length;
} gp_word;

/*
 * The word of `demangled_name` that names the operation, such as "MulFunctor". None if `name` is
 * not that of a known launcher, or if its arguments are only numbers and types of data.
 */
gp_word gp_kernel_operation(const char *name, const char *demangled_name);

/* What follows the name in the demangled one, from "<" or "("; NULL when nothing does. */
const char *gp_kernel_arguments(const char *name, const char *demangled_name);

#endif
