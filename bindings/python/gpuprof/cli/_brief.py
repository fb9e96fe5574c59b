"""With --brief, stdout gets exactly one JSON object, whatever happens."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import suppress
from typing import TextIO

from .._ffi.errors import Error
from .._report.brief import brief_of
from .._report.report import Report
from ._output import show_json

FLAG = "--brief"


class _Brief:
    def __init__(self) -> None:
        self._owed_by: int | None = None  # a pid, so that a fork of the program owes none
        self._stdout: tuple[int, os.stat_result] | None = None
        self._failure: Error | None = None

    def promise(self, is_wanted: bool) -> None:
        self._owed_by = os.getpid() if is_wanted else None
        self._failure = None

    def reserve_stdout(self) -> None:
        """What the program prints goes to stderr from now on."""
        if self._owed_by:
            with suppress(OSError):
                self._stdout = os.dup(1), os.fstat(1)
                os.dup2(2, 1)

    def note_failure(self, failure: Error | str) -> None:
        """The first is the one that it gives."""
        self._failure = self._failure or (
            failure if isinstance(failure, Error) else Error(failure, "cancelled")
        )

    def print(self, report: Report) -> None:
        self._print(report, self._failure)

    def settle(self) -> None:
        """For the end of a command, which may have made no report."""
        with suppress(Error, OSError):
            self._print(
                None, self._failure or Error("No report was made. See stderr.", "not_found")
            )

    def _print(self, report: Report | None, failure: Error | None) -> None:
        if self._owed_by == os.getpid():
            self._owed_by = None
            data = brief_of(report._handle if report else None, failure)
            show_json(data, self._stream())

    def _stream(self) -> TextIO:
        """The program may have closed our descriptor, and opened a file of its own under it."""
        if self._stdout is None:
            return sys.stdout
        descriptor, identity = self._stdout
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), identity):
                return os.fdopen(descriptor, "w", closefd=False)
        return sys.stderr


brief = _Brief()


def add_brief_flag(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        FLAG, action="store_true", help="print the advice, or the error, as small JSON on stdout"
    )
