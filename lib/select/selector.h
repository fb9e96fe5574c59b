/* Decides launch by launch what a capture measures, and which filter stopped the others. */
#ifndef GP_SELECT_SELECTOR_H
#define GP_SELECT_SELECTOR_H

#include <gpuprof/report.h>

#include "model/range_tree.h"
#include "model/record.h"
#include "model/symbols.h"
#include "select/criteria.h"

/* The filters, in the order in which they apply. */
typedef enum gp_decision {
    GP_SKIPPED_BEFORE_MATCH,
    GP_REJECTED_BY_DEVICE,
    GP_REJECTED_BY_KERNEL, /* by its name, or by the context or stream of kernel_id */
    GP_REJECTED_BY_RANGE,
    GP_OTHER_INVOCATION, /* than those that kernel_id asks for */
    GP_SKIPPED,
    GP_OVER_KERNEL_LIMIT,
    GP_OVER_LAUNCH_COUNT,
    GP_SELECTED,
    GP_DECISIONS,
} gp_decision;

/* Where work was issued. */
typedef struct gp_place {
    const gp_range_node *range; /* the innermost; NULL outside all ranges */
    int device;
    const char *uuid; /* of that device: "GPU-" and the usual hexadecimal groups */
} gp_place;

typedef struct gp_candidate {
    gp_place place;
    const gp_symbol *symbol;
    gp_shape shape;   /* per_kernel_limit goes by the grid and the block */
    uint32_t context; /* CUPTI's ids, which only kernel_id reads */
    uint32_t stream;
} gp_candidate;

/* Not thread-safe. Names and ranges are matched once, and remembered by their ids. */
typedef struct gp_selector gp_selector;

/* Each checks one item of an option. The error shows the character at fault. */
gpuprof_status gp_check_kernel_pattern(const char *pattern);
gpuprof_status gp_check_kernel_id(const char *text);
gpuprof_status gp_check_range_expression(const char *expression);
gpuprof_status gp_check_device(const char *device);

/* `criteria` must outlive the selector. */
gpuprof_status gp_selector_new(const gp_criteria *criteria, gp_selector **selector);
void gp_selector_free(gp_selector *selector);

/* Decides on the next launch. It cannot fail: without memory it only remembers less. */
gp_decision gp_selector_decide(gp_selector *selector, const gp_candidate *candidate);

/* Takes a decision back, with what it used up of a skip or a limit: the launch did not happen. */
void gp_selector_undo(gp_selector *selector, const gp_candidate *candidate, gp_decision decision);

/* Whether the filters on names accept a kernel. Counts nothing. */
bool gp_selector_accepts_name(gp_selector *selector, const gp_symbol *symbol);

/* Whether the device and range filters accept a copy or a memset. Counts nothing. */
bool gp_selector_accepts(gp_selector *selector, const gp_place *place);
bool gp_selector_accepts_device(gp_selector *selector, const gp_place *place);

/* The skips and launch_count leave one stretch of the program's launches: the window. */
typedef enum gp_window_state {
    GP_BEFORE_WINDOW,
    GP_IN_WINDOW,
    GP_AFTER_WINDOW,
} gp_window_state;

/* Where the work is that follows the latest decision. */
gp_window_state gp_selector_window(const gp_selector *selector);

/* Starts the skips and limits afresh, as for the next step of a loop. */
void gp_selector_rewind(gp_selector *selector);

/* Whether these criteria can reject a launch at all. */
bool gp_criteria_filter(const gp_criteria *criteria);

#endif
