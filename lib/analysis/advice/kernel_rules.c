/*
 * What the rules about work on the device do. rules.c has their table. An unknown value is NaN, so
 * it meets no threshold, and fmin() and fmax() pass over it.
 */
#include "analysis/advice/rules.h"
#include "analysis/kernel_label.h"
#include "analysis/units.h"
#include "base/quantity.h"

/* How much faster a repaired product is taken to be. GeForce has fewer tensor cores. */
static const double TENSOR_SPEEDUP = 6;
static const double GEFORCE_TENSOR_SPEEDUP = 2;
static const double ALIGNED_SPEEDUP = 3;

/* Where nothing measured tells what a repair leaves, it is taken to avoid this share. */
static const double USUAL_GAIN = 0.5;

static const double FUSED_SITES = 3;    /* with fewer kernels in a function, fusing wins little */
static const double MANY_LAUNCHES = 50; /* of short kernels, in a step */

enum {
    MOST_SHAPES = 3,
    LONGEST_SHAPE = 100, /* in bytes of text */
};

static double launch_ns(const gp_cost *cost)
{
    return cost->sums.duration_ns / cost->sums.count;
}

/* The share that a speed-up avoids, unless DRAM or the length of any launch stops it earlier. */
static double gain_of_speedup(const gp_costs *costs, const gp_cost *cost, double speedup)
{
    double floor = fmax(gp_cost_value(costs, cost, "dram_utilization") / GP_ATTAINABLE_PERCENT,
                        GP_SHORT_LAUNCH_NS / launch_ns(cost));

    return fmax(1 - fmax(1 / speedup, floor), 0);
}

static const gpuprof_verdict *verdict_of(const gp_costs *costs, const gp_cost *cost)
{
    return gp_report_verdict(costs->report, (size_t)cost->kernel);
}

static double recoverable_share(const gp_costs *costs, const gp_cost *cost)
{
    const gp_value *values =
        gp_report_row(costs->report, &costs->report->kernel_values, (size_t)cost->kernel);

    return verdict_of(costs, cost)->recoverable_ns / values[GP_DURATION].value;
}

double gp_claim_kernel_kind(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    (void)costs;
    return (int)cost->kernel_kind == rule->subject && launch_ns(cost) >= GP_SHORT_LAUNCH_NS ? 1
                                                                                            : NAN;
}

double gp_claim_fp32_product(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    bool is_geforce = costs->gpu && (costs->gpu->compute_minor || costs->gpu->compute_major >= 12);

    if (costs->gpu && costs->gpu->compute_major < 7) /* it has no tensor cores */
        return NAN;
    return gp_claim_kernel_kind(rule, costs, cost) *
           gain_of_speedup(costs, cost, is_geforce ? GEFORCE_TENSOR_SPEEDUP : TENSOR_SPEEDUP);
}

double gp_claim_unaligned_product(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    return gp_claim_kernel_kind(rule, costs, cost) * gain_of_speedup(costs, cost, ALIGNED_SPEEDUP);
}

double gp_claim_device_copy(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    (void)rule;
    (void)costs;
    return cost->transfer->kind == GP_TRANSFER_DEVICE_TO_DEVICE ? 1 : NAN;
}

double gp_claim_host_transfer(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    gp_transfer_kind kind = cost->transfer->kind;

    (void)rule;
    (void)costs;
    bool crosses = kind == GP_TRANSFER_HOST_TO_DEVICE || kind == GP_TRANSFER_DEVICE_TO_HOST;
    return crosses && cost->sums.bytes > GP_SMALL_COPY_BYTES * cost->sums.count ? 1 : NAN;
}

double gp_claim_nchw_norm(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    return costs->changes_layout ? USUAL_GAIN * gp_claim_kernel_kind(rule, costs, cost)
                                 : (double)NAN;
}

/* Once its accesses are coalesced, a kernel that moves data runs as fast as DRAM allows. */
static double gain_of_repair(const gp_costs *costs, const gp_cost *cost, gpuprof_fault fault)
{
    double share = recoverable_share(costs, cost);
    double busiest = fmax(gp_cost_value(costs, cost, "dram_utilization"),
                          gp_cost_value(costs, cost, "arithmetic_utilization"));

    if (!(verdict_of(costs, cost)->faults & 1U << fault))
        return NAN;
    if (isnan(share))
        return USUAL_GAIN;
    return fault == GPUPROF_FAULT_UNCOALESCED ? fmax(share, 1 - busiest / GP_ATTAINABLE_PERCENT)
                                              : share;
}

double gp_claim_strided_operand(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    return gp_claim_kernel_kind(rule, costs, cost) *
           gain_of_repair(costs, cost, GPUPROF_FAULT_UNCOALESCED);
}

double gp_claim_fault(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    return cost->kernel_kind == GP_KERNEL_OWN
               ? gain_of_repair(costs, cost, (gpuprof_fault)rule->subject)
               : (double)NAN;
}

/* No fault tells what to repair, and few such kernels get all the way to a roof. */
double gp_claim_slow_kernel(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    bool applies =
        cost->kernel_kind == GP_KERNEL_OWN && (int)verdict_of(costs, cost)->bound == rule->subject;

    return applies ? USUAL_GAIN * recoverable_share(costs, cost) : (double)NAN;
}

double gp_claim_short_kernel(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    (void)rule;
    (void)costs;
    return launch_ns(cost) < GP_SHORT_LAUNCH_NS ? USUAL_GAIN : (double)NAN;
}

double gp_claim_pointwise(const gp_rule *rule, const gp_costs *costs, const gp_cost *cost)
{
    return USUAL_GAIN * gp_claim_kernel_kind(rule, costs, cost);
}

/* Work that overlaps on several streams saves only its share of the busy time. */
double gp_saves_gpu_time(const gp_costs *costs, const gp_case *found)
{
    double work_ns = costs->kernels.duration_ns + costs->transfers.duration_ns;

    return fmin(found->gain_ns * fmin(costs->step.busy_ns / work_ns, 1),
                gp_step_time_slack_ns(&costs->step));
}

/* Only the part that is not beside kernels already, and only as far as there are kernels. */
double gp_saves_overlapping(const gp_costs *costs, const gp_case *found)
{
    double kernel_ns = costs->kernels.duration_ns;
    double alone_share = fmin((costs->step.busy_ns - kernel_ns) / costs->transfers.duration_ns, 1);

    return fmin(fmin(found->gain_ns * alone_share, kernel_ns), gp_step_time_slack_ns(&costs->step));
}

double gp_saves_short_kernels(const gp_costs *costs, const gp_case *found)
{
    return found->sums.count >= MANY_LAUNCHES ? gp_saves_gpu_time(costs, found) : 0;
}

double gp_saves_fusing(const gp_costs *costs, const gp_case *found)
{
    return (double)found->sites >= FUSED_SITES ? gp_saves_gpu_time(costs, found) : 0;
}

static bool is_about_fault(const gp_case *found)
{
    return found->rule->claim == gp_claim_fault;
}

const gpuprof_source_line *gp_case_source_line(const gp_costs *costs, const gp_case *found)
{
    const gpuprof_source_line *hottest = NULL;

    if (found->rule->scope != GP_CASE_OF_KERNEL)
        return NULL;

    gp_row_span lines = gp_report_lines_of(costs->report, (size_t)found->main->kernel);
    for (size_t row = lines.first; row < lines.end; row++) {
        const gpuprof_source_line *line = &costs->report->source_lines.items[row];

        if (*line->file && is_about_fault(found) && line->faults & 1U << found->rule->subject)
            return line;
        if (*line->file && line->samples && !hottest)
            hottest = line;
    }
    return hottest;
}

/* Some names of functions say nothing that the line does not. */
static void add_place(const gpuprof_origin *origin, gp_text *text)
{
    const char *function = origin->function;

    if (strchr(origin->module, '.'))
        gp_text_printf(text, " in %s", origin->module);
    else if (*function && *function != '<' && strcmp(function, "main") != 0 &&
             strcmp(function, "forward") != 0)
        gp_text_printf(text, " in %s", function);
}

/* The first `most` shapes of tensors that JSON such as "[[8, 768], [], [768]]" has. */
static void add_shapes(const char *shapes, size_t most, gp_text *text)
{
    for (const char *at = *shapes ? strchr(shapes + 1, '[') : NULL; at && most;
         at = strchr(at + 1, '[')) {
        size_t length = strcspn(at + 1, "[]");

        if (length) {
            gp_text_printf(text, " [%.*s]", (int)GP_MIN(length, LONGEST_SHAPE), at + 1);
            most--;
        }
    }
}

/*
 * "aten::mm [8, 768] [768, 64] in layers.0.mlp", or else the kernel. A copy's operands look alike.
 */
static void add_subject(const gp_costs *costs, const gp_cost *cost, gp_text *text)
{
    const gpuprof_origin *origin = cost->origin;
    bool is_copy = cost->source == GP_COST_TRANSFER || cost->kernel_kind == GP_KERNEL_COPY;

    if (*origin->op) {
        gp_text_add(text, origin->op);
        add_shapes(origin->shapes, is_copy ? 1 : MOST_SHAPES, text);
    } else if (cost->kernel >= 0) {
        gp_kernel_label_add(text, costs->report, (size_t)cost->kernel);
    } else {
        gp_text_add(text, "A call");
    }
    add_place(origin, text);
}

static void add_evidence(const gp_costs *costs, const gp_case *found, gp_text *evidence)
{
    const gp_cost *main = found->main;
    bool is_kernel = main->kernel >= 0;

    gp_text_printf(evidence, "%s%s in ", gp_amount_of(found->sums.duration_ns, "ns").text,
                   gp_costs_period(costs));
    gp_advice_add_count(evidence, found->sums.count, is_kernel ? "launch" : "copy",
                        is_kernel ? "launches" : "copies");
    if (found->lines > 1)
        gp_text_printf(evidence, " from %zu lines", found->lines);
    if (!is_kernel) {
        gp_text_printf(evidence, " of %s in all.", gp_amount_of(found->sums.bytes, "byte").text);
        return;
    }

    const gpuprof_verdict *verdict = verdict_of(costs, main);
    gp_text_add(evidence, found->sites > found->lines ? ". The longest are of " : " of ");
    gp_kernel_label_add(evidence, costs->report, (size_t)main->kernel);
    if (found->rule->scope == GP_CASE_OF_KERNEL)
        gp_text_printf(evidence, ". %s", verdict->evidence);
    else if (verdict->roof_percent >= 0 && verdict->bound != GPUPROF_BOUND_TOO_SHORT)
        gp_text_printf(evidence, ", which is bound by %s at %.0f%% of its roof.",
                       gp_bound_label(verdict->bound), verdict->roof_percent);
    else
        gp_text_add(evidence, ".");
}

static void describe(const gp_costs *costs, const gp_case *found, const char *predicate,
                     gp_advice_text *text)
{
    add_subject(costs, found->main, &text->message);
    gp_text_printf(&text->message, " %s", predicate);
    add_evidence(costs, found, &text->evidence);
}

void gp_describe_fp32_product(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    static const char *const changes[2][2] = {
        {"use FP16", "use torch.autocast with float16"},
        {"use FP16, or TF32 with CUBLAS_TF32_TENSOR_OP_MATH",
         "allow TF32 with torch.set_float32_matmul_precision(\"high\"), or use torch.autocast"},
    };
    bool has_tf32 = !costs->gpu || costs->gpu->compute_major >= 8;
    const char *change = changes[has_tf32][gp_cost_is_in_pytorch(costs, found->main)];

    if (has_tf32 && strstr(found->main->origin->op, "conv"))
        change = "set torch.backends.cudnn.allow_tf32, or use torch.autocast";
    describe(costs, found, "multiplies in FP32, and leaves the tensor cores idle.", text);
    gp_text_printf(&text->message, " If 10 bits of mantissa will do, %s.", change);
}

void gp_describe_unaligned_product(const gp_costs *costs, const gp_case *found,
                                   gp_advice_text *text)
{
    describe(costs, found, "gets a slow kernel, since its rows are not aligned to 16 bytes.", text);
}

void gp_describe_layout_change(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    describe(costs, found,
             "works on NCHW, which cuDNN converts to NHWC and back for its convolutions.", text);
}

void gp_describe_device_copy(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    describe(costs, found, "only copies or converts data within the GPU.", text);
}

void gp_describe_host_transfer(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    describe(costs, found, "copies between the host and the GPU while no kernel runs.", text);
}

void gp_describe_strided_operand(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    describe(costs, found, "runs across a stride, and uses little of the memory that it moves.",
             text);
}

static const char *what_is_wrong(const gp_case *found)
{
    int subject = found->rule->subject;

    if (!is_about_fault(found))
        return subject == GPUPROF_BOUND_SMALL_GRID ? "has too few blocks to fill the GPU"
                                                   : "keeps no unit busy, since its warps wait";
    switch (subject) {
    case GPUPROF_FAULT_UNCOALESCED:
        return "makes uncoalesced accesses, and wastes much of what they move";
    case GPUPROF_FAULT_BANK_CONFLICTS:
        return "has bank conflicts in shared memory";
    case GPUPROF_FAULT_SPILLS:
        return "spills to local memory";
    default:
        return "leaves many threads of a warp idle";
    }
}

void gp_describe_own_kernel(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    const gpuprof_source_line *line = gp_case_source_line(costs, found);

    gp_kernel_label_add(&text->message, costs->report, (size_t)found->main->kernel);
    gp_text_printf(&text->message, " %s.", what_is_wrong(found));
    if (line && line->share > 0)
        gp_text_printf(&text->message, " This line causes %.0f%% of its samples.",
                       100 * line->share);
    add_evidence(costs, found, &text->evidence);
}

void gp_describe_short_kernels(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    gp_advice_add_count(&text->message, found->sums.count, "launch", "launches");
    gp_text_printf(&text->message, "%s take %s on average, too short to fill the GPU.",
                   gp_costs_period(costs),
                   gp_amount_of(found->sums.duration_ns / found->sums.count, "ns").text);
    add_evidence(costs, found, &text->evidence);
}

void gp_describe_pointwise(const gp_costs *costs, const gp_case *found, gp_advice_text *text)
{
    gp_text_printf(&text->message,
                   "%zu pointwise kernels from this function each make a trip through memory.",
                   found->sites);
    add_evidence(costs, found, &text->evidence);
}
