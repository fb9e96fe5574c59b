"""Ways to tell which item of one report is which of the other. Each takes linear time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

from .._ffi.rows import Kernel
from .._render.text import labels_of
from .._report.report import Report

T = TypeVar("T")


def pair_by_keys(
    a: Iterable[T], b: Iterable[T], keys: Callable[[T], tuple[Hashable, ...]]
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """The pairs, and what is left over on each side.

    Each item has the same number of keys, surest first. A key that two items of one side share
    pairs nothing.
    """
    pairs = []
    a, b = list(a), list(b)
    for level in range(len(keys(a[0])) if a else 0):
        groups: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((a, b)):
            for item in items:
                groups[keys(item)[level]][side].append(item)
        a, b = [], []
        for before, after in groups.values():
            if len(before) == len(after) == 1:
                pairs.append((before[0], after[0]))
            else:
                a += before
                b += after
    return pairs, a, b


def pair_by_traits(a: Mapping[str, set[str]], b: Mapping[str, set[str]]) -> list[tuple[str, str]]:
    """Pairs the names that share most traits. A trait counts if one name on each side has it."""
    owners: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, traits_by_name in enumerate((a, b)):
        for name, traits in traits_by_name.items():
            for trait in traits:
                owners[trait][side].append(name)
    votes = Counter((x[0], y[0]) for x, y in owners.values() if len(x) == len(y) == 1)

    pairs: dict[str, str] = {}
    taken = set()
    for before, after in sorted(votes, key=lambda names: (-votes[names], names)):
        if before not in pairs and after not in taken:
            pairs[before] = after
            taken.add(after)
    return list(pairs.items())


def named_kernels(report: Report) -> list[tuple[str, tuple[Hashable, ...], Kernel]]:
    """Each kernel with its label, and its keys for ``pair_by_keys``."""
    # A job may get other ordinals from one run to the next.
    devices = sorted({row.device for row in report.kernels})
    named: list[tuple[str, tuple[Hashable, ...], Kernel]] = []
    for row, label in zip(report.kernels, labels_of(report)):
        names = (row.mangled_name, row.demangled_name, row.name)
        keys = tuple((name, devices.index(row.device)) for name in names)
        place = f" on GPU {row.device}" if len(devices) > 1 else ""
        named.append((label + place, keys, row))
    return named
