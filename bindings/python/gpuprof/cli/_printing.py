"""What a command prints when its capture is over, where to, and the flags that choose both."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from importlib.machinery import all_suffixes

from .._capture.doctor import doctor
from .._capture.profiler import Profiler
from .._ffi.errors import Error, refusal
from .._ffi.library import lib, read_text
from .._job.summary import Job
from .._render.text import count, table, visible
from .._report.files import check_output, is_same_file, is_stream, replacing
from .._report.report import Report, load
from ._brief import add_brief_flag, brief
from ._ncu_arguments import add_flags, asks_for_page, print_notes
from ._ncu_launches import Figure, Launch, figures_of, launches_of
from ._ncu_pages import Page, csv_line
from ._ncu_table import PRINTING_FLAGS
from ._output import complain, show

_CHANNELS = {"stdout": 1, "stderr": 2}

# Narrows what a page shows.
Selection = Callable[[list[Launch], list[Figure]], tuple[list[Launch], list[Figure]]]


def add_printing_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("printing")
    group.add_argument("--json", action="store_true", help="print the summary as JSON on stdout")
    add_brief_flag(group)
    add_flags(group, PRINTING_FLAGS)
    parser.set_defaults(flag_files=[])


def check_printing(arguments: argparse.Namespace, inputs: Iterable[str | int] = ()) -> None:
    """Call it before the program starts. ``inputs`` are files that no output may replace."""
    if arguments.json and asks_for_page(arguments):
        raise refusal("--json prints the summary, and no page. Leave out --csv, --page or --print.")
    if arguments.brief and (arguments.json or arguments.log_file or asks_for_page(arguments)):
        raise refusal("--brief is all that is printed. Leave out --json, --log-file and the pages.")
    has_log = arguments.log_file not in (None, *_CHANNELS)
    if not (has_log or arguments.flag_files):
        return
    pattern = arguments.output or os.environ.get("GPUPROF_OUTPUT")
    output = _filled_in(pattern) if pattern else None
    if output:
        check_output(output, arguments.flag_files)
    if has_log:
        try:
            arguments.log_file = _log_path(
                arguments.log_file, output, [*inputs, *arguments.flag_files]
            )
        except Error as error:
            raise Error(f"--log-file: {error}", error.status) from None


def _filled_in(pattern: str) -> str:
    """The absolute path that a name with marks, such as %p, stands for."""
    profiler = Profiler(output=os.path.expanduser(pattern))
    try:
        path = read_text(lib.gpuprof_profiler_output_path, profiler._handle, decoder=os.fsdecode)
    finally:
        profiler.close()
    return os.path.join(os.getcwd(), path)


def _log_path(pattern: str, output: str | None, inputs: list[str | int]) -> str:
    """An absolute path, or the name of the channel that already leads there."""
    path = _filled_in(pattern)
    check_output(path, inputs)
    target = os.path.realpath(path)
    if output and not is_stream(path) and target == os.path.realpath(output):
        raise refusal(f"{path} is where the report is saved. Choose another name.")
    if os.path.isfile(path) and target.endswith(tuple(all_suffixes())):
        raise refusal(f"Saving to {path} would replace a Python module. Choose another name.")
    return next((name for name, number in _CHANNELS.items() if is_same_file(path, number)), path)


def prints_data(arguments: argparse.Namespace) -> bool:
    """Whether a script may be waiting for the output, so that a failure to print it is an error."""
    return bool(arguments.json or arguments.brief or arguments.log_file or asks_for_page(arguments))


def print_report(report: Report, arguments: argparse.Namespace) -> None:
    if arguments.brief:
        brief.print(report)
    elif arguments.json:
        write(json.dumps(report.to_dict(), indent=2), arguments)
    elif report.capture.mode == "off":
        _print_findings(report)
    elif asks_for_page(arguments):
        print_page([report], arguments)
    else:
        if arguments.quiet or arguments.log_file not in (None, *_CHANNELS):
            _print_findings(report)
        _print_table(report, arguments)


def print_job(job: Job, reports: Sequence[str], arguments: argparse.Namespace) -> None:
    """For several processes. ``reports`` are the paths of the saved reports that ``job`` merges."""
    if arguments.json:
        write(json.dumps(job.to_dict(), indent=2), arguments)
        return
    if arguments.brief or arguments.analyze:
        complain(f"The advice is for the first of {len(reports)} processes.", sys.__stderr__)
        print_report(load(reports[0]), arguments)
        return
    if arguments.quiet or prints_data(arguments):
        for warning in job.warnings:
            complain(warning, sys.__stderr__)
    if asks_for_page(arguments):
        print_page(list(map(load, reports)), arguments)
    else:
        _print_table(job, arguments)


def print_driver_trouble(report: Report) -> None:
    """A capture must not start CUDA to learn whether it works, so call this after the program."""
    if any(finding.cause == "no_launches" for finding in report.findings):
        for finding in doctor().findings:
            if finding.cause in ("driver_broken", "no_device"):
                complain(finding, sys.__stderr__)


def _print_findings(report: Report) -> None:
    for finding in report.findings:
        if finding.severity != "info":
            complain(finding, sys.__stderr__)


def _print_table(result: Report | Job, arguments: argparse.Namespace) -> None:
    if not arguments.quiet or arguments.log_file not in (None, *_CHANNELS):
        write(str(result), arguments, "stderr")


def print_page(
    reports: Sequence[Report],
    arguments: argparse.Namespace,
    select: Selection | None = None,
    kernels: str = "*",
) -> None:
    """One of ncu's pages. ``select`` narrows the metrics' pages, and ``kernels`` the source's."""
    for report in reports:
        _print_findings(report)
    if arguments.page == "session":
        lines = _session(reports, arguments.csv)
    elif arguments.page == "source" and all(row.capture.mode == "source" for row in reports):
        lines = _source(reports, arguments, kernels)
    else:
        lines = _metrics(reports, arguments, select)
    write("\n".join(lines), arguments)


def _metrics(
    reports: Sequence[Report], arguments: argparse.Namespace, select: Selection | None
) -> Iterable[str]:
    named = ",".join(arguments.metrics or ()).replace(",", " ").split()
    figures = list(dict.fromkeys(row for report in reports for row in figures_of(report, named)))
    launches = [launch for report in reports for launch in launches_of(report)]
    if dropped := sum(report.accounting.measured for report in reports) - len(launches):
        lost = count(dropped, "launch", "launches")
        complain(f"The page lacks {lost} without a row. Raise --max-launches.", sys.__stderr__)
    if select:
        launches, figures = select(launches, figures)
    if not all(launch.is_exact for launch in launches):
        note = "Some values are estimated or inflated. gpuprof report --rows launches marks them."
        print_notes([note], arguments)
    return Page(launches, figures, arguments).lines()


def _source(reports: Sequence[Report], arguments: argparse.Namespace, kernels: str) -> list[str]:
    if not arguments.csv:
        return [report.annotate(kernels) for report in reports]
    is_cuda = arguments.print_source == "cuda"
    tables = [each.to_csv("source" if is_cuda else "instructions").split("\n") for each in reports]
    return [*tables[0][:1], *(line for lines in tables for line in lines[1:] if line)]


def _session(reports: Sequence[Report], as_csv: bool) -> Iterable[str]:
    """No cell begins with text from a report, which a spreadsheet could take for a formula."""
    rows = [("Session Attribute", "Value")]
    for report in reports:
        capture = report.capture
        versions = f"CUDA {capture.driver_version}, CUPTI {capture.cupti_version}"
        rows += [("Process", f"{capture.pid} on {capture.host}"), ("Versions", versions)]
        for device in report.devices:
            capability = f"{device.compute_major}.{device.compute_minor}"
            facts = f"CC {capability}, {device.multiprocessors} SMs, {device.name}"
            rows.append((f"Device {device.ordinal}", facts))
    return [csv_line(map(visible, row)) for row in rows] if as_csv else table(rows, "<<")


def write(text: str, arguments: argparse.Namespace, channel: str = "stdout") -> None:
    """To where --log-file says, or else to the channel. check_printing() has been called."""
    where = arguments.log_file or channel
    if where in _CHANNELS:
        show(text, sys.__stdout__ if where == "stdout" else sys.__stderr__)
        return
    data = (text.removesuffix("\n") + "\n").encode("utf-8", "backslashreplace")
    if not is_stream(where):
        with replacing(where) as draft:
            draft.write_bytes(data)
        return
    try:
        with open(where, "wb") as stream:
            stream.write(data)
    except OSError as error:
        raise Error(f"Cannot write to {where}: {error.strerror}.", "io") from None
