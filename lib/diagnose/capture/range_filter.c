/* A range filter that matched nothing. Every expression that is offered instead has been tried. */
#include "base/spelling.h"
#include "diagnose/capture/capture_check.h"
#include "diagnose/capture/suggestions.h"
#include "model/serial_numbers.h"
#include "select/range_expr.h"
#include "select/syntax.h"

/* Names with a sequence number never repeat, so a capture may have a million. */
enum {
    MAX_NAMES_COMPARED = 4096
};

typedef struct matches {
    uint64_t ranges;
    uint64_t launches;
} matches;

static matches count_matches(gp_capture_check *check, const char *text)
{
    const gp_observed *observed = check->observed;
    matches found = {0};
    gp_range_expr *expr;

    check->out_of_memory |= gp_range_expr_new(text, &expr) == GPUPROF_ERROR_OUT_OF_MEMORY;
    for (size_t id = 0; expr && id < observed->range_count; id++) {
        if (gp_range_expr_matches(expr, observed->ranges[id])) {
            found.ranges++;
            found.launches += observed->range_launches[id];
        }
    }
    gp_range_expr_free(expr);
    return found;
}

/* Offers the expression if it selects a launch, and clears it either way. */
static bool offer(gp_capture_check *check, gp_text *expression)
{
    uint64_t launches = count_matches(check, gp_text_string(expression)).launches;

    check->out_of_memory |= expression->failed;
    if (launches)
        gp_say(&check->builder.fix, "Try nvtx_include=\"%s\" (%s).", gp_text_string(expression),
               gp_launches(launches).text);
    gp_text_clear(expression);
    return launches > 0;
}

static bool offer_range(gp_capture_check *check, const gp_range_node *node)
{
    gp_text expression = {0};

    if (node->label.domain) {
        gp_range_expr_escape(&expression, node->label.domain);
        gp_text_add(&expression, "@");
    }
    gp_range_expr_escape(&expression, node->label.name);
    gp_text_add(&expression, node->label.start_end ? "" : "/");
    return offer(check, &expression);
}

static bool offer_as_regex(gp_capture_check *check, const char *text)
{
    gp_text expression = {0};

    gp_text_printf(&expression, GP_REGEX_PREFIX "%s", text);
    return offer(check, &expression);
}

/* The last name of an expression, without what PyTorch's emit_nvtx adds to it. */
static void find_stem(const char *text, char *stem, size_t size)
{
    const char *at = text + (gp_starts_with(text, GP_REGEX_PREFIX) ? strlen(GP_REGEX_PREFIX) : 0);
    size_t length = 0;

    for (bool ended = false; *at; at++) {
        if (*at == ',' && gp_serial_starts_at(at, strlen(at)))
            break;
        if (strchr("@,/[]*+", *at) || (ended && *at == ' ')) {
            ended = true;
            continue;
        }
        at += at[0] == '\\' && at[1];
        length = ended ? 0 : length;
        ended = false;
        if (length + 1 < size)
            stem[length++] = *at;
    }
    stem[length] = '\0';
}

static void say_path(gp_text *text, const gp_range_node *node)
{
    const gp_range_node *path[4];
    size_t depth = 0;

    for (; node && depth < GP_COUNT_OF(path); node = node->parent)
        path[depth++] = node;
    gp_say(text, "\"%s", node ? ".../" : "");
    while (depth--) {
        const gp_range_label *label = &path[depth]->label;
        gp_text_printf(text, "%s%s%s%s", label->domain ? label->domain : "",
                       label->domain ? "@" : "", label->name, depth ? "/" : "\"");
    }
}

/* Ranges that hold launches, themselves or through their children. */
static void shortlist_ranges(gp_capture_check *check, gp_suggestions *nearest)
{
    const gp_observed *observed = check->observed;
    bool *holds_launches = calloc(observed->range_count + 1, sizeof *holds_launches);

    check->out_of_memory |= !holds_launches;
    for (size_t id = holds_launches ? observed->range_count : 0; id-- > 0;) {
        const gp_range_node *node = observed->ranges[id];

        if (!holds_launches[id] && !observed->range_launches[id])
            continue;
        if (node->parent)
            holds_launches[node->parent->id] = true;
        if (node->roster)
            continue;
        if (id < MAX_NAMES_COMPARED || strcmp(node->label.name, nearest->wanted) == 0)
            gp_suggestions_offer(nearest, node->label.name, node);
    }
    free(holds_launches);
}

/* Returns whether a range that was seen may well be the one that was meant. */
static bool advise(gp_capture_check *check, const char *expression)
{
    gp_finding_builder *builder = &check->builder;
    char stem[256];
    gp_suggestions nearest = {.wanted = stem};

    bool is_empty = count_matches(check, expression).ranges > 0;
    if (is_empty) {
        gp_say(&builder->evidence, "\"%s\" matches a range, but no kernel was launched inside it.",
               expression);
        gp_say(&builder->fix, "%s",
               check->observed->thread_scope
                   ? "Drop range_scope=\"thread\": the launches may come from another thread, as "
                     "those of PyTorch's backward pass do."
                   : "Put the range around the launches. If another thread makes them, open it on "
                     "that thread or on the one that starts the capture.");
    }

    find_stem(expression, stem, sizeof stem);
    shortlist_ranges(check, &nearest);
    gp_say(&builder->evidence, "%s",
           nearest.count ? "Nearest ranges with launches:" : "No launch was inside any range.");
    for (size_t i = 0; i < nearest.count; i++) {
        say_path(&builder->evidence, nearest.items[i].owner);
        gp_text_add(&builder->evidence, i + 1 < nearest.count ? "," : ".");
    }

    const gp_range_node *meant = gp_suggestions_is_close(&nearest) ? nearest.items[0].owner : NULL;
    bool is_exact = meant && nearest.items[0].distance == 0;
    bool offered =
        (!is_exact && offer_as_regex(check, expression)) || (meant && offer_range(check, meant));
    if (!builder->fix.count)
        gp_say(&builder->fix, "Name a range that holds launches, or drop the filter.");
    return offered || is_empty;
}

/* Returns whether NVTX's ranges may have gone unheard. */
static bool say_nvtx_state(const gp_observed *observed, gp_finding_builder *builder)
{
    if (observed->nvtx == GP_NVTX_HEARD)
        return false;
    if (observed->nvtx == GP_NVTX_OTHER_TOOL) {
        gp_say(&builder->evidence, "NVTX_INJECTION64_PATH sends NVTX's calls to another tool.");
        gp_say(&builder->fix,
               "For NVTX ranges, run without that tool: `unset NVTX_INJECTION64_PATH`.");
        return true;
    }
    gp_say(&builder->evidence,
           "No NVTX call was received: the program made none, or its first came "
           "before gpuprof was listening, which NVTX never reconsiders.");
    gp_say(&builder->fix, "For NVTX ranges, put `import gpuprof` before all other imports, or call "
                          "gpuprof_nvtx_enable() first in main.");
    return true;
}

static void blame_combination(gp_capture_check *check)
{
    const gp_criteria *criteria = check->observed->criteria;
    gp_finding_builder *builder = &check->builder;

    if (criteria->nvtx_exclude.count) {
        gp_say(&builder->evidence, "There were launches to select, but not outside");
        gp_say_option(&builder->evidence, "nvtx_exclude", &criteria->nvtx_exclude);
        gp_text_add(&builder->evidence, ".");
        gp_say(&builder->fix, "Narrow or drop it. An exclusion wins over nvtx_include.");
    } else {
        gp_say(&builder->evidence,
               "The ranges hold launches, but none that the other filters select.");
        gp_say(&builder->fix, "Drop the other filters to see what the ranges hold.");
    }
}

/* Returns whether graphs ran whose own ranges the filter could not see. */
static bool blame_graphs(gp_capture_check *check)
{
    uint64_t whole = gp_capture_check_tally(check, GP_TALLY_GRAPHS_OUT_OF_RANGE);
    gp_finding_builder *builder = &check->builder;

    if (whole) {
        gp_say(&builder->evidence,
               "Exact counters took a CUDA graph as a whole, under the ranges of its launch, and "
               "the filter left out %s.",
               gp_counted(whole, "graph launch", "graph launches").text);
        gp_explain_whole_graphs(check);
    } else if (gp_capture_check_tally(check, GP_TALLY_UNWATCHED_NODES)) {
        gp_say(
            &builder->evidence,
            "A CUDA graph ran that was recorded unwatched, so the ranges within it are unknown.");
        gp_say(&builder->fix, "For those, call `gpuprof.watch_graphs()` before it is recorded.");
    }
    return builder->fix.count > 0;
}

void gp_blame_range_filter(gp_capture_check *check)
{
    const gp_observed *observed = check->observed;
    const gp_words *includes = &observed->criteria->nvtx_include;
    gp_finding_builder *builder = &check->builder;
    bool includes_match = !includes->count;

    gp_say(&builder->message, "0 of %s matched",
           gp_launches(check->counts->rejected_by_range).text);
    if (includes->count)
        gp_say_option(&builder->message, "nvtx_include", includes);
    else
        gp_say(&builder->message, "the range filter");
    gp_text_add(&builder->message, ".");

    bool has_graphs = includes->count && blame_graphs(check);
    if (!observed->range_count && !has_graphs && say_nvtx_state(observed, builder)) {
        gp_say(&builder->message, "No range was seen at all.");
        gp_capture_check_file(check, GPUPROF_CAUSE_NVTX_TOO_LATE, GPUPROF_SEVERITY_ERROR);
        return;
    }

    for (size_t i = 0; !includes_match && i < includes->count; i++)
        includes_match = count_matches(check, includes->items[i]).launches > 0;
    if (includes_match) {
        blame_combination(check);
    } else {
        bool found = false;
        for (size_t i = 0; i < GP_MIN(includes->count, GP_MAX_SUGGESTIONS); i++)
            found |= advise(check, includes->items[i]);
        if (!found)
            say_nvtx_state(observed, builder);
    }
    gp_capture_check_file(check, GPUPROF_CAUSE_RANGE_FILTER, GPUPROF_SEVERITY_ERROR);
}

void gp_check_range_filter(gp_capture_check *check)
{
    const gp_observed *observed = check->observed;
    const gp_words *includes = &observed->criteria->nvtx_include;
    const gp_words *excludes = &observed->criteria->nvtx_exclude;
    gp_finding_builder *builder = &check->builder;

    if (excludes->count && !observed->range_count && say_nvtx_state(observed, builder)) {
        gp_say_option(&builder->message, "nvtx_exclude", excludes);
        gp_say(&builder->message, "left nothing out: no range was seen at all.");
        gp_capture_check_file(check, GPUPROF_CAUSE_NVTX_TOO_LATE, GPUPROF_SEVERITY_WARNING);
    }
    for (size_t i = 0; includes->count > 1 && i < includes->count; i++) {
        if (count_matches(check, includes->items[i]).launches)
            continue;
        gp_say(&builder->message, "The range expression \"%s\" matched no launch.",
               includes->items[i]);
        advise(check, includes->items[i]);
        gp_capture_check_file(check, GPUPROF_CAUSE_RANGE_FILTER, GPUPROF_SEVERITY_WARNING);
    }
}
