#include "select/selector.h"

#include "select/device.h"
#include "select/kernel_id.h"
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
    gp_kernel_id *id; /* NULL without kernel_id */
    patterns id_name; /* one at most */
    range_exprs includes;
    range_exprs excludes;

    verdicts by_device;
    verdicts by_symbol;
    verdicts by_range;

    uint64_t since_rewind[GP_DECISIONS];
    gp_map selected_by_shape; /* since the rewind; kept only for per_kernel_limit */
    gp_map invocations;       /* since the rewind; kept only if kernel_id asks for some */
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

static gpuprof_status compile_id(gp_selector *self, const char *text)
{
    gpuprof_status status = gp_kernel_id_new(text, &self->id);

    if (status != GPUPROF_OK || !*gp_kernel_id_name(self->id))
        return status;
    if (!gp_array_fill(&self->id_name, 1))
        return gp_out_of_memory();
    return gp_pattern_new(gp_kernel_id_name(self->id), self->id_name.items);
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
    if (status == GPUPROF_OK && criteria->kernel_id.count)
        status = compile_id(self, criteria->kernel_id.items[0]);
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
    clear_patterns(&selector->id_name);
    gp_kernel_id_free(selector->id);
    clear_range_exprs(&selector->includes);
    clear_range_exprs(&selector->excludes);
    gp_array_clear(&selector->by_device);
    gp_array_clear(&selector->by_symbol);
    gp_array_clear(&selector->by_range);
    gp_map_clear(&selector->selected_by_shape);
    gp_map_clear(&selector->invocations);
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

static bool any_pattern(const patterns *list, const gp_spellings *name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (gp_pattern_matches_kernel(list->items[i], name))
            return true;
    }
    return false;
}

bool gp_selector_accepts_name(gp_selector *selector, const gp_symbol *symbol)
{
    if (!selector->kernels.count && !selector->exclude_kernels.count && !selector->id_name.count)
        return true;

    verdict known = recall(&selector->by_symbol, symbol->id);
    if (known != UNKNOWN)
        return known == ACCEPTED;

    gp_spellings name = gp_spellings_of(symbol, (gp_name_base)selector->criteria->kernel_name_base);
    bool accepted = (!selector->kernels.count || any_pattern(&selector->kernels, &name)) &&
                    (!selector->id_name.count || any_pattern(&selector->id_name, &name)) &&
                    !any_pattern(&selector->exclude_kernels, &name);
    gp_spellings_clear(&name);
    return remember(&selector->by_symbol, symbol->id, accepted);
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

static bool is_in_id_stream(gp_selector *self, const gp_candidate *candidate)
{
    return !self->id || (gp_kernel_id_matches(self->id, GP_ID_CONTEXT, candidate->context) &&
                         gp_kernel_id_matches(self->id, GP_ID_STREAM, candidate->stream));
}

static bool counts_invocations(const gp_selector *self)
{
    return self->id && *gp_kernel_id_part(self->id, GP_ID_INVOCATION);
}

/* Launches are counted by name, and by context and stream where kernel_id has that part. */
static uint64_t invocation_key(const gp_selector *self, const gp_candidate *candidate)
{
    /* A table of symbols holds each name once, so the address stands for the name. */
    uint64_t key[] = {
        (uintptr_t)candidate->symbol->names[self->criteria->kernel_name_base],
        *gp_kernel_id_part(self->id, GP_ID_CONTEXT) ? candidate->context : 0,
        *gp_kernel_id_part(self->id, GP_ID_STREAM) ? candidate->stream : 0,
    };

    return gp_hash(key, sizeof key, 0);
}

/* Counts the launch, and tells whether kernel_id asks for its number. */
static bool take_invocation(gp_selector *self, const gp_candidate *candidate)
{
    gp_map_value *count = gp_map_insert(&self->invocations, invocation_key(self, candidate));

    return gp_kernel_id_matches(self->id, GP_ID_INVOCATION, count ? ++count->number : 1);
}

static gp_decision judge(gp_selector *self, const gp_candidate *candidate)
{
    const gp_criteria *criteria = self->criteria;

    if (self->since_rewind[GP_SKIPPED_BEFORE_MATCH] < criteria->launch_skip_before_match)
        return GP_SKIPPED_BEFORE_MATCH;
    if (!gp_selector_accepts_device(self, &candidate->place))
        return GP_REJECTED_BY_DEVICE;
    if (!gp_selector_accepts_name(self, candidate->symbol) || !is_in_id_stream(self, candidate))
        return GP_REJECTED_BY_KERNEL;
    if (!accepts_range(self, candidate->place.range))
        return GP_REJECTED_BY_RANGE;
    if (counts_invocations(self) && !take_invocation(self, candidate))
        return GP_OTHER_INVOCATION;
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
    if (decision >= GP_OTHER_INVOCATION && counts_invocations(selector)) {
        gp_map_value *count =
            gp_map_find(&selector->invocations, invocation_key(selector, candidate));
        if (count)
            take_back(&count->number);
    }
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
    gp_map_clear(&selector->invocations);
    gp_map_clear(&selector->selected_by_shape);
}

bool gp_criteria_filter(const gp_criteria *criteria)
{
    return criteria->kernels.count || criteria->exclude_kernels.count ||
           criteria->kernel_id.count || criteria->nvtx_include.count ||
           criteria->nvtx_exclude.count || criteria->devices.count ||
           criteria->launch_skip_before_match || criteria->launch_skip ||
           criteria->per_kernel_limit || criteria->launch_count;
}
