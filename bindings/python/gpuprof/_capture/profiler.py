"""Captures: starting and stopping them, and leaving none behind.

C alone knows which profiler is running or closed, and refuses a call that comes out of order.
"""

from __future__ import annotations

import ctypes
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from typing import NamedTuple

from .._ffi.errors import CaptureWarning, Error
from .._ffi.library import lib
from .._options import as_flag, as_texts, set_option
from .._report.report import Report
from . import frames, peers
from .cupti_search import offer_site_packages
from .progress import ProgressBar, is_watched, read_progress
from .ranges import sync_nvtx_variable
from .steps import hear_optimizers
from .workload import Workload


def _last_prompt_error() -> object:
    """The last exception that reached an interactive prompt. Python and IPython both keep it."""
    return getattr(sys, "last_value", None)


class _Start(NamedTuple):
    """Where a capture was started, which tells whether a failed notebook cell left it behind."""

    thread: int
    prompt_error: object

    @classmethod
    def here(cls) -> _Start:
        return cls(threading.get_ident(), _last_prompt_error())

    def was_interrupted(self) -> bool:
        """Whether an exception has since ended the cell, or the statement, that started it."""
        now = self.here()
        return self.thread == now.thread and self.prompt_error is not now.prompt_error


_this_thread = threading.local()  # `started` is a weak reference to the last profiler it started
_warm: tuple[object, Profiler] | None = None  # measure()'s last options, and their profiler


def _forget_parent() -> None:
    global _warm
    _warm = None


os.register_at_fork(
    before=lib.gpuprof_before_fork,
    after_in_parent=lib.gpuprof_after_fork,
    after_in_child=_forget_parent,
)


def _new_handle() -> ctypes.c_void_p:
    """A C profiler that is freed with the handle, which every call that uses it holds."""
    handle = ctypes.c_void_p()
    lib.gpuprof_profiler_new(handle)
    # Not at exit, where daemon threads may still be using it.
    weakref.finalize(handle, lib.gpuprof_profiler_free, handle.value).atexit = False
    return handle


def _close_all(bars: list[ProgressBar]) -> None:
    while bars:
        bars.pop().close()


def _abandon(handle: ctypes.c_void_p, bars: list[ProgressBar], pid: int) -> None:
    """Closes a profiler that is collected, or left at exit. That saves its capture, if asked."""
    if pid == os.getpid():
        lib.unchecked("gpuprof_profiler_close")(handle, None)
        _close_all(bars)


class Profiler:
    """Runs any number of captures with the same options, one after the other.

    Each ``with`` block, or each ``start()`` and ``stop()``, is one capture. The set-up stays warm
    between them, and so other processes cannot use the GPU's counters until ``close()``.

    The options are those of docs/options.md. A list gives several values, and None the default.
    ``progress`` shows a bar on stderr while a capture runs.

    Any threads may use it at once. A call that comes out of order raises Error and changes nothing.
    """

    def __init__(self, *, progress: bool = False, **options: object) -> None:
        self._handle = _new_handle()
        self._pid = os.getpid()
        self._shows_progress = progress
        self._take_over: bool | None = None  # as the user gave it; None leaves it to us
        self._closes_at_stop = False
        # Keeps the next three in step with C's starts and stops. A signal handler may re-enter it.
        self._lock = threading.RLock()
        self._report: Report | None = None
        self._last_start: _Start | None = None
        self._bars: list[ProgressBar] = []
        weakref.finalize(self, _abandon, self._handle, self._bars, self._pid)
        self._set(options)

    @classmethod
    def from_environment(cls, *, progress: bool = False, **options: object) -> Profiler:
        """A profiler set up by the GPUPROF_* variables, and then by ``options``."""
        profiler = cls(progress=progress)
        lib.gpuprof_profiler_read_environment(profiler._handle)
        profiler._take_over = as_flag(os.environ.get("GPUPROF_TAKE_OVER"))
        if os.environ.get("GPUPROF_STEPS") or os.environ.get("GPUPROF_ANALYZE"):
            hear_optimizers()
        profiler._set({name: value for name, value in options.items() if value is not None})
        return profiler

    @property
    def report(self) -> Report:
        """The report of the last capture, once it has stopped."""
        report = self._report
        if report is None:
            self._refuse_if_forked()
            raise Error(
                "There is no report yet. Read it after the with block, or stop().", "invalid_state"
            )
        return report

    @property
    def done(self) -> bool:
        """Whether another step would add nothing, as after the last pass, window or capture."""
        if not self._is_running():
            return self._report is not None or self._pid != os.getpid()
        return bool(read_progress(self._handle).done)

    def start(self) -> None:
        """Starts a capture of the launches of every thread, or of those within its window."""
        self._prepare()
        bars = self._new_bars(self._shows_progress)
        try:
            with self._locked():
                self._start(bars)
        finally:
            _close_all(bars)

    def step(self) -> None:
        """Ends one iteration of the program's loop. With replay="steps" the next pass follows."""
        self._refuse_if_forked()
        lib.gpuprof_profiler_step(self._handle)

    def snapshot(self, *, since_last: bool = False) -> Report:
        """A report of the capture so far, which goes on. Any thread may ask while others launch.

        With ``since_last`` it holds only what has been added since the snapshot before. It waits
        up to ``max_wait`` for selected work that is still running, and is not saved to ``output``.
        """
        self._refuse_if_forked()
        made = ctypes.c_void_p()
        if since_last:
            lib.gpuprof_profiler_snapshot_since_last(self._handle, made)
        else:
            lib.gpuprof_profiler_snapshot(self._handle, made)
        return Report(made)

    def stop(self) -> Report:
        """Waits for the launches that were selected, ends the capture, and returns its report.

        When this raises because saving failed or ``strict`` is on, ``report`` is still set.
        """
        self._refuse_if_forked()
        return _warn_if_wanting(self._finish(lib.gpuprof_profiler_stop) or self.report)

    def measure(
        self,
        fn: Callable[[], object],
        *,
        warmup: int = 1,
        repeat: int = 5,
        reset: Callable[[], object] | None = None,
    ) -> Report:
        """Runs ``fn`` once for each pass of each repeat, so that no kernel is replayed.

        The report is that of one run, and each value is the median of the repeats. ``reset`` runs
        before each run, unmeasured. An exception in either ends the measuring and propagates.
        """
        work = Workload(fn, reset, warmup, repeat)
        return _warn_if_wanting(self._run(lib.gpuprof_profiler_measure, work, self._shows_progress))

    def analyze(
        self, step: Callable[[], object], reset: Callable[[], object] | None = None
    ) -> Report:
        """As ``gpuprof.analyze``, with this profiler's options."""
        work = Workload(step, reset, warmup=0, repeat=1)
        return _warn_if_wanting(self._run(lib.gpuprof_profiler_analyze, work, self._shows_progress))

    def close(self) -> None:
        """Stops a capture that is running, and releases the counters. The report stays.

        A ``measure`` that is under way goes on to its end, and the counters are released then.
        """
        if self._pid == os.getpid():
            self._finish(lib.gpuprof_profiler_close)

    def __enter__(self) -> Profiler:
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: object) -> None:
        if kind is not None:
            self._stop_quietly()
        elif report := self._stop_if_capturing():
            _warn_if_wanting(report)

    def _set(self, options: dict[str, object]) -> None:
        for name, value in options.items():
            set_option(self._handle, name, value)
        if "take_over" in options:
            self._take_over = as_flag(options["take_over"])
        if options.get("steps") is not None or as_flag(options.get("analyze")):
            hear_optimizers()
        sync_nvtx_variable()

    def _is_running(self) -> bool:
        return bool(lib.gpuprof_profiler_is_running(self._handle))

    def _locked(self) -> AbstractContextManager[object]:
        # Its holder may be gone: a thread of the parent, or a daemon that Python has halted.
        return nullcontext() if sys.is_finalizing() or self._pid != os.getpid() else self._lock

    def _new_bars(self, progress: bool) -> list[ProgressBar]:
        return [ProgressBar(self._handle)] if progress else []

    def _refuse_if_forked(self) -> None:
        if self._pid != os.getpid():
            raise Error(
                f"This profiler belongs to process {self._pid}, from which this one was forked. "
                "Use it there, or spawn this process and give it a profiler of its own.",
                "invalid_state",
            )

    def _prepare(self) -> None:
        self._refuse_if_forked()
        if self._closes_at_stop and self._report is not None:
            raise Error(
                "This profiler is closed. A gpuprof.Profiler(...) can be reused.", "invalid_state"
            )
        _make_way()
        offer_site_packages()
        frames.offer_frameworks()

    def _start(self, bars: list[ProgressBar]) -> None:
        """Takes the bars out of the list if the capture starts."""
        was_running = self._is_running()
        try:
            self._in_turn(lambda: lib.gpuprof_profiler_start(self._handle))
            self._report = None
            self._last_start = _Start.here()
            _this_thread.started = weakref.ref(self)
            self._bars += bars
            bars.clear()
        except BaseException as error:
            # Ctrl-C during the C call is raised only once the capture has begun.
            if not (isinstance(error, Error) or was_running):
                lib.unchecked("gpuprof_profiler_stop")(self._handle, None)
            raise

    def _in_turn(self, start: Callable[[], None]) -> None:
        """Calls ``start``, taking CUPTI from another profiler if that one has finished."""
        if not self._take_over:
            peers.refuse_if_busy()
        if self._take_over is None:
            # An earlier call turned it on. During a capture this is refused, and so is the start.
            with suppress(Error):
                set_option(self._handle, "take_over", None)
        try:
            start()
            return
        except Error as error:
            blocked = error.cause == "other_profiler" and self._take_over is None
            if not (blocked and peers.holder_has_finished()):
                raise
        set_option(self._handle, "take_over", True)
        start()

    def _run(self, function: Callable[..., None], work: Workload, progress: bool) -> Report:
        """Holds no lock while the functions run: they may wait for a thread that calls us."""
        made = ctypes.c_void_p()
        self._prepare()
        work.on_first_call.append(self._forget_report)
        bars = self._new_bars(progress)
        try:
            self._in_turn(lambda: function(self._handle, work.struct, made))
        except Error:
            if not work.raised:
                raise
        finally:
            _close_all(bars)
            with self._locked():
                report = self._keep(made)
        if work.raised:
            raise work.raised.pop()
        return report or self.report

    def _forget_report(self) -> None:
        with self._locked():
            self._report = None

    def _keep(self, made: ctypes.c_void_p) -> Report | None:
        if not made:
            return None
        report = Report(made)
        if not self._is_running():  # or else another thread has begun the next capture
            self._report = report
            if self._closes_at_stop:
                lib.unchecked("gpuprof_profiler_close")(self._handle, None)
        return report

    def _finish(self, end: Callable[[ctypes.c_void_p, ctypes.c_void_p], None]) -> Report | None:
        """Calls C's stop or close. Returns the report if this call was the one to end a capture."""
        made = ctypes.c_void_p()
        bars: list[ProgressBar] = []
        try:
            with self._locked():
                try:
                    end(self._handle, made)
                finally:
                    bars += self._bars
                    self._bars.clear()
                    self._last_start = None
                    report = self._keep(made)
        finally:
            _close_all(bars)  # outside the lock, since it waits for a thread
        return report

    def _stop_if_capturing(self) -> Report | None:
        if self._pid != os.getpid():
            return None
        try:
            return self._finish(lib.gpuprof_profiler_stop)
        except Error as error:
            if error.status != "invalid_state":
                raise
        return None

    def _stop_quietly(self) -> None:
        """Stops after the program's own exception, which a failure of ours must not replace."""
        try:
            self._stop_if_capturing()
        except Error as error:
            with suppress(CaptureWarning):  # raised under -W error
                warnings.warn(str(error), CaptureWarning, stacklevel=3)


def _make_way() -> None:
    """Ends a capture that this thread started, if an exception has since ended a notebook cell."""
    started = getattr(_this_thread, "started", None)
    owner: Profiler | None = started() if started else None
    if owner is not None and (start := owner._last_start) and start.was_interrupted():
        owner._stop_quietly()


def _warn_if_wanting(report: Report) -> Report:
    """Warns of a capture that fell back or is empty, at the line that called the caller."""
    fell_back = any(value.reason == "no_counters" for value in report.total_details.values())
    for finding in report.findings[:1]:
        empty = report.accounting.measured == 0 and report.capture.mode != "off"
        if fell_back or empty or finding.severity == "error":
            warnings.warn(str(finding), CaptureWarning, stacklevel=3)
    return report


def profile(*, progress: bool = False, **options: object) -> Profiler:
    """A profiler for one ``with`` block, which releases the counters when the block ends.

    An exception in the block stops the capture and propagates, and ``report`` is still set.
    """
    profiler = Profiler(progress=progress, **options)
    profiler._closes_at_stop = True
    return profiler


def measure(
    fn: Callable[[], object],
    *,
    warmup: int = 1,
    repeat: int = 5,
    reset: Callable[[], object] | None = None,
    progress: bool = False,
    **options: object,
) -> Report:
    """``Profiler(**options).measure(fn, ...)``, on a profiler that is kept for the next call.

    Calls with the same options therefore share one set-up, as an autotuner needs. Other processes
    cannot use the GPU's counters until ``detach()``.
    """
    global _warm
    work = Workload(fn, reset, warmup, repeat)
    texts = {name: as_texts(value) for name, value in options.items() if value is not None}
    warm = _warm  # another thread may replace it
    if warm is None or warm[0] != texts:
        warm = _warm = texts, Profiler(progress=False, **texts)
    return _warn_if_wanting(warm[1]._run(lib.gpuprof_profiler_measure, work, progress))


def analyze(
    step: Callable[[], object],
    reset: Callable[[], object] | None = None,
    *,
    progress: bool | None = None,
    **options: object,
) -> Report:
    """Runs ``step`` some 25 to 60 times, and gives a report whose ``advice`` says what to change.

    No kernel is replayed, so the program goes on as after as many plain steps. ``reset`` runs
    before each, unmeasured. An exception in either ends the analysis and propagates. The option
    ``budget`` limits the time. Progress shows on a terminal, unless ``progress`` says otherwise.
    """
    work = Workload(step, reset, warmup=0, repeat=1)
    shows_progress = is_watched() if progress is None else progress
    with closing(Profiler(progress=False, **options)) as profiler:
        return _warn_if_wanting(profiler._run(lib.gpuprof_profiler_analyze, work, shows_progress))


def detach() -> None:
    """Removes the small cost that CUPTI leaves on every launch, and releases the counters.

    Once a process has made a CUDA graph, some or all of that cost stays: graphs that were traced
    need CUPTI. So it does while another thread is launching, and right after torch.profiler, until
    a capture has taken CUPTI back.
    Do not call it while a graph is being recorded, which it would break.
    """
    global _warm
    _make_way()
    _warm = None
    peers.refuse_if_busy()
    try:
        lib.gpuprof_detach()
    except Error as error:
        # A torch.profiler that is over keeps CUPTI's one slot, and is left to it.
        if not (error.cause == "other_profiler" and peers.holder_has_finished()):
            raise
