"""A range per PyTorch module, so that a report reads by layer. Needs PyTorch 2.3 or later.

The model itself is never touched. Hooks on a module would be copied and pickled with it, and they
turn off the fused path of nn.TransformerEncoderLayer, so the forward hooks are PyTorch's global
ones. Backward hooks on a module would wrap its outputs in views, which in-place operations then
refuse, so those go on the autograd nodes that the module made.
"""

from __future__ import annotations

import dataclasses
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from ._capture import ranges as _ranges

__all__ = ["Annotation", "annotate"]

_names: dict[int, str] = {}  # of each annotated module, by id: "Model.layers.0.linear"
_hooks: list[Any] = []


class Annotation:
    """What ``annotate`` returns. ``remove()`` undoes it, and so does the end of a with block."""

    def __init__(self, model: torch.nn.Module, name: str) -> None:
        self._removers = []
        for path, module in model.named_modules(prefix=name):
            _names[id(module)] = path.replace("._orig_mod", "")  # torch.compile's wrapper
            self._removers.append(weakref.finalize(module, _names.pop, id(module), None))
        if not _hooks:
            _hooks.append(register_module_forward_pre_hook(_before_forward))
            _hooks.append(register_module_forward_hook(_after_forward, always_call=True))

    def remove(self) -> None:
        for remover in self._removers:
            remover()
        _stack.close_abandoned()
        while _hooks and not _names:
            _hooks.pop().remove()

    def __enter__(self) -> Annotation:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.remove()


def annotate(model: torch.nn.Module, name: str | None = None) -> Annotation:
    """Opens a range for each call of ``model`` and of its modules, and again for their backward.

    The outermost is called ``name``, or after the model's class, and the others as in
    ``named_modules()``: "Model/layers.0/linear". A compiled module is one range.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"annotate takes a torch.nn.Module, but got a {type(model).__name__}.")
    return Annotation(model, name or type(getattr(model, "_orig_mod", model)).__name__)


class _Open(NamedTuple):
    name: str
    owner: object  # the frame that calls the module, or a weak reference to a backward pass
    range_id: int
    first_node: int  # the sequence number of the next autograd node, when the range was opened


class _Stack(threading.local):
    """The ranges that this thread has open for modules."""

    def __init__(self) -> None:
        self.items: list[_Open] = []

    def path(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.items)

    def open(self, name: str, owner: object) -> None:
        label = name.removeprefix(self.items[-1].name + ".") if self.items else name
        first_node = torch.autograd._get_sequence_nr()
        self.items.append(_Open(name, owner, _ranges.open_range(label), first_node))

    def close(self) -> None:
        _ranges.close_range(self.items.pop().range_id)

    def close_abandoned(self, *_: object) -> None:
        """PyTorch runs no hook after Ctrl-C in a forward, or after any error in a backward."""
        while self.items and not _is_active(self.items[-1].owner):
            self.close()


_stack = _Stack()


def _is_active(owner: object) -> bool:
    if isinstance(owner, weakref.ref):
        return owner() is not None
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame is not owner:
        frame = frame.f_back
    return frame is not None


def _before_forward(module: torch.nn.Module, inputs: object) -> None:
    if not torch.compiler.is_compiling() and id(module) in _names:
        _enter(_names[id(module)], sys._getframe(1))


def _after_forward(module: torch.nn.Module, inputs: object, output: object) -> None:
    if not torch.compiler.is_compiling() and _stack.items:
        _leave(output, sys._getframe(1))


def _enter_module(name: str, caller: FrameType) -> None:
    _stack.close_abandoned()
    if _stack.path()[-1:] != (name,):
        _stack.open(name, caller)


def _leave_module(output: object, caller: FrameType) -> None:
    _stack.close_abandoned()
    if _stack.items and _stack.items[-1].owner is caller:
        try:
            _claim_nodes(output, _stack.items[-1].first_node, _stack.path())
        finally:
            _stack.close()


# Between the graphs of a compiled model the hooks do run, and what they call must not be compiled.
_enter: Callable[[str, FrameType], None] = torch.compiler.disable(_enter_module)
_leave: Callable[[object, FrameType], None] = torch.compiler.disable(_leave_module)


def _claim_nodes(output: object, first_node: int, path: tuple[str, ...]) -> None:
    """Gives `path` to the nodes that this call made, but for those that a child has claimed."""
    pending = list(_last_nodes(output, set()))
    seen = set()
    while pending:
        node = pending.pop()
        # A node with no inputs accumulates into a leaf, and outlives this graph.
        if node is None or node in seen or not node.next_functions:
            continue
        if node._sequence_nr() < first_node:
            continue
        seen.add(node)
        if __name__ not in node.metadata:
            node.metadata[__name__] = ranges = _NodeRanges(path)
            node.register_prehook(ranges.open)
            node.register_hook(ranges.close)
        pending.extend(source for source, _ in node.next_functions)


def _last_nodes(value: object, seen: set[int]) -> Iterator[Any]:
    if id(value) in seen:
        return
    seen.add(id(value))
    parts: Any = ()
    if isinstance(value, torch.Tensor):
        with suppress(RuntimeError):  # a view that autograd refuses is for the program to meet
            yield value.grad_fn
    elif isinstance(value, Mapping):
        parts = value.values()
    elif isinstance(value, (tuple, list)):
        parts = value
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    for part in parts:
        yield from _last_nodes(part, seen)


class _NodeRanges:
    """Opens a module's ranges around one autograd node, on the thread that runs it."""

    def __init__(self, path: tuple[str, ...]) -> None:
        self._path = path
        self._depth: int | None = None

    def open(self, *_: object) -> None:
        if torch.compiler.is_compiling() or not _names:
            return
        _stack.close_abandoned()
        # A reentrant checkpoint runs nodes inside a node, whose ranges are open already.
        already = _stack.path()
        self._depth = len(already)
        backward = _watch_backward()
        for name in self._path:
            if name not in already:
                _stack.open(name, backward)

    def close(self, *_: object) -> None:
        if torch.compiler.is_compiling() or self._depth is None:
            return
        while len(_stack.items) > self._depth:
            _stack.close()
        self._depth = None


def _watch_backward() -> object:
    """A weak reference that dies with the running backward pass, however that ends."""

    def held_by_the_pass() -> None:
        pass

    torch.autograd.Variable._execution_engine.queue_callback(held_by_the_pass)
    return weakref.ref(held_by_the_pass, _stack.close_abandoned)
