/* Watches for child processes that use a GPU, whose work no capture sees. */
#ifndef GP_SESSION_CHILDREN_H
#define GP_SESSION_CHILDREN_H

#include "base/thread.h"

/* Of any kind. It reaps nothing, and is far quicker than a look at every thread. */
bool gp_children_exist(void);

void gp_children_forget(void);

/* Any thread may look. A child that comes and goes between two looks is missed. */
void gp_children_look(void);

/*
 * The main thread of the first such descendant that was seen, whose id is its pid. Else all zero.
 */
gp_thread gp_children_found(void);

#endif
