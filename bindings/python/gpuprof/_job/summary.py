"""The summary of a merged job: its rows, its table, and reading it back (docs/many-ranks.md)."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from .._ffi.errors import Error
from .._render.text import count, cut, quantity, table, visible
from .._report.files import check_size, kind_of, plain_file

FORMAT = 1
KEY = "gpuprof_job"
# The summary has a line of its own, so that it can be read without the events.
OPENING = f'{{\n  "{KEY}":\n'.encode()
CLOSING = b"\n  ]\n}\n"

_SHOWN = 15
_LONGEST_SUMMARY = 1 << 28  # bytes; a longer one is read with the rest of the file


@dataclass(frozen=True)
class Rank:
    """One process of a job."""

    rank: int
    host: str
    file: str
    start_ns: int  # of its capture, after the earliest one's
    launches: int


@dataclass(frozen=True)
class Imbalance:
    """How the time of one range or kernel differs between the ranks that have it."""

    name: str  # a range's path or a kernel's label; empty for all kernels together
    clock: str  # "host": a range's wall time; "gpu": the time of kernels
    waits: bool  # ranks wait for each other here, so the slowest has the shortest time
    ranks: int
    slowest_rank: int
    slowest_ns: float
    others_ns: float | None  # the mean of the other ranks

    @property
    def delay_ns(self) -> float | None:
        """How much longer the slowest rank took, or made the others wait."""
        return None if self.others_ns is None else abs(self.slowest_ns - self.others_ns)


@dataclass(frozen=True)
class Straggler:
    """The rank that holds the others up."""

    rank: int
    side: str  # "host" or "gpu"
    subject: str  # the range or kernel in which it loses the time; empty when none stands out
    delay_ns: float
    evidence: str


@dataclass(frozen=True)
class Job:
    """Ranks side by side. Get one from ``merge`` or ``load_job``. ``str()`` gives the table."""

    start_unix_ns: int
    ranks: list[Rank]
    missing_ranks: list[int]
    warnings: list[str]
    straggler: Straggler | None
    total: Imbalance | None  # of all kernels but the collectives
    ranges: list[Imbalance]  # longest delay first, as the kernels are
    kernels: list[Imbalance]

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain data, as the merged file has it."""
        # A double would round the time.
        start = str(self.start_unix_ns)
        return {"format": FORMAT, **dataclasses.asdict(self), "start_unix_ns": start}

    def __repr__(self) -> str:
        straggler = self.straggler and self.straggler.rank
        return f"<gpuprof.Job ranks={len(self.ranks)} straggler={straggler!r}>"

    def __str__(self) -> str:
        hosts = count(len({row.host for row in self.ranks}), "host")
        launches = count(sum(row.launches for row in self.ranks), "launch", "launches")
        lines = [f"{count(len(self.ranks), 'rank')} on {hosts}, {launches}"]
        lines += [f"warning: {visible(warning)}" for warning in self.warnings]
        lines += ["", visible(self._verdict())]
        kernels = [self.total, *self.kernels] if self.total else self.kernels
        for title, rows in (("range", self.ranges), ("kernel", kernels)):
            if rows:
                heading = (title, "clock", "ranks", "slowest", "its time", "others", "delay", "")
                lines += ["", *table([heading, *map(_cells, rows[:_SHOWN])], "<<>>>>><")]
            if len(rows) > _SHOWN:
                lines.append(f"… and {len(rows) - _SHOWN:,} more, which the JSON has.")
        return "\n".join(lines)

    def _verdict(self) -> str:
        if self.straggler:
            rank = self.straggler.rank
            host = "".join(f" (on {row.host})" for row in self.ranks if row.rank == rank)
            return f"Rank {rank}{host} is the straggler. {self.straggler.evidence}"
        if any(row.ranks > 1 for row in self.ranges):
            return "No rank stands out."
        if any(row.ranks > 1 for row in self.kernels):
            return "No rank's kernels stand out. To compare the hosts too, add ranges."
        return "No range or kernel was timed on two ranks, so none can be called slow."


def _cells(row: Imbalance) -> tuple[str, ...]:
    times = (quantity(time, "ns") for time in (row.slowest_ns, row.others_ns, row.delay_ns))
    name = cut(row.name, 56) or "all, without collectives"
    note = "the others wait for it" if row.waits and row.ranks > 1 else ""
    return (name, row.clock, f"{row.ranks:,}", str(row.slowest_rank), *times, note)


def name_ranks(ranks: Iterable[int]) -> str:
    """Such as "rank 3" or "ranks 0-2, 7"."""
    runs = groupby(enumerate(sorted(ranks)), lambda pair: pair[1] - pair[0])
    spans = [[rank for _, rank in run] for _, run in runs]
    text = ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)
    return f"rank {text}" if text.isdigit() else f"ranks {text}"


def _read_summary(path: str) -> Any:
    """None if it is no job. A file as merge wrote it may have any size: its events are not read."""
    with open(path, "rb") as file:
        if file.read(len(OPENING)) == OPENING:
            file.seek(-len(CLOSING), os.SEEK_END)
            if file.read() == CLOSING:
                file.seek(len(OPENING))
                line = file.readline(_LONGEST_SUMMARY)
                if line.endswith(b"},\n"):
                    return json.loads(line[:-2])
        check_size(path)
        if kind_of(path) != "job":
            return None
        file.seek(0)
        root = json.load(file)
    return root.get(KEY) if isinstance(root, dict) else None


def _restore(kind: Any, data: dict[str, Any] | None, **members: object) -> Any:
    """Keys that a later version added are left out."""
    if data is None:
        return None
    values = {
        # Another tool may have written 2 as 2.0.
        row.name: int(data[row.name]) if row.type == "int" else data[row.name]
        for row in dataclasses.fields(kind)
    }
    return kind(**{**values, **members})


def load_job(path: str | os.PathLike[str]) -> Job:
    """Reads the summary of a file that ``merge`` wrote, gzipped or not."""
    path = os.path.expanduser(path)
    try:
        with plain_file(path) as source:
            data = _read_summary(source)
        if data is None:
            message = f"{path} is not a merged job. gpuprof.load() reads the report of one rank."
            raise Error(message, "bad_report")
        if data["format"] > FORMAT:
            raise Error(
                f"{path} has job format {data['format']}, and this version reads up to {FORMAT}. "
                "Update gpuprof.",
                "bad_report",
            )
        job: Job = _restore(
            Job,
            data,
            ranks=[_restore(Rank, row) for row in data["ranks"]],
            straggler=_restore(Straggler, data["straggler"]),
            total=_restore(Imbalance, data["total"]),
            ranges=[_restore(Imbalance, row) for row in data["ranges"]],
            kernels=[_restore(Imbalance, row) for row in data["kernels"]],
        )
        str(job)  # fails on a value of the wrong type
    except (
        ArithmeticError,
        AttributeError,
        ValueError,
        LookupError,
        TypeError,
        RecursionError,
    ) as error:
        message = f"{path} is damaged or truncated ({error}). Merge the ranks again."
        raise Error(message, "bad_report") from None
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror or error}.", "io") from None
    return job
