"""Verdicts for kernels with planted faults, and metrics whose true values are known.

The reports that GPUPROF_TEST_REPORTS keeps let thresholds be checked without a GPU.
"""

import contextlib
import ctypes
import os
import shutil
from pathlib import Path

import gpu_turns
import pytest

import gpuprof

# They run in pytest's own process, on one warm set-up, and so in one turn.
pytestmark = [pytest.mark.long, pytest.mark.xdist_group("verdicts")]

FAULTS = ("faults.cu", "-shared", "-Xcompiler=-fPIC")
METRICS = ["overview", "memory", "occupancy", "stalls"]
SIZES = range(3)

# The bounds that are right for each kernel, and its faults.
PLANTED = {
    "copy": ({"dram"}, ()),
    "strided": ({"dram"}, ("uncoalesced",)),
    "bank_conflicts": ({"l1"}, ("bank_conflicts",)),
    "spills": ({"l1", "l2"}, ("spills",)),  # local memory is written through L1 into L2
    "divergence": ({"arithmetic"}, ("divergence",)),
    "one_block": ({"small_grid"}, ()),
    "pointer_chase": ({"latency"}, ()),
    "fma": ({"arithmetic"}, ()),
    "empty": ({"too_short"}, ()),
}
REPAIRED = {
    "strided": "dram",
    "bank_conflicts": "l1",
    "spills": "arithmetic",
    "divergence": "arithmetic",
    "one_block": "arithmetic",
    "pointer_chase": "dram",
}


@pytest.fixture(scope="module", autouse=True)
def _one_turn(request):
    """Compiles and imports before the turn, and frees the counters before it ends."""
    if shutil.which("nvcc"):
        request.getfixturevalue("build_cuda")(*FAULTS)
    with contextlib.suppress(ImportError):
        import torch  # noqa: F401
    with gpu_turns.turn(request.node.nodeid):
        yield
        gpuprof.detach()


@pytest.fixture(scope="module")
def planted(build_cuda):
    library = ctypes.CDLL(str(build_cuda(*FAULTS)))

    def launcher(name, size):
        def launch():
            assert library.run_kernel(name.encode(), size) == 0

        return launch

    return launcher


@pytest.fixture
def longest_kernel(request):
    def measure(function, metrics, **options):
        report = gpuprof.measure(function, metrics=metrics, repeat=1, **options)
        if "GPUPROF_TEST_REPORTS" in os.environ:
            name = request.node.name.replace("[", "-").rstrip("]")
            report.save(
                Path(
                    os.environ["GPUPROF_TEST_REPORTS"],
                    f"{name}-{options.get('mode', 'exact')}.json",
                )
            )
        return report.kernels[0]

    return measure


@pytest.fixture
def product(monkeypatch):
    torch = pytest.importorskip("torch")

    def multiplier(precision, n):
        monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", precision == "tf32")
        dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision, torch.float32)
        a, b = torch.randn(2, n, n, device="cuda", dtype=dtype)
        return lambda: a @ b

    return multiplier


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_fault_is_found(planted, longest_kernel, name, size):
    bounds, faults = PLANTED[name]
    verdict = longest_kernel(planted(name, size), METRICS).verdict
    assert verdict.bound in bounds, verdict.evidence
    assert verdict.faults == faults, verdict.evidence


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", REPAIRED)
def test_a_repaired_twin_has_no_fault(planted, longest_kernel, name, size):
    verdict = longest_kernel(planted(f"{name}_repaired", size), METRICS).verdict
    assert (verdict.bound, verdict.faults) == (REPAIRED[name], ()), verdict.evidence


@pytest.mark.parametrize("name", REPAIRED)
def test_a_fault_is_most_of_a_kernels_time(planted, longest_kernel, name):
    kernel = longest_kernel(planted(name, 1), METRICS)
    assert 0.4 < kernel.verdict.recoverable_ns / kernel.duration_ns <= 1, kernel.verdict.evidence


@pytest.mark.parametrize("n", [2048, 4096, 8192])
def test_a_matrix_product_is_bound_by_the_tensor_cores(product, longest_kernel, n):
    verdict = longest_kernel(product("bf16", n), METRICS).verdict
    assert (verdict.bound, verdict.faults) == ("tensor", ()), verdict.evidence


@pytest.mark.parametrize("name", PLANTED)
def test_the_overview_is_enough_for_the_bound(planted, longest_kernel, name):
    verdict = longest_kernel(planted(name, 1), ["overview"]).verdict
    assert verdict.bound in PLANTED[name][0], verdict.evidence


@pytest.mark.parametrize(
    ("precision", "metric"),
    [
        ("bf16", "tensor_bf16_flops"),
        ("fp16", "tensor_fp16_flops"),
        ("tf32", "tensor_tf32_flops"),
        ("fp32", "scalar_fp32_flops"),
    ],
)
def test_the_flops_of_a_matrix_product(product, longest_kernel, precision, metric):
    n = 4096
    own = ["tensor_bf16_flops", "tensor_fp16_flops", "tensor_tf32_flops", "scalar_fp32_flops"]
    values = longest_kernel(product(precision, n), ["roofline", *own]).metrics
    assert values["flops"] == pytest.approx(2 * n**3, rel=0.01)
    assert values[metric] == pytest.approx(2 * n**3, rel=0.01)

    roof = values[f"peak_{'fp32' if precision == 'fp32' else 'tensor'}_flops_per_second"]
    assert 0.25 * roof < values["flops_per_second"] < roof
    assert 100 * values["dram_bandwidth"] / values["peak_dram_bandwidth"] == pytest.approx(
        values["dram_utilization"], rel=0.05
    )


@pytest.mark.parametrize("name", ["copy", "fma", "pointer_chase"])
def test_samples_agree_with_exact_counters(planted, longest_kernel, name):
    percentages = ["dram_utilization", "sm_utilization", "achieved_occupancy"]
    exact = longest_kernel(planted(name, 2), percentages)
    sampled = longest_kernel(planted(name, 2), ["overview"], mode="sampled", sample_interval="5us")
    assert sampled.verdict.bound in PLANTED[name][0], sampled.verdict.evidence
    for metric in percentages:
        assert sampled.metrics[metric] == pytest.approx(exact.metrics[metric], abs=10), metric


@pytest.mark.parametrize("name", ["spills", "spills_repaired", "fma"])
def test_full_grids_come_near_their_theoretical_occupancy(planted, longest_kernel, name):
    values = longest_kernel(planted(name, 2), ["occupancy"]).metrics
    assert 0.6 < values["achieved_occupancy"] / values["theoretical_occupancy"] < 1.01
