"""Runs a function once the program has imported a module, without importing it for the program."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .._imports import search

_Action = Callable[[Any], None]


def when_imported(name: str, action: _Action) -> None:
    """Calls ``action`` with the module: now, or as soon as its import is complete."""
    if name in sys.modules:
        _act([action], sys.modules[name])
        return
    _finder.waiting.setdefault(name, []).append(action)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)


def _act(actions: list[_Action], module: ModuleType) -> None:
    for action in actions:
        with suppress(Exception):  # a release that we do not know must still import
            action(module)


class _Finder:
    def __init__(self) -> None:
        self.waiting: dict[str, list[_Action]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        # Out of the table meanwhile, since another finder may ask all finders in turn, as we do.
        actions = self.waiting.pop(name, None)
        if actions is None:
            return None
        try:
            spec = search(name, path)
        finally:
            self.waiting[name] = actions
        if spec is not None and hasattr(spec.loader, "exec_module"):
            loader: Any = _Loader(spec.loader, name)
            spec.loader = loader
        return spec


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, original: Any, name: str) -> None:
        self._original = original
        self._name = name

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._original
        if module.__spec__:
            module.__spec__.loader = self._original
        self._original.exec_module(module)
        _act(_finder.waiting.pop(self._name, []), module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


_finder = _Finder()
