"""What a change to a program did to its time, as data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .._ffi.rows import Advice, Origin

_ROW_LISTS = ("lines", "ops", "kernels", "ranges", "idle", "transfers")


@dataclass(frozen=True)
class Change:
    """One time in two reports, for a step. What a report did not run has 0 as time and count."""

    key: str | None  # "train.py:16" or "aten::mm", as the new report has it; None if unknown
    base_key: str | None  # the same in the base report
    what: str  # a line's longest operator, or the kind of idle time or of copy
    base_ns: float | None
    new_ns: float | None
    base_count: float  # of launches, copies, or gaps and calls
    new_count: float
    is_noise: bool  # unchanged code can differ by as much
    note: str = ""
    origin: Origin = field(default=Origin(), repr=False)

    @property
    def saved_ns(self) -> float | None:
        """Negative if it got slower."""
        return None if self.base_ns is None or self.new_ns is None else self.base_ns - self.new_ns


@dataclass(frozen=True)
class Effect:
    """Whether a change helped, and where. Each list has the greatest change first."""

    kind: str  # "faster", "slower" or "unchanged": by the wall time, or else by the GPU's
    message: str  # the answer in one sentence
    wall: Change | None  # None unless both reports have a wall time
    gpu: Change
    base_steps: float  # what each report's times were divided by
    new_steps: float
    steps_from: str | None  # "given", "analysis", "options", "range" or "launches"
    lines: list[Change] = field(repr=False)
    ops: list[Change] = field(repr=False)
    kernels: list[Change] = field(repr=False)
    ranges: list[Change] = field(repr=False)
    idle: list[Change] = field(repr=False)
    transfers: list[Change] = field(repr=False)
    advice_gone: list[Advice] = field(repr=False)  # the base's, of kinds that the new report lacks
    advice_left: list[Advice] = field(repr=False)  # the new report's. Both are only of analyses
    notes: list[str] = field(repr=False)  # what was assumed, and what the reports lack


def effect_as_dict(effect: Effect) -> dict[str, Any]:
    rows = {name: list(map(_change_as_dict, getattr(effect, name))) for name in _ROW_LISTS}
    rows["advice_gone"] = list(map(_advice_as_dict, effect.advice_gone))
    rows["advice_left"] = list(map(_advice_as_dict, effect.advice_left))
    wall = effect.wall and _change_as_dict(effect.wall)
    return {**vars(effect), "wall": wall, "gpu": _change_as_dict(effect.gpu), **rows}


def _change_as_dict(change: Change) -> dict[str, Any]:
    return {**vars(change), "saved_ns": change.saved_ns, "origin": _origin_as_dict(change.origin)}


def _advice_as_dict(advice: Advice) -> dict[str, Any]:
    return {**vars(advice), "origin": _origin_as_dict(advice.origin)}


def _origin_as_dict(origin: Origin) -> dict[str, Any]:
    return {name: getattr(origin, name) for name in ("location", "file", "line", "function", "op")}
