/* The names of the enumerations, as the API gives them and as saved reports spell them. */
#ifndef GP_MODEL_NAMES_H
#define GP_MODEL_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct gp_names {
    const char *const *names;
    size_t count;
} gp_names;

extern const gp_names gp_status_names;
extern const gp_names gp_cause_names;
extern const gp_names gp_severity_names;
extern const gp_names gp_quality_names;
extern const gp_names gp_reason_names;
extern const gp_names gp_metric_kind_names;
extern const gp_names gp_rollup_names;
extern const gp_names gp_transfer_kind_names;
extern const gp_names gp_idle_kind_names;
extern const gp_names gp_bound_names;
extern const gp_names gp_kernel_fault_names;
extern const gp_names gp_stall_names;

/* "unknown" for a number that has no name. */
const char *gp_name_of(const gp_names *names, uint32_t number);

/* False for a name that has no number. */
bool gp_number_of(const gp_names *names, const char *name, uint32_t *number);

#endif
