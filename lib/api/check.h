/* What every public function does with its arguments. */
#ifndef GP_API_CHECK_H
#define GP_API_CHECK_H

#include <stddef.h>

#include "base/text.h"

/* No struct will come near it, so a larger size is one that was never set. */
enum {
    GP_LARGEST_STRUCT = 4096
};

/* Each sets the error and yields its status: `if (!report) return GP_IS_NULL(report);` */
#define GP_IS_NULL(argument) \
    gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "%s: the argument \"%s\" is NULL.", __func__, #argument)
#define GP_NO_SUCH_ROW(index, count)                                                         \
    gp_fail(GPUPROF_ERROR_NOT_FOUND, "%s: there is no row %zu, as there are %zu.", __func__, \
            (size_t)(index), (size_t)(count))

/* Copies the struct at `source` into the caller's `result`, as far as both their sizes go. */
#define GP_DELIVER(result, source) \
    gp_deliver(__func__, (result), (source), sizeof *(1 ? (result) : (source)))

/* The same for a row of a GP_ARRAY, which it checks the index against. */
#define GP_DELIVER_ROW(result, array, index)                             \
    ((index) < (array).count ? GP_DELIVER(result, &(array).items[index]) \
                             : GP_NO_SUCH_ROW(index, (array).count))

/* Refuses NULL, and a size that was not set. Fields that this version lacks are left alone. */
gpuprof_status gp_deliver(const char *function, void *result, const void *source, size_t size);

/* Gives the caller the string, and empties the text. */
gpuprof_status gp_hand_over(gp_text *text, char **string);

#endif
