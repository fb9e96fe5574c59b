"""Profile an unmodified Python script or module.

It runs in this process, with its own arguments and exit status. The table follows on stderr when
it ends, also after an exception or Ctrl-C. Flags override the GPUPROF_* variables.
"""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from contextlib import suppress
from importlib.machinery import all_suffixes

from .._capture.profiler import Profiler
from .._ffi.errors import Error, refusal
from .._ffi.library import lib, read_text
from .._options import normalized
from .._report.files import check_output, starts_with
from . import _script
from ._flags import add_option_flags, options_of
from ._output import complain
from ._printing import (
    add_printing_flags,
    check_printing,
    print_driver_trouble,
    print_report,
    prints_data,
)

_STDIN = 0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [flags] (SCRIPT | -m MODULE) [its arguments]"
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    add_printing_flags(parser)
    parser.add_argument("--no-progress", action="store_true", help="show no progress bar")
    add_option_flags(parser)
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    target, *program_arguments = _program(arguments.program, arguments.is_module)
    progress = not (arguments.quiet or arguments.no_progress)
    profiler = Profiler.from_environment(progress=progress, **_options(arguments))
    inputs = _inputs(_script.files_of(target, arguments.is_module), program_arguments)
    _check_output(profiler, inputs)
    check_printing(arguments, inputs)
    try:
        program = _script.prepare(target, program_arguments, arguments.is_module)
    except (SyntaxError, ValueError, OSError) as error:
        _script.print_traceback(error)
        return 1
    pid = os.getpid()
    profiler.start()
    ending: BaseException | None = None
    try:
        program()
    except SystemExit as error:
        ending = error
    except BaseException as error:
        _script.print_traceback(error)
        ending = error
    succeeded = True
    if os.getpid() == pid:
        if not isinstance(ending, KeyboardInterrupt):
            _wait_for_threads()
        succeeded = _finish(profiler, arguments)
    return _exit_status(ending, succeeded)


def _program(words: list[str], is_module: bool) -> list[str]:
    words = words[1:] if words[:1] == ["--"] else words
    if not words:
        problem = "There is nothing to run. Name a script, or a module after -m."
    elif is_module or (os.path.exists(words[0]) and not starts_with(words[0], b"\x7fELF")):
        return words
    elif os.path.basename(words[0]).startswith("python"):
        problem = f"Leave out {words[0]}: the script runs in gpuprof's own interpreter."
    elif os.path.exists(words[0]):
        problem = (
            f"{words[0]} is a compiled program, and gpuprof run takes Python scripts. Link it with "
            "libgpuprof and call gpuprof_start_from_environment()."
        )
    elif shutil.which(words[0]):
        problem = (
            f"{words[0]} is a command, not a script. Name its module after -m, or if it is a "
            "launcher, put gpuprof inside it: torchrun -m gpuprof run train.py."
        )
    else:
        problem = f"There is no script {words[0]}. For a module, put -m before its name."
    raise refusal(problem)


def _options(arguments: argparse.Namespace) -> dict[str, object]:
    options = options_of(arguments)
    if normalized("replay", options.get("replay", os.environ.get("GPUPROF_REPLAY"))) == "steps":
        raise refusal(
            "replay=steps needs the program's loop to call step(), which an unmodified script does "
            "not. Use gpuprof.profile(replay='steps') in the script, or leave --replay out."
        )
    output = options.get("output", os.environ.get("GPUPROF_OUTPUT"))
    if output and output != "-":  # which the library refuses
        # The script may change directory.
        output = os.path.expanduser(output)  # the shell leaves --output=~/x as it is
        options["output"] = os.path.join(os.getcwd().replace("%", "%%"), output)
    return options


def _inputs(sources: list[str], words: list[str]) -> list[str | int]:
    """The files that the program may well read."""
    values = [word.partition("=")[2] for word in words]  # --config=FILE, data=FILE
    return [*sources, *map(os.path.expanduser, words + values), _STDIN]


def _check_output(profiler: Profiler, inputs: list[str | int]) -> None:
    """Refuses an output that cannot be written, or that the program may well read."""
    output = read_text(lib.gpuprof_profiler_output_path, profiler._handle, decoder=os.fsdecode)
    if not output:
        return
    check_output(output, inputs)
    if os.path.isfile(output) and os.path.realpath(output).endswith(tuple(all_suffixes())):
        raise refusal(f"Saving to {output} would replace a Python module. Choose another output.")


def _wait_for_threads() -> None:
    """Python waits for them after the script's last line, and their launches count too."""
    # Unlike a join of each thread, this first tells the idle workers of executors to end.
    shutdown = getattr(sys.modules.get("threading"), "_shutdown", None)
    if shutdown is not None:
        with suppress(KeyboardInterrupt):
            shutdown()


def _finish(profiler: Profiler, arguments: argparse.Namespace) -> bool:
    """Stops the capture and prints its report. False when it could not be saved, or `strict`."""
    failure = None
    try:
        profiler.close()  # unlike stop() it does not warn of the findings, which are printed below
    except Error as error:
        failure = error
    # The program may have closed or replaced its streams.
    with suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()
    try:
        with suppress(BrokenPipeError, ValueError):
            print_report(profiler.report, arguments)
            print_driver_trouble(profiler.report)
    except Error as error:
        # The table is a courtesy, but a script may be waiting for JSON or CSV.
        failure = failure or (error if prints_data(arguments) else None)
    if failure is not None:
        complain(failure, sys.__stderr__)
    return failure is None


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
    return 0 if succeeded else 2
