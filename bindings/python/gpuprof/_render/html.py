"""A report as one page that needs no network, or as a part of a notebook."""

from __future__ import annotations

import base64
import hashlib
import os
import time
from collections.abc import Iterator

from .._ffi.errors import Error
from .html_tables import (
    MARKS,
    chip,
    idle_table,
    kernel_table,
    line_table,
    marked,
    range_table,
    ranked,
    verdict_chips,
)
from .markup import Markup, tag
from .roofline import roofline_of
from .roofline_svg import roofline_svg
from .text import count, gpu_names, labels_of, quantity
from .view import ReportView

_PAGE_ROWS = 2000
_NOTEBOOK_ROWS = 20
_IDLE_ROWS = 10
_FIXES = 5
_LINES_OF_KERNEL = 3
_TILES = {
    "duration_ns": "kernel time",
    "dram_read_bytes": "read from DRAM",
    "dram_write_bytes": "written to DRAM",
    "flops_per_second": "throughput",
    "dram_utilization": "DRAM utilization",
    "tensor_utilization": "tensor utilization",
    "achieved_occupancy": "occupancy",
}
_PAGE_STYLE = (
    ":root{color-scheme:light dark;--paper:#fff;background:var(--paper);color:#1b1f27}"
    "@media(prefers-color-scheme:dark){:root{--paper:#12151b;color:#e3e7ee}}"
    "body{max-width:1360px;margin:0 auto;padding:28px clamp(12px,3vw,32px)}"
)


def page(report: ReportView, title: str) -> str:
    digest = base64.b64encode(hashlib.sha256(_resource("js").encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = Markup(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    )
    document = tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Markup(_PAGE_STYLE))),
        tag("body", _article(report, title, _PAGE_ROWS)),
        lang="en",
    )
    # In ASCII, it survives whatever encoding a redirected stdout has.
    return f"<!DOCTYPE html>\n{document}\n".encode("ascii", "xmlcharrefreplace").decode()


def fragment(report: ReportView) -> str:
    return str(_article(report, None, _NOTEBOOK_ROWS))


def _resource(extension: str) -> Markup:
    with open(f"{os.path.splitext(__file__)[0]}.{extension}", encoding="ascii") as file:
        return Markup(file.read())


def _article(report: ReportView, title: str | None, limit: int) -> Markup:
    labels = labels_of(report)
    parts = (
        tag("style", _resource("css")),
        tag("header", tag("h1", title) if title else None, tag("p", _conditions(report))),
        _tiles(report),
        *_findings(report),
        _sample_note(report),
        *_hottest_lines(report, labels, limit),
        *_idle(report),
        tag("div", *_roofline(report), *_fixes(report, labels), *_hints(report), class_="panels"),
        *_tables(report, labels, limit),
        _footer(report),
        tag("script", _resource("js")),
    )
    return tag("div", *parts, class_="gpuprof")


def _conditions(report: ReportView) -> str:
    capture = report.capture
    launches = count(report.accounting.measured, "launch", "launches")
    parts = [
        *gpu_names(report),
        f"{launches} of {count(len(report.kernels), 'kernel')}",
        f"mode {capture.mode}",
    ]
    if capture.mode in ("exact", "sampled"):
        parts += [count(capture.passes, "pass", "passes"), f"{capture.cache} cache"]
    if capture.rank is not None:
        parts.append(f"rank {capture.rank}")
    return " · ".join(parts)


def _findings(report: ReportView) -> Iterator[Markup]:
    for finding in report.findings:
        yield tag(
            "aside",
            tag("p", tag("b", f"{finding.severity}: {finding.cause}"), finding.message),
            *(tag("p", line, class_="dim") for line in finding.evidence.splitlines()),
            *(tag("p", line) for line in finding.fix.splitlines()),
            class_=finding.severity,
        )


def _sample_note(report: ReportView) -> Markup | None:
    if not report.accounting.over_kernel_limit:
        return None
    option = "kernel_id" if "kernel_id" in report.settings else "per_kernel_limit"
    note = f"With {option}, shares, totals and the order are of the measured sample."
    if report.capture.mode == "exact" and option != "kernel_id":
        note += " The option extrapolate makes them cover all launches."
    return tag("p", note, class_="note")


def _tiles(report: ReportView) -> Markup | None:
    units = {metric.name: metric.unit for metric in report.metrics}
    figures = _wall_time(report) | {
        caption: marked(report.total_details[name], units[name])
        for name, caption in _TILES.items()
        if report.totals.get(name) is not None
    }
    tiles = [tag("div", tag("dt", caption), tag("dd", text)) for caption, text in figures.items()]
    return tag("dl", *tiles) if len(tiles) > 1 else None


def _wall_time(report: ReportView) -> dict[str, str]:
    """Empty for an exact capture, and for a report of 1.0."""
    wall_ns, busy_ns = report.capture.wall_ns, report.capture.busy_ns
    if not wall_ns or busy_ns is None:
        return {}
    busy = "GPUs busy, on average" if len(report.device_times) > 1 else "GPU busy"
    return {"wall time": quantity(wall_ns, "ns"), busy: quantity(100 * busy_ns / wall_ns, "%")}


def _section(title: str, note: str | None, table: Markup) -> Markup:
    heading = (tag("h2", title), tag("p", note, class_="note") if note else None)
    return tag("section", tag("div", *heading, class_="heading"), table)


def _hottest_lines(report: ReportView, labels: list[str], limit: int) -> Iterator[Markup]:
    lines = [
        (label, line)
        for label, kernel in zip(labels, report.kernels)
        for line in kernel.source[:_LINES_OF_KERNEL]
        if line.file and line.samples
    ]
    if lines:
        note = "report.annotate() and gpuprof report --source give the whole listing."
        yield _section("Hottest lines", note, line_table(lines[:limit]))


def _idle(report: ReportView) -> Iterator[Markup]:
    note = None
    if rest := report.idle[_IDLE_ROWS:]:
        left = quantity(sum(row.duration_ns for row in rest), "ns")
        note = f"The longest {_IDLE_ROWS} of {len(report.idle):,}. The rest add up to {left}."
    if report.idle:
        yield _section("Idle time", note, idle_table(report, _IDLE_ROWS))


def _roofline(report: ReportView) -> Iterator[Markup]:
    try:
        roofline = roofline_of(report)
    except Error:
        return
    legend = tag("p", *(chip(*pair) for pair in roofline.legend().items()), class_="legend")
    caption = tag("p", roofline.caption, class_="note")
    heading = tag("div", tag("h2", "Roofline"), legend, class_="heading")
    yield tag("section", heading, roofline_svg(roofline, _to_fix(report)), caption, class_="plot")


def _advice(title: str, gain: float | None, *text: str) -> Markup:
    amount = tag("b", quantity(gain, "ns"), title="time recoverable") if gain else None
    return tag("li", tag("div", tag("code", title, title=title), amount), tag("p", *text))


def _to_fix(report: ReportView) -> list[int]:
    return [row for row in ranked(report)[:_FIXES] if report.kernels[row].verdict.recoverable_ns]


def _fixes(report: ReportView, labels: list[str]) -> Iterator[Markup]:
    items = []
    for row in _to_fix(report):
        verdict = report.kernels[row].verdict
        text = (*verdict_chips(verdict), verdict.evidence)
        items.append(_advice(labels[row], verdict.recoverable_ns, *text))
    if items:
        heading = (tag("h2", "Fix first"), tag("p", "time recoverable", class_="note"))
        yield tag("section", tag("div", *heading, class_="heading"), tag("ol", *items))


def _hints(report: ReportView) -> Iterator[Markup]:
    items = [
        _advice(hint.subject or hint.kind.replace("_", " "), hint.recoverable_ns, hint.message)
        for hint in report.hints
    ]
    if items:
        yield tag("section", tag("h2", "Hints"), tag("ul", *items))


def _tables(report: ReportView, labels: list[str], limit: int) -> Iterator[Markup]:
    ranges = [row for row in report.ranges if row.launches]
    tables = (
        ("Kernels", len(report.kernels), kernel_table(report, labels, limit)),
        ("Ranges", len(ranges), range_table(report, ranges[:limit])),
    )
    for title, rows, table in tables:
        more = f"The first {limit:,} of {rows:,}. to_pandas() and the CSV have all."
        if rows:
            yield _section(title, more if rows > limit else None, table)


def _footer(report: ReportView) -> Markup:
    capture = report.capture
    counts = vars(report.accounting).items()
    launches = ", ".join(
        f"{number:,} {name.replace('_', ' ')}" for name, number in counts if number
    )
    options = ", ".join(f"{name}={value!r}" for name, value in report.settings.items())
    began = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(capture.start_unix_ns // 10**9))
    values = (value for kernel in report.kernels for value in kernel.details.values())
    lines = (
        MARKS if any(set("~*+?") & set(marked(value, "")) for value in values) else "",
        "" if "flops_per_second" in report.totals else 'metrics="roofline" adds a roofline.',
        launches and f"Launches: {launches}.",
        options and f"Options: {options}.",
        f"Captured on {capture.host} at {began}, in {quantity(capture.duration_ns, 'ns')}, with "
        f"gpuprof {capture.library_version}, driver {capture.driver_version or 'unknown'} and "
        f"CUPTI {capture.cupti_version or 'unknown'}.",
    )
    return tag("footer", *(tag("p", line, class_="note") for line in lines if line))
