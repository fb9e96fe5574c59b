"""Works out what the words after `gpuprof run` stand for, and how to run that."""

from __future__ import annotations

import mmap
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import NamedTuple

from .._ffi.errors import refusal

_PYTHON = re.compile(r"python[0-9.]*t?")

# Python's flags without a value, which others may follow in one word.
_SWITCHES = "-[bBdiOPqRsuvx]*"
_IGNORES_SITE = re.compile(f"{_SWITCHES}[EIS]")  # Python then does not load gpuprof
_TAKES_VALUE = re.compile(f"{_SWITCHES}[WX]|--check-hash-based-pycs")
_ENDS_FLAGS = re.compile(f"{_SWITCHES}[cm]|--?$|(?!-)")

# pip's console scripts begin so where the interpreter's path does not fit a shebang.
_SHELL_POLYGLOT = re.compile(rb"#!.*\n'''exec'")
_PYTHON_SHEBANG = re.compile(rb"#!.*python[^/\s]*(\s|$)")
_BECOMES_PYTHON = re.compile(rb"(?s:#!.*)\n\s*exec\s.*python")  # a wrapper, which keeps its process


class Program(NamedTuple):
    words: list[str]
    is_module: bool = False
    is_command: bool = False  # it gets a process of its own; otherwise it runs in gpuprof's


def find(words: list[str], is_module: bool, follows_children: bool) -> Program:
    words = words[1:] if words[:1] == ["--"] else words
    if not words:
        raise refusal("There is nothing to run. Name a script, a command, or a module after -m.")
    name = words[0]
    if is_module or (os.path.exists(name) and _is_script(name) and not _is_mere_folder(name)):
        return Program(words, is_module)

    path = shutil.which(name) or shutil.which(os.path.join(os.curdir, name))
    if path is None and _PYTHON.fullmatch(name):
        path = sys.executable  # as on a system that has only python3
    if path is None and os.path.isfile(name):
        raise refusal(f"{name} is no Python script, and is not executable. Try chmod +x.")
    if path is None:
        raise refusal(
            f"There is no script or command {name}. For a module, put -m before its name."
        )
    if _PYTHON.fullmatch(os.path.basename(name)):
        return _python(path, words[1:])

    head = _head(path)
    if head.startswith(b"#!") and _is_this_python(
        os.fsdecode(head[2:].partition(b"\n")[0]).strip()
    ):
        return Program([path, *words[1:]])
    if follows_children or _is_for_python(head) or _BECOMES_PYTHON.match(head) or _links_us(path):
        return Program([path, *words[1:]], is_command=True)
    raise refusal(
        f"{name} is no Python program, and does not link libgpuprof. If it starts such programs, "
        "add --target-processes all. If it runs kernels itself, link it with "
        "-Wl,--no-as-needed -lgpuprof."
    )


def _head(path: str) -> bytes:
    """Empty for what is no plain file, since reading a pipe would use it up."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(256)
    return b""


def _is_for_python(head: bytes) -> bool:
    return bool(_PYTHON_SHEBANG.match(head) or _SHELL_POLYGLOT.match(head))


def _is_mere_folder(name: str) -> bool:
    """A checkout often has a folder with the name of its command."""
    return (
        os.sep not in name and os.path.isdir(name) and not PathFinder.find_spec("__main__", [name])
    )


def _is_script(path: str) -> bool:
    head = _head(path)
    is_of_another_language = head.startswith(b"#!") and not _is_for_python(head)
    return not head.startswith(b"\x7fELF") and (path.endswith(".py") or not is_of_another_language)


def _is_this_python(path: str) -> bool:
    """Environments share their executable, and differ in the folder that links to it."""
    with suppress(OSError, ValueError):
        return os.path.samefile(path, sys.executable) and os.path.samefile(
            os.path.dirname(path), os.path.dirname(sys.executable)
        )
    return False


def _python(path: str, arguments: list[str]) -> Program:
    if _is_this_python(path) and arguments[:1] == ["-m"] and arguments[1:]:
        return Program(arguments[1:], is_module=True)
    if _is_this_python(path) and arguments and os.path.exists(arguments[0]):
        return Program(arguments)
    for before, word in zip(["", *arguments], arguments):
        if _TAKES_VALUE.fullmatch(before):
            continue
        if _IGNORES_SITE.match(word):
            raise refusal(f"With {word}, Python would not load gpuprof. Leave it out.")
        if _ENDS_FLAGS.match(word):
            break
    return Program([path, *arguments], is_command=True)


def _links_us(path: str) -> bool:
    """The name is in a program that links or opens the library, and ldd knows of its libraries'."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content[:4] != b"\x7fELF":
                return False
            if content.find(b"libgpuprof") >= 0:
                return True
        return (
            b"libgpuprof" in subprocess.run(["ldd", path], capture_output=True, check=False).stdout
        )
    return False
