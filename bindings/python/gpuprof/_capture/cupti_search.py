"""Tells C where to look for CUPTI in this Python environment."""

from __future__ import annotations

from .._ffi.wheels import offer_wheels
from . import peers


def offer_site_packages() -> None:
    """Tells C where this interpreter's NVIDIA wheels are. Call it before C needs CUPTI."""
    peers.share_protons_cupti()
    offer_wheels()
