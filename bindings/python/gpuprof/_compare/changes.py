"""Finds what a change did: pairs the rows of two reports, and tells their change from noise."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Optional, TypeVar

from .._ffi.rows import Advice, Origin
from .._render.text import quantity
from .._render.view import analyzed_steps
from .._report.report import Report
from .effect import Change, Effect
from .lines import Place, pair_lines
from .noise import idle_noise, time_noise
from .pairing import named_kernels, pair_by_keys
from .sentence import sentence
from .side import LineKey, Side, Tally
from .steps import Steps, count_steps

_Key = TypeVar("_Key", bound=Hashable)
_Pair = tuple[Optional[Tally], Optional[Tally]]

_WAITS_FOR_HOST = ("host", "sync", "copy", "allocation", "module_load", "launch_bound")
_NOTABLE_TRACING = 0.1  # of the longer step
_NOTHING = Tally(None, Origin())


def find_effect(base: Report, new: Report, given: Steps | None) -> Effect | None:
    """None if a report has no time at all."""
    a, b = Side(base), Side(new)
    steps = given or count_steps(a, b)
    walls = _walls(a, b)
    gpu = _gpu_time(base, new, walls, steps)
    if gpu.saved_ns is None:
        return None
    wall = _wall_time(walls, gpu, steps) if walls else None
    leading = wall or gpu
    kind = "unchanged" if leading.is_noise else "faster" if _saved(leading) > 0 else "slower"
    waiting_ns = b.idle_ns(_WAITS_FOR_HOST) / steps.new
    message = sentence(kind, wall, gpu, waiting_ns, steps.source not in (None, "launches"))

    has_lines = not (a.why_no_lines or b.why_no_lines)
    moves = pair_lines(a.lines.values(), b.lines.values()) if has_lines else None
    advice_gone, advice_left = _advice(base, new, kind)
    return Effect(
        kind=kind,
        message=message,
        wall=wall,
        gpu=gpu,
        base_steps=steps.base,
        new_steps=steps.new,
        steps_from=steps.source,
        lines=_changes(_by_line(a.by_line, b.by_line, moves), steps) if has_lines else [],
        ops=_changes(_by_key(a.by_op, b.by_op), steps) if has_lines else [],
        kernels=_changes(_kernels(base, new), steps),
        ranges=_changes(_by_key(a.by_range, b.by_range), steps),
        idle=_changes(_by_line(a.idle, b.idle, moves), steps, is_idle=True) if wall else [],
        transfers=_changes(_by_line(a.copies, b.copies, moves), steps),
        advice_gone=advice_gone,
        advice_left=advice_left,
        notes=list(filter(None, (steps.note, *_notes(a, b, wall)))),
    )


def _advice(base: Report, new: Report, kind: str) -> tuple[list[Advice], list[Advice]]:
    if not (base.analysis and new.analysis):
        return [], []
    if kind == "slower":  # a new problem hides the advice on old ones, and has not solved them
        return [], new.advice
    kinds_left = {row.kind for row in new.advice}
    return [row for row in base.advice if row.kind not in kinds_left], new.advice


def _saved(change: Change) -> float:
    return change.saved_ns or 0


def _is_within(base_ns: float | None, new_ns: float | None, noise: float) -> bool:
    return base_ns is not None and new_ns is not None and abs(base_ns - new_ns) <= noise


def _total(
    base_ns: float | None, new_ns: float | None, noise: float, counts: tuple[float, float]
) -> Change:
    return Change(None, None, "", base_ns, new_ns, *counts, _is_within(base_ns, new_ns, noise))


def _per_step(value: float | None, steps: float) -> float | None:
    return None if value is None else value / steps


def _walls(a: Side, b: Side) -> tuple[float, float] | None:
    """The wall time of each whole report, with as little of the profiler's as both can do."""
    base, new = (
        analysis.steps * analysis.step_ns if analysis and analysis.step_ns else 0
        for analysis in (a.report.analysis, b.report.analysis)
    )
    if base and new:
        return base, new
    if a.traced_ns is None or b.traced_ns is None:
        return None
    return a.traced_ns, b.traced_ns


def _gpu_time(base: Report, new: Report, walls: tuple[float, float] | None, steps: Steps) -> Change:
    """The busy time, or where a report has none the sum of the kernels in both."""
    times = base.totals["duration_ns"], new.totals["duration_ns"]
    if walls and base.busy_ns is not None and new.busy_ns is not None:
        # Traced kernels can take longer than a whole step does without tracing.
        times = min(base.busy_ns, walls[0]), min(new.busy_ns, walls[1])
    before, after = map(_per_step, times, (steps.base, steps.new))
    counts = (base.accounting.measured / steps.base, new.accounting.measured / steps.new)
    noise = time_noise(before or 0, min(counts), min(steps.base, steps.new), is_total=True)
    return _total(before, after, noise, counts)


def _wall_time(walls: tuple[float, float], gpu: Change, steps: Steps) -> Change:
    before, after = walls[0] / steps.base, walls[1] / steps.new
    counts = (gpu.base_count, gpu.new_count)
    busy = min(before, gpu.base_ns or 0)
    noise = time_noise(busy, min(counts), min(steps.base, steps.new), is_total=True)
    return _total(before, after, noise + idle_noise(before - busy), counts)


def _by_key(a: Mapping[_Key, Tally], b: Mapping[_Key, Tally]) -> list[_Pair]:
    """Nothing if neither report knows a key."""
    keys = list({**b, **a})
    return [] if keys == [None] else [(a.get(key), b.get(key)) for key in keys]


def _by_line(
    a: dict[LineKey, Tally], b: dict[LineKey, Tally], moves: dict[Place, Place] | None
) -> Iterator[_Pair]:
    """By kind alone if there are no moves, since a report has no lines."""
    if moves is None:
        a, b, moves = _without_lines(a), _without_lines(b), {}
    left = dict(b)
    for (place, kind), before in a.items():
        is_gone = place is not None and place not in moves
        yield before, None if is_gone else left.pop((place and moves[place], kind), None)
    yield from ((None, after) for after in left.values())


def _without_lines(tallies: dict[LineKey, Tally]) -> dict[LineKey, Tally]:
    merged: dict[LineKey, Tally] = {}
    for (_, kind), each in tallies.items():
        total = merged.setdefault((None, kind), Tally(None, Origin(), kind))
        total.add(each.duration_ns or 0, each.count, each.bytes, each.pageable)
    return merged


def _kernels(base: Report, new: Report) -> Iterator[_Pair]:
    a, b = (
        [
            (keys, Tally(label, Origin(), "", row.duration_ns, row.launches))
            for label, keys, row in named_kernels(report)
        ]
        for report in (base, new)
    )
    pairs, gone, come = pair_by_keys(a, b, lambda item: item[0])
    yield from ((before, after) for (_, before), (_, after) in pairs)
    yield from ((before, None) for _, before in gone)
    yield from ((None, after) for _, after in come)


def _changes(pairs: Iterable[_Pair], steps: Steps, *, is_idle: bool = False) -> list[Change]:
    changes = [_change(before, after, steps, is_idle) for before, after in pairs]
    return sorted(changes, key=lambda change: -abs(_saved(change)))


def _change(before: Tally | None, after: Tally | None, steps: Steps, is_idle: bool) -> Change:
    a, b = before or _NOTHING, after or _NOTHING
    shown = after or a
    base_ns, new_ns = _per_step(a.duration_ns, steps.base), _per_step(b.duration_ns, steps.new)
    counts = (a.count / steps.base, b.count / steps.new)
    noise = time_noise(base_ns or 0, min(counts), min(steps.base, steps.new), is_total=False)
    noise += idle_noise(base_ns or 0) if is_idle else 0
    return Change(
        key=shown.key,
        base_key=a.key,
        what=shown.what,
        base_ns=base_ns,
        new_ns=new_ns,
        base_count=counts[0],
        new_count=counts[1],
        is_noise=_is_within(base_ns, new_ns, noise),
        note=_note(before, after, steps),
        origin=shown.origin,
    )


def _note(before: Tally | None, after: Tally | None, steps: Steps) -> str:
    if not before or not after:
        return "gone" if before else "new"
    was = [before.key] if before.key != after.key else []
    was += [before.what] if before.what != after.what else []
    parts = [f"was {' '.join(filter(None, was))}"] if any(was) else []
    old, new = before.describe(steps.base), after.describe(steps.new)
    parts += [f"{old}, now {new}"] if old and new and old != new else []
    return "; ".join(parts)


def _slowed_by_tracing(side: Side, wall: Change | None) -> float | None:
    """The time of an analysis's traced step, if it is far above that of an untraced one."""
    analysis = side.report.analysis
    if not (wall and analysis and analysis.steps and analysis.step_ns and side.traced_ns):
        return None
    traced = side.traced_ns / analysis.steps
    longer = max(wall.base_ns or 0, wall.new_ns or 0)
    return traced if traced - analysis.step_ns > _NOTABLE_TRACING * longer else None


def _notes(a: Side, b: Side, wall: Change | None) -> Iterator[str]:
    if not wall:
        is_exact = a.report.capture.mode == "exact"
        why = "An exact capture" if is_exact else "A report from before gpuprof 1.1"
        yield (
            f"{why} has no wall time, so this does not show whether the program is faster. "
            "To see that, compare two reports of gpuprof analyze."
        )
    if a.why_no_lines and a.why_no_lines == b.why_no_lines:
        yield a.why_no_lines
    are_analyses = analyzed_steps(a.report) and analyzed_steps(b.report)
    for name, side in (("base", a), ("new", b)):
        if side.why_no_lines and a.why_no_lines != b.why_no_lines:
            yield f"The {name} report: {side.why_no_lines}"
        if are_analyses and (traced := _slowed_by_tracing(side, wall)):
            yield (
                f"Tracing stretched a step of the {name} report to {quantity(traced, 'ns')}. "
                "Its rows include that, and the first sentence does not."
            )
        time = side.report.total_details["duration_ns"]
        if time.incomplete or time.quality == "inflated":
            flaw = "leave out some launches" if time.incomplete else "include the profiler's own"
            yield f"The times of the {name} report {flaw}" + (
                f" ({time.reason})." if time.reason else "."
            )
