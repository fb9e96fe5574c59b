"""Captures at the request of another process."""

from __future__ import annotations

import ctypes
import operator
import os
import warnings

from .._capture.profiler import Profiler
from .._capture.steps import hear_optimizers
from .._ffi.errors import CaptureWarning, Error, refusal
from .._ffi.library import lib
from .._options import as_flag
from .._report.report import Report
from .other_profilers import prepare_for_background

VARIABLE = "GPUPROF_ATTACHABLE"
_PIDS = range(1, 1 << 31)


def allow_attach() -> None:
    """From now on ``gpuprof attach`` can reach this process, from others of the same user."""
    prepare_for_background()
    hear_optimizers()
    lib.gpuprof_allow_attach()


def obey_variable() -> None:
    """For the import of the package. The variable is inherited, and so holds in forks too."""
    value = os.environ.get(VARIABLE)
    if value and as_flag(value) is None:
        warnings.warn(
            f"{VARIABLE} takes on or off, but got {value!r}.", CaptureWarning, stacklevel=2
        )
    if as_flag(value):
        try:
            allow_attach()
        except Error as error:
            warnings.warn(f"{VARIABLE}: {error}", CaptureWarning, stacklevel=2)
        follow_forks()


def follow_forks() -> None:
    os.register_at_fork(after_in_child=lib.unchecked("gpuprof_allow_attach"))


def request(pid: int, profiler: Profiler) -> Report:
    """If it raises after the capture, as when saving fails, ``profiler.report`` is still set."""
    if operator.index(pid) not in _PIDS:
        raise refusal(f"There is no process {pid}.")
    made = ctypes.c_void_p()
    try:
        lib.gpuprof_attach(pid, profiler._handle, made)
    finally:
        profiler._keep(made)
    return profiler.report


def attach(pid: int, **options: object) -> Report:
    """Has another process, which has opted in, run a capture with these options.

    Unless ``duration`` or ``steps`` says otherwise it lasts 2 seconds. It is the calling process
    that saves ``output``.
    """
    return request(pid, Profiler(progress=False, **options))
