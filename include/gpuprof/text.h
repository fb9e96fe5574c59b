/* Numbers, kernels and option values, spelt as the library spells them. */
#ifndef GPUPROF_TEXT_H
#define GPUPROF_TEXT_H

#include <stddef.h>

#include <gpuprof/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A value as the table shows it, in UTF-8 and in any locale: "1.07 GB", "81%". `unit` is that of a
 * gpuprof_metric. A unit without a symbol gives a prefix alone, as in "12.3 M", and a value that is
 * not finite gives a dash. The text is for people, and a later version may round it differently.
 *
 * Free *text with gpuprof_string_free(). Since 1.1.
 */
gpuprof_status gpuprof_quantity_format(double value, const char *unit, char **text);

/*
 * A kernel's label in the table: its name, with as little of its arguments as tells it from its
 * namesakes. A generic launcher of PyTorch, CUTLASS, CUB or Thrust gets the operation that it runs
 * even without namesakes, as in "elementwise_kernel<MulFunctor>". The names are those of a
 * gpuprof_kernel. The label is for people, and a later version may choose other words.
 *
 * `namesakes` holds the demangled names of the `count` kernels that have the same `name`, from one
 * report or several. It may include this kernel, and may be NULL if `count` is 0. A label is no
 * key: two kernels can get the same one. Nor is it escaped; see gpuprof_string_escape().
 *
 * Free *label with gpuprof_string_free(). Since 1.1.
 */
gpuprof_status gpuprof_kernel_label(const char *name, const char *demangled_name,
                                    const char *const *namesakes, size_t count, char **label);

/*
 * The one spelling of an option's value: "on" or "off" for a flag, a choice as the option lists it,
 * and a number without leading zeros. A blank value, which stands for the default, gives "". A
 * wrong value fails as it does in gpuprof_profiler_set(). Values of text, lists and patterns are
 * returned as they are, unchecked.
 *
 * Free *normalized with gpuprof_string_free(). Since 1.1.
 */
gpuprof_status gpuprof_option_normalize(const char *option, const char *value, char **normalized);

#ifdef __cplusplus
}
#endif

#endif
