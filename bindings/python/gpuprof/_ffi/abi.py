"""The C API as data: every struct, constant and prototype of include/gpuprof, and nothing else.

This module loads no library and imports nothing from the package, so that it can be compared with
the headers on its own. Opaque objects are ``c_void_p``, and enumerations are ``c_int``.
"""

from __future__ import annotations

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

SONAME = "libgpuprof.so.1"

GPUPROF_OK = 0

GPUPROF_FORMAT_TABLE = 0
GPUPROF_FORMAT_JSON = 1
GPUPROF_FORMAT_SUMMARY = 2
GPUPROF_FORMAT_KERNEL_CSV = 3
GPUPROF_FORMAT_LAUNCH_CSV = 4
GPUPROF_FORMAT_RANGE_CSV = 5
GPUPROF_FORMAT_TRANSFER_CSV = 6
GPUPROF_FORMAT_IDLE_CSV = 7
GPUPROF_FORMAT_CALL_CSV = 8
GPUPROF_FORMAT_GROUP_CSV = 9
GPUPROF_FORMAT_SOURCE_CSV = 10
GPUPROF_FORMAT_INSTRUCTION_CSV = 11
GPUPROF_FORMAT_ADVICE = 12

GPUPROF_OPTION_FLAG = 0
GPUPROF_OPTION_NUMBER = 1
GPUPROF_OPTION_CHOICE = 2
GPUPROF_OPTION_TEXT = 3
GPUPROF_OPTION_LIST = 4
GPUPROF_OPTION_PATTERNS = 5

WORK_FUNCTION = CFUNCTYPE(c_int, c_void_p)
ACTION = CFUNCTYPE(None)


class gpuprof_status(c_int):
    """Marks the results that the loader turns into exceptions."""


class gpuprof_finding(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("cause", c_uint32),
        ("severity", c_uint32),
        ("message", c_char_p),
        ("evidence", c_char_p),
        ("fix", c_char_p),
    )


class gpuprof_metric(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("unit", c_char_p),
        ("description", c_char_p),
        ("kind", c_uint32),
        ("rollup", c_uint32),
    )


class gpuprof_plan(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("passes", c_uint32),
        ("counters", c_uint32),
        ("kernel_replay_ns", c_uint64),
        ("steps_ns", c_uint64),
    )


class gpuprof_progress(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("seen", c_uint64),
        ("selected", c_uint64),
        ("steps", c_uint64),
        ("steps_needed", c_uint64),
        ("done", c_uint32),
        ("reserved", c_uint32),
    )


class gpuprof_series(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("help", c_char_p),
        ("label", c_char_p),
        ("label_value", c_char_p),
        ("gpu_uuid", c_char_p),
        ("value", c_double),
        ("gpu", c_int32),
        ("rank", c_int32),
        ("is_counter", c_uint32),
        ("reserved", c_uint32),
    )


class gpuprof_workload(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("run", WORK_FUNCTION),
        ("reset", WORK_FUNCTION),
        ("data", c_void_p),
        ("warmup", c_uint32),
        ("repeat", c_uint32),
    )


class gpuprof_option(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("default_value", c_char_p),
        ("choices", c_char_p),
        ("help", c_char_p),
        ("type", c_uint32),
        ("reserved", c_uint32),
    )


class gpuprof_value(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("value", c_double),
        ("error_bound", c_double),
        ("spread", c_double),
        ("quality", c_uint32),
        ("reason", c_uint32),
        ("incomplete", c_uint32),
        ("reserved", c_uint32),
    )


class gpuprof_kernel(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("demangled_name", c_char_p),
        ("mangled_name", c_char_p),
        ("launches", c_uint64),
        ("device", c_int32),
        ("reserved", c_uint32),
    )


class gpuprof_launch(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("range", c_char_p),
        ("kernel", c_uint64),
        ("start_ns", c_uint64),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("registers", c_int32),
        ("shared_bytes", c_int32),
        ("device", c_int32),
        ("stream", c_uint32),
        ("graph", c_uint32),
        ("reserved", c_uint32),
        ("origin", c_int64),
        ("issue_ns", c_int64),
        ("thread", c_uint32),
        ("reserved_2", c_uint32),
    )


class gpuprof_range(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("path", c_char_p),
        ("calls", c_uint64),
        ("launches", c_uint64),
        ("parent", c_int64),
    )


class gpuprof_transfer_total(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("kind", c_char_p),
        ("count", c_uint64),
        ("bytes", c_uint64),
        ("duration_ns", c_uint64),
    )


class gpuprof_transfer(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("kind", c_char_p),
        ("range", c_char_p),
        ("bytes", c_uint64),
        ("start_ns", c_uint64),
        ("duration_ns", c_uint64),
        ("device", c_int32),
        ("stream", c_uint32),
        ("origin", c_int64),
        ("issue_ns", c_int64),
        ("thread", c_uint32),
        ("pageable", c_int32),
    )


class gpuprof_accounting(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("seen", c_uint64),
        ("failed", c_uint64),
        ("skipped_before_match", c_uint64),
        ("rejected_by_device", c_uint64),
        ("rejected_by_kernel", c_uint64),
        ("rejected_by_range", c_uint64),
        ("skipped", c_uint64),
        ("over_kernel_limit", c_uint64),
        ("over_launch_count", c_uint64),
        ("measured", c_uint64),
        ("lost", c_uint64),
    )


class gpuprof_device(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("chip", c_char_p),
        ("uuid", c_char_p),
        ("ordinal", c_int32),
        ("physical_index", c_int32),
        ("compute_major", c_uint32),
        ("compute_minor", c_uint32),
        ("multiprocessors", c_uint32),
        ("l2_bytes", c_uint32),
    )


class gpuprof_capture(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("mode", c_char_p),
        ("cache", c_char_p),
        ("host", c_char_p),
        ("library_version", c_char_p),
        ("driver_version", c_char_p),
        ("cupti_version", c_char_p),
        ("start_unix_ns", c_uint64),
        ("duration_ns", c_uint64),
        ("passes", c_uint32),
        ("pid", c_int32),
        ("rank", c_int32),
        ("reserved", c_uint32),
        ("wall_ns", c_int64),
        ("busy_ns", c_int64),
    )


class gpuprof_setting(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("value", c_char_p),
    )


class gpuprof_track(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("unit", c_char_p),
        ("points", c_uint64),
        ("device", c_int32),
        ("reserved", c_uint32),
    )


class gpuprof_point(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("time_ns", c_uint64),
        ("value", c_double),
    )


class gpuprof_verdict(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("roof_percent", c_double),
        ("recoverable_ns", c_double),
        ("evidence", c_char_p),
        ("bound", c_uint32),
        ("faults", c_uint32),
    )


class gpuprof_hint(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("kind", c_char_p),
        ("subject", c_char_p),
        ("message", c_char_p),
        ("recoverable_ns", c_double),
    )


class gpuprof_origin(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("location", c_char_p),
        ("file", c_char_p),
        ("function", c_char_p),
        ("line", c_uint32),
        ("reserved", c_uint32),
        ("op", c_char_p),
        ("backward", c_char_p),
        ("module", c_char_p),
        ("shapes", c_char_p),
        ("stack", c_int64),
    )


class gpuprof_frame(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("file", c_char_p),
        ("function", c_char_p),
        ("line", c_uint32),
        ("reserved", c_uint32),
        ("caller", c_int64),
    )


class gpuprof_source_line(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("file", c_char_p),
        ("text", c_char_p),
        ("line", c_uint32),
        ("kernel", c_uint32),
        ("share", c_double),
        ("samples", c_uint64),
        ("stalls", c_uint64 * 32),
        ("own_samples", c_uint64),
        ("waits_for_file", c_char_p),
        ("waits_for_line", c_uint32),
        ("file_changed", c_uint32),
        ("no_lines_cause", c_uint32),
        ("faults", c_uint32),
        ("chain", c_int64),
        ("origin", c_int64),
        ("first_instruction", c_uint64),
        ("instruction_count", c_uint64),
        ("counted_launches", c_int64),
        ("instructions_executed", c_int64),
        ("threads_executed", c_int64),
        ("divergence", c_double),
        ("sectors", c_int64),
        ("excess_sectors", c_int64),
        ("shared_wavefronts", c_int64),
        ("excess_shared_wavefronts", c_int64),
        ("local_sectors", c_int64),
    )


class gpuprof_instruction(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("cubin", c_char_p),
        ("function", c_char_p),
        ("code", c_char_p),
        ("offset", c_uint32),
        ("source_line", c_uint32),
        ("share", c_double),
        ("samples", c_uint64),
        ("stalls", c_uint64 * 32),
        ("blamed_samples", c_uint64),
        ("waits_for", c_int64),
        ("chain", c_int64),
        ("instructions_executed", c_int64),
        ("threads_executed", c_int64),
        ("sectors", c_int64),
        ("excess_sectors", c_int64),
        ("shared_wavefronts", c_int64),
        ("excess_shared_wavefronts", c_int64),
        ("local_sectors", c_int64),
    )


class gpuprof_pc_sampling(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("interval_cycles", c_uint64),
        ("samples", c_uint64),
        ("unselected", c_uint64),
        ("non_user", c_uint64),
        ("dropped", c_uint64),
        ("overflows", c_uint32),
        ("device", c_int32),
    )


class gpuprof_device_time(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("busy_ns", c_uint64),
        ("device", c_int32),
        ("reserved", c_uint32),
    )


class gpuprof_idle(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("kind", c_char_p),
        ("message", c_char_p),
        ("duration_ns", c_uint64),
        ("count", c_uint64),
        ("blocked_ns", c_uint64),
        ("origin", c_int64),
        ("device", c_int32),
        ("reserved", c_uint32),
    )


class gpuprof_advice(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("kind", c_char_p),
        ("message", c_char_p),
        ("evidence", c_char_p),
        ("saves_ns", c_uint64),
        ("origin", c_int64),
        ("kernel", c_int64),
    )


class gpuprof_analysis(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("steps", c_uint64),
        ("steps_run", c_uint64),
        ("step_ns", c_int64),
        ("duration_ns", c_uint64),
    )


class gpuprof_call(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("kind", c_char_p),
        ("range", c_char_p),
        ("start_ns", c_uint64),
        ("duration_ns", c_uint64),
        ("origin", c_int64),
        ("thread", c_uint32),
        ("reserved", c_uint32),
    )


class gpuprof_group_query(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("by", c_char_p),
        ("sort", c_char_p),
        ("range", c_char_p),
        ("top", c_uint64),
    )


class gpuprof_group(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("key", c_char_p),
        ("launches", c_uint64),
        ("origin", c_int64),
    )


class gpuprof_installation(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("library_version", c_char_p),
        ("driver_path", c_char_p),
        ("driver_version", c_char_p),
        ("driver_release", c_char_p),
        ("cupti_path", c_char_p),
        ("cupti_version", c_char_p),
    )


class gpuprof_checkup(Structure):
    _fields_ = (
        ("size", c_uint64),
        ("name", c_char_p),
        ("chip", c_char_p),
        ("uuid", c_char_p),
        ("ordinal", c_int32),
        ("physical_index", c_int32),
        ("trace_cause", c_uint32),
        ("exact_cause", c_uint32),
        ("sampled_cause", c_uint32),
        ("reserved", c_uint32),
        ("source_cause", c_uint32),
        ("reserved_2", c_uint32),
    )


# Fields that hold an enumeration, and the function that names its values.
ENUMERATIONS: dict[tuple[type[Structure], str], str] = {
    (gpuprof_finding, "cause"): "gpuprof_cause_name",
    (gpuprof_finding, "severity"): "gpuprof_severity_name",
    (gpuprof_metric, "kind"): "gpuprof_metric_kind_name",
    (gpuprof_metric, "rollup"): "gpuprof_rollup_name",
    (gpuprof_value, "quality"): "gpuprof_quality_name",
    (gpuprof_value, "reason"): "gpuprof_reason_name",
    (gpuprof_verdict, "bound"): "gpuprof_bound_name",
    (gpuprof_checkup, "trace_cause"): "gpuprof_cause_name",
    (gpuprof_checkup, "exact_cause"): "gpuprof_cause_name",
    (gpuprof_checkup, "sampled_cause"): "gpuprof_cause_name",
    (gpuprof_checkup, "source_cause"): "gpuprof_cause_name",
    (gpuprof_source_line, "no_lines_cause"): "gpuprof_cause_name",
}

# name: (result, arguments). A string that the caller must free is a c_void_p.
PROTOTYPES: dict[str, tuple[Any, list[Any]]] = {
    # status.h
    "gpuprof_status_name": (c_char_p, [gpuprof_status]),
    "gpuprof_error_message": (c_char_p, []),
    "gpuprof_error_cause": (c_int, []),
    "gpuprof_version": (c_char_p, []),
    "gpuprof_library_path_add": (gpuprof_status, [c_char_p]),
    "gpuprof_string_escape": (gpuprof_status, [c_char_p, POINTER(c_void_p)]),
    "gpuprof_string_free": (None, [c_void_p]),
    # finding.h
    "gpuprof_cause_name": (c_char_p, [c_int]),
    "gpuprof_severity_name": (c_char_p, [c_int]),
    # range.h
    "gpuprof_range_begin": (gpuprof_status, [c_char_p]),
    "gpuprof_range_end": (gpuprof_status, []),
    "gpuprof_range_open": (gpuprof_status, [c_char_p, c_void_p]),
    "gpuprof_range_close": (gpuprof_status, [c_uint64]),
    "gpuprof_nvtx_enable": (gpuprof_status, []),
    # metrics.h
    "gpuprof_catalog_new": (gpuprof_status, [c_char_p, POINTER(c_void_p)]),
    "gpuprof_catalog_free": (None, [c_void_p]),
    "gpuprof_catalog_chip": (c_char_p, [c_void_p]),
    "gpuprof_catalog_metric_count": (c_size_t, [c_void_p]),
    "gpuprof_catalog_metric": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_metric)]),
    "gpuprof_catalog_describe": (gpuprof_status, [c_void_p, c_char_p, POINTER(gpuprof_metric)]),
    "gpuprof_catalog_plan": (gpuprof_status, [c_void_p, c_char_p, POINTER(gpuprof_plan)]),
    "gpuprof_metric_kind_name": (c_char_p, [c_int]),
    "gpuprof_rollup_name": (c_char_p, [c_int]),
    # profiler.h
    "gpuprof_profiler_new": (gpuprof_status, [POINTER(c_void_p)]),
    "gpuprof_profiler_free": (None, [c_void_p]),
    "gpuprof_profiler_set": (gpuprof_status, [c_void_p, c_char_p, c_char_p]),
    "gpuprof_profiler_add": (gpuprof_status, [c_void_p, c_char_p, c_char_p]),
    "gpuprof_profiler_filter_kernels": (gpuprof_status, [c_void_p, c_char_p]),
    "gpuprof_profiler_read_environment": (gpuprof_status, [c_void_p]),
    "gpuprof_profiler_output_path": (gpuprof_status, [c_void_p, POINTER(c_void_p)]),
    "gpuprof_profiler_start": (gpuprof_status, [c_void_p]),
    "gpuprof_profiler_snapshot": (gpuprof_status, [c_void_p, POINTER(c_void_p)]),
    "gpuprof_profiler_snapshot_since_last": (gpuprof_status, [c_void_p, POINTER(c_void_p)]),
    "gpuprof_profiler_stop": (gpuprof_status, [c_void_p, POINTER(c_void_p)]),
    "gpuprof_profiler_close": (gpuprof_status, [c_void_p, POINTER(c_void_p)]),
    "gpuprof_profiler_is_running": (c_int, [c_void_p]),
    "gpuprof_profiler_step": (gpuprof_status, [c_void_p]),
    "gpuprof_profiler_progress": (gpuprof_status, [c_void_p, POINTER(gpuprof_progress)]),
    "gpuprof_profiler_analyze": (
        gpuprof_status,
        [c_void_p, POINTER(gpuprof_workload), POINTER(c_void_p)],
    ),
    "gpuprof_profiler_measure": (
        gpuprof_status,
        [c_void_p, POINTER(gpuprof_workload), POINTER(c_void_p)],
    ),
    "gpuprof_start_from_environment": (gpuprof_status, []),
    "gpuprof_step": (None, []),
    "gpuprof_optimizer_step": (None, []),
    "gpuprof_detach": (gpuprof_status, []),
    "gpuprof_kernel_is_collective": (gpuprof_status, [c_char_p, c_char_p, c_void_p]),
    "gpuprof_option_count": (c_size_t, []),
    "gpuprof_option_describe": (gpuprof_status, [c_size_t, POINTER(gpuprof_option)]),
    # report.h
    "gpuprof_report_free": (None, [c_void_p]),
    "gpuprof_report_capture": (gpuprof_status, [c_void_p, POINTER(gpuprof_capture)]),
    "gpuprof_report_accounting": (gpuprof_status, [c_void_p, POINTER(gpuprof_accounting)]),
    "gpuprof_report_finding_count": (c_size_t, [c_void_p]),
    "gpuprof_report_finding": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_finding)]),
    "gpuprof_report_metric_count": (c_size_t, [c_void_p]),
    "gpuprof_report_metric": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_metric)]),
    "gpuprof_report_kernel_count": (c_size_t, [c_void_p]),
    "gpuprof_report_kernel": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_kernel)]),
    "gpuprof_report_kernel_metric": (
        gpuprof_status,
        [c_void_p, c_size_t, c_char_p, POINTER(gpuprof_value)],
    ),
    "gpuprof_report_launch_count": (c_size_t, [c_void_p]),
    "gpuprof_report_launch": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_launch)]),
    "gpuprof_report_launch_metric": (
        gpuprof_status,
        [c_void_p, c_size_t, c_char_p, POINTER(gpuprof_value)],
    ),
    "gpuprof_report_range_count": (c_size_t, [c_void_p]),
    "gpuprof_report_range": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_range)]),
    "gpuprof_report_range_metric": (
        gpuprof_status,
        [c_void_p, c_size_t, c_char_p, POINTER(gpuprof_value)],
    ),
    "gpuprof_report_total_metric": (gpuprof_status, [c_void_p, c_char_p, POINTER(gpuprof_value)]),
    "gpuprof_report_wall_rate": (gpuprof_status, [c_void_p, c_char_p, POINTER(gpuprof_value)]),
    "gpuprof_report_transfer_count": (c_size_t, [c_void_p]),
    "gpuprof_report_transfer": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_transfer)]),
    "gpuprof_report_transfer_total_count": (c_size_t, [c_void_p]),
    "gpuprof_report_transfer_total": (
        gpuprof_status,
        [c_void_p, c_size_t, POINTER(gpuprof_transfer_total)],
    ),
    "gpuprof_report_track_count": (c_size_t, [c_void_p]),
    "gpuprof_report_track": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_track)]),
    "gpuprof_report_track_point": (
        gpuprof_status,
        [c_void_p, c_size_t, c_size_t, POINTER(gpuprof_point)],
    ),
    "gpuprof_report_device_count": (c_size_t, [c_void_p]),
    "gpuprof_report_device": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_device)]),
    "gpuprof_report_setting_count": (c_size_t, [c_void_p]),
    "gpuprof_report_setting": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_setting)]),
    "gpuprof_report_format": (gpuprof_status, [c_void_p, c_int, POINTER(c_void_p)]),
    "gpuprof_report_save": (gpuprof_status, [c_void_p, c_char_p]),
    "gpuprof_report_check_path": (gpuprof_status, [c_char_p]),
    "gpuprof_report_load": (gpuprof_status, [c_char_p, POINTER(c_void_p)]),
    "gpuprof_report_parse": (gpuprof_status, [c_char_p, c_size_t, POINTER(c_void_p)]),
    "gpuprof_quality_name": (c_char_p, [c_int]),
    "gpuprof_reason_name": (c_char_p, [c_int]),
    # origin.h
    "gpuprof_report_origin_count": (c_size_t, [c_void_p]),
    "gpuprof_report_origin": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_origin)]),
    "gpuprof_report_frame_count": (c_size_t, [c_void_p]),
    "gpuprof_report_frame": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_frame)]),
    "gpuprof_watch_graphs": (gpuprof_status, [c_void_p, c_void_p]),
    "gpuprof_unwatch_graphs": (gpuprof_status, [c_uint64]),
    "gpuprof_python_enable": (gpuprof_status, [c_uint32, c_char_p, c_uint32]),
    "gpuprof_python_add_framework": (gpuprof_status, [c_char_p]),
    # idle.h
    "gpuprof_report_device_time_count": (c_size_t, [c_void_p]),
    "gpuprof_report_device_time": (
        gpuprof_status,
        [c_void_p, c_size_t, POINTER(gpuprof_device_time)],
    ),
    "gpuprof_report_advice_count": (c_size_t, [c_void_p]),
    "gpuprof_report_advice": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_advice)]),
    "gpuprof_report_analysis": (gpuprof_status, [c_void_p, POINTER(gpuprof_analysis)]),
    "gpuprof_report_brief": (
        gpuprof_status,
        [c_void_p, POINTER(gpuprof_finding), POINTER(c_void_p)],
    ),
    "gpuprof_report_idle_count": (c_size_t, [c_void_p]),
    "gpuprof_report_idle": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_idle)]),
    "gpuprof_report_call_count": (c_size_t, [c_void_p]),
    "gpuprof_report_call": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_call)]),
    # group.h
    "gpuprof_report_group": (
        gpuprof_status,
        [c_void_p, POINTER(gpuprof_group_query), POINTER(c_void_p)],
    ),
    "gpuprof_groups_free": (None, [c_void_p]),
    "gpuprof_groups_count": (c_size_t, [c_void_p]),
    "gpuprof_groups_row": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_group)]),
    "gpuprof_groups_metric": (
        gpuprof_status,
        [c_void_p, c_size_t, c_char_p, POINTER(gpuprof_value)],
    ),
    "gpuprof_groups_verdict": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_verdict)]),
    "gpuprof_groups_note": (c_char_p, [c_void_p]),
    "gpuprof_groups_format": (gpuprof_status, [c_void_p, c_int, POINTER(c_void_p)]),
    # monitor.h
    "gpuprof_monitor_new": (gpuprof_status, [POINTER(c_void_p)]),
    "gpuprof_monitor_free": (None, [c_void_p]),
    "gpuprof_monitor_set": (gpuprof_status, [c_void_p, c_char_p, c_char_p]),
    "gpuprof_monitor_add": (gpuprof_status, [c_void_p, c_char_p, c_char_p]),
    "gpuprof_monitor_start": (gpuprof_status, [c_void_p]),
    "gpuprof_monitor_stop": (gpuprof_status, [c_void_p]),
    "gpuprof_monitor_latest": (gpuprof_status, [c_void_p, POINTER(c_void_p)]),
    "gpuprof_monitor_series": (gpuprof_status, [c_void_p, POINTER(c_void_p)]),
    "gpuprof_series_list_free": (None, [c_void_p]),
    "gpuprof_series_list_count": (c_size_t, [c_void_p]),
    "gpuprof_series_list_row": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_series)]),
    "gpuprof_stand_aside_begin": (None, []),
    "gpuprof_stand_aside_end": (None, []),
    "gpuprof_allow_attach": (gpuprof_status, []),
    "gpuprof_attach": (gpuprof_status, [c_int32, c_void_p, POINTER(c_void_p)]),
    # process.h
    "gpuprof_before_fork": (None, []),
    "gpuprof_after_fork": (None, []),
    "gpuprof_catch_sigterm": (gpuprof_status, [ACTION]),
    # source.h
    "gpuprof_report_source_line_count": (c_size_t, [c_void_p]),
    "gpuprof_report_source_line": (
        gpuprof_status,
        [c_void_p, c_size_t, POINTER(gpuprof_source_line)],
    ),
    "gpuprof_report_instruction_count": (c_size_t, [c_void_p]),
    "gpuprof_report_instruction": (
        gpuprof_status,
        [c_void_p, c_size_t, POINTER(gpuprof_instruction)],
    ),
    "gpuprof_report_pc_sampling_count": (c_size_t, [c_void_p]),
    "gpuprof_report_pc_sampling": (
        gpuprof_status,
        [c_void_p, c_size_t, POINTER(gpuprof_pc_sampling)],
    ),
    "gpuprof_report_annotate": (gpuprof_status, [c_void_p, c_char_p, POINTER(c_void_p)]),
    "gpuprof_report_disassemble": (gpuprof_status, [c_void_p, c_size_t, POINTER(c_void_p)]),
    "gpuprof_stall_name": (c_char_p, [c_int]),
    # text.h
    "gpuprof_quantity_format": (gpuprof_status, [c_double, c_char_p, POINTER(c_void_p)]),
    "gpuprof_kernel_label": (
        gpuprof_status,
        [c_char_p, c_char_p, POINTER(c_char_p), c_size_t, POINTER(c_void_p)],
    ),
    "gpuprof_option_normalize": (gpuprof_status, [c_char_p, c_char_p, POINTER(c_void_p)]),
    # verdict.h
    "gpuprof_report_kernel_verdict": (
        gpuprof_status,
        [c_void_p, c_size_t, POINTER(gpuprof_verdict)],
    ),
    "gpuprof_report_hint_count": (c_size_t, [c_void_p]),
    "gpuprof_report_hint": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_hint)]),
    "gpuprof_bound_name": (c_char_p, [c_int]),
    "gpuprof_fault_name": (c_char_p, [c_int]),
    # doctor.h
    "gpuprof_doctor": (gpuprof_status, [POINTER(c_void_p)]),
    "gpuprof_diagnosis_free": (None, [c_void_p]),
    "gpuprof_diagnosis_installation": (gpuprof_status, [c_void_p, POINTER(gpuprof_installation)]),
    "gpuprof_diagnosis_finding_count": (c_size_t, [c_void_p]),
    "gpuprof_diagnosis_finding": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_finding)]),
    "gpuprof_diagnosis_checkup_count": (c_size_t, [c_void_p]),
    "gpuprof_diagnosis_checkup": (gpuprof_status, [c_void_p, c_size_t, POINTER(gpuprof_checkup)]),
    "gpuprof_diagnosis_format": (gpuprof_status, [c_void_p, c_int, POINTER(c_void_p)]),
}
