"""A report, an error, or both, as the small JSON of docs/brief.md."""

from __future__ import annotations

import ctypes
import itertools
import json
from typing import Any

from .._ffi import abi
from .._ffi.errors import Error
from .._ffi.library import decode, lib, read_text


def brief_of(report: ctypes.c_void_p | None, error: Error | None = None) -> dict[str, Any]:
    failure = None
    if error is not None:
        failure = abi.gpuprof_finding(
            size=ctypes.sizeof(abi.gpuprof_finding),
            cause=_number_of(error.cause),
            message=str(error).encode(errors="backslashreplace"),
        )
    brief: dict[str, Any] = json.loads(read_text(lib.gpuprof_report_brief, report, failure))
    return brief


def _number_of(cause: str | None) -> int:
    names = (decode(lib.gpuprof_cause_name(number)) for number in itertools.count())
    known = list(itertools.takewhile(lambda name: name != "unknown", names))
    return known.index(cause) if cause in known else 0
