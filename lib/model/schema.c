#include "model/schema.h"

#include "model/launch_totals.h"
#include "model/schema_macros.h"

/* Fields are saved in the order of their list. A new one is optional: older files lack it. */

#define ROW gpuprof_capture
static const gp_field capture[] = {
    FIELD(mode, GP_FIELD_STRING),
    FIELD(cache, GP_FIELD_STRING),
    FIELD(passes, GP_FIELD_COUNT),
    FIELD(start_unix_ns, GP_FIELD_DIGITS),
    FIELD(duration_ns, GP_FIELD_COUNT),
    FIELD(wall_ns, GP_FIELD_OR_NULL, .optional = true),
    FIELD(busy_ns, GP_FIELD_OR_NULL, .optional = true),
    FIELD(host, GP_FIELD_STRING),
    FIELD(pid, GP_FIELD_OR_NULL),
    FIELD(rank, GP_FIELD_OR_NULL),
    FIELD(library_version, GP_FIELD_STRING),
    FIELD(driver_version, GP_FIELD_STRING),
    FIELD(cupti_version, GP_FIELD_STRING),
};
#undef ROW

#define ROW gpuprof_accounting
static const gp_field accounting[] = {
    FIELD(seen, GP_FIELD_COUNT),
    FIELD(failed, GP_FIELD_COUNT),
    FIELD(skipped_before_match, GP_FIELD_COUNT),
    FIELD(rejected_by_device, GP_FIELD_COUNT),
    FIELD(rejected_by_kernel, GP_FIELD_COUNT),
    FIELD(rejected_by_range, GP_FIELD_COUNT),
    FIELD(skipped, GP_FIELD_COUNT),
    FIELD(over_kernel_limit, GP_FIELD_COUNT),
    FIELD(over_launch_count, GP_FIELD_COUNT),
    FIELD(measured, GP_FIELD_COUNT),
    FIELD(lost, GP_FIELD_COUNT),
};
#undef ROW

#define ROW gpuprof_finding
static const gp_field finding[] = {
    FIELD(cause, GP_FIELD_NAME, .names = &gp_cause_names),
    FIELD(severity, GP_FIELD_NAME, .names = &gp_severity_names),
    FIELD(message, GP_FIELD_STRING),
    FIELD(evidence, GP_FIELD_STRING),
    FIELD(fix, GP_FIELD_STRING),
};
#undef ROW

#define ROW gpuprof_setting
static const gp_field setting[] = {
    FIELD(name, GP_FIELD_STRING),
    FIELD(value, GP_FIELD_STRING),
};
#undef ROW

#define ROW gpuprof_device
static const gp_field device[] = {
    FIELD(ordinal, GP_FIELD_OR_NULL),
    FIELD(name, GP_FIELD_STRING),
    FIELD(chip, GP_FIELD_STRING),
    FIELD(uuid, GP_FIELD_STRING),
    FIELD(physical_index, GP_FIELD_OR_NULL),
    FIELD(compute_major, GP_FIELD_COUNT),
    FIELD(compute_minor, GP_FIELD_COUNT),
    FIELD(multiprocessors, GP_FIELD_COUNT),
    FIELD(l2_bytes, GP_FIELD_COUNT),
};
#undef ROW

#define ROW gpuprof_metric
static const gp_field metric[] = {
    FIELD(name, GP_FIELD_STRING),
    FIELD(unit, GP_FIELD_STRING),
    FIELD(kind, GP_FIELD_NAME, .names = &gp_metric_kind_names),
    FIELD(rollup, GP_FIELD_NAME, .names = &gp_rollup_names),
    FIELD(description, GP_FIELD_STRING),
};
#undef ROW

/* The totals have no struct, so their row is the report. Runs match if they measured as many. */
#define ROW gpuprof_report
static const gp_field totals[] = {
    FIELD(accounting.measured, GP_FIELD_COUNT, .unsaved = true, .median = GP_MEDIAN_KEY),
};
#undef ROW

#define ROW gpuprof_kernel
static const gp_field kernel[] = {
    FIELD(name, GP_FIELD_STRING),
    FIELD(demangled_name, GP_FIELD_STRING),
    FIELD(mangled_name, GP_FIELD_STRING, .median = GP_MEDIAN_KEY),
    FIELD(device, GP_FIELD_OR_NULL, .median = GP_MEDIAN_KEY),
    FIELD(launches, GP_FIELD_COUNT, .median = GP_MEDIAN_KEY),
};
#undef ROW

#define ROW gpuprof_verdict
static const gp_field verdict[] = {
    FIELD(bound, GP_FIELD_NAME, .names = &gp_bound_names),
    FIELD(faults, GP_FIELD_NAMES, .names = &gp_kernel_fault_names),
    FIELD(roof_percent, GP_FIELD_REAL),
    FIELD(recoverable_ns, GP_FIELD_REAL),
    FIELD(evidence, GP_FIELD_STRING),
};
#undef ROW

#define ROW gpuprof_range
static const gp_field range[] = {
    FIELD(name, GP_FIELD_STRING),
    FIELD(path, GP_FIELD_STRING, .median = GP_MEDIAN_KEY),
    FIELD(parent, GP_FIELD_OR_NULL, .refers_to = GP_ROWS(ranges)),
    FIELD(calls, GP_FIELD_COUNT),
    FIELD(launches, GP_FIELD_COUNT, .median = GP_MEDIAN_KEY),
};
#undef ROW

#define ROW gpuprof_frame
static const gp_field frame[] = {
    FIELD(file, GP_FIELD_STRING, .optional = true),
    FIELD(line, GP_FIELD_COUNT, .optional = true),
    FIELD(function, GP_FIELD_STRING, .optional = true),
    FIELD(caller, GP_FIELD_OR_NULL, .refers_to = GP_ROWS(frames)),
};
#undef ROW

#define ROW gpuprof_origin
#define PATH_STRING(member) \
    FIELD(member, GP_FIELD_STRING, .optional = true, .median = GP_MEDIAN_KEY)
static const gp_field call_path[] = {
    PATH_STRING(location),
    PATH_STRING(file),
    FIELD(line, GP_FIELD_COUNT, .optional = true),
    PATH_STRING(function),
    PATH_STRING(op),
    PATH_STRING(backward),
    PATH_STRING(module),
    PATH_STRING(shapes),
    FIELD(stack, GP_FIELD_OR_NULL, .refers_to = GP_ROWS(frames)),
};
#undef PATH_STRING
#undef ROW

#define ROW gpuprof_device_time
static const gp_field device_time[] = {
    FIELD(device, GP_FIELD_COUNT),
    FIELD(busy_ns, GP_FIELD_COUNT),
};
#undef ROW

#define ROW gpuprof_idle
static const gp_field idle[] = {
    FIELD(device, GP_FIELD_COUNT),
    FIELD(kind, GP_FIELD_STRING),
    FIELD(duration_ns, GP_FIELD_COUNT),
    FIELD(count, GP_FIELD_COUNT),
    FIELD(blocked_ns, GP_FIELD_COUNT, .optional = true),
    FIELD_AS("origin_row", origin, GP_FIELD_OR_NULL, .optional = true,
             .refers_to = GP_ROWS(call_paths)),
    FIELD(message, GP_FIELD_STRING),
};
#undef ROW

#define ROW gp_metric_counters
static const gp_field metric_counters[] = {
    FIELD(metric, GP_FIELD_STRING),
    FIELD(device, GP_FIELD_OR_NULL),
    FIELD(names, GP_FIELD_STRING),
};
#undef ROW

#define ROW gp_launch_total
static const gp_field launch_total[] = {
    FIELD_AS("kernel_row", kernel, GP_FIELD_COUNT, .refers_to = GP_ROWS(kernels),
             .median = GP_MEDIAN_KEY),
    ORIGIN_FIELD("range_row", range, GP_FIELD_OR_NULL, .optional = true,
                 .refers_to = GP_ROWS(ranges), .median = GP_MEDIAN_KEY),
    ORIGIN_FIELD("origin_row", path, GP_FIELD_OR_NULL, .optional = true,
                 .refers_to = GP_ROWS(call_paths), .median = GP_MEDIAN_KEY),
    FIELD(grid, GP_FIELD_TRIPLE, .median = GP_MEDIAN_KEY),
    FIELD(block, GP_FIELD_TRIPLE, .median = GP_MEDIAN_KEY),
    FIELD(multiprocessors, GP_FIELD_COUNT, .optional = true, .median = GP_MEDIAN_KEY),
    FIELD(launches, GP_FIELD_COUNT, .median = GP_MEDIAN_KEY),
};
#undef ROW

#define ROW gpuprof_hint
static const gp_field hint[] = {
    FIELD(kind, GP_FIELD_STRING),
    FIELD(subject, GP_FIELD_STRING),
    FIELD(message, GP_FIELD_STRING),
    FIELD(recoverable_ns, GP_FIELD_REAL),
};
#undef ROW

#define ROW gpuprof_analysis
static const gp_field analysis[] = {
    FIELD(steps, GP_FIELD_COUNT),
    FIELD(steps_run, GP_FIELD_COUNT),
    FIELD(step_ns, GP_FIELD_OR_NULL),
    FIELD(duration_ns, GP_FIELD_COUNT),
};
#undef ROW

#define ROW gpuprof_advice
static const gp_field advice[] = {
    FIELD(kind, GP_FIELD_STRING),
    FIELD(saves_ns, GP_FIELD_COUNT),
    FIELD_AS("origin_row", origin, GP_FIELD_OR_NULL, .optional = true,
             .refers_to = GP_ROWS(call_paths)),
    FIELD_AS("kernel_row", kernel, GP_FIELD_OR_NULL, .optional = true,
             .refers_to = GP_ROWS(kernels)),
    FIELD(message, GP_FIELD_STRING),
    FIELD(evidence, GP_FIELD_STRING),
};
#undef ROW

#define ROW gpuprof_pc_sampling
static const gp_field pc_sampling[] = {
    FIELD(device, GP_FIELD_OR_NULL),  FIELD(interval_cycles, GP_FIELD_COUNT),
    FIELD(samples, GP_FIELD_COUNT),   FIELD(unselected, GP_FIELD_COUNT),
    FIELD(non_user, GP_FIELD_COUNT),  FIELD(dropped, GP_FIELD_COUNT),
    FIELD(overflows, GP_FIELD_COUNT),
};
#undef ROW

#define COUNT_FIELD(member) FIELD(member, GP_FIELD_OR_NULL, .optional = true),
#define STALL_FIELD(constant, name) \
    FIELD_AS("stall_" #name, stalls[GPUPROF_STALL_##constant], GP_FIELD_COUNT, .optional = true),
#define COUNTS_AND_STALLS GP_SOURCE_COUNT_LIST(COUNT_FIELD) GP_STALL_LIST(STALL_FIELD)

#define ROW gpuprof_source_line
/* The CSV of instructions repeats the first four. */
static const gp_field source_line[] = {
    KERNEL_FIELD("name", name, GP_FIELD_STRING, .unsaved = true),
    FIELD_AS("kernel_row", kernel, GP_FIELD_COUNT, .refers_to = GP_ROWS(kernels)),
    FIELD(file, GP_FIELD_STRING, .optional = true),
    FIELD(line, GP_FIELD_COUNT, .optional = true, .may_be_none = true),
    FIELD(text, GP_FIELD_STRING, .optional = true),
    FIELD(share, GP_FIELD_REAL),
    FIELD(samples, GP_FIELD_COUNT),
    FIELD(own_samples, GP_FIELD_COUNT),
    FIELD(waits_for_file, GP_FIELD_STRING, .optional = true),
    FIELD(waits_for_line, GP_FIELD_COUNT, .optional = true, .may_be_none = true),
    FIELD(file_changed, GP_FIELD_FLAG, .optional = true),
    FIELD(no_lines_cause, GP_FIELD_NAME, .names = &gp_cause_names, .optional = true,
          .may_be_none = true),
    FIELD(faults, GP_FIELD_NAMES, .names = &gp_kernel_fault_names, .optional = true),
    FIELD(chain, GP_FIELD_OR_NULL, .optional = true, .refers_to = GP_ROWS(frames)),
    FIELD_AS("origin_row", origin, GP_FIELD_OR_NULL, .optional = true,
             .refers_to = GP_ROWS(call_paths)),
    FIELD(counted_launches, GP_FIELD_OR_NULL, .optional = true),
    FIELD(divergence, GP_FIELD_REAL, .optional = true),
    COUNTS_AND_STALLS};
#undef ROW

#define ROW gpuprof_instruction
static const gp_field instruction[] = {
    FIELD_AS("line_row", source_line, GP_FIELD_COUNT, .refers_to = GP_ROWS(source_lines)),
    FIELD(cubin, GP_FIELD_STRING, .optional = true),
    FIELD(function, GP_FIELD_STRING, .optional = true),
    FIELD(offset, GP_FIELD_COUNT),
    FIELD(code, GP_FIELD_STRING, .optional = true),
    FIELD(share, GP_FIELD_REAL),
    FIELD(samples, GP_FIELD_COUNT),
    FIELD(blamed_samples, GP_FIELD_COUNT, .optional = true),
    FIELD(waits_for, GP_FIELD_OR_NULL, .optional = true),
    FIELD(chain, GP_FIELD_OR_NULL, .optional = true, .refers_to = GP_ROWS(frames)),
    COUNTS_AND_STALLS};
#undef ROW

#define ROW gp_source_text
static const gp_field source_text[] = {
    FIELD(file, GP_FIELD_STRING),
    FIELD(line, GP_FIELD_COUNT),
    FIELD(text, GP_FIELD_STRING),
};
#undef ROW

#define ROW gp_track
#define PUBLIC_ROW gpuprof_track
static const gp_field track[] = {
    FIELD(name, GP_FIELD_STRING, PUBLIC(name)),
    FIELD(unit, GP_FIELD_STRING, PUBLIC(unit)),
    FIELD(device, GP_FIELD_OR_NULL, PUBLIC(device)),
    FIELD(points.count, GP_FIELD_COUNT, PUBLIC(points), .unsaved = true),
};
#undef PUBLIC_ROW
#undef ROW

#define TRANSFER_KIND GP_FIELD_NAME, .names = &gp_transfer_kind_names, .fallback = GP_TRANSFER_OTHER

#define ROW gp_transfer_total
#define PUBLIC_ROW gpuprof_transfer_total
static const gp_field transfer_total[] = {
    FIELD(kind, TRANSFER_KIND, PUBLIC(kind), .median = GP_MEDIAN_KEY),
    FIELD(count, GP_FIELD_COUNT, PUBLIC(count), .median = GP_MEDIAN_KEY),
    FIELD(bytes, GP_FIELD_COUNT, PUBLIC(bytes), .median = GP_MEDIAN_KEY),
    FIELD(duration_ns, GP_FIELD_COUNT, PUBLIC(duration_ns), .median = GP_MEDIAN_TAKE),
};
#undef PUBLIC_ROW
#undef ROW

#define ROW gp_transfer_sum
static const gp_field transfer_sum[] = {
    FIELD(kind, TRANSFER_KIND),
    FIELD_AS("pageable", is_pageable, GP_FIELD_FLAG, .optional = true),
    FIELD(device, GP_FIELD_OR_NULL),
    ORIGIN_FIELD("range_row", range, GP_FIELD_OR_NULL, .optional = true,
                 .refers_to = GP_ROWS(ranges)),
    ORIGIN_FIELD("origin_row", path, GP_FIELD_OR_NULL, .optional = true,
                 .refers_to = GP_ROWS(call_paths)),
    FIELD(count, GP_FIELD_COUNT),
    FIELD(bytes, GP_FIELD_COUNT),
    FIELD(duration_ns, GP_FIELD_COUNT),
};
#undef ROW

#define ROW gp_span
static const gp_field span[] = {
    RANGE_FIELD("name", ROW, name, GP_FIELD_STRING, .unsaved = true, .event = GP_EVENT_NAME),
    FIELD(start_ns, GP_FIELD_COUNT, .unsaved = true, .event = GP_EVENT_START),
    FIELD(duration_ns, GP_FIELD_COUNT, .event = GP_EVENT_DURATION),
    FIELD(thread, GP_FIELD_COUNT, .optional = true, .event = GP_EVENT_THREAD),
    RANGE_FIELD("range", ROW, path, GP_FIELD_STRING, .optional = true),
    FIELD_AS("range_row", range, GP_FIELD_OR_NULL, .optional = true, .refers_to = GP_ROWS(ranges)),
};
#undef ROW

/* The fields of gp_origin, for every table whose rows have an origin. */
#define ORIGIN_FIELDS                                                                \
    RANGE_FIELD("range", gp_origin, path, GP_FIELD_STRING, IN_ORIGIN, PUBLIC(range), \
                .optional = true),                                                   \
        ORIGIN_FIELD("range_row", range, GP_FIELD_OR_NULL, .optional = true,         \
                     .refers_to = GP_ROWS(ranges))

/* The same for its call path. Viewers show the strings that are saved, and CSV has them all. */
#define PATH_FIELD(member, ...)                                                                 \
    LINKED_FIELD(#member, gp_origin, path, call_paths, gpuprof_origin, member, GP_FIELD_STRING, \
                 IN_ORIGIN, __VA_ARGS__)
#define PATH_FIELDS                                                                             \
    ORIGIN_FIELD("origin_row", path, GP_FIELD_OR_NULL, PUBLIC(origin), .optional = true,        \
                 .refers_to = GP_ROWS(call_paths)),                                             \
        PATH_FIELD(location, .optional = true), PATH_FIELD(file, .unsaved = true),              \
        LINKED_FIELD("line", gp_origin, path, call_paths, gpuprof_origin, line, GP_FIELD_COUNT, \
                     IN_ORIGIN, .optional = true, .unsaved = true),                             \
        PATH_FIELD(function, .unsaved = true), PATH_FIELD(op, .optional = true),                \
        PATH_FIELD(backward, .unsaved = true), PATH_FIELD(module, .optional = true),            \
        PATH_FIELD(shapes, .optional = true)

/* When and where the host issued a launch or a transfer. */
#define ISSUE_FIELDS                                                       \
    FIELD(issue_ns, GP_FIELD_OR_NULL, PUBLIC(issue_ns), .optional = true), \
        FIELD(thread, GP_FIELD_COUNT, PUBLIC(thread), .optional = true)

#define ROW gp_record
#define PUBLIC_ROW gpuprof_launch
static const gp_field launch[] = {
    KERNEL_FIELD("name", name, GP_FIELD_STRING, PUBLIC(name), .unsaved = true,
                 .event = GP_EVENT_NAME),
    FIELD(start_ns, GP_FIELD_COUNT, PUBLIC(start_ns), .unsaved = true, .event = GP_EVENT_START),
    FIELD_AS("kernel_row", kernel, GP_FIELD_COUNT, PUBLIC(kernel), .refers_to = GP_ROWS(kernels),
             .median = GP_MEDIAN_KEY),
    ORIGIN_FIELDS,
    KERNEL_FIELD("device", device, GP_FIELD_OR_NULL, PUBLIC(device), .event = GP_EVENT_DEVICE),
    FIELD(stream, GP_FIELD_COUNT, PUBLIC(stream), .event = GP_EVENT_THREAD),
    FIELD(order, GP_FIELD_COUNT),
    FIELD(graph, GP_FIELD_COUNT, PUBLIC(graph), .optional = true),
    SHAPE_FIELD(grid, GP_FIELD_TRIPLE, PUBLIC(grid), .median = GP_MEDIAN_KEY),
    SHAPE_FIELD(block, GP_FIELD_TRIPLE, PUBLIC(block), .median = GP_MEDIAN_KEY),
    SHAPE_FIELD(registers, GP_FIELD_OR_NULL, PUBLIC(registers), .median = GP_MEDIAN_KEY),
    SHAPE_FIELD(shared_bytes, GP_FIELD_OR_NULL, PUBLIC(shared_bytes), .median = GP_MEDIAN_KEY),
    ISSUE_FIELDS,
    PATH_FIELDS,
};
#undef PUBLIC_ROW

#define PUBLIC_ROW gpuprof_transfer
static const gp_field transfer[] = {
    FIELD(start_ns, GP_FIELD_COUNT, PUBLIC(start_ns), .unsaved = true, .event = GP_EVENT_START),
    FIELD_AS("kind", transfer_kind, TRANSFER_KIND, PUBLIC(kind), .event = GP_EVENT_NAME),
    FIELD(bytes, GP_FIELD_COUNT, PUBLIC(bytes)),
    FIELD(duration_ns, GP_FIELD_COUNT, PUBLIC(duration_ns), .event = GP_EVENT_DURATION),
    ORIGIN_FIELDS,
    FIELD(device, GP_FIELD_OR_NULL, PUBLIC(device), .event = GP_EVENT_DEVICE),
    FIELD(stream, GP_FIELD_COUNT, PUBLIC(stream), .event = GP_EVENT_THREAD),
    FIELD(order, GP_FIELD_COUNT),
    FIELD(pageable, GP_FIELD_OR_NULL, PUBLIC(pageable), .optional = true),
    ISSUE_FIELDS,
    PATH_FIELDS,
};
#undef PUBLIC_ROW

#define PUBLIC_ROW gpuprof_call
static const gp_field call[] = {
    FIELD(name, GP_FIELD_STRING, PUBLIC(name), .event = GP_EVENT_NAME),
    FIELD_AS("kind", call_kind, GP_FIELD_NAME, PUBLIC(kind), .names = &gp_idle_kind_names),
    FIELD(start_ns, GP_FIELD_COUNT, PUBLIC(start_ns), .unsaved = true, .event = GP_EVENT_START),
    FIELD(duration_ns, GP_FIELD_COUNT, PUBLIC(duration_ns), .event = GP_EVENT_DURATION),
    FIELD(thread, GP_FIELD_COUNT, PUBLIC(thread), .event = GP_EVENT_THREAD),
    ORIGIN_FIELDS,
    PATH_FIELDS,
};
#undef PUBLIC_ROW
#undef ROW

#define ROW gp_value
static const gp_field detail[] = {
    FIELD(quality, GP_FIELD_NAME, .names = &gp_quality_names),
    FIELD(reason, GP_FIELD_NAME, .names = &gp_reason_names, .optional = true),
    FIELD(incomplete, GP_FIELD_FLAG, .optional = true),
    FIELD(error_bound, GP_FIELD_REAL, .optional = true),
    FIELD(spread, GP_FIELD_REAL, .optional = true),
    FIELD(weight, GP_FIELD_REAL, .optional = true),
};
const gp_fields gp_detail_fields = {detail, GP_COUNT_OF(detail)};
#undef ROW

static bool add_finding(gpuprof_report *report, const void *row)
{
    return gp_findings_add(&report->findings, row);
}

static void release_findings(gpuprof_report *report)
{
    gp_findings_clear(&report->findings);
}

static void release_points(gpuprof_report *report)
{
    for (size_t i = 0; i < report->tracks.count; i++)
        gp_array_clear(&report->tracks.items[i].points);
}

static bool add_transfer_total(gpuprof_report *report, const void *row)
{
    return gp_report_add_transfer_total(report, *(const gp_transfer_total *)row);
}

/* Files of 1.0 have the transfers, but not their totals. */
static bool complete_transfer_totals(gpuprof_report *report)
{
    return report->transfer_totals.count || gp_report_sum_transfers(report);
}

static bool complete_transfer_sums(gpuprof_report *report)
{
    size_t count = report->transfer_sums.rows.count ? 0 : report->transfers.count;
    bool added = true;

    for (size_t i = 0; added && i < count; i++)
        added = gp_transfer_sums_add(&report->transfer_sums,
                                     gp_transfer_sum_of(&report->transfers.items[i]));
    return added;
}

static void release_transfer_sums(gpuprof_report *report)
{
    gp_transfer_sums_clear(&report->transfer_sums);
}

static bool complete_launch_totals(gpuprof_report *report)
{
    return report->launch_totals.count || gp_report_sum_launches(report);
}

static bool complete_launches(gpuprof_report *report)
{
    for (size_t i = 0; i < report->launches.count; i++) {
        gp_record *record = &report->launches.items[i];
        record->device = (int16_t)report->kernels.items[record->kernel].device;
    }
    return true;
}

/* Adding a finding compares it with each earlier one, so their number needs a limit. */
enum {
    MAX_FINDINGS = 4096
};

const gp_table gp_schema[] = {
    {"capture", PUBLIC_OBJECT(capture, gpuprof_capture, capture), .required = true,
     .multiline = true},
    {"findings", PUBLIC_ROWS(findings.rows, gpuprof_finding, finding), .multiline = true,
     .max_rows = MAX_FINDINGS, .add = add_finding, .release = release_findings},
    {"accounting", PUBLIC_OBJECT(accounting, gpuprof_accounting, accounting), .required = true,
     .multiline = true},
    {"settings", PUBLIC_ROWS(settings, gpuprof_setting, setting)},
    {"devices", PUBLIC_ROWS(devices, gpuprof_device, device)},
    {"metrics", PUBLIC_ROWS(metrics, gpuprof_metric, metric), .required = true},
    {"counters", ROWS(counters, metric_counters)},
    {"totals", GP_TABLE_OBJECT, FIELDS(totals), .values = GP_ROWS(total_values), .required = true,
     .multiline = true, .must_repeat = true},
    {"kernels", PUBLIC_ROWS(kernels, gpuprof_kernel, kernel), .values = GP_ROWS(kernel_values),
     .nested = GP_ROWS(verdicts), .multiline = true, .must_repeat = true},
    {"verdict", GP_TABLE_NESTED, ROWS(verdicts, verdict), .initial = &gp_unknown_verdict,
     .multiline = true},
    {"ranges", PUBLIC_ROWS(ranges, gpuprof_range, range), .values = GP_ROWS(range_values)},
    {"frames", PUBLIC_ROWS(frames, gpuprof_frame, frame)},
    {"origins", PUBLIC_ROWS(call_paths, gpuprof_origin, call_path)},
    {"launch_totals", ROWS(launch_totals, launch_total), .values = GP_ROWS(launch_total_values),
     .complete = complete_launch_totals},
    {"device_times", PUBLIC_ROWS(device_times, gpuprof_device_time, device_time)},
    {"idle", PUBLIC_ROWS(idle, gpuprof_idle, idle)},
    {"hints", PUBLIC_ROWS(hints, gpuprof_hint, hint)},
    {"pc_sampling", PUBLIC_ROWS(pc_sampling, gpuprof_pc_sampling, pc_sampling)},
    {"source_lines", ROWS(source_lines, source_line), .initial = &gp_blank_source_line},
    {"instructions", ROWS(instructions, instruction), .initial = &gp_blank_instruction,
     .complete = gp_report_index_source},
    {"source_texts", ROWS(source_texts, source_text)},
    {"tracks", ROWS(tracks, track), .public_size = sizeof(gpuprof_track),
     .release = release_points},
    {"transfer_totals", ROWS(transfer_totals, transfer_total),
     .public_size = sizeof(gpuprof_transfer_total), .add = add_transfer_total,
     .complete = complete_transfer_totals},
    {"transfer_sums", ROWS(transfer_sums.rows, transfer_sum), .complete = complete_transfer_sums,
     .release = release_transfer_sums},
    {"analysis", PUBLIC_ROWS(analysis, gpuprof_analysis, analysis)},
    {"advice", PUBLIC_ROWS(advice, gpuprof_advice, advice), .multiline = true},
    {"range", GP_TABLE_EVENTS, ROWS(spans, span)},
    {"kernel", GP_TABLE_EVENTS, ROWS(launches, launch), .public_size = sizeof(gpuprof_launch),
     .values = GP_ROWS(launch_values), .must_repeat = true, .complete = complete_launches},
    {"transfer", GP_TABLE_EVENTS, ROWS(transfers, transfer),
     .public_size = sizeof(gpuprof_transfer),
     .initial = &(const gp_record){.kind = GP_RECORD_TRANSFER}},
    {"call", GP_TABLE_EVENTS, ROWS(calls, call), .public_size = sizeof(gpuprof_call),
     .initial = &(const gp_record){.kind = GP_RECORD_HOST_CALL}},
};
const size_t gp_schema_count = GP_COUNT_OF(gp_schema);
_Static_assert(GP_COUNT_OF(gp_schema) <= GP_MAX_TABLES, "raise GP_MAX_TABLES");

const gp_table *gp_schema_find(size_t rows)
{
    const gp_table *table = gp_schema;

    while (table->rows != rows)
        table++;
    return table;
}
