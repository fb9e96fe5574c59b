"""The package's exception and its warning."""

from __future__ import annotations

from .escape import visible


class Printable(str):
    """A message from the library. It is safe to print as it is, and its line breaks are meant."""


class Error(Exception):
    """A call failed. The message says what happened and what to do.

    ``status`` is the kind of failure, such as ``"invalid_argument"`` or ``"unavailable"``.
    ``cause`` names the finding that explains it, such as ``"permission_denied"``, or is ``None``.
    """

    def __init__(self, message: str, status: str, cause: str | None = None) -> None:
        if not isinstance(message, Printable):
            message = visible(str(message))
        # All three are arguments so that the error survives pickling, as from a worker process.
        super().__init__(message, status, cause)
        self.status = status
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[0])


def refusal(message: str) -> Error:
    """The error for an argument that cannot be used."""
    return Error(message, "invalid_argument")


class CaptureWarning(UserWarning):
    """A capture measured less than was asked for: it fell back to tracing, or is empty."""
