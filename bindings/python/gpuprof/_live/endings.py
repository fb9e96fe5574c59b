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
from functools import cache, update_wrapper
from typing import Any

from .._ffi import abi
from .._ffi.library import lib

send_signal = os.kill  # for a thread of ours, which the wrapper below would hold up

_owner = 0  # the pid of the process that the next three are for
_finish: Callable[[], object] = bool
_before_exec: Callable[[], object] = bool
_after_sigterm = abi.ACTION()
_callbacks: list[Any] = []  # C's thread may be about to call one that has been replaced


def finish_with(
    finish: Callable[[], object], *, after_sigterm: bool, before_exec: Callable[[], object] = bool
) -> None:
    """``finish`` is called before os._exit, and if asked once SIGTERM has saved the report."""
    global _owner, _finish, _before_exec, _after_sigterm
    _owner, _finish, _before_exec = os.getpid(), finish, before_exec
    _after_sigterm = abi.ACTION(finish) if after_sigterm else abi.ACTION()
    _callbacks.append(_after_sigterm)
    _wrap_functions()
    catch_sigterm()


def catch_sigterm() -> None:
    """While the signal is at its default. If it has come already, this does not return."""
    if _owner == os.getpid():
        lib.unchecked("gpuprof_catch_sigterm")(_after_sigterm)


class _StandIn:
    """Replaces a built-in function of a module, and has ``around`` make each call.

    Like the built-in, and unlike a function of Python's, it does not become a method in a class.
    """

    def __init__(self, module: Any, name: str, around: Callable[..., object]) -> None:
        self._function, self._around, self._name = getattr(module, name), around, name
        update_wrapper(self, self._function)
        self.__module__ = module.__name__  # where pickle finds this very object
        setattr(module, name, self)

    def __call__(self, *arguments: object, **keywords: object) -> object:
        try:
            return self._around(self._function, *arguments, **keywords)
        except BaseException as error:
            frames = error.__traceback__
            while frames and frames.tb_frame.f_globals is globals():
                frames = frames.tb_next
            error.__traceback__ = frames  # so that the program's traceback lacks ours
            raise

    def __reduce__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return repr(self._function)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._function

    def __hash__(self) -> int:
        return hash(self._function)


def _catch_after(function: Callable[..., object], *arguments: object, **keywords: object) -> object:
    result = function(*arguments, **keywords)
    catch_sigterm()
    return result


def _finish_before_exit(
    leave: Callable[..., object], *arguments: object, **keywords: object
) -> object:
    # Any other call raises, and the program goes on.
    if [isinstance(each, int) for each in (*arguments, *keywords.values())] == [True]:
        _finish_by(_finish)
    return leave(*arguments, **keywords)


def _finish_before_exec(execute: Callable[..., object], *arguments: Any, **keywords: Any) -> object:
    # os.execvp() tries each folder of PATH, and a program may go on after a failure.
    with suppress(LookupError, TypeError, ValueError):
        path = arguments[0] if arguments else keywords["path"]
        if isinstance(path, int) or (os.path.isfile(path) and os.access(path, os.X_OK)):
            _finish_by(_before_exec)
    return execute(*arguments, **keywords)


def _finish_by(finish: Callable[[], object]) -> None:
    if _owner == os.getpid():
        catch_sigterm()
        with suppress(BaseException):
            finish()


@cache
def _wrap_functions() -> None:
    # A server puts the default back after its own shutdown, and then sends itself the signal again.
    _StandIn(sys.modules["_signal"], "signal", _catch_after)
    for module, name in ((signal, "raise_signal"), (os, "kill"), (os, "killpg")):
        _StandIn(module, name, _catch_after)
    _StandIn(os, "_exit", _finish_before_exit)
    for name in ("execv", "execve"):  # the rest of the family calls these
        _StandIn(os, name, _finish_before_exec)
