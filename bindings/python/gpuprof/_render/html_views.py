"""The views of one kernel and of one line, as templates that open beside the page."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from .._ffi.rows import Advice, Idle, Kernel, Origin
from .html_cells import (
    bar,
    bar_cell,
    button,
    count_cell,
    explained,
    fault_chips,
    headings,
    marked,
    metric_name,
    note,
    number_cell,
    percent,
    table,
    text_cell,
    tiles,
    verdict_chips,
    words,
)
from .html_index import Index, Part, Place, Sum, place_of, sum_of, sums
from .html_opening import WORK_COLOR, advice_list, savings_note
from .html_tables import idle_table, other_metrics
from .markup import Markup, tag
from .text import quantity

_ROWS = 12
_STALLS = 6
_FRAMES = 64


def views(index: Index) -> Iterator[Markup]:
    report = index.report
    of_kernel, of_line = defaultdict(list), defaultdict(list)
    origins = {place_of(row.origin): row.origin for row in report.advice}
    for part in index.parts:
        of_kernel[part.kernel].append(part)
        of_line[place_of(part.origin)].append(part)
        origins[place_of(part.origin)] = part.origin
    idle = defaultdict(list)
    for row in report.idle:
        idle[place_of(row.origin)].append(row)
        origins[place_of(row.origin)] = row.origin

    for number in sorted(index.kernels):
        content = _kernel_view(index, number, of_kernel[number])
        yield tag("template", *content, data_view=f"kernel-{number}")
    for place, number in index.lines.items():
        content = _line_view(index, place, origins[place], of_line[place], idle[place])
        yield tag("template", *content, data_view=f"line-{number}")


def _part(title: str, *content: Markup | None) -> Markup | None:
    return tag("section", tag("h3", title), *content) if any(content) else None


def _advice(index: Index, rows: Sequence[Advice]) -> Markup | None:
    return _part("Advice", savings_note(index.report), advice_list(index, rows)) if rows else None


def _sums_table(titles: Sequence[str], rows: Sequence[tuple[list[Markup], Sum]]) -> Markup | None:
    """Each row begins with its cells for ``titles``."""
    total_ns = sum(each.duration_ns or 0 for _, each in rows)
    body = [
        tag(
            "tr",
            *cells,
            count_cell(each.launches),
            number_cell(each.duration_ns, "ns"),
            bar_cell(percent(each.duration_ns, total_ns)),
        )
        for cells, each in rows[:_ROWS]
    ]
    whole = table(headings(texts=titles, numbers=("launches", "time", "share")), body)
    more = note(f"The longest {_ROWS} of {len(rows):,}." if rows[_ROWS:] else None)
    return tag("div", whole, more) if rows else None


def _kernel_view(index: Index, row: int, parts: list[Part]) -> Iterator[Markup | None]:
    report = index.report
    kernel = report.kernels[row]
    verdict = kernel.verdict
    chips = fault_chips(verdict.faults) if verdict.bound == "unknown" else verdict_chips(verdict)
    yield tag("h2", index.labels[row])
    yield tag("p", *chips, verdict.evidence)
    yield tiles(_kernel_figures(index, kernel))
    yield _advice(index, [each for each in report.advice if each.kernel == row])
    yield _part("Metrics", _metrics(index, kernel))
    yield _part("Why its warps stall", _stalls(kernel))
    yield tag("section", data_source_of=row)  # the scripts fill these two
    yield tag("section", data_launches_of=row)
    yield _part("Launched by", _callers(index, parts))
    yield _part("Launch shapes", _shapes(parts))
    yield _part("Full name", tag("code", kernel.demangled_name, class_="whole"))


def _kernel_figures(index: Index, kernel: Kernel) -> dict[str, str]:
    time, verdict = kernel.details["duration_ns"], kernel.verdict
    figures = {
        "time": marked(time, "ns"),
        "of kernel time": quantity(percent(time.value, index.report.totals["duration_ns"]), "%"),
        "launches": f"{kernel.launches:,}",
    }
    if time.value is not None and kernel.launches and not time.incomplete:
        figures["mean"] = quantity(time.value / kernel.launches, "ns")
    if verdict.roof_percent is not None:
        figures["of roof"] = quantity(verdict.roof_percent, "%")
    if verdict.recoverable_ns is not None:
        figures["recoverable"] = quantity(verdict.recoverable_ns, "ns")
    if len(index.report.devices) > 1:
        figures["GPU"] = str(kernel.device)
    return figures


def _meter(name: str, text: str, share: float | None, **titles: str | None) -> Markup:
    gauge = None if share is None else bar(share, WORK_COLOR)
    caption = tag("dt", name, title=titles.get("meaning"))
    return tag("div", caption, tag("dd", text, gauge, title=titles.get("quality")))


def _metrics(index: Index, kernel: Kernel) -> Markup | None:
    """The percentages come first, as bars."""
    meters = []
    for metric in sorted(other_metrics(index.report), key=lambda each: each.unit != "%"):
        value, unit = kernel.details[metric.name], metric.unit
        share = value.value if unit == "%" else None
        titles = {"meaning": metric.description, "quality": explained(value, unit)}
        meters.append(_meter(metric_name(metric), marked(value, unit), share, **titles))
    return tag("dl", *meters, class_="meters") if meters else None


def _stalls(kernel: Kernel) -> Markup | None:
    stalls: Counter[str] = Counter()
    for line in kernel.source:
        stalls.update(line.stalls)
    total = sum(stalls.values())
    shares = {name: percent(samples, total) for name, samples in stalls.most_common(_STALLS)}
    meters = [_meter(words(name), quantity(share, "%"), share) for name, share in shares.items()]
    return tag("dl", *meters, class_="meters") if meters else None


def _callers(index: Index, parts: list[Part]) -> Markup | None:
    origins = {(place_of(part.origin), part.origin.op): part.origin for part in parts}
    if not any(any(key) for key in origins):
        return None
    rows = []
    for key, each in sums(parts, lambda part: (place_of(part.origin), part.origin.op)).items():
        origin = origins[key]
        line = text_cell(origin.location or "", index.line_link(origin))
        rows.append(([line, text_cell(origin.op or "", style="code")], each))
    return _sums_table(("line", "op"), rows)


def _shapes(parts: list[Part]) -> Markup | None:
    def spelt(sizes: tuple[int, ...]) -> str:
        while sizes[1:] and sizes[-1] == 1:
            sizes = sizes[:-1]
        return " \N{MULTIPLICATION SIGN} ".join(map(str, sizes)) if any(sizes) else ""

    shapes = sums(parts, lambda part: part.shape)
    rows = [([text_cell(spelt(sizes)) for sizes in shape], each) for shape, each in shapes.items()]
    return _sums_table(("grid", "block"), rows)


def _line_view(
    index: Index, place: Place, origin: Origin, parts: list[Part], idle: list[Idle]
) -> Iterator[Markup | None]:
    where = (origin.file, origin.function and f"in {origin.function}")
    yield tag("h2", origin.location)
    yield tag("p", " ".join(filter(None, where)), class_="dim")
    if figures := _line_figures(index, parts, idle):
        yield tiles(figures)
    yield tag("p", button("Find it on the page", data_find=origin.location), class_="actions")
    yield _advice(index, [row for row in index.report.advice if place_of(row.origin) == place])
    yield _part("Idle time", idle_table(index, idle[:_ROWS], has_lines=False) if idle else None)
    kernels = [
        ([text_cell(index.labels[row], index.kernel_link(row)), text_cell(op, style="code")], each)
        for (row, op), each in sums(parts, lambda part: (part.kernel, part.origin.op or "")).items()
    ]
    yield _part("Kernels", _sums_table(("kernel", "op"), kernels))
    yield _part("A stack through it, innermost first", _stack(index, place))


def _line_figures(index: Index, parts: list[Part], idle: list[Idle]) -> Mapping[str, str]:
    figures = {}
    if parts:
        launches, duration_ns = sum_of(parts)
        share = percent(duration_ns, index.report.totals["duration_ns"])
        figures["kernel time"] = quantity(duration_ns, "ns")
        figures["of all kernel time"] = quantity(share, "%")
        figures["launches"] = f"{launches:,}"
    times: Counter[int] = Counter()
    for row in idle:
        times[row.device] += row.duration_ns
    for device, idle_ns in sorted(times.items()):
        figures[f"GPU {device} idle"] = quantity(idle_ns, "ns")
    return figures


def _stack(index: Index, place: Place) -> Markup | None:
    items = [
        tag(
            "li",
            tag("code", frame.function or "unknown"),
            frame.file and tag("span", f"{os.path.basename(frame.file)}:{frame.line}"),
            title=frame.file,
            class_="own" if (frame.file, frame.line) == place else None,
        )
        for frame in index.stack(place, _FRAMES)
    ]
    return tag("ol", *items, class_="stack") if items else None
