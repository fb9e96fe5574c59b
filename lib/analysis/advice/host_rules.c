/* What the rules about idle time do. rules.c has their table. */
#include "analysis/advice/rules.h"
#include "base/quantity.h"

/* With more than one synchronisation in so many launches, no graph is worth recording. */
static const double LAUNCHES_PER_GRAPH = 20;

/* With less of a step, the gaps are those that any program has after a wait. */
static const double LEAST_LAUNCHING_SHARE = 0.1;

/* Batches take uneven times, so running ahead hides less of them than workers do. */
static const double HIDDEN_SHARE_OF_LOADING = 0.8;

/* A smaller part of a saving is not worth a sentence. */
static const double NOTABLE_PART = 0.05;

/* What a pinned copy reaches over the PCIe of the GPU's generation, in bytes a nanosecond. */
static double pinned_rate(const gpuprof_device *gpu)
{
    uint32_t major = gpu ? gpu->compute_major : 8;

    return major >= 9 ? 50 : major == 8 ? 24 : 12;
}

double gp_claim_delay(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    (void)costs;
    return (int)cost->delay == rule->subject ? 1 : NAN;
}

/* The pinned copy still takes its time, though never as long as staging did. */
double gp_claim_pageable_copy(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    if ((int)cost->delay != rule->subject || !cost->sums.bytes)
        return NAN;
    return fmax(1 - cost->sums.bytes / pinned_rate(costs->gpu) / cost->sums.duration_ns, 0.3);
}

double gp_saves_idle_time(const gp_costs *costs, const gp_case *found)
{
    (void)costs;
    return found->gain_ns;
}

/*
 * A host that is not blocked runs ahead, and its own code then hides behind the queued work. Each
 * blocking line gets its share of that.
 */
double gp_saves_blocking(const gp_costs *costs, const gp_case *found)
{
    const gp_step_time *step = &costs->step;
    double can_hide_ns = step->idle_ns[GP_DELAY_LAUNCHING] + step->idle_ns[GP_DELAY_HOST_CODE] +
                         HIDDEN_SHARE_OF_LOADING * step->idle_ns[GP_DELAY_DATA_LOADER];

    return found->gain_ns + found->sums.lost_lead_ns * fmin(can_hide_ns / step->lost_lead_ns, 1);
}

double gp_saves_launching(const gp_costs *costs, const gp_case *found)
{
    bool syncs_go_first =
        costs->syncs > 2 && costs->syncs * LAUNCHES_PER_GRAPH > costs->kernels.count;
    bool is_usual = found->gain_ns < LEAST_LAUNCHING_SHARE * costs->step.wall_ns;

    return syncs_go_first || is_usual ? 0 : found->gain_ns;
}

static void add_idle_time(const gp_costs *costs, const gp_case *found, gp_text *evidence)
{
    gp_text_printf(evidence, "The GPU is idle for %s%s",
                   gp_amount_of(found->sums.duration_ns, "ns").text, gp_costs_period(costs));
}

static void add_blocked_time(const gp_costs *costs, const gp_case *found, gp_text *evidence)
{
    double hidden_ns = found->saves_ns - found->gain_ns;

    gp_text_printf(evidence, "The host is blocked for %s%s, in ",
                   gp_amount_of(found->sums.blocked_ns, "ns").text, gp_costs_period(costs));
    gp_advice_add_count(evidence, found->sums.count, "call.", "calls.");
    if (found->gain_ns >= NOTABLE_PART * found->saves_ns)
        gp_text_printf(evidence, " That leaves the GPU idle for %s.",
                       gp_amount_of(found->sums.duration_ns, "ns").text);
    if (hidden_ns >= NOTABLE_PART * found->saves_ns)
        gp_text_printf(evidence,
                       " Running ahead, it would hide %s of its own code behind the GPU's work.",
                       gp_amount_of(hidden_ns, "ns").text);
}

void gp_describe_host(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    const char *message = found->main->idle_message;
    const char *second_sentence = *found->rule->change ? strstr(message, ". ") : NULL;

    gp_text_add_bytes(&text->message, message,
                      second_sentence ? (size_t)(second_sentence + 1 - message) : strlen(message));
    add_idle_time(costs, found, &text->evidence);
    gp_text_printf(
        &text->evidence, ", which is %s of the time.",
        gp_amount_of(100 * found->sums.duration_ns / fmax(costs->step.wall_ns, 1), "%").text);
}

void gp_describe_sync(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    gp_text_add(&text->message, "The host synchronizes with the GPU here, ");
    if (round(found->sums.count) <= 1)
        gp_text_add(&text->message, "once");
    else
        gp_advice_add_count(&text->message, found->sums.count, "time", "times");
    gp_text_printf(&text->message, "%s, and leaves it nothing queued.", gp_costs_period(costs));
    add_blocked_time(costs, found, &text->evidence);
}

void gp_describe_pageable_copy(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    gp_text_printf(&text->message, "%s of pageable memory are copied%s, while the GPU waits.",
                   gp_amount_of(found->sums.bytes, "byte").text, gp_costs_period(costs));
    add_blocked_time(costs, found, &text->evidence);
    gp_text_printf(&text->evidence, " A pinned copy is taken to reach %.0f GB/s.",
                   pinned_rate(costs->gpu));
}

/* Allocating and freeing are on two lines as a rule, and one change is for both. */
void gp_describe_allocation(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    gp_text_add(&text->message, "The GPU waits while the driver allocates and frees memory here");
    if (found->second && *found->second->origin->location)
        gp_text_printf(&text->message, " and at %s", found->second->origin->location);
    gp_text_add(&text->message, ".");
    add_blocked_time(costs, found, &text->evidence);
}

void gp_describe_launching(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    const gp_cost_sums *kernels = &costs->kernels;

    gp_text_add(&text->message, "The GPU runs the kernels faster than the host launches them");
    if (kernels->count > 0) {
        gp_text_add(&text->message, ": ");
        gp_advice_add_count(&text->message, kernels->count, "launch", "launches");
        gp_text_printf(&text->message, "%s, of %s on average", gp_costs_period(costs),
                       gp_amount_of(kernels->duration_ns / kernels->count, "ns").text);
    }
    gp_text_add(&text->message, ".");
    add_idle_time(costs, found, &text->evidence);
    gp_text_add(&text->evidence, ", in short gaps before the launches of ");
    gp_count_add_of(&text->evidence, found->lines, "line.", "lines, of which this has most.");
}
