#ifndef GP_COLLECT_EXACT_REPLAY_ROOM_H
#define GP_COLLECT_EXACT_REPLAY_ROOM_H

#include "cuda/context.h"

/*
 * Kernel replay saves the device's memory before the first pass: on the device if it can, and else
 * on the host. False when neither has room, and the attempt could get the program killed. The
 * host's room is the least that the machine, the process's cgroup and that group's ancestors leave.
 */
bool gp_replay_has_room(const gp_context *context);

#endif
