"""What the scripts draw the timeline and the flame graph from. assets/data.js unpacks it.

An *event* is a launch, a copy or a call. What events have in common, such as their kernel, stream
and origin, is a *kind*, and is stored once. That leaves four columns of numbers to deflate.
"""

from __future__ import annotations

import base64
import json
import math
import operator
import re
import zlib
from array import array
from collections.abc import Iterable
from itertools import chain
from typing import Any

from .._ffi.rows import Origin, Track
from .html_cells import metric_name
from .html_index import Index
from .html_tables import IDLE_COLORS
from .markup import Markup, tag
from .text import quantity, visible
from .view import ReportView

# The columns of each CSV that make a kind.
_PLACE = ("range_row", "origin_row")
_KINDS = {
    "launches": (
        *("kernel_row", "device", "stream", "graph", "registers", "shared_bytes", *_PLACE),
        *(f"{name}_{axis}" for name in ("grid", "block") for axis in "xyz"),
    ),
    "transfers": ("kind", "device", "stream", "pageable", *_PLACE),
    "calls": ("name", "kind", "thread", *_PLACE),
}
_QUOTED = re.compile('"[^"]*"')
_TRACKS_OF_DEVICE = 4


class Events:
    def __init__(self, report: ReportView) -> None:
        self.kinds: dict[str, dict[str, Any]] = {}
        self.counts: dict[str, int] = {}
        self.columns = {name: array("d") for name in ("kind", "start", "duration", "bytes")}
        for table, keys in _KINDS.items():
            self._add(table, keys, report.to_csv(table))

    def _add(self, table: str, keys: tuple[str, ...], csv: str) -> None:
        # Only text is ever quoted, and none of that is needed here. The rest splits at its commas.
        lines = (_QUOTED.sub("", line[0]) for line in re.finditer(".+", csv))
        names = next(lines).split(",")
        key_of = operator.itemgetter(*map(names.index, keys))
        start_at, duration_at = names.index("start_ns"), names.index("duration_ns")
        bytes_at = names.index("bytes") if table == "transfers" else None

        numbers: dict[tuple[str, ...], int] = {}
        add_kind, add_start, add_duration, add_bytes = (c.append for c in self.columns.values())
        for line in lines:
            cells = line.split(",")
            add_kind(numbers.setdefault(key_of(cells), len(numbers)))
            add_start(float(cells[start_at]))
            add_duration(float(cells[duration_at] or math.nan))
            add_bytes(0 if bytes_at is None else float(cells[bytes_at]))
        self.counts[table] = len(self.columns["kind"]) - sum(self.counts.values())
        self.kinds[table] = {"keys": keys, "rows": list(numbers), "events": self.counts[table]}


def data_element(index: Index, events: Events) -> Markup:
    """It holds base64 alone, so no text of a report can end the element."""
    report = index.report
    summary = {
        **_names(index),
        "tables": events.kinds,
        "totals": [
            [row.get(key) for key in ("kernel_row", *_PLACE, "launches")]
            + [row["metrics"]["duration_ns"]]
            for row in index.summary["launch_totals"]
        ],
        "tracks": [_track(report, track) for track in _chosen_tracks(report)],
        "idleColors": IDLE_COLORS,
        "isEndToEnd": report.capture.mode == "exact",
        "hasAllWork": not doubt_on_gaps(report, events),
        "cut": cut_tables(report, events),
        "span": report.capture.wall_ns if _is_whole_capture(report) else None,
    }
    starts = events.columns["start"]
    steps = array("d", map(operator.sub, starts, chain([0], starts)))
    columns = {name: _packed(each) for name, each in {**events.columns, "start": steps}.items()}
    text = json.dumps(summary, separators=(",", ":"), allow_nan=False)
    payload = json.dumps({"summary": _deflated(text.encode()), "columns": columns})
    return tag("script", Markup(payload), type="application/json", class_="data")


def doubt_on_gaps(report: ReportView, events: Events) -> str | None:
    """Why a gap between the report's work may hold other work."""
    counts, wall_ns = report.accounting, report.capture.wall_ns
    if counts.measured + counts.failed + counts.rejected_by_device < counts.seen:
        return "Some launches were left out or lost"
    starts = events.columns["start"][: events.counts["launches"]]
    if wall_ns and starts and max(starts) - min(starts) > wall_ns:
        return "The capture paused between its windows"
    return None


def cut_tables(report: ReportView, events: Events) -> dict[str, int]:
    """Those that lack rows, each with the number that it would have."""
    totals = {
        "launches": sum(kernel.launches for kernel in report.kernels),
        "transfers": sum(row.count for row in report.transfer_totals),
    }
    return {table: total for table, total in totals.items() if events.counts[table] < total}


def _is_whole_capture(report: ReportView) -> bool:
    return report.capture.wall_ns == report.capture.duration_ns


def _texts(row: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    known = {key: row[key] for key in keys if row.get(key) is not None}
    return {key: visible(each) if isinstance(each, str) else each for key, each in known.items()}


def _names(index: Index) -> dict[str, list[dict[str, Any]]]:
    summary = index.summary
    origins = []
    for row in summary["origins"]:
        view = index.line_view(Origin(row.get("location"), row.get("file"), row.get("line")))
        keys = ("location", "file", "line", "op", "backward", "module", "shapes", "stack", "view")
        origins.append(_texts({**row, "view": view}, keys))
    kernels = [
        {
            "label": visible(label),
            "name": visible(kernel.demangled_name),
            "view": f"kernel-{row}" if row in index.kernels else None,
        }
        for row, (label, kernel) in enumerate(zip(index.labels, index.report.kernels))
    ]
    return {
        "kernels": kernels,
        "origins": origins,
        "frames": [
            _texts(row, ("file", "line", "function", "caller")) for row in summary["frames"]
        ],
        "ranges": [_texts(row, ("name", "path", "parent")) for row in summary["ranges"]],
    }


def _chosen_tracks(report: ReportView) -> list[Track]:
    """Those in percent are preferred, since their scale needs no reading."""
    chosen: dict[int, list[Track]] = {}
    for track in sorted(report.tracks, key=lambda each: each.unit != "%"):
        if any(point.value is not None for point in track.points):
            chosen.setdefault(track.device, []).append(track)
    return [track for tracks in chosen.values() for track in tracks[:_TRACKS_OF_DEVICE]]


def _track(report: ReportView, track: Track) -> dict[str, Any]:
    """Its levels are in percent of its top."""
    values = [
        each if each is not None and math.isfinite(each) else None for _, each in track.points
    ]
    top = 100 if track.unit == "%" else max(each or 0 for each in values) or 1
    names = (metric_name(metric) for metric in report.metrics if metric.name == track.name)
    return {
        "name": visible(next(names, track.name)),
        "device": track.device,
        "top": None if track.unit == "%" else quantity(top, track.unit),
        "times": [point.time_ns for point in track.points],
        "levels": [None if each is None else round(100 * (each / top), 1) for each in values],
    }


def _packed(numbers: array[float]) -> str:
    """The first bytes of all numbers, then the second, and so on: most such planes are alike."""
    data = numbers.tobytes()
    return _deflated(b"".join(data[plane::8] for plane in range(8)))


def _deflated(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 4)).decode()
