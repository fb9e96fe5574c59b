"""Settles where a command's capture is saved, before the capture begins."""

from __future__ import annotations

import os
from importlib.machinery import all_suffixes
from typing import Any

from .._capture.profiler import Profiler
from .._ffi.errors import refusal
from .._ffi.library import lib, read_text
from .._report.files import check_output


def with_absolute_output(options: dict[str, Any], default: str | None = None) -> dict[str, Any]:
    """The program may change directory."""
    output = options.get("output", os.environ.get("GPUPROF_OUTPUT") or default)
    if not output or output == "-":  # which the library refuses
        return options
    output = os.path.expanduser(output)  # the shell leaves --output=~/x as it is
    return {**options, "output": os.path.join(os.getcwd().replace("%", "%%"), output)}


def check_saving(profiler: Profiler, inputs: list[str | int]) -> None:
    """Refuses an output that cannot be written, or that the program may well read."""
    output = read_text(lib.gpuprof_profiler_output_path, profiler._handle, decoder=os.fsdecode)
    if not output:
        return
    check_output(output, inputs)
    if os.path.isfile(output) and os.path.realpath(output).endswith(tuple(all_suffixes())):
        raise refusal(f"Saving to {output} would replace a Python module. Choose another output.")
