"""C's option table, and Python values as its text."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from ._ffi import abi
from ._ffi.errors import Error, refusal
from ._ffi.library import encode, lib, read, read_text


class Option(NamedTuple):
    name: str
    default_value: str
    choices: str
    help: str
    type: int

    @property
    def repeats(self) -> bool:
        return self.type in (abi.GPUPROF_OPTION_LIST, abi.GPUPROF_OPTION_PATTERNS)

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")


@cache
def option_table() -> dict[str, Option]:
    rows = (
        Option(**read(abi.gpuprof_option, lib.gpuprof_option_describe, index))
        for index in range(lib.gpuprof_option_count())
    )
    return {option.name: option for option in rows}


def _text(value: object) -> bytes:
    if isinstance(value, bool):
        return b"on" if value else b"off"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, re.Pattern):
        raise refusal(f'An option takes no compiled pattern. Write "regex:{value.pattern}".')
    return encode(value if isinstance(value, (bytes, os.PathLike)) else str(value))


def as_texts(value: object) -> tuple[bytes, ...]:
    """An option's value as C takes it: no text for None, and one for each item of a list."""
    if value is None:
        return ()
    if isinstance(value, (str, bytes)) or not isinstance(value, Iterable):
        return (_text(value),)
    return tuple(map(_text, value))


def normalized(name: str, value: object) -> str | None:
    """The library's one spelling of an option's value. Empty if unset, and None if it is wrong."""
    try:
        return read_text(lib.gpuprof_option_normalize, encode(name), b"".join(as_texts(value)))
    except Error:
        return None


def as_flag(value: object) -> bool | None:
    """What a value means to any of the flags. None when it is unset, or no word of theirs."""
    return {"on": True, "off": False}.get(normalized("take_over", value) or "")


def set_option(handle: ctypes.c_void_p, name: str, value: object, of: str = "profiler") -> None:
    """Replaces an option of a profiler or a monitor. C judges both the name and the value."""
    first, *others = as_texts(value) or (b"",)
    getattr(lib, f"gpuprof_{of}_set")(handle, encode(name), first)
    for text in others:
        getattr(lib, f"gpuprof_{of}_add")(handle, encode(name), text)


def as_variables(options: dict[str, object]) -> dict[str, str]:
    """The GPUPROF_* variables that set these options."""
    return {
        f"GPUPROF_{name.upper()}": os.fsdecode(b"\n".join(as_texts(value)))
        for name, value in options.items()
    }
