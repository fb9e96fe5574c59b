/*
 * What listens while a capture is outside its window: nothing is traced, and graphs that are
 * recorded keep their ranges and origins. Call these in pairs, with the process's lock, as a
 * subscriber without a listener.
 */
#ifndef GP_SESSION_STANDBY_H
#define GP_SESSION_STANDBY_H

#include "session/capture.h"

/* With `prepares`, graphs are also prepared for exact counters, if the capture will want that. */
void gp_standby_begin(const gp_capture_spec *spec, bool prepares);
void gp_standby_end(void);

/* In the child of a fork. */
void gp_standby_abandon(void);

#endif
