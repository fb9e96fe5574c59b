/* Launches that failed, and captures that saw none. */
#include "diagnose/capture/capture_check.h"
#include "diagnose/machine/rules.h"

/* Judges an error that the program got from CUDA, of which the message has been begun. */
static void judge_error(gp_capture_check *check, const gp_cuda_error *error,
                        gpuprof_severity severity)
{
    gp_evidence evidence = *check->evidence;
    gp_finding_builder *builder = &check->builder;
    gp_finding_builder meaning = {0};

    if (error->device >= 0 && error->device < evidence.device_count)
        evidence.device = evidence.devices[error->device];
    gp_judge_cuda_error(error, &evidence, &meaning);

    if (meaning.cause == GPUPROF_CAUSE_CUPTI_FAILED) {
        meaning.cause = GPUPROF_CAUSE_LAUNCH_FAILED;
        gp_say(&builder->evidence, "%s returned %s (%d).", error->call,
               gp_cuda_error_name(error->code), error->code);
        gp_say(&builder->fix,
               "Check the result of each CUDA call, and cudaGetLastError() after each "
               "launch, to find the first that fails.");
    } else {
        gp_say(&builder->message, "%s", gp_text_string(&meaning.message));
        gp_say(&builder->evidence, "%s", gp_text_string(&meaning.evidence));
        gp_say(&builder->fix, "%s", gp_text_string(&meaning.fix));
    }
    check->out_of_memory |= !gp_finding_builder_read(&meaning, severity, &(gpuprof_finding){0});
    gp_capture_check_file(check, meaning.cause, severity);
    gp_finding_builder_clear(&meaning);
}

static void check_failed_calls(gp_capture_check *check, const gp_failed_calls *failed)
{
    gp_text *message = &check->builder.message;
    bool is_launch = strstr(failed->call, "Launch") != NULL;
    gpuprof_severity severity = gp_capture_check_harm(check);

    /* PyTorch asks about contexts before it has one. */
    if (failed->code == GP_CUDA_INVALID_CONTEXT && !is_launch)
        return;

    /* Libraries try one image after another, so a load that failed need not have cost a launch. */
    if (!is_launch && check->counts->measured && !check->counts->failed)
        severity = GPUPROF_SEVERITY_INFO;

    gp_say(message, "%s failed",
           is_launch ? gp_launches(failed->count).text
                     : gp_counted(failed->count, "load of GPU code", "loads of GPU code").text);
    if (failed->symbol)
        gp_text_printf(message, " (%s%s)", failed->count > 1 ? "first: " : "",
                       failed->symbol->names[GP_NAME_FUNCTION]);
    gp_text_add(message, ".");
    judge_error(check,
                &(gp_cuda_error){.attempt = GP_ATTEMPT_USE_DRIVER,
                                 .call = failed->call,
                                 .code = failed->code,
                                 .device = failed->device},
                severity);
}

void gp_check_failures(gp_capture_check *check)
{
    const gp_observed *observed = check->observed;
    int sync_error = observed->sync_error;

    for (size_t i = 0; i < GP_MAX_FAILED_CALLS; i++) {
        if (!observed->incidents.failed[i].count)
            continue;
        check_failed_calls(check, &observed->incidents.failed[i]);
        if (observed->incidents.failed[i].code == sync_error)
            sync_error = 0;
    }
    if (sync_error && sync_error != GP_CUDA_INVALID_CONTEXT) {
        gp_say(&check->builder.message, "The GPU's work ended with an error.");
        judge_error(check,
                    &(gp_cuda_error){.attempt = GP_ATTEMPT_USE_DRIVER,
                                     .call = "The context",
                                     .code = sync_error,
                                     .device = -1},
                    gp_capture_check_harm(check));
    }
}

static void say_where_the_work_went(const gp_capture_check *check, gp_finding_builder *builder)
{
    const gp_evidence *evidence = check->evidence;
    const gp_thread *child = &check->observed->child;
    uint64_t forks = check->observed->forks;
    uint64_t transfers = gp_capture_check_tally(check, GP_TALLY_UNTRACED_TRANSFERS);

    for (size_t i = 0; i < check->report->transfer_totals.count; i++)
        transfers += check->report->transfer_totals.items[i].count;
    gp_say(&builder->evidence, "%s",
           evidence->initialized ? "CUDA is initialised."
                                 : "CUDA was never initialised in it, or failed to start.");
    if (transfers)
        gp_say(&builder->evidence, "It made %s.",
               gp_counted(transfers, "copy or memset", "copies or memsets").text);
    if (forks)
        gp_say(&builder->evidence, "It forked %s.", gp_counted(forks, "child", "children").text);
    if (child->id)
        gp_say(&builder->evidence, "Its child %s (pid %d) uses a GPU.", child->name, child->id);

    if (check->report->capture.wall_ns == 0 && evidence->initialized) {
        gp_say(&builder->message, "The GPU was still working off what was launched before.");
        gp_say(&builder->fix, "Capture for longer than a step of the program takes.");
        return;
    }
    if (forks || child->id) {
        gp_say(&builder->message, "Likely the work ran in a child process.");
        gp_say(&builder->fix,
               "A capture sees only its own process: profile inside the worker, or use gpuprof run "
               "--target-processes all, and let the worker keep PYTHONPATH. If the "
               "children only load data, check that the tensors are not on the CPU.");
        return;
    }
    gp_say(&builder->fix,
           "Check that the work runs between start and stop, and not on the CPU (in "
           "PyTorch, `.to(\"cuda\")` moves a model or a tensor). If it runs in a child "
           "process, profile inside that.");
    if (!evidence->initialized)
        gp_say(&builder->fix, "`gpuprof doctor` tells whether CUDA works here.");
}

void gp_check_no_launches(gp_capture_check *check)
{
    const gp_observed *observed = check->observed;
    gp_finding_builder *builder = &check->builder;
    bool is_explained = check->report->findings.rows.count && !observed->fell_back;

    if (check->counts->seen || is_explained)
        return;

    if (gp_capture_check_tally(check, GP_TALLY_GRAPHS_PREPARED)) {
        gp_say(&builder->message,
               "No kernel ran, but a CUDA graph was prepared for exact counters.");
        gp_say(&builder->fix,
               "Launch the graph in this capture or a later one, as with `graph.replay()`.");
        gp_capture_check_file(check, GPUPROF_CAUSE_NO_LAUNCHES, GPUPROF_SEVERITY_INFO);
        return;
    }
    if (gp_capture_check_tally(check, GP_TALLY_STREAM_CAPTURED_LAUNCHES)) {
        gp_say(&builder->message, "No kernel ran: the work was only recorded into a CUDA graph.");
        gp_say(&builder->evidence, "A stream capture took %s.",
               gp_launches(gp_capture_check_tally(check, GP_TALLY_STREAM_CAPTURED_LAUNCHES)).text);
        gp_say(&builder->fix, "Launch the graph between start and stop, as with `graph.replay()`.");
    } else if (check->evidence->launcher.name && check->evidence->initialized) {
        gp_say(&builder->message, "No launch was seen.");
        gp_rule_other_profiler(&observed->error, check->evidence, builder);
        gp_capture_check_file(check, GPUPROF_CAUSE_OTHER_PROFILER, GPUPROF_SEVERITY_ERROR);
        return;
    } else {
        gp_say(&builder->message, "This process launched no kernel during the capture.");
        say_where_the_work_went(check, builder);
    }
    gp_capture_check_file(check, GPUPROF_CAUSE_NO_LAUNCHES, GPUPROF_SEVERITY_ERROR);
}
