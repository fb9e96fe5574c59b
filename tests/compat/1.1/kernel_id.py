"""The option kernel_id, from Python and from the environment, on the stand-in GPU."""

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
