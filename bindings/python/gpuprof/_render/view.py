"""What the renderers read of a report. Report has all of it, and calls them with itself."""

from __future__ import annotations

from typing import Any, Protocol

from .._ffi.rows import (
    Accounting,
    Advice,
    Analysis,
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
    Track,
    TransferTotal,
    Value,
)


class ReportView(Protocol):
    @property
    def accounting(self) -> Accounting: ...
    @property
    def advice(self) -> list[Advice]: ...
    @property
    def analysis(self) -> Analysis | None: ...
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
    @property
    def tracks(self) -> list[Track]: ...
    @property
    def transfer_totals(self) -> list[TransferTotal]: ...
    def brief(self) -> dict[str, Any]: ...
    def group(self, by: str, *, top: int | None = None) -> list[Group]: ...
    def to_csv(self, rows: Any) -> str: ...
    def to_dict(self) -> dict[str, Any]: ...


def analyzed_steps(report: ReportView) -> int:
    """How many steps its times cover. 0 unless it is an analysis of whole steps."""
    return report.analysis.steps if report.analysis else 0
