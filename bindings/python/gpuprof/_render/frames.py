"""A report's rows as pandas tables."""

from __future__ import annotations

import dataclasses
import importlib
import io
from typing import Any

from .._ffi.rows import Kernel, Launch, Range, Transfer, Verdict
from .text import table_name
from .view import ReportView

_TABLES = {"kernels": Kernel, "launches": Launch, "ranges": Range, "transfers": Transfer}
_SPREAD_OUT = ("metrics", "details")
_TYPES = {"int": "int64", "int | None": "Int64", "float | None": "float64"}


def import_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"This needs {package} ({error}). Run pip install {package}.") from None


def to_pandas(report: ReportView, table: str) -> Any:
    table = table_name(table, _TABLES)
    pandas = import_extra("pandas")
    rows = list(getattr(report, table))
    columns = {}

    def add(name: str, values: list[Any], kind: object) -> None:
        columns[name] = pandas.Series(values, dtype=_TYPES.get(str(kind), None if rows else object))

    fields = {field.name: field.type for field in dataclasses.fields(_TABLES[table])}
    metrics = [metric.name for metric in report.metrics] if "metrics" in fields else []
    for name, kind in fields.items():
        if name in ("grid", "block"):
            for axis, letter in enumerate("xyz"):
                add(f"{name}_{letter}", [getattr(row, name)[axis] for row in rows], "int")
        elif name == "verdict":
            for part in dataclasses.fields(Verdict):
                add(part.name, [getattr(row.verdict, part.name) for row in rows], part.type)
        elif name not in _SPREAD_OUT and name not in metrics:
            add(name, [getattr(row, name) for row in rows], kind)
    for name in metrics:
        add(name, [row.metrics[name] for row in rows], "float | None")
    if metrics:
        text = io.StringIO(report.to_csv(table))
        notes = pandas.read_csv(text, usecols=["notes"], dtype=str, na_filter=False)["notes"]
        add("notes", notes.tolist(), "str")

    frame = pandas.DataFrame(columns)
    frame.attrs["units"] = {row.name: row.unit for row in report.metrics if row.name in metrics}
    return frame
