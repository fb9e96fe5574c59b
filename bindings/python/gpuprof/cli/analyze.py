"""Find out what to change in an unmodified program, and how much time that would save.

The program runs with its own arguments and exit status. An optimizer or gpuprof.step() ends its
steps. After a few dozen the advice follows on stderr, and the program goes on.
"""

from __future__ import annotations

import argparse

from .._options import option_table
from . import run as run_command
from ._brief import add_brief_flag
from ._flags import add_option_flag
from ._ncu_arguments import add_flags
from ._ncu_table import FLAGS

# The library takes a few more, as variables or from `gpuprof run --analyze`.
_OPTIONS = ("budget", "devices", "ranks", "kernels", "exclude_kernels", "collectives", "strict")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = run_command.USAGE
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module")
    add_option_flag(parser, option_table()["output"], "-o")
    add_brief_flag(parser)
    add_flags(parser, (flag for flag in FLAGS if flag.name in ("--kill", "--target-processes")))
    parser.add_argument("--no-progress", action="store_true", help="show no progress bar")
    for name in _OPTIONS:
        add_option_flag(parser, option_table()[name])
    parser.add_argument("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    """It is `gpuprof run --analyze`, with fewer flags."""
    parser = argparse.ArgumentParser()
    run_command.add_arguments(parser)
    defaults = vars(parser.parse_args([]))
    return run_command.run(argparse.Namespace(**defaults | vars(arguments) | {"analyze": True}))
