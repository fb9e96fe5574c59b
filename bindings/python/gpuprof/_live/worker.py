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

_folder = ""  # the program may clear the variables
_profiler: Profiler | None = None


def begin() -> None:
    """For the start of the interpreter."""
    parent = os.environ.get(PARENT_VARIABLE)
    if not os.environ.get(FOLDER_VARIABLE) or parent not in (None, str(os.getppid())):
        return
    try:
        _start()
    except Error as error:
        _fail(error)
        if _is_command():
            os._exit(2)
        return  # each of its forks would only say the same
    if parent is None:
        follow_forks()


def follow_forks() -> None:
    os.register_at_fork(after_in_child=_start_in_fork)


def _start_in_fork() -> None:
    try:
        if os.environ.get(FOLDER_VARIABLE):
            _start()
    except Error as error:
        # With that status the parent had initialised CUDA, so the child cannot use it.
        if error.status != "invalid_state":
            _fail(error)


def _start() -> None:
    global _folder, _profiler
    _folder = os.environ[FOLDER_VARIABLE]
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
        _fail(error)


def _is_command() -> bool:
    return os.path.exists(f"{_folder}/{os.getppid()}.waits")


def _fail(error: Error) -> None:
    """gpuprof prints it when the command ends, which for any other process may be much later."""
    with suppress(OSError), open(f"{_folder}/{os.getpid()}.failed", "wb") as file:
        file.write(str(error).encode(errors="backslashreplace"))
    if not _is_command():
        with suppress(AttributeError, OSError, ValueError):
            print(f"gpuprof: process {os.getpid()}: {error}", file=sys.__stderr__, flush=True)
