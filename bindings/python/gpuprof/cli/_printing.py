"""What a command prints when its capture is over, and the flags that choose it."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Sequence

from .._capture.doctor import doctor
from .._job.summary import Job
from .._report.report import Report
from ._output import complain, show, show_json


def add_printing_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the summary as JSON on stdout")
    parser.add_argument("-q", "--quiet", action="store_true", help="print only warnings and errors")


def check_printing(arguments: argparse.Namespace, inputs: Iterable[str | int] = ()) -> None:
    """Call it before the program starts. ``inputs`` are files that no output may replace."""


def prints_data(arguments: argparse.Namespace) -> bool:
    """Whether a script may be waiting for the output, so that a failure to print it is an error."""
    return bool(arguments.json)


def print_report(report: Report, arguments: argparse.Namespace) -> None:
    if arguments.json:
        show_json(report.to_dict(), sys.__stdout__)
    elif arguments.quiet or report.capture.mode == "off":
        for finding in report.findings:
            if finding.severity != "info":
                complain(finding, sys.__stderr__)
    else:
        show(report, sys.__stderr__)


def print_job(job: Job, reports: Sequence[str], arguments: argparse.Namespace) -> None:
    """For several processes. ``reports`` are the paths of the saved reports that ``job`` merges."""
    if arguments.json:
        show_json(job.to_dict(), sys.__stdout__)
    elif arguments.quiet:
        for warning in job.warnings:
            complain(warning, sys.__stderr__)
    else:
        show(job, sys.__stderr__)


def print_driver_trouble(report: Report) -> None:
    """A capture must not start CUDA to learn whether it works, so call this after the program."""
    if any(finding.cause == "no_launches" for finding in report.findings):
        for finding in doctor().findings:
            if finding.cause in ("driver_broken", "no_device"):
                complain(finding, sys.__stderr__)
