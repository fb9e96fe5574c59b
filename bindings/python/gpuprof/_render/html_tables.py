"""The sortable tables of idle time, source lines, kernels and ranges."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence

from .._ffi.rows import Metric, Origin, Range, SourceLine, Value, Verdict
from .markup import Markup, tag
from .roofline import COLORS, GREY
from .text import bound_name, quantity
from .view import ReportView

MARKS = "~ estimated, * inflated by the profiler, + incomplete, ? in doubt. Point at one for why."

_CAPITALS = {"dram", "l1", "l2", "sm", "ipc", "fp8", "fp16", "fp32", "fp64", "bf16", "tf32"}


def ranked(report: ReportView) -> list[int]:
    """The kernels' rows, most time recoverable first, and then longest first."""
    gains = [kernel.verdict.recoverable_ns for kernel in report.kernels]
    return sorted(range(len(gains)), key=lambda row: (gains[row] is None, -(gains[row] or 0)))


def chip(name: str, color: str) -> Markup:
    return tag("span", name, class_="chip", style=f"--hue:{color}")


def verdict_chips(verdict: Verdict) -> list[Markup]:
    bound = verdict.bound
    faults = (tag("span", name.replace("_", " "), class_="fault") for name in verdict.faults)
    return [chip(bound_name(bound), COLORS.get(bound, GREY)), *faults]


def marked(value: Value, unit: str) -> str:
    if value.value is None:
        return quantity(None, unit)
    before = "~" * (value.quality == "estimated")
    after = "+" if value.incomplete else "?" if value.reason else ""
    return before + quantity(value.value, unit) + "*" * (value.quality == "inflated") + after


def _explained(value: Value, unit: str) -> str | None:
    parts = (
        value.quality != "exact" and value.quality,
        value.incomplete and "leaves out some launches",
        value.reason and value.reason.replace("_", " "),
        value.error_bound is not None and f"within {quantity(value.error_bound, unit)}",
        value.spread is not None and f"spread {quantity(value.spread, unit)}",
    )
    return ", ".join(part for part in parts if isinstance(part, str)) or None


def _number(value: float | None, unit: str) -> Markup:
    return tag("td", quantity(value, unit), data_key="" if value is None else value)


def _count(value: int) -> Markup:
    return tag("td", f"{value:,}", data_key=value)


def _bar(percent: float | None, color: str = GREY) -> Markup:
    if percent is None:
        return _number(None, "%")
    bar = tag("i", style=f"--hue:{color};--fill:{min(percent, 100):.0f}%")
    return tag("td", quantity(percent, "%"), bar, data_key=percent)


def _value(value: Value, unit: str) -> Markup:
    key = "" if value.value is None else value.value
    return tag("td", marked(value, unit), data_key=key, title=_explained(value, unit))


def _metrics(report: ReportView) -> list[Metric]:
    """The roofs are the same in every row, and the plot has them."""
    return [metric for metric in report.metrics[1:] if not metric.name.startswith("peak_")]


def _measurements(report: ReportView, details: dict[str, Value]) -> list[Markup]:
    time, total = details["duration_ns"], report.total_details["duration_ns"].value
    share = 100 * time.value / total if time.value is not None and total else None
    others = (_value(details[metric.name], metric.unit) for metric in _metrics(report))
    return [_value(time, "ns"), _bar(share), *others]


def _heading(text: str, is_text: bool = False, title: str | None = None) -> Markup:
    button = tag("button", text, type="button")
    return tag("th", button, scope="col", class_="text" if is_text else None, title=title)


def _table(headings: Sequence[Markup], rows: Iterable[Markup]) -> Markup:
    table = tag("table", tag("thead", tag("tr", *headings)), tag("tbody", *rows))
    return tag("div", table, class_="scroll", tabindex=0)


def _metric_table(report: ReportView, headings: Sequence[Markup], rows: Iterable[Markup]) -> Markup:
    headings = [*headings, *map(_heading, ("launches", "time", "share"))]
    for metric in _metrics(report):
        words = [word.upper() if word in _CAPITALS else word for word in metric.name.split("_")]
        if words[2:] and words[-1] == "bytes":
            words.pop()  # each cell has the unit
        text = metric.name if metric.kind == "perfworks" else " ".join(words)
        headings.append(_heading(text, title=f"{metric.name}: {metric.description}"))
    return _table(headings, rows)


def _line(origin: Origin) -> Markup:
    location = origin.location or ""
    place = origin.file and f"{origin.file}:{origin.line}"
    title = ", ".join(filter(None, (place, origin.function, origin.op, origin.module))) or None
    return tag(
        "td", location or quantity(None, ""), class_="text name", data_key=location, title=title
    )


def line_table(lines: Iterable[tuple[str, SourceLine]]) -> Markup:
    """Each line comes with the label of its kernel."""
    headings = [
        _heading("kernel", is_text=True),
        _heading("line", is_text=True),
        _heading("of its samples"),
        _heading("stall", is_text=True),
        _heading("text", is_text=True),
    ]
    rows = []
    for label, line in lines:
        place = f"{os.path.basename(line.file or '')}:{line.line}"
        stall, text = next(iter(line.stalls), ""), (line.text or "").strip()
        cells = (
            tag("td", label, class_="text name", data_key=label, title=label),
            tag("td", place, class_="text name", data_key=place, title=line.file),
            _bar(None if line.share is None else 100 * line.share),
            tag("td", stall, class_="text", data_key=stall),
            tag("td", tag("code", text), class_="text message", data_key=text),
        )
        rows.append(tag("tr", *cells))
    return _table(headings, rows)


def idle_table(report: ReportView, limit: int) -> Markup:
    wall_ns = report.capture.wall_ns
    spread = len({row.device for row in report.idle}) > 1
    headings = [
        _heading("line", is_text=True),
        _heading("kind", is_text=True),
        *([_heading("GPU")] if spread else []),
        _heading("time"),
        _heading("of wall time"),
        _heading("count", title="of blocking calls, or else of gaps"),
        _heading("why", is_text=True),
    ]
    rows = [
        tag(
            "tr",
            _line(row.origin),
            tag("td", row.kind.replace("_", " "), class_="text", data_key=row.kind),
            _count(row.device) if spread else None,
            _number(row.duration_ns, "ns"),
            _bar(100 * row.duration_ns / wall_ns if wall_ns else None),
            _count(row.count),
            tag("td", row.message, class_="text message", data_key=row.message),
        )
        for row in report.idle[:limit]
    ]
    return _table(headings, rows)


def kernel_table(report: ReportView, labels: list[str], limit: int) -> Markup:
    judged = any(
        kernel.verdict.bound != "unknown" or kernel.verdict.faults for kernel in report.kernels
    )
    spread = len({kernel.device for kernel in report.kernels}) > 1
    origins = {row.key: row.origin for row in report.group("kernel") if row.origin.location}
    headings = [_heading("kernel", is_text=True)]
    if origins:
        headings.append(_heading("line", is_text=True, title="where most of its time comes from"))
    if judged:
        headings += [
            _heading("bound by", is_text=True),
            _heading("of roof"),
            _heading("recoverable"),
        ]
    if spread:
        headings.append(_heading("GPU"))

    rows = []
    for index in ranked(report)[:limit]:
        kernel = report.kernels[index]
        verdict = kernel.verdict
        more = (tag("p", verdict.evidence), tag("code", kernel.demangled_name))
        name = tag("details", tag("summary", labels[index]), *more)
        cells = [tag("td", name, class_="text name", data_key=labels[index])]
        if origins:
            cells.append(_line(origins.get(labels[index], Origin())))
        if judged:
            cells += [
                tag("td", *verdict_chips(verdict), class_="text", data_key=verdict.bound),
                _bar(verdict.roof_percent, COLORS.get(verdict.bound, GREY)),
                _number(verdict.recoverable_ns, "ns"),
            ]
        if spread:
            cells.append(_count(kernel.device))
        cells += [_count(kernel.launches), *_measurements(report, kernel.details)]
        rows.append(tag("tr", *cells, data_row=index))
    return _metric_table(report, headings, rows)


def range_table(report: ReportView, ranges: Sequence[Range]) -> Markup:
    rows = []
    for row in ranges:
        parents = tag("span", row.path.removesuffix(row.name), class_="dim")
        name = tag("td", parents, row.name, class_="text name path", data_key=row.path)
        counts = (_count(row.calls), _count(row.launches))
        rows.append(tag("tr", name, *counts, *_measurements(report, row.details)))
    return _metric_table(report, [_heading("range", is_text=True), _heading("calls")], rows)
