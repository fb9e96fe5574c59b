"""Ranges: our own, and the switch that makes NVTX's count too."""

from __future__ import annotations

import ctypes
import functools
import inspect
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar, cast, overload

from .._ffi.library import lib
from .._options import as_flag

_Function = TypeVar("_Function", bound=Callable[..., Any])

_NVTX_VARIABLE = "NVTX_INJECTION64_PATH"

# A range that C refuses, as when nested too deep, is no reason to stop the program.
_open: Callable[[bytes, object], int] = lib.unchecked("gpuprof_range_open")
close_range: Callable[[int], int] = lib.unchecked("gpuprof_range_close")


def open_range(name: str) -> int:
    """Gives the id for close_range."""
    range_id = ctypes.c_uint64()
    _open(name.encode("utf-8", "backslashreplace"), ctypes.byref(range_id))
    return range_id.value


def is_compiling() -> bool:
    """Whether torch.compile is tracing the caller. A call into C would split its graph."""
    compiler = sys.modules.get("torch.compiler")
    return hasattr(compiler, "is_dynamo_compiling") and cast(Any, compiler).is_dynamo_compiling()


# The NamedRanges that have been entered, oldest first. They are plain tuples, for speed. A frame
# is known by its id and its code's, since holding it could keep its generator from ending.
#   key:   the NamedRange's id, the frame that entered it, how often that frame had it open already
#   value: the range's id, the NamedRange, the thread, and that frame's caller
# No lock guards it, because the collector may close a generator at any point.
_Key = tuple[int, int, int, int]
_entries: dict[_Key, tuple[int, NamedRange, int, tuple[int, int]]] = {}


class NamedRange:
    """What ``range(name)`` returns. Threads, tasks, generators and recursion can share it.

    A with statement enters and leaves from one frame, whichever thread or task runs that by then.
    So the frame tells which of this object's open ranges is to close.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        if is_compiling():
            return
        frame = sys._getframe(1)
        caller = frame.f_back or frame
        entry = open_range(self._name), self, threading.get_ident(), (id(caller), id(caller.f_code))
        key = id(self), id(frame), id(frame.f_code), 0
        while _entries.setdefault(key, entry) is not entry:
            key = (*key[:3], key[3] + 1)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if is_compiling():
            return
        frame = sys._getframe(1)
        own, call, code, depth = id(self), id(frame), id(frame.f_code), 0
        while (own, call, code, depth + 1) in _entries:
            depth += 1
        entry = _entries.pop((own, call, code, depth), None)
        if entry is None and (key := self._find_entry(frame)):
            entry = _entries.pop(key, None)
        if entry:
            close_range(entry[0])

    def _find_entry(self, frame: FrameType | None) -> _Key | None:
        """The entry to close when another frame made it, as under contextlib.ExitStack."""
        this_thread = threading.get_ident()
        newest = newest_on_thread = namesake = None
        by_caller = {}
        for key, (_, owner, thread, caller) in _entries.copy().items():
            if owner is self:
                newest = by_caller[caller] = key
                newest_on_thread = key if thread == this_thread else newest_on_thread
            elif thread == this_thread and owner._name == self._name:
                namesake = key  # a pair of hooks may enter one object, and leave another
        while frame and len(by_caller) > 1:
            if (id(frame), id(frame.f_code)) in by_caller:
                return by_caller[id(frame), id(frame.f_code)]
            frame = frame.f_back
        return newest_on_thread or newest or namesake

    def __call__(self, function: _Function) -> _Function:
        suspends = (
            inspect.isgeneratorfunction,
            inspect.iscoroutinefunction,
            inspect.isasyncgenfunction,
        )
        if any(test(function) for test in suspends):
            raise TypeError(
                f"gpuprof.range cannot decorate {function!r}, whose body runs only after the call "
                "has returned. Put with gpuprof.range(...) around the launches inside it."
            )

        @functools.wraps(function)
        def in_range(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return cast(_Function, in_range)


@overload
def range(name: str) -> NamedRange: ...
@overload
def range(name: _Function) -> _Function: ...
def range(name: str | Callable[..., Any]) -> Callable[..., Any]:
    """Names a part of the program, as a context manager or a decorator.

    A bare ``@gpuprof.range`` takes the function's name. Ranges nest, need no capture and never
    wait for the GPU. Inside code that torch.compile compiles they do nothing.
    """
    if isinstance(name, str):
        return NamedRange(name)
    if hasattr(name, "__qualname__"):
        return NamedRange(name.__qualname__)(name)
    raise TypeError(f"gpuprof.range takes a name or a function, but got {name!r}.")


def enable_nvtx() -> None:
    """Makes NVTX ranges count, unless the user says no or another tool was first."""
    if as_flag(os.environ.get("GPUPROF_NVTX")) is not False:
        lib.unchecked("gpuprof_nvtx_enable")()
        sync_nvtx_variable()


def sync_nvtx_variable() -> None:
    """Copies NVTX's variable to os.environ, which does not see what C sets."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    value = getenv(_NVTX_VARIABLE.encode())
    if value is not None and os.environ.get(_NVTX_VARIABLE) != os.fsdecode(value):
        os.environ[_NVTX_VARIABLE] = os.fsdecode(value)
