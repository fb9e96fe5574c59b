"""Profile CUDA kernels from inside the process.

    print(gpuprof.analyze(train_step))

    with gpuprof.profile(metrics="overview", kernels="regex:gemm") as p:
        with gpuprof.range("forward"):
            loss = model(x).mean()
    print(p.report)

Importing the package loads neither CUPTI nor PyTorch. It does make NVTX ranges count as ranges,
unless GPUPROF_NVTX=0, so import it before the program's first NVTX call.
"""

from . import _imports

with _imports.StandardLibraryFirst():
    import importlib as _importlib
    from typing import TYPE_CHECKING

    from . import _pickles
    from ._capture import frames as _frames
    from ._capture import ranges as _ranges
    from ._capture.doctor import Checkup, Diagnosis, Installation, doctor
    from ._capture.graphs import GraphWatch, watch_graphs
    from ._capture.metrics import Plan, describe_metric, list_metrics, plan
    from ._capture.profiler import Profiler, analyze, detach, measure, profile
    from ._capture.ranges import range as range  # not in __all__: import * would hide the built-in
    from ._capture.steps import step
    from ._compare.compare import compare
    from ._compare.effect import Change, Effect
    from ._compare.result import Comparison, Difference
    from ._ffi import library as _library
    from ._ffi.errors import CaptureWarning, Error
    from ._ffi.rows import (
        Accounting,
        Advice,
        Analysis,
        Call,
        Capture,
        Device,
        DeviceTime,
        Finding,
        Frame,
        Group,
        Hint,
        Idle,
        Instruction,
        Kernel,
        Launch,
        Metric,
        Origin,
        PcSampling,
        Point,
        Range,
        SourceLine,
        Track,
        Transfer,
        TransferTotal,
        Value,
        Verdict,
    )
    from ._job.merge import merge
    from ._job.summary import Imbalance, Job, Rank, Straggler, load_job
    from ._live import attach as _attach
    from ._live.attach import allow_attach, attach
    from ._live.monitor import Monitor
    from ._live.other_profilers import stand_aside
    from ._live.series import Series
    from ._report.report import Report, load

__all__ = [
    "Accounting",
    "Advice",
    "Analysis",
    "Call",
    "Capture",
    "CaptureWarning",
    "Change",
    "Checkup",
    "Comparison",
    "Device",
    "DeviceTime",
    "Diagnosis",
    "Difference",
    "Effect",
    "Error",
    "Finding",
    "Frame",
    "GraphWatch",
    "Group",
    "Hint",
    "Idle",
    "Imbalance",
    "Installation",
    "Instruction",
    "Job",
    "Kernel",
    "Launch",
    "Metric",
    "Monitor",
    "Origin",
    "PcSampling",
    "Plan",
    "Point",
    "Profiler",
    "Range",
    "Rank",
    "Report",
    "Series",
    "SourceLine",
    "Straggler",
    "Track",
    "Transfer",
    "TransferTotal",
    "Value",
    "Verdict",
    "allow_attach",
    "analyze",
    "attach",
    "compare",
    "describe_metric",
    "detach",
    "doctor",
    "list_metrics",
    "load",
    "load_job",
    "measure",
    "merge",
    "plan",
    "profile",
    "stand_aside",
    "step",
    "watch_graphs",
]

__version__: str = _library.decode(_library.lib.gpuprof_version())

# Tracebacks and pickles then use the public names.
Error.__module__ = CaptureWarning.__module__ = __name__
_pickles.register_old_modules()

_ranges.enable_nvtx()
_frames.enable()
_attach.obey_variable()

if TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name):
        """Imports gpuprof.torch, and so PyTorch, when it is first used."""
        if name != "torch":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _importlib.import_module(".torch", __name__)


del TYPE_CHECKING
