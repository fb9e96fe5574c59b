"""A sequence whose rows are made when they are read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

Row = TypeVar("Row")


class LazyRows(Sequence[Row]):
    """``read`` gives the row for one of ``indices``. ``nouns`` are one row's and several's."""

    def __init__(self, read: Callable[[int], Row], indices: range, nouns: tuple[str, str]) -> None:
        self._read = read
        self._indices = indices
        self._nouns = nouns

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self._read(each) for each in self._indices[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no {self._nouns[0]} {index}: there are {len(self)}")
        return self._read(self._indices[index])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (LazyRows, list)):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other))

    def __deepcopy__(self, memo: dict[int, Any]) -> LazyRows[Row]:
        return self

    def __repr__(self) -> str:
        return f"<{len(self)} {self._nouns[1]}>"
