"""How far a value of unchanged code moves from one run to the next (docs/comparing.md)."""

from __future__ import annotations

import math
from fnmatch import fnmatchcase
from typing import NamedTuple

from .._ffi.rows import Metric


class Noise(NamedTuple):
    """Two bounds on a change, in the metric's unit."""

    usual: float  # a change up to this is noise
    possible: float  # a change past this is real; between the two, a comparison cannot tell


class _Jitter(NamedTuple):
    """How a ratio varies: as if `ns` of each launch were random."""

    ns: float
    largest_share: float  # of the value, however short the launch
    smallest_base: float = 0  # a lower value varies by as much as this one does


# What a sum varies by for one launch, whatever its size. The first match holds. Writes vary most,
# since L2 may hold them until a later kernel runs.
_OF_SUMS = {
    "duration_ns": 1000,
    "gpu__time_duration.sum": 1000,
    "dram_read_bytes": 128_000,
    "dram_*bytes": 1_000_000,
    "dram__bytes*read.sum": 128_000,
    "dram__bytes*.sum": 1_000_000,
    "dram__sectors*read.sum": 4000,
    "dram__sectors*.sum": 32_000,
    "l2_bytes": 128_000,
    "lts__t_bytes*.sum": 128_000,
    "lts__t_sectors*.sum": 4000,
}

# A sum may move by the noise of this many launches even where that multiplies it.
_FEW_LAUNCHES = 16

_SHORT_LAUNCH_NS = 20_000  # below this, a microsecond of jitter moves a rate by over 5%
_TIME = _Jitter(1000, 0.5)
_CACHE = _Jitter(2000, 0.75)

# The other values that rest on time or on the state of a cache. The first match holds. The
# smallest bases of traffic are its noise above, in a microsecond. A count of work, such as
# sm__inst_executed.max, matches nothing.
_OF_RATIOS = (
    (_TIME._replace(smallest_base=1e12), "dram_bandwidth dram__bytes*.sum.per_second"),
    (_TIME._replace(smallest_base=30), "dram_utilization *dram_*.pct_of_peak_*"),
    (_TIME._replace(smallest_base=128e9), "l2_bandwidth lts__t_bytes*.sum.per_second"),
    (_TIME._replace(smallest_base=5), "l2_utilization lts__*.pct_of_peak_*"),
    (_CACHE._replace(smallest_base=20), "*_hit_rate *_hit_rate.pct stall_* *_stalled_*.pct"),
    (_CACHE, "arithmetic_intensity dram__* lts__* *_lookup_* *_hit_rate.* *_stalled_*"),
    (_TIME, "*_bandwidth *_per_second *_utilization achieved_occupancy ipc"),
    (_TIME, "*.per_* *.pct_of_peak_* *__*cycles* *__*warp* gpu__time_*"),
)

# The shares of a time that count as noise in a comparison without limits. Clocks move the GPU's
# times a little from run to run, and whatever else the machine does moves the host's far more.
_SHARE_OF_TOTAL = 0.02
_SHARE_OF_ROW = 0.05
_SHARE_OF_IDLE = 0.1


def time_noise(base_ns: float, launches: float, steps: float, *, is_total: bool) -> float:
    """Of the GPU time of a step that has that many launches, as a mean over that many steps."""
    jitter = _OF_SUMS["duration_ns"] * math.sqrt(launches / steps)
    return max(base_ns * (_SHARE_OF_TOTAL if is_total else _SHARE_OF_ROW), jitter)


def idle_noise(base_ns: float) -> float:
    return base_ns * _SHARE_OF_IDLE


def stated_noise(metric: Metric, amount: float, launches: int) -> Noise:
    """For a user's own figure of what one launch varies by."""
    amount *= math.sqrt(launches) if metric.rollup == "sum" else 1
    return Noise(amount, amount)


def known_noise(
    metric: Metric, base: float, new: float, launches: int, launch_ns: float | None
) -> Noise:
    """For a row of that many launches, which take `launch_ns` on average."""
    if metric.rollup == "sum":
        return _of_sum(metric, base, launches)
    jitter = next((each for each, names in _OF_RATIOS if _matches(metric, names)), None)
    if jitter is None or not launch_ns or launch_ns >= _SHORT_LAUNCH_NS:
        return Noise(0, 0)
    value = max(abs(base), abs(new), jitter.smallest_base)
    share = jitter.ns / launch_ns
    # The errors of many launches partly cancel in a mean, but not in a minimum or a maximum.
    usual_share = share / math.sqrt(launches) if metric.rollup == "weighted" else share
    return Noise(value * min(usual_share, jitter.largest_share), value * share)


def _of_sum(metric: Metric, base: float, launches: int) -> Noise:
    one = next((amount for name, amount in _OF_SUMS.items() if _matches(metric, name)), 0)
    # The errors of many launches partly cancel.
    possible = one * math.sqrt(launches)
    return Noise(min(possible, max(one * math.sqrt(_FEW_LAUNCHES), abs(base))), possible)


def _matches(metric: Metric, patterns: str) -> bool:
    return any(fnmatchcase(metric.name, pattern) for pattern in patterns.split())
