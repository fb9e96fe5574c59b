"""A monitor's time series, as plain data and for prometheus_client."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any


@dataclass(frozen=True)
class Series:
    """One time series of a monitor's. docs/live.md lists them."""

    name: str
    labels: dict[str, str]
    value: float
    is_counter: bool  # it adds up all captures; otherwise it is of the latest
    help: str


class Collector:
    """What ``Monitor.collector`` returns. It reads the series anew at each scrape."""

    def __init__(self, read: Callable[[], list[Series]]) -> None:
        try:
            self._core = importlib.import_module("prometheus_client.core")
        except ImportError as error:
            message = "The collector needs prometheus_client: pip install 'gpuprof[prometheus]'."
            raise ImportError(message) from error
        self._read = read

    def collect(self) -> Iterator[Any]:
        for name, group in groupby(self._read(), key=lambda series: series.name):
            rows = list(group)
            core, first = self._core, rows[0]
            kind = core.CounterMetricFamily if first.is_counter else core.GaugeMetricFamily
            family = kind(name, first.help, labels=list(first.labels))
            for row in rows:
                family.add_metric(list(row.labels.values()), row.value)
            yield family
