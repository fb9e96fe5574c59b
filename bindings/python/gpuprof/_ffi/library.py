"""Calls libgpuprof, and converts what crosses into and out of it."""

from __future__ import annotations

import ctypes
import math
import os
from collections.abc import Callable
from functools import cache
from typing import Any

from . import abi
from .dll import c_function
from .errors import Error, Printable, refusal


class _Library:
    """The C functions as attributes. Those that return a status raise Error when they fail."""

    def unchecked(self, name: str) -> Any:
        """The function, returning its status rather than raising."""
        return c_function(name)

    def __getattr__(self, name: str) -> Any:
        if name not in abi.PROTOTYPES:
            raise AttributeError(name)
        function = self.unchecked(name)
        if abi.PROTOTYPES[name][0] is abi.gpuprof_status:
            function.errcheck = _check
        setattr(self, name, function)
        return function


def _check(status: int, *_: object) -> None:
    if status != abi.GPUPROF_OK:
        message = Printable(decode(lib.gpuprof_error_message()))
        cause = _name_of("gpuprof_cause_name", lib.gpuprof_error_cause())
        raise Error(message, decode(lib.gpuprof_status_name(status)), cause)


lib = _Library()


def encode(text: str | bytes | os.PathLike[str]) -> bytes:
    """A C string. It refuses a NUL, at which C would stop reading."""
    data = os.fsencode(text)
    if b"\0" in data:
        raise refusal(f"{text!r} contains a NUL character. Remove it.")
    return data


def decode(data: bytes | None) -> str:
    return (data or b"").decode("utf-8", "replace")


@cache
def _name_of(function: str, number: int) -> str | None:
    name = decode(getattr(lib, function)(number))
    return None if name == "none" else name


def read(struct: type[ctypes.Structure], function: Callable[..., None], *args: Any) -> Any:
    """Has ``function`` fill a struct, and gives its fields as a dict of plain values.

    Enumerations become names. C's marks for no value, which are NaN and -1, become None.
    """
    result = struct(ctypes.sizeof(struct))
    function(*args, result)
    fields = {}
    for name, *_ in struct._fields_:
        if name == "size" or name.startswith("reserved"):
            continue
        value = getattr(result, name)
        if (struct, name) in abi.ENUMERATIONS:
            value = _name_of(abi.ENUMERATIONS[struct, name], value)
        elif isinstance(value, float):
            value = None if math.isnan(value) else value
        elif isinstance(value, int):
            value = None if value < 0 else value
        elif isinstance(value, ctypes.Array):
            value = tuple(value)
        else:
            value = decode(value)
        fields[name] = value
    return fields


def read_all(struct: type[ctypes.Structure], function: str, handle: ctypes.c_void_p) -> list[Any]:
    """Reads every row of an object through ``function`` and its ``_count`` twin."""
    count = getattr(lib, function + "_count")(handle)
    return [read(struct, getattr(lib, function), handle, index) for index in range(count)]


def read_text(
    function: Callable[..., None], *args: Any, decoder: Callable[[bytes], str] = decode
) -> str:
    """Calls a function such as a ``_format`` one, and frees its string."""
    text = ctypes.c_void_p()
    try:
        function(*args, text)
        return decoder(ctypes.string_at(text))
    finally:
        lib.gpuprof_string_free(text)
