"""What the renderers read of a report. Report has all of it, and calls them with itself."""

from __future__ import annotations

from typing import Any, Protocol

from .._ffi.rows import (
    Accounting,
    Capture,
    Device,
    DeviceTime,
    Finding,
    Group,
    Hint,
    Idle,
    Kernel,
    Metric,
    Range,
    Value,
)


class ReportView(Protocol):
    @property
    def accounting(self) -> Accounting: ...
    @property
    def capture(self) -> Capture: ...
    @property
    def device_times(self) -> list[DeviceTime]: ...
    @property
    def devices(self) -> list[Device]: ...
    @property
    def findings(self) -> list[Finding]: ...
    @property
    def hints(self) -> list[Hint]: ...
    @property
    def idle(self) -> list[Idle]: ...
    @property
    def kernels(self) -> list[Kernel]: ...
    @property
    def metrics(self) -> list[Metric]: ...
    @property
    def ranges(self) -> list[Range]: ...
    @property
    def settings(self) -> dict[str, str | list[str]]: ...
    @property
    def total_details(self) -> dict[str, Value]: ...
    @property
    def totals(self) -> dict[str, float | None]: ...
    def group(self, by: str) -> list[Group]: ...
    def to_csv(self, rows: Any) -> str: ...
