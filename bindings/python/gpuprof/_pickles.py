"""Keeps the pickles of 1.0 readable. A pickle names each class by the module that defined it."""

from __future__ import annotations

import sys

from ._capture import doctor, metrics, ranges
from ._compare import result
from ._ffi import errors, rows

_MODULES_OF_1_0 = {
    "_compare_result": result,
    "_doctor": doctor,
    "_errors": errors,
    "_metrics": metrics,
    "_ranges": ranges,
    "_rows": rows,
}


def register_old_modules() -> None:
    for name, module in _MODULES_OF_1_0.items():
        sys.modules[f"{__package__}.{name}"] = module
