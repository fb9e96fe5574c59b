"""A report's launches and metrics under Nsight Compute's names, for its pages."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from .._report.report import Report
from ._ncu_sections import SECTIONS, TRACE, TWINS

_NAMED = "Command line profiler metrics"
_OURS = "gpuprof"

_GRID = ("grid_x", "grid_y", "grid_z")
_BLOCK = ("block_x", "block_y", "block_z")

# What every launch has: the unit, and the columns whose product it is.
_SHAPE = {
    "launch__block_size": ("", _BLOCK),
    "launch__grid_size": ("", _GRID),
    "launch__registers_per_thread": ("register/thread", ("registers",)),
    "launch__thread_count": ("thread", _GRID + _BLOCK),
}


class Figure(NamedTuple):
    """A metric in its place on a page."""

    section: str
    label: str
    name: str
    unit: str


class Launch(NamedTuple):
    """All text is as the library's CSV has it, so a terminal or a spreadsheet leaves it alone."""

    pid: int
    host: str
    kernel: dict[str, str]  # its row in the table of kernels
    ranges: tuple[str, ...]  # outermost first
    thread: str
    stream: str
    block: str
    grid: str
    device: str
    capability: str
    values: dict[str, float | None]
    is_exact: bool


def _columns(report: Report) -> dict[str, tuple[str, tuple[str, ...]]]:
    """For each name that has values: its unit, and its columns in the library's CSV."""
    units = {metric.name: metric.unit for metric in report.metrics}
    columns = {name: (units[ours], (ours,)) for name, ours in TWINS.items() if ours in units}
    for name, unit in units.items():
        is_clock = unit == "cycle/s"
        columns[name] = ("hz" if is_clock else unit, (name,))
    return {**_SHAPE, **columns}


def figures_of(report: Report, named: Collection[str]) -> list[Figure]:
    """The rows of the details page. ``named`` has the words of --metrics."""
    units = {name: unit for name, (unit, _) in _columns(report).items()}
    metrics = [metric.name for metric in report.metrics]
    asked = "".join(report.settings.get("metrics", TRACE)).split(",")
    if TRACE not in asked and not any(_is_set(word, metrics) for word in asked):
        return [Figure(_NAMED, name, name, units[name]) for name in sorted({*metrics} - {TRACE})]
    figures = [
        Figure(section.title, label, name, units[name])
        for section in SECTIONS.values()
        for label, name in section.rows.items()
        if name in units
    ]
    labelled = {figure.name for figure in figures}
    theirs = {ours: name for name, ours in TWINS.items()}
    for name in sorted(metrics):
        if name in named or ("__" in name and name not in labelled):
            figures.append(Figure(_NAMED, name, name, units[name]))
        elif theirs.get(name, name) not in labelled:
            twin = theirs.get(name, name)
            place = (_NAMED, twin) if twin in named else (_OURS, name)
            figures.append(Figure(*place, twin, units[name]))
    return sorted(figures, key=lambda row: (row.section == _OURS, row.section == _NAMED))


def _is_set(word: str, metrics: list[str]) -> bool:
    """Whether it is what a section became, so that the page has sections too."""
    return word not in metrics and any(word == section.metrics for section in SECTIONS.values())


def launches_of(report: Report) -> Iterator[Launch]:
    columns = _columns(report)
    kernels = list(_rows(report.to_csv("kernels")))
    stacks: dict[str, tuple[str, ...]] = {"": ()}
    for index, row in enumerate(_rows(report.to_csv("ranges"))):
        stacks[str(index)] = (*stacks[row["parent"]], row["name"])
    capabilities = {
        str(device.ordinal): f"{device.compute_major}.{device.compute_minor}"
        for device in report.devices
    }
    host = report.capture.host if re.fullmatch(r"\w[\w.-]*", report.capture.host) else ""
    for row in _rows(report.to_csv("launches")):
        yield Launch(
            pid=report.capture.pid,
            host=host,
            kernel=kernels[int(row["kernel_row"])],
            ranges=stacks[row["range_row"]],
            thread=row["thread"],
            stream=row["stream"],
            block=f"({', '.join(row[axis] for axis in _BLOCK)})",
            grid=f"({', '.join(row[axis] for axis in _GRID)})",
            device=row["device"],
            capability=capabilities.get(row["device"], ""),
            values={name: _product(row, keys) for name, (_, keys) in columns.items()},
            is_exact=":estimated" not in row["notes"] and ":inflated" not in row["notes"],
        )


def _rows(text: str) -> Iterator[dict[str, str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return csv.DictReader(io.StringIO(text))


def _product(row: dict[str, str], keys: tuple[str, ...]) -> float | None:
    cells = [row[key] for key in keys]
    return math.prod(map(float, cells)) if all(cells) else None
