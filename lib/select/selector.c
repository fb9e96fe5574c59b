#include "select/selector.h"

#include "select/device.h"
#include "select/pattern.h"
#include "select/range_expr.h"

typedef GP_ARRAY(gp_pattern *) patterns;
typedef GP_ARRAY(gp_range_expr *) range_exprs;

typedef enum verdict {
    UNKNOWN,
    ACCEPTED,
    REJECTED,
} verdict;

/* A verdict for each id. */
typedef GP_ARRAY(uint8_t) verdicts;

struct gp_selector {
    const gp_criteria *criteria;
    patterns kernels;
    patterns exclude_kernels;
    range_exprs includes;
    range_exprs excludes;

    verdicts by_device;
    verdicts by_symbol;
    verdicts by_range;

    uint64_t since_rewind[GP_DECISIONS];
    gp_map selected_by_shape; /* since the rewind; kept only for per_kernel_limit */
};

static gpuprof_status compile_patterns(const gp_words *texts, patterns *compiled)
{
    gpuprof_status status = gp_array_fill(compiled, texts->count) ? GPUPROF_OK : gp_out_of_memory();

    for (size_t i = 0; status == GPUPROF_OK && i < texts->count; i++)
        status = gp_pattern_new(texts->items[i], &compiled->items[i]);
    return status;
}

static gpuprof_status compile_range_exprs(const gp_words *texts, range_exprs *compiled)
{
    gpuprof_status status = gp_array_fill(compiled, texts->count) ? GPUPROF_OK : gp_out_of_memory();

    for (size_t i = 0; status == GPUPROF_OK && i < texts->count; i++)
        status = gp_range_expr_new(texts->items[i], &compiled->items[i]);
    return status;
}

gpuprof_status gp_selector_new(const gp_criteria *criteria, gp_selector **selector)
{
    gp_selector *self = calloc(1, sizeof *self);

    *selector = NULL;
    if (!self)
        return gp_out_of_memory();
    self->criteria = criteria;

    gpuprof_status status = compile_patterns(&criteria->kernels, &self->kernels);
    if (status == GPUPROF_OK)
        status = compile_patterns(&criteria->exclude_kernels, &self->exclude_kernels);
    if (status == GPUPROF_OK)
        status = compile_range_exprs(&criteria->nvtx_include, &self->includes);
    if (status == GPUPROF_OK)
        status = compile_range_exprs(&criteria->nvtx_exclude, &self->excludes);
    for (size_t i = 0; status == GPUPROF_OK && i < criteria->devices.count; i++)
        status = gp_check_device(criteria->devices.items[i]);

    if (status == GPUPROF_OK)
        *selector = self;
    else
        gp_selector_free(self);
    return status;
}

static void clear_patterns(patterns *list)
{
    for (size_t i = 0; i < list->count; i++)
        gp_pattern_free(list->items[i]);
    gp_array_clear(list);
}

static void clear_range_exprs(range_exprs *list)
{
    for (size_t i = 0; i < list->count; i++)
        gp_range_expr_free(list->items[i]);
    gp_array_clear(list);
}

void gp_selector_free(gp_selector *selector)
{
    if (!selector)
        return;
    clear_patterns(&selector->kernels);
    clear_patterns(&selector->exclude_kernels);
    clear_range_exprs(&selector->includes);
    clear_range_exprs(&selector->excludes);
    gp_array_clear(&selector->by_device);
    gp_array_clear(&selector->by_symbol);
    gp_array_clear(&selector->by_range);
    gp_map_clear(&selector->selected_by_shape);
    free(selector);
}

static verdict recall(const verdicts *known, size_t id)
{
    return id < known->count ? known->items[id] : UNKNOWN;
}

static bool remember(verdicts *known, size_t id, bool accepted)
{
    if (gp_array_fill(known, id + 1))
        known->items[id] = accepted ? ACCEPTED : REJECTED;
    return accepted;
}

bool gp_selector_accepts_device(gp_selector *selector, const gp_place *place)
{
    const gp_words *devices = &selector->criteria->devices;
    if (!devices->count || place->device < 0)
        return !devices->count;

    verdict known = recall(&selector->by_device, (size_t)place->device);
    if (known != UNKNOWN)
        return known == ACCEPTED;

    bool accepted = false;
    for (size_t i = 0; !accepted && i < devices->count; i++)
        accepted = gp_device_matches(devices->items[i], place->device, place->uuid);
    return remember(&selector->by_device, (size_t)place->device, accepted);
}

static bool any_pattern(const patterns *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (gp_pattern_matches(list->items[i], name))
            return true;
    }
    return false;
}

static bool accepts_kernel(gp_selector *self, const gp_symbol *symbol)
{
    if (!self->kernels.count && !self->exclude_kernels.count)
        return true;

    verdict known = recall(&self->by_symbol, symbol->id);
    if (known != UNKNOWN)
        return known == ACCEPTED;

    const char *name = symbol->names[self->criteria->kernel_name_base];
    return remember(&self->by_symbol, symbol->id,
                    (!self->kernels.count || any_pattern(&self->kernels, name)) &&
                        !any_pattern(&self->exclude_kernels, name));
}

static bool any_range_expr(const range_exprs *list, const gp_range_node *range)
{
    for (size_t i = 0; i < list->count; i++) {
        if (gp_range_expr_matches(list->items[i], range))
            return true;
    }
    return false;
}

static bool accepts_range(gp_selector *self, const gp_range_node *range)
{
    if (!range || (!self->includes.count && !self->excludes.count))
        return !self->includes.count;

    verdict known = recall(&self->by_range, range->id);
    if (known != UNKNOWN)
        return known == ACCEPTED;

    return remember(&self->by_range, range->id,
                    (!self->includes.count || any_range_expr(&self->includes, range)) &&
                        !any_range_expr(&self->excludes, range));
}

/* The hash stands for the kernel and its shape: at 63 bits, a collision is not to be feared. */
static uint64_t shape_key(const gp_candidate *candidate)
{
    const gp_shape *shape = &candidate->shape;

    return gp_hash(shape->block, sizeof shape->block,
                   gp_hash(shape->grid, sizeof shape->grid, candidate->symbol->id));
}

static bool at_kernel_limit(const gp_selector *self, const gp_candidate *candidate)
{
    const gp_map_value *selected = gp_map_find(&self->selected_by_shape, shape_key(candidate));

    return selected && selected->number >= self->criteria->per_kernel_limit;
}

static gp_decision judge(gp_selector *self, const gp_candidate *candidate)
{
    const gp_criteria *criteria = self->criteria;

    if (self->since_rewind[GP_SKIPPED_BEFORE_MATCH] < criteria->launch_skip_before_match)
        return GP_SKIPPED_BEFORE_MATCH;
    if (!gp_selector_accepts_device(self, &candidate->place))
        return GP_REJECTED_BY_DEVICE;
    if (!accepts_kernel(self, candidate->symbol))
        return GP_REJECTED_BY_KERNEL;
    if (!accepts_range(self, candidate->place.range))
        return GP_REJECTED_BY_RANGE;
    if (self->since_rewind[GP_SKIPPED] < criteria->launch_skip)
        return GP_SKIPPED;
    if (criteria->per_kernel_limit && at_kernel_limit(self, candidate))
        return GP_OVER_KERNEL_LIMIT;
    if (criteria->launch_count && self->since_rewind[GP_SELECTED] >= criteria->launch_count)
        return GP_OVER_LAUNCH_COUNT;
    return GP_SELECTED;
}

gp_decision gp_selector_decide(gp_selector *selector, const gp_candidate *candidate)
{
    gp_decision decision = judge(selector, candidate);

    selector->since_rewind[decision]++;
    if (decision == GP_SELECTED && selector->criteria->per_kernel_limit) {
        gp_map_value *selected = gp_map_insert(&selector->selected_by_shape, shape_key(candidate));
        if (selected)
            selected->number++;
    }
    return decision;
}

/* A rewind may have come between a decision and its undoing. */
static void take_back(uint64_t *count)
{
    *count -= *count > 0;
}

void gp_selector_undo(gp_selector *selector, const gp_candidate *candidate, gp_decision decision)
{
    take_back(&selector->since_rewind[decision]);
    if (decision == GP_SELECTED && selector->criteria->per_kernel_limit) {
        gp_map_value *selected = gp_map_find(&selector->selected_by_shape, shape_key(candidate));
        if (selected)
            take_back(&selected->number);
    }
}

bool gp_selector_accepts(gp_selector *selector, const gp_place *place)
{
    return gp_selector_accepts_device(selector, place) && accepts_range(selector, place->range);
}

gp_window_state gp_selector_window(const gp_selector *selector)
{
    const gp_criteria *criteria = selector->criteria;
    const uint64_t *counts = selector->since_rewind;

    if (counts[GP_SKIPPED_BEFORE_MATCH] < criteria->launch_skip_before_match ||
        counts[GP_SKIPPED] < criteria->launch_skip)
        return GP_BEFORE_WINDOW;
    return criteria->launch_count && counts[GP_SELECTED] >= criteria->launch_count ? GP_AFTER_WINDOW
                                                                                   : GP_IN_WINDOW;
}

void gp_selector_rewind(gp_selector *selector)
{
    memset(selector->since_rewind, 0, sizeof selector->since_rewind);
    gp_map_clear(&selector->selected_by_shape);
}

bool gp_criteria_filter(const gp_criteria *criteria)
{
    return criteria->kernels.count || criteria->exclude_kernels.count ||
           criteria->nvtx_include.count || criteria->nvtx_exclude.count ||
           criteria->devices.count || criteria->launch_skip_before_match || criteria->launch_skip ||
           criteria->per_kernel_limit || criteria->launch_count;
}
