#ifndef GP_COLLECT_MODES_H
#define GP_COLLECT_MODES_H

#include "collect/collector.h"

enum {
    GP_COMMON_COLLECTORS = 1
};

/* These serve every mode, and come after the mode's own. */
extern const gp_collector *const gp_common_collectors[GP_COMMON_COLLECTORS];

#endif
