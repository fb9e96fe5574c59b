"""Watching CUDA graphs being recorded, for the captures that later see them run."""

from __future__ import annotations

from ctypes import byref, c_uint64

from .._ffi.library import lib
from .profiler import Profiler


class GraphWatch:
    """What ``watch_graphs`` returns. ``stop()`` ends the watch, as the end of a with block does."""

    def __init__(self, watch_id: int) -> None:
        self._id = watch_id

    def stop(self) -> None:
        """The graphs that were watched stay known."""
        lib.gpuprof_unwatch_graphs(self._id)

    def __enter__(self) -> GraphWatch:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.stop()


def watch_graphs(
    *, origins: str | None = None, take_over: bool | None = None, max_wait: str | None = None
) -> GraphWatch:
    """From now on, work that is recorded into a CUDA graph keeps its ranges and its origin.

    The options are a capture's. Until the watch ends, no other profiler can start.
    """
    profiler = Profiler(origins=origins, take_over=take_over, max_wait=max_wait)
    profiler._prepare()
    watch_id = c_uint64()
    profiler._in_turn(lambda: lib.gpuprof_watch_graphs(profiler._handle, byref(watch_id)))
    return GraphWatch(watch_id.value)
