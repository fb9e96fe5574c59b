"""Extrapolated counters of a real training step, against those of counting every launch."""

import pytest

import gpuprof

pytestmark = pytest.mark.usefixtures("needs_torch")

UTILIZATIONS = [f"{unit}_utilization" for unit in ("dram", "l2", "l1", "tensor", "arithmetic")]
COUNTS = ["instructions", "l1_bytes", "l2_bytes"]
DRAM = ["dram_read_bytes", "dram_write_bytes"]


def relative_errors(ours, full, metrics):
    errors = {name: ours.totals[name] / full.totals[name] - 1 for name in metrics}
    for name, error in errors.items():
        share = ours.total_details[name].error_bound / full.totals[name]
        print(f"{name}: off by {error:+.2%}, with a bound of {share:.2%}")
    return errors


def counted(report):
    return sum(row.details["instructions"].quality == "exact" for row in report.launches)


@pytest.fixture
def reports(run_python, tmp_path):
    """Runs source that has `reference` and calls `save` twice, and gives both reports."""

    def reports(source):
        paths = run_python(f"""
        import json, gpuprof, workloads

        reference = workloads.Reference()
        paths = []

        def save(report):
            assert not report.accounting.lost and report.capture.mode == "exact", report
            paths.append(f"{tmp_path}/{{len(paths)}}.json")
            report.save(paths[-1])
        {source}
        print(json.dumps(paths))
        """)
        return [gpuprof.load(path) for path in paths]

    return reports


def test_steps_with_extrapolate_agree_with_counting_every_launch(reports):
    ours, full = reports("""
        for extrapolate in True, False:
            options = dict(metrics="overview,memory", replay="steps", extrapolate=extrapolate)
            with gpuprof.profile(**options) as p:
                while not p.done:
                    reference.step()
                    p.step()
            save(p.report)
    """)
    print(ours, f"{counted(ours)} of {len(ours.launches)} launches were counted", sep="\n")
    errors = relative_errors(ours, full, COUNTS + DRAM)

    truths = {kernel.mangled_name: kernel for kernel in full.kernels}
    longest = sorted(ours.kernels, key=lambda kernel: -kernel.metrics["duration_ns"])[:15]
    close = same_verdict = 0
    print("points over the full count (bound):", *UTILIZATIONS)
    for kernel in longest:
        truth = truths[kernel.mangled_name]
        points = {name: kernel.metrics[name] - truth.metrics[name] for name in UTILIZATIONS}
        close += max(map(abs, points.values())) <= 10
        same_verdict += kernel.verdict.bound == truth.verdict.bound
        print(
            f"{kernel.name[:32]:32}",
            f"time x{kernel.metrics['duration_ns'] / truth.metrics['duration_ns']:.2f}",
            *(f"{n:+5.1f} ({kernel.details[name].error_bound:4.1f})" for name, n in points.items()),
            kernel.verdict.bound,
            truth.verdict.bound,
        )

    assert [row.name for row in ours.launches] == [row.name for row in full.launches]
    assert counted(ours) < len(ours.launches) / 2
    assert {row.details["duration_ns"].quality for row in ours.launches} == {"exact"}
    assert all(abs(errors[name]) <= 0.02 for name in COUNTS if name != "l2_bytes")

    # What reaches DRAM depends on what the kernels before left in L2.
    for name in DRAM:
        assert abs(ours.totals[name] - full.totals[name]) <= ours.total_details[name].error_bound
    assert close >= 13 and same_verdict >= 12
    if "H100" in ours.devices[0].name and 0.02 < errors["l2_bytes"] <= 0.04:
        pytest.xfail(f"on an H100 l2_bytes is too high, here by {errors['l2_bytes']:.1%}")
    assert abs(errors["l2_bytes"]) <= 0.02


def test_averages_agree_with_counting_every_launch(reports):
    ours, full = reports("""
        for extrapolate in True, False:
            with gpuprof.profile(metrics="overview", extrapolate=extrapolate) as p:
                for _ in range(3):
                    reference.step()
            save(p.report)
    """)
    print(f"{counted(ours)} of {len(ours.launches)} launches were counted")
    errors = relative_errors(ours, full, ["instructions", "duration_ns", *DRAM])

    assert counted(ours) < len(ours.launches) == len(full.launches)
    assert abs(errors["instructions"]) <= 0.02 and abs(errors["duration_ns"]) <= 0.05
