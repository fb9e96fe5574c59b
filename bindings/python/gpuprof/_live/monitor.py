"""Short captures at intervals, in a process that goes on serving."""

from __future__ import annotations

import atexit
import ctypes
import weakref

from .._capture.ranges import sync_nvtx_variable
from .._capture.steps import hear_optimizers
from .._ffi import abi
from .._ffi.library import lib, read
from .._options import as_flag, set_option
from .._report.report import Report
from .other_profilers import prepare_for_background
from .series import Collector, Series


class Monitor:
    """Runs a capture of ``window`` once in ``every``, from a thread of its own, and adds them up.

    A time is a number of seconds, or text such as "100ms". The defaults are 10 s and 100 ms. At
    most ``max_labels`` kernels and as many ranges get a series on each GPU. Unless ``attachable``
    is false, ``gpuprof attach`` can reach the process while it runs. The other options are those of
    docs/options.md, and metrics are sampled.

    It runs until it is stopped or the process ends, whether or not the program keeps it.
    """

    def __init__(
        self,
        *,
        every: float | str | None = None,
        window: float | str | None = None,
        max_labels: int | None = None,
        attachable: bool = True,
        **options: object,
    ) -> None:
        self._handle = ctypes.c_void_p()
        lib.gpuprof_monitor_new(self._handle)
        # At exit it is only stopped, since daemon threads may still be reading it.
        weakref.finalize(self, lib.gpuprof_monitor_free, self._handle.value).atexit = False
        self._is_attachable = as_flag(attachable)
        options.update(every=every, window=window, max_labels=max_labels, attachable=attachable)
        for name, value in options.items():
            set_option(self._handle, name, value, of="monitor")
        sync_nvtx_variable()

    def start(self) -> Monitor:
        """Attaches CUPTI, which holds up launches once. The first capture begins at once."""
        prepare_for_background()
        if self._is_attachable:
            hear_optimizers()
        lib.gpuprof_monitor_start(self._handle)
        _running.add(self)
        return self

    def stop(self) -> None:
        """Does nothing unless it runs. The totals stay, and it can be started again."""
        lib.gpuprof_monitor_stop(self._handle)
        _running.discard(self)

    @property
    def latest(self) -> Report | None:
        """The report of the last capture that has ended, or None before the first."""
        made = ctypes.c_void_p()
        lib.gpuprof_monitor_latest(self._handle, made)
        return Report(made) if made else None

    def series(self) -> list[Series]:
        """The totals as they stand. It never waits for a capture."""
        totals = ctypes.c_void_p()
        try:
            lib.gpuprof_monitor_series(self._handle, totals)
            indexes = range(lib.gpuprof_series_list_count(totals))
            rows = [
                read(abi.gpuprof_series, lib.gpuprof_series_list_row, totals, i) for i in indexes
            ]
        finally:
            lib.gpuprof_series_list_free(totals)
        return [
            Series(row["name"], _labels(row), row["value"], bool(row["is_counter"]), row["help"])
            for row in rows
        ]

    def collector(self) -> Collector:
        """Those series for ``prometheus_client.REGISTRY.register``. It opens no port."""
        return Collector(self.series)

    def __enter__(self) -> Monitor:
        return self.start()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.stop()


def _labels(row: dict[str, object]) -> dict[str, str]:
    labels = {"rank": row["rank"]}
    if row["gpu"] is not None:
        labels.update(gpu=row["gpu"], uuid=row["gpu_uuid"])
    if row["label"]:
        labels[str(row["label"])] = row["label_value"]
    return {name: str(value) for name, value in labels.items()}


_running: set[Monitor] = set()


@atexit.register
def _stop_all() -> None:
    """Before Python takes its frames apart, which a capture reads."""
    for monitor in list(_running):
        monitor.stop()
