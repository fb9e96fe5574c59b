"""A report as one page that needs no network, or as a part of a notebook.

All that can be read as text or a table is made here, and needs no script. The scripts in assets/
add the timeline, the flame graph, sorting and search, and open the views.
"""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterable, Iterator

from .._ffi.errors import Error
from . import html_opening as opening
from .html_cells import button, chip, note, section, switch
from .html_data import Events, cut_tables, data_element, doubt_on_gaps
from .html_index import Index
from .html_source import hottest_lines, listings
from .html_tables import copy_table, idle_table, time_tables
from .html_views import views
from .markup import Markup, tag
from .roofline import roofline_of
from .roofline_svg import roofline_svg
from .text import quantity
from .view import ReportView

_PAGE_ROWS = 2000
_NOTEBOOK_ROWS = 20
_IDLE_ROWS = 10
_LEAST_IDLE_SHARE = 0.005  # of the wall time
_NUMBERED_ADVICE = 9
_PAGE_SCRIPTS = (
    *("common.js", "data.js", "tables.js", "lanes.js", "painter.js", "timeline.js"),
    *("flame.js", "views.js", "search.js", "page.js"),
)
_WITHOUT_SCRIPTS = (
    ".gpuprof :is(nav, .timeline, .flame, .switch){display:none!important}"
    ".gpuprof [data-by]{display:block!important}"
)


def page(report: ReportView, title: str) -> str:
    script = _script(_PAGE_SCRIPTS, "startPage")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = (
        Markup('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{policy}">'),
        tag("title", title),
        tag("style", _asset("report.css"), _asset("page.css")),
        tag("noscript", tag("style", Markup(_WITHOUT_SCRIPTS))),
    )
    index = Index(report, _PAGE_ROWS, has_views=True)
    body = tag("div", *_page_parts(index, title), tag("script", script), class_="gpuprof")
    document = tag("html", tag("head", *head), tag("body", body), lang="en")
    # In ASCII, it survives whatever encoding a redirected stdout has.
    return f"<!DOCTYPE html>\n{document}\n".encode("ascii", "xmlcharrefreplace").decode()


def fragment(report: ReportView) -> str:
    index = Index(report, _NOTEBOOK_ROWS, has_views=False)
    lines = hottest_lines(index)
    parts = (
        tag("style", _asset("report.css")),
        opening.header(report, None),
        *_opening(index),
        lines and section("Hottest lines", lines, beside=note("report.annotate() lists all.")),
        _idle(index),
        _panels(index),
        *(section(f"{by.capitalize()}s", table) for by, table in time_tables(index)),
        opening.footer(report),
        note("report.to_html() adds a timeline, a flame graph, search, and a view of each kernel."),
        tag("script", _script(["tables.js"], "startFragment")),
    )
    return str(tag("div", *parts, class_="gpuprof"))


def _asset(name: str) -> Markup:
    with open(os.path.join(os.path.dirname(__file__), "assets", name), encoding="ascii") as file:
        return Markup(file.read())


def _script(files: Iterable[str], start: str) -> Markup:
    """It leaves no global name, and starts each report once, however many a notebook shows."""
    return Markup(
        f'(() => {{\n"use strict";\n{"".join(map(_asset, files))}'
        'for (const root of document.querySelectorAll(".gpuprof:not([data-ready])")) {\n'
        f'  root.dataset.ready = "";\n  {start}(root);\n}}\n}})();'
    )


def _page_parts(index: Index, title: str) -> Iterator[Markup | None]:
    report = index.report
    events = Events(report)
    search = tag(
        "input", type="search", placeholder="Search kernels, lines, operators", aria_label="Search"
    )
    yield opening.header(report, title)
    yield tag("nav", tag("div"), tag("output"), search if report.kernels or report.idle else None)
    yield from _opening(index)
    yield _timeline(report, events)
    yield _flame_graph(index)
    yield _breakdown(index)
    if source := list(listings(index)):
        yield section("Source", *source, name="source")
    yield _idle(index)
    yield _panels(index)
    yield opening.footer(report)
    yield from views(index)
    yield data_element(index, events)


def _opening(index: Index) -> Iterator[Markup | None]:
    report = index.report
    yield opening.answer(index)
    yield from opening.findings(report)
    yield opening.sample_note(report)
    yield opening.totals(report)
    yield from opening.wall_bars(report)


def _timeline(report: ReportView, events: Events) -> Markup | None:
    notes = [
        f"The report has rows for {events.counts[table]:,} of its {total:,} {table}. "
        "The rest of the page counts all."
        for table, total in cut_tables(report, events).items()
    ]
    if not events.counts["launches"] and not events.counts["transfers"]:
        return section("Timeline", *map(note, notes)) if notes else None
    if report.capture.mode == "exact":
        notes.append(
            "Exact counters hold launches apart, so the work is drawn end to end in its order. "
            "A trace shows when it runs, and the gaps."
        )
    elif doubt := doubt_on_gaps(report, events):
        notes.append(f"{doubt}, so a gap need not be idle time.")
    if any(row.kind == "copy" for row in report.idle):
        notes.append("A large pageable copy is drawn as a copy, though it counts as idle time.")
    controls = tag(
        "div",
        button("Longest gap", data_do="gap") if report.capture.mode != "exact" else None,
        button("\N{MINUS SIGN}", data_do="out", aria_label="Zoom out"),
        button("+", data_do="in", aria_label="Zoom in"),
        button("Show all", data_do="all"),
        class_="actions",
    )
    canvas = tag("canvas", tabindex=0, role="application", aria_label="Timeline")
    usage = (
        "Drag to move, Ctrl and the wheel to zoom, click to select. "
        "Keys: W A S D, the arrows select, F fits, Enter opens."
    )
    status = tag("p", usage, class_="note status", aria_live="polite")
    content = (tag("div", canvas, class_="frame"), status, note(" ".join(notes)))
    return section("Timeline", *content, beside=controls, name="timeline")


def _flame_graph(index: Index) -> Markup | None:
    if not any(part.duration_ns for part in index.parts):
        return None
    origins, totals = index.summary["origins"], index.summary["launch_totals"]
    used = [origins[row["origin_row"]] for row in totals if row.get("origin_row") is not None]
    has_stacks = any(origin["stack"] is not None for origin in used)
    trees = {
        "your code": has_stacks,
        "all frames": has_stacks,
        "modules": any(origin.get("module") for origin in used),
        "ranges": any(row.get("range_row") is not None for row in totals),
    }
    choices = [name for name, is_known in trees.items() if is_known]
    if not choices:
        return None
    usage = note("Widths are kernel time. Click a box to zoom, or a kernel to open it.")
    content = (tag("div", class_="frame"), usage)
    return section("Flame graph", *content, beside=switch("Stack by", choices), name="flame")


def _idle(index: Index) -> Markup | None:
    rows = index.report.idle
    if not rows:
        return None
    least_ns = _LEAST_IDLE_SHARE * (index.report.capture.wall_ns or 0)
    shown = [row for row in rows[:_IDLE_ROWS] if max(row.duration_ns, row.blocked_ns) >= least_ns]
    shown = shown or rows[:1]
    left = quantity(sum(row.duration_ns for row in rows) - sum(r.duration_ns for r in shown), "ns")
    rest = f"{len(shown)} of {len(rows):,} rows. The rest add up to {left}."
    beside = note(rest if len(shown) < len(rows) else None)
    return section("Idle time", idle_table(index, shown), beside=beside)


def _breakdown(index: Index) -> Markup | None:
    tables = dict(time_tables(index))
    if not tables:
        return None
    panes = (
        tag("div", table, data_by=by, hidden="" if place else None)
        for place, (by, table) in enumerate(tables.items())
    )
    return section("Kernels", *panes, beside=switch("Group by", list(tables)), name="breakdown")


def _panels(index: Index) -> Markup | None:
    report = index.report
    copies = section("Copies", copy_table(report)) if report.transfer_totals else None
    panels = (_roofline(report), copies, opening.hints(report))
    return tag("div", *panels, class_="panels") if any(panels) else None


def _roofline(report: ReportView) -> Markup | None:
    try:
        roofline = roofline_of(report)
    except Error:
        return None
    legend = tag("p", *(chip(*pair) for pair in roofline.legend().items()), class_="legend")
    plot = roofline_svg(roofline, [row.kernel for row in report.advice[:_NUMBERED_ADVICE]])
    return section("Roofline", plot, note(roofline.caption), beside=legend, name="plot")
