"""Which line of the new program is which of the old one, judged by what each line did.

A report has no source text. So files are paired first, then their functions, and then the lines of
each function, much as a diff would: by the operators and kernels that each line ran.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Callable, NamedTuple

from .pairing import pair_by_keys, pair_by_traits

_FOLDERS = 8  # at the end of a path, that can tell files of one name apart


class Place(NamedTuple):
    """A line. Native code without lines has its function as the file, and line 0."""

    file: str
    line: int


@dataclass(eq=False)
class Line:
    """What one report shows of a line."""

    place: Place
    function: str
    main_op: str = ""  # the operator that took longest
    ops: set[str] = field(default_factory=set)
    kernels: set[str] = field(default_factory=set)  # plain names
    launches: set[Hashable] = field(default_factory=set)  # each kernel with its grid and block
    copies: set[str] = field(default_factory=set)  # their kinds

    @property
    def work(self) -> frozenset[str]:
        """What it does, in the terms that another precision or size changes least."""
        return frozenset(self.ops or self.kernels or self.copies)


_Pair = tuple[Line, Line]


class _Gap(NamedTuple):
    """The lines of one side that lie between two lines that are paired already."""

    lines: list[Line]
    start: int
    end: int | None  # None below the last pair


_Clue = Callable[[_Gap], list[Hashable]]


def _exact_work(line: Line) -> Hashable:
    return (line.work, frozenset(line.launches)) if line.launches else None


def _passage(length: int) -> _Clue:
    """The work of a line and of the next ones that do any, with their distances from it."""

    def clues(gap: _Gap) -> list[Hashable]:
        working = [line for line in gap.lines if line.work]
        passages = {
            line: tuple((x.work, x.place.line - line.place.line) for x in working[i : i + length])
            for i, line in enumerate(working[: max(0, len(working) - length + 1)])
        }
        return [passages.get(line) for line in gap.lines]

    return clues


def _each(clue: Callable[[Line, _Gap], Hashable]) -> _Clue:
    return lambda gap: [clue(line, gap) for line in gap.lines]


# What to know the lines of a gap by, surest first. None says nothing about a line.
_CLUES = (
    _each(lambda line, gap: _exact_work(line)),
    *map(_passage, (8, 3, 2, 1)),
    _each(lambda line, gap: (line.main_op, line.place.line - gap.start) if line.main_op else None),
    _each(lambda line, gap: line.main_op or None),
    _each(lambda line, gap: line.place.line - gap.start),
    _each(lambda line, gap: None if gap.end is None else gap.end - line.place.line),
    _each(lambda line, gap: bool(line.work)),
)


def pair_lines(a: Iterable[Line], b: Iterable[Line]) -> dict[Place, Place]:
    """The new place of each old line that is still there."""
    a, b = list(a), list(b)
    pairs: list[_Pair] = []
    for in_file in _pair_parts(a, b, lambda line: line.place.file, _path_endings):
        for in_function in _pair_parts(*in_file, lambda line: line.function, lambda name: (name,)):
            gaps = (_Gap(sorted(each, key=lambda x: x.place), 0, None) for each in in_function)
            _align(next(gaps), next(gaps), 0, pairs)

    # What is left may have moved to another function or file.
    paired = {line for pair in pairs for line in pair}
    left = ([line for line in side if line.launches and line not in paired] for side in (a, b))
    pairs += pair_by_keys(next(left), next(left), lambda line: (_exact_work(line),))[0]
    return {before.place: after.place for before, after in pairs}


def _path_endings(path: str) -> tuple[Hashable, ...]:
    parts = tuple(path.split("/"))
    return (parts, *(parts[-count:] for count in range(_FOLDERS + 1, 0, -1)))


def _pair_parts(
    a: list[Line],
    b: list[Line],
    name_of: Callable[[Line], str],
    keys: Callable[[str], tuple[Hashable, ...]],
) -> list[tuple[list[Line], list[Line]]]:
    """Pairs files or functions by their names, and those that were renamed by their content."""
    old: dict[str, list[Line]] = defaultdict(list)
    new: dict[str, list[Line]] = defaultdict(list)
    for parts, lines in ((old, a), (new, b)):
        for line in lines:
            parts[name_of(line)].append(line)
    pairs, gone, come = pair_by_keys(old, new, keys)
    pairs += pair_by_traits(
        {name: _traits(old[name]) for name in gone}, {name: _traits(new[name]) for name in come}
    )
    return [(old[before], new[after]) for before, after in pairs]


def _traits(lines: list[Line]) -> set[str]:
    return {each for line in lines for each in (line.function, *line.ops, *line.kernels)}


def _align(a: _Gap, b: _Gap, level: int, pairs: list[_Pair]) -> None:
    """Pairs what one clue can, and leaves the gaps between those pairs to the weaker clues."""
    if not a.lines or not b.lines or level == len(_CLUES):
        return
    by_clue: dict[Hashable, tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for side, gap in enumerate((a, b)):
        for line, clue in zip(gap.lines, _CLUES[level](gap)):
            by_clue[clue][side].append(line)
    by_clue.pop(None, None)
    found = [pair for x, y in by_clue.values() if len(x) == len(y) for pair in zip(x, y)]
    pairs += found

    anchors = _longest_in_order(sorted(found, key=lambda pair: pair[0].place))
    paired = {line for pair in found for line in pair}
    old, new = (
        _split(gap, [pair[side].place.line for pair in anchors], paired)
        for side, gap in enumerate((a, b))
    )
    for before, after in zip(old, new):
        _align(before, after, level + 1, pairs)


def _split(gap: _Gap, anchors: list[int], paired: set[Line]) -> list[_Gap]:
    ends: list[int | None] = [*anchors, gap.end]
    gaps = [_Gap([], start, end) for start, end in zip([gap.start, *anchors], ends)]
    for line in gap.lines:
        if line not in paired:
            gaps[bisect_left(anchors, line.place.line)].lines.append(line)
    return gaps


def _longest_in_order(pairs: list[_Pair]) -> list[_Pair]:
    """The most pairs whose new lines rise as their old lines do. The others were moved."""
    lowest_ends: list[int] = []  # for each length, the lowest new line that ends a run so long
    lengths = []
    for _, after in pairs:
        length = bisect_left(lowest_ends, after.place.line)
        lowest_ends[length : length + 1] = [after.place.line]
        lengths.append(length + 1)
    run: list[_Pair] = []
    for pair, length in zip(reversed(pairs), reversed(lengths)):
        if length == len(lowest_ends) - len(run):
            run.append(pair)
    return run[::-1]
