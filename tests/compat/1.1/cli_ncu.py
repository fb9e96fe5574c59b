"""The flags of Nsight Compute that 1.1 added, on the stand-in GPU."""

import csv
import shlex
import subprocess
import sys
from pathlib import Path


def gpuprof(line):
    command = [sys.executable, "-m", "gpuprof", *shlex.split(line)]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


Path("two.py").write_text("import cuda_driver as cuda\nfor _ in range(2): cuda.launch('_Z1kv')\n")
Path("more.cfg").write_text("[Launch-and-attach]\n--metrics = dram__bytes_read.sum\n")
gpuprof(
    "run --config-file on --config-file-path more.cfg --csv --page raw --log-file raw%i.csv "
    "--print-units base --print-fp --print-kernel-base function --print-nvtx-rename none "
    "--kill no --null-stdin --nvtx-push-pop-scope thread "
    "--replay-mode application -o saved%i two.py"
)
units, *launches = csv.DictReader(Path("raw1.csv").read_text().splitlines())
assert units["dram__bytes_read.sum"] == "byte", units
assert [row["Kernel Name"] for row in launches] == ["k", "k"], launches

output = gpuprof("run --import saved1 --csv --print-summary per-kernel --print-metric-name name")
(row,) = csv.DictReader(output.splitlines())
assert (row["Invocations"], row["Metric Name"]) == ("2", "dram__bytes_read.sum"), row
assert "dram__bytes_read.sum" in gpuprof("run -i saved1.ncu-rep")

assert "basic" in gpuprof("run --list-sets")
assert "SpeedOfLight" in gpuprof("run --list-sections")
assert "occupancy" in gpuprof("run --list-metrics --set basic")
assert "dram__bytes_read" in gpuprof("run --query-metrics --chips GH100")
