"""Capture from a process that is already running.

The process must have opted in: with a gpuprof.Monitor, with GPUPROF_ATTACHABLE=1, or under
`gpuprof run --attachable`. Unless --duration or --steps says otherwise, the capture lasts 2 s.
"""

from __future__ import annotations

import argparse
import signal
from contextlib import suppress

from .._capture.profiler import Profiler
from .._ffi.errors import Error, refusal
from .._live.attach import request
from ._flags import add_option_flags, options_of
from ._printing import add_printing_flags, check_printing, print_report
from ._saving import check_saving, with_absolute_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("pid", type=int, metavar="PID", help="the process")
    add_printing_flags(parser)
    add_option_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.kill or arguments.target_processes == "all":
        raise refusal("--kill and --target-processes are for gpuprof run. Attach to each process.")
    profiler = Profiler(progress=False, **with_absolute_output(options_of(arguments)))
    check_saving(profiler, [])
    check_printing(arguments)
    try:
        report = request(arguments.pid, profiler)
    except (Error, KeyboardInterrupt) as error:
        with suppress(Error):
            print_report(profiler.report, arguments)
        if isinstance(error, Error):
            raise
        return 128 + signal.SIGINT
    print_report(report, arguments)
    return 0
