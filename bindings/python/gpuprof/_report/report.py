"""Reports, live or loaded: a view of the C object that makes rows when they are asked for."""

from __future__ import annotations

import ctypes
import json
import os
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal

from .._ffi import abi
from .._ffi.errors import CaptureWarning, Error, refusal
from .._ffi.library import encode, lib, read, read_all, read_text
from .._ffi.rows import (
    Accounting,
    Advice,
    Analysis,
    Call,
    Capture,
    Device,
    DeviceTime,
    Finding,
    Group,
    Hint,
    Idle,
    Kernel,
    Launch,
    Metric,
    PcSampling,
    Point,
    Range,
    Track,
    Transfer,
    TransferTotal,
    Value,
)
from .._ffi.wheels import offer_wheels
from .._options import option_table
from .._render import frames, html, roofline
from .._render.text import table_name, visible
from .brief import brief_of
from .files import plain_file
from .groups import Groups, Query
from .handle import Handle, parse_report
from .lazy_rows import LazyRows
from .origins import Origins
from .source import read_lines
from .values import read_details, read_measurements, read_verdict

CSV_FORMATS = {
    "kernels": abi.GPUPROF_FORMAT_KERNEL_CSV,
    "launches": abi.GPUPROF_FORMAT_LAUNCH_CSV,
    "ranges": abi.GPUPROF_FORMAT_RANGE_CSV,
    "transfers": abi.GPUPROF_FORMAT_TRANSFER_CSV,
    "idle": abi.GPUPROF_FORMAT_IDLE_CSV,
    "calls": abi.GPUPROF_FORMAT_CALL_CSV,
    "source": abi.GPUPROF_FORMAT_SOURCE_CSV,
    "instructions": abi.GPUPROF_FORMAT_INSTRUCTION_CSV,
}
_Table = Literal[
    "kernels", "launches", "ranges", "transfers", "idle", "calls", "source", "instructions"
]


class Report:
    """What a capture measured. Get one from ``Profiler.report`` or ``load``.

    It never changes, outlives its profiler, and can be pickled. ``str()`` gives the table, or for
    an analysis the advice.
    """

    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._handle = Handle(handle)
        self._origins = Origins(self._handle)

    @cached_property
    def advice(self) -> list[Advice]:
        """What to change, by the wall time that it would save. Empty for a healthy program."""
        rows = read_all(abi.gpuprof_advice, "gpuprof_report_advice", self._handle)
        return [Advice(**self._origins.fill(row)) for row in rows]

    @cached_property
    def analysis(self) -> Analysis | None:
        """The steps behind the report of an analysis. None for any other."""
        try:
            return Analysis(**read(abi.gpuprof_analysis, lib.gpuprof_report_analysis, self._handle))
        except Error:
            return None

    @cached_property
    def kernels(self) -> list[Kernel]:
        """A row per mangled name and device, longest total duration first."""
        rows = read_all(abi.gpuprof_kernel, "gpuprof_report_kernel", self._handle)
        lines = read_lines(self._handle, self._origins)
        return [
            Kernel(
                **row,
                verdict=read_verdict(lib.gpuprof_report_kernel_verdict, self._handle, index),
                **self._measurements(lib.gpuprof_report_kernel_metric, index),
                source=lines.get(index, []),
            )
            for index, row in enumerate(rows)
        ]

    @property
    def launches(self) -> Sequence[Launch]:
        """A row per selected launch, in launch order. Each is made when it is read."""
        return _Launches(self)

    @cached_property
    def ranges(self) -> list[Range]:
        """The tree of ranges, depth first. Totals include children."""
        rows = read_all(abi.gpuprof_range, "gpuprof_report_range", self._handle)
        return [
            Range(**row, **self._measurements(lib.gpuprof_report_range_metric, index))
            for index, row in enumerate(rows)
        ]

    @cached_property
    def transfers(self) -> list[Transfer]:
        """Copies and memsets, in the order they were issued."""
        rows = read_all(abi.gpuprof_transfer, "gpuprof_report_transfer", self._handle)
        for row in rows:
            row["pageable"] = None if row["pageable"] is None else bool(row["pageable"])
        return [Transfer(**self._issued(row)) for row in rows]

    @property
    def wall_ns(self) -> int | None:
        """The capture's time, or the part that the skips and launch_count leave. Not if exact."""
        return self.capture.wall_ns

    @property
    def busy_ns(self) -> int | None:
        """How much of that the device ran work, selected or not. Of several devices, the mean."""
        return self.capture.busy_ns

    @cached_property
    def device_times(self) -> list[DeviceTime]:
        """The busy time of each device that ran work."""
        rows = read_all(abi.gpuprof_device_time, "gpuprof_report_device_time", self._handle)
        return [DeviceTime(**row) for row in rows]

    @cached_property
    def idle(self) -> list[Idle]:
        """The rest of each device's wall time, by its reason and its line. Longest first."""
        rows = read_all(abi.gpuprof_idle, "gpuprof_report_idle", self._handle)
        return [Idle(**self._origins.fill(row)) for row in rows]

    @cached_property
    def calls(self) -> list[Call]:
        """The calls that held the host up, in the order they began."""
        rows = read_all(abi.gpuprof_call, "gpuprof_report_call", self._handle)
        return [Call(**self._origins.fill(row)) for row in rows]

    @cached_property
    def transfer_totals(self) -> list[TransferTotal]:
        """The copies and memsets of each kind that occurred, added up."""
        rows = read_all(abi.gpuprof_transfer_total, "gpuprof_report_transfer_total", self._handle)
        return [TransferTotal(**row) for row in rows]

    @cached_property
    def findings(self) -> list[Finding]:
        """Why anything is missing, most severe first."""
        rows = read_all(abi.gpuprof_finding, "gpuprof_report_finding", self._handle)
        return [Finding(**row) for row in rows]

    @cached_property
    def hints(self) -> list[Hint]:
        """What the timeline and the launch shapes show, most time recoverable first."""
        rows = read_all(abi.gpuprof_hint, "gpuprof_report_hint", self._handle)
        return [Hint(**row) for row in rows]

    @cached_property
    def tracks(self) -> list[Track]:
        """The course of each metric over a sampled capture."""
        rows = read_all(abi.gpuprof_track, "gpuprof_report_track", self._handle)
        for index, row in enumerate(rows):
            row["points"] = [self._point(index, each) for each in range(row["points"])]
        return [Track(**row) for row in rows]

    @cached_property
    def pc_sampling(self) -> list[PcSampling]:
        """In source mode: where the samples of each device went."""
        rows = read_all(abi.gpuprof_pc_sampling, "gpuprof_report_pc_sampling", self._handle)
        return [PcSampling(**row) for row in rows]

    @cached_property
    def accounting(self) -> Accounting:
        """Where every kernel launch went."""
        fields = read(abi.gpuprof_accounting, lib.gpuprof_report_accounting, self._handle)
        return Accounting(**fields)

    @cached_property
    def devices(self) -> list[Device]:
        """The devices that the process could see, by ordinal."""
        rows = read_all(abi.gpuprof_device, "gpuprof_report_device", self._handle)
        return [Device(**row) for row in rows]

    @cached_property
    def capture(self) -> Capture:
        """How and where the capture ran."""
        return Capture(**read(abi.gpuprof_capture, lib.gpuprof_report_capture, self._handle))

    @cached_property
    def settings(self) -> dict[str, str | list[str]]:
        """The options that were set, fit for ``profile(**report.settings)``."""
        values: dict[str, list[str]] = {}
        for row in read_all(abi.gpuprof_setting, "gpuprof_report_setting", self._handle):
            values.setdefault(row["name"], []).append(row["value"])
        patterns = {
            name for name, row in option_table().items() if row.type == abi.GPUPROF_OPTION_PATTERNS
        }
        return {
            name: items if name in patterns or len(items) > 1 else items[0]
            for name, items in values.items()
        }

    @cached_property
    def metrics(self) -> list[Metric]:
        """The metrics that every row has, with their units."""
        rows = read_all(abi.gpuprof_metric, "gpuprof_report_metric", self._handle)
        return [Metric(**row) for row in rows]

    @property
    def totals(self) -> dict[str, float | None]:
        """Each metric over all selected launches."""
        return {name: detail.value for name, detail in self.total_details.items()}

    @cached_property
    def total_details(self) -> dict[str, Value]:
        """The totals, each with its quality."""
        return read_details(self.metrics, lib.gpuprof_report_total_metric, self._handle)

    @property
    def wall_rates(self) -> dict[str, float | None]:
        """Bytes or operations for each second of ``wall_ns``, by the metric that counts them.

        None for the other metrics, and for all if the report has no wall time.
        """
        details = read_details(self.metrics, lib.gpuprof_report_wall_rate, self._handle)
        return {name: detail.value for name, detail in details.items()}

    def group(
        self, by: str, *, sort: str | None = None, range: str | None = None, top: int | None = None
    ) -> list[Group]:
        """All launches added up by "line", "op", "module", "shape", "kernel" or "range".

        The longest come first, unless ``sort`` is "launches", "recoverable", "name" or a metric.
        ``range`` keeps the launches inside the ranges of that path or name, and ``top`` the first
        so many groups. A CaptureWarning says why, if the report has no such keys.
        """
        with self._groups(Query(by, sort, range, top)) as groups:
            _warn(groups.note())
            return groups.rows()

    def annotate(self, kernels: str = "*") -> str:
        """In source mode: the source of the kernels that match, with their samples and SASS.

        ``kernels`` is a name, a glob, or "regex:" and an expression, as for the option.
        """
        offer_wheels()
        return read_text(lib.gpuprof_report_annotate, self._handle, encode(kernels)).rstrip("\n")

    def brief(self) -> dict[str, Any]:
        """The advice, findings and longest kernels, as plain data of at most 8 kB."""
        return brief_of(self._handle)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves JSON that ``load`` and Perfetto open, or the kernels if the path ends in .csv."""
        lib.gpuprof_report_save(self._handle, encode(os.path.expanduser(path)))

    def to_csv(
        self,
        rows: _Table = "kernels",
        *,
        by: str | None = None,
        sort: str | None = None,
        range: str | None = None,
        top: int | None = None,
    ) -> str:
        """One of the tables as CSV, or with any argument of ``group`` the groups."""
        query = Query(by, sort, range, top)
        table = _choose_table(rows, query)
        if not query.asks_for_groups():
            return self._format(CSV_FORMATS[table])
        with self._groups(query) as groups:
            _warn(groups.note())
            return groups.csv()

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain data: all but the rows per launch (docs/report-format.md)."""
        summary: dict[str, Any] = json.loads(self._format(abi.GPUPROF_FORMAT_SUMMARY))
        return summary

    def to_pandas(
        self,
        rows: _Table = "kernels",
        *,
        by: str | None = None,
        sort: str | None = None,
        range: str | None = None,
        top: int | None = None,
    ) -> Any:
        """What ``to_csv`` gives, as a DataFrame with a column for each metric. Missing is NaN."""
        query = Query(by, sort, range, top)
        table = _choose_table(rows, query)
        if not query.asks_for_groups():
            return frames.table_frame(self, table)
        with self._groups(query) as groups:
            _warn(groups.note())
            return frames.frame_of(Group, groups.rows(), self.metrics, groups.csv)

    def to_html(self, title: str = "GPU profile") -> str:
        """One page that needs no network, with the findings, the roofline and sortable tables."""
        return html.page(self, title)

    def plot_roofline(self, ax: Any = None) -> Any:
        """Draws a capture of metrics="roofline" on matplotlib axes, or new ones, and gives them."""
        return roofline.plot_roofline(self, ax)

    def _repr_html_(self) -> str:
        return html.fragment(self)

    def __str__(self) -> str:
        shown = abi.GPUPROF_FORMAT_ADVICE if self.analysis else abi.GPUPROF_FORMAT_TABLE
        return self._format(shown).rstrip("\n")

    def __repr__(self) -> str:
        return visible(
            f"<gpuprof.Report mode={self.capture.mode} measured={self.accounting.measured} "
            f"findings={[finding.cause for finding in self.findings]}>"
        )

    def __reduce__(self) -> tuple[Callable[[bytes], Report], tuple[bytes]]:
        return parse, (self._handle.to_json(),)

    def _format(self, format: int) -> str:
        return read_text(lib.gpuprof_report_format, self._handle, format)

    def _groups(self, query: Query) -> Groups:
        return Groups(self._handle, self.metrics, self._origins, query)

    def _measurements(self, function: Callable[..., None], index: int) -> dict[str, Any]:
        return read_measurements(self.metrics, function, self._handle, index)

    def _point(self, track: int, index: int) -> Point:
        fields = read(abi.gpuprof_point, lib.gpuprof_report_track_point, self._handle, track, index)
        return Point(**fields)

    def _issued(self, row: dict[str, Any]) -> dict[str, Any]:
        return {**self._origins.fill(row), "thread": row["thread"] or None}

    def _launch(self, index: int) -> Launch:
        row = self._issued(read(abi.gpuprof_launch, lib.gpuprof_report_launch, self._handle, index))
        return Launch(**row, **self._measurements(lib.gpuprof_report_launch_metric, index))


class _Launches(LazyRows[Launch]):
    """Its pickles hold the report, as those of 1.0 do."""

    def __init__(self, report: Report) -> None:
        self.__setstate__({"_report": report})

    def __getstate__(self) -> dict[str, Report]:
        return {"_report": self._report}

    def __setstate__(self, state: dict[str, Report]) -> None:
        self._report = state["_report"]
        count = lib.gpuprof_report_launch_count(self._report._handle)
        super().__init__(self._report._launch, range(count), ("launch", "launches"))


def _choose_table(rows: str, query: Query) -> str:
    table = table_name(rows, CSV_FORMATS)
    if table != "kernels" and query.asks_for_groups():
        raise refusal(f"by, sort, range and top give groups, not the table {table}. Leave one out.")
    return table


def _warn(note: str) -> None:
    """Names the line that called the method that calls this."""
    if note:
        warnings.warn(note, CaptureWarning, stacklevel=3)


def parse(data: bytes) -> Report:
    return Report(parse_report(data))


def load(path: str | os.PathLike[str]) -> Report:
    """Reads a saved report, gzipped or not. It needs no GPU."""
    handle = ctypes.c_void_p()
    with plain_file(os.fsdecode(os.path.expanduser(path))) as file:
        lib.gpuprof_report_load(encode(file), handle)
    return Report(handle)
