"""Python functions as a workload that C can run."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable, Generator
from typing import Any

from .._ffi import abi
from .._ffi.errors import refusal

_MOST_RUNS = 2**32 - 1


class Workload:
    """An exception cannot pass through C, so it ends the measuring and is kept in ``raised``.

    What ``on_first_call`` holds is called before either function, so never when C refuses.
    """

    def __init__(
        self,
        run: Callable[[], object],
        reset: Callable[[], object] | None,
        warmup: int,
        repeat: int,
    ) -> None:
        self.raised: list[BaseException] = []
        self.on_first_call: list[Callable[[], None]] = []
        self.struct = abi.gpuprof_workload(
            size=ctypes.sizeof(abi.gpuprof_workload),
            run=_callback(run, self.on_first_call, self.raised),
            warmup=_count("warmup", warmup, least=0),
            repeat=_count("repeat", repeat, least=1),
        )
        if reset is not None:
            self.struct.reset = _callback(reset, self.on_first_call, self.raised)


def _count(name: str, value: int, least: int) -> int:
    if not least <= operator.index(value) <= _MOST_RUNS:
        raise refusal(
            f"{name}={value} is out of range. Give a number from {least} to {_MOST_RUNS}."
        )
    return operator.index(value)


def _callback(
    function: Callable[[], object], first: list[Callable[[], None]], raised: list[BaseException]
) -> Any:
    if not callable(function):
        raise TypeError(
            f"Measuring or analyzing takes a function, such as lambda: model(x), but got a value "
            f"of type {type(function).__name__}."
        )

    # A Ctrl-C that arrives while C runs is raised as soon as Python is entered. In a plain function
    # that is before its try, and ctypes drops the exception. A generator resumes inside its try.
    def calls() -> Generator[int, object, None]:
        try:
            while True:
                yield 0
                while first:
                    first.pop()()
                function()
        except GeneratorExit:
            raise
        except BaseException as error:
            raised.append(error)
        while True:
            yield 1

    suspended = calls()
    next(suspended)
    return abi.WORK_FUNCTION(suspended.send)
