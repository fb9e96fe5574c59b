"""The verdicts of library kernels, against Nsight Compute."""

import csv
import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

import gpuprof

# Both sides see all of make(), with its set-up, so that ncu's first launch of a kernel is ours too.
OURS = """
import sys, kernel_zoo, gpuprof

kernel_zoo.make()
for metrics, path in zip(("overview", "overview,memory"), sys.argv[1:]):
    gpuprof.measure(kernel_zoo.make, metrics=metrics, warmup=0, repeat=1).save(path)
"""

# Under ncu the imports are slow, so the process takes its turn itself, and keeps it to its end.
UNDER_NCU = """
import gpu_turns, kernel_zoo

turn = gpu_turns.turn()
turn.__enter__()
kernel_zoo.make()
"""
THROUGHPUTS = (
    "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
)
MOST_KERNELS = 70  # ncu takes 0.4 s for each


def comparable_kernels(report):
    """Those of 10 us or more whose launches are alike, so that one stands for all."""
    launches = {}
    for launch in report.launches:
        launches.setdefault(report.kernels[launch.kernel].mangled_name, []).append(launch)
    return [
        name
        for name, (first, *others) in launches.items()
        if first.duration_ns >= 10_000
        and all(
            other.grid == first.grid and 0.8 < other.duration_ns / first.duration_ns < 1.25
            for other in others
        )
    ]


def roofs_by_ncu(run, names, path):
    """The greater of ncu's two throughputs, for the first launch of each kernel."""
    options = {
        "clock-control": "none",
        "cache-control": "none",
        "kernel-name-base": "mangled",
        "print-kernel-base": "mangled",
        "kernel-id": f"::regex:^({'|'.join(names)})$:1",
        "launch-count": len(names),
        "metrics": ",".join(THROUGHPUTS),
        "page": "raw",
        "print-units": "base",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    command = "ncu", "--csv", *flags, sys.executable, "-c", UNDER_NCU
    output = run(*command, gpu=False, timeout=600).stdout
    path.write_text(output)
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return {
        row["Kernel Name"]: max(float(row[metric]) for metric in THROUGHPUTS)
        for row in rows
        if row["Kernel Name"] in names
    }


@pytest.mark.long
@pytest.mark.usefixtures("needs_torch")
def test_verdicts_of_library_kernels_agree_with_ncu(run, tmp_path):
    if not shutil.which("ncu") or not importlib.util.find_spec("triton"):
        pytest.skip("needs ncu and Triton")
    folder = Path(os.environ.get("GPUPROF_TEST_REPORTS", tmp_path))
    paths = folder / "zoo-overview.json", folder / "zoo-memory.json"
    run(sys.executable, "-c", OURS, *paths)
    reports = [gpuprof.load(path) for path in paths]
    overview, memory = ({each.mangled_name: each for each in r.kernels} for r in reports)

    # Triton's kernels, which fill the rarer pipes, are launched last.
    names = comparable_kernels(reports[0])[-MOST_KERNELS:]
    roofs = roofs_by_ncu(run, names, folder / "zoo-ncu.csv")

    near, misjudged = 0, []
    for name, roof in roofs.items():
        both = overview[name], memory[name]
        ours = [kernel.verdict.roof_percent or 0 for kernel in both]
        print(f"ncu {roof:3.0f}, overview {ours[0]:3.0f}, with memory {ours[1]:3.0f}", end=": ")
        print(both[1].verdict.bound, *both[1].verdict.faults, both[1].name)
        near += abs(ours[1] - roof) <= 15
        for kernel in both if roof > 80 else ():
            share = (kernel.verdict.recoverable_ns or 0) / kernel.duration_ns
            print(f"    {kernel.verdict.bound}, {share:.0%} recoverable")
            if kernel.verdict.bound == "latency" or share > 0.25:
                misjudged.append(f"{kernel.name}: ncu has {roof:.0f}%; {kernel.verdict}")
    full = sum(roof > 80 for roof in roofs.values())
    print(f"Of {len(roofs)} kernels, {near} are within 15 points of ncu.")
    print(f"Of the {full} that it puts over 80%, {len(misjudged)} verdicts are wrong.")

    assert len(roofs) >= 60 and full >= 10
    assert misjudged == []
    assert near >= 0.9 * len(roofs)
