"""Show a saved report, or a merged job."""

from __future__ import annotations

import argparse
import os

from .._ffi.errors import refusal
from .._job.summary import load_job
from .._report.files import kind_of, plain_file
from .._report.report import CSV_FORMATS, load
from ._output import refuse_printing_into, show_file, show_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a report saved as JSON, gzipped or not")
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print the summary as JSON")
    formats.add_argument("--csv", action="store_true", help="print one table as CSV")
    formats.add_argument("--html", action="store_true", help="print a page for a browser")
    parser.add_argument(
        "--rows", type=str.lower, choices=CSV_FORMATS, help="the table for --csv (default: kernels)"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.rows and (arguments.json or arguments.html):
        raise refusal("--rows chooses the table of --csv. Leave it out, or use --csv.")
    refuse_printing_into(arguments.file)
    with plain_file(os.path.expanduser(arguments.file)) as file:
        if kind_of(file) == "job":
            return _show_job(file, arguments)
        report = load(file)
    if arguments.html:
        show_file(report.to_html(os.path.basename(arguments.file)))
    elif arguments.csv or arguments.rows:
        show_file(report.to_csv(arguments.rows or "kernels"))
    else:
        show_result(report, arguments.json)
    return 0


def _show_job(file: str, arguments: argparse.Namespace) -> int:
    if arguments.html or arguments.csv or arguments.rows:
        raise refusal(
            f"{arguments.file} is a merged job, which has a table and --json. For HTML or CSV, "
            "name the report of one rank."
        )
    show_result(load_job(file), arguments.json)
    return 0
