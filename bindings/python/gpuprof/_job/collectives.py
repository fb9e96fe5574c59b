"""Which kernels and ranges are those in which ranks wait for each other."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterable

from .._ffi.library import lib

# The ranges of communication libraries, and barriers. No kernel has such a name.
_HOST_WAIT = re.compile(r"^(nccl|gloo|mpi)[:_@]|barrier$", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+")
_MOST_WORDS = 3  # as in all_to_all


def is_collective(name: str, patterns: Iterable[str] = ()) -> bool:
    """By the library's rules. ``patterns`` are values of the option ``collectives``."""
    answer = ctypes.c_int()
    lines = "\n".join(patterns)
    lib.gpuprof_kernel_is_collective(name.encode(), lines.encode(), ctypes.byref(answer))
    return bool(answer)


def is_waiting_range(name: str) -> bool:
    """A collective's name must end the range's: all_gather_copy_out is work, and no wait."""
    if _HOST_WAIT.search(name):
        return True
    if not is_collective(name):
        return False
    endings = [name[word.start() :] for word in _WORD.finditer(name)][-_MOST_WORDS:]
    return any(is_collective(ending) and not is_collective(ending[:-1]) for ending in endings)
