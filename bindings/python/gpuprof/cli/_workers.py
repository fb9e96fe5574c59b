"""The other processes of a run: has them profile themselves, and gathers their reports.

lib/session/workers.h describes the folder through which they answer.
"""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from .._capture.profiler import Profiler
from .._ffi.errors import Error
from .._job.merge import merge_processes
from .._live import endings, worker
from .._options import as_variables, option_table
from .._report.report import Report, load
from ._output import complain
from ._printing import print_driver_trouble, print_job, print_report

_SITE = Path(__file__).resolve().parents[1] / "_site"
_PATIENCE_S = 5.0  # for one that is still saving, as after a signal to the whole group


def load_gpuprof_in_children() -> None:
    """Each Python that starts from now on imports the package before its program."""
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, (str(_SITE), os.environ.get("PYTHONPATH")))
    )


def _is_alive(pid: int) -> bool:
    try:
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2]
    except OSError:
        return False
    return not state.startswith(b"Z")


class Workers:
    """Sets the variables that the processes inherit."""

    def __init__(self, options: dict[str, object], follows_children: bool) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="gpuprof-run-"))
        self._follows_children = follows_children
        self._to_end: list[int] = []
        os.environ.update(as_variables(options))
        os.environ[worker.FOLDER_VARIABLE] = str(self._folder)
        os.environ.pop(worker.PARENT_VARIABLE, None)
        if not follows_children:
            os.environ[worker.PARENT_VARIABLE] = str(os.getpid())
        load_gpuprof_in_children()

    def await_command(self) -> None:
        """The child that this process starts next is the program itself."""
        (self._folder / f"{os.getpid()}.waits").touch()

    @contextmanager
    def looking_out(self) -> Iterator[None]:
        """A capture notices descendants that use a GPU unfollowed, and a shell has none."""
        with suppress(Error), ExitStack() as stack:
            if self._follows_children:
                defaults: dict[str, Any] = dict.fromkeys(option_table(), "")
                with suppress(Error):  # the workers have the same trouble, and tell of it
                    stack.enter_context(closing(Profiler.from_environment(**defaults))).start()
            yield

    def are_complete(self) -> bool:
        """Whether a window has closed for good, and no process that has used a GPU still captures.

        If so the program is to be ended, and finish() ends those of them that outlive it.
        """
        closed = self._pids(".closed")
        if not closed or any(_is_alive(pid) for pid in self._pids(".gpu") if pid not in closed):
            return False
        self._to_end = [pid for pid in closed if pid != os.getpid() and _is_alive(pid)]
        return True

    def finish(self, arguments: argparse.Namespace, own: Report | None = None) -> bool:
        """Prints what they have saved, or else ``own``. False if one failed or is missing."""
        for pid in self._to_end:  # a shell does not pass the signal on
            with suppress(OSError):
                endings.send_signal(pid, signal.SIGTERM)
        try:
            is_whole = self._await_reports()
            pids = [pid for pid in self._pids("") if self._report_of(pid)]
            paths = [str(self._report_of(pid)) for pid in pids]
            self._list_files(pids, arguments)
            if len(paths) > 1 or (paths and self._follows_children and arguments.json):
                print_job(merge_processes(paths), paths, arguments)
            elif report := load(paths[0]) if paths else own:
                print_report(report, arguments)
                print_driver_trouble(report)
            elif is_whole and not self._pids(".failed"):
                complain(self._why_nothing(), sys.__stderr__)
                return False
            return is_whole and not self._pids(".failed")
        finally:
            self._print_missed()
            self._print_failures()
            self.remove()

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _pids(self, suffix: str) -> list[int]:
        """In the order in which the processes began."""
        files = [each for each in self._folder.glob(f"[0-9]*{suffix}") if each.suffix == suffix]
        files.sort(key=lambda each: (each.lstat().st_mtime_ns, int(each.stem)))
        return [int(each.stem) for each in files]

    def _report_of(self, pid: int) -> Path | None:
        paths = (self._folder / f"{pid}{suffix}" for suffix in (".json", ".saved"))
        return next((path.resolve() for path in paths if path.exists()), None)

    def _owing(self) -> list[int]:
        return [pid for pid in self._pids(".gpu") if not self._report_of(pid)]

    def _await_reports(self) -> bool:
        deadline = time.monotonic() + _PATIENCE_S
        while any(map(_is_alive, self._owing())) and time.monotonic() < deadline:
            time.sleep(0.02)
        owing = self._owing()
        for pid in owing:
            fate = (
                "is still running, and saves its report when it ends"
                if _is_alive(pid)
                else "was killed or crashed before it could save its report. Ctrl-C does that to "
                "a compiled program, and SIGTERM does not. To have a report all the same, close "
                "the window earlier with --steps or --duration"
            )
            complain(f"Process {pid} used a GPU, and is missing here. It {fate}.", sys.__stderr__)
        return not owing

    def _list_files(self, pids: list[int], arguments: argparse.Namespace) -> None:
        links = {pid: self._folder / f"{pid}.saved" for pid in pids}
        saved = {pid: link.resolve() for pid, link in links.items() if link.exists()}
        if self._follows_children and not arguments.quiet:
            for pid, path in saved.items():
                complain(f"process {pid} saved {os.path.relpath(path)}", sys.__stderr__)

    def _print_missed(self) -> None:
        for pid in sorted({*self._pids(".missed")} - {*self._pids("")}):
            complain(
                f"Process {pid} used a GPU, and was not followed. A Python needs the GPUPROF_* "
                "variables, none of -E, -I and -S, and gpuprof's entry in PYTHONPATH: add to that, "
                "as in PYTHONPATH=.:$PYTHONPATH. A compiled program must link libgpuprof.",
                sys.__stderr__,
            )

    def _print_failures(self) -> None:
        """Each cause once. That of this process is printed by whoever stops its capture."""
        causes: dict[str, list[int]] = {}
        for pid in self._pids(".failed"):
            if pid != os.getpid():
                cause = (self._folder / f"{pid}.failed").read_text("utf-8", "replace")
                causes.setdefault(cause, []).append(pid)
        for cause, (first, *others) in causes.items():
            more = f" and {len(others)} more" if others else ""
            who = f"process {first}{more}: " if self._follows_children else ""
            complain(who + cause, sys.__stderr__)

    def _why_nothing(self) -> str:
        if self._pids("") in ([], [os.getpid()]):
            return (
                "Nothing was profiled: no process was a Python of 3.9 or later that kept its "
                "environment, or loaded libgpuprof 1.1."
            )
        if self._follows_children:
            return "There is no report, since none of the processes that were profiled used a GPU."
        return "There is no report, since the program ended before it could save one."
