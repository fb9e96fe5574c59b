"""Runs gpuprof, ncu, torch.profiler, Proton and bare CUPTI side by side.

    bench.py [ROUNDS [CASE...]]

Each round runs every case once, in a process of its own, so that drift touches all tools alike.
docs/performance.md has the method. `make bench` sets the paths.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent / "gpu" / "programs"
sys.path.append(str(PROGRAMS))

from metric_sets import NINE_PASS, ONE_PASS  # noqa: E402

KERNELS_UNDER_NCU = 30
KERNELS_UNDER_FULL_SET = 10
NCU = ["ncu", "--clock-control", "none", "--cache-control", "none", "--profile-from-start", "off"]

# Each case of cases.py, and what it runs under.
CASES = {
    "ncu_full": [*NCU, "--set", "full", "--launch-count", str(KERNELS_UNDER_FULL_SET)],
    "analyze_step": [],
    "analyze_llama": [],
    "analyze_llama_graph": [],
    "ncu_one": [*NCU, "--metrics", ",".join(ONE_PASS)],
    "exact": [],
    "ncu_nine": [*NCU, "--metrics", ",".join(NINE_PASS), "--launch-count", str(KERNELS_UNDER_NCU)],
    "steps": [],
    "ncu_source": [*NCU, "--section", "SourceCounters", "--launch-count", str(KERNELS_UNDER_NCU)],
    "source": [],
    "extrapolate": [],
    "sparse": [],
    "sampled_graph": [],
    "sampled_traffic": [],
    "sampled_step": [],
    "sampled_long": [],
    "launch_gpuprof": [],
    "launch_proton": [],
    "launch_torch": [],
    "step_origins": [],
    "step_shapes": [],
    "step_torch": [],
    "stop_to_table": [],
    "memory": [],
}

# What is measured, its figure, the figure that it is divided by, its format, and its target.
TIMES, SHARE = "{:.2f}×", "{:.1%}"  # noqa: RUF001
ROWS = [
    (
        "analyze, the step: speed-up over ncu --set full",
        "ncu_full_s",
        "analyze_step_s",
        TIMES,
        ">= 100",
    ),
    ("analyze, a token of a 1B Llama, in s", "analyze_llama_s", None, "{:.1f}", "<= 15"),
    ("the same, as a graph", "analyze_llama_graph_s", None, "{:.1f}", "<= 15"),
    (
        "exact, one pass, first capture: speed-up over ncu",
        "ncu_one_s",
        "exact_first_s",
        TIMES,
        ">= 6",
    ),
    ("the same, later captures", "ncu_one_s", "exact_later_s", TIMES, ">= 15"),
    (
        "exact, nine passes by steps: speed-up over ncu",
        "ncu_nine_kernel_s",
        "steps_kernel_s",
        TIMES,
        ">= 15",
    ),
    ("the same: counts against kernel replay", "steps_count_error", None, SHARE, "<= 0.02"),
    (
        "five sets by steps: speed-up with extrapolate",
        "five_sets_s",
        "extrapolated_s",
        TIMES,
        ">= 2",
    ),
    ("the same: counts against those without", "extrapolated_count_error", None, SHARE, "<= 0.02"),
    ("the same: 24 layers against 6", "extrapolated_deep_s", "extrapolated_s", TIMES, "<= 2"),
    ("exact, 1 launch in 1,000: cost of the others", "unselected_ratio", None, TIMES, "<= 2"),
    ("sampled, a graph: slowdown", "sampled_slowdown", None, SHARE, "<= 0.05"),
    ("the same: DRAM bytes against exact", "sampled_dram_error", None, SHARE, "<= 0.05"),
    ("known traffic at 20 us: worst error, eager", "sampled_eager_error", None, SHARE, "<= 0.03"),
    ("the same, as graph nodes", "sampled_nodes_error", None, SHARE, "<= 0.03"),
    ("sampled, the step, warm: speed-up over ncu", "ncu_one_s", "sampled_step_s", TIMES, ">= 70"),
    ("the same: verdicts as exact, of 15", "sampled_same_bounds", None, "{:.0f}", ">= 13"),
    ("sampled for 20 s: longest pause, in ms", "sampled_pause_s", 1e-3, "{:.1f}", "<= 20"),
    ("the same: growth in the last 10 s, in MB", "sampled_growth_bytes", 1e6, "{:.1f}", "<= 10"),
    (
        "source, start to lines: speed-up over ncu",
        "ncu_source_s",
        "source_first_s",
        TIMES,
        ">= 150",
    ),
    ("the same, later captures", "ncu_source_s", "source_later_s", TIMES, ">= 150"),
    ("source, added to the traced step", "source_adds", None, SHARE, "<= 0.1"),
    (
        "trace, added to a launch: against bare CUPTI",
        "gpuprof_adds_ns",
        "cupti_adds_ns",
        TIMES,
        "<= 1.6",
    ),
    ("the same, with origins=off", "off_adds_ns", "cupti_adds_ns", TIMES, "<= 1.3"),
    (
        "trace, added to a launch: against Proton",
        "gpuprof_adds_ns",
        "proton_adds_ns",
        TIMES,
        "<= 1",
    ),
    ("the same, against torch.profiler", "gpuprof_adds_ns", "torch_adds_ns", TIMES, "<= 1"),
    ("trace, added to the step", "step_lines_adds", None, SHARE, "<= 0.03"),
    ("the same, over origins=off", "step_lines_over_off", None, SHARE, "<= 0.03"),
    (
        "origins=shapes, added to the step: against torch.profiler with stacks and shapes",
        "step_shapes_adds",
        "step_torch_shapes_adds",
        TIMES,
        "<= 1",
    ),
    (
        "trace, stop to table: speed-up over torch.profiler",
        "torch_table_s",
        "gpuprof_table_s",
        TIMES,
        ">= 20",
    ),
    (
        "a launch after detach, against one before any capture",
        "detached_ratio",
        None,
        TIMES,
        "<= 1.05",
    ),
    ("counter images, one pass, in MB", "exact_image_bytes", 1e6, "{:.0f}", "<= 128"),
    ("counter images, steps, in MB", "steps_image_bytes", 1e6, "{:.0f}", "<= 512"),
    ("bytes for a traced launch that is kept", "kept_launch_bytes", None, "{:.0f}", "<= 128"),
    ("bytes for one past max_launches", "further_launch_bytes", None, "{:.1f}", "<= 1"),
]


def build_library(folder):
    library = Path(folder) / "liblaunches.so"
    flags = ["-O2", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-lcupti"]
    subprocess.run(["nvcc", HERE / "launches.cu", "-o", library, *flags], check=True)
    return library


def wait_for(process, word):
    """The rest of the first line that starts with the word. ncu prints lines of its own."""
    for line in process.stdout:
        if line.startswith(word):
            return line[len(word) :]
    return None


def run_round(cases, library):
    """Imports take longer than most cases, so all do theirs at once, before any is timed."""
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PYTHONPATH", "")])
    processes = {
        case: subprocess.Popen(
            [*CASES[case], sys.executable, HERE / "cases.py", case, library],
            env={**os.environ, "PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for case in cases
    }
    ready = {case: wait_for(process, "ready") for case, process in processes.items()}
    figures = {}
    for case, process in processes.items():
        if ready[case] is not None:
            print(file=process.stdin, flush=True)
        line = wait_for(process, "figures")
        process.communicate()
        print(case, line.strip() if line else "FAILED", file=sys.stderr, flush=True)
        figures.update(json.loads(line or "{}"))
    return figures


def summary(values, form):
    low, middle, high = map(form.format, (min(values), statistics.median(values), max(values)))
    return f"{middle} ({low} to {high})"


def print_results(rounds):
    """Returns whether every target was measured and met."""
    all_met = True
    print("| | median (least to most) | target | |\n|---|---|---|---|")
    for title, figure, divisor, form, target in ROWS:
        values = [
            each[figure] / each.get(divisor, divisor or 1)
            for each in rounds
            if figure in each and (divisor in each or not isinstance(divisor, str))
        ]
        relation, limit = target.split()
        sign = 1 if relation == ">=" else -1
        met = bool(values) and sign * statistics.median(values) >= sign * float(limit)
        measured = summary(values, form) if values else "not measured"
        bound = f"{'at least' if sign > 0 else 'at most'} {form.format(float(limit))}"
        print(f"| {title} | {measured} | {bound} | {'met' if met else 'missed'} |")
        all_met &= met

    print("\n| figure | median (least to most) |\n|---|---|")
    for figure in dict.fromkeys(name for each in rounds for name in each):
        if figure.endswith(("_s", "_ns", "_adds", "_error")):
            print(f"| {figure} | {summary([r[figure] for r in rounds if figure in r], '{:.4g}')} |")
    return all_met


def main(rounds="3", *cases):
    with tempfile.TemporaryDirectory() as folder:
        library = build_library(folder)
        results = [run_round(cases or CASES, library) for _ in range(int(rounds))]
    return 0 if print_results(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
