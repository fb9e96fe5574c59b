"""Telling what a file is, and saving one so that a full disk or a kill leaves the old one."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Literal

from ._errors import Error, refusal

_MAX_PIPED_BYTES = 8 << 30  # the library's limit for a file
_TELLING_KEY = re.compile(rb'"(gpuprof_job|gpuprof|accounting)"\s*:')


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


def open_unpacked(path: str | os.PathLike[str]) -> BufferedIOBase:
    return gzip.open(path) if is_gzip(path) else open(path, "rb")


def kind_of(path: str | os.PathLike[str]) -> Literal["report", "job"] | None:
    """What a regular file is meant to be, even if damaged. It reads up to a key that tells."""
    if not os.path.isfile(path):
        return None
    text = b""
    with suppress(OSError, EOFError, zlib.error), open_unpacked(path) as file:
        while piece := file.read1(1 << 16):
            text = text[-256:] + piece.replace(b"\0", b"")  # the zeros of UTF-16
            if found := _TELLING_KEY.search(text):
                return "job" if found[1] == b"gpuprof_job" else "report"
    return None


def _copy_pipe(path: str, copy: IO[bytes]) -> None:
    """Of what is neither JSON nor gzip it takes only the start, which is enough to refuse it."""
    with open(path, "rb") as pipe:
        start = pipe.read(1 << 20)
        copy.write(start)
        first = start.lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff")[:1]  # past byte order marks
        while first in b"{\x1f" and copy.write(pipe.read(1 << 20)):
            if copy.tell() > _MAX_PIPED_BYTES:
                limit = f"{_MAX_PIPED_BYTES >> 30} GiB"
                raise Error(f"{path} is larger than {limit}, the limit for a pipe.", "bad_report")
    copy.flush()


@contextmanager
def rereadable(path: str) -> Iterator[str]:
    """The path, or that of a copy if it is a pipe. An error about the copy names the pipe."""
    if not os.path.exists(path) or not Path(path).is_fifo():
        yield path
        return
    with tempfile.NamedTemporaryFile(prefix="gpuprof-") as copy:
        try:
            _copy_pipe(path, copy.file)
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
