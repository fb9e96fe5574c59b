"""The option kernel_id, and the metrics launch__*, on the stand-in GPU."""

import json
import os
import subprocess
import sys

import cuda_driver as cuda

import gpuprof

with gpuprof.profile(kernel_id="::gemm:1|3") as profiler:
    for grid in range(1, 9):
        cuda.launch("gemm" if grid % 2 else "scale", grid)
report = profiler.report
assert [launch.grid[0] for launch in report.launches] == [1, 5]
assert (report.accounting.rejected_by_kernel, report.accounting.over_kernel_limit) == (4, 2)

program = "import cuda_driver as cuda\nfor name in 'aabb': cuda.launch(name)\n"
with open("twice.py", "w") as file:
    file.write(program)
command = [sys.executable, "-m", "gpuprof", "run", "--json", "twice.py"]
environment = {**os.environ, "GPUPROF_KERNEL_ID": ":::2"}
summary = json.loads(subprocess.check_output(command, env=environment))
assert summary["accounting"]["measured"] == 2, summary

metrics = "launch__grid_size,regex:^launch__block_dim_[xy]$"
with gpuprof.profile(metrics=metrics) as profiler:
    cuda.launch("gemm", 6, (8, 4))
values = profiler.report.launches[0].metrics
assert [values[f"launch__{name}"] for name in ("grid_size", "block_dim_y")] == [6, 4], values
