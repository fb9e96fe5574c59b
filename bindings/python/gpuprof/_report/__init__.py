"""The Report class, and reading and writing files."""

# Pickles made by 1.0 look these up here.
from .report import _Launches, parse

__all__ = ["_Launches", "parse"]
