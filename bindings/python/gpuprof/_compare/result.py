"""What a comparison found, as data and as text."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from .._render.text import count, cut, quantity, table, visible
from .effect import Effect, effect_as_dict
from .effect_text import effect_lines

_ORDER = ("regression", "could_not_measure", "pass", "noise", None)
_NOTABLE_PERCENT = 2  # of a change that no limit judges
_SHOWN = 20


@dataclass(frozen=True)
class Difference:
    """One metric of the total, of a range or of a kernel, in two reports."""

    scope: str  # "total", "ranges" or "kernels"
    name: str  # a range's path or a kernel's label; empty for the total
    metric: str
    unit: str
    base: float | None
    new: float | None
    status: str | None  # "pass", "noise", "regression" or "could_not_measure"; None with no limit
    note: str

    @property
    def percent(self) -> float | None:
        """The change against the base. None where a value is missing, or rises from 0."""
        if self.base is None or self.new is None or (self.new and not self.base):
            return None
        return 100 * (self.new - self.base) / abs(self.base or 1)


@dataclass(frozen=True)
class Comparison:
    """The result of ``compare``. It is true only for a pass, and ``str()`` gives the table."""

    outcome: str  # "pass", "regression" or "could_not_measure"
    problems: list[str]  # what kept the reports, or parts of them, from being compared
    differences: list[Difference] = field(default_factory=list)
    added: list[str] = field(default_factory=list)  # kernels that only the new report has
    removed: list[str] = field(default_factory=list)
    effect: Effect | None = None  # without limits: whether the change helped, and where

    @property
    def regressions(self) -> list[Difference]:
        return [row for row in self.differences if row.status == "regression"]

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain data (docs/comparing.md)."""
        rows = [{**dataclasses.asdict(row), "percent": row.percent} for row in self.differences]
        data = {**vars(self), "differences": rows}
        if effect := data.pop("effect", None):
            data["effect"] = effect_as_dict(effect)
        return data

    def __bool__(self) -> bool:
        return self.outcome == "pass"

    def __repr__(self) -> str:
        return f"<gpuprof.Comparison {self._headline()}>"

    def __str__(self) -> str:
        if self.effect:
            return "\n".join(self._answer(self.effect))
        lines = [self._headline(), *(f"  {visible(problem)}" for problem in self.problems)]
        lines += _table([row for row in self.differences if row.status] or self.differences)
        for title, names in (("Kernels added", self.added), ("Kernels removed", self.removed)):
            if names:
                lines += ["", f"{title}: {listing(names)}"]
        return "\n".join(lines)

    def _answer(self, effect: Effect) -> list[str]:
        lines = effect_lines(effect)
        # The differences are of whole captures, and the effect has told of the times.
        if effect.base_steps == effect.new_steps and effect.steps_from != "analysis":
            rows = [
                row
                for row in self.differences
                if row.metric != "duration_ns" or (row.scope == "total" and not effect.wall)
            ]
            lines += _table(sorted(rows, key=_has_moved, reverse=True))
        if self.outcome == "could_not_measure":
            lines += [
                "",
                "No kernel is in both reports, so the outcome is COULD NOT MEASURE. To pass "
                "anyway, give --scope total,ranges.",
            ]
        return lines

    def _headline(self) -> str:
        if self.effect:
            return self.effect.message
        judged = sum(row.status is not None for row in self.differences)
        if self.outcome == "regression":
            return f"REGRESSION: {len(self.regressions):,} of {count(judged, 'value')} failed."
        if self.outcome == "could_not_measure":
            return "COULD NOT MEASURE"
        if not judged:
            return "No limit was set, so nothing was judged."
        return f"PASS: {count(judged, 'value')} checked."


def listing(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(cut(name, 60) for name in names[:5]) + more


def _table(rows: list[Difference]) -> list[str]:
    notable = sorted(filter(_is_notable, rows), key=lambda row: _ORDER.index(row.status))
    if not notable:
        return []
    cells = [("", "of", "metric", "base", "new", "change", ""), *map(_cells, notable[:_SHOWN])]
    first = 0 if rows[0].status else 1
    lines = ["", *table([row[first:] for row in cells], "<<<>>><"[first:])]
    if len(notable) > _SHOWN:
        lines.append(f"… and {len(notable) - _SHOWN:,} more, which the JSON has.")
    return lines


def _is_notable(row: Difference) -> bool:
    if row.scope == "total" or row.status:
        return row.scope == "total" or row.status != "pass"
    return _has_moved(row)


def _has_moved(row: Difference) -> bool:
    return row.percent is None or abs(row.percent) >= _NOTABLE_PERCENT


def _cells(row: Difference) -> tuple[str, ...]:
    subject = f"{row.scope[:-1]} {cut(row.name, 56)}" if row.scope != "total" else "total"
    change = quantity(None, "%") if row.percent is None else f"{row.percent:+.1f}%"
    values = (quantity(row.base, row.unit), quantity(row.new, row.unit))
    status = (row.status or "").replace("_", " ")
    return (status, subject, row.metric, *values, change, row.note)
