"""Makes users' text safe to print."""

from __future__ import annotations

import ctypes

from .dll import c_function

_escape = c_function("gpuprof_string_escape")
_free = c_function("gpuprof_string_free")


def visible(text: str) -> str:
    """Spells out the characters that would move a terminal's cursor or reorder a line."""
    if text.isprintable():  # as nearly every cell of a large table is
        return text
    # A C string can hold neither a NUL nor half of a surrogate pair.
    data = text.replace("\0", "\\x00").encode("utf-8", "backslashreplace")
    escaped = ctypes.c_void_p()
    if _escape(data, escaped):
        raise MemoryError
    try:
        return ctypes.string_at(escaped).decode()
    finally:
        _free(escaped)
