"""Tells C where to look for CUPTI in this Python environment."""

from __future__ import annotations

import os
import sys

from .._ffi.library import encode, lib
from . import peers

_offered: set[str] = set()


def offer_site_packages() -> None:
    """Tells C where this interpreter's NVIDIA wheels are. Call it before C needs CUPTI."""
    peers.share_protons_cupti()
    for entry in sys.path:
        folder = os.path.abspath(entry)
        if folder not in _offered and os.path.isdir(os.path.join(folder, "nvidia")):
            lib.gpuprof_library_path_add(encode(folder))
            _offered.add(folder)
