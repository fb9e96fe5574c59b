"""One of the two reports, as the times by line, operator and kind that a comparison needs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, Optional

from .._ffi.rows import Group, Origin
from .._render.text import bound_name, quantity
from .._report.groups import Query
from .._report.report import Report
from .lines import Line, Place

# The place of a row, and its kind where a line can have several rows.
LineKey = tuple[Optional[Place], str]


@dataclass
class Tally:
    """One row of one report, over the whole capture."""

    key: str | None
    origin: Origin
    what: str = ""
    duration_ns: float | None = 0
    count: float = 0
    bound: str = ""
    bytes: int = 0
    pageable: bool = False

    def add(self, duration_ns: float, count: float, size: int = 0, pageable: bool = False) -> None:
        self.duration_ns = (self.duration_ns or 0) + duration_ns
        self.count += count
        self.bytes += size
        self.pageable |= pageable

    def describe(self, steps: float) -> str:
        """What is worth saying about it, where that differs between the reports."""
        if self.bytes:
            return quantity(self.bytes / steps, "byte") + " pageable" * self.pageable
        return self.bound and f"bound by {self.bound}"


class Side:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.lines: dict[Place, Line] = {}
        self.launches: Counter[Hashable] = Counter()  # of each kernel, grid and block
        self._labels: dict[Place | None, str | None] = {}

        groups, self.why_no_lines = self._groups("line")
        self.by_line: dict[LineKey, Tally] = {}
        for group in groups:
            place = self._place(group.origin) if group.key else None
            self._labels[place] = group.key
            self.by_line[place, ""] = _tally(group, group.origin.op or "")
            if place:
                self.lines[place].main_op = group.origin.op or ""
        summary = report.to_dict()
        self._note_launches(summary)
        self.by_op = {group.key: _tally(group) for group in self._groups("op")[0]}
        self.by_range = {
            (row.path, row.name): Tally(row.path, Origin(), "", row.duration_ns, row.launches)
            for row in report.ranges
            if row.launches
        }
        self.idle = self._idle()
        self.copies = self._copies(summary["transfer_sums"])

    @property
    def devices(self) -> int:
        return len(self.report.device_times) or 1

    @property
    def traced_ns(self) -> float | None:
        """The wall time without the profiler's pauses. The cost of each launch stays in it."""
        wall_ns = self.report.wall_ns
        return None if wall_ns is None else wall_ns - self.idle_ns(["profiler"])

    def idle_ns(self, kinds: Collection[str]) -> float:
        """Of several devices the mean, as the busy time is."""
        return sum(row.duration_ns for row in self.report.idle if row.kind in kinds) / self.devices

    def _groups(self, by: str) -> tuple[list[Group], str]:
        with self.report._groups(Query(by)) as groups:
            return groups.rows(), groups.note()

    def _place(self, origin: Origin) -> Place | None:
        place = place_of(origin.file, origin.line, origin.location)
        if place and place not in self.lines:
            self.lines[place] = Line(place, origin.function or "")
        return place

    def _note_launches(self, summary: dict[str, Any]) -> None:
        """A group names only its longest operator, and pairing lines takes all that they ran."""
        for total in summary["launch_totals"]:
            kernel = summary["kernels"][total["kernel_row"]]
            launch = (kernel["mangled_name"], *total["grid"], *total["block"])
            self.launches[launch] += total["launches"]
            row = total.get("origin_row")
            origin = {} if row is None else summary["origins"][row]
            place = place_of(origin.get("file"), origin.get("line"), origin.get("location"))
            if place and (line := self.lines.get(place)):
                line.launches.add(launch)
                line.kernels.add(kernel["name"])
                line.ops.update(filter(None, [origin.get("op")]))

    def _tally_at(self, tallies: dict[LineKey, Tally], origin: Origin, kind: str) -> Tally:
        place = self._place(origin)
        if (place, kind) not in tallies:
            tallies[place, kind] = Tally(self._labels.get(place, origin.location), origin, kind)
        return tallies[place, kind]

    def _idle(self) -> dict[LineKey, Tally]:
        tallies: dict[LineKey, Tally] = {}
        devices = self.devices
        for row in self.report.idle:
            if row.kind != "profiler":
                tally = self._tally_at(tallies, row.origin, row.kind)
                tally.add(row.duration_ns / devices, row.count / devices)
        return tallies

    def _copies(self, sums: list[dict[str, Any]]) -> dict[LineKey, Tally]:
        tallies: dict[LineKey, Tally] = {}
        for row in sums:
            origin = self.report._origins.fill({"origin": row.get("origin_row")})["origin"]
            tally = self._tally_at(tallies, origin, row["kind"])
            tally.add(row["duration_ns"], row["count"], row["bytes"], bool(row.get("pageable")))
        for place, kind in tallies:
            if place:
                self.lines[place].copies.add(kind)
        return tallies


def place_of(file: str | None, line: int | None, location: str | None) -> Place | None:
    if file and line:
        return Place(file, line)
    return Place(location, 0) if location else None


def _tally(group: Group, what: str = "") -> Tally:
    bound = "" if group.verdict.bound == "unknown" else bound_name(group.verdict.bound)
    return Tally(group.key, group.origin, what, group.duration_ns, group.launches, bound)
