"""Keeps the captures of our own threads out of the way of the program's other profilers."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from typing import Any

from .._capture import frames, peers
from .._capture.after_import import when_imported
from .._capture.cupti_search import offer_site_packages
from .._capture.graphs import watch_graphs
from .._ffi.errors import Error
from .._ffi.library import lib


@contextmanager
def stand_aside() -> Iterator[None]:
    """Within the block no Monitor and no ``gpuprof attach`` captures, so another profiler can.

    torch.profiler needs none.
    """
    lib.gpuprof_stand_aside_begin()
    try:
        yield
    finally:
        lib.gpuprof_stand_aside_end()


def _take_cupti_back() -> None:
    """torch.profiler keeps CUPTI when it is over, and only the program's thread may take it."""
    with suppress(Error):
        watch_graphs().stop()


def _guard(torch: Any) -> None:
    """If we held CUPTI when torch.profiler first starts, it would never record a kernel."""
    session = torch.autograd.profiler.profile
    prepare, leave = session._prepare_trace, session.__exit__
    ends: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def begin(self: Any) -> None:
        if self not in ends:
            lib.gpuprof_stand_aside_begin()
            ends[self] = weakref.finalize(self, lib.gpuprof_stand_aside_end)

    @wraps(prepare)
    def prepare_trace(self: Any, *arguments: object, **keywords: object) -> Any:
        begin(self)
        return prepare(self, *arguments, **keywords)

    @wraps(leave)
    def exit_block(self: Any, *arguments: object) -> Any:
        try:
            return leave(self, *arguments)
        finally:
            if end := ends.pop(self, None):
                _take_cupti_back()
                end()

    session._prepare_trace, session.__exit__ = prepare_trace, exit_block
    for each in peers.open_torch_sessions():
        begin(each)


@cache
def _give_way_to_torch_profiler() -> None:
    when_imported("torch", _guard)


def prepare_for_background() -> None:
    """Does on the program's thread what a profiler does before each start, since ours cannot."""
    offer_site_packages()
    frames.offer_frameworks()
    _give_way_to_torch_profiler()
    if peers.holder_has_finished():
        _take_cupti_back()
