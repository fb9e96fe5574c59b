"""What the parts of one page share: labels, the sums of launches, and links to views."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from .._ffi.rows import Frame, Origin
from .html_cells import button
from .markup import Markup, tag
from .text import labels_of, quantity
from .view import ReportView

Key = TypeVar("Key", bound=Hashable)
Place = tuple[str, int]  # a file and a line, or else a function and 0

_LINES_WITH_VIEWS = 500
_ORIGIN_FIELDS = ("location", "file", "line", "function", "op", "backward", "module")


class Part(NamedTuple):
    """A row of launch_totals. Together they count all launches, whatever max_launches kept."""

    kernel: int
    origin: Origin
    shape: tuple[tuple[int, ...], tuple[int, ...]]  # the grid and the block
    launches: int
    duration_ns: float | None


class Sum(NamedTuple):
    launches: int
    duration_ns: float | None


def place_of(origin: Origin) -> Place | None:
    if not origin.location:
        return None
    return origin.file or origin.location, origin.line or 0


def sums(parts: Iterable[Part], key: Callable[[Part], Key]) -> dict[Key, Sum]:
    """Longest first."""
    members = defaultdict(list)
    for part in parts:
        members[key(part)].append(part)
    added = {name: sum_of(each) for name, each in members.items()}
    return dict(sorted(added.items(), key=lambda item: -(item[1].duration_ns or 0)))


def sum_of(parts: list[Part]) -> Sum:
    times = [part.duration_ns for part in parts if part.duration_ns is not None]
    return Sum(sum(part.launches for part in parts), sum(times) if times else None)


class Index:
    """``limit`` is for the rows of a table. Without ``has_views``, links are plain text."""

    def __init__(self, report: ReportView, limit: int, has_views: bool) -> None:
        self.report = report
        self.limit = limit
        self.has_views = has_views
        self.labels = labels_of(report)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.report.to_dict()

    @cached_property
    def parts(self) -> list[Part]:
        origins = dict(enumerate(map(self._origin, self.summary["origins"])))
        return [
            Part(
                row["kernel_row"],
                origins.get(row.get("origin_row")) or Origin(),
                (tuple(row["grid"]), tuple(row["block"])),
                row["launches"],
                row["metrics"]["duration_ns"],
            )
            for row in self.summary["launch_totals"]
        ]

    @cached_property
    def kernels(self) -> set[int]:
        """The rows of the kernels that have a view."""
        if not self.has_views:
            return set()
        advised = {row.kernel for row in self.report.advice if row.kernel is not None}
        return {*range(min(self.limit, len(self.labels))), *advised}

    @cached_property
    def lines(self) -> dict[Place, int]:
        """The lines that have a view, each with the number of that."""
        if not self.has_views:
            return {}
        idle = [place_of(row.origin) for row in self.report.idle[:_LINES_WITH_VIEWS]]
        launching = list(sums(self.parts, lambda part: place_of(part.origin)))
        # Advice on a line inside a kernel leads to the view of that kernel.
        advised = [place_of(row.origin) for row in self.report.advice if row.kernel is None]
        places = dict.fromkeys((*advised, *idle, *launching[:_LINES_WITH_VIEWS]))
        return {place: number for number, place in enumerate(filter(None, places))}

    def kernel_link(self, row: int, text: str | None = None) -> Markup:
        label = self.labels[row]
        if row not in self.kernels:
            return tag("code", text or label, class_="name", title=label)
        return button(text or label, class_="name link", title=label, data_open=f"kernel-{row}")

    def line_view(self, origin: Origin) -> str | None:
        place = place_of(origin)
        return f"line-{self.lines[place]}" if place and place in self.lines else None

    def line_link(self, origin: Origin, text: str | None = None) -> Markup:
        text = text or origin.location or quantity(None, "")
        place = origin.file and f"{origin.file}:{origin.line}"
        title = ", ".join(filter(None, (place, origin.function, origin.op, origin.module))) or None
        if view := self.line_view(origin):
            return button(text, class_="name link", title=title, data_open=view)
        return tag("code", text, class_="name", title=title)

    def _origin(self, row: dict[str, Any]) -> Origin:
        return Origin(**{name: row.get(name) for name in _ORIGIN_FIELDS})

    @cached_property
    def stacks(self) -> dict[Place | None, int | None]:
        """For each line, the innermost frame of the stack through it that has most kernel time."""
        times: dict[int, float] = defaultdict(float)
        for row in self.summary["launch_totals"]:
            if row.get("origin_row") is not None:
                times[row["origin_row"]] += row["metrics"]["duration_ns"] or 0
        rows = sorted(enumerate(self.summary["origins"]), key=lambda each: times[each[0]])
        return {place_of(self._origin(row)): row["stack"] for _, row in rows}

    def stack(self, place: Place, most: int) -> list[Frame]:
        """Innermost first."""
        frames: list[Frame] = []
        number = self.stacks.get(place)
        while number is not None and len(frames) < most:
            row = self.summary["frames"][number]
            frames.append(Frame(row.get("file"), row.get("line"), row.get("function")))
            number = row["caller"]
        return frames
