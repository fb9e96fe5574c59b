"""Finds the slowest rank, from one rank at a time and in memory that does not grow with them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from .._render.text import cut, kernel_labels, quantity
from .collectives import is_collective, is_waiting_range
from .events import Event
from .summary import Imbalance, Straggler

# A shorter delay makes no straggler. The share is of the longest range, or of all kernels.
_LEAST_DELAY_NS = 1e6
_LEAST_DELAY_SHARE = 0.05


class _Time(NamedTuple):
    ns: float
    rank: int
    lead_ns: float = 0  # the sum of the times at which a range's calls began
    calls: int = 0


class _Tally:
    """The times of one range or kernel, over the ranks seen so far."""

    def __init__(self, first: _Time) -> None:
        self.longest = self.shortest = first
        self.ranks = 1
        self.sum_ns = first.ns
        self.same_calls = True

    def add(self, time: _Time) -> None:
        self.same_calls &= time.calls == self.longest.calls
        self.longest = max(self.longest, time)
        self.shortest = min(self.shortest, time)
        self.ranks += 1
        self.sum_ns += time.ns

    def ends_together(self) -> bool:
        """Whether the rank that spent least came late, and left with the one that spent most."""
        gap = self.longest.ns - self.shortest.ns
        late = self.shortest.lead_ns - self.longest.lead_ns
        return self.same_calls and abs(gap - late) < gap / 4

    def imbalance(self, name: str, clock: str, waits: bool) -> Imbalance:
        slowest = self.shortest if waits else self.longest
        others = (self.sum_ns - slowest.ns) / (self.ranks - 1) if self.ranks > 1 else None
        return Imbalance(name, clock, waits, self.ranks, slowest.rank, slowest.ns, others)


def _duration(row: dict[str, Any]) -> float | None:
    """None unless every launch was timed."""
    incomplete = row.get("details", {}).get("duration_ns", {}).get("incomplete")
    return None if incomplete else row["metrics"]["duration_ns"]


class Tallies:
    """The times of every range and kernel of a job."""

    def __init__(self) -> None:
        self._origin: int | None = None
        self._tallies: dict[tuple[str, ...], _Tally] = {}
        self._collective_ranges: set[str] = set()
        self.untimed_ranks: set[int] = set()  # those that lack the time of a range or kernel

    def add(self, rank: int, summary: dict[str, Any], events: Iterable[Event]) -> None:
        start = int(summary["capture"]["start_unix_ns"])
        self._origin = start if self._origin is None else self._origin
        kernels = summary["kernels"]
        patterns = [row["value"] for row in summary["settings"] if row["name"] == "collectives"]
        collectives = {
            index: row["launches"]
            for index, row in enumerate(kernels)
            if is_collective(row["mangled_name"], patterns)
        }
        calls: dict[int, _Time] = defaultdict(lambda: _Time(0, rank))
        waits: dict[int, float] = defaultdict(float)
        for event in events:
            category, args = event.get("cat"), event.get("args", {})
            if category == "range" and (row := args.get("range_row")) is not None:
                ns, _, lead, number = calls[row]
                lead += start - self._origin + 1000 * event["ts"]
                calls[row] = _Time(ns + args["duration_ns"], rank, lead, number + 1)
            elif category == "kernel":
                if not collectives:
                    break  # the calls of ranges all come before the first launch
                if args["kernel_row"] in collectives:
                    collectives[args["kernel_row"]] -= 1
                    waits[args.get("range_row", -1)] += args["metrics"]["duration_ns"] or 0

        self._add_kernels(rank, kernels, collectives)
        self._add_ranges(
            rank, summary["ranges"], calls, None if any(collectives.values()) else waits
        )

    def _note(self, key: tuple[str, ...], rank: int, time: _Time | float | None) -> None:
        if time is None:
            self.untimed_ranks.add(rank)
            return
        time = time if isinstance(time, _Time) else _Time(time, rank)
        if key in self._tallies:
            self._tallies[key].add(time)
        else:
            self._tallies[key] = _Tally(time)

    def _add_kernels(
        self, rank: int, kernels: list[dict[str, Any]], collectives: Container[int]
    ) -> None:
        times: dict[tuple[str, ...], list[float | None]] = defaultdict(list)
        for index, row in enumerate(kernels):
            kind = "collective" if index in collectives else "kernel"
            times[kind, row["name"], row["demangled_name"]].append(_duration(row))
            if kind == "kernel":
                times["total",].append(_duration(row))
        for key, parts in times.items():
            self._note(key, rank, None if None in parts else sum(filter(None, parts)))

    def _add_ranges(
        self,
        rank: int,
        ranges: list[dict[str, Any]],
        calls: dict[int, _Time],
        waits: dict[int, float] | None,
    ) -> None:
        """``waits`` is the time of each range's own collectives, or None when some are unknown."""
        seen = set()
        for index, row in reversed(list(enumerate(ranges))):
            if waits is not None and row["parent"] is not None:
                waits[row["parent"]] += waits[index]
            # The range "a/b" and the range "b" inside "a" are two rows of one path.
            path = row["path"] if row["path"] not in seen else f"{row['path']} (row {index})"
            seen.add(path)
            if is_waiting_range(row["name"]):
                self._collective_ranges.add(path)
            if row["calls"]:
                whole = calls[index].calls == row["calls"]
                self._note(("host", path), rank, calls[index] if whole else None)
            if row["launches"]:
                time = _duration(row)
                work = None if time is None or waits is None else round(time - waits[index])
                if work != 0:
                    self._note(("gpu", path), rank, work)

    def _of(self, *kinds: str) -> list[tuple[tuple[str, ...], _Tally]]:
        return [(key, tally) for key, tally in self._tallies.items() if key[0] in kinds]

    def total(self) -> Imbalance | None:
        return next((tally.imbalance("", "gpu", False) for _, tally in self._of("total")), None)

    def ranges(self) -> list[Imbalance]:
        rows = []
        for (clock, path), tally in self._of("host", "gpu"):
            waits = clock == "host" and (path in self._collective_ranges or tally.ends_together())
            rows.append(tally.imbalance(path, clock, waits))
        return sorted(rows, key=_delay, reverse=True)

    def kernels(self) -> list[Imbalance]:
        found = self._of("kernel", "collective")
        labels = kernel_labels((key[1], key[2]) for key, _ in found)
        rows = [
            tally.imbalance(label, "gpu", waits=key[0] == "collective")
            for (key, tally), label in zip(found, labels)
        ]
        return sorted(rows, key=_delay, reverse=True)


def _delay(row: Imbalance) -> float:
    return row.delay_ns or 0


def _surplus(row: Imbalance) -> float:
    """What only one rank does, such as saving a checkpoint, counts in full."""
    return row.slowest_ns if row.delay_ns is None else row.delay_ns


def find_straggler(
    total: Imbalance | None, ranges: list[Imbalance], kernels: list[Imbalance]
) -> Straggler | None:
    rows = [*([total] if total else []), *ranges, *kernels]
    worst = max(rows, key=_delay, default=None)
    scale = max((row.others_ns or 0 for row in rows), default=0)
    if worst is None or _delay(worst) < max(_LEAST_DELAY_NS, _LEAST_DELAY_SHARE * scale):
        return None
    rank, delay = worst.slowest_rank, _delay(worst)

    def explanation(candidates: Iterable[Imbalance]) -> Imbalance | None:
        """The narrowest row that holds half of the delay as this rank's own work."""
        own = [row for row in candidates if row.slowest_rank == rank and not row.waits]
        most = max(map(_surplus, own), default=0)
        near = [row for row in own if _surplus(row) >= max(0.8 * most, delay / 2)]
        return min(near, key=lambda row: row.slowest_ns, default=None)

    on_gpu = explanation(row for row in rows if row.clock == "gpu" and row.ranks > 1)
    if on_gpu:
        cause = explanation(kernels) or on_gpu
        what = cut(cause.name, 60) if cause in kernels else "its kernels"
        place = f" in {cut(cause.name, 60)}" if cause in ranges else ""
        evidence = [f"Its GPU spends {_times(cause)} on {what}{place}{_others(cause)}."]
    elif found := explanation(row for row in ranges if row.clock == "host"):
        cause = found
        evidence = [f"Its host spends {_times(cause)} in {cut(cause.name, 60)}{_others(cause)}."]
    else:
        cause = Imbalance("", "host", False, 1, rank, 0, None)
        evidence = ["No range or kernel shows why. Put ranges around its work on the host."]

    waits = [row for row in rows if row.waits and row.slowest_rank == rank]
    wait = max(waits, key=_delay, default=None)
    if wait and _delay(wait) >= delay / 2:
        waited = quantity(wait.delay_ns, "ns")
        evidence.append(f"The others wait {waited} for it in {cut(wait.name, 60)}.")
    return Straggler(rank, cause.clock, cause.name, delay, " ".join(evidence))


def _times(row: Imbalance) -> str:
    return quantity(row.slowest_ns, "ns")


def _others(row: Imbalance) -> str:
    if row.others_ns is None:
        return ", which no other rank has"
    return f", against {quantity(row.others_ns, 'ns')} on the others"
