"""The annotated source of kernels, and the table of their hottest lines."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from .._ffi.rows import Instruction, Kernel, SourceLine
from .html_cells import bar_cell, fault_chips, headings, note, table, text_cell, words
from .html_index import Index
from .markup import Markup, tag
from .text import count, quantity

_HOT = "#e5604d"
_LISTINGS = 50
_LISTINGS_WITH_SASS = 5  # nvdisasm takes half a second for each
_CONTEXT_LINES = 4
_LINES_OF_KERNEL = 3
_INSTRUCTIONS_OF_LINE = 8
_LEAST_SHARE = 0.01  # of a line or an instruction that is explained
_LEAST_STALL_SHARE = 0.1
_COUNTS = {
    "instructions_executed": "executed",
    "excess_sectors": "excess sectors",
    "excess_shared_wavefronts": "excess wavefronts",
    "local_sectors": "local sectors",
}


def _place(line: SourceLine) -> str:
    return f"{os.path.basename(line.file or '')}:{line.line}"


def _share(share: float | None) -> str:
    return f"{share:.1%}" if share else ""


def _stalls(stalls: Mapping[str, int], most: int) -> str:
    total = sum(stalls.values())
    return ", ".join(
        f"{words(name)} {samples / total:.0%}"
        for place, (name, samples) in enumerate(islice(stalls.items(), most))
        if not place or samples >= _LEAST_STALL_SHARE * total
    )


def hottest_lines(index: Index) -> Markup | None:
    lines = [
        (row, line)
        for row, kernel in enumerate(index.report.kernels)
        for line in kernel.source[:_LINES_OF_KERNEL]
        if line.file and line.samples
    ]
    rows = []
    for row, line in lines[: index.limit]:
        text = (line.text or "").strip()
        cells = (
            text_cell(index.labels[row], index.kernel_link(row)),
            text_cell(_place(line), style="code", title=line.file),
            bar_cell(None if line.share is None else 100 * line.share, _HOT),
            text_cell(words(next(iter(line.stalls), ""))),
            text_cell(text, tag("code", text), style="message"),
        )
        rows.append(tag("tr", *cells))
    titles = headings(texts=("kernel", "line"), numbers=("of its samples",))
    return table([*titles, *headings(texts=("stall", "text"))], rows) if rows else None


def listings(index: Index) -> Iterator[Markup | None]:
    """One that folds for each kernel that has lines. The first is open."""
    kernels = [
        (row, kernel)
        for row, kernel in enumerate(index.report.kernels)
        if any(line.file and line.line for line in kernel.source)
    ]
    texts = {(row["file"], row["line"]): row["text"] for row in index.summary["source_texts"]}
    for place, (row, kernel) in enumerate(kernels[:_LISTINGS]):
        hottest = next(line for line in kernel.source if line.file and line.line)
        facts = count(sum(line.samples for line in kernel.source), "sample")
        if hottest.share:
            facts += f", {hottest.share:.0%} of them from {_place(hottest)}"
        label = tag("code", index.labels[row])
        summary = tag("summary", label, *fault_chips(kernel.verdict.faults), note(facts))
        listing = _Listing(kernel, texts, place < _LISTINGS_WITH_SASS)
        is_open = None if place else ""
        yield tag("details", summary, listing.markup(), open=is_open, data_source=row)
    if kernels[_LISTINGS:]:
        yield note(f"The longest {_LISTINGS} of {len(kernels):,}. report.annotate() has all.")


class _Listing:
    def __init__(self, kernel: Kernel, texts: dict[tuple[str, int], str], has_sass: bool) -> None:
        self._lines = kernel.source
        self._texts = texts
        self._has_sass = has_sass
        self._samples = sum(line.samples for line in kernel.source) or 1
        self._counts = [
            name for name in _COUNTS if any(getattr(each, name) for each in self._lines)
        ]

    def markup(self) -> Markup:
        files = defaultdict(list)  # that of the hottest line comes first
        for line in self._lines:
            if line.file and line.line:
                files[line.file].append(line)
        rest = sum(line.share or 0 for line in self._lines if not (line.file and line.line))
        return tag(
            "div",
            *(self._file(file, lines) for file, lines in files.items()),
            note(f"{_share(rest)} of the samples have no line." if rest else None),
            class_="listing",
        )

    def _file(self, file: str, lines: list[SourceLine]) -> Markup:
        by_number = {line.line or 0: line for line in lines}
        offsets = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        near = {number + offset for number in by_number for offset in offsets}
        numbers = sorted(each for each in near if each in by_number or (file, each) in self._texts)
        rows = []
        for before, number in zip([numbers[0], *numbers], numbers):
            if number > before + 1:
                rows.append(self._row("…", ""))
            if number in by_number:
                rows.append(self._line(by_number[number]))
            else:
                rows.append(self._row(str(number), self._texts[file, number]))

        changed = any(line.file_changed for line in lines)
        titles = (
            tag("th", "causes", title="its share of the samples; a wait counts for its cause"),
            tag("th", "stalls", title="the share that was sampled at this line"),
            *(tag("th", _COUNTS[name]) for name in self._counts),
            tag("th"),
            tag("th", file + " (changed since it was compiled)" * changed, class_="text"),
        )
        whole = tag("table", tag("thead", tag("tr", *titles)), tag("tbody", *rows))
        return tag("div", whole, class_="scroll", tabindex=0)

    def _row(self, number: str, text: str) -> Markup:
        margin = tag("td", colspan=2 + len(self._counts))
        return tag("tr", margin, *self._code(number, text))

    def _code(self, number: str, text: str, *more: Markup | None) -> tuple[Markup, Markup]:
        code = tag("code", text.expandtabs(4))
        return tag("td", number, class_="dim"), tag("td", code, *more, class_="text")

    def _line(self, line: SourceLine) -> Markup:
        own_share = line.own_samples / self._samples
        counts = (getattr(line, name) for name in self._counts)
        is_hot = max(line.share or 0, own_share) >= _LEAST_SHARE
        more = self._explanation(line) if is_hot or line.faults else None
        return tag(
            "tr",
            tag("td", tag("b", _share(line.share))),
            tag("td", _share(own_share)),
            *(tag("td", quantity(each, "") if each else "") for each in counts),
            *self._code(str(line.line), line.text or "", more),
            style=f"--heat:{min(line.share or 0, 1):.3f}",
        )

    def _explanation(self, line: SourceLine) -> Markup:
        """Its stalls and faults, which unfold to its instructions."""
        facts = [_stalls(line.stalls, 3) if (line.share or 0) >= _LEAST_SHARE else ""]
        if line.waits_for and line.own_samples >= 2 * line.samples:
            file = os.path.basename(line.waits_for.file or "")
            facts.append(f"waits for {file}:{line.waits_for.line}")
        if "divergence" in line.faults and line.divergence:
            facts.append(f"{line.divergence:.0%} of its threads are idle")
        text = "; ".join(filter(None, facts))
        summary = tag("summary", *fault_chips(line.faults), text or "instructions")
        hot = (
            each
            for place, each in enumerate(line.instructions)
            if not place or max(each.samples, each.blamed_samples) >= _LEAST_SHARE * self._samples
        )
        rows = [self._instruction(each) for each in islice(hot, _INSTRUCTIONS_OF_LINE)]
        if line.chain[1:]:
            calls = (
                f"{each.function} ({os.path.basename(each.file or '')}:{each.line})"
                for each in line.chain
            )
            rows.insert(0, "inlined: " + " < ".join(calls))
        return tag("details", summary, *(tag("code", row) for row in rows))

    def _instruction(self, each: Instruction) -> str:
        sass = self._has_sass and each.sass
        if each.blamed_samples > each.samples:
            why = f"others wait {_share(each.blamed_samples / self._samples)} for it"
        else:
            why = _stalls(each.stalls, 1)
        share = each.samples / self._samples
        return f"0x{each.offset:04x} {share:6.1%}  {f'{sass:46} ' if sass else ''}{why}"
