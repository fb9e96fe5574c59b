"""Compares two reports, and passes only what both really measured (docs/comparing.md)."""

from __future__ import annotations

import dataclasses
import difflib
import os
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from .._ffi.errors import Error, refusal
from .._ffi.rows import Metric, Value
from .._options import normalized, option_table
from .._render.text import count, quantity
from .._render.view import analyzed_steps
from .._report.report import Report, load
from .changes import find_effect
from .limits import Limit, Limits, parse_limits
from .noise import Noise, known_noise, stated_noise
from .pairing import named_kernels, pair_by_keys
from .result import Comparison, Difference, listing
from .steps import GivenSteps, parse_steps

SCOPES = ("total", "ranges", "kernels")

_SELECTING_OPTIONS = (
    *("kernels", "exclude_kernels", "kernel_name_base", "nvtx_include", "nvtx_exclude"),
    *("range_scope", "launch_skip", "launch_count", "launch_skip_before_match", "per_kernel_limit"),
    "kernel_id",
)

_ON_JOBS = (
    "A job does not keep the time of each line. Compare the reports of one rank, such as the "
    "straggler that gpuprof report names."
)


class _Row(NamedTuple):
    """The total, a range or a kernel."""

    label: str
    keys: tuple[Hashable, ...]  # what to know it by in the other report, surest first
    launches: int
    calls: int  # how often it ran
    details: dict[str, Value]

    @property
    def launch_ns(self) -> float | None:
        """How long a launch takes on average."""
        duration = self.details["duration_ns"].value
        return duration / self.launches if duration and self.launches else None


class _Gate(NamedTuple):
    metric: Metric
    limit: Limit | None
    noise: Limit | None


def compare(
    base: Report | str | os.PathLike[str],
    new: Report | str | os.PathLike[str],
    *,
    fail_over: Limits = None,
    noise: Limits = None,
    scope: str | Iterable[str] | None = None,
    step_counts: GivenSteps = None,
) -> Comparison:
    """The differences between two reports, or their files, and whether they keep to the limits.

    Without limits, the result's ``effect`` says whether the change helped, and at which lines.
    ``step_counts``, such as ``(10, 20)``, says how many steps each report covers, if they do not.

    ``fail_over`` is how much worse each metric may get: ``"dram_read_bytes=3%"``, a list of such,
    or a dict. ``noise`` takes the same forms, and replaces what a launch is taken to vary by.
    ``scope`` is any of ``"total"``, ``"ranges"`` and ``"kernels"``; by default all three.
    """
    limits, noises, scopes = parse_limits(fail_over), parse_limits(noise), _parse_scope(scope)
    if fail_over is not None and not limits:
        raise refusal("fail_over is empty, so nothing could fail. Give a limit, or leave it out.")
    for name in noises.keys() - limits.keys():
        raise refusal(f"{name} has a noise but no limit. Add it to fail_over.")
    given_steps = parse_steps(step_counts)
    if given_steps and limits:
        raise refusal("Limits judge whole captures, and take no step_counts. Leave one out.")
    try:
        a, b = (each if isinstance(each, Report) else load(each) for each in (base, new))
    except Error as error:
        advice = [_ON_JOBS] if not limits and "merged job" in str(error) else []
        return Comparison("could_not_measure", [str(error), *advice])

    shared = [metric for metric in b.metrics if metric.name in a.total_details]
    gates = [_Gate(m, limits.get(m.name.lower()), noises.get(m.name.lower())) for m in shared]
    obstacles = [*_flaws(a, "base"), *_flaws(b, "new")]
    obstacles = obstacles or ([] if given_steps else _only_one_has_steps(a, b))
    obstacles = obstacles or list(_mismatches(a, b))
    if obstacles:
        return Comparison("could_not_measure", obstacles)

    problems = [*_absences(a, "base", limits), *_absences(b, "new", limits)]
    differences: list[Difference] = []
    added: list[str] = []
    removed: list[str] = []
    for name, rows_of in _ROWS.items():
        pairs, gone, come = _match(_of_one_step(a, rows_of(a)), _of_one_step(b, rows_of(b)))
        if name == "kernels":
            removed, added = gone, come
        if name not in scopes:
            continue
        differences += [row for pair in pairs for row in _differences(name, *pair, gates)]
        # Two analyses are compared by line, which needs no kernel in common.
        if limits or (name == "kernels" and not pairs and not (a.analysis and b.analysis)):
            problems += _unmatched(name, gone, "base") + _unmatched(name, come, "new")
    problems += _unjudged(gates, differences)
    outcome = _outcome(problems, differences)
    effect = None if limits else find_effect(a, b, given_steps)
    return Comparison(outcome, problems, differences, added, removed, effect)


def _parse_scope(scope: str | Iterable[str] | None) -> list[str]:
    text = scope if isinstance(scope, str) else ",".join(SCOPES if scope is None else scope)
    names = text.replace(",", " ").lower().split()
    if not names or not set(names) <= set(SCOPES):
        raise refusal(f"scope takes {', '.join(SCOPES)}, but got {text!r}.")
    return names


def _outcome(problems: list[str], differences: list[Difference]) -> str:
    statuses = {row.status for row in differences}
    if "regression" in statuses:
        return "regression"
    return "could_not_measure" if problems or "could_not_measure" in statuses else "pass"


def _flaws(report: Report, side: str) -> Iterator[str]:
    """Why a report does not stand for its program."""
    counts = report.accounting
    if not counts.measured:
        why = f" {report.findings[0]}" if report.findings else ""
        yield f"The {side} report has no launches.{why}"
        return
    if counts.failed:
        yield f"In the {side} report, {count(counts.failed, 'launch', 'launches')} failed."
    if counts.lost:
        was_counted = any(finding.cause == "source_counts" for finding in report.findings)
        why = " source_counts takes the time of some: capture without it." if was_counted else ""
        yield f"The {side} report lost {count(counts.lost, 'launch', 'launches')}.{why}"
    for finding in report.findings:
        if finding.severity == "error" or finding.cause == "records_lost":
            yield f"The {side} report has the finding {finding}"


def _gpus(report: Report) -> str:
    devices = {row.ordinal: f"{row.name} with {row.multiprocessors} SMs" for row in report.devices}
    used = {kernel.device for kernel in report.kernels}
    return " and ".join(sorted(devices.get(ordinal, "unknown") for ordinal in used))


def _setting(report: Report, name: str) -> object:
    """The same for every way to write one value, leaving out a default included."""
    value = report.settings.get(name, option_table()[name].default_value)
    if isinstance(value, list):
        return sorted(set(value))
    return normalized(name, value) or value or "unset"


def _conditions(report: Report) -> dict[str, object]:
    options = {f"option {name}": _setting(report, name) for name in _SELECTING_OPTIONS}
    capture = report.capture
    return {"GPU": _gpus(report), "cache": capture.cache, "mode": capture.mode, **options}


def _only_one_has_steps(a: Report, b: Report) -> list[str]:
    if bool(analyzed_steps(a)) == bool(analyzed_steps(b)):
        return []
    side, other = ("base", "new") if analyzed_steps(a) else ("new", "base")
    return [
        f"The {side} report is an analysis of some steps, and the {other} one is of a whole "
        "capture. Analyze both by their steps."
    ]


def _mismatches(a: Report, b: Report) -> Iterator[str]:
    for (what, before), after in zip(_conditions(a).items(), _conditions(b).values()):
        # An analysis chooses its own mode, and its times are traced in each.
        if before != after and not (what == "mode" and a.analysis and b.analysis):
            yield (
                f"The {what} was {before} for the base report, and {after} for the new one. "
                "Capture both alike."
            )


def _absences(report: Report, side: str, limits: dict[str, Limit]) -> Iterator[str]:
    names = [metric.name.lower() for metric in report.metrics]
    for name, limit in limits.items():
        if name not in names:
            near = difflib.get_close_matches(name, names, 1, cutoff=0.9)
            near += [each for each in names if each.startswith(name)]
            others = f"Add it to the capture's metrics, or name one of them: {listing(names)}."
            fix = f"Did you mean {near[0]}?" if near else others
            yield f"The {side} report has no {limit.metric}. {fix}"


def _unmatched(scope: str, labels: list[str], side: str) -> list[str]:
    if not labels:
        return []
    return [
        f"Only the {side} report has {count(len(labels), scope[:-1])}: {listing(labels)}. "
        f"Renew the base, or leave {scope} out of the scope."
    ]


def _unjudged(gates: list[_Gate], differences: list[Difference]) -> list[str]:
    judged = {row.metric for row in differences}
    return [
        f"Nothing in the scope has a value of {gate.metric.name} in both reports."
        for gate in gates
        if gate.limit and gate.metric.name not in judged
    ]


def _total(report: Report) -> list[_Row]:
    return [_Row("", ("",), report.accounting.measured, 1, report.total_details)]


def _ranges(report: Report) -> list[_Row]:
    # The range "a/b" and the range "b" inside "a" have the same path.
    chains: list[tuple[str, ...]] = []
    for row in report.ranges:
        chains.append((*(() if row.parent is None else chains[row.parent]), row.name))
    return [
        _Row(row.path, (chain,), row.launches, row.calls, row.details)
        for row, chain in zip(report.ranges, chains)
        if row.launches
    ]


def _kernels(report: Report) -> list[_Row]:
    return [
        _Row(label, keys, row.launches, row.launches, row.details)
        for label, keys, row in named_kernels(report)
    ]


_ROWS: dict[str, Callable[[Report], list[_Row]]] = dict(zip(SCOPES, (_total, _ranges, _kernels)))


def _of_one_step(report: Report, rows: list[_Row]) -> list[_Row]:
    """An analysis covers as many steps as it likes, so its sums are judged for one."""
    steps = analyzed_steps(report)
    if steps <= 1:
        return rows
    sums = {metric.name for metric in report.metrics if metric.rollup == "sum"}

    def divided(name: str, detail: Value) -> Value:
        if name not in sums or detail.value is None:
            return detail
        error_bound = detail.error_bound and detail.error_bound / steps
        return dataclasses.replace(detail, value=detail.value / steps, error_bound=error_bound)

    return [
        row._replace(
            launches=max(1, round(row.launches / steps)),
            calls=max(1, round(row.calls / steps)),
            details={name: divided(name, detail) for name, detail in row.details.items()},
        )
        for row in rows
    ]


def _match(a: list[_Row], b: list[_Row]) -> tuple[list[tuple[_Row, _Row]], list[str], list[str]]:
    """The pairs, and the labels left over on each side."""
    pairs, gone, come = pair_by_keys(a, b, lambda row: row.keys)
    return pairs, [row.label for row in gone], [row.label for row in come]


def _differences(scope: str, a: _Row, b: _Row, gates: list[_Gate]) -> Iterator[Difference]:
    for gate in gates:
        metric = gate.metric
        before, after = a.details[metric.name], b.details[metric.name]
        if before.reason == after.reason == "undefined":
            continue
        status, note = _judge(gate, gate.limit, a, b) if gate.limit else (None, "")
        if not note and a.launches != b.launches:
            note = f"launches: {a.launches:,}, now {b.launches:,}"
        values = (before.value, after.value)
        yield Difference(scope, b.label, metric.name, metric.unit, *values, status, note)


def _doubt(value: Value, side: str) -> str:
    why = f" ({value.reason})" if value.reason else ""
    if value.quality in ("missing", "inflated"):
        return f"{side} is {value.quality}{why}"
    if value.incomplete:
        return f"{side} is incomplete{why}"
    return f"{side} is in doubt{why}" if why else ""


def _noise(gate: _Gate, a: _Row, b: _Row, base: float, new: float) -> Noise:
    launches = min(a.launches, b.launches)
    if gate.noise:
        return stated_noise(gate.metric, gate.noise.amount(gate.metric), launches)
    launch_ns = max(a.launch_ns, b.launch_ns) if a.launch_ns and b.launch_ns else None
    return known_noise(gate.metric, base, new, launches, launch_ns)


def _judge(gate: _Gate, limit: Limit, a: _Row, b: _Row) -> tuple[str, str]:
    """The status of one metric of one row, and a note on it."""
    metric = gate.metric
    directions = limit.directions(metric)
    before, after = a.details[metric.name], b.details[metric.name]
    doubt = _doubt(before, "base") or _doubt(after, "new")
    if doubt or before.value is None or after.value is None:
        return "could_not_measure", doubt

    def excess(base: float, new: float) -> float:
        return max(sign * (new - base) for sign in directions)

    noise, possible_noise = _noise(gate, a, b, before.value, after.value)
    allowed = limit.allowance(metric, before.value)
    worse = excess(before.value, after.value)
    error = (before.error_bound or 0) + (after.error_bound or 0)

    if worse - error > max(allowed, possible_noise):
        return "regression", ""
    if worse - error > max(allowed, noise):
        return "could_not_measure", (
            f"past the noise of {quantity(noise, metric.unit)}, but its launches are too small "
            "to be sure"
        )
    if worse + error > max(allowed, noise):
        return "could_not_measure", f"the estimates may be off by {quantity(error, metric.unit)}"
    if metric.rollup == "sum" and b.calls < a.calls:
        # A capture that was cut short looks like an improvement.
        share = b.calls / a.calls
        if excess(before.value * share, after.value) > max(allowed * share, noise):
            return "could_not_measure", f"ran {b.calls:,} times, not {a.calls:,}, each one worse"
    if worse > allowed:
        return "noise", f"under the noise of {quantity(noise, metric.unit)}"
    return "pass", ""
