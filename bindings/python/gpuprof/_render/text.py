"""Numbers, names and tables as people read them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate

from .._ffi.errors import refusal
from .._ffi.escape import visible as visible
from .view import ReportView

# Each symbol is a thousand times the one before.
SYMBOLS = {
    "ns": ("ns", "µs", "ms", "s"),
    "byte": ("B", "kB", "MB", "GB", "TB", "PB"),
    "byte/s": ("B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"),
    "flop": ("FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"),
    "flop/s": ("FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"),
    "%": ("%",),
}
PREFIXES = ("", "k", "M", "G", "T", "P")

_MAX_NAMESAKES = 64
_SHORT_ARGUMENTS = 24
_VAGUE_NAME = 8  # characters, as in CUTLASS's "Kernel2"


def quantity(value: float | None, unit: str) -> str:
    """Three digits and a symbol, or a dash for a value that is missing."""
    if value is None:
        return "-"
    symbols = SYMBOLS.get(unit, PREFIXES)
    step = 0
    while abs(value) >= 999.5 and step + 1 < len(symbols):
        value /= 1000
        step += 1
    whole = not step and value == int(value)
    digits = f"{value:.0f}" if whole else f"{value:#.3g}".rstrip(".")
    if unit == "%" and not whole:
        digits = f"{value:.1f}"
    return f"{digits}{'' if unit == '%' else ' '}{symbols[step]}".rstrip()


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def table_name(text: str, names: Collection[str]) -> str:
    """The one of a report's tables that ``text`` names, in any letter case."""
    name = text.strip().lower()
    if name not in names:
        raise refusal(f"There is no table {text!r}. Choose from {', '.join(names)}.")
    return name


def bound_name(bound: str) -> str:
    return bound.upper() if bound in ("dram", "l1", "l2") else bound.replace("_", " ")


def cut(text: str, width: int) -> str:
    """Drops the middle, since names and paths tend to differ at their ends."""
    text = visible(text)
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[-tail:]}"


def table(rows: Sequence[Sequence[str]], alignments: str) -> list[str]:
    """Lines of columns, each aligned as its character in ``alignments`` says: < or >."""
    rows = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip(alignments, widths))
    return [layout.format(*row).rstrip() for row in rows]


def gpu_names(report: ReportView) -> list[str]:
    """The models that its kernels ran on."""
    used = {kernel.device for kernel in report.kernels}
    return sorted({device.name for device in report.devices if device.ordinal in used})


def labels_of(report: ReportView) -> list[str]:
    return kernel_labels((row.name, row.demangled_name) for row in report.kernels)


def kernel_labels(names: Iterable[tuple[str, str]]) -> list[str]:
    """A short label for each name and demangled name, with words that tell namesakes apart.

    They are those of the table (lib/export/kernel_label.c), for kernels of any number of reports.
    """
    pairs = list(names)
    words: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for name, demangled in pairs:
        if len(words[name]) < _MAX_NAMESAKES:
            words[name][demangled] = set(_arguments(name, demangled))
    return [
        _label(name, demangled, [found for key, found in words[name].items() if key != demangled])
        for name, demangled in pairs
    ]


def _after_name(name: str, demangled: str) -> str:
    """The template arguments and parameters, with their brackets."""
    found = re.search(re.escape(name) + "(?=[<(])", demangled)
    return demangled[found.end() :] if found else ""


def _arguments(name: str, demangled: str) -> list[str]:
    """Their words, without namespaces."""
    text = _after_name(name, demangled).replace("(anonymous namespace)", "")
    return re.findall(r"\b\w+\b(?!:)", text)


def _short_list(text: str) -> str:
    """The list in brackets that the text starts with, if it is short enough to show whole."""
    depths = accumulate((each in "<(") - (each in ">)") for each in text[:_SHORT_ARGUMENTS])
    return next((text[:end] for end, depth in enumerate(depths, 1) if not depth), "")


def _label(name: str, demangled: str, rivals: list[set[str]]) -> str:
    words = _arguments(name, demangled)
    if not rivals and (len(name) > _VAGUE_NAME or f"{name}<" not in demangled):
        return name
    if whole := _short_list(_after_name(name, demangled)):
        return name + whole
    chosen: list[str] = []
    while len(chosen) < 2 and (rivals or not chosen):
        uses = {word: sum(word in rival for rival in rivals) for word in words}
        telling = [word for word in uses if uses[word] < max(len(rivals), 1)]
        if not telling:
            break
        chosen.append(min(telling, key=lambda word: (len(word) < 3 or word[0] <= "9", uses[word])))
        rivals = [rival for rival in rivals if chosen[-1] in rival]
    return f"{name}<{', '.join(chosen)}>" if chosen else name
