"""Lets C read this interpreter's frames, and tells it which files are not the program's own."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from .. import _imports
from .._ffi.library import encode, lib

_FRAMEWORKS = {"torch", "triton", "jax", "jaxlib", "cupy", "cupyx", "cupy_backends"}

# Code without a file: the standard library's frozen modules, and torch.fx's graphs.
_PSEUDO_FILES = ("<frozen ", "<eval_with_key>")

_missing = set(_FRAMEWORKS)


def enable() -> None:
    """If this fails, each report says why."""
    is_plain = sys.implementation.name == "cpython" and getattr(sys, "abiflags", "") == ""
    version = sys.hexversion if is_plain else 0
    here = sys._getframe()
    file = here.f_code.co_filename.encode("utf-8", "surrogateescape")
    lib.unchecked("gpuprof_python_enable")(version, file, here.f_lineno)

    own = os.path.dirname(os.path.dirname(here.f_code.co_filename))
    standard = os.path.dirname(getattr(os, "__file__", ""))
    for folder in filter(None, (own, standard)):
        _add(folder + os.sep)
    for prefix in (*_PSEUDO_FILES, os.path.join(os.path.dirname(own), "pytest_gpuprof.py")):
        _add(prefix)


def offer_frameworks() -> None:
    """Call it before each capture, since sys.path may have changed. It imports nothing."""
    for name in list(_missing):
        with suppress(Exception):  # another package's finder may raise anything
            spec = getattr(sys.modules.get(name), "__spec__", None) or _imports.search(name)
            if spec and spec.origin and spec.submodule_search_locations:
                _add(os.path.dirname(spec.origin) + os.sep)
                _missing.discard(name)

    # Where torch.compile writes the code that it generates.
    temporary = next(filter(None, map(os.environ.get, ("TMPDIR", "TEMP", "TMP"))), "/tmp")
    _add(os.path.join(os.path.abspath(temporary), "torchinductor_"))
    if chosen := os.environ.get("TORCHINDUCTOR_CACHE_DIR"):
        _add(os.path.abspath(chosen) + os.sep)


def _add(prefix: str) -> None:
    lib.gpuprof_python_add_framework(encode(prefix))
