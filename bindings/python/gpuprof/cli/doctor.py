"""Try each way of profiling on each GPU, and say how to fix what does not work.

The exit status is 0 when tracing and exact counters work on every device, and otherwise 1.
"""

from __future__ import annotations

import argparse

from .._capture.doctor import doctor
from ._output import show_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    diagnosis = doctor()
    show_result(diagnosis, arguments.json)
    return 0 if diagnosis.ok else 1
