"""Tell whether a change helped, or fail on a regression.

Without limits, it says what got faster or slower, by line and operator.
The exit status is 0 for a pass, 1 for a regression, 2 for wrong usage, and 3 for could not measure.
"""

from __future__ import annotations

import argparse

from .._compare.compare import SCOPES, compare
from ._output import refuse_printing_into, show_result

STATUSES = {"pass": 0, "regression": 1, "could_not_measure": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", metavar="BASE", help="the report to measure against")
    parser.add_argument("new", metavar="NEW", help="the report to judge")
    parser.add_argument(
        "--fail-over",
        action="append",
        metavar="METRIC=LIMIT",
        help="how much worse a metric may get, such as dram_read_bytes=3%%; can be repeated",
    )
    parser.add_argument(
        "--noise",
        action="append",
        metavar="METRIC=AMOUNT",
        help="what one launch varies by, such as dram_read_bytes=32kB; can be repeated",
    )
    parser.add_argument(
        "--scope", action="append", help=f"what to judge: any of {', '.join(SCOPES)} (default: all)"
    )
    parser.add_argument(
        "--step-counts",
        metavar="BASE,NEW",
        help="how many steps each report covers, such as 10,20, if the reports do not tell",
    )
    parser.add_argument("--json", action="store_true", help="print every difference as JSON")


def run(arguments: argparse.Namespace) -> int:
    refuse_printing_into(arguments.base, arguments.new)
    comparison = compare(
        arguments.base,
        arguments.new,
        fail_over=arguments.fail_over,
        noise=arguments.noise,
        scope=arguments.scope,
        step_counts=arguments.step_counts,
    )
    show_result(comparison, arguments.json)
    return STATUSES[comparison.outcome]
