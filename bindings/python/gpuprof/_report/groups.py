"""The answer to a query for groups: a view of the C object, for as long as a ``with`` lasts."""

from __future__ import annotations

import ctypes
import operator
from typing import Any, NamedTuple

from .._ffi import abi
from .._ffi.errors import refusal
from .._ffi.library import decode, encode, lib, read, read_text
from .._ffi.rows import Group, Metric
from .origins import Origins
from .values import read_measurements, read_verdict

_MOST_ROWS = 2**64 - 1


class Query(NamedTuple):
    """The arguments of Report.group. None is the default of each."""

    by: str | None = None
    sort: str | None = None
    range: str | None = None
    top: int | None = None

    def asks_for_groups(self) -> bool:
        return any(value is not None for value in self)


def _word(name: str, value: object) -> bytes | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise refusal(f"{name} must be a string, but is {value!r}.")
    return encode(value)


def _top(value: Any) -> int:
    if value is None:
        return 0
    if isinstance(value, bool) or not hasattr(value, "__index__") or operator.index(value) < 1:
        raise refusal(f"top must be a whole number of 1 or more, but is {value!r}.")
    return min(operator.index(value), _MOST_ROWS)


class Groups:
    """The report of ``report_handle`` must outlive it."""

    def __init__(
        self, report_handle: ctypes.c_void_p, metrics: list[Metric], origins: Origins, query: Query
    ) -> None:
        self._metrics = metrics
        self._origins = origins
        self._handle = ctypes.c_void_p()
        words = {name: _word(name, getattr(query, name)) for name in ("by", "sort", "range")}
        size = ctypes.sizeof(abi.gpuprof_group_query)
        struct = abi.gpuprof_group_query(size, top=_top(query.top), **words)
        lib.gpuprof_report_group(report_handle, struct, self._handle)

    def __enter__(self) -> Groups:
        return self

    def __exit__(self, *error: object) -> None:
        lib.gpuprof_groups_free(self._handle)
        self._handle = ctypes.c_void_p()

    def note(self) -> str:
        """Why the report lacks what was asked for; empty if it does not."""
        return decode(lib.gpuprof_groups_note(self._handle))

    def rows(self) -> list[Group]:
        return [self._row(index) for index in range(lib.gpuprof_groups_count(self._handle))]

    def table(self) -> str:
        return read_text(lib.gpuprof_groups_format, self._handle, abi.GPUPROF_FORMAT_TABLE)

    def csv(self) -> str:
        return read_text(lib.gpuprof_groups_format, self._handle, abi.GPUPROF_FORMAT_GROUP_CSV)

    def _row(self, index: int) -> Group:
        fields = read(abi.gpuprof_group, lib.gpuprof_groups_row, self._handle, index)
        fields["key"] = fields["key"] or None
        return Group(
            **self._origins.fill(fields),
            verdict=read_verdict(lib.gpuprof_groups_verdict, self._handle, index),
            **read_measurements(self._metrics, lib.gpuprof_groups_metric, self._handle, index),
        )
