"""A capture's progress bar, on stderr."""

from __future__ import annotations

import ctypes
import shutil
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from .._ffi import abi
from .._ffi.library import lib, read
from .threads import Ticker

_WIDTH = 20
_FIRST_DRAW_S = 0.5
_REDRAW_S = 0.2
_FIRST_LOG_PAUSE_S = 2.0
_LONGEST_LOG_PAUSE_S = 60.0


class Progress(NamedTuple):
    seen: int
    selected: int
    steps: int
    steps_needed: int
    done: int


def read_progress(profiler: ctypes.c_void_p) -> Progress:
    return Progress(**read(abi.gpuprof_progress, lib.gpuprof_profiler_progress, profiler))


def is_watched() -> bool:
    """Whether stderr is a terminal's or a notebook's."""
    with suppress(AttributeError, ValueError):
        return sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__
    return False


def describe(progress: Progress, seconds: float) -> str:
    """One line. Only a capture by steps knows its end; for others the bar shows that it lives."""
    parts = [f"{progress.seen:,} launches"]
    if progress.selected:
        parts.append(f"{progress.selected:,} counted")
    if progress.steps_needed > 1:
        steps = min(progress.steps, progress.steps_needed)
        bar = "#" * (_WIDTH * steps // progress.steps_needed)
        parts.insert(0, f"step {steps} of {progress.steps_needed}")
    else:
        bar = "-" * (int(seconds / _REDRAW_S) % (_WIDTH - 2)) + "###"
    return f"gpuprof [{bar:-<{_WIDTH}}] {', '.join(parts)}, {seconds:.0f} s"


class ProgressBar:
    """Draws from a thread of its own until ``close``. A short capture shows nothing.

    A terminal gets one line that is redrawn. A log gets whole lines, ever further apart.
    """

    def __init__(self, profiler: ctypes.c_void_p) -> None:
        self._profiler = profiler
        self._stream = sys.stderr
        self._began = time.monotonic()
        self._log_pause = _FIRST_LOG_PAUSE_S
        self._is_on_screen = False
        self._ticker = Ticker(self._draw, _FIRST_DRAW_S)

    def close(self) -> None:
        self._ticker.close()
        if self._is_on_screen:
            self._is_on_screen = False
            with suppress(OSError, ValueError):
                self._write("\x1b[K")

    def _draw(self) -> float:
        """Gives the seconds until the next time. An error, as of a closed stderr, ends the bar."""
        return self._redraw() if self._stream.isatty() else self._log()

    def _redraw(self) -> float:
        self._is_on_screen = True
        # The cursor is left at the start, so that the program's own output overwrites the bar.
        self._write(f"{self._line()[: shutil.get_terminal_size().columns - 1]}\x1b[K\r")
        return _REDRAW_S

    def _log(self) -> float:
        self._write(self._line() + "\n")
        pause, self._log_pause = self._log_pause, min(2 * self._log_pause, _LONGEST_LOG_PAUSE_S)
        return pause

    def _line(self) -> str:
        return describe(read_progress(self._profiler), time.monotonic() - self._began)

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
