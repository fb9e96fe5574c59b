"""Figures that counters alone would get wrong."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

import gpuprof

HIT_RATE = "lts__t_sector_hit_rate.pct"

SCRIPT = """
import ctypes, sys
import gpuprof

lib = ctypes.CDLL(sys.argv[1])
assert lib.prepare() == 0

def measure(function, **options):
    def work():
        assert function() == 0
    return gpuprof.measure(work, repeat=1, **options)

{}
for number, report in enumerate(reports):
    report.save(f"{{sys.argv[2]}}-{{number}}.json")
print(len(reports))
"""


@pytest.fixture
def reports_of(request, build_cuda, run, tmp_path):
    """Runs source that sets ``reports``, in a process of its own, and gives them."""

    def reports_of(source):
        library = build_cuda("figures.cu", "-lcuda", "-shared", "-Xcompiler=-fPIC")
        stem = Path(os.environ.get("GPUPROF_TEST_REPORTS", tmp_path), request.node.name)
        script = SCRIPT.format(textwrap.dedent(source))
        count = int(run(sys.executable, "-c", script, library, stem).stdout.split()[-1])
        return [gpuprof.load(f"{stem}-{number}.json") for number in range(count)]

    return reports_of


def test_scalar_flops_of_a_whole_graph_are_missing(reports_of):
    [report] = reports_of(
        'reports = [measure(lib.scale_in_and_outside_a_graph, metrics="roofline")]'
    )
    inside, outside = report.launches
    assert inside.graph and not outside.graph
    assert (inside.metrics["flops"], inside.details["flops"].reason) == (None, "unsupported")
    assert inside.metrics["peak_fp32_flops_per_second"] > 0
    assert report.totals["flops"] == outside.metrics["flops"] == 2 * 4096 * 256
    assert report.total_details["flops"].incomplete
    assert any("lack flops" in finding.message for finding in report.findings)


def test_stalls_add_up(reports_of):
    [report] = reports_of('reports = [measure(lib.run_transpose, metrics="stalls")]')
    stalls = {name: value or 0 for name, value in report.totals.items() if "stall_" in name}
    print(stalls)
    assert sum(stalls.values()) == pytest.approx(100, abs=10)
    assert stalls["stall_drain"] > 10


def test_a_full_integer_pipe_leaves_no_time_to_recover(reports_of):
    one_pass, all_pipes = reports_of("""
        lists = "overview", "overview,pipe_utilization"
        reports = [measure(lib.fill_pipes, metrics=metrics) for metrics in lists]
    """)
    assert one_pass.capture.passes == 1 and len(one_pass.kernels) == 2
    for kernel in *one_pass.kernels, *all_pipes.kernels:
        print(kernel.name, kernel.metrics, kernel.verdict.evidence)
    for kernel in one_pass.kernels:
        # Before Hopper, one pass has no place for these pipes, and the verdict must say so.
        is_seen = kernel.verdict.bound == "arithmetic"
        assert is_seen or one_pass.devices[0].chip != "GH100"
        assert is_seen or "possibly full" in kernel.verdict.evidence
        assert (kernel.verdict.recoverable_ns or 0) < 0.1 * kernel.duration_ns
    for kernel in all_pipes.kernels:
        assert kernel.verdict.bound == "arithmetic" and kernel.verdict.roof_percent > 85


def test_a_hit_rate_is_within_its_range_or_in_doubt(reports_of):
    [report] = reports_of(f"""
        lib.scale_one_warp()
        with gpuprof.profile(metrics="{HIT_RATE}") as p:
            for _ in range(40):
                lib.scale_one_warp()
        reports = [p.report]
    """)
    values = [launch.details[HIT_RATE] for launch in report.launches]
    values = [value for value in values if value.value is not None]
    print(sorted(round(value.value) for value in values))
    assert len(values) > 30
    for value in values:
        assert (value.reason == "out_of_range") == (not 0 <= value.value <= 100.001)


def test_a_green_context_is_judged_against_its_own_sms(reports_of):
    whole, exact, sampled, traced = reports_of("""
        assert lib.make_green_context(16) == 16
        green = lib.mix_bits_in_green_context
        reports = [
            measure(lib.fill_pipes, metrics="waves", mode="trace", kernels="mix_bits"),
            measure(green, metrics="overview"),
            measure(green, metrics="overview", mode="sampled", sample_interval="20us"),
            measure(green, metrics="waves", mode="trace"),
        ]
    """)
    multiprocessors = whole.devices[0].multiprocessors
    assert traced.totals["waves"] == pytest.approx(whole.totals["waves"] * multiprocessors / 16)
    for report in exact, sampled:
        [kernel] = report.kernels
        print(kernel.verdict)
        assert "16 SMs of its green context" in kernel.verdict.evidence
        assert kernel.verdict.bound != "latency"
        assert (kernel.verdict.recoverable_ns or 0) < 0.1 * kernel.duration_ns
        assert 40 < kernel.metrics["arithmetic_utilization"] <= 101
