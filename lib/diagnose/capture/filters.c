/* Which filter emptied a report, and the simple ones: devices and skips. */
#include "diagnose/capture/capture_check.h"
#include "select/device.h"

static int find_device(const gp_evidence *evidence, const char *item)
{
    for (int ordinal = 0; ordinal < evidence->device_count; ordinal++) {
        if (gp_device_matches(item, ordinal, evidence->devices[ordinal]->uuid))
            return ordinal;
    }
    return -1;
}

/* The ordinal of the GPU that is `number` to CUDA_VISIBLE_DEVICES or nvidia-smi, or -1. */
static int find_physical(const gp_evidence *evidence, int number)
{
    const char *list = evidence->install.visible_devices;

    for (int ordinal = 0; number >= 0 && ordinal < evidence->device_count; ordinal++) {
        char *end = NULL;
        long listed = list ? strtol(list, &end, 10) : 0;

        if ((end == list ? evidence->physical_indices[ordinal] : listed) == number)
            return ordinal;
        list = list && strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
    }
    return -1;
}

static bool launched_on(const gp_capture_check *check, int ordinal)
{
    return ordinal >= 0 && check->observed->device_launches[ordinal];
}

/* Says what is wrong with one item of the filter. Returns the device that was meant, or -1. */
static int explain_device(gp_capture_check *check, const char *item)
{
    int named = find_device(check->evidence, item);
    int physical = find_physical(check->evidence, gp_device_ordinal(item));
    gp_text *message = &check->builder.message;

    if (launched_on(check, physical)) {
        gp_say(message, "Physical GPU %s is CUDA device %d here.", item, physical);
        return physical;
    }
    gp_say(message, named < 0 ? "There is no CUDA device %s here." : "Device %s launched nothing.",
           item);
    return -1;
}

static void file_device_finding(gp_capture_check *check, int meant, gpuprof_severity severity)
{
    const uint64_t *launches = check->observed->device_launches;
    const gp_evidence *evidence = check->evidence;
    gp_finding_builder *builder = &check->builder;
    int busiest = 0;

    if (evidence->install.visible_devices)
        gp_say(&builder->evidence, "CUDA_VISIBLE_DEVICES is \"%s\".",
               evidence->install.visible_devices);
    for (int ordinal = 0; ordinal < evidence->device_count; ordinal++) {
        gp_say(&builder->evidence, "Device %d (%s) had %s.", ordinal,
               evidence->devices[ordinal]->name, gp_launches(launches[ordinal]).text);
        busiest = launches[ordinal] > launches[busiest] ? ordinal : busiest;
    }
    gp_say(&builder->fix,
           "Try devices=\"%d\". The option takes CUDA's numbers, which start at 0 in each process, "
           "or UUIDs.",
           meant >= 0 ? meant : busiest);
    gp_capture_check_file(check, GPUPROF_CAUSE_DEVICE_FILTER, severity);
}

/* Blames the items that name no device with launches, or else the filter as a whole. */
static void blame_device_filter(gp_capture_check *check)
{
    const gp_words *items = &check->observed->criteria->devices;
    gp_text *message = &check->builder.message;
    int meant = -1;

    gp_say_option(message, "devices", items);
    gp_say(message, "left out %" PRIu64 " of %s.", check->counts->rejected_by_device,
           gp_launches(check->counts->seen).text);
    for (size_t i = 0; i < items->count; i++) {
        if (!launched_on(check, find_device(check->evidence, items->items[i]))) {
            int device = explain_device(check, items->items[i]);
            meant = meant < 0 ? device : meant;
        }
    }
    file_device_finding(check, meant, GPUPROF_SEVERITY_ERROR);
}

static void check_device_filter(gp_capture_check *check)
{
    const gp_words *items = &check->observed->criteria->devices;

    for (size_t i = 0; items->count > 1 && i < items->count; i++) {
        if (find_device(check->evidence, items->items[i]) < 0)
            file_device_finding(check, explain_device(check, items->items[i]),
                                GPUPROF_SEVERITY_WARNING);
    }
}

static void blame_skip(gp_capture_check *check, const char *option, uint64_t value,
                       uint64_t skipped)
{
    gp_finding_builder *builder = &check->builder;

    gp_say(&builder->message, "%s=%" PRIu64 " skipped every launch that the filters would select.",
           option, value);
    gp_say(&builder->evidence, "It skipped %" PRIu64 " of %s.", skipped,
           gp_launches(check->counts->seen).text);
    /* With replay=steps the skip starts afresh in each step, so a step has fewer than `skipped`. */
    if (skipped == check->counts->seen - check->counts->failed || check->counts->skipped)
        gp_say(&builder->fix, "Try %s=%" PRIu64 " or less, or run more iterations.", option,
               skipped <= value ? skipped - 1 : 0);
    else
        gp_say(&builder->fix, "Lower it, or use launch_skip, which counts only matching launches.");
    gp_capture_check_file(check, GPUPROF_CAUSE_LAUNCH_SKIP, GPUPROF_SEVERITY_ERROR);
}

static void blame_invocation(gp_capture_check *check)
{
    gp_finding_builder *builder = &check->builder;

    gp_say(&builder->message, "No kernel reached an invocation that");
    gp_say_option(&builder->message, "kernel_id", &check->observed->criteria->kernel_id);
    gp_say(&builder->message, "asks for.");
    gp_say(&builder->evidence,
           "Its other parts matched %s. Invocations count from 1, for each name by itself.",
           gp_launches(check->counts->over_kernel_limit).text);
    gp_say(&builder->fix, "Lower its last part, or run more iterations.");
    gp_capture_check_file(check, GPUPROF_CAUSE_KERNEL_FILTER, GPUPROF_SEVERITY_ERROR);
}

/* The last filter that any launch reached is the one that left nothing. */
static void blame_last_filter(gp_capture_check *check)
{
    const gpuprof_accounting *counts = check->counts;
    const gp_criteria *criteria = check->observed->criteria;

    if (counts->skipped)
        blame_skip(check, "launch_skip", criteria->launch_skip, counts->skipped);
    else if (counts->over_kernel_limit && criteria->kernel_id.count)
        blame_invocation(check);
    else if (counts->rejected_by_range)
        gp_blame_range_filter(check);
    else if (counts->rejected_by_kernel > gp_capture_check_tally(check, GP_TALLY_GRAPHS_REJECTED) &&
             gp_blame_kernel_filter(check))
        return;
    else if (counts->rejected_by_device)
        blame_device_filter(check);
    else if (counts->skipped_before_match)
        blame_skip(check, "launch_skip_before_match", criteria->launch_skip_before_match,
                   counts->skipped_before_match);
}

void gp_check_filters(gp_capture_check *check)
{
    if (!check->counts->measured && !check->counts->lost) {
        blame_last_filter(check);
        return;
    }
    check_device_filter(check);
    gp_check_kernel_filter(check);
    gp_check_range_filter(check);
}
