"""What ends a step in a program that has no profiler at hand."""

from __future__ import annotations

import importlib
import weakref
from functools import cache
from typing import Any

from .._ffi.library import lib
from .after_import import when_imported


def step() -> None:
    """Ends a step of whichever capture is running, such as that of ``gpuprof run``, if any is."""
    lib.gpuprof_step()


class _Optimizers:
    """Several optimizers may step in one iteration. The last to have come along ends it."""

    def __init__(self) -> None:
        self._seen: weakref.WeakSet[Any] = weakref.WeakSet()
        self._last: weakref.ref[Any] | None = None

    def has_stepped(self, optimizer: Any) -> None:
        last = self._last() if self._last else None
        if last is None or optimizer not in self._seen:
            self._seen.add(optimizer)
            self._last = weakref.ref(optimizer)
        if last is None or last is optimizer:
            lib.gpuprof_optimizer_step()


def _add_hook(torch: Any) -> None:
    optimizers = _Optimizers()

    def hook(optimizer: Any, arguments: object, keywords: object) -> None:
        optimizers.has_stepped(optimizer)

    # torch.compile must run the hook and not trace it. Unlike torch.compiler.disable, this spelling
    # does not import the compiler before an optimizer has.
    untraced = getattr(torch, "_disable_dynamo", lambda function: function)(hook)
    importlib.import_module("torch.optim.optimizer").register_optimizer_step_post_hook(untraced)


@cache
def hear_optimizers() -> None:
    """From now on C hears of PyTorch's optimizer steps, and decides whether they count."""
    when_imported("torch", _add_hook)
