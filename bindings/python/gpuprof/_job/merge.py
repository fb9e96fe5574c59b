"""Joins the reports of a job's ranks into one timeline, one file at a time."""

from __future__ import annotations

import glob
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from .._ffi.errors import Error, refusal
from .._ffi.rows import Finding
from .._report.files import check_output, check_size, is_stream, kind_of, replacing
from .._report.report import load
from .events import Event, read_events
from .stragglers import Tallies, find_straggler
from .summary import CLOSING, OPENING, Job, Rank, name_ranks

_MAX_RANKS = 1 << 20
_PIDS_PER_RANK = 1000

# What every report's summary has. The job's summary stands for these. Other keys are carried over.
_USUAL_KEYS = {
    *("format", "capture", "findings", "accounting", "settings", "devices", "metrics", "totals"),
    *("kernels", "ranges", "hints", "tracks", "counters"),
    # These mean nothing without the rows of kernels and ranges.
    *("launch_totals", "pc_sampling", "source_lines", "instructions", "source_texts"),
}

_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _Part(NamedTuple):
    """What is kept of a rank while the others are read."""

    file: str
    copy: str  # the same report as the library writes it, whatever the file's encoding was
    sections: str | None  # a file with the optional sections of its summary, if it has any
    host: str
    start_unix_ns: int
    end_unix_ns: int
    launches: int


def merge(
    files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str] | None = None,
    *,
    world_size: int | None = None,
) -> Job:
    """Returns the summary of a job, and saves one timeline of all its ranks to ``output``.

    ``files`` are reports, folders of them, or patterns such as ``"step.rank*.json"``. Reports do
    not record the size of their job, so only ``world_size`` can show that the last are missing.
    """
    if world_size is not None and not 0 < world_size <= _MAX_RANKS:
        raise refusal(f"world_size must be from 1 to {_MAX_RANKS:,}, but is {world_size}.")
    paths = _find_reports([files] if isinstance(files, (str, os.PathLike)) else files)
    if output is not None:
        output = os.path.expanduser(output)
        _check_output(output, paths)
    if output is None or is_stream(output):
        with tempfile.TemporaryDirectory(prefix="gpuprof-") as folder:
            reader = _Reader(Path(folder), world_size)
            job = reader.read_all(paths)
            if output is not None:
                _send(output, job, reader.parts)
        return job
    with replacing(output) as draft:
        reader = _Reader(draft.parent, world_size)
        job = reader.read_all(paths)
        with draft.open("wb") as file:
            _write(file, job, reader.parts)
    return job


def merge_processes(paths: list[str]) -> Job:
    """The summary for the processes of one run. Unless each has a rank of its own, none counts."""
    ranks = [load(path).capture.rank for path in paths]
    are_distinct = None not in ranks and len(set(ranks)) == len(ranks)
    with tempfile.TemporaryDirectory(prefix="gpuprof-") as folder:
        return _Reader(Path(folder), None, uses_ranks=are_distinct, is_one_run=True).read_all(paths)


def _check_output(output: str, paths: list[str]) -> None:
    if output == "-":
        raise refusal('output takes a path. For "-", write /dev/stdout.')
    suffix = Path(output).suffix
    if suffix.lower() in (".csv", ".html"):
        raise refusal(f"Cannot save {output}: it would be JSON, not {suffix}. Save it as .json.")
    # After `-o step.rank*.json`, the shell has made the first rank the output.
    if kind_of(output) == "report":
        raise refusal(f"{output} is a report, which merging would replace. Choose another output.")
    check_output(output, paths)


def _send(stream: str, job: Job, parts: dict[int, _Part]) -> None:
    try:
        with open(stream, "wb") as file:
            _write(file, job, parts)
    except OSError as error:
        raise Error(f"Cannot write to {stream}: {error.strerror}.", "io") from None


def _expand(path: Path) -> list[Path]:
    if os.path.isdir(path):
        return sorted([*path.glob("*.json"), *path.glob("*.json.gz")])
    matches = [] if os.path.exists(path) else sorted(glob.glob(str(path)))
    return [Path(match) for match in matches] or [path]


def _find_reports(files: Iterable[str | os.PathLike[str]]) -> list[str]:
    found: dict[str, str] = {}
    for path in files:
        for each in _expand(Path(os.path.expanduser(path))):
            # The second `gpuprof merge *.json` finds the output of the first.
            if kind_of(each) != "job":
                check_size(each)
                found.setdefault(os.path.realpath(each), str(each))
    if not found:
        raise refusal("There are no reports to merge. Name the file of each rank, or their folder.")
    return list(found.values())


def _in_one_line(finding: Finding) -> str:
    fix, *commands = finding.fix.split("\n  ")
    parts = (finding.message, finding.evidence, fix, *(f"`{each}`" for each in commands))
    return " ".join(filter(None, parts)).replace("\n", " ")


class _Reader:
    def __init__(
        self,
        folder: Path,
        world_size: int | None,
        uses_ranks: bool = True,
        is_one_run: bool = False,
    ) -> None:
        self._is_one_run = is_one_run
        self._uses_ranks = uses_ranks
        self.parts: dict[int, _Part] = {}
        self._folder = folder
        self._world_size = world_size
        self._tallies = Tallies()
        self._unranked: bool | None = None
        self._ranks_option = ""
        self._modes: dict[str, list[int]] = defaultdict(list)
        self._findings: dict[str, tuple[str, list[int]]] = {}

    def read_all(self, paths: list[str]) -> Job:
        for path in paths:
            self._read(path)
        return self._job()

    def _read(self, path: str) -> None:
        report = load(path)
        capture = report.capture
        rank = self._rank_of(path, capture.rank if self._uses_ranks else None)
        copy = os.path.join(self._folder, f"{rank}.json")
        report.save(copy)
        summary = report.to_dict()
        self._tallies.add(rank, summary, read_events(copy))
        sections = self._save_sections(rank, summary)

        start, launches = capture.start_unix_ns, report.accounting.measured
        end = start + capture.duration_ns
        self.parts[rank] = _Part(path, copy, sections, capture.host, start, end, launches)
        self._modes[capture.mode].append(rank)
        self._ranks_option = str(report.settings.get("ranks", self._ranks_option))
        for finding in report.findings:
            if finding.severity != "info":
                first = f"On rank {rank}: {_in_one_line(finding)}"
                self._findings.setdefault(finding.cause, (first, []))[1].append(rank)

    def _save_sections(self, rank: int, summary: dict[str, Any]) -> str | None:
        sections = {key: value for key, value in summary.items() if key not in _USUAL_KEYS}
        if not sections:
            return None
        path = os.path.join(self._folder, f"{rank}.sections.json")
        with open(path, "w", encoding="ascii") as file:
            file.write(_to_json({"rank": rank, "sections": sections}))
        return path

    def _rank_of(self, path: str, rank: int | None) -> int:
        if self._unranked not in (None, rank is None):
            other = next(iter(self.parts.values())).file
            raise refusal(f"Only one of {other} and {path} has a rank. Merge the files of one job.")
        self._unranked = rank is None
        if rank is None:
            rank = len(self.parts)
        if rank in self.parts:
            raise refusal(
                f"{self.parts[rank].file} and {path} are both rank {rank}. One may be left from "
                "another run or another capture. Leave it out."
            )
        size = self._world_size or _MAX_RANKS
        if rank >= size:
            raise refusal(f"{path} is rank {rank}, which a job of {size:,} ranks does not have.")
        return rank

    def _job(self) -> Job:
        origin = min(part.start_unix_ns for part in self.parts.values())
        ranks = [
            Rank(rank, part.host, part.file, part.start_unix_ns - origin, part.launches)
            for rank, part in sorted(self.parts.items())
        ]
        size = self._world_size or ranks[-1].rank + 1
        missing = [rank for rank in range(size) if rank not in self.parts]
        rows = (self._tallies.total(), self._tallies.ranges(), self._tallies.kernels())
        warnings = list(self._warnings(missing))
        return Job(origin, ranks, missing, warnings, find_straggler(*rows), *rows)

    def _warnings(self, missing: list[int]) -> Iterator[str]:
        if missing:
            option = f" The option ranks was {self._ranks_option}." if self._ranks_option else ""
            yield f"There is no report of {name_ranks(missing)}.{option}"
        if self._unranked and self._uses_ranks:
            yield "The reports have no ranks, so they are numbered in the order given."
        first = min(self.parts, key=lambda rank: self.parts[rank].end_unix_ns)
        last = max(self.parts, key=lambda rank: self.parts[rank].start_unix_ns)
        if not self._is_one_run and self.parts[first].end_unix_ns < self.parts[last].start_unix_ns:
            yield (
                f"The capture of rank {first} ended before that of rank {last} began. The files "
                "are of different runs, or the hosts' clocks disagree."
            )
        if "exact" in self._modes:
            yield (
                f"Exact counters slowed {name_ranks(self._modes['exact'])}, and whoever waited for "
                "them. Look for stragglers in a traced or sampled capture."
            )
        for cause, (example, ranks) in self._findings.items():
            yield f"{cause} on {name_ranks(set(ranks))}. {example}"
        if self._tallies.untimed_ranks:
            yield (
                f"Some ranges or kernels lack their full time on "
                f"{name_ranks(self._tallies.untimed_ranks)}, and are compared without them. "
                "Records were lost, max_launches was reached, or the file is only a summary."
            )


def _write(file: BinaryIO, job: Job, parts: dict[int, _Part]) -> None:
    file.write(OPENING + json.dumps(job.to_dict()).encode() + b",\n")
    _write_sections(file, [path for rank in job.ranks if (path := parts[rank.rank].sections)])
    file.write(b'  "traceEvents": [')
    separator = b"\n    "
    last_flow = 0
    for rank in job.ranks:
        copy = parts[rank.rank].copy
        earlier_flows = last_flow
        for event in read_events(copy):
            _move(event, rank, earlier_flows)
            last_flow = max(last_flow, event.get("bind_id", 0))
            file.write(separator + _to_json(event).encode())
            separator = b",\n    "
        os.remove(copy)
    file.write(CLOSING)


def _write_sections(file: BinaryIO, paths: list[str]) -> None:
    if paths:
        file.write(b'  "gpuprof_ranks": [')
        for index, path in enumerate(paths):
            file.write((b",\n    " if index else b"\n    ") + Path(path).read_bytes())
        file.write(b"\n  ],\n")


def _move(event: Event, rank: Rank, earlier_flows: int) -> None:
    """Puts an event on the job's clock, and in a process of the rank's own."""
    event["pid"] += rank.rank * _PIDS_PER_RANK
    if "ts" in event:
        event["ts"] = (round(event["ts"] * 1000) + rank.start_ns) / 1000
    if "id" in event:
        # A plain id would pair the start of one rank's range with the end of another's.
        event["id2"] = {"local": event.pop("id")}
    if "bind_id" in event:
        # The id of an arrow cannot be local to a process: it leads from the host's to a device's.
        event["bind_id"] += earlier_flows
    if event["ph"] == "M" and event["name"] == "process_name":
        event["args"]["name"] = f"Rank {rank.rank} on {rank.host}: {event['args']['name']}"
