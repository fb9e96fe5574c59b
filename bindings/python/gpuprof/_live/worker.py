"""A Python process that `gpuprof run` has started, or follows, profiles itself."""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import suppress

from .._capture.profiler import Profiler
from .._ffi.errors import Error
from . import endings

FOLDER_VARIABLE = "GPUPROF_RUN"
PARENT_VARIABLE = "GPUPROF_RUN_PARENT"  # it is set unless children are followed

_profiler: Profiler | None = None


def begin() -> None:
    """For the start of the interpreter."""
    parent = os.environ.get(PARENT_VARIABLE)
    if not os.environ.get(FOLDER_VARIABLE) or parent not in (None, str(os.getppid())):
        return
    try:
        _start()
    except Error as error:
        _complain(error)
    if parent is None:
        follow_forks()


def follow_forks() -> None:
    os.register_at_fork(after_in_child=_start_in_fork)


def _start_in_fork() -> None:
    with suppress(Error):  # the parent had initialised CUDA, so the child cannot use it
        if os.environ.get(FOLDER_VARIABLE):
            _start()


def _start() -> None:
    global _profiler
    _profiler = Profiler.from_environment()
    _profiler.start()
    endings.finish_with(_finish, after_sigterm=False)
    atexit.register(_finish)


def _finish() -> None:
    endings.catch_sigterm()
    try:
        if _profiler is not None:
            _profiler.close()
    except Error as error:
        _complain(error)


def _complain(error: Error) -> None:
    with suppress(AttributeError, OSError, ValueError):
        print(f"gpuprof: process {os.getpid()}: {error}", file=sys.__stderr__, flush=True)
