"""A thread that the program does not notice."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
import time
from _thread import start_new_thread
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# A fork waits no longer for a thread that is stuck, as in writing to a pipe that nobody reads.
_FORK_PATIENCE_S = 1.0

_PR_SET_NAME = 15
_NAME = b"libgpuprof"  # by which the library tells its own threads from the program's


@contextmanager
def _signals_blocked() -> Iterator[None]:
    """Threads started within inherit the mask, so the program's signals never go to them."""
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


class Ticker:
    """Calls ``tick`` from a thread that ``threading`` does not list, and that blocks every signal.

    The first call comes after ``delay_s``. Each gives the seconds until the next, or None for no
    more. The thread ends before a fork and starts again in the parent, so the child inherits no
    lock that it held, and Python has no thread to warn of.
    """

    def __init__(self, tick: Callable[[], float | None], delay_s: float) -> None:
        self._tick = tick
        self._due: float | None = time.monotonic() + delay_s
        self._changed = threading.Condition()  # guards the three below
        self._is_wanted = False
        self._is_alive = False
        self._native_id: int | None = None
        _open.add(self)
        self._resume()

    def close(self) -> None:
        """Waits for a call of ``tick`` that is under way. No other follows."""
        if self in _open and not sys.is_finalizing():  # by then Python has halted the thread
            _open.discard(self)
            self._pause(None)

    def _resume(self) -> None:
        with self._changed:
            self._is_wanted = self in _open and self._due is not None
            if self._is_wanted and not self._is_alive:
                # A process at its limit of threads does without this one.
                with _signals_blocked(), suppress(RuntimeError):
                    start_new_thread(self._run, ())
                    self._is_alive = True

    def _pause(self, patience_s: float | None) -> None:
        with self._changed:
            self._is_wanted = False
            self._changed.notify_all()
            # The garbage collector may close a ticker from the ticker's own thread.
            if self._native_id != threading.get_native_id():
                self._changed.wait_for(lambda: not self._is_alive, patience_s)

    def _leave_for_fork(self) -> None:
        deadline = time.monotonic() + _FORK_PATIENCE_S
        self._pause(_FORK_PATIENCE_S)
        # Linux counts a thread for a moment after its last line of Python.
        while os.path.exists(f"/proc/self/task/{self._native_id}") and time.monotonic() < deadline:
            time.sleep(0.0001)

    def _run(self) -> None:
        ctypes.CDLL(None).prctl(_PR_SET_NAME, _NAME)
        while self._wait_until_due():
            pause_s = None
            with suppress(Exception):  # the program's replacement for a stream may raise anything
                pause_s = self._tick()
            self._due = None if pause_s is None else time.monotonic() + pause_s
            # A stream that asks for the current thread, as Jupyter's does, has had it listed.
            vars(threading).get("_active", {}).pop(threading.get_ident(), None)

    def _wait_until_due(self) -> bool:
        """False when the thread is to end."""
        with self._changed:
            self._native_id = threading.get_native_id()
            if self._due is not None:
                self._changed.wait_for(lambda: not self._is_wanted, self._due - time.monotonic())
            self._is_alive = self._is_wanted and self._due is not None
            self._changed.notify_all()
            return self._is_alive


_open: set[Ticker] = set()


def _before_fork() -> None:
    for ticker in list(_open):
        ticker._leave_for_fork()


def _after_fork() -> None:
    for ticker in list(_open):
        ticker._resume()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_open.clear)
