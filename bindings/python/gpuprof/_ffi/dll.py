"""Finds and loads libgpuprof."""

from __future__ import annotations

import ctypes
import os
from typing import Any

from . import abi


def _locate() -> str:
    chosen = os.environ.get("GPUPROF_LIBRARY")
    if chosen:
        return chosen
    package = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    folders = [package]
    checkout, found, _ = package.rpartition("/bindings/python/")
    if found:
        folders.append(os.path.join(checkout, "build", "lib"))
    paths = (os.path.join(folder, abi.SONAME) for folder in folders)
    return next(filter(os.path.exists, paths), abi.SONAME)


try:
    _dll = ctypes.CDLL(_locate())
except OSError as error:
    raise ImportError(
        f"gpuprof cannot load its library: {error}. Run make in a checkout, reinstall the "
        f"package, or set GPUPROF_LIBRARY to the path of {abi.SONAME}."
    ) from None


def c_function(name: str) -> Any:
    """A function of the library. One that returns a status gives it as a number."""
    function = _dll[name]
    function.restype, function.argtypes = abi.PROTOTYPES[name]
    if function.restype is abi.gpuprof_status:
        function.restype = ctypes.c_int
    return function
