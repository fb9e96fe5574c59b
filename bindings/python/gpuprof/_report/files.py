"""Reading files within the size limits, and saving so that a failure leaves the old file."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import IO, Literal

from .._ffi.errors import Error, refusal
from .._ffi.library import encode, lib

_MAX_PIPED_BYTES = 8 << 30  # the library's limit for a file
_MAX_UNZIPPED_BYTES = 4 << 30
_BEST_GZIP_RATIO = 1032
_GZIP_MAGIC = b"\x1f\x8b"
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
    return starts_with(path, _GZIP_MAGIC)


def open_unpacked(path: str | os.PathLike[str]) -> BufferedIOBase:
    return gzip.open(path) if is_gzip(path) else open(path, "rb")


def may_be_json(start: bytes) -> bool:
    """Whether a file that starts so may hold a JSON object, in UTF-8 or UTF-16."""
    first = start.lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff")[:1]  # past byte order marks
    return first in (b"{", b"") and not start.startswith(bytes(4))


def _too_large(path: str | os.PathLike[str], how: str, limit: int) -> Error:
    return Error(
        f"{path} {how} {limit >> 30} GiB. Capture again with a lower max_launches.", "bad_report"
    )


def check_size(path: str | os.PathLike[str]) -> None:
    """Refuses a regular file that is past the limit, without reading it."""
    limit = _MAX_UNZIPPED_BYTES if is_gzip(path) else _MAX_PIPED_BYTES
    if os.path.isfile(path) and os.path.getsize(path) > limit:
        raise _too_large(path, "is larger than", limit)


def _pieces(path: str | os.PathLike[str]) -> Iterator[bytes]:
    """A regular file, unpacked. Of what is not JSON only the start, which is enough to refuse."""
    limit = _MAX_UNZIPPED_BYTES if is_gzip(path) else _MAX_PIPED_BYTES
    with open_unpacked(path) as file:
        start = file.read1(1 << 16)
        yield start
        check_size(path)
        size = len(start)
        if not may_be_json(start):
            return
        while piece := file.read1(1 << 20):
            size += len(piece)
            if size > limit:
                raise _too_large(path, "unpacks to more than", limit)
            yield piece


def check_unzipped_size(path: str | os.PathLike[str]) -> None:
    """Gzip records no size past 4 GiB, so this unpacks a file that is large enough to hold that.

    It keeps nothing, so that a file past the limit takes no memory.
    """
    check_size(path)
    if os.path.getsize(path) * _BEST_GZIP_RATIO > _MAX_UNZIPPED_BYTES:
        for _ in _pieces(path):
            pass


def unzip(path: str) -> bytes:
    data = BytesIO()
    try:
        check_unzipped_size(path)
        data.writelines(_pieces(path))
    except (OSError, EOFError, zlib.error) as error:
        message = f"{path}: The gzip data is damaged or truncated ({error}). Copy the file again."
        raise Error(message, "bad_report") from None
    return data.getvalue()


def kind_of(path: str | os.PathLike[str]) -> Literal["report", "job"] | None:
    """What a regular file is meant to be, even if damaged. It reads up to a key that tells."""
    if not os.path.isfile(path):
        return None
    text = b""
    with suppress(OSError, EOFError, zlib.error):
        for piece in _pieces(path):
            text = text[-256:] + piece.translate(None, b"\0")  # the zeros of UTF-16
            if b'"' in text and (found := _TELLING_KEY.search(text)):
                return "job" if found[1] == b"gpuprof_job" else "report"
    return None


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is a pipe or a device."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _copy_pipe(path: str, copy: IO[bytes]) -> None:
    """Of what is neither JSON nor gzip it takes only the start, which is enough to refuse it."""
    with open(path, "rb") as pipe:
        start = pipe.read(1 << 20)
        copy.write(start)
        is_packed = start.startswith(_GZIP_MAGIC)
        limit = _MAX_UNZIPPED_BYTES if is_packed else _MAX_PIPED_BYTES
        goes_on = is_packed or may_be_json(start)
        while goes_on and copy.write(pipe.read(1 << 20)):
            if copy.tell() > limit:
                raise _too_large(path, "is larger than", limit)
    copy.flush()


@contextmanager
def rereadable(path: str) -> Iterator[str]:
    """The path, or that of a copy if it is a pipe. An error about the copy names the pipe."""
    if not is_stream(path):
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
