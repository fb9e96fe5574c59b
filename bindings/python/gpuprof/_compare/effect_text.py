"""What a change did, as text: the sentence, and then the rows that changed most."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from typing import NamedTuple

from .._render.text import count, cut, quantity, table, visible
from .effect import Change, Effect

_SHOWN = 8  # rows of a section
_LEAST_SHARE = 0.005  # of the GPU time, or for copies of the wall time
_LEAST_IDLE_SHARE = 0.02  # of the wall time
_ALONE = 4  # times those, for the sum of small changes to be a table by itself
_WIDTH = 100
_KEY_WIDTH = 44


class _Section(NamedTuple):
    title: str
    rows: list[Change]
    unknown: str  # in place of a key
    counted: str
    least_ns: float
    has_kinds: bool = False
    adds_up: bool = True  # a range includes its children


def effect_lines(effect: Effect) -> list[str]:
    lines = [effect.message]
    cells: list[tuple[str, ...]] = []
    earlier: list[tuple[str, ...]] = []
    for section in _sections(effect):
        rows = _rows(section)
        figures = [row[1:] for row in rows]
        # Where each line has an operator of its own, the lines have said it all.
        if rows and not (section.rows is effect.ops and figures == earlier):
            heading = (section.title, "base", "new", "change", section.counted, "")
            cells += [("",) * len(heading), heading, *rows]
        earlier = figures or earlier
    lines += table(cells, "<>>>><") if cells else []
    for paragraphs in (_advice(effect), effect.notes):
        lines += [""] if paragraphs else []
        for text in paragraphs:
            lines += textwrap.wrap(
                visible(text), _WIDTH, subsequent_indent="  ", break_on_hyphens=False
            )
    return lines


def _advice(effect: Effect) -> list[str]:
    gone = [f"{row.kind} at {row.origin}" for row in effect.advice_gone[:_SHOWN]]
    paragraphs = [f"Advice that is gone: {', '.join(gone)}."] if gone else []
    if effect.advice_left:
        first = effect.advice_left[0]
        saving = quantity(first.saves_ns, "ns")
        paragraphs.append(f"Next, to save about {saving} at {first.origin}: {first.message}")
    elif gone:
        paragraphs[0] += " None is left."
    return paragraphs


def _sections(effect: Effect) -> list[_Section]:
    wall, gpu = effect.wall or effect.gpu, effect.gpu
    of_gpu, of_wall = _LEAST_SHARE * _longer(gpu), _LEAST_SHARE * _longer(wall)
    of_idle = _LEAST_IDLE_SHARE * _longer(wall)
    # If an analysis finds the GPU busy throughout, its rows of idle time come from tracing.
    waits = ((wall.base_ns or 0) - (gpu.base_ns or 0), (wall.new_ns or 0) - (gpu.new_ns or 0))
    idle = effect.idle if max(waits) >= of_idle else []
    # Kernels and ranges stand in for what the reports lack.
    ranges = [] if effect.lines else effect.ranges
    kernels = [] if effect.ops else effect.kernels
    return [
        _Section("kernels by line", effect.lines, "(unknown)", "launches", of_gpu),
        _Section("kernels by range", ranges, "", "launches", of_gpu, adds_up=False),
        _Section("kernels by operator", effect.ops, "(no operator)", "launches", of_gpu),
        _Section("kernel", kernels, "", "launches", of_gpu),
        _Section("idle time", idle, "", "", of_idle, has_kinds=True),
        _Section("copies", effect.transfers, "", "count", of_wall, has_kinds=True),
    ]


def _longer(change: Change) -> float:
    return max(change.base_ns or 0, change.new_ns or 0)


def _rows(section: _Section) -> list[tuple[str, ...]]:
    """The greatest changes, and then the sum of the others, since many small ones can add up."""
    shown: list[tuple[str, ...]] = []
    others: dict[str, list[Change]] = defaultdict(list)
    for row in section.rows:
        if row.is_noise or row.saved_ns is None:
            continue
        if len(shown) < _SHOWN and abs(row.saved_ns) >= section.least_ns:
            shown.append(_cells(section, _label(section, row), [row], row.note))
        elif section.adds_up:
            others[row.what if section.has_kinds else ""].append(row)
    least_ns = section.least_ns * (1 if shown else _ALONE)
    for kind, rows in others.items():
        if abs(sum(row.saved_ns or 0 for row in rows)) >= least_ns:
            label = f"{count(len(rows), 'smaller change')}  {cut(kind, _KEY_WIDTH)}"
            shown.append(_cells(section, label.rstrip(), rows, ""))
    return shown


def _label(section: _Section, row: Change) -> str:
    parts = (row.key or section.unknown, row.what)
    return "  ".join(cut(part, _KEY_WIDTH) for part in parts if part)


def _cells(section: _Section, label: str, rows: list[Change], note: str) -> tuple[str, ...]:
    base, new = sum(row.base_ns or 0 for row in rows), sum(row.new_ns or 0 for row in rows)
    change = ("+" if new > base else "-") + quantity(abs(new - base), "ns")
    before = _number(sum(row.base_count for row in rows))
    after = _number(sum(row.new_count for row in rows))
    counts = after if before == after else f"{before} to {after}"
    times = (quantity(base, "ns"), quantity(new, "ns"), change)
    return (f"  {label}", *times, counts if section.counted else "", cut(note, _WIDTH))


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
