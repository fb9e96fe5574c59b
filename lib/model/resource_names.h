/*
 * The names that a program gives its streams and contexts through NVTX. NVTX knows them by their
 * handles and records know them by CUPTI's ids, so each launch that tells both joins the two.
 * Any thread may call these.
 */
#ifndef GP_MODEL_RESOURCE_NAMES_H
#define GP_MODEL_RESOURCE_NAMES_H

#include <stdint.h>

typedef enum gp_resource_kind {
    GP_RESOURCE_CONTEXT,
    GP_RESOURCE_STREAM,
    GP_RESOURCE_KINDS,
} gp_resource_kind;

/* `name` must last as long as the process. Without memory, the resource stays unnamed. */
void gp_resource_set_name(gp_resource_kind kind, const void *handle, const char *name);

void gp_resource_note_id(gp_resource_kind kind, const void *handle, uint32_t id);

/* NULL if it has none. */
const char *gp_resource_name(gp_resource_kind kind, uint32_t id);

#endif
