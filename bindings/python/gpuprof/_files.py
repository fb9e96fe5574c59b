"""Telling what a file is, and saving one so that a full disk or a kill leaves the old one."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ._errors import Error, refusal


def starts_with(path: str | bytes | os.PathLike[str], magic: bytes) -> bool:
    """False for a pipe, which can be read only once, and for a file that cannot be read."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(magic)) == magic
    except OSError:
        return False


def is_gzip(path: str | bytes | os.PathLike[str]) -> bool:
    return starts_with(path, b"\x1f\x8b")


@contextmanager
def rereadable(path: str) -> Iterator[str]:
    """The path, or that of a copy if it is a pipe. An error about the copy names the pipe."""
    if not os.path.exists(path) or not Path(path).is_fifo():
        yield path
        return
    with tempfile.NamedTemporaryFile(prefix="gpuprof-") as copy:
        try:
            with open(path, "rb") as pipe:
                shutil.copyfileobj(pipe, copy)
            copy.flush()
        except OSError as error:
            raise Error(f"Cannot copy {path} to {copy.name}: {error.strerror}.", "io") from None
        try:
            yield copy.name
        except Error as error:
            raise Error(str(error).replace(copy.name, path), error.status) from None


def check_output(path: str | os.PathLike[str], *wrong_suffixes: str) -> None:
    """Refuses, before a long job, what would only fail after it or misname the file."""
    if os.path.isdir(path):
        raise refusal(f"Cannot save {path}: it is a folder. Name a file in it.")
    suffix = Path(path).suffix
    if suffix.lower() in (".gz", ".html", *wrong_suffixes):
        raise refusal(
            f"Cannot save {path}: it would be JSON, not {suffix}. Save it as .json, which gzip "
            "can pack and `gpuprof report` can show."
        )


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a file to write, alone in a hidden folder. On success it becomes ``path``."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise Error(f"Cannot save to {path}: it is not a regular file. Name one.", "io")
    try:
        with tempfile.TemporaryDirectory(".tmp", ".gpuprof-", target.parent) as folder:
            draft = Path(folder, "draft")
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise Error(f"Cannot save to {path}: {error.strerror}. It is as it was.", "io") from None
