"""The roofline as SVG, styled by the page's own sheet."""

from __future__ import annotations

import math
from collections.abc import Iterator

from .markup import Markup, tag
from .roofline import X_TITLE, Roofline, tick
from .text import bound_name, quantity

_WIDTH, _HEIGHT = 620, 340  # of the axes
_LEFT, _TOP, _RIGHT, _BOTTOM = 84, 6, 6, 42


def roofline_svg(roofline: Roofline, numbered: list[int | None]) -> Markup:
    """The dots of the kernels in ``numbered`` show their place in that list."""
    box = f"{-_LEFT} {-_TOP} {_LEFT + _WIDTH + _RIGHT} {_TOP + _HEIGHT + _BOTTOM}"
    parts = (*_axes(roofline), *_roofs(roofline), *_dots(roofline, numbered))
    return tag("svg", *parts, viewBox=box, role="img", aria_label="Roofline")


def _place(roofline: Roofline, x: float, y: float) -> tuple[float, float]:
    across, up = roofline.place(x, y, _WIDTH, _HEIGHT)
    return round(across, 1), round(_HEIGHT - up, 1)


def _decades(low: float, high: float) -> list[float]:
    powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    return [10.0**power for power in powers[:: 1 + len(powers) // 10]]


def _axes(roofline: Roofline) -> Iterator[Markup]:
    left, bottom = roofline.x_range[0], roofline.y_range[0]
    for value in _decades(*roofline.x_range):
        x, _ = _place(roofline, value, bottom)
        yield tag("path", d=f"M{x} 0V{_HEIGHT}", class_="grid")
        yield tag("text", f"{value:,g}", x=x, y=_HEIGHT + 17, text_anchor="middle", class_="tick")
    for value in _decades(*roofline.y_range):
        _, y = _place(roofline, left, value)
        yield tag("path", d=f"M0 {y}H{_WIDTH}", class_="grid")
        yield tag("text", tick(value), x=-8, y=y + 4, text_anchor="end", class_="tick")
    yield tag("text", X_TITLE, x=_WIDTH / 2, y=_HEIGHT + 37, text_anchor="middle", class_="tick")


def _roofs(roofline: Roofline) -> Iterator[Markup]:
    x0, y0 = _place(roofline, *roofline.slope.start)
    x1, y1 = _place(roofline, *roofline.slope.end)
    yield tag("path", d=f"M{x0} {y0}L{x1} {y1}H{_WIDTH}V{_HEIGHT}H{x0}Z", class_="under")
    yield tag("path", d=f"M{x0} {y0}L{x1} {y1}", class_="roof")
    angle = math.degrees(math.atan2(y1 - y0, x1 - x0))
    turn = f"translate({(x0 + x1) / 2:.1f} {(y0 + y1) / 2:.1f}) rotate({angle:.1f})"
    yield tag("text", roofline.slope.label, y=-8, transform=turn, class_="peak")
    for roof in roofline.ceilings:
        x, y = _place(roofline, *roof.start)
        yield tag("path", d=f"M{x} {y}H{_WIDTH}", class_="roof" if y == y1 else "roof lower")
        yield tag("text", roof.label, x=_WIDTH - 2, y=y - 7, text_anchor="end", class_="peak")


def _dots(roofline: Roofline, numbered: list[int | None]) -> Iterator[Markup]:
    for dot in roofline.dots:
        x, y = _place(roofline, dot.x, dot.y)
        tip = tag(
            "title",
            f"{dot.label}: {quantity(dot.y, 'flop/s')} at {quantity(dot.x, '')} FLOP per byte "
            f"({bound_name(dot.bound)})",
        )
        paint = {"fill": dot.color if dot.sure else "transparent", "stroke": dot.color}
        yield tag("circle", tip, cx=x, cy=y, r=round(dot.radius, 1), data_row=dot.row, **paint)
    for dot in roofline.dots:
        if dot.row in numbered:
            x, y = _place(roofline, dot.x, dot.y)
            yield tag("text", str(numbered.index(dot.row) + 1), x=x, y=y, class_="number")
    for dot, text, side in roofline.names(_WIDTH, _HEIGHT):
        x, y = _place(roofline, dot.x, dot.y)
        x = round(x + side * (dot.radius + 4), 1)
        anchor = "start" if side > 0 else "end"
        yield tag("text", text, x=x, y=y + 4, text_anchor=anchor, class_="name")
