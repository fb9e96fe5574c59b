"""The roofline: where its roofs and points lie, and its matplotlib plot. C measures all of it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._ffi.errors import Error
from .frames import import_extra
from .text import bound_name, count, labels_of, quantity, visible
from .view import ReportView

# Middle tones, which show on white and on black.
COLORS = {
    "dram": "#2f7fe0",
    "l2": "#22a7c9",
    "l1": "#9a6fe0",
    "tensor": "#15a074",
    "arithmetic": "#8ba320",
    "latency": "#e8812a",
    "small_grid": "#dc4f7c",
}
GREY = "#8a919c"
X_TITLE = "FLOP per byte of DRAM traffic"

_CEILINGS = {"peak_tensor_flops_per_second": "tensor, 16-bit", "peak_fp32_flops_per_second": "FP32"}
_NEEDED = ("arithmetic_intensity", "flops_per_second", "peak_dram_bandwidth")
_NAMED = 24
_NAME_WIDTH = 40
_STEPS = 50  # boxes that keep names off the slope


class Dot(NamedTuple):
    row: int
    label: str
    bound: str
    x: float
    y: float
    radius: float  # in pixels; the area grows with the kernel's time
    sure: bool  # neither inflated nor incomplete

    @property
    def color(self) -> str:
        return COLORS.get(self.bound, GREY)


class Roof(NamedTuple):
    label: str
    start: tuple[float, float]
    end: tuple[float, float]


@dataclass(frozen=True)
class Roofline:
    dots: list[Dot]  # longest kernel first
    slope: Roof
    ceilings: list[Roof]
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    caption: str

    def legend(self) -> dict[str, str]:
        """The colour of each bound that a kernel has, by its name."""
        bounds = {dot.bound for dot in self.dots}
        ordered = [*(bound for bound in COLORS if bound in bounds), *sorted(bounds - set(COLORS))]
        return {bound_name(bound): COLORS.get(bound, GREY) for bound in ordered}

    def place(self, x: float, y: float, width: float, height: float) -> tuple[float, float]:
        """In pixels from the bottom left of the axes."""
        (left, right), (bottom, top) = self.x_range, self.y_range
        across = math.log(x / left) / math.log(right / left)
        return width * across, height * math.log(y / bottom) / math.log(top / bottom)

    def names(self, width: float, height: float) -> Iterator[tuple[Dot, str, int]]:
        """The longest kernels whose name has room beside them: 1 to the right, -1 to the left."""
        spots = [(*self.place(dot.x, dot.y, width, height), dot.radius) for dot in self.dots]
        taken = [(x - r, x + r, y - r, y + r) for x, y, r in spots]
        for roof in self.ceilings:
            x, y = self.place(*roof.start, width, height)
            taken += [(x, width, y, y), (width - 7 * len(roof.label), width, y, y + 18)]
        foot, ridge = (self.place(*end, width, height) for end in self.slope[1:])
        for step in range(_STEPS + 1):
            x, y = (a + (b - a) * step / _STEPS for a, b in zip(foot, ridge))
            taken.append((x - 10, x + 6, y - 4, y + 12))

        for dot, (x, y, radius) in zip(self.dots[:_NAMED], spots):
            text = visible(dot.label)
            text = text if len(text) <= _NAME_WIDTH else text[: _NAME_WIDTH - 1] + "…"
            for side in (1, -1):
                left, right = sorted(x + side * (radius + gap) for gap in (2, 8 + 6.2 * len(text)))
                box = (left, right, y - 7, y + 7)
                if left > 0 and right < width and not any(_overlap(box, each) for each in taken):
                    taken.append(box)
                    yield dot, text, side
                    break


def tick(flops_per_second: float) -> str:
    digits, _, symbol = quantity(flops_per_second, "flop/s").partition(" ")
    return f"{float(digits):g} {symbol}"


def _overlap(a: tuple[float, ...], b: tuple[float, ...]) -> bool:
    """Each box is its left, right, bottom and top."""
    return a[0] < b[1] and b[0] < a[1] and a[2] < b[3] and b[2] < a[3]


def roofline_of(report: ReportView) -> Roofline:
    """Raises an Error that says what is lacking, if the report has no roofline."""
    totals = report.totals
    peaks = {label: peak for name, label in _CEILINGS.items() if (peak := totals.get(name))}
    bandwidth = totals.get("peak_dram_bandwidth")
    if not peaks or not bandwidth or not set(_NEEDED) <= set(totals):
        asked = set(_NEEDED) <= set(totals) and report.findings
        fix = str(report.findings[0]) if asked else 'Capture with metrics="roofline".'
        raise Error(f"This report has no values for a roofline. {fix}", "not_found")

    dots = _dots(report)
    ridges = [peak / bandwidth for peak in peaks.values()]
    xs, ys = [*ridges, *(dot.x for dot in dots)], [*peaks.values(), *(dot.y for dot in dots)]
    left, right = min(min(xs) / 2, min(ridges) / 20), max(xs) * 6
    bottom, top = min(min(ys) / 2, left * bandwidth), max(ys) * 3
    slope = Roof(
        f"DRAM: {quantity(bandwidth, 'byte/s')}",
        (left, left * bandwidth),
        (max(ridges), max(peaks.values())),
    )
    ceilings = [
        Roof(f"{label}: {quantity(peak, 'flop/s')}", (peak / bandwidth, peak), (right, peak))
        for label, peak in peaks.items()
    ]
    return Roofline(dots, slope, ceilings, (left, right), (bottom, top), _caption(report, dots))


def _dots(report: ReportView) -> list[Dot]:
    labels = labels_of(report)
    longest = max((row.duration_ns or 0 for row in report.kernels), default=0) or 1
    dots = []
    for index, (row, label) in enumerate(zip(report.kernels, labels)):
        x, y = row.details["arithmetic_intensity"], row.details["flops_per_second"]
        if x.value and y.value and min(x.value, y.value) > 0:
            radius = max(3, 10 * math.sqrt((row.duration_ns or 0) / longest))
            sure = not any(each.quality == "inflated" or each.incomplete for each in (x, y))
            dots.append(Dot(index, label, row.verdict.bound, x.value, y.value, radius, sure))
    return dots


def _caption(report: ReportView, dots: list[Dot]) -> str:
    caption = "Roofs are measured. A dot's area is its kernel's time."
    if not all(dot.sure for dot in dots):
        caption += " A hollow dot is inflated or incomplete."
    if absent := len(report.kernels) - len(dots):
        caption += f" Not shown: {count(absent, 'kernel')} without FLOPs, traffic or values."
    return caption


def plot_roofline(report: ReportView, axes: Any) -> Any:
    roofline = roofline_of(report)
    if axes is None:
        _, axes = import_extra("matplotlib.pyplot").subplots(figsize=(9, 5.5), layout="constrained")
    axes.set(xscale="log", yscale="log", xlim=roofline.x_range, ylim=roofline.y_range)
    axes.set_xlabel(X_TITLE)
    axes.set_title(roofline.caption, fontsize="small", color=GREY, wrap=True)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
    axes.yaxis.set_major_formatter(lambda value, _: tick(value))
    axes.grid(alpha=0.25)

    def write(text: str, at: tuple[float, float], dx: float, dy: float, **style: object) -> None:
        # Between two dollar signs, matplotlib would read a name as a formula.
        text = text.replace("$", r"\$")
        axes.annotate(text, at, (dx, dy), textcoords="offset points", fontsize=8, **style)

    for roof in (roofline.slope, *roofline.ceilings):
        axes.plot(*zip(roof.start, roof.end), color=GREY, zorder=1)
    for roof in roofline.ceilings:
        write(roof.label, roof.end, -4, 4, ha="right")
    write(roofline.slope.label, roofline.slope.end, -16, -4, ha="right")
    for dot in roofline.dots:
        face = dot.color if dot.sure else "none"
        axes.scatter(dot.x, dot.y, (1.5 * dot.radius) ** 2, color=face, ec=dot.color, alpha=0.8)
    width, height = axes.bbox.size * 96 / axes.figure.dpi
    for dot, text, side in roofline.names(width, height):
        align = "left" if side > 0 else "right"
        write(text, (dot.x, dot.y), side * (dot.radius * 0.75 + 3), 0, ha=align, va="center")
    for name, color in roofline.legend().items():
        axes.plot([], [], "o", color=color, label=name)
    if roofline.dots:
        axes.legend(title="bound by", loc="upper left", frameon=False)
    return axes
