#include "scene.h"

#include "../check.h"
#include "machine.h"
#include "model/names.h"

static scene now;
static gp_text verdict;

scene *scene_begin(void)
{
    gp_selector_free(now.selector);
    gp_report_free(now.report);
    gp_symbols_clear(&now.symbols);
    gp_range_tree_clear(&now.ranges);
    gp_words_clear(&now.criteria.kernels);
    gp_words_clear(&now.criteria.exclude_kernels);
    gp_words_clear(&now.criteria.nvtx_include);
    gp_words_clear(&now.criteria.nvtx_exclude);
    gp_words_clear(&now.criteria.devices);

    now = (scene){
        .machine = healthy_machine(),
        .observed = {.criteria = &now.criteria,
                     .symbol_launches = now.symbol_launches,
                     .range_launches = now.range_launches,
                     .nvtx = GP_NVTX_HEARD},
        .report = gp_report_new(),
    };
    REQUIRE(now.report);
    return &now;
}

gp_range_node *scene_range(gp_range_node *parent, const char *name)
{
    gp_range_node *node = gp_range_tree_child(&now.ranges, parent, &(gp_range_label){.name = name});

    REQUIRE(node && node->id < GP_COUNT_OF(now.range_launches));
    return node;
}

void scene_launch(const char *mangled_name, const gp_range_node *range, int times)
{
    gpuprof_accounting *counts = &now.report->accounting;
    uint64_t *const tallies[GP_DECISIONS] = {
        &counts->skipped_before_match, &counts->rejected_by_device, &counts->rejected_by_kernel,
        &counts->rejected_by_range,    &counts->over_kernel_limit,  &counts->skipped,
        &counts->over_kernel_limit,    &counts->over_launch_count,  &counts->measured,
    };
    gp_symbol *symbol = gp_symbols_intern(&now.symbols, mangled_name);
    gp_candidate candidate = {.place = {range, now.device, "GPU-a0a0a0a0-a0a0"}, .symbol = symbol};

    REQUIRE(symbol && symbol->id < GP_COUNT_OF(now.symbol_launches));
    REQUIRE(now.selector || gp_selector_new(&now.criteria, &now.selector) == GPUPROF_OK);
    while (times--) {
        ++*tallies[gp_selector_decide(now.selector, &candidate)];
        counts->seen++;
        now.symbol_launches[symbol->id]++;
        now.observed.device_launches[now.device]++;
        if (range)
            now.range_launches[range->id]++;
    }
}

void scene_fail_launch(const char *mangled_name, int code)
{
    now.observed.incidents.failed[0] = (gp_failed_calls){
        "cudaLaunchKernel", gp_symbols_intern(&now.symbols, mangled_name), code, now.device, 1};
    now.report->accounting.seen++;
    now.report->accounting.failed++;
}

void scene_lose(gp_loss loss, uint64_t count)
{
    now.observed.incidents.lost[loss] = (gp_lost_launches){count, now.symbols.symbols.items[0]};
    now.report->accounting.measured -= count;
    now.report->accounting.lost += count;
}

const char *scene_judge(void)
{
    gp_findings *findings = &now.report->findings;

    now.observed.symbols = (const gp_symbol *const *)now.symbols.symbols.items;
    now.observed.symbol_count = now.symbols.symbols.count;
    now.observed.ranges = (const gp_range_node *const *)now.ranges.nodes.items;
    now.observed.range_count = now.ranges.nodes.count;
    gp_findings_clear(findings);
    gp_text_clear(&verdict);
    REQUIRE(gp_judge_capture(&now.observed, &now.machine, now.report));
    for (size_t i = 0; i < findings->rows.count; i++) {
        const gpuprof_finding *finding = &findings->rows.items[i];

        REQUIRE(*finding->message && *finding->evidence && *finding->fix);
        gp_text_printf(&verdict, "%s %s: %s | %s | %s\n",
                       gp_name_of(&gp_severity_names, finding->severity),
                       gp_name_of(&gp_cause_names, finding->cause), finding->message,
                       finding->evidence, finding->fix);
    }
    return gp_text_string(&verdict);
}

void scene_expect(const char *text, const char *other_text)
{
    const char *lines = scene_judge();

    REQUIRE(CHECK_CONTAINS(lines, text));
    REQUIRE(CHECK_CONTAINS(lines, other_text));
    REQUIRE(
        check_at(now.report->findings.rows.count == 1, __FILE__, __LINE__, "one finding", lines));
}
