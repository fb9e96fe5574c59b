"""Puts rows of the table of ncu's flags on a parser, and carries out their notes and refusals."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from .._ffi.errors import refusal
from .._options import as_flag, option_table
from ._ncu_table import FLAGS, PAGE_FLAGS, YES_NO, Effect, Flag
from ._output import complain


def add_flags(group: argparse._ActionsContainer, flags: Iterable[Flag]) -> None:
    """Leaves out those that are names for options, which the options' own flags have."""
    for flag in flags:
        if flag.option not in option_table():
            names = flag.spellings.split()
            shape = {"dest": flag.dest, **_shape(flag)}
            group.add_argument(
                *sorted(names, key=len), help=flag.help or argparse.SUPPRESS, **shape
            )
            for name in flag.former.split():
                group.add_argument(name, help=argparse.SUPPRESS, **shape)


def _shape(flag: Flag) -> dict[str, Any]:
    if not (flag.takes or flag.values):
        return {"action": "store_const", "const": True, "default": flag.default}
    return {
        "action": "append" if flag.repeats else "store",
        "default": [] if flag.repeats else flag.default,
        "metavar": flag.takes or f"{{{','.join(map(str, flag.values))}}}",
        "type": partial(value_of, flag),
    }


def value_of(flag: Flag, text: str) -> object:
    """True or False for a YES_NO, and the table's spelling for one of a list of words."""
    if flag.takes == YES_NO:
        answer = as_flag(text)
        if answer is None:
            raise refusal(f"{flag.name} takes yes or no, but got {text!r}.")
        return answer
    if flag.values and text.strip().lower() not in flag.values:
        words = ", ".join(map(str, flag.values))
        raise refusal(f"{flag.name} takes one of {words}, but got {text!r}.")
    return text.strip().lower() if flag.values else text


def given(arguments: argparse.Namespace) -> Iterator[tuple[str, Effect]]:
    """Each of ncu's flags on the command line, with its value if that decides, and its effect."""
    for flag in FLAGS:
        value = getattr(arguments, flag.dest, None)
        if flag.option in option_table() or value is None or value == []:
            continue
        if flag.values:
            word = {True: "yes", False: "no"}.get(value, value)
            yield f"{flag.name} {word}", flag.values[value]
        else:
            yield flag.name, flag.effect


def refuse(flag: str, effect: Effect) -> None:
    if effect.kind == "refused":
        raise refusal(f"{flag} has no counterpart. {effect.text}")


def check_flags(arguments: argparse.Namespace) -> list[str]:
    """Raises for a refused flag. Gives the notes, in which flags with one reason share a line."""
    by_reason = defaultdict(list)
    for flag, effect in given(arguments):
        refuse(flag, effect)
        if effect.kind == "noted":
            by_reason[effect.text].append(flag)
    return [f"{', '.join(flags)}: not used, since {why}" for why, flags in by_reason.items()]


def print_notes(notes: Iterable[str], arguments: argparse.Namespace) -> None:
    for note in () if getattr(arguments, "quiet", False) else notes:
        complain(note)


def asks_for_page(arguments: argparse.Namespace) -> bool:
    """Whether one of ncu's pages is printed in place of our table."""
    return any(getattr(arguments, flag.dest, None) is not None for flag in PAGE_FLAGS)
