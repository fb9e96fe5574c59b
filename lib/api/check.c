#include "api/check.h"

#include <inttypes.h>

#include "base/array.h"

gpuprof_status gp_deliver(const char *function, void *result, const void *source, size_t size)
{
    uint64_t room;

    if (!result)
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT, "%s: the result is NULL.", function);
    memcpy(&room, result, sizeof room);
    if (room <= sizeof room || room > GP_LARGEST_STRUCT || room % sizeof room != 0) {
        return gp_fail(GPUPROF_ERROR_INVALID_ARGUMENT,
                       "%s: the result's size is %" PRIu64
                       ". Declare it with {.size = sizeof result}.",
                       function, room);
    }
    memcpy((char *)result + sizeof room, (const char *)source + sizeof room,
           GP_MIN(room, size) - sizeof room);
    return GPUPROF_OK;
}

gpuprof_status gp_hand_over(gp_text *text, char **string)
{
    *string = gp_text_take(text);
    return *string ? GPUPROF_OK : gp_out_of_memory();
}
