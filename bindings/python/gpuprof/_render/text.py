"""Numbers, names and tables as people read them."""

from __future__ import annotations

import ctypes
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from .._ffi.errors import refusal
from .._ffi.escape import visible as visible
from .._ffi.library import lib, read_text
from .view import ReportView


def quantity(value: float | None, unit: str) -> str:
    """As the library's table shows it. A missing value is a dash."""
    number = ctypes.c_double(math.nan if value is None else value)
    return read_text(lib.gpuprof_quantity_format, number, unit.encode())


@cache
def unit_symbols(unit: str) -> tuple[str, ...]:
    """The symbols that ``quantity`` uses for a unit. Each is a thousand times the one before."""
    symbols: list[str] = []
    while (symbol := quantity(1000 ** len(symbols), unit).lstrip("01. ")) not in symbols:
        symbols.append(symbol)
    return tuple(symbols)


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def table_name(text: str, names: Collection[str]) -> str:
    """The one of a report's tables that ``text`` names, in any letter case."""
    name = text.strip().lower()
    if name not in names:
        raise refusal(f"There is no table {text!r}. Choose from {', '.join(names)}.")
    return name


def bound_name(bound: str) -> str:
    return bound.upper() if bound in ("dram", "l1", "l2") else bound.replace("_", " ")


def cut(text: str, width: int) -> str:
    """Drops the middle, since names and paths tend to differ at their ends."""
    text = visible(text)
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[-tail:]}"


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lines of columns, each aligned as its character in ``alignments`` says: < or >."""
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(alignments, widths))
    return [layout.format(*row).rstrip() for row in rows]


def gpu_names(report: ReportView) -> list[str]:
    """The models that its kernels ran on."""
    used = {kernel.device for kernel in report.kernels}
    return sorted({device.name for device in report.devices if device.ordinal in used})


def labels_of(report: ReportView) -> list[str]:
    return kernel_labels((row.name, row.demangled_name) for row in report.kernels)


def kernel_labels(names: Iterable[tuple[str, str]]) -> list[str]:
    """The table's label for each name and demangled name, which may be of several reports."""
    pairs = [(name.encode(), demangled.encode()) for name, demangled in names]
    namesakes = defaultdict(list)
    for name, demangled in pairs:
        namesakes[name].append(demangled)
    arrays = {name: (ctypes.c_char_p * len(each))(*each) for name, each in namesakes.items()}
    return [
        read_text(lib.gpuprof_kernel_label, name, demangled, arrays[name], len(arrays[name]))
        for name, demangled in pairs
    ]
