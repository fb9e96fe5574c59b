/*
 * A rule claims costs, and says how much of each a change would avoid. The costs that one change
 * repairs make a case, and each case that saves enough becomes a row of advice.
 */
#ifndef GP_ANALYSIS_ADVICE_RULES_H
#define GP_ANALYSIS_ADVICE_RULES_H

#include "analysis/advice/costs.h"
#include "base/text.h"

/* Which of a rule's costs share a case. */
typedef enum gp_case_scope {
    GP_CASE_OF_LINE,
    GP_CASE_OF_FUNCTION,
    GP_CASE_OF_KERNEL,
    GP_CASE_OF_PROGRAM,
} gp_case_scope;

typedef struct gp_case {
    const struct gp_rule *rule;
    gp_cost_sums sums;
    double gain_ns;        /* of time on the device, or of idle time */
    double saves_ns;       /* of wall time */
    const gp_cost *main;   /* of the line with the most to gain, the cost with the most */
    const gp_cost *second; /* the same of the next line, or NULL */
    size_t lines;
    size_t sites; /* distinct pairs of a line and a kernel */
} gp_case;

typedef struct gp_advice_text {
    gp_text message;
    gp_text evidence;
} gp_advice_text;

typedef struct gp_rule {
    const char *kind;
    gp_cost_source source;
    gp_case_scope scope;
    int subject; /* the gp_delay, gp_kernel_kind or gpuprof_fault that its functions are about */

    /* The share of the cost that a change avoids, or NaN to leave the cost to later rules. */
    double (*claim)(const struct gp_rule *rule, const gp_costs *costs, const gp_cost *cost);

    /* The wall time that is then saved in a step. */
    double (*saves_ns)(const gp_costs *costs, const gp_case *found);

    /* Says what is wrong. The change follows in the message. */
    void (*describe)(const gp_costs *costs, const gp_case *found, gp_advice_text *text);

    const char *change;
    const char *change_in_pytorch; /* if it differs */
} gp_rule;

extern const gp_rule gp_rules[];
extern const size_t gp_rule_count;

typedef double gp_claim_function(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost);
typedef double gp_saving_function(const gp_costs *costs, const gp_case *found);
typedef void gp_describe_function(const gp_costs *costs, const gp_case *found,
                                  gp_advice_text *text);

/* host_rules.c: for idle time. */
gp_claim_function gp_claim_delay, gp_claim_pageable_copy;
gp_saving_function gp_saves_idle_time, gp_saves_blocking, gp_saves_launching;
gp_describe_function gp_describe_host, gp_describe_sync, gp_describe_pageable_copy,
    gp_describe_allocation, gp_describe_launching;

/* kernel_rules.c: for work on the device. */
gp_claim_function gp_claim_fp32_product, gp_claim_unaligned_product, gp_claim_kernel_kind,
    gp_claim_device_copy, gp_claim_host_transfer, gp_claim_strided_operand, gp_claim_fault,
    gp_claim_slow_kernel, gp_claim_short_kernel, gp_claim_pointwise, gp_claim_nchw_norm;
gp_saving_function gp_saves_gpu_time, gp_saves_overlapping, gp_saves_short_kernels, gp_saves_fusing;
gp_describe_function gp_describe_fp32_product, gp_describe_unaligned_product,
    gp_describe_layout_change, gp_describe_device_copy, gp_describe_host_transfer,
    gp_describe_strided_operand, gp_describe_own_kernel, gp_describe_short_kernels,
    gp_describe_pointwise;

/* The line inside the program's own kernel that a case is about, or NULL. */
const gpuprof_source_line *gp_case_source_line(const gp_costs *costs, const gp_case *found);

/* For the texts: " a step" or nothing, and a count that is rounded and has its noun. */
const char *gp_costs_period(const gp_costs *costs);
void gp_advice_add_count(gp_text *text, double count, const char *one, const char *many);

#endif
