"""Reading files within the size limits, and saving so that a failure leaves the old file."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from .._ffi.errors import Error, refusal
from .._ffi.library import encode, lib

# They bound the copies in TMPDIR, and the files of jobs, which the library does not read.
_MAX_BYTES = 8 << 30
_MAX_GZIP_BYTES = 4 << 30
_PIECE_BYTES = 1 << 16
_TELLING_KEY = re.compile(rb'"(gpuprof_job|gpuprof|accounting)"\s*:')


def starts_with(path: str | os.PathLike[str], magic: bytes) -> bool:
    """False for a pipe, which can be read only once, and for a file that cannot be read."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(magic)) == magic
    except OSError:
        return False


def _is_gzip(path: str | os.PathLike[str]) -> bool:
    return starts_with(path, b"\x1f\x8b")


def _is_pipe(path: str) -> bool:
    return is_stream(path) and Path(path).is_fifo()


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is a pipe or a device."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _too_large(path: str | os.PathLike[str], how: str, limit: int) -> Error:
    return Error(
        f"{path} {how} {limit >> 30} GiB. Capture again with a lower max_launches.", "bad_report"
    )


def check_size(path: str | os.PathLike[str]) -> None:
    """Refuses a regular file that is past the limit, without reading it."""
    limit = _MAX_GZIP_BYTES if _is_gzip(path) else _MAX_BYTES
    if os.path.isfile(path) and os.path.getsize(path) > limit:
        raise _too_large(path, "is larger than", limit)


def _pieces(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """The content of a file or a pipe, unpacked if it is a gzip file. Raises past the limit."""
    is_gzip = _is_gzip(path)
    limit = _MAX_GZIP_BYTES if is_gzip else _MAX_BYTES
    with gzip.open(path) if is_gzip else open(path, "rb") as file:
        size = 0
        # read() would go through any amount of gzip's padding to fill a piece.
        while piece := file.read1(_PIECE_BYTES):
            size += len(piece)
            if size > limit:
                how = "unpacks to more than" if is_gzip else "is larger than"
                raise _too_large(path, how, limit)
            yield piece


def kind_of(path: str | os.PathLike[str]) -> Literal["report", "job"] | None:
    """What a regular file is meant to be, even if damaged. It reads up to a key that tells."""
    if not os.path.isfile(path):
        return None
    text = b""
    with suppress(OSError, EOFError, zlib.error):
        for piece in _pieces(path):
            text = text[-256:] + piece.translate(None, b"\0")  # the zeros of UTF-16
            if found := _TELLING_KEY.search(text):
                return "job" if found[1] == b"gpuprof_job" else "report"
            check_size(path)
    return None


@contextmanager
def _temporary_copy(path: str) -> Iterator[str]:
    """An error about the copy names the original."""
    check_size(path)
    with ExitStack() as stack:
        try:
            copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="gpuprof-"))
            with open(copy.name, "wb") as file:
                file.writelines(_pieces(path))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Error(
                f"{path}: The gzip data is damaged or truncated ({error}). Copy the file again.",
                "bad_report",
            ) from None
        except OSError as error:
            raise Error(
                f"Cannot copy {path} to a temporary file: {error.strerror}. Set TMPDIR to a folder "
                "with room for it.",
                "io",
            ) from None
        try:
            yield copy.name
        except Error as error:
            raise Error(str(error).replace(copy.name, path), error.status) from None


@contextmanager
def plain_file(path: str) -> Iterator[str]:
    """The path itself, or for a pipe or a gzip file that of an unpacked copy."""
    with ExitStack() as copies:
        if _is_pipe(path):
            path = copies.enter_context(_temporary_copy(path))
        if _is_gzip(path):
            path = copies.enter_context(_temporary_copy(path))
        yield path


def is_same_file(a: str | os.PathLike[str] | int, b: str | os.PathLike[str] | int) -> bool:
    """Whether two paths or descriptors lead to one file, through any kind of link."""
    try:
        return os.path.samestat(os.stat(a), os.stat(b))
    except (OSError, ValueError):
        return False


def check_output(path: str | os.PathLike[str], inputs: Iterable[str | int] = ()) -> None:
    """Refuses, before a long job, an output that would replace an input or cannot be written."""
    for each in inputs if os.path.isfile(path) else ():
        if is_same_file(path, each):
            name = each if isinstance(each, str) else "on stdin"
            raise refusal(
                f"Saving to {path} would replace the input {name}. Choose another output."
            )
    lib.gpuprof_report_check_path(encode(path))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a file to write, alone in a hidden folder. On success it becomes ``path``."""
    check_output(path)
    target = Path(os.path.realpath(path))
    if is_stream(path):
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
