"""Intercepts the calls of chosen PyTorch modules, in a way that torch.compile does not notice.

Compiled code has guards: checks that what Dynamo, its tracer, saw is still so. One that fails
makes it compile again. Guards cover the global module hooks, ``Module.__call__``, and a module's
own hooks, ``forward`` and ``_compiled_call_impl``, so none of those may change. What is on a module
would also be copied and pickled with it.

That leaves ``Module._call_impl``, which ``Module.__call__`` looks up on each call. While any module
is intercepted, a descriptor stands in its place. To everything but an uncompiled call of such a
module, the descriptor gives PyTorch's own method.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import torch
from torch._dynamo.eval_frame import skip_code
from torch.compiler import is_compiling
from torch.nn import Module

_Function = TypeVar("_Function", bound=Callable[..., Any])

_MODULE_CALL = Module._wrapped_call_impl.__code__  # Module.__call__ is another name for it
_set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame

# By the id of each intercepted module, the function that is called in its stead.
wrappers: dict[int, Callable[..., Any]] = {}


def never_compiled(function: _Function) -> _Function:
    """Keeps Dynamo from compiling a function that runs between two graphs, at no cost per call.

    Unlike torch.compiler.disable, it does not cover what the function calls.
    """
    skip_code(function.__code__)
    return function


@never_compiled
def in_compiled_code() -> bool:
    """Whether the caller runs between the graphs of a compiled function, or under torch.export."""
    # Setting Dynamo's callback for new frames is the only way to read it in PyTorch 2.3.
    callback = _set_eval_frame(None)
    if callback is None:
        return bool(is_compiling())
    _set_eval_frame(callback)
    return True


class _CallImpl(property):
    """The descriptor that takes the place of Module._call_impl.

    Dynamo traces a descriptor that is written in Python, and guards on its being there. But it
    simply evaluates a property whose getter is built in. So this is a property with such a getter,
    which ``__get__`` never calls.
    """

    def __init__(self, original: Any) -> None:
        super().__init__(id)
        self.original = original

    @never_compiled
    def __get__(self, module: Any, owner: type | None = None) -> Any:
        method = self.original.__get__(module, owner)
        if module is None:
            return method
        method = module.__dict__.get("_call_impl", method)
        wrapper = None if in_compiled_code() else wrappers.get(id(module))
        # Dynamo and its guards read this attribute too, so only Module.__call__ gets the wrapper.
        if wrapper is None or sys._getframe(1).f_code is not _MODULE_CALL:
            return method
        return partial(wrapper, method)

    # A program may replace a method on one object, which a plain property would refuse.
    def __set__(self, module: Any, method: Any) -> None:
        module.__dict__["_call_impl"] = method

    def __delete__(self, module: Any) -> None:
        if module.__dict__.pop("_call_impl", None) is None:
            raise AttributeError("_call_impl")


def intercept(module_id: int, wrapper: Callable[..., Any]) -> None:
    """From now on, ``module(*args, **kwargs)`` is ``wrapper(call, *args, **kwargs)``.

    ``call`` is the module's ``_call_impl``, which runs its hooks and its forward. Calls from
    compiled code are not intercepted. Release the module before its id can be used again.
    """
    wrappers[module_id] = wrapper
    current = vars(Module)["_call_impl"]
    if not isinstance(current, _CallImpl):
        Module._call_impl = _CallImpl(current)


def release(module_id: int) -> None:
    """Undoes ``intercept``. Once no module is left, PyTorch is as it was."""
    wrappers.pop(module_id, None)
    current = vars(Module)["_call_impl"]
    if not wrappers and isinstance(current, _CallImpl):
        Module._call_impl = current.original
