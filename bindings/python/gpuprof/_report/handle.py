"""The owner of a report's memory in C."""

from __future__ import annotations

import ctypes
import weakref

from .._ffi import abi
from .._ffi.library import lib, read_text


class Handle(ctypes.c_void_p):
    """It frees the report when the last that reads from it is gone: a Report, or its lines."""

    def __init__(self, report: ctypes.c_void_p) -> None:
        super().__init__(report.value)
        # Not at exit, where the program's own handlers may still want to read it.
        weakref.finalize(self, lib.gpuprof_report_free, report).atexit = False

    def to_json(self) -> bytes:
        return read_text(lib.gpuprof_report_format, self, abi.GPUPROF_FORMAT_JSON).encode()


def parse_report(data: bytes) -> ctypes.c_void_p:
    report = ctypes.c_void_p()
    lib.gpuprof_report_parse(data, len(data), report)
    return report
