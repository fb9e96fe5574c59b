"""The groups and tables that 1.1 added to pandas."""

import cuda_driver as cuda

import gpuprof

with gpuprof.profile() as profiler, gpuprof.range("step"):
    cuda.launch("gemm")
report = profiler.report
origin = report.launches[0].origin

frame = report.to_pandas(by="line", sort="name", range="step", top=1)
assert frame[["key", "line", "launches"]].values.tolist() == [[origin.location, origin.line, 1]]
assert list(report.to_pandas("launches")["line"]) == [origin.line]
assert report.to_pandas("idle")["duration_ns"].sum() == report.wall_ns - report.busy_ns
assert "thread" in report.to_pandas("calls")
