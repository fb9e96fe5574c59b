"""Runs the estimator through fit.c, and compares what it finds with the truth."""

from __future__ import annotations

import bisect
import collections
import statistics
import subprocess
from typing import NamedTuple

from harness import BUILD


class Work(NamedTuple):
    start: int
    end: int
    key: tuple | None  # the kernel's number, grid and block; None for a copy


class Sample(NamedTuple):
    start: int
    end: int
    values: list


class Estimate(NamedTuple):
    """Of all launches with one key. The values are means over time, or sums over the time."""

    ns: int
    values: list
    bounds: list
    reasons: set
    shortfall: float


class Fit(NamedTuple):
    estimates: dict
    total: list
    total_bounds: list
    most_samples_held: int


def fit(counters, work, samples):
    lines = [(each.start, "k" if each.key else "c", each.end, *(each.key or ())) for each in work]
    lines += [(each.start, "s", each.end, *each.values) for each in samples]
    lines.sort(key=lambda line: line[0])
    text = "".join(" ".join(map(str, (kind, at, *rest))) + "\n" for at, kind, *rest in lines)
    *rows, total, held = subprocess.run(
        [BUILD / "tests/estimate/fit", *counters],
        input=text,
        capture_output=True,
        text=True,
        check=True,
    ).stdout.splitlines()

    by_key = collections.defaultdict(list)
    launches = [line for line in lines if line[1] == "k"]
    for (start, _, end, *key), row in zip(launches, rows):
        reason, *numbers = row.split()
        by_key[tuple(key)].append((end - start, reason, *map(float, numbers)))
    numbers = [float(word) for word in total.split()[2:]]
    estimates = {key: summarize(counters, rows) for key, rows in by_key.items()}
    return Fit(estimates, numbers[::2], numbers[1::2], int(held))


def summarize(counters, rows):
    times, reasons, shortfalls, *columns = zip(*rows)
    means = [
        sum(column if counters[i // 2].endswith(".sum") else map(float.__mul__, column, times))
        / sum(times)
        for i, column in enumerate(columns)
    ]
    return Estimate(sum(times), means[::2], means[1::2], set(reasons), max(shortfalls))


def overlaps(work, samples):
    """Each piece of work with the index of each sample that it ran in, and its time there."""
    ends = [sample.end for sample in samples]
    for each in work:
        index = bisect.bisect_right(ends, each.start)
        while index < len(samples) and samples[index].start < each.end:
            yield each, index, min(each.end, ends[index]) - max(each.start, samples[index].start)
            index += 1


class Score(NamedTuple):
    error: float  # the mean by time
    covered: float  # the share of true values that are inside their bounds
    median_bound: float


def score(estimates, truth, counter):
    """Compares one counter of the keys in `truth`, which has a list of rates for each."""
    own = [estimates[key] for key in truth]
    errors = [abs(estimates[key].values[counter] - rates[counter]) for key, rates in truth.items()]
    return Score(
        sum(error * each.ns for error, each in zip(errors, own)) / sum(each.ns for each in own),
        statistics.mean(error <= each.bounds[counter] for error, each in zip(errors, own)),
        statistics.median(each.bounds[counter] for each in own),
    )
