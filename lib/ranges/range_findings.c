#include "ranges/range_findings.h"

#include "ranges/copies.h"
#include "ranges/nvtx_switch.h"

static const gpuprof_finding overlap = {
    .cause = GPUPROF_CAUSE_RANGE_FILTER,
    .severity = GPUPROF_SEVERITY_INFO,
    .message = "Ranges overlapped without nesting, so a range's row may hold another's launches.",
    .evidence = "A range stays open while its task or generator is suspended. Where many overlap, "
                "a launch's path names only the newest. Filters see all that are open.",
    .fix = "Read the rows of ranges with no await or yield inside, or select one range with "
           "nvtx_include.",
};

static const gpuprof_finding xla_declined = {
    .cause = GPUPROF_CAUSE_NVTX_TOO_LATE,
    .severity = GPUPROF_SEVERITY_INFO,
    .message = "XLA's own ranges, those of the NVTX domain TSL, are left out.",
    .evidence = "XLA chooses once whether NVTX or its own profiler gets its names, and they were "
                "left to jax.profiler.",
    .fix = "To have them here instead, run with GPUPROF_NVTX=all.",
};

static bool add_unmet_copies(gpuprof_report *report)
{
    gp_text paths = {0};
    gp_text evidence = {0};

    gp_copies_list_unmet(&paths);
    gp_text_printf(&evidence, "Release 1.0 does not share its ranges. Also loaded: %s.",
                   gp_text_string(&paths));

    gpuprof_finding finding = {
        .cause = GPUPROF_CAUSE_RANGE_FILTER,
        .severity = GPUPROF_SEVERITY_WARNING,
        .message = "Ranges that were made through another copy of libgpuprof are missing.",
        .evidence = gp_text_string(&evidence),
        .fix = "Replace that copy with 1.1 or later, or load this one first: import gpuprof "
               "before the module that links to the other.",
    };
    bool added = !paths.failed && !evidence.failed &&
                 (!paths.count || gp_findings_add(&report->findings, &finding));
    gp_text_clear(&paths);
    gp_text_clear(&evidence);
    return added;
}

bool gp_range_findings_add(gpuprof_report *report, bool overlapped)
{
    return add_unmet_copies(report) &&
           (!overlapped || gp_findings_add(&report->findings, &overlap)) &&
           (!gp_nvtx_has_declined_xla() || gp_findings_add(&report->findings, &xla_declined));
}
