"""Snapshots, the last rows, and the totals of copies, on the stand-in GPU."""

import cuda_driver as cuda

import gpuprof

memory = cuda.Memory(1000)
with gpuprof.Profiler(max_launches=1, keep="last") as profiler:
    cuda.launch("first")
    memory.fill(0)
    assert profiler.snapshot().accounting.measured == 1
    cuda.launch("second")
    memory.fill(0)
    assert [row.name for row in profiler.snapshot(since_last=True).kernels] == ["second"]
report = profiler.report
assert [row.name for row in report.launches] == ["second"]

(transfertotal,) = report.transfer_totals
assert isinstance(transfertotal, gpuprof.TransferTotal)
assert (transfertotal.kind, transfertotal.count, transfertotal.bytes) == ("memset", 2, 2000)
assert transfertotal.duration_ns == 2020
