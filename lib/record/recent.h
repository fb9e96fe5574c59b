/*
 * The symbols and the origin that one collector asked the recorder for last, to spare it the lock.
 */
#ifndef GP_RECORD_RECENT_H
#define GP_RECORD_RECENT_H

#include "record/recorder.h"

/* All zero is empty. One thread uses it at a time. */
typedef struct gp_recent {
    const gp_range_node *range;
    const gp_call_path *path;
    uint32_t origin;
    struct {
        const char *name;
        const gp_symbol *symbol;
    } names[256];
} gp_recent;

/* As gp_recorder_symbol() and gp_recorder_origin(). */
const gp_symbol *gp_recent_symbol(gp_recent *recent, gp_recorder *recorder,
                                  const char *mangled_name);
uint32_t gp_recent_origin(gp_recent *recent, gp_recorder *recorder, const gp_range_node *range,
                          const gp_call_path *path);

#endif
