"""What a page says first and last: the advice, findings and totals, and how it was captured."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from .._ffi.rows import Advice
from .html_cells import MARKS, bar, marked, note, percent, section, tiles, words
from .html_index import Index
from .html_tables import IDLE_COLORS
from .markup import Markup, tag
from .roofline import GREY
from .text import count, gpu_names, quantity
from .view import ReportView, analyzed_steps

WORK_COLOR = "#3b82d9"

_OPEN_ADVICE = 5
_TILES = {
    "duration_ns": "kernel time",
    "dram_read_bytes": "read from DRAM",
    "dram_write_bytes": "written to DRAM",
    "flops_per_second": "throughput",
    "dram_utilization": "DRAM utilization",
    "tensor_utilization": "tensor utilization",
    "achieved_occupancy": "occupancy",
}


def header(report: ReportView, title: str | None) -> Markup:
    capture = report.capture
    launches = count(report.accounting.measured, "launch", "launches")
    parts = [
        *gpu_names(report),
        f"{launches} of {count(len(report.kernels), 'kernel')}",
        f"mode {capture.mode}",
    ]
    if capture.mode in ("exact", "sampled"):
        parts += [count(capture.passes, "pass", "passes"), f"{capture.cache} cache"]
    if steps := analyzed_steps(report):
        parts.append(f"totals of {count(steps, 'step')}")
    if capture.rank is not None:
        parts.append(f"rank {capture.rank}")
    return tag("header", tag("h1", title) if title else None, tag("p", " · ".join(parts)))


def answer(index: Index) -> Markup:
    """The opening sentence, and the advice."""
    report = index.report
    rows = report.advice[: index.limit]
    parts = [tag("h2", report.brief()["summary"], class_="lead")]
    if rows:
        parts += [savings_note(report), advice_list(index, rows[:_OPEN_ADVICE])]
    if rest := rows[_OPEN_ADVICE:]:
        more = tag("summary", f"{len(rest):,} more")
        parts.append(tag("details", more, advice_list(index, rest), class_="more"))
    return tag("section", *parts, class_="answer", aria_label="Advice")


def savings_note(report: ReportView) -> Markup:
    scope = "in each step" if analyzed_steps(report) else "in the whole capture"
    return tag("p", f"Time to be saved {scope}", class_="note")


def advice_list(index: Index, rows: Sequence[Advice]) -> Markup:
    greatest = max((row.saves_ns for row in index.report.advice), default=0)
    items = []
    for row in rows:
        share = percent(row.saves_ns, greatest)
        saving = tag("b", quantity(row.saves_ns, "ns"), title="an estimate of the time saved")
        items.append(
            tag(
                "li",
                tag("div", saving, None if share is None else bar(share, "var(--accent)")),
                tag("div", *_advice_links(index, row), class_="where"),
                tag("div", tag("p", row.message), note(row.evidence)),
            )
        )
    return tag("ol", *items, class_="advice")


def _advice_links(index: Index, row: Advice) -> Iterator[Markup]:
    if row.origin.location:
        if row.kernel is None or index.line_view(row.origin):
            yield index.line_link(row.origin)
        else:
            yield index.kernel_link(row.kernel, row.origin.location)
    if row.kernel is not None:
        yield index.kernel_link(row.kernel)
    elif not row.origin.location:
        yield tag("span", words(row.kind), class_="dim")


def findings(report: ReportView) -> Iterator[Markup]:
    for finding in report.findings:
        yield tag(
            "aside",
            tag("p", tag("b", f"{finding.severity}: {finding.cause}"), finding.message),
            *(tag("p", line, class_="dim") for line in finding.evidence.splitlines()),
            *(tag("p", line) for line in finding.fix.splitlines()),
            class_=finding.severity,
        )


def sample_note(report: ReportView) -> Markup | None:
    if not report.accounting.over_kernel_limit:
        return None
    option = "kernel_id" if "kernel_id" in report.settings else "per_kernel_limit"
    text = f"With {option}, shares, totals and the order are of the measured sample."
    if report.capture.mode == "exact" and option != "kernel_id":
        text += " The option extrapolate makes them cover all launches."
    return note(text)


def totals(report: ReportView) -> Markup | None:
    units = {metric.name: metric.unit for metric in report.metrics}
    figures = _wall_time(report) | {
        caption: marked(report.total_details[name], units[name])
        for name, caption in _TILES.items()
        if report.totals.get(name) is not None
    }
    if copied := sum(row.bytes for row in report.transfer_totals if row.kind != "memset"):
        figures["copied"] = quantity(copied, "byte")
    return tiles(figures) if len(figures) > 1 else None


def _wall_time(report: ReportView) -> dict[str, str]:
    """Empty for an exact capture, and for a report of 1.0."""
    wall_ns, busy_ns = report.capture.wall_ns, report.capture.busy_ns
    if not wall_ns or busy_ns is None:
        return {}
    busy = "GPUs busy, on average" if len(report.device_times) > 1 else "GPU busy"
    steps = analyzed_steps(report)
    wall = f"wall time of {count(steps, 'step')}" if steps else "wall time"
    busy += ", as traced" if report.analysis else ""
    return {wall: quantity(wall_ns, "ns"), busy: quantity(100 * busy_ns / wall_ns, "%")}


def wall_bars(report: ReportView) -> Iterator[Markup]:
    """For each device, its wall time as work and as the kinds of idle time."""
    wall_ns = report.capture.wall_ns
    for each in report.device_times if wall_ns else ():
        kinds: Counter[str] = Counter()
        for row in report.idle:
            if row.device == each.device and row.duration_ns:
                kinds[row.kind] += row.duration_ns
        owners = [("work", each.busy_ns, WORK_COLOR)]
        owners += [
            (words(kind), ns, IDLE_COLORS.get(kind, GREY)) for kind, ns in kinds.most_common()
        ]
        pieces = (tag("i", style=f"--hue:{hue};flex-grow:{ns}") for _, ns, hue in owners if ns)
        legend = (
            tag("span", f"{name} ", tag("b", quantity(ns, "ns")), style=f"--hue:{hue}")
            for name, ns, hue in owners
        )
        device = tag("b", f"GPU {each.device}") if len(report.device_times) > 1 else None
        yield tag("div", tag("div", *pieces), tag("p", device, *legend), class_="wall")


def hints(report: ReportView) -> Markup | None:
    items = []
    for hint in report.hints:
        subject = hint.subject or words(hint.kind)
        gain = hint.recoverable_ns
        amount = tag("b", quantity(gain, "ns"), title="time recoverable") if gain else None
        title = tag("div", tag("code", subject, title=subject), amount)
        items.append(tag("li", title, note(hint.message)))
    return section("Hints", tag("ul", *items), name="hints") if items else None


def footer(report: ReportView) -> Markup:
    capture = report.capture
    counts = vars(report.accounting).items()
    launches = ", ".join(f"{number:,} {words(name)}" for name, number in counts if number)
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
    return tag("footer", *map(note, lines))
