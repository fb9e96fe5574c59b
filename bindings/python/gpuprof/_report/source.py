"""Reads the lines and instructions of a report from C."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from .._ffi import abi
from .._ffi.library import decode, lib, read, read_all, read_text
from .._ffi.rows import Frame, Instruction, SourceLine
from .._ffi.wheels import offer_wheels
from .handle import Handle, parse_report
from .lazy_rows import LazyRows
from .origins import Origins
from .values import fault_names


class Instructions:
    """Reads them on demand. It keeps the handle, and with that the report's memory."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._origins = Origins(handle)
        self._sass: dict[int, list[str]] = {}  # by the kernel's row

    def __reduce__(self) -> tuple[Callable[[bytes], Instructions], tuple[bytes]]:
        return _parse_instructions, (self._handle.to_json(),)

    def read(self, kernel: int, first_of_kernel: int, index: int) -> Instruction:
        row = read(abi.gpuprof_instruction, lib.gpuprof_report_instruction, self._handle, index)
        del row["source_line"]
        row.update(
            {name: row[name] or None for name in ("cubin", "function", "code")},
            stalls=_stalls(row["stalls"]),
            chain=self._origins.stack(row["chain"]),
        )
        disassemble = partial(self.disassemble, kernel, index - first_of_kernel)
        return Instruction(**row, _disassemble=disassemble)

    def disassemble(self, kernel: int, place: int) -> str | None:
        if kernel not in self._sass:
            offer_wheels()
            text = read_text(lib.gpuprof_report_disassemble, self._handle, kernel)
            self._sass[kernel] = text.split("\n")
        return self._sass[kernel][place] or None


def _parse_instructions(data: bytes) -> Instructions:
    return Instructions(Handle(parse_report(data)))


def read_lines(handle: Handle, origins: Origins) -> dict[int, list[SourceLine]]:
    """By the kernel's row."""
    instructions = Instructions(handle)
    first_instructions: dict[int, int] = {}
    lines: dict[int, list[SourceLine]] = {}
    for row in read_all(abi.gpuprof_source_line, "gpuprof_report_source_line", handle):
        kernel, first = row.pop("kernel"), row.pop("first_instruction")
        indices = range(first, first + row.pop("instruction_count"))
        read_one = partial(instructions.read, kernel, first_instructions.setdefault(kernel, first))
        awaited = Frame(row.pop("waits_for_file"), row.pop("waits_for_line"), None)
        row.update(
            {name: row[name] or None for name in ("file", "line", "text")},
            stalls=_stalls(row["stalls"]),
            waits_for=awaited if awaited.line else None,
            instructions=LazyRows(read_one, indices, ("instruction", "instructions")),
            chain=origins.stack(row["chain"]),
            file_changed=bool(row["file_changed"]),
            faults=fault_names(row["faults"]),
        )
        lines.setdefault(kernel, []).append(SourceLine(**origins.fill(row)))
    return lines


def _stalls(samples: tuple[int, ...]) -> dict[str, int]:
    found = sorted((-count, stall) for stall, count in enumerate(samples) if count)
    return {decode(lib.gpuprof_stall_name(stall)): -count for count, stall in found}
