"""Runs a command in a process of its own, and ends as that does."""

from __future__ import annotations

import os
import resource
import signal
import subprocess
from contextlib import AbstractContextManager, suppress
from typing import NoReturn

from .._ffi.errors import refusal

_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
_OF_TERMINAL = (signal.SIGINT, signal.SIGQUIT)


def _is_in_foreground() -> bool:
    """The terminal then sends its signals to the command too."""
    with suppress(OSError), open(os.ctermid(), "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _cannot_run(words: list[str], error: OSError) -> Exception:
    return refusal(f"Cannot run {words[0]}: {error.strerror}.")


def replace_process(words: list[str]) -> NoReturn:
    """The command gets this process's pid."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(words[0], words)
    except OSError as error:
        raise _cannot_run(words, error) from None


def run(words: list[str], meanwhile: AbstractContextManager[object]) -> int:
    """Gives its exit status, or the negative number of the signal that ended it.

    ``meanwhile`` is entered once it has started, so that it inherits nothing of that.
    """
    try:
        child = subprocess.Popen(words, close_fds=False)
    except OSError as error:
        raise _cannot_run(words, error) from None

    def forward(number: int, _: object) -> None:
        if number in _FORWARDED or not _is_in_foreground():
            child.send_signal(number)

    previous = {number: signal.signal(number, forward) for number in _FORWARDED + _OF_TERMINAL}
    try:
        with meanwhile:
            return child.wait()
    finally:
        for number, handler in previous.items():
            # A signal to the whole group may come to this process last.
            signal.signal(number, handler if number in _OF_TERMINAL else signal.SIG_IGN)


def end_as(status: int) -> int:
    """Ends by the command's signal, if that is what ``status`` stands for."""
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would replace the command's
        with suppress(OSError, ValueError):  # SIGKILL has no other action
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return 128 - status if status < 0 else status
