"""Tells C where to look for CUPTI and nvdisasm in this Python environment."""

from __future__ import annotations

import os
import sys

from .library import encode, lib

_MAKERS = ("nvidia", "triton")  # Triton's wheel has nvdisasm too
_offered: set[str] = set()


def offer_wheels() -> None:
    for entry in sys.path:
        folder = os.path.abspath(entry)
        if folder not in _offered and any(os.path.isdir(f"{folder}/{name}") for name in _MAKERS):
            lib.gpuprof_library_path_add(encode(folder))
            _offered.add(folder)
