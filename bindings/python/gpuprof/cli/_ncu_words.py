"""Rewrites a command line of Nsight Compute's into the words that argparse takes.

It spells out abbreviations, parts short flags from each other and from their values, and puts in
what response files and the configuration file hold. The program's own words stay as they are.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator

from .._ffi.errors import refusal
from .._options import as_flag
from ._ncu_table import FLAGS

_MAX_FILE_BYTES = 1 << 20
_MAX_FILES = 100
_CONFIG_NAME = "config.ncu-cfg"
_CONFIG_FOLDERS = (".", "~/.config/NVIDIA Corporation")

# The part of a configuration file that holds with each flag. With none it is launch-and-attach.
_CONFIG_PARTS = {"--import": "import", "--list-": "list", "--query-": "query"}

# The command line adds to these flags of a configuration file, and overrides all others.
_ADDING = ("--section", "--rule", "--nvtx-include", "--nvtx-exclude")

# As in a shell, a comment begins only where a word would. shlex also begins one within a word.
_KEPT_OR_COMMENT = re.compile(r"""(?P<kept>'[^']*'|"(\\[\s\S]|[^"\\])*"|\\.#?)|(?<!\S)#.*""")

_NAME_OF = {spelling: flag.name for flag in FLAGS for spelling in flag.names}


class CommandLine:
    """``words`` are for the parser, and ``files`` are those that were read for them."""

    def __init__(self, parser: argparse.ArgumentParser, words: Iterable[str]) -> None:
        self._actions = parser._option_string_actions
        self.files: list[str] = []
        flags, program = self._split(words)
        flags = [*self._configured(flags), *flags]
        self.words = [word for flag in flags for word in flag] + program

    def _split(self, words: Iterable[str]) -> tuple[list[list[str]], list[str]]:
        """The words of each flag, and those from the program's name on."""
        flags = []
        rest = deque(words)
        while rest and rest[0] not in ("-", "--"):
            if rest[0].startswith("@") and not os.path.exists(rest[0]):
                rest.extendleft(reversed(self._response(rest.popleft()[1:])))
            elif rest[0].startswith("-"):
                flags.append(self._take_flag(rest))
            else:
                break
        return flags, list(rest)

    def _take_flag(self, rest: deque[str]) -> list[str]:
        word = rest.popleft()
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            name = name if name in self._actions else _spelt_out(name)
        else:
            name, equals, value = word[:2], word[2:], word[2:].removeprefix("=")
        action = self._actions.get(name)
        if action is None:
            return [word]
        if equals and action.nargs == 0 and not word.startswith("--"):  # as in -fo FILE
            if f"-{value[:1]}" not in self._actions:
                return [word]
            rest.appendleft(f"-{value}")
            return [name]
        if equals:
            return [f"{name}={value}"] if word.startswith("--") else [word]
        return [name, rest.popleft()] if action.nargs is None and rest else [name]

    def _read(self, path: str) -> str:
        self.files.append(path)
        if len(self.files) > _MAX_FILES:
            raise refusal(
                f"More than {_MAX_FILES} files of flags are named. Does {path} name itself?"
            )
        try:
            with open(path, "rb") as file:
                data = file.read(_MAX_FILE_BYTES + 1)
        except OSError as error:
            raise refusal(f"Cannot read flags from {path}: {error.strerror}.") from None
        if len(data) > _MAX_FILE_BYTES or b"\0" in data:
            raise refusal(f"{path} is no file of flags, which is text of at most 1 MiB.")
        return os.fsdecode(data).removeprefix("\ufeff")

    def _response(self, path: str) -> list[str]:
        text = self._read(os.path.expanduser(path)).replace("\r\n", "\n")
        text = _KEPT_OR_COMMENT.sub(lambda match: match["kept"] or "", text)
        try:
            return shlex.split(text.replace("\\\n", ""))
        except ValueError as error:
            raise refusal(f"Cannot read flags from {path}: {error}.") from None

    def _configured(self, flags: list[list[str]]) -> list[list[str]]:
        """The flags that the configuration file adds to those of the command line."""
        values = dict(map(_name_and_value, flags))
        path = _config_path(values.get("--config-file"), values.get("--config-file-path"))
        if path is None:
            return []
        parts = (part for start, part in _CONFIG_PARTS.items() if _has(values, start))
        configured: list[list[str]] = []
        for name, value in _settings(self._read(path), next(parts, "launch-and-attach")):
            more, others = self._split([name] if value is None else [name, value])
            if others or len(more) != 1:
                raise refusal(f"{path} has a line that is no flag with its value: {name}.")
            name = _name_and_value(more[0])[0]
            configured += more if name in _ADDING or name not in values else ()
        return configured


def _has(names: Iterable[str], start: str) -> bool:
    return any(name == start or (start[-1] == "-" and name.startswith(start)) for name in names)


def _name_and_value(flag: list[str]) -> tuple[str, str]:
    word = flag[0]
    name, value = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
    return _NAME_OF.get(name, name), flag[1] if flag[1:] else value


def _spelt_out(start: str) -> str:
    """The one flag of ncu's that begins so. Without any it is ``start``, which argparse refuses."""
    current = [flag.name for flag in FLAGS if flag.name.startswith(start)]
    former = [name for name in _NAME_OF if name.startswith(start)]
    # --metric and --target-process were unique when many scripts were written.
    plural = [name for name in current if name in (f"{start}s", f"{start}es")]
    names = plural or current or former
    if len(names) > 1:
        raise refusal(f"{start} is short for several flags: {', '.join(names)}. Spell it out.")
    return names[0] if names else start


def _config_path(switch: str | None, path: str | None) -> str | None:
    """Unlike ncu we read none unless asked to, so that a stray file changes no command of ours."""
    if not (as_flag(switch) if switch is not None else path):
        return None
    folders = (path,) if path else _CONFIG_FOLDERS
    files = (os.path.join(os.path.expanduser(folder), _CONFIG_NAME) for folder in folders)
    return next(filter(os.path.isfile, files), path and os.path.expanduser(path))


def _settings(text: str, part: str) -> Iterator[tuple[str, str | None]]:
    """The lines FLAG or FLAG = VALUE that follow a heading such as [part] or [other, part]."""
    holds = False
    for line in map(str.strip, text.splitlines()):
        if line.startswith("["):
            holds = part in line.strip("[]").lower().replace(",", " ").split()
        elif holds and line and not line.startswith(";"):
            name, equals, value = line.partition("=")
            yield name.strip(), value.strip() if equals else None
