"""What the commands print."""

from __future__ import annotations

import io
import json
import os
import sys
from contextlib import suppress
from typing import Any, Protocol, TextIO

from .._ffi.errors import Error, refusal
from .._report.files import is_same_file


class _Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def is_stdout(path: str) -> bool:
    return is_same_file(os.path.expanduser(path), 1)


def refuse_printing_into(*inputs: str) -> None:
    """As after ``>> FILE``. With ``> FILE`` the shell has emptied it before gpuprof starts."""
    for path in inputs:
        if os.path.isfile(path) and os.path.getsize(path) and is_stdout(path):
            raise refusal(f"The output is redirected into the input {path}. Choose another file.")


def show(text: object, stream: TextIO | None = None) -> None:
    """Prints to stdout, or to ``stream``, whatever its encoding can hold."""
    stream = stream or sys.stdout
    if stream is None:  # closed by the shell
        return
    encoding = stream.encoding or "utf-8"
    line = str(text).removesuffix("\n").encode(encoding, "backslashreplace").decode(encoding)
    try:
        print(line, file=stream, flush=True)
    except OSError as error:
        # Python would fail again when it flushes at exit, and change the exit status.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        raise Error(f"Cannot write the output: {error.strerror}.", "io") from None


def show_file(text: str) -> None:
    """For CSV and HTML, which are UTF-8 in any locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    show(text)


def show_json(data: object, stream: TextIO | None = None) -> None:
    show(json.dumps(data, indent=2), stream)


def show_result(result: _Result, as_json: bool, stream: TextIO | None = None) -> None:
    if as_json:
        show_json(result.to_dict(), stream)
    else:
        show(result, stream)


def complain(error: object, stream: TextIO | None = None) -> None:
    with suppress(Error, OSError):  # there is nowhere left to say it
        show(f"gpuprof: {error}", stream or sys.stderr)
