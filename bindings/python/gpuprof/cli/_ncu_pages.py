"""Nsight Compute's pages of metrics, as text or as CSV with its columns."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from .._render.text import table
from ._ncu_launches import Figure, Launch

_MISSING = "n/a"
_RANGE_FIELDS = "PL_Type:PL_Value:CLR_Type:Color:Msg_Type:Msg"
_STACK = f"thread Domain:Push/Pop_Range:{_RANGE_FIELDS}"
_RANGE = f"Range:{_RANGE_FIELDS}"
_NO_PAYLOAD = ":none" * 6
_DOMAIN = "<default domain>"

_PROCESS = ("Process ID", "Process Name", "Host Name")
_KERNEL = ("Kernel Name", "Block Size", "Grid Size")
_DEVICE = ("Device", "CC")

# For each --print-summary, the columns that like launches share.
_SUMMARIES = {
    "per-kernel": (*_PROCESS, *_KERNEL, *_DEVICE),
    "per-gpu": (*_PROCESS, *_DEVICE, *_KERNEL),
    "per-nvtx": ("Domain", _RANGE, *_KERNEL, *_DEVICE),
}
_NAME_COLUMNS = {"function": "name", "demangled": "demangled_name", "mangled": "mangled_name"}

# Each is a thousand times the one before.
_SCALES = {
    "ns": ("ns", "us", "ms", "s"),
    "hz": ("hz", "Khz", "Mhz", "Ghz"),
    "byte": ("byte", "Kbyte", "Mbyte", "Gbyte", "Tbyte"),
}

_Cells = dict[str, str]


def csv_line(cells: Iterable[str]) -> str:
    return ",".join('"' + cell.replace('"', '""') + '"' for cell in cells)


class Page:
    """The details or the raw page of some launches, as the flags ask for it."""

    def __init__(self, launches: list[Launch], figures: list[Figure], flags: argparse.Namespace):
        self._launches = launches
        self._flags = flags
        self._is_raw = flags.page == "raw"
        self._scales = (flags.print_units or ("base" if flags.csv else "auto")) == "auto"
        if self._is_raw:
            figures = sorted({Figure("", row.name, row.name, row.unit) for row in figures})
        self._figures = figures
        self._shared = _SUMMARIES.get(flags.print_summary)

    def lines(self) -> Iterator[str]:
        if not self._flags.csv:
            return self._text()
        is_wide = self._is_raw and not self._shared
        return map(csv_line, self._wide_rows() if is_wide else self._long_rows())

    def _headings(self) -> list[str]:
        """Of the columns that say which launches a row is of."""
        if self._shared:
            return [*self._shared, "Invocations"]
        has_ranges = self._flags.nvtx and any(launch.ranges for launch in self._launches)
        shape = ("Kernel Name", "Context", "Stream", "Block Size", "Grid Size")
        return ["ID", *_PROCESS, *([_STACK] if has_ranges else []), *shape, *_DEVICE]

    def _value_headings(self) -> list[str]:
        values = ["Minimum", "Maximum", "Average"] if self._shared else ["Metric Value"]
        return ["Metric Name", "Metric Unit", *values]

    def _cells(self, number: int, launch: Launch) -> _Cells:
        name = launch.kernel[_NAME_COLUMNS[self._flags.print_kernel_base or "demangled"]]
        innermost = launch.ranges[-1] if launch.ranges else ""
        if innermost and self._flags.print_nvtx_rename == "kernel":
            name = f"{innermost}/{name}"
        stack = "".join(f' "{_DOMAIN}:{each}{_NO_PAYLOAD}" ' for each in launch.ranges)
        return {
            "ID": str(number),
            "Process ID": str(launch.pid),
            "Process Name": "",  # a report has neither this nor the context
            "Host Name": launch.host,
            _STACK: stack and f"{launch.thread} {stack}",
            "Domain": innermost and _DOMAIN,
            _RANGE: innermost and innermost + _NO_PAYLOAD,
            "Kernel Name": name,
            "Context": "",
            "Stream": launch.stream,
            "Block Size": launch.block,
            "Grid Size": launch.grid,
            "Device": launch.device,
            "CC": launch.capability,
        }

    def _results(self) -> Iterator[tuple[_Cells, list[Launch]]]:
        """Each launch, or for a summary each group of like ones."""
        each = ((self._cells(*pair), [pair[1]]) for pair in enumerate(self._launches))
        if not self._shared:
            yield from each
            return
        groups: dict[tuple[str, ...], list[Launch]] = defaultdict(list)
        for cells, launches in each:
            groups[tuple(cells[heading] for heading in self._shared)] += launches
        for key in sorted(groups):
            yield (
                {**dict(zip(self._shared, key)), "Invocations": str(len(groups[key]))},
                groups[key],
            )

    def _values(self, figure: Figure, launches: list[Launch]) -> list[str]:
        """The cells under _value_headings()."""
        values = [launch.values.get(figure.name) for launch in launches]
        if self._shared:
            known = [value for value in values if value is not None]
            values = [min(known), max(known), sum(known) / len(known)] if known else [None] * 3
        name = {
            "name": figure.name,
            "label-name": f"{figure.label} ({figure.name})" if figure.label != figure.name else "",
        }.get(self._flags.print_metric_name)
        return [name or figure.label, *self._numbers(figure.unit, values)]

    def _numbers(self, unit: str, values: Sequence[float | None]) -> list[str]:
        """A unit that suits all of the values, and then each of them in it."""
        base, slash, per = unit.partition("/")
        units = _SCALES.get(base, (base,)) if self._scales else (base,)
        least = min((abs(value) for value in values if value), default=0)
        power = max(power for power in range(len(units)) if not power or least >= 1000**power)
        may_be_whole = not (self._flags.print_fp or self._shared or power or unit == "%")

        def number(value: float | None) -> str:
            if value is None:
                return _MISSING
            return f"{value / 1000**power:.{0 if may_be_whole and value.is_integer() else 2}f}"

        return [units[power] + slash + per, *map(number, values)]

    def _long_rows(self) -> Iterator[list[str]]:
        """A row for each result and metric."""
        headings = self._headings()
        yield [*headings, *([] if self._is_raw else ["Section Name"]), *self._value_headings()]
        for cells, launches in self._results():
            start = [cells[heading] for heading in headings]
            for figure in self._figures:
                section = [] if self._is_raw else [figure.section]
                yield [*start, *section, *self._values(figure, launches)]

    def _wide_rows(self) -> Iterator[list[str]]:
        """The names, the units, and a row for each launch."""
        headings = self._headings()
        yield [*headings, *(figure.name for figure in self._figures)]
        columns = [
            self._numbers(figure.unit, [row.values.get(figure.name) for row in self._launches])
            for figure in self._figures
        ]
        yield [*[""] * len(headings), *(column[0] for column in columns)]
        for index, (cells, _) in enumerate(self._results(), start=1):
            yield [*(cells[heading] for heading in headings), *(each[index] for each in columns)]

    def _text(self) -> Iterator[str]:
        headings = self._value_headings()
        last_title = None
        for cells, launches in self._results():
            title = f"[{launches[0].pid}] @{launches[0].host}"
            if self._flags.print_summary == "per-nvtx":
                title = cells[_RANGE].removesuffix(_NO_PAYLOAD) or "Outside all ranges"
            if title != last_title:
                yield (last_title := title)
            facts = [key for key in ("Stream", *_DEVICE, "Invocations") if cells.get(key)]
            shape = f"{cells['Kernel Name']} {cells['Grid Size']}x{cells['Block Size']}"
            yield ", ".join([f"  {shape}", *(f"{key} {cells[key]}" for key in facts)])
            for section, figures in groupby(self._figures, lambda figure: figure.section):
                rows = [headings, *(self._values(figure, launches) for figure in figures)]
                heading, *body = table(rows, "<" + ">" * (len(headings) - 1))
                lines = [*([f"Section: {section}"] if section else []), heading, "-" * len(heading)]
                yield from (f"    {line}" for line in (*lines, *body))
                yield ""
