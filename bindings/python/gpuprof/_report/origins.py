"""A report's origins. Each is read from C once, and the rows that have it share it."""

from __future__ import annotations

import ctypes
import json
from typing import Any

from .._ffi import abi
from .._ffi.library import lib, read
from .._ffi.rows import Frame, Origin


class Origins:
    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = handle
        self._origins: dict[int | None, Origin] = {None: Origin()}
        self._frames: dict[int, tuple[Frame, int | None]] = {}

    def fill(self, row: dict[str, Any]) -> dict[str, Any]:
        """The fields of a row as C gives them, with an Origin in place of its index."""
        index = row["origin"]
        if index not in self._origins:
            self._origins[index] = self._read(index)
        return {**row, "origin": self._origins[index]}

    def _read(self, index: int) -> Origin:
        fields = read(abi.gpuprof_origin, lib.gpuprof_report_origin, self._handle, index)
        fields["stack"] = self.stack(fields["stack"])
        fields["shapes"] = _parse_shapes(fields["shapes"])
        return Origin(**{name: value or None for name, value in fields.items()})

    def stack(self, index: int | None) -> tuple[Frame, ...]:
        frames = []
        while index is not None:
            if index not in self._frames:
                fields = read(abi.gpuprof_frame, lib.gpuprof_report_frame, self._handle, index)
                known = (fields[name] or None for name in Frame._fields)
                self._frames[index] = Frame(*known), fields["caller"]
            frame, index = self._frames[index]
            frames.append(frame)
        return tuple(frames)


def _parse_shapes(text: str) -> tuple[tuple[int, ...], ...]:
    """Empty if they are unknown, or if a file has something else there."""
    try:
        return tuple(tuple(map(int, shape)) for shape in json.loads(text))
    except (ValueError, TypeError, OverflowError, RecursionError):
        return ()
