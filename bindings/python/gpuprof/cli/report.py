"""Show a saved report, or a merged job."""

from __future__ import annotations

import argparse
import dataclasses
import os
from typing import Any

from .._ffi import abi
from .._ffi.errors import refusal
from .._ffi.rows import Group
from .._job.summary import load_job
from .._report.files import kind_of, plain_file
from .._report.groups import Query
from .._report.report import CSV_FORMATS, Report, load
from ._brief import add_brief_flag, brief
from ._output import complain, refuse_printing_into, show, show_file, show_json, show_result

_ALL_KERNELS = "*"
_GROUP_FLAGS = "--by, --sort, --range and --top"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", nargs="?", help="a report saved as JSON, gzipped or not"
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--advice", action="store_true", help="print what to change")
    add_brief_flag(formats)
    formats.add_argument("--json", action="store_true", help="print the summary as JSON")
    formats.add_argument("--csv", action="store_true", help="print one table as CSV")
    formats.add_argument("--html", action="store_true", help="print a page for a browser")
    formats.add_argument(
        "--source",
        metavar="KERNEL",
        nargs="?",
        const=_ALL_KERNELS,
        help="print the annotated source of the kernels that match a name or pattern, or of all",
    )
    parser.add_argument(
        "--rows", type=str.lower, choices=CSV_FORMATS, help="the table for --csv (default: kernels)"
    )
    groups = parser.add_argument_group(
        "groups", "Any of these prints groups of launches, as a table, --csv or --json."
    )
    groups.add_argument(
        "--by", metavar="KEY", help="line, op, module, shape, range, or kernel (the default)"
    )
    groups.add_argument(
        "--sort",
        metavar="ORDER",
        help="time (the default), launches, recoverable, name, or a metric",
    )
    groups.add_argument(
        "--range", metavar="RANGE", help="only launches inside the ranges of this path or name"
    )
    groups.add_argument("--top", metavar="N", type=_whole_number, help="only the first N groups")


def _whole_number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, such as 10") from None


def run(arguments: argparse.Namespace) -> int:
    if arguments.file is None:
        if arguments.source in (None, _ALL_KERNELS):
            raise refusal("Name the FILE of a saved report.")
        # In `--source FILE`, argparse takes the file for the kernel.
        arguments.file, arguments.source = arguments.source, _ALL_KERNELS
    query = Query(arguments.by, arguments.sort, arguments.range, arguments.top)
    if arguments.rows and (arguments.json or arguments.html):
        raise refusal("--rows chooses the table of --csv. Leave it out, or use --csv.")
    if query.asks_for_groups() and (arguments.html or arguments.rows not in (None, "kernels")):
        flag = "--html" if arguments.html else f"--rows {arguments.rows}"
        raise refusal(f"{_GROUP_FLAGS} give groups, as a table, --csv or --json. Leave out {flag}.")
    if arguments.source is not None and (arguments.rows or query.asks_for_groups()):
        raise refusal(f"--source prints a listing. Leave out --rows, {_GROUP_FLAGS}.")
    if (arguments.advice or arguments.brief) and (arguments.rows or query.asks_for_groups()):
        raise refusal(f"The advice is for the whole report. Leave out --rows, {_GROUP_FLAGS}.")
    refuse_printing_into(arguments.file)
    with plain_file(os.path.expanduser(arguments.file)) as file:
        if kind_of(file) == "job":
            return _show_job(file, query, arguments)
        report = load(file)
    if query.asks_for_groups():
        _show_groups(report, query, arguments)
    elif arguments.source is not None:
        show(report.annotate(arguments.source))
    elif arguments.html:
        show_file(report.to_html(os.path.basename(arguments.file)))
    elif arguments.csv or arguments.rows:
        show_file(report.to_csv(arguments.rows or "kernels"))
    elif arguments.brief:
        brief.print(report)
    elif arguments.json:
        show_json(report.to_dict())
    else:
        show(
            report._format(
                abi.GPUPROF_FORMAT_ADVICE if arguments.advice else abi.GPUPROF_FORMAT_TABLE
            )
        )
    return 0


def _show_groups(report: Report, query: Query, arguments: argparse.Namespace) -> None:
    with report._groups(query) as groups:
        if not (arguments.json or arguments.csv or arguments.rows):
            show(groups.table())
            return
        if groups.note():
            complain(groups.note())
        if arguments.json:
            show_json(
                {
                    "findings": [dataclasses.asdict(row) for row in report.findings],
                    "metrics": [dataclasses.asdict(row) for row in report.metrics],
                    "groups": [_plain(row) for row in groups.rows()],
                }
            )
        else:
            show_file(groups.csv())


def _plain(group: Group) -> dict[str, Any]:
    members = dataclasses.asdict(group)
    if group.origin.stack:
        members["origin"]["stack"] = [frame._asdict() for frame in group.origin.stack]
    return members


def _show_job(file: str, query: Query, arguments: argparse.Namespace) -> int:
    if query.asks_for_groups():
        raise refusal(
            f"{arguments.file} is a merged job. For {_GROUP_FLAGS}, name the report of one rank."
        )
    wants_advice = arguments.advice or arguments.brief
    if (
        arguments.html
        or arguments.csv
        or arguments.rows
        or arguments.source is not None
        or wants_advice
    ):
        raise refusal(
            f"{arguments.file} is a merged job, which has a table and --json. For HTML, CSV, "
            "advice or source, name the report of one rank."
        )
    show_result(load_job(file), arguments.json)
    return 0
