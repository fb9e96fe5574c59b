"""How far a metric may move: limits as people type them, and which direction is worse."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Union

from .._ffi.errors import refusal
from .._ffi.rows import Metric
from .._render.text import unit_symbols

Limits = Union[str, Iterable[str], Mapping[str, Union[str, float]], None]

_LOWER_IS_WORSE = (
    *("*_bandwidth", "*_per_second", "*_utilization", "*_hit_rate", "*_efficiency"),
    *("*occupancy*", "ipc", "arithmetic_intensity"),
)

_SIGNS = {"+": (1,), "-": (-1,), "+-": (1, -1), "±": (1, -1)}
_BETWEEN_LIMITS = re.compile(r",|\s(?=[A-Za-z][\w.]*\s*=)")
_LIMIT = re.compile(r"(\+-|[-+±])?\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)\s*(\S*)", re.I)


@dataclass(frozen=True)
class Limit:
    metric: str
    sign: str  # empty leaves the direction to the metric
    number: float
    symbol: str

    def directions(self, metric: Metric) -> tuple[int, ...]:
        """1 if a rise is bad, and -1 if a fall is."""
        if self.sign:
            return _SIGNS[self.sign]
        if metric.kind != "perfworks":
            return (-1,) if _is_among(metric, _LOWER_IS_WORSE) else (1,)
        if metric.rollup != "sum":
            raise refusal(
                f"It is not known whether more of {metric.name} is better or worse. Write "
                f"+{self.number:g}{self.symbol} to fail on a rise, or -{self.number:g}"
                f"{self.symbol} on a fall."
            )
        return (1,)

    def allowance(self, metric: Metric, base: float) -> float:
        return abs(base) * self.number / 100 if self.symbol == "%" else self.amount(metric)

    def amount(self, metric: Metric) -> float:
        """In the metric's unit."""
        symbols = unit_symbols(metric.unit)
        scales = {symbol.lower(): 1000.0**step for step, symbol in enumerate(symbols)}
        if metric.unit == "byte":
            scales.update(kib=2.0**10, mib=2.0**20, gib=2.0**30)
        elif metric.unit == "ns":
            scales["us"] = 1000
        scale = scales.get(self.symbol.lower()) if self.symbol else 1
        if scale is None:
            known = ", ".join(filter(None, symbols))
            raise refusal(f'{metric.name} has no unit "{self.symbol}". Use one of {known}.')
        if metric.rollup == "sum" and not self.symbol and 0 < self.number < 1:
            percent = f"{100 * self.number:g}%"
            raise refusal(f"{metric.name} is a count. For a share of it, write {percent}.")
        return self.number * scale


def parse_limits(limits: Limits) -> dict[str, Limit]:
    """By the metric's name in lower case."""
    if isinstance(limits, Mapping):
        limits = [f"{metric}={limit}" for metric, limit in limits.items()]
    texts = [limits] if isinstance(limits, str) else limits or ()
    parsed: dict[str, Limit] = {}
    for item in filter(str.strip, _BETWEEN_LIMITS.split(",".join(texts))):
        metric, _, limit = map(str.strip, item.partition("="))
        found = _LIMIT.fullmatch(limit)
        if not metric or not found:
            raise refusal(
                f"{item.strip()!r} is not a limit. Write METRIC=AMOUNT, such as "
                "dram_read_bytes=3% or duration_ns=20us."
            )
        if metric.lower() in parsed:
            raise refusal(f"{metric} is given twice. Keep one; +-3% fails on either direction.")
        parsed[metric.lower()] = Limit(metric, found[1] or "", float(found[2]), found[3])
    return parsed


def _is_among(metric: Metric, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(metric.name, pattern) for pattern in patterns)
