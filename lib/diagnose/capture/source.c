/* What source mode could not sample, count or tie to a line. */
#include "diagnose/capture/capture_check.h"

/* Some of the report's kernels, which come longest first. */
typedef struct kernel_set {
    uint64_t count;
    size_t first;
} kernel_set;

typedef struct survey {
    kernel_set with_lines;
    kernel_set without_line_info;
    kernel_set with_unseen_cubin;
    kernel_set unsampled;
    kernel_set only_counted; /* these are not among the unsampled */
    kernel_set uncounted;
    kernel_set rough; /* of those with lines */
    const char *changed_file;
    const char *unread_file;
    gpuprof_pc_sampling totals;
} survey;

static void add_if(bool belongs, kernel_set *set, size_t kernel)
{
    if (belongs && !set->count++)
        set->first = kernel;
}

static void survey_kernel(const gpuprof_report *report, size_t kernel, survey *found)
{
    gp_row_span rows = gp_report_lines_of(report, kernel);
    uint64_t samples = gp_report_samples_of(report, rows);
    uint64_t lacks = 0; /* a bit for each cause */
    int64_t counted = 0;
    bool has_lines = false;

    for (size_t row = rows.first; row < rows.end; row++) {
        const gpuprof_source_line *line = &report->source_lines.items[row];

        has_lines |= *line->file != '\0';
        lacks |= UINT64_C(1) << line->no_lines_cause;
        counted = GP_MAX(counted, line->counted_launches);
        if (line->file_changed && !found->changed_file)
            found->changed_file = line->file;
        if (*line->file && !found->unread_file && !line->file_changed &&
            !gp_report_text_of(report, line->file, line->line))
            found->unread_file = line->file;
    }

    bool is_only_counted = (uint64_t)counted >= report->kernels.items[kernel].launches;
    add_if(has_lines, &found->with_lines, kernel);
    add_if(lacks >> GPUPROF_CAUSE_NO_LINE_INFO & 1, &found->without_line_info, kernel);
    add_if(lacks >> GPUPROF_CAUSE_UNSEEN_CUBIN & 1, &found->with_unseen_cubin, kernel);
    add_if(!samples, is_only_counted ? &found->only_counted : &found->unsampled, kernel);
    add_if(!counted, &found->uncounted, kernel);
    add_if(has_lines && samples && samples < GP_FEW_SAMPLES, &found->rough, kernel);
}

static survey survey_of(const gpuprof_report *report)
{
    survey found = {0};

    for (size_t kernel = 0; kernel < report->kernels.count; kernel++)
        survey_kernel(report, kernel, &found);
    for (size_t i = 0; i < report->pc_sampling.count; i++) {
        const gpuprof_pc_sampling *device = &report->pc_sampling.items[i];

        found.totals.interval_cycles = device->interval_cycles;
        found.totals.samples += device->samples;
        found.totals.non_user += device->non_user;
        found.totals.dropped += device->dropped;
        found.totals.overflows += device->overflows;
    }
    return found;
}

/* Such as "3 of 40 kernels have no line info.", and which is the longest. */
static void say_which(gp_capture_check *check, kernel_set set, const char *what)
{
    const gpuprof_report *report = check->report;

    gp_say(&check->builder.message, "%" PRIu64 " of %s %s %s.", set.count,
           gp_counted(report->kernels.count, "kernel", "kernels").text,
           set.count == 1 ? "has" : "have", what);
    gp_say(&check->builder.evidence, "%s %s.", set.count == 1 ? "It is" : "The longest is",
           report->kernels.items[set.first].name);
}

/* Most programs also launch libraries' kernels, whose lines nobody expects. */
static gpuprof_severity harm_of_lacking_lines(const survey *found)
{
    return found->with_lines.count ? GPUPROF_SEVERITY_INFO : GPUPROF_SEVERITY_WARNING;
}

static void check_lines(gp_capture_check *check, const survey *found)
{
    gp_finding_builder *builder = &check->builder;

    if (found->without_line_info.count) {
        say_which(check, found->without_line_info, "no line info");
        gp_say(&builder->evidence, "Such a kernel has stall reasons and hot instructions only.");
        gp_say(&builder->fix,
               "Compile yours with `-lineinfo`, which leaves the code as it is. "
               "Triton has lines unless TRITON_DISABLE_LINE_INFO is set. The kernels "
               "of PyTorch and cuBLAS come without.");
        gp_capture_check_file(check, GPUPROF_CAUSE_NO_LINE_INFO, harm_of_lacking_lines(found));
    }
    if (found->with_unseen_cubin.count) {
        say_which(check, found->with_unseen_cubin, "no lines for want of a cubin");
        gp_say(&builder->evidence,
               "CUPTI shows none for the node of a graph, so it must be known from a load or a "
               "direct launch, and have no twin of the same name and size. Such a kernel has "
               "stall reasons and hot instructions only.");
        gp_say(&builder->fix,
               "Call `gpuprof.watch_graphs()` before the kernels first run, or launch "
               "them directly once in source mode. Compile yours with `-lineinfo`. The kernels of "
               "PyTorch and cuBLAS have no lines even then.");
        gp_capture_check_file(check, GPUPROF_CAUSE_UNSEEN_CUBIN, harm_of_lacking_lines(found));
    }
}

static void check_files(gp_capture_check *check, const survey *found)
{
    gp_finding_builder *builder = &check->builder;

    if (found->changed_file) {
        gp_say(&builder->message, "A source file has changed since its kernel was compiled.");
        gp_say(&builder->evidence,
               "The size or the time of %s is not what the compiler saw. The line numbers are "
               "those of the old file, and the text is of the new one.",
               found->changed_file);
        gp_say(&builder->fix, "Compile it again. For Triton, set TRITON_ALWAYS_COMPILE=1 once.");
        gp_capture_check_file(check, GPUPROF_CAUSE_SOURCE_CHANGED, GPUPROF_SEVERITY_WARNING);
    }
    if (found->unread_file) {
        gp_say(&builder->message, "A source file cannot be read, so its lines have no text.");
        gp_say(&builder->evidence, "The first is %s.", found->unread_file);
        gp_say(&builder->fix, "Keep sources where they were compiled. Up to 16 MiB are read.");
        gp_capture_check_file(check, GPUPROF_CAUSE_SOURCE_CHANGED, GPUPROF_SEVERITY_INFO);
    }
}

/* False if nothing but their shortness explains it. */
static bool explain_unsampled(gp_capture_check *check, const survey *found)
{
    gp_finding_builder *builder = &check->builder;
    const gpuprof_report *report = check->report;
    double longest_ns =
        gp_report_row(report, &report->kernel_values, found->unsampled.first)[GP_DURATION].value;

    /* At 1 GHz, one SM would have given this many samples. */
    bool was_long = longest_ns > 20 * (double)found->totals.interval_cycles;

    if (gp_capture_check_tally(check, GP_TALLY_PC_BUSY_LAUNCHES) ||
        gp_capture_check_tally(check, GP_TALLY_PC_LEFT_SAMPLERS) ||
        gp_capture_check_tally(check, GP_TALLY_PC_OTHER_CONTEXTS) || found->totals.overflows ||
        check->observed->error.attempt != GP_ATTEMPT_NONE) {
        gp_say(&builder->fix, "This likely follows from another finding: fix that first.");
    } else if (check->observed->is_cupti_stale &&
               found->totals.non_user > (was_long ? 0 : found->totals.samples)) {
        gp_say(&builder->evidence,
               "CUPTI calls %" PRIu64 " samples non-user. It does so for a module that it met "
               "before this capture, and it could not be attached afresh.",
               found->totals.non_user);
        gp_say(&builder->fix,
               "Start the capture while no other thread or process uses the GPU. Or make it the "
               "first capture of the process, with no watch_graphs before it. "
               "take_over goes ahead though another thread has launched graphs, or mode=sampled "
               "does not work on a GPU in use. There, it waits for every kernel to end.");
    } else if (was_long && check->observed->is_snapshot) {
        gp_say(&builder->fix, "Samples come late while the GPU is busy: take a later snapshot.");
    } else if (was_long && found->totals.non_user) {
        gp_say(&builder->evidence,
               "CUPTI calls %" PRIu64 " samples non-user, as it does if another profiler has run.",
               found->totals.non_user);
        gp_say(&builder->fix, "Call `gpuprof.detach()` before the capture.");
    } else {
        gp_say(&builder->evidence, "Each SM takes one every %" PRIu64 " cycles.",
               found->totals.interval_cycles);
        gp_say(&builder->fix, "Launch short kernels more often, or set sample_interval=\"1us\".");
        return was_long;
    }
    return true;
}

static void check_samples(gp_capture_check *check, const survey *found)
{
    gp_finding_builder *builder = &check->builder;

    if (found->unsampled.count) {
        say_which(check, found->unsampled, "no samples");

        bool is_fault = explain_unsampled(check, found);
        gpuprof_severity severity = is_fault ? GPUPROF_SEVERITY_WARNING : GPUPROF_SEVERITY_INFO;
        gp_capture_check_file(check, GPUPROF_CAUSE_NO_SAMPLES,
                              check->report->source_lines.count || check->observed->is_snapshot
                                  ? severity
                                  : GPUPROF_SEVERITY_ERROR);
    }
    if (found->rough.count) {
        say_which(check, found->rough, "too few samples for the shares of lines to be trusted");
        gp_say(&builder->evidence, "That is fewer than %d.", GP_FEW_SAMPLES);
        gp_say(&builder->fix, "Launch short kernels more often, or set sample_interval=\"1us\".");
        gp_capture_check_file(check, GPUPROF_CAUSE_ROUGH_ESTIMATES, GPUPROF_SEVERITY_INFO);
    }
    if (found->totals.overflows || found->totals.dropped > found->totals.samples / 100) {
        gp_say(&builder->message, "Some PC samples were lost.");
        gp_say(&builder->evidence,
               "CUPTI's buffer overflowed %s, and the hardware dropped %" PRIu64 ". An overflow "
               "loses all since the last that were decoded, and lengthens the interval.",
               gp_counted(found->totals.overflows, "time", "times").text, found->totals.dropped);
        gp_say(&builder->fix, "Profile a second or less, or set sample_interval=\"40us\".");
        gp_capture_check_file(check, GPUPROF_CAUSE_RECORDS_LOST, GPUPROF_SEVERITY_WARNING);
    }
    if (found->totals.non_user > found->totals.samples / 4 &&
        found->totals.samples > GP_FEW_SAMPLES) {
        gp_say(&builder->message, "Many PC samples belong to no kernel's code.");
        gp_say(&builder->evidence,
               "CUPTI calls %" PRIu64 " non-user, against %" PRIu64 " that lines have. A warp "
               "begins in CUPTI's tracing code, so its wait to be scheduled at all shows there. So "
               "do functions that are compiled apart. Shares are of the rest.",
               found->totals.non_user, found->totals.samples);
        gp_say(&builder->fix, "If the kernels are built with `-G` or `-rdc=true`, build without. "
                              "Otherwise the order of the lines holds.");
        gp_capture_check_file(check, GPUPROF_CAUSE_NO_SAMPLES, GPUPROF_SEVERITY_INFO);
    }
}

static void check_counts(gp_capture_check *check, const survey *found)
{
    gp_finding_builder *builder = &check->builder;
    uint64_t patched = check->observed->incidents.lost[GP_LOSS_PATCHED].count;

    if (patched) {
        gp_say(&builder->message, "source_counts counted %s in place of timing and sampling.",
               gp_launches(patched).text);
        if (found->only_counted.count)
            say_which(check, found->only_counted, "no other launch");
        gp_say(&builder->evidence, "The first launch of each kernel and shape is patched, and runs "
                                   "many times slower. Totals of time leave those out.");
        gp_say(&builder->fix,
               "For times and stalls too, select two launches of each kernel: mind launch_count "
               "and per_kernel_limit, and with measure() launch it twice in one run.");
        gp_capture_check_file(check, GPUPROF_CAUSE_SOURCE_COUNTS,
                              found->only_counted.count == check->report->kernels.count
                                  ? GPUPROF_SEVERITY_WARNING
                                  : GPUPROF_SEVERITY_INFO);
    }
    if (gp_capture_check_tally(check, GP_TALLY_PC_CUPTI_DOES_NOT_COUNT)) {
        gp_say(&builder->message, "CUPTI %s gives no counts for source_counts.",
               check->report->capture.cupti_version);
        gp_say(&builder->evidence,
               "It counts nothing beside a trace. Samples and lines are not affected.");
        gp_say(&builder->fix, "For counts, set GPUPROF_LIBCUPTI to a CUPTI of 12.6 to 13.0.");
        gp_capture_check_file(check, GPUPROF_CAUSE_SOURCE_COUNTS, GPUPROF_SEVERITY_WARNING);
    } else if (found->uncounted.count && !check->observed->is_since_snapshot) {
        say_which(check, found->uncounted, "no counts");
        gp_say(&builder->evidence, "CUPTI counts no node of a graph. Nor is a collective kernel "
                                   "counted, or one that finds the GPU busy after max_wait.");
        gp_say(&builder->fix, "Launch the kernels directly once during the capture.");
        gp_capture_check_file(check, GPUPROF_CAUSE_SOURCE_COUNTS, GPUPROF_SEVERITY_WARNING);
    }
}

static const struct {
    gp_tally tally;
    gpuprof_cause cause;
    const char *message; /* with the launches */
    const char *evidence;
    const char *fix;
} obstacles[] = {
    {GP_TALLY_PC_BUSY_LAUNCHES, GPUPROF_CAUSE_DEVICE_BUSY, "PC sampling could not start for %s.",
     "It needs an idle GPU. Other kernels still ran after max_wait, or a graph was being recorded.",
     "If those kernels are only slow, raise max_wait."},
    {GP_TALLY_PC_MIXED_LAUNCHES, GPUPROF_CAUSE_DEVICE_BUSY,
     "The samples of %s could not be kept from those of others.",
     "That takes an idle GPU. Lines may have samples that the filters were to leave out, and twins "
     "of one name have no lines.",
     "If the other kernels are only slow, raise max_wait."},
    {GP_TALLY_PC_UNTRACED_LAUNCHES, GPUPROF_CAUSE_DEVICE_BUSY, "Tracing was off for %s.",
     "It is turned off for a graph that launches kernels from the device, and in source mode only "
     "an idle GPU lets it be turned on again.",
     "If the other kernels are only slow, raise max_wait."},
    {GP_TALLY_PC_UNCOUNTED_SHAPES, GPUPROF_CAUSE_SOURCE_COUNTS, "The counts do not stand for %s.",
     "Only the first 8 launch shapes of a kernel are counted, and these had others.",
     "Select the launches that matter, by a range or with launch_skip."},
    {GP_TALLY_PC_OTHER_CONTEXTS, GPUPROF_CAUSE_NO_SAMPLES, "No PCs were sampled in %s.",
     "They were in a second context of their device, and one is sampled at a time.",
     "Start the capture with that context current, and launch in it first."},
};

static void check_obstacles(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;
    const gpuprof_accounting *counts = check->counts;

    for (size_t i = 0; i < GP_COUNT_OF(obstacles); i++) {
        uint64_t launches = gp_capture_check_tally(check, obstacles[i].tally);

        if (!launches)
            continue;
        gp_say(&builder->message, obstacles[i].message, gp_launches(launches).text);
        gp_say(&builder->evidence, "%s", obstacles[i].evidence);
        gp_say(&builder->fix, "%s", obstacles[i].fix);
        gp_capture_check_file(check, obstacles[i].cause, GPUPROF_SEVERITY_WARNING);
    }
    if (gp_capture_check_tally(check, GP_TALLY_PC_LEFT_SAMPLERS)) {
        gp_say(&builder->message,
               "PC sampling could not be stopped, and the last samples are lost.");
        gp_say(&builder->evidence,
               "The GPU was still busy after max_wait, or a graph was being recorded. The next "
               "capture or `gpuprof.detach()` stops it. Until then nothing can be traced.");
        gp_say(&builder->fix, "Stop the capture when the GPU can become idle.");
        gp_capture_check_file(check, GPUPROF_CAUSE_DEVICE_BUSY, GPUPROF_SEVERITY_WARNING);
    }
    if (gp_capture_check_tally(check, GP_TALLY_PC_GRAPH_LAUNCHES) &&
        counts->seen > counts->measured + counts->lost + counts->failed +
                           counts->rejected_by_kernel + counts->rejected_by_device) {
        gp_say(&builder->message, "A CUDA graph is sampled whole or not at all.");
        gp_say(&builder->evidence, "Where a range, a skip or a limit selects only some launches of "
                                   "a kernel in a graph, its lines have the samples of all.");
        gp_say(&builder->fix, "Filters on names, and ranges around a graph's launch, are exact.");
        gp_capture_check_file(check, GPUPROF_CAUSE_GRAPH_COUNTERS, GPUPROF_SEVERITY_INFO);
    }
}

void gp_check_source(gp_capture_check *check)
{
    if (!check->observed->samples_pcs)
        return;

    survey found = survey_of(check->report);
    check_obstacles(check);
    check_samples(check, &found);
    check_lines(check, &found);
    check_files(check, &found);
    if (check->observed->counts_source)
        check_counts(check, &found);
}
