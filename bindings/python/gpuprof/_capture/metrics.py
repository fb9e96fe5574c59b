"""The metric query. With a chip's name it needs CUPTI, but no GPU and no driver."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .._ffi import abi
from .._ffi.errors import Error
from .._ffi.library import decode, encode, lib, read, read_all
from .._ffi.rows import Metric
from .cupti_search import offer_site_packages


@dataclass(frozen=True)
class Plan:
    """What an exact capture of some metrics takes."""

    chip: str
    passes: int  # how often each launch must run; 0 when no metric needs a counter
    counters: int  # how many PerfWorks metrics are read
    # The time to expect for each selected launch, going by an H100.
    kernel_replay_ns: int
    steps_ns: int  # over all of its steps


@contextmanager
def _catalog(chip: str | None) -> Iterator[ctypes.c_void_p]:
    offer_site_packages()
    catalog = ctypes.c_void_p()
    try:
        lib.gpuprof_catalog_new(None if chip is None else encode(chip), catalog)
    except Error as error:
        if chip is not None or error.cause not in ("no_driver", "driver_broken", "no_device"):
            raise
        way_out = 'No GPU is needed if you name a chip: --chip GH100, or chip="GH100" in Python.'
        raise Error(f"{error}\n{way_out}", error.status, error.cause) from None
    try:
        yield catalog
    finally:
        lib.gpuprof_catalog_free(catalog)


def list_metrics(chip: str | None = None) -> list[Metric]:
    """The sets, portable metrics and PerfWorks metrics of a chip like "GH100", or of device 0."""
    with _catalog(chip) as catalog:
        rows = read_all(abi.gpuprof_metric, "gpuprof_catalog_metric", catalog)
    return [Metric(**row) for row in rows]


def describe_metric(name: str, chip: str | None = None) -> Metric:
    """Describes any one name that the metrics option takes. An unknown one offers the nearest."""
    with _catalog(chip) as catalog:
        row = read(abi.gpuprof_metric, lib.gpuprof_catalog_describe, catalog, encode(name))
    return Metric(**row)


def plan(metrics: str | Iterable[str], chip: str | None = None) -> Plan:
    """How many passes an exact capture of ``metrics`` takes on a chip, or on device 0."""
    names = metrics if isinstance(metrics, str) else ",".join(metrics)
    with _catalog(chip) as catalog:
        fields = read(abi.gpuprof_plan, lib.gpuprof_catalog_plan, catalog, encode(names))
        return Plan(chip=decode(lib.gpuprof_catalog_chip(catalog)), **fields)
