"""List, search and describe metrics, and tell what measuring them costs.

  gpuprof metrics                        the sets and the portable metrics
  gpuprof metrics bank conflicts         all whose name or description has both words
  gpuprof metrics --describe flops       one metric or set
  gpuprof metrics --plan roofline        its passes, and the time that they take

With --chip it needs no GPU. The exit status is 1 when a search finds nothing.
"""

from __future__ import annotations

import argparse
from dataclasses import asdict

from .._capture.metrics import Plan, describe_metric, list_metrics, plan
from .._ffi.errors import Error, refusal
from .._ffi.escape import visible
from .._ffi.rows import Metric
from ._output import complain, show, show_json

_WIDEST_NAME = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="what to search for")
    parser.add_argument("--chip", help="such as GH100 (default: that of CUDA device 0)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    actions = parser.add_mutually_exclusive_group()
    actions.add_argument("--all", action="store_true", help="list the PerfWorks metrics too")
    actions.add_argument("--describe", metavar="NAME", help="describe one metric or set")
    actions.add_argument(
        "--plan",
        action="extend",
        nargs="+",
        metavar="METRICS",
        help="tell what an exact capture takes",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.words and (arguments.plan or arguments.describe):
        raise refusal(f"{arguments.words[0]} would be ignored. Put names after the flag.")
    if arguments.plan:
        cost = plan(arguments.plan, arguments.chip)
        data: object = asdict(cost)
        text = _plan_text(cost)
    elif arguments.describe:
        data = fields = asdict(describe_metric(arguments.describe, arguments.chip))
        text = "\n".join(f"{name:<12} {visible(value)}" for name, value in fields.items() if value)
    else:
        found = _search(list_metrics(arguments.chip), arguments.words, arguments.all)
        found = found or _translated(" ".join(arguments.words), arguments.chip)
        data, text = [asdict(metric) for metric in found], _table(found)
    if arguments.json:
        show_json(data)
    elif text:
        show(text)
    else:
        words = visible(" ".join(arguments.words))
        complain(f"No metric matches {words}. Try fewer or shorter words.")
    return 0 if text else 1


def _search(metrics: list[Metric], words: list[str], everything: bool) -> list[Metric]:
    wanted = " ".join(words).lower().split()
    if not wanted:
        return [metric for metric in metrics if everything or metric.kind != "perfworks"]
    texts = (f"{metric.name} {metric.description}".lower() for metric in metrics)
    return [metric for metric, text in zip(metrics, texts) if all(word in text for word in wanted)]


def _translated(name: str, chip: str | None) -> list[Metric]:
    """A name that works and is not listed: one of nvprof's, or one with another suffix."""
    try:
        return [describe_metric(name, chip)]
    except Error:
        return []


def _table(metrics: list[Metric]) -> str:
    units = ["(set)" if metric.kind == "set" else metric.unit for metric in metrics]
    name_width = min(max((len(metric.name) for metric in metrics), default=0), _WIDEST_NAME)
    unit_width = max(map(len, units), default=0)
    return "\n".join(
        f"{metric.name:<{name_width}}  {unit:<{unit_width}}  {metric.description}".rstrip()
        for metric, unit in zip(metrics, units)
    )


def _plan_text(cost: Plan) -> str:
    lines = [f"chip      {cost.chip}", f"passes    {cost.passes}", f"counters  {cost.counters}"]
    if cost.passes == 0:
        lines.append("Tracing gives these, at about a microsecond a launch.")
    else:
        lines += [
            "For each selected launch, going by an H100:",
            f"  replay=kernel  {cost.kernel_replay_ns / 1e6:.1f} ms",
            f"  replay=steps   {cost.steps_ns / 1e6:.1f} ms",
        ]
    return "\n".join(lines)
