"""Reads the lines and instructions of a report from C."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

from .._ffi import abi
from .._ffi.library import decode, lib, read, read_all, read_text
from .._ffi.rows import Frame, Instruction, SourceLine
from .._ffi.wheels import offer_wheels
from .lazy_rows import LazyRows
from .origins import Origins
from .values import fault_names


class Source:
    """``report`` owns the handle, and has this object as its ``_source``."""

    def __init__(self, report: object, handle: ctypes.c_void_p, origins: Origins) -> None:
        self._report = report
        self._handle = handle
        self._origins = origins
        self._first_instructions: dict[int, int] = {}  # these three are by the kernel's row
        self._sass: dict[int, list[str]] = {}
        self.lines: dict[int, list[SourceLine]] = {}
        for row in read_all(abi.gpuprof_source_line, "gpuprof_report_source_line", handle):
            self._add_line(row.pop("kernel"), row)

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[object, str]]:
        return getattr, (self._report, "_source")

    def _add_line(self, kernel: int, row: dict[str, Any]) -> None:
        first = row.pop("first_instruction")
        indices = range(first, first + row.pop("instruction_count"))
        awaited = Frame(row.pop("waits_for_file"), row.pop("waits_for_line"), None)
        self._first_instructions.setdefault(kernel, first)
        row.update(
            {name: row[name] or None for name in ("file", "line", "text")},
            stalls=_stalls(row["stalls"]),
            waits_for=awaited if awaited.line else None,
            instructions=LazyRows(
                partial(self._instruction, kernel), indices, ("instruction", "instructions")
            ),
            chain=self._origins.stack(row["chain"]),
            is_changed=bool(row["is_changed"]),
            faults=fault_names(row["faults"]),
        )
        self.lines.setdefault(kernel, []).append(SourceLine(**self._origins.fill(row)))

    def _instruction(self, kernel: int, index: int) -> Instruction:
        row = read(abi.gpuprof_instruction, lib.gpuprof_report_instruction, self._handle, index)
        del row["source_line"]
        row.update(
            {name: row[name] or None for name in ("cubin", "function", "code")},
            stalls=_stalls(row["stalls"]),
            chain=self._origins.stack(row["chain"]),
        )
        return Instruction(**row, _disassemble=partial(self._disassemble, kernel, index))

    def _disassemble(self, kernel: int, index: int) -> str | None:
        if kernel not in self._sass:
            offer_wheels()
            text = read_text(lib.gpuprof_report_disassemble, self._handle, kernel)
            self._sass[kernel] = text.split("\n")
        return self._sass[kernel][index - self._first_instructions[kernel]] or None


def _stalls(samples: tuple[int, ...]) -> dict[str, int]:
    found = sorted((-count, stall) for stall, count in enumerate(samples) if count)
    return {decode(lib.gpuprof_stall_name(stall)): -count for count, stall in found}
