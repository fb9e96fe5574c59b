"""A range per PyTorch module, so that a report reads by layer. Needs PyTorch 2.3 or later.

The model itself is never touched. Hooks on a module would be copied and pickled with it, and they
turn off the fused path of nn.TransformerEncoderLayer, so its calls are intercepted instead, by
_module_calls.py. Backward hooks on a module would wrap its outputs in views, which in-place
operations then refuse, so those go on the autograd nodes that the module made.

A training step runs this code for hundreds of nodes, so it does little for each, and hooks few.
"""

from __future__ import annotations

import ctypes
import dataclasses
import threading
import weakref
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

import torch
from torch._C import _current_graph_task_id
from torch.autograd import _get_sequence_nr

from ._capture import ranges as _ranges
from ._module_calls import in_compiled_code, intercept, never_compiled, release, wrappers

__all__ = ["Annotation", "annotate"]

# The key of a claimed node's metadata. The value is its _Path, or None once it has a pre-hook.
_CLAIM = __name__

# Compiled autograd traces the hooks of nodes, which must then do nothing.
_is_traced = never_compiled(torch.compiler.is_dynamo_compiling)


class Annotation:
    """What ``annotate`` returns. ``remove()`` undoes it, and so does the end of a with block."""

    def __init__(self, model: torch.nn.Module, name: str) -> None:
        self._removers = []
        for path, module in model.named_modules(prefix=name):
            full_name = path.replace("._orig_mod", "")  # torch.compile's wrapper
            self._removers.append(weakref.finalize(module, release, id(module)))
            intercept(id(module), partial(_call_in_range, full_name))

    def remove(self) -> None:
        for remover in self._removers:
            remover()

    def __enter__(self) -> Annotation:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.remove()


def annotate(model: torch.nn.Module, name: str | None = None) -> Annotation:
    """Opens a range for each call of ``model`` and of its modules, and again for their backward.

    The outermost is called ``name``, or after the model's class, and the others as in
    ``named_modules()``: "Model/layers.0/linear". What ``torch.compile(module)`` returns is one
    range, and nothing is compiled again.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"annotate takes a torch.nn.Module, but got a {type(model).__name__}.")
    return Annotation(model, name or type(getattr(model, "_orig_mod", model)).__name__)


class _Path:
    """Modules that call one another, outermost first. Its methods are hooks for autograd nodes."""

    def __init__(self, names: tuple[str, ...], labels: tuple[bytes, ...]) -> None:
        self.names = names  # in full: "Model", "Model.layers.0", "Model.layers.0.linear"
        self.labels = labels  # of their ranges: b"Model", b"layers.0", b"linear"

    @never_compiled
    def before_node(self, gradients: object) -> None:
        if _is_traced() or in_compiled_code() or not wrappers:
            return
        stack = _thread.stack
        scope = _thread.passes.get(_current_graph_task_id()) or _watch_backward()
        if stack[-1] is scope:
            if scope.path is self:
                return
            scope.close()  # the pass has skipped the last node of the previous run
        outer = stack[-1].path
        if outer is _NO_MODULE:
            scope.open(self, self.labels)
            return
        # A reentrant checkpoint runs nodes inside a node, whose ranges are open already.
        path = outer
        for name in self.names:
            if name not in outer.names:
                path = _extend(path, name)
        scope.open(path, path.labels[len(outer.labels) :])

    @never_compiled
    def after_node(self, results: object, gradients: object) -> None:
        if not _is_traced() and (scope := _thread.passes.get(_current_graph_task_id())):
            scope.close()


_NO_MODULE = _Path((), ())


@lru_cache(maxsize=1 << 14)
def _extend(outer: _Path, name: str) -> _Path:
    label = name.removeprefix(outer.names[-1] + ".") if outer.names else name
    return _Path((*outer.names, name), (*outer.labels, label.encode("utf-8", "backslashreplace")))


class _Scope:
    """The ranges around one call of a module, or around the nodes that a backward pass is at."""

    __slots__ = ("_range_ids", "_stack", "first_node", "outermost_first_node", "path")

    def __init__(self, stack: list[_Scope], first_node: int = -1) -> None:
        self._stack = stack
        self._range_ids: list[int] = []
        self.path = _NO_MODULE
        # For a call of a module: autograd's sequence number for the first node that it makes.
        self.first_node = first_node
        # The same for the outermost of the calls that directly enclose this one.
        is_nested = stack and stack[-1].first_node >= 0
        self.outermost_first_node: int = stack[-1].outermost_first_node if is_nested else first_node

    def open(self, path: _Path, labels: tuple[bytes, ...]) -> None:
        self.path = path
        self._stack.append(self)
        range_id, pointer = _thread.range_id
        for label in labels:
            _ranges._open(label, pointer)  # open_range would encode the label every time
            self._range_ids.append(range_id.value)

    @never_compiled
    def close(self) -> None:
        """Works from any thread, and does nothing if the scope is not open."""
        range_ids = self._range_ids
        while range_ids:
            _ranges.close_range(range_ids.pop())
        if self in self._stack:
            self._stack.remove(self)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stack = [_Scope([])]  # the open scopes, above one that stands for no module
        self.passes: dict[int, _Scope] = {}  # the scope of each running backward pass, by its id
        range_id = ctypes.c_uint64()
        self.range_id = range_id, ctypes.byref(range_id)  # where C puts the id of a new range


_thread = _Thread()


def _call_in_range(name: str, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    stack = _thread.stack
    outer = stack[-1].path
    if outer.names and outer.names[-1] == name:
        return call(*args, **kwargs)
    path = _extend(outer, name)
    scope = _Scope(stack, _get_sequence_nr())
    try:
        scope.open(path, path.labels[-1:])
        output = call(*args, **kwargs)
        _claim_nodes(output, stack)
        return output
    finally:
        scope.close()


def _claim_nodes(output: object, stack: list[_Scope]) -> None:
    """Hooks the nodes that lead to `output`, each for the innermost running call it was made in.

    Autograd numbers nodes as it makes them, and executes them from the highest number down. A run
    is nodes of one call that have consecutive numbers, and that a pass can only enter at the
    highest. No other node comes between them, so a run needs one hook before and one after.
    """
    nodes, highest_user = _find_new_nodes(output, stack)
    depth = len(stack) - 1
    run_top = -1  # the highest number in the current run, or -1 between runs
    for number in sorted(nodes, reverse=True):
        node = nodes[number]
        if run_top < 0:
            run_top = number
            while number < stack[depth].first_node:
                depth -= 1
            path, first_node = stack[depth].path, stack[depth].first_node
            node.register_prehook(path.before_node)
            node.metadata[_CLAIM] = None
        else:
            node.metadata[_CLAIM] = path
        if number == first_node or number - 1 not in nodes or highest_user[number - 1] > run_top:
            node.register_hook(path.after_node)
            run_top = -1


def _find_new_nodes(output: object, stack: list[_Scope]) -> tuple[dict[int, Any], dict[int, int]]:
    """By number: the unclaimed nodes of the running calls, and the highest node that uses each.

    The walk ends at claimed nodes, as those of finished calls are. It goes on into the nodes of
    enclosing calls, which a later walk could only reach through these.
    """
    last_nodes: list[Any] = []
    _add_last_nodes(output, last_nodes, set())
    # A node that accumulates into a leaf outlives this graph. Its number is above `end`.
    start, end = stack[-1].outermost_first_node, _get_sequence_nr()
    nodes: dict[int, Any] = {}
    highest_user: dict[int, int] = {}
    pending = [(end, [(node, 0) for node in last_nodes])]
    for user, edges in pending:
        for node, _ in edges:
            if node is None or not start <= (number := node._sequence_nr()) < end:
                continue
            if number in nodes:
                if user > highest_user[number]:
                    highest_user[number] = user
            elif _CLAIM not in (metadata := node.metadata):
                nodes[number], highest_user[number] = node, user
                pending.append((number, node.next_functions))
            elif path := metadata[_CLAIM]:  # a new way into the middle of an earlier run
                node.register_prehook(path.before_node)
                metadata[_CLAIM] = None
    return nodes, highest_user


def _add_last_nodes(value: object, nodes: list[Any], seen: set[int]) -> None:
    """Adds the node that made each tensor in `value`, or None for a tensor that has none."""
    if isinstance(value, torch.Tensor):
        try:
            nodes.append(value.grad_fn)
        except RuntimeError:
            return  # a view that autograd refuses is for the program to meet
    elif value is not None and id(value) not in seen:
        seen.add(id(value))
        parts: Any = ()
        if isinstance(value, Mapping):
            parts = value.values()
        elif isinstance(value, (tuple, list)):
            parts = value
        elif dataclasses.is_dataclass(value):
            parts = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
        for part in parts:
            _add_last_nodes(part, nodes, seen)


def _watch_backward() -> _Scope:
    """Makes this thread's scope for the running backward pass, and closes it when the pass ends.

    After an error in a node, PyTorch runs neither its hooks nor the callbacks of the pass. It does
    drop those callbacks, on this thread or on the one that called backward.
    """

    @never_compiled
    def held_by_the_pass() -> None:
        pass

    passes, pass_id = _thread.passes, _current_graph_task_id()
    passes[pass_id] = scope = _Scope(_thread.stack)
    weakref.finalize(held_by_the_pass, _end_backward, passes, pass_id)
    torch.autograd.Variable._execution_engine.queue_callback(held_by_the_pass)
    return scope


@never_compiled
def _end_backward(passes: dict[int, _Scope], pass_id: int) -> None:
    passes.pop(pass_id).close()
