"""Profile an unmodified program: a Python script, module or command, or one that links libgpuprof.

It runs with its own arguments and exit status. The table follows on stderr when it ends, also after
an exception, Ctrl-C or SIGTERM. Flags override the GPUPROF_* variables.
"""

from __future__ import annotations

import argparse
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._capture.profiler import Profiler
from .._capture.threads import Ticker
from .._ffi.errors import Error, refusal
from .._live import attach, endings, worker
from .._options import normalized
from . import _command, _program, _script
from ._brief import brief
from ._flags import add_option_flags, options_of
from ._output import complain
from ._printing import (
    add_printing_flags,
    check_printing,
    print_driver_trouble,
    print_report,
    prints_data,
)
from ._saving import check_saving, with_absolute_output
from ._workers import Workers, load_gpuprof_in_children

USAGE = "%(prog)s [flags] (SCRIPT | -m MODULE | COMMAND) [its arguments]"

_STDIN = 0
_FAILED = 2
_LOOKING_S = 0.2
_GOES_ON = "The program goes on. --kill yes would have ended it."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = USAGE
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    parser.add_argument(
        "--attachable", action="store_true", help="capture nothing until gpuprof attach asks"
    )
    add_printing_flags(parser)
    parser.add_argument("--no-progress", action="store_true", help="show no progress bar")
    add_option_flags(parser)
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    follows = arguments.target_processes == "all"
    program = _program.find(arguments.program, arguments.is_module, follows)
    if arguments.attachable:
        return _run_attachable(program, arguments, follows)

    options = _options(arguments, follows)
    progress = not (arguments.quiet or arguments.no_progress or follows)
    try:
        profiler = Profiler.from_environment(progress=progress, **options)
    except Error as error:
        if follows and str(error).startswith("output has %q{"):
            way_out = (
                "gpuprof itself needs it too. For each worker's rank write %r, or %p for its pid."
            )
            raise refusal(f"{error} {way_out}") from None
        raise
    inputs = _inputs(program)
    check_saving(profiler, inputs)
    check_printing(arguments, inputs)
    if arguments.kill and (follows or program.is_command) and _setting(options, "launch_count"):
        complain(
            "--kill: --launch-count ends only a script that runs alone in gpuprof's own process. "
            "This program is ended once a window of --steps or --duration has closed."
        )
    brief.reserve_stdout()
    if program.is_command:
        return _run_command(program, Workers(options, follows), arguments)

    script = _prepare(program)
    if script is None:
        return 1
    workers = Workers(options, follows) if follows else None
    capture = _Capture(Profiler.from_environment() if follows else profiler, workers, arguments)
    capture.start()
    if _setting(options, "analyze") == "on" and not workers:
        _when(lambda: profiler.done, lambda: _answer(capture, arguments.kill))
    elif arguments.kill:
        _when(workers.are_complete if workers else lambda: _is_complete(profiler, options), _kill)
    return _run_script(script, capture.finish_after_script)


def _setting(options: dict[str, Any], name: str) -> str | None:
    return normalized(name, options.get(name, os.environ.get(f"GPUPROF_{name.upper()}")))


def _options(arguments: argparse.Namespace, follows: bool) -> dict[str, Any]:
    options = with_absolute_output(options_of(arguments), "gpuprof-%p.json" if follows else None)
    if _setting(options, "replay") == "steps" and not _setting(options, "steps"):
        options["steps"] = "1-"  # the first also makes the model, and so is like no other
    return options


def _inputs(program: _program.Program) -> list[str | int]:
    """The files that the program may well read."""
    target, *words = program.words
    values = [word.partition("=")[2] for word in words]  # --config=FILE, data=FILE
    sources = _script.files_of(target, program.is_module)
    return [*sources, *map(os.path.expanduser, words + values), _STDIN]


def _run_attachable(program: _program.Program, arguments: argparse.Namespace, follows: bool) -> int:
    if options := options_of(arguments):
        flag = "--" + next(iter(options)).replace("_", "-")
        raise refusal(f"--attachable captures nothing by itself. Give {flag} to gpuprof attach.")
    if follows or program.is_command:
        os.environ[attach.VARIABLE] = "1"
        load_gpuprof_in_children()
    if program.is_command:
        _command.replace_process(program.words)
    script = _prepare(program)
    if script is None:
        return 1
    attach.allow_attach()
    if follows:
        attach.follow_forks()
    return _run_script(script, lambda: True)


def _run_command(program: _program.Program, workers: Workers, arguments: argparse.Namespace) -> int:
    workers.await_command()
    if arguments.kill:
        _when(workers.are_complete, _kill)
    try:
        status = _command.run(program.words, workers.looking_out())
    except Error:
        workers.remove()
        raise
    if status and not (arguments.kill and status in (-signal.SIGTERM, 128 + signal.SIGTERM)):
        how = f"by signal {-status}" if status < 0 else f"with the status {status}"
        brief.note_failure(f"The program ended {how}.")
    succeeded = _print(lambda: workers.finish(arguments), arguments)
    brief.settle()  # this process may now end by a signal
    return _command.end_as(status or (0 if succeeded else _FAILED))


def _prepare(program: _program.Program) -> Callable[[], object] | None:
    """None if it cannot start, which Python's own words then explain."""
    try:
        return _script.prepare(program.words[0], program.words[1:], program.is_module)
    except (SyntaxError, ValueError, OSError) as error:
        brief.note_failure(f"The script cannot start: {error!r}")
        _script.print_traceback(error)
        return None


def _run_script(script: Callable[[], object], finish: Callable[[], bool]) -> int:
    pid = os.getpid()
    ending: BaseException | None = None
    try:
        script()
    except SystemExit as error:
        ending = error
    except BaseException as error:
        _script.print_traceback(error)
        ending = error
    if ending is not None and not (isinstance(ending, SystemExit) and ending.code in (None, 0)):
        brief.note_failure(f"The script ended with {ending!r}")
    succeeded = True
    if os.getpid() == pid:
        if not isinstance(ending, KeyboardInterrupt):
            _wait_for_threads()
        succeeded = finish()
    return _exit_status(ending, succeeded)


def _wait_for_threads() -> None:
    """Python waits for them after the script's last line, and their launches count too."""
    # Unlike a join of each thread, this first tells the idle workers of executors to end.
    shutdown = getattr(sys.modules.get("threading"), "_shutdown", None)
    if shutdown is not None:
        with suppress(KeyboardInterrupt):
            shutdown()


def _is_complete(profiler: Profiler, options: dict[str, Any]) -> bool:
    has_window = _setting(options, "steps") or _setting(options, "duration")
    is_complete = bool(has_window) and profiler.done
    if most := int(_setting(options, "launch_count") or 0):
        counts = profiler.snapshot().accounting
        is_complete |= counts.measured + counts.lost >= most
    return is_complete


def _when(is_complete: Callable[[], bool], action: Callable[[], None]) -> None:
    def look() -> float | None:
        if not is_complete():
            return _LOOKING_S
        action()
        return None

    Ticker(look, _LOOKING_S)


def _kill() -> None:
    """The signal goes to this process, which passes it on if the program has one of its own."""
    endings.send_signal(os.getpid(), signal.SIGTERM)


def _answer(capture: _Capture, kills: bool) -> None:
    """An analysis takes seconds, and the program may run for days."""
    capture.finish()
    if kills:
        _kill()
    else:
        Ticker(lambda: complain(_GOES_ON, sys.__stderr__), delay_s=1)


def _print(print_results: Callable[[], bool], arguments: argparse.Namespace) -> bool:
    # The program may have closed or replaced its streams.
    with suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    try:
        return print_results()
    except (BrokenPipeError, ValueError):
        return True
    except Error as error:
        # The table is a courtesy, but a script may be waiting for JSON or CSV.
        if error.status == "io" and not prints_data(arguments):
            return True
        complain(error, sys.__stderr__)
        return False


class _Capture:
    """That of this process, and the reports of any others."""

    def __init__(
        self, profiler: Profiler, workers: Workers | None, arguments: argparse.Namespace
    ) -> None:
        self._profiler = profiler
        self._workers = workers
        self._arguments = arguments
        self._lock = threading.RLock()  # SIGTERM finishes from another thread
        self._succeeded: bool | None = None

    def start(self) -> None:
        try:
            self._profiler.start()
        except Error:
            if self._workers:
                self._workers.remove()
            raise
        if self._workers:
            worker.follow_forks()
        endings.finish_with(self.finish, after_sigterm=True, before_exec=self._finish_before_exec)

    def finish_after_script(self) -> bool:
        endings.catch_sigterm()
        if self._workers:
            # Its exit handler ends the daemon processes, and waits for the others.
            getattr(sys.modules.get("multiprocessing.util"), "_exit_function", bool)()
        succeeded = self.finish()
        endings.finish_with(bool, after_sigterm=False)
        return succeeded

    def finish(self) -> bool:
        """Stops the capture and prints, once. False if that, saving or `strict` fails."""
        with self._lock:
            if self._succeeded is None:
                self._succeeded = False
                self._succeeded = self._stop_and_print()
            return self._succeeded

    def _finish_before_exec(self) -> None:
        self.finish()
        os.environ.pop(worker.FOLDER_VARIABLE, None)  # nobody is left to gather reports
        complain(
            "The program replaces itself by exec, and what follows is not profiled. To follow an "
            "exec, give it a process of its own: gpuprof run python -u SCRIPT.",
            sys.__stderr__,
        )

    def _stop_and_print(self) -> bool:
        failure = None
        try:
            self._profiler.close()  # unlike stop() it does not warn of the findings
        except Error as error:
            failure = error
            brief.note_failure(error)
        has_printed = _print(self._print_results, self._arguments)
        if failure is not None:
            complain(failure, sys.__stderr__)
        return has_printed and failure is None

    def _print_results(self) -> bool:
        report = self._profiler.report
        if self._workers:
            return self._workers.finish(self._arguments, report)
        print_report(report, self._arguments)
        print_driver_trouble(report)
        return True


def _exit_status(ending: BaseException | None, succeeded: bool) -> int:
    if isinstance(ending, KeyboardInterrupt):
        # Python then ends by SIGINT after its clean-up, which is how a shell knows to stop too.
        sys.excepthook = lambda *_: None
        raise ending
    if isinstance(ending, SystemExit):
        if ending.code not in (None, 0):
            raise ending
    elif ending is not None:
        return 1
    return 0 if succeeded else _FAILED
