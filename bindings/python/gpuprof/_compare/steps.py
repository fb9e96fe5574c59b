"""How many steps each of two reports covers, so that they can be compared step for step."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Sequence
from numbers import Real
from typing import NamedTuple, Union

from .._ffi.errors import refusal
from .._options import normalized
from .._render.view import analyzed_steps
from .._report.report import Report
from .side import Side

GivenSteps = Union[str, Sequence[float], None]

_MOST_STEPS = 1e15
_CUTTING_OPTIONS = {"delay", "duration", "launch_skip", "launch_skip_before_match", "launch_count"}
_SHARE_IN_RANGE = 0.9  # of all launches, for a range to be the step

# The launches tell the ratio of the steps if enough kinds of them agree on it.
_FEWEST_KINDS = 3
_AGREEING_SHARE = 0.75
_TOLERANCE = 0.05  # a window by the clock cuts through a step


class Steps(NamedTuple):
    base: float
    new: float
    source: str | None  # see Effect.steps_from
    note: str = ""


def parse_steps(steps: GivenSteps) -> Steps | None:
    if steps is None:
        return None
    try:
        items = map(float, steps.replace(",", " ").split()) if isinstance(steps, str) else steps
        counts = [float(each) if isinstance(each, Real) else math.nan for each in items]
    except (TypeError, ValueError, OverflowError):
        counts = []
    if len(counts) != 2 or not all(1 <= each <= _MOST_STEPS for each in counts):
        raise refusal(
            "step_counts takes how many steps the base and the new report cover, such as 10,20, "
            f"but got {steps!r}."
        )
    return Steps(counts[0], counts[1], "given")


def count_steps(a: Side, b: Side) -> Steps:
    if analyzed_steps(a.report) and analyzed_steps(b.report):
        return Steps(analyzed_steps(a.report), analyzed_steps(b.report), "analysis")
    base, new = _recorded(a.report), _recorded(b.report)
    if base and new:
        return Steps(base, new, "options")
    return _by_range(a.report, b.report) or _by_launches(a, b) or _unknown(a.report, b.report)


def _recorded(report: Report) -> int | None:
    settings = report.settings
    is_measure = report.total_details["duration_ns"].spread is not None
    if is_measure or normalized("replay", settings.get("replay", "")) == "steps":
        return 1
    is_cut = _CUTTING_OPTIONS & settings.keys() or "window" in {x.cause for x in report.findings}
    text = normalized("steps", settings.get("steps", "")) or ""
    if is_cut or not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", text):
        return None
    spans = [item.split("-") for item in text.split(",")]
    total = end = 0
    for first, last in sorted((int(span[0]), int(span[-1])) for span in spans):
        total += max(0, last + 1 - max(first, end))
        end = max(end, last + 1)
    return total


def _by_range(a: Report, b: Report) -> Steps | None:
    base, new = (
        {
            row.name: row.calls
            for row in report.ranges
            if row.parent is None and row.launches >= _SHARE_IN_RANGE * report.accounting.measured
        }
        for report in (a, b)
    )
    for name in base.keys() & new.keys():
        if min(base[name], new[name]) > 0 and max(base[name], new[name]) > 1:
            note = (
                f'A step is a call of the range "{name}": {base[name]:,} before, {new[name]:,} now.'
            )
            return Steps(base[name], new[name], "range", note)
    return None


def _by_launches(a: Side, b: Side) -> Steps | None:
    """Only a kernel with the same grid counts: doing a loop's work in one launch changes that."""
    ratios = [b.launches[key] / n for key, n in a.launches.items() if n and b.launches[key]]
    if len(ratios) < _FEWEST_KINDS:
        return None
    ratio = statistics.median_low(ratios)
    agreeing = sum(abs(each / ratio - 1) <= _TOLERANCE for each in ratios)
    if agreeing < _AGREEING_SHARE * len(ratios):
        return None
    if ratio == 1:
        return Steps(1, 1, None)
    note = (
        f"The new report ran most kernels {ratio:.3g} times as often, so it is taken to cover "
        f"{ratio:.3g} times the steps, and its times are divided by that. If that is the change "
        "itself, give --step-counts 1,1."
    )
    return Steps(1, ratio, "launches", note)


def _unknown(a: Report, b: Report) -> Steps:
    base, new = a.accounting.measured, b.accounting.measured
    note = (
        f"The launches went from {base:,} to {new:,}. If the captures cover different numbers of "
        "steps, give them, as in --step-counts 10,20."
    )
    return Steps(1, 1, None, note if abs(new / base - 1) > _TOLERANCE else "")
