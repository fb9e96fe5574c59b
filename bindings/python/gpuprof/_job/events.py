"""Parses the events of a Chrome trace one at a time, so that memory does not grow with the file."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, TextIO

Event = dict[str, Any]

_CHUNK = 1 << 16  # characters
_DECODER = json.JSONDecoder()


def read_events(path: str) -> Iterator[Event]:
    """The items of ``traceEvents``, in any layout. Other members of the root are skipped."""
    with open(path, encoding="utf-8") as file:
        reader = _JsonReader(file)
        for _ in reader.items("{", "}"):
            key = reader.value()
            reader.expect(":")
            if key == "traceEvents":
                for _ in reader.items("[", "]"):
                    yield reader.value()
                return
            reader.value()


class _JsonReader:
    """Steps through objects and arrays, and leaves each value to the standard decoder."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Yields before each item of an object or array. The caller then reads that item."""
        self.expect(opening)
        if not self._skip(closing):
            yield
            while self._skip(","):
                yield
            self.expect(closing)

    def expect(self, symbol: str) -> None:
        if not self._skip(symbol):
            raise json.JSONDecodeError(f"Expecting {symbol!r}", self._text, self._at)

    def value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError:
                if not self._read_more():
                    raise
                continue
            # The chunk may have ended inside a number, as after the "1." of "1.5".
            if self._text[end : end + 1] not in ("", ".", "e", "E") or not self._read_more():
                self._at = end
                return value

    def _skip(self, symbol: str) -> bool:
        found = self._peek() == symbol
        self._at += found
        return found

    def _peek(self) -> str:
        """Moves to the next character that is not blank, and gives it. Empty at the end."""
        while self._at < len(self._text) or self._read_more():
            character = self._text[self._at]
            if character not in " \t\r\n":
                return character
            self._at += 1
        return ""

    def _read_more(self) -> bool:
        """Doubles the unread text at least, so that retrying a long value takes linear time."""
        more = self._file.read(max(_CHUNK, len(self._text) - self._at))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
