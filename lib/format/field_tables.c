#include "format/event.h"
#include "format/fields.h"

/* Each table defines ROW as its struct. */
#define FIELD_AS(key, member, ...)                                                     \
    {                                                                                  \
        .name = (key), .offset = offsetof(ROW, member), .size = sizeof(ROW){0}.member, \
        .type = __VA_ARGS__                                                            \
    }
#define FIELD(member, ...) FIELD_AS(#member, member, __VA_ARGS__)

#define ROW gpuprof_capture
static const gp_field capture[] = {
    FIELD(mode, GP_FIELD_STRING),
    FIELD(cache, GP_FIELD_STRING),
    FIELD(passes, GP_FIELD_COUNT),
    FIELD(start_unix_ns, GP_FIELD_DIGITS),
    FIELD(duration_ns, GP_FIELD_COUNT),
    FIELD(host, GP_FIELD_STRING),
    FIELD(pid, GP_FIELD_OR_NULL),
    FIELD(rank, GP_FIELD_OR_NULL),
    FIELD(library_version, GP_FIELD_STRING),
    FIELD(driver_version, GP_FIELD_STRING),
    FIELD(cupti_version, GP_FIELD_STRING),
};
const gp_fields gp_capture_fields = {capture, GP_COUNT_OF(capture), 0};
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
const gp_fields gp_accounting_fields = {accounting, GP_COUNT_OF(accounting), 0};
#undef ROW

#define ROW gpuprof_finding
static const gp_field finding[] = {
    FIELD(cause, GP_FIELD_NAME, .names = &gp_cause_names),
    FIELD(severity, GP_FIELD_NAME, .names = &gp_severity_names),
    FIELD(message, GP_FIELD_STRING),
    FIELD(evidence, GP_FIELD_STRING),
    FIELD(fix, GP_FIELD_STRING),
};
const gp_fields gp_finding_fields = {finding, GP_COUNT_OF(finding), 0};
#undef ROW

#define ROW gpuprof_setting
static const gp_field setting[] = {
    FIELD(name, GP_FIELD_STRING),
    FIELD(value, GP_FIELD_STRING),
};
const gp_fields gp_setting_fields = {setting, GP_COUNT_OF(setting), 0};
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
const gp_fields gp_device_fields = {device, GP_COUNT_OF(device), 0};
#undef ROW

#define ROW gpuprof_metric
static const gp_field metric[] = {
    FIELD(name, GP_FIELD_STRING),
    FIELD(unit, GP_FIELD_STRING),
    FIELD(kind, GP_FIELD_NAME, .names = &gp_metric_kind_names),
    FIELD(rollup, GP_FIELD_NAME, .names = &gp_rollup_names),
    FIELD(description, GP_FIELD_STRING),
};
const gp_fields gp_metric_fields = {metric, GP_COUNT_OF(metric), 0};
#undef ROW

#define ROW gpuprof_kernel
static const gp_field kernel[] = {
    FIELD(name, GP_FIELD_STRING),         FIELD(demangled_name, GP_FIELD_STRING),
    FIELD(mangled_name, GP_FIELD_STRING), FIELD(device, GP_FIELD_OR_NULL),
    FIELD(launches, GP_FIELD_COUNT),
};
const gp_fields gp_kernel_fields = {kernel, GP_COUNT_OF(kernel), 0};
#undef ROW

#define ROW gpuprof_verdict
static const gp_field verdict[] = {
    FIELD(bound, GP_FIELD_NAME, .names = &gp_bound_names),
    FIELD(faults, GP_FIELD_NAMES, .names = &gp_kernel_fault_names),
    FIELD(roof_percent, GP_FIELD_REAL),
    FIELD(recoverable_ns, GP_FIELD_REAL),
    FIELD(evidence, GP_FIELD_STRING),
};
const gp_fields gp_verdict_fields = {verdict, GP_COUNT_OF(verdict), 0};
#undef ROW

#define ROW gpuprof_range
static const gp_field range[] = {
    FIELD(name, GP_FIELD_STRING), FIELD(path, GP_FIELD_STRING),    FIELD(parent, GP_FIELD_OR_NULL),
    FIELD(calls, GP_FIELD_COUNT), FIELD(launches, GP_FIELD_COUNT),
};
const gp_fields gp_range_fields = {range, GP_COUNT_OF(range), 0};
#undef ROW

#define ROW gpuprof_hint
static const gp_field hint[] = {
    FIELD(kind, GP_FIELD_STRING),
    FIELD(subject, GP_FIELD_STRING),
    FIELD(message, GP_FIELD_STRING),
    FIELD(recoverable_ns, GP_FIELD_REAL),
};
const gp_fields gp_hint_fields = {hint, GP_COUNT_OF(hint), 0};
#undef ROW

#define ROW gp_track
static const gp_field track[] = {
    FIELD(name, GP_FIELD_STRING),
    FIELD(unit, GP_FIELD_STRING),
    FIELD(device, GP_FIELD_OR_NULL),
};
const gp_fields gp_track_fields = {track, GP_COUNT_OF(track), 0};
#undef ROW

#define ROW gp_value
static const gp_field detail[] = {
    FIELD(quality, GP_FIELD_NAME, .names = &gp_quality_names),
    FIELD(reason, GP_FIELD_NAME, .names = &gp_reason_names, .optional = true),
    FIELD(incomplete, GP_FIELD_FLAG, .optional = true),
    FIELD(error_bound, GP_FIELD_REAL, .optional = true),
    FIELD(spread, GP_FIELD_REAL, .optional = true),
};
const gp_fields gp_detail_fields = {detail, GP_COUNT_OF(detail), 0};
#undef ROW

#define ROW gp_event
#define ON_GPU (GP_EVENT_LAUNCH | GP_EVENT_TRANSFER)
static const gp_field event[] = {
    FIELD(kind, GP_FIELD_NAME, .names = &gp_transfer_kind_names, .kinds = GP_EVENT_TRANSFER),
    FIELD(bytes, GP_FIELD_COUNT, .kinds = GP_EVENT_TRANSFER),
    FIELD(duration_ns, GP_FIELD_COUNT, .kinds = GP_EVENT_TRANSFER | GP_EVENT_SPAN),
    FIELD(thread, GP_FIELD_COUNT, .kinds = GP_EVENT_SPAN, .optional = true),
    FIELD_AS("kernel_row", kernel, GP_FIELD_COUNT, .kinds = GP_EVENT_LAUNCH),
    FIELD_AS("range", range_path, GP_FIELD_STRING, .optional = true),
    FIELD_AS("range_row", range, GP_FIELD_OR_NULL, .optional = true),
    FIELD(device, GP_FIELD_OR_NULL, .kinds = ON_GPU),
    FIELD(stream, GP_FIELD_COUNT, .kinds = ON_GPU),
    FIELD(order, GP_FIELD_COUNT, .kinds = ON_GPU),
    FIELD(graph, GP_FIELD_COUNT, .kinds = GP_EVENT_LAUNCH, .optional = true),
    FIELD_AS("grid", shape.grid, GP_FIELD_TRIPLE, .kinds = GP_EVENT_LAUNCH),
    FIELD_AS("block", shape.block, GP_FIELD_TRIPLE, .kinds = GP_EVENT_LAUNCH),
    FIELD_AS("registers", shape.registers, GP_FIELD_OR_NULL, .kinds = GP_EVENT_LAUNCH),
    FIELD_AS("shared_bytes", shape.shared_bytes, GP_FIELD_OR_NULL, .kinds = GP_EVENT_LAUNCH),
};
const gp_fields gp_launch_fields = {event, GP_COUNT_OF(event), GP_EVENT_LAUNCH};
const gp_fields gp_transfer_fields = {event, GP_COUNT_OF(event), GP_EVENT_TRANSFER};
const gp_fields gp_span_fields = {event, GP_COUNT_OF(event), GP_EVENT_SPAN};
#undef ROW
