"""Merge the reports of a job's ranks, and name the slowest.

-o saves one timeline that opens in Perfetto. `gpuprof report` shows its summary again.
"""

from __future__ import annotations

import argparse
import os
import sys

from .._job.merge import merge
from ._output import is_stdout, refuse_printing_into, show_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a rank's report, or a folder")
    parser.add_argument("-o", "--output", metavar="FILE", help="save the timeline here")
    parser.add_argument(
        "--world-size", type=int, metavar="N", help="how many ranks the job had, to miss none"
    )
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")


def _takes_stdout(output: str | None) -> bool:
    return output is not None and output != os.devnull and is_stdout(output)


def run(arguments: argparse.Namespace) -> int:
    refuse_printing_into(*arguments.files)
    stream = sys.stderr if _takes_stdout(arguments.output) else sys.stdout
    job = merge(arguments.files, arguments.output, world_size=arguments.world_size)
    show_result(job, arguments.json, stream)
    return 0
