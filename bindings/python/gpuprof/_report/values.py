"""Reads the metrics and the verdict of a row from C. ``row`` is its object's handle and index."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .._ffi import abi
from .._ffi.library import decode, encode, lib, read
from .._ffi.rows import Metric, Value, Verdict


def read_details(
    metrics: Iterable[Metric], function: Callable[..., None], *row: Any
) -> dict[str, Value]:
    details = {}
    for metric in metrics:
        fields = read(abi.gpuprof_value, function, *row, encode(metric.name))
        fields["incomplete"] = bool(fields["incomplete"])
        details[metric.name] = Value(**fields)
    return details


def read_measurements(
    metrics: Iterable[Metric], function: Callable[..., None], *row: Any
) -> dict[str, Any]:
    """The fields ``duration_ns``, ``metrics`` and ``details``."""
    details = read_details(metrics, function, *row)
    duration = details["duration_ns"].value
    return {
        "duration_ns": None if duration is None else round(duration),
        "metrics": {name: detail.value for name, detail in details.items()},
        "details": details,
    }


def read_verdict(function: Callable[..., None], *row: Any) -> Verdict:
    fields = read(abi.gpuprof_verdict, function, *row)
    return Verdict(**{**fields, "faults": fault_names(fields["faults"])})


def fault_names(bits: int) -> tuple[str, ...]:
    found = (bit for bit in range(bits.bit_length()) if bits >> bit & 1)
    return tuple(decode(lib.gpuprof_fault_name(bit)) for bit in found)
