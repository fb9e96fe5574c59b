"""The verdicts of a training step, against Nsight Compute."""

import csv
import os
import shutil
import sys
from pathlib import Path

import pytest

import gpuprof

STEP = """
import sys, torch, workloads

if len(sys.argv) > 1:
    import gpuprof
    gpuprof.measure(workloads.Reference().step, metrics="overview", repeat=1).save(sys.argv[1])
else:
    import gpu_turns

    # Under ncu the imports are slow, so the process takes its turn itself, and keeps it to its end.
    turn = gpu_turns.turn()
    turn.__enter__()
    step = workloads.Reference().step
    with torch.cuda.profiler.profile():
        step()
"""
NCU_TIME = "gpu__time_duration.sum"
NCU_COMPUTE = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
NCU_MEMORY = "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"


def mean_over_time(rows, metric):
    times = [float(row[NCU_TIME].replace(",", "")) for row in rows]
    return sum(float(row[metric]) * time for row, time in zip(rows, times)) / sum(times)


@pytest.mark.long
@pytest.mark.usefixtures("needs_torch")
def test_verdicts_of_a_training_step_agree_with_ncu(run, tmp_path):
    if not shutil.which("ncu"):
        pytest.skip("needs ncu")
    folder = Path(os.environ.get("GPUPROF_TEST_REPORTS", tmp_path))
    run(sys.executable, "-c", STEP, folder / "step-verdicts.json")
    kernels = gpuprof.load(folder / "step-verdicts.json").kernels[:5]

    names = "|".join(kernel.mangled_name for kernel in kernels)
    options = {
        "profile-from-start": "off",
        "clock-control": "none",
        "cache-control": "none",
        "kernel-name-base": "mangled",
        "print-kernel-base": "mangled",
        "kernel-name": f"regex:^({names})$",
        "metrics": f"{NCU_TIME},{NCU_COMPUTE},{NCU_MEMORY}",
        "filter-mode": "per-launch-config",
        "launch-count": 4,
        "page": "raw",
        "print-units": "base",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    output = run("ncu", "--csv", *flags, sys.executable, "-c", STEP, gpu=False, timeout=600).stdout
    (folder / "step-ncu.csv").write_text(output)
    launches = list(csv.DictReader(line for line in output.splitlines() if line.startswith('"')))

    for kernel in kernels:
        rows = [row for row in launches if row["Kernel Name"] == kernel.mangled_name]
        compute, memory = mean_over_time(rows, NCU_COMPUTE), mean_over_time(rows, NCU_MEMORY)
        claim = f"{kernel.name}: {kernel.verdict}; ncu: compute {compute:.0f}, memory {memory:.0f}"
        # A unit is the limit from 60% on. Ten points cover the difference between two runs.
        if kernel.verdict.bound in ("tensor", "arithmetic"):
            assert compute > max(memory, 60) - 10, claim
        elif kernel.verdict.bound in ("dram", "l2", "l1"):
            assert memory > max(compute, 60) - 10, claim
        else:
            assert kernel.verdict.bound != "unknown", claim
            assert max(compute, memory) < 60 + 10, claim
