"""The small parts of a page: sections, chips, tiles, and the cells of sortable tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .._ffi.rows import Metric, Value, Verdict
from .markup import Markup, tag
from .roofline import COLORS, GREY
from .text import bound_name, quantity

MARKS = "~ estimated, * inflated by the profiler, + incomplete, ? in doubt. Point at one for why."

_CAPITALS = {"dram", "l1", "l2", "sm", "ipc", "fp8", "fp16", "fp32", "fp64", "bf16", "tf32"}


def words(name: str) -> str:
    return name.replace("_", " ")


def metric_name(metric: Metric) -> str:
    parts = [word.upper() if word in _CAPITALS else word for word in metric.name.split("_")]
    if parts[2:] and parts[-1] == "bytes":
        parts.pop()  # each value has the unit
    return metric.name if metric.kind == "perfworks" else " ".join(parts)


def percent(part: float | None, whole: float | None) -> float | None:
    return 100 * part / whole if part is not None and whole else None


def marked(value: Value, unit: str) -> str:
    if value.value is None:
        return quantity(None, unit)
    before = "~" * (value.quality == "estimated")
    after = "+" if value.incomplete else "?" if value.reason else ""
    return before + quantity(value.value, unit) + "*" * (value.quality == "inflated") + after


def explained(value: Value, unit: str) -> str | None:
    parts = (
        value.quality != "exact" and value.quality,
        value.incomplete and "leaves out some launches",
        value.reason and words(value.reason),
        value.error_bound is not None and f"within {quantity(value.error_bound, unit)}",
        value.spread is not None and f"spread {quantity(value.spread, unit)}",
    )
    return ", ".join(part for part in parts if isinstance(part, str)) or None


def note(text: str | None) -> Markup | None:
    return tag("p", text, class_="note") if text else None


def section(title: str, *content: str | None, beside: str | None = None, name: str = "") -> Markup:
    """``beside`` shares the line of the title. The scripts find a section by its ``name``."""
    heading = tag("div", tag("h2", title), beside, class_="heading")
    return tag("section", heading, *content, class_=name or None, aria_label=title)


def button(text: str, **attributes: object) -> Markup:
    return tag("button", text, type="button", **attributes)


def switch(label: str, choices: Sequence[str]) -> Markup:
    """Buttons of which one is pressed: at first, the first."""
    buttons = (button(each, aria_pressed=str(each == choices[0]).lower()) for each in choices)
    return tag("div", *buttons, class_="switch", role="group", aria_label=label)


def tiles(figures: Mapping[str, str]) -> Markup:
    each = (tag("div", tag("dt", caption), tag("dd", text)) for caption, text in figures.items())
    return tag("dl", *each, class_="tiles")


def chip(name: str, color: str) -> Markup:
    return tag("span", name, class_="chip", style=f"--hue:{color}")


def fault_chips(faults: Iterable[str]) -> list[Markup]:
    return [tag("span", words(name), class_="fault") for name in faults]


def verdict_chips(verdict: Verdict) -> list[Markup]:
    bound = chip(bound_name(verdict.bound), COLORS.get(verdict.bound, GREY))
    return [bound, *fault_chips(verdict.faults)]


def bar(share: float, color: str = GREY) -> Markup:
    """``share`` is in percent."""
    return tag("i", class_="bar", style=f"--hue:{color};--fill:{min(share, 100):.0f}%")


def text_cell(key: str, *content: str | None, style: str = "", title: str | None = None) -> Markup:
    """It sorts by ``key``, and shows that unless it has other content."""
    shown = content or (key or quantity(None, ""),)
    return tag("td", *shown, class_=f"text {style}".strip(), data_key=key, title=title)


def number_cell(value: float | None, unit: str) -> Markup:
    return tag("td", quantity(value, unit), data_key="" if value is None else value)


def count_cell(value: int) -> Markup:
    return tag("td", f"{value:,}", data_key=value)


def bar_cell(share: float | None, color: str = GREY) -> Markup:
    if share is None:
        return number_cell(None, "%")
    return tag("td", quantity(share, "%"), bar(share, color), data_key=f"{share:.6g}")


def value_cell(value: Value, unit: str) -> Markup:
    key = "" if value.value is None else value.value
    return tag("td", marked(value, unit), data_key=key, title=explained(value, unit))


def heading(text: str, is_text: bool = False, title: str | None = None) -> Markup:
    return tag("th", button(text), scope="col", class_="text" if is_text else None, title=title)


def headings(*, texts: Sequence[str] = (), numbers: Sequence[str] = ()) -> list[Markup]:
    return [*(heading(text, is_text=True) for text in texts), *map(heading, numbers)]


def table(titles: Sequence[Markup], rows: Iterable[Markup]) -> Markup:
    whole = tag("table", tag("thead", tag("tr", *titles)), tag("tbody", *rows))
    return tag("div", whole, class_="scroll sortable", tabindex=0)
