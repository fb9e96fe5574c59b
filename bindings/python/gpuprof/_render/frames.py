"""A report's rows as pandas tables."""

from __future__ import annotations

import dataclasses
import importlib
import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._ffi.library import decode, lib
from .._ffi.rows import (
    Call,
    Idle,
    Instruction,
    Kernel,
    Launch,
    Metric,
    Origin,
    Range,
    SourceLine,
    Transfer,
    Verdict,
)
from .view import ReportView

_TABLES = {
    "kernels": Kernel,
    "launches": Launch,
    "ranges": Range,
    "transfers": Transfer,
    "idle": Idle,
    "calls": Call,
}
_Column = tuple[str, list[Any], str]  # its name, values and annotation
_NESTED = {"verdict": Verdict, "origin": Origin}
_NO_COLUMN = ("metrics", "details", "stack", "source", "instructions", "chain", "_disassemble")
_TYPES = {
    "int": "int64",
    "int | None": "Int64",
    "float | None": "float64",
    "bool | None": "boolean",
}


def import_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"This needs {package} ({error}). Run pip install {package}.") from None


def table_frame(report: ReportView, table: str) -> Any:
    if table in ("source", "instructions"):
        return _source_frame(report, by_instruction=table == "instructions")
    rows = getattr(report, table)
    return frame_of(_TABLES[table], rows, report.metrics, lambda: report.to_csv(table))


def _source_frame(report: ReportView, by_instruction: bool) -> Any:
    """Each row begins with its kernel, and an instruction's with its line too."""
    rows = [
        (index, kernel, line, row)
        for index, kernel in enumerate(report.kernels)
        for line in kernel.source
        for row in (line.instructions if by_instruction else [line])
    ]
    columns: list[_Column] = [
        ("name", [kernel.name for _, kernel, _, _ in rows], "str"),
        ("kernel", [index for index, _, _, _ in rows], "int"),
    ]
    if by_instruction:
        columns.append(("file", [line.file for _, _, line, _ in rows], "str"))
        columns.append(("line", [line.line for _, _, line, _ in rows], "int | None"))
    columns += _columns(Instruction if by_instruction else SourceLine, [row[-1] for row in rows])
    return _frame(columns, {})


def frame_of(kind: type, rows: Sequence[Any], metrics: list[Metric], csv: Callable[[], str]) -> Any:
    """``kind`` is the class of the rows. ``csv`` gives the same rows, and so their notes."""
    pandas = import_extra("pandas")
    rows = list(rows)
    if "metrics" not in (field.name for field in dataclasses.fields(kind)):
        metrics = []
    units = {metric.name: metric.unit for metric in metrics}

    columns = [column for column in _columns(kind, rows) if column[0] not in units]
    columns += [(name, [row.metrics[name] for row in rows], "float | None") for name in units]
    if units:
        notes = pandas.read_csv(io.StringIO(csv()), usecols=["notes"], dtype=str, na_filter=False)
        columns.append(("notes", notes["notes"].tolist(), "str"))
    return _frame(columns, units)


def _stall_names() -> list[str]:
    names = (decode(lib.gpuprof_stall_name(stall)) for stall in itertools.count())
    return list(itertools.takewhile(lambda name: name != "unknown", names))


def _frame(columns: list[_Column], units: dict[str, str]) -> Any:
    pandas = import_extra("pandas")
    frame = pandas.DataFrame(
        {
            name: pandas.Series(values, dtype=_TYPES.get(annotation, None if values else object))
            for name, values, annotation in columns
        }
    )
    frame.attrs["units"] = units
    return frame


def _columns(kind: type, rows: list[Any]) -> Iterator[_Column]:
    """A column for each field, with those that have parts spread out."""
    for field in dataclasses.fields(kind):
        if field.name in _NO_COLUMN:
            continue
        values = [getattr(row, field.name) for row in rows]
        if field.name in ("grid", "block"):
            for axis, letter in enumerate("xyz"):
                yield f"{field.name}_{letter}", [value[axis] for value in values], "int"
        elif field.name == "stalls":
            for reason in _stall_names():
                yield f"stall_{reason}", [stalls.get(reason, 0) for stalls in values], "int"
        elif kind is SourceLine and field.name == "origin":
            yield "launched_by", [origin.location for origin in values], "str"
        elif kind is SourceLine and field.name == "waits_for":
            yield "waits_for_file", [frame and frame.file for frame in values], "str"
            yield "waits_for_line", [frame and frame.line for frame in values], "int | None"
        elif field.name in _NESTED:
            yield from _columns(_NESTED[field.name], values)
        else:
            yield field.name, values, str(field.type)
