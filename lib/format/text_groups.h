/* Groups as people read them in a terminal. */
#ifndef GP_FORMAT_TEXT_GROUPS_H
#define GP_FORMAT_TEXT_GROUPS_H

#include "analysis/groups.h"
#include "base/text.h"

void gp_text_groups_write(const gpuprof_groups *groups, gp_text *text);

#endif
