#include <gpuprof/range.h>

#include "api/check.h"
#include "ranges/copies.h"
#include "ranges/nvtx_switch.h"

gpuprof_status gpuprof_range_begin(const char *name)
{
    if (name)
        return gp_copies_push(NULL, name, strlen(name));

    /* The caller will end it whatever we return. */
    (void)gp_copies_push(NULL, "", 0);
    return GP_IS_NULL(name);
}

gpuprof_status gpuprof_range_end(void)
{
    if (gp_copies_pop(NULL))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                   "This thread has no open range. A range ends on the thread that began it.");
}

gpuprof_status gpuprof_range_open(const char *name, uint64_t *id)
{
    if (!id)
        return GP_IS_NULL(id);
    *id = 0;
    return name ? gp_copies_open(NULL, name, strlen(name), id) : GP_IS_NULL(name);
}

gpuprof_status gpuprof_range_close(uint64_t id)
{
    if (id == 0 || gp_copies_close(NULL, id))
        return GPUPROF_OK;
    return gp_fail(GPUPROF_ERROR_INVALID_STATE,
                   "No open range has this id. A range closes once, and at the latest with the "
                   "thread that opened it.");
}

gpuprof_status gpuprof_nvtx_enable(void)
{
    return gp_nvtx_listen();
}
