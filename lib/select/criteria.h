/* Which launches the user asked for: the selection options, as they were given. */
#ifndef GP_SELECT_CRITERIA_H
#define GP_SELECT_CRITERIA_H

#include <stdint.h>

#include "base/words.h"

/* All zero selects every launch. */
typedef struct gp_criteria {
    gp_words kernels;
    gp_words exclude_kernels;
    gp_words kernel_id;        /* one at most */
    uint64_t kernel_name_base; /* gp_name_base */
    gp_words nvtx_include;
    gp_words nvtx_exclude;
    gp_words devices; /* ordinals or UUIDs */
    uint64_t launch_skip_before_match;
    uint64_t launch_skip;
    uint64_t per_kernel_limit; /* 0 for no limit */
    uint64_t launch_count;     /* 0 for no limit */
} gp_criteria;

#endif
