"""The ``gpuprof`` command.

Each command is a module of this package, named in ``COMMANDS``. The first line of its docstring is
its help, and it has two functions::

    def add_arguments(parser: argparse.ArgumentParser) -> None
    def run(arguments: argparse.Namespace) -> int  # the exit status

A ``gpuprof.Error`` that it raises is printed, and the exit status is then 2.
"""

from __future__ import annotations

from .. import Error, __version__
from .._imports import StandardLibraryFirst

with StandardLibraryFirst():
    import argparse
    import difflib
    import signal
    import sys
    from collections.abc import Mapping, Sequence
    from typing import NoReturn

    from .._ffi.escape import visible
    from . import _ncu_commands, analyze, attach, compare, doctor, merge, metrics, report, run
    from ._brief import FLAG as BRIEF_FLAG
    from ._brief import brief
    from ._ncu_words import CommandLine
    from ._output import complain

COMMANDS = (analyze, run, attach, doctor, metrics, report, compare, merge)
FAILED = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        brief.note_failure(message)
        super().error(visible(message))


def make_parser() -> argparse.ArgumentParser:
    return _make_parsers()[0]


def _make_parsers() -> tuple[argparse.ArgumentParser, Mapping[str, argparse.ArgumentParser]]:
    """The parser of the whole line, and that of each command."""
    parser = _Parser(prog="gpuprof", description="Profile CUDA kernels.")
    parser.add_argument("--version", action="version", version=f"gpuprof {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        description = module.__doc__ or ""
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(command=module, parser=command)
    return parser, commands.choices


def _refuse_unknown(parser: argparse.ArgumentParser, word: str) -> NoReturn:
    name = word.partition("=")[0]
    flags = parser._option_string_actions if name.startswith("--") else ()
    nearest = "".join(difflib.get_close_matches(name.lower(), flags, 1, cutoff=0.75))
    way_out = f"The nearest is {nearest}." if nearest else "--help lists what it takes."
    parser.error(f"there is no argument {name}. {way_out}")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The flags of ``run`` may be written in any way that Nsight Compute takes."""
    parser, commands = _make_parsers()
    line = CommandLine(commands["run"], words[1:]) if words and words[0] == "run" else None
    arguments, unknown = parser.parse_known_args(["run", *line.words] if line else words)
    if unknown:
        _refuse_unknown(arguments.parser, unknown[0])
    if line:
        arguments.flag_files = line.files
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    brief.promise(BRIEF_FLAG in words and not {"-h", "--help"}.intersection(words))
    try:
        with StandardLibraryFirst():  # argparse imports some modules only when it needs them
            arguments = parse(words)
        brief.promise(getattr(arguments, "brief", False))  # the word may be the program's
        if arguments.command is run:
            return _ncu_commands.carry_out(arguments, otherwise=run.run)
        status: int = arguments.command.run(arguments)
    except Error as error:
        brief.note_failure(error)
        complain(error)
        return FAILED
    except BrokenPipeError:  # as with `gpuprof metrics | head`
        return 128 + signal.SIGPIPE
    finally:
        brief.settle()
    return status
