"""Takes what gpuprof imported out of ``sys.modules``, so that the program's imports search anew.

Where the search leads to the same file, the program gets the module that is already loaded. A
second copy would not do: one ``dataclasses`` does not know the classes that another has made.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any

from ._imports import search, top_level


def hide_imports(but: str = "", start_up: Sequence[str] = ()) -> None:
    """Leaves gpuprof itself, what Python loads at start-up, and ``but`` with its own imports.

    ``start_up`` names those modules, for a caller that runs before the start-up is over.
    """
    # A module moves to the end of sys.modules when its import is complete.
    names = list(sys.modules)
    start_up = start_up or names[: names.index("__main__" if sys.flags.no_site else "site") + 1]
    kept = {"__main__", top_level(__name__), *map(top_level, start_up)}
    if sys.warnoptions:
        kept.add("warnings")
    finder = _Hidden({name: sys.modules.pop(name) for name in names if top_level(name) not in kept})
    sys.meta_path.insert(0, finder)
    finder.restore_unless_shadowed(but)


def _imported_by(module: ModuleType) -> Iterator[str]:
    for value in list(vars(module).values()):
        if isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, (type, FunctionType)):
            yield str(value.__module__)


class _Hidden:
    """The finder of the hidden modules."""

    def __init__(self, modules: dict[str, ModuleType]) -> None:
        self._packages: dict[str, dict[str, ModuleType]] = {}
        for name, module in modules.items():
            self._packages.setdefault(top_level(name), {})[name] = module

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        module = self._packages.get(name, {}).get(name)
        if module is None or name in sys.modules:
            return None
        spec = search(name, path, skip=self)
        if spec is None or spec.origin != getattr(module.__spec__, "origin", None):
            return None
        loader: Any = _Loaded(module, self)
        spec.loader = loader
        return spec

    def restore_unless_shadowed(self, name: str) -> None:
        if self.find_spec(name):
            self.restore(name)

    def restore(self, name: str) -> None:
        """Puts a package back with what it imported, which it may look up in ``sys.modules``."""
        modules = self._packages.pop(name, {})
        sys.modules.update(modules)
        for module in modules.values():
            for other in set(_imported_by(module)):
                self.restore_unless_shadowed(top_level(other))


class _Loaded:
    """The loader of a hidden module. For its code and its data, it asks the original loader."""

    def __init__(self, module: ModuleType, hidden: _Hidden) -> None:
        self._module = module
        self._spec = module.__spec__
        self._hidden = hidden

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self._module

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self._spec  # which the import has just replaced
        self._hidden.restore(self._spec.name if self._spec else module.__name__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module.__loader__, name)
