"""The doctor: what works on this machine, found by trying it."""

from __future__ import annotations

import ctypes
import json
from dataclasses import dataclass, field
from typing import Any

from .._ffi import abi
from .._ffi.library import lib, read, read_all, read_text
from .._ffi.rows import Finding
from . import peers
from .cupti_search import offer_site_packages


@dataclass(frozen=True)
class Installation:
    """The libraries that were found. A string is empty when there is none, or it is unknown."""

    library_version: str
    driver_path: str
    driver_version: str  # the CUDA version that it supports, such as "13.0"
    driver_release: str  # of the kernel module, such as "580.65.06"
    cupti_path: str
    cupti_version: str


@dataclass(frozen=True)
class Checkup:
    """What works on one device. A mode works when its cause is None."""

    name: str
    chip: str
    uuid: str
    ordinal: int
    physical_index: int | None
    trace_cause: str | None
    exact_cause: str | None
    sampled_cause: str | None
    source_cause: str | None = None


@dataclass(frozen=True)
class Diagnosis:
    """What the doctor found. It is true only when ``ok``, and ``str()`` gives it for people."""

    installation: Installation
    devices: list[Checkup] = field(hash=False)
    findings: list[Finding] = field(hash=False)
    _table: str = field(repr=False)
    _json: str = field(repr=False)

    @property
    def ok(self) -> bool:
        """Whether there is a device, and tracing and exact counters work on every one."""
        return all(finding.severity != "error" for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        """The diagnosis as plain data, as ``gpuprof doctor --json`` prints it."""
        data: dict[str, Any] = json.loads(self._json)
        return data

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self._table.rstrip("\n")


def doctor() -> Diagnosis:
    """Profiles a tiny kernel in each mode on each device. What fails is a finding, not an error."""
    peers.refuse_if_busy()
    offer_site_packages()
    handle = ctypes.c_void_p()
    try:
        lib.gpuprof_doctor(handle)
        installation = read(abi.gpuprof_installation, lib.gpuprof_diagnosis_installation, handle)
        checkups = read_all(abi.gpuprof_checkup, "gpuprof_diagnosis_checkup", handle)
        findings = read_all(abi.gpuprof_finding, "gpuprof_diagnosis_finding", handle)
        return Diagnosis(
            Installation(**installation),
            [Checkup(**row) for row in checkups],
            [Finding(**row) for row in findings],
            read_text(lib.gpuprof_diagnosis_format, handle, abi.GPUPROF_FORMAT_TABLE),
            read_text(lib.gpuprof_diagnosis_format, handle, abi.GPUPROF_FORMAT_JSON),
        )
    finally:
        lib.gpuprof_diagnosis_free(handle)
