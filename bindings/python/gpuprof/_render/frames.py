"""A report's rows as pandas tables."""

from __future__ import annotations

import dataclasses
import importlib
import io
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .._ffi.rows import Call, Idle, Kernel, Launch, Metric, Origin, Range, Transfer, Verdict
from .view import ReportView

_TABLES = {
    "kernels": Kernel,
    "launches": Launch,
    "ranges": Range,
    "transfers": Transfer,
    "idle": Idle,
    "calls": Call,
}
_NESTED = {"verdict": Verdict, "origin": Origin}
_NO_COLUMN = ("metrics", "details", "stack")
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
    rows = getattr(report, table)
    return frame_of(_TABLES[table], rows, report.metrics, lambda: report.to_csv(table))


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

    other_type = None if rows else object
    frame = pandas.DataFrame(
        {
            name: pandas.Series(values, dtype=_TYPES.get(annotation, other_type))
            for name, values, annotation in columns
        }
    )
    frame.attrs["units"] = units
    return frame


def _columns(kind: type, rows: list[Any]) -> Iterator[tuple[str, list[Any], str]]:
    """The name, values and annotation of each field, with those that have parts spread out."""
    for field in dataclasses.fields(kind):
        if field.name in _NO_COLUMN:
            continue
        values = [getattr(row, field.name) for row in rows]
        if field.name in ("grid", "block"):
            for axis, letter in enumerate("xyz"):
                yield f"{field.name}_{letter}", [value[axis] for value in values], "int"
        elif field.name in _NESTED:
            yield from _columns(_NESTED[field.name], values)
        else:
            yield field.name, values, str(field.type)
