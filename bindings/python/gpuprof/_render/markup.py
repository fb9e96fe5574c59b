"""Builds HTML in which every string is text, unless it came from here."""

from __future__ import annotations

from html import escape

from .text import visible


class Markup(str):
    """HTML, as opposed to text."""


def tag(name: str, /, *children: str | None, **attributes: object) -> Markup:
    """Leaves out what is None. ``class_`` is class, and ``data_row`` is data-row."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(visible(str(value)))}"'
        for key, value in attributes.items()
        if value is not None
    )
    content = "".join(
        child if isinstance(child, Markup) else escape(visible(child))
        for child in children
        if child is not None
    )
    return Markup(f"<{name}{opening}>{content}" + ("" if name == "input" else f"</{name}>"))
