"""Groups, and rates over the wall time, on the stand-in GPU."""

import cuda_driver as cuda

import gpuprof

with gpuprof.profile() as profiler, gpuprof.range("step"):
    cuda.launch("gemm", 100_000)
    for _ in range(2):
        cuda.launch("scale")
report = profiler.report

(group,) = report.group(by="kernel", sort="launches", range="step", top=1)
assert isinstance(group, gpuprof.Group)
assert (group.key, group.origin, group.launches) == ("scale", report.launches[1].origin, 2)
assert group.duration_ns == group.metrics["duration_ns"] == group.details["duration_ns"].value
assert group.verdict.bound == "unknown"

assert "\nscale,2," in report.to_csv(by="kernel", sort="launches", range="step", top=1)
assert all("line" in report.to_csv(rows) for rows in ("launches", "transfers", "idle", "calls"))
assert report.wall_rates == {"duration_ns": None}
