#include "analysis/group_note.h"

#include "base/spelling.h"

/* The ways of grouping that need a member of gpuprof_origin. */
typedef struct need {
    gp_group_by by;
    size_t member;
    const char *origins; /* the least value of the option that gives it */
    const char *lack;
    const char *otherwise; /* why it can be lacking even with that option */
} need;

static const need needs[] = {
    {GP_BY_LINE, offsetof(gpuprof_origin, location), "lines", "No launch has a line",
     "the code behind them was not seen. A graph keeps its lines if it is recorded during the "
     "capture, or after gpuprof.watch_graphs()."},
    {GP_BY_OP, offsetof(gpuprof_origin, op), "lines", "No launch has an operator",
     "none was seen to come from one of PyTorch's. A graph keeps its operators if it is recorded "
     "during the capture, or after gpuprof.watch_graphs()."},
    {GP_BY_MODULE, offsetof(gpuprof_origin, module), "shapes", "No launch has a module",
     "none was seen to come from a torch.nn.Module."},
    {GP_BY_SHAPE, offsetof(gpuprof_origin, shapes), "shapes",
     "The rows are kernels with their grids and blocks. No launch has tensor shapes",
     "none was seen to come from an operator of PyTorch's."},
};

static bool has_any(const gpuprof_report *report, const need *wanted)
{
    for (size_t i = 0; i < report->launch_totals.count; i++) {
        const char *path =
            (const char *)gp_report_call_path(report, report->launch_totals.items[i].origin);

        if (path && **(const char *const *)(path + wanted->member))
            return true;
    }
    return false;
}

static bool has_origins_setting(const gpuprof_report *report, const char *value)
{
    const char *setting = gp_report_setting(report, "origins");

    return setting && gp_same_word(setting, value);
}

static void explain_lack(gp_text *text, const gpuprof_report *report, const need *wanted)
{
    bool needs_shapes = strcmp(wanted->origins, "shapes") == 0;

    gp_text_printf(text, "%s: ", wanted->lack);
    if (has_origins_setting(report, "off")) {
        gp_text_add(text, "the capture had origins=\"off\".");
    } else if (gp_report_predates_origins(report)) {
        gp_text_add(text, "the file is older than gpuprof 1.1, which began to note origins.");
    } else if (needs_shapes && !has_origins_setting(report, "shapes")) {
        gp_text_add(text, "the capture noted only lines and operators.");
    } else {
        gp_text_add(text, wanted->otherwise);
        return;
    }
    gp_text_printf(text, " Capture again with origins=\"%s\".", wanted->origins);
}

void gp_group_note_add(gp_text *text, const gpuprof_report *report, const gp_group_query *query)
{
    bool needs_rows = query->range || query->by == GP_BY_RANGE || query->by == GP_BY_SHAPE;

    if (!report->launch_totals.count)
        return;
    for (size_t i = 0; i < GP_COUNT_OF(needs); i++) {
        if (needs[i].by == query->by && !has_any(report, &needs[i]))
            explain_lack(text, report, &needs[i]);
    }
    if (needs_rows && gp_report_predates_origins(report) &&
        report->launches.count < report->accounting.measured) {
        gp_text_separate(text, " ");
        gp_text_printf(text,
                       "This old file has rows for %zu of its %llu launches. The ranges "
                       "and grids of the others are not known.",
                       report->launches.count, (unsigned long long)report->accounting.measured);
    }
}
