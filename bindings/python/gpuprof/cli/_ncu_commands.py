"""The flags of Nsight Compute that take the place of a program: --import, --list-*, --query-*."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable, Iterable
from functools import partial

from .. import __version__
from .._capture.metrics import list_metrics
from .._ffi.errors import refusal
from .._options import normalized, option_table
from .._render.text import table
from .._report.files import starts_with
from .._report.report import load
from ._flags import options_of
from ._ncu_arguments import check_flags, given, print_notes
from ._ncu_launches import Figure, Launch
from ._ncu_pages import csv_line
from ._ncu_sections import SECTIONS, SETS, TRACE, chosen
from ._output import refuse_printing_into
from ._printing import check_printing, print_page, print_report, write

_SUFFIX = ".ncu-rep"
_NCU_MAGIC = b"NVR\0"

# The options that can still be applied to a saved report.
_FOR_IMPORT = ("metrics", "devices", "launch_skip", "launch_count", "kernel_name_base")


def carry_out(arguments: argparse.Namespace, otherwise: Callable[[argparse.Namespace], int]) -> int:
    """Runs the command that a flag asks for. Without one, ``otherwise`` runs the program."""
    flags = [flag.split()[0] for flag, effect in given(arguments) if effect.kind == "command"]
    if not flags:
        if arguments.null_stdin:
            _read_nothing()
        return otherwise(arguments)
    notes = check_flags(arguments)
    commands = {_COMMANDS[flag] for flag in flags}
    if len(commands) > 1:
        raise refusal(f"{' and '.join(flags)} each print something else. Choose one.")
    if arguments.program:
        raise refusal(f"{flags[0]} runs no program. Leave out {arguments.program[0]}, or the flag.")
    if arguments.output:
        raise refusal(f"{flags[0]} saves no report. Leave out -o; --log-file saves what it prints.")
    if commands != {_list_metrics}:  # options_of() prints them
        print_notes(notes, arguments)
    commands.pop()(arguments)
    return 0


def _read_nothing() -> None:
    descriptor = os.open(os.devnull, os.O_RDONLY)
    if descriptor:  # it is 0 if stdin was closed
        os.dup2(descriptor, 0)
        os.close(descriptor)


def _words(values: Iterable[str] | None) -> list[str]:
    return ",".join(values or ()).replace(",", " ").split()


def _print_rows(rows: list[tuple[str, ...]], arguments: argparse.Namespace) -> None:
    check_printing(arguments)
    lines = map(csv_line, rows) if arguments.csv else table(rows, "<" * len(rows[0]))
    write("\n".join(lines), arguments)


def _version(arguments: argparse.Namespace) -> None:
    _print_rows([(f"gpuprof {__version__}",)], arguments)


def _measures(names: Iterable[str]) -> str:
    sections = [SECTIONS[name] for name in names]
    metrics = ",".join(dict.fromkeys(filter(None, (section.metrics for section in sections))))
    flags = [f"--mode {section.mode}" for section in sections if section.mode]
    return " ".join([*flags, *([f"--metrics {metrics}"] if metrics else [])]) or "nothing"


def _list_sets(arguments: argparse.Namespace) -> None:
    rows = ((name, _measures(sections.split())) for name, sections in SETS.items())
    _print_rows([("Identifier", "Stands for"), *rows], arguments)


def _list_sections(arguments: argparse.Namespace) -> None:
    rows = ((name, _measures([name])) for name in sorted(SECTIONS))
    _print_rows([("Identifier", "Stands for"), *rows], arguments)


def _list_metrics(arguments: argparse.Namespace) -> None:
    options = options_of(argparse.Namespace(**{**vars(arguments), "list_metrics": None}))
    names = dict.fromkeys(_words(options.get("metrics", [TRACE])))
    _print_rows([(name,) for name in names], arguments)


def _query_metrics(arguments: argparse.Namespace) -> None:
    chips = _words([arguments.chips or ""])
    if not chips and _words(arguments.devices) not in ([], ["0"]):
        raise refusal("Metrics are listed for device 0. For another, name its chip with --chips.")
    wanted = {name.partition(".")[0] for name in _words(arguments.metrics)}
    rows: list[tuple[str, ...]] = [("Metric Name", "Metric Unit", "Metric Description")]
    for chip in chips or (None,):
        for metric in list_metrics(chip):
            base = metric.name.partition(".")[0]
            if metric.kind != "set" and (not wanted or base in wanted):
                rows.append((metric.name, metric.unit, metric.description))
    if len(rows) == 1:
        raise refusal(f"There is no metric {min(wanted)}. Search with gpuprof metrics WORD.")
    _print_rows(list(dict.fromkeys(rows)), arguments)


def _import(arguments: argparse.Namespace) -> None:
    path = _saved_file(os.path.expanduser(getattr(arguments, "import")))
    is_listing = arguments.page == "source" and not arguments.csv
    kernels = arguments.kernels or ["*"]
    allowed = (*_FOR_IMPORT, *(["kernels"] if is_listing and len(kernels) == 1 else []))
    unusable = [
        option.flag
        for name, option in option_table().items()
        if getattr(arguments, name) is not None and name not in allowed
    ]
    if unusable or arguments.kernel_regex:
        flag = unusable[0] if unusable else "--kernel-regex"
        raise refusal(f"{flag} cannot be applied to a saved report. Give it to the capture.")
    refuse_printing_into(path)
    check_printing(arguments, [path])
    report = load(path)
    if arguments.json:
        print_report(report, arguments)
        return
    if arguments.page == "source" and report.capture.mode != "source":
        raise refusal(f"{path} has no source lines. Capture with --section SourceCounters alone.")
    arguments.nvtx = True
    print_page([report], arguments, partial(_select, arguments), kernels[0])


def _saved_file(path: str) -> str:
    """ncu adds its suffix to the name that -o gives and we do not, so scripts have either name."""
    names = (path, path.removesuffix(_SUFFIX), path + _SUFFIX)
    path = next((name for name in names if os.path.exists(name) and not os.path.isdir(name)), path)
    if starts_with(path, _NCU_MAGIC):
        raise refusal(f"{path} was saved by ncu, and only ncu reads it. Capture with gpuprof run.")
    return path


def _select(
    arguments: argparse.Namespace, launches: list[Launch], figures: list[Figure]
) -> tuple[list[Launch], list[Figure]]:
    if devices := _words(arguments.devices):
        launches = [launch for launch in launches if launch.device in devices]
    launches = launches[_number(arguments, "launch_skip") :]
    launches = launches[: _number(arguments, "launch_count") or None]

    names = _words(arguments.metrics)
    for name in names:
        if not any(_is_named(figure, name) for figure in figures):
            raise refusal(f"The report has no metric {name}. Capture again with --metrics {name}.")
    titles = [SECTIONS[name].title for name in chosen(arguments.section, arguments.set, True)]
    if names or titles:
        figures = [
            figure
            for figure in figures
            if figure.section in titles or any(_is_named(figure, name) for name in names)
        ]
    return launches, figures


def _is_named(figure: Figure, name: str) -> bool:
    return name in (figure.name, figure.label) or figure.name.startswith(f"{name}.")


def _number(arguments: argparse.Namespace, name: str) -> int:
    text = normalized(name, getattr(arguments, name))
    if text is None:
        flag = option_table()[name].flag
        raise refusal(f"{flag} takes a whole number, but got {getattr(arguments, name)!r}.")
    return int(text or 0)


_COMMANDS = {
    "--version": _version,
    "--import": _import,
    "--list-sets": _list_sets,
    "--list-sections": _list_sections,
    "--list-metrics": _list_metrics,
    "--query-metrics": _query_metrics,
    "--query-metrics-mode": _query_metrics,
    "--query-metrics-collection": _query_metrics,
}
