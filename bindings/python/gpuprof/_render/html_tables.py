"""The sortable tables of idle time, copies, kernels, groups and ranges."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._ffi.rows import Group, Idle, Metric, Origin, Value, Verdict
from .html_cells import (
    bar_cell,
    chip,
    count_cell,
    heading,
    headings,
    metric_name,
    note,
    number_cell,
    percent,
    table,
    text_cell,
    value_cell,
    verdict_chips,
    words,
)
from .html_index import Index
from .markup import Markup, tag
from .roofline import COLORS, GREY
from .view import ReportView

# Warm tones, where kernels have cool ones. A call that blocks has the colour of its idle time.
IDLE_COLORS = {
    "host": "#e5604d",
    "sync": "#d6529c",
    "copy": "#e8a02a",
    "allocation": "#b5763c",
    "module_load": "#a3a02e",
    "launch_bound": "#f08a5d",
    "dependency": "#a98bb5",
}

# The ways of grouping, and the member of an origin that each needs.
_GROUPS = {"line": "location", "op": "op", "module": "module", "shape": "shapes"}
_MOST_GROUPS = 1000


def idle_chip(kind: str) -> Markup:
    return chip(words(kind), IDLE_COLORS.get(kind, GREY))


def idle_table(index: Index, rows: Sequence[Idle], has_lines: bool = True) -> Markup:
    report = index.report
    spread = len(report.device_times) > 1 or len({row.device for row in report.idle}) > 1
    titles = [
        *headings(texts=("line", "kind") if has_lines else ("kind",)),
        *headings(numbers=("GPU",) if spread else ()),
        *headings(numbers=("time", "of wall time")),
        heading("count", title="of blocking calls, or else of gaps"),
        heading("why", is_text=True),
    ]
    body = (
        tag(
            "tr",
            _line_cell(index, row.origin) if has_lines else None,
            text_cell(row.kind, idle_chip(row.kind)),
            count_cell(row.device) if spread else None,
            number_cell(row.duration_ns, "ns"),
            bar_cell(
                percent(row.duration_ns, report.capture.wall_ns), IDLE_COLORS.get(row.kind, GREY)
            ),
            count_cell(row.count),
            text_cell(row.message, style="message"),
        )
        for row in rows
    )
    return table(titles, body)


def copy_table(report: ReportView) -> Markup:
    rows = (
        tag(
            "tr",
            text_cell(words(row.kind)),
            count_cell(row.count),
            number_cell(row.bytes, "byte"),
            number_cell(row.duration_ns, "ns"),
            number_cell(1e9 * row.bytes / row.duration_ns if row.duration_ns else None, "byte/s"),
        )
        for row in report.transfer_totals
    )
    return table(headings(texts=("kind",), numbers=("count", "size", "time", "rate")), rows)


def time_tables(index: Index) -> Iterator[tuple[str, Markup]]:
    """Each way to add up the kernel time that the report has keys for, and its table."""
    report = index.report
    if report.kernels:
        yield "kernel", _cut(_kernel_table(index), index.limit, len(report.kernels))
    if index.has_views:
        origins = index.summary["origins"]
        used = {row.get("origin_row") for row in index.summary["launch_totals"]} - {None}
        for by, member in _GROUPS.items():
            if any(origins[row].get(member) for row in used):
                groups = report.group(by, top=_MOST_GROUPS + 1)
                whole = _group_table(index, by, groups[:_MOST_GROUPS])
                more = f'The longest {_MOST_GROUPS:,}. report.group("{by}") has all.'
                yield by, tag("div", whole, note(more if groups[_MOST_GROUPS:] else None))
    if ranges := sum(1 for row in report.ranges if row.launches):
        yield "range", _cut(_range_table(index), index.limit, ranges)


def _cut(whole: Markup, limit: int, rows: int) -> Markup:
    more = f"The first {limit:,} of {rows:,}. to_pandas() and the CSV have all."
    return tag("div", whole, note(more if rows > limit else None))


def _line_cell(index: Index, origin: Origin) -> Markup:
    return text_cell(origin.location or "", index.line_link(origin))


def other_metrics(report: ReportView) -> list[Metric]:
    """All but the time. The roofs are the same in every row, and the plot has them."""
    return [metric for metric in report.metrics[1:] if not metric.name.startswith("peak_")]


class _Measurements:
    """The columns that the tables of kernels, groups and ranges end with."""

    def __init__(self, report: ReportView, verdicts: Iterable[Verdict] = ()) -> None:
        self._metrics = other_metrics(report)
        self._total_ns = report.total_details["duration_ns"].value
        self._is_judged = any(each.bound != "unknown" or each.faults for each in verdicts)

    def headings(self) -> list[Markup]:
        verdict = headings(texts=("bound by",), numbers=("of roof", "recoverable"))
        return [
            *headings(numbers=("launches", "time", "share")),
            *(verdict if self._is_judged else ()),
            *(
                heading(metric_name(metric), title=f"{metric.name}: {metric.description}")
                for metric in self._metrics
            ),
        ]

    def cells(
        self, launches: int, details: dict[str, Value], verdict: Verdict | None = None
    ) -> list[Markup]:
        time = details["duration_ns"]
        share = bar_cell(percent(time.value, self._total_ns))
        cells = [count_cell(launches), value_cell(time, "ns"), share]
        if verdict and self._is_judged:
            cells += [
                text_cell(verdict.bound, *verdict_chips(verdict), title=verdict.evidence),
                bar_cell(verdict.roof_percent, COLORS.get(verdict.bound, GREY)),
                number_cell(verdict.recoverable_ns, "ns"),
            ]
        return cells + [value_cell(details[each.name], each.unit) for each in self._metrics]


def _kernel_table(index: Index) -> Markup:
    report = index.report
    measurements = _Measurements(report, (kernel.verdict for kernel in report.kernels))
    spread = len({kernel.device for kernel in report.kernels}) > 1
    origins = {row.key: row.origin for row in report.group("kernel") if row.origin.location}
    titles = [heading("kernel", is_text=True)]
    if origins:
        titles.append(heading("line", is_text=True, title="where most of its time comes from"))
    if spread:
        titles.append(heading("GPU"))

    rows = []
    for row, kernel in enumerate(report.kernels[: index.limit]):
        label, name = index.labels[row], index.kernel_link(row)
        if not index.has_views:
            more = (tag("p", kernel.verdict.evidence), tag("code", kernel.demangled_name))
            name = tag("details", tag("summary", label), *more)
        cells = (
            text_cell(label, name),
            _line_cell(index, origins.get(label, Origin())) if origins else None,
            count_cell(kernel.device) if spread else None,
            *measurements.cells(kernel.launches, kernel.details, kernel.verdict),
        )
        rows.append(tag("tr", *cells, data_row=row))
    return table([*titles, *measurements.headings()], rows)


def _group_table(index: Index, by: str, groups: list[Group]) -> Markup:
    measurements = _Measurements(index.report, (group.verdict for group in groups))
    rows = []
    for group in groups:
        key, origin = group.key or "", group.origin
        if by == "line" and key:
            names = (
                text_cell(key, index.line_link(origin, key)),
                text_cell(origin.function or "", style="code"),
            )
        else:
            shown = tag("code", key, class_="name", title=key) if key else "not known"
            names = (text_cell(key, shown), _line_cell(index, origin))
        cells = measurements.cells(group.launches, group.details, group.verdict)
        rows.append(tag("tr", *names, *cells))
    titles = headings(texts=(by, "function" if by == "line" else "line"))
    return table([*titles, *measurements.headings()], rows)


def _range_table(index: Index) -> Markup:
    measurements = _Measurements(index.report)
    rows = []
    for row in [row for row in index.report.ranges if row.launches][: index.limit]:
        parents = tag("span", row.path.removesuffix(row.name), class_="dim")
        name = text_cell(row.path, parents, row.name, style="code path")
        cells = measurements.cells(row.launches, row.details)
        rows.append(tag("tr", name, count_cell(row.calls), *cells))
    titles = [heading("range", is_text=True, title="with its children"), heading("calls")]
    return table([*titles, *measurements.headings()], rows)
