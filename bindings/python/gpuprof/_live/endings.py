"""Saves the capture of a process that `gpuprof run` owns, however the program ends it.

Python goes on believing that SIGTERM is at its default, so the program and its libraries treat the
signal as they always do. The handler is C's, which needs no thread to be free for Python.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, NoReturn

from .._ffi import abi
from .._ffi.library import lib

send_signal = os.kill  # for a thread of ours, which the wrapper below would hold up

_owner = 0  # the pid of the process that the next two are for
_finish: Callable[[], object] = bool
_after_sigterm = abi.ACTION()
_callbacks: list[Any] = []  # C's thread may be about to call one that has been replaced


def finish_with(finish: Callable[[], object], *, after_sigterm: bool) -> None:
    """``finish`` is called before os._exit, and if asked once SIGTERM has saved the report."""
    global _owner, _finish, _after_sigterm
    _owner, _finish = os.getpid(), finish
    _after_sigterm = abi.ACTION(finish) if after_sigterm else abi.ACTION()
    _callbacks.append(_after_sigterm)
    _wrap_functions()
    catch_sigterm()


def catch_sigterm() -> None:
    """While the signal is at its default. If it has come already, this does not return."""
    if _owner == os.getpid():
        lib.unchecked("gpuprof_catch_sigterm")(_after_sigterm)


def _catch_after(module: Any, name: str) -> None:
    function = getattr(module, name)

    @wraps(function)
    def wrapper(*arguments: object) -> object:
        try:
            result = function(*arguments)
        except BaseException as error:
            error.__traceback__ = None  # so that the program's traceback lacks this frame
            raise
        catch_sigterm()
        return result

    setattr(module, name, wrapper)


@cache
def _wrap_functions() -> None:
    # A server puts the default back after its own shutdown, and then sends itself the signal again.
    _catch_after(sys.modules["_signal"], "signal")
    for module, name in ((signal, "raise_signal"), (os, "kill"), (os, "killpg")):
        _catch_after(module, name)

    leave = os._exit

    @wraps(leave)
    def finish_and_leave(status: int) -> NoReturn:
        if _owner == os.getpid():
            catch_sigterm()
            with suppress(BaseException):
                _finish()
        leave(status)

    vars(os)["_exit"] = finish_and_leave
