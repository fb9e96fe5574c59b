"""Windows, in a training script that knows nothing of gpuprof."""

import sys
from pathlib import Path

import pytest
from marks import needs

import gpuprof

pytestmark = needs("torch")

TRAINING = Path(__file__).parent / "programs/plain_training.py"


@pytest.fixture
def profile(run, tmp_path):
    def profile(flags, *arguments):
        command = ["run", "-o", tmp_path / "r.json", *flags, "python", TRAINING, *arguments]
        print(run(sys.executable, "-m", "gpuprof", *command).stderr[-3500:])
        return gpuprof.load(tmp_path / "r.json")

    return profile


def launches(report):
    return [(each.name, each.grid, each.block) for each in report.launches]


@pytest.mark.shares_gpu
@pytest.mark.parametrize(
    "flags",
    [
        ["--steps", "10-12"],
        ["--profile-from-start", "off"],
        ["--steps", "10-12", "--step-range", "batch *"],
    ],
    ids=" ".join,
)
def test_a_window_has_the_launches_of_a_block_placed_by_hand(run, profile, tmp_path, flags):
    run(sys.executable, TRAINING, "by_hand", tmp_path / "hand.json")
    report = profile(flags)
    assert launches(report) == launches(gpuprof.load(tmp_path / "hand.json"))
    assert len(report.launches) > 900
    assert {each.range for each in report.launches} == {"batch 10", "batch 11", "batch 12"}
    assert not report.findings


@pytest.mark.shares_gpu
def test_an_optimizer_that_is_compiled_ends_steps_too(profile):
    report = profile(["--steps", "10-12"], "compiled")
    assert {each.range for each in report.launches} == {"batch 10", "batch 11", "batch 12"}


@pytest.mark.long
@pytest.mark.shares_gpu(counters=True)
def test_the_full_set_by_steps_needs_no_change_to_the_script(profile):
    report = profile(["--steps", "10-30", "--replay", "steps", "--set", "full"], "even")
    assert report.accounting.measured > 300
    assert report.accounting.lost == 0
    assert all(each.metrics["stall_long_scoreboard"] is not None for each in report.launches)


@pytest.mark.parametrize("trigger", ["steps", "calls"])
def test_each_mode_has_a_graph_from_before_its_window_in_each_stretch(run_python, trigger):
    results = run_python(
        f"""
        import json, torch, workloads, gpuprof

        window = {{"steps": "1,3"}} if {trigger!r} == "steps" else {{"profile_from_start": False}}
        reference = workloads.Reference(layers=1)
        results = {{}}
        for mode in "source", "trace", "sampled", "exact":
            with gpuprof.profile(mode=mode, **window) as p:
                with gpuprof.range("model"):
                    graph = reference.forward_graph()
                for step in range(5):
                    step % 2 and torch.cuda.profiler.start()
                    graph.replay()
                    reference.step()
                    step % 2 and torch.cuda.profiler.stop()
                    p.step()
            report = p.report
            print(mode, report.capture.mode, report.accounting, *report.findings, sep="\\n")
            results[mode] = {{
                "mode": report.capture.mode,
                "measured": report.accounting.measured,
                "lost": report.accounting.lost,
                "nodes": sum(each.range == "model" for each in report.launches),
                "bytes": report.totals.get("dram_read_bytes"),
                "samples": sum(each.samples for each in report.pc_sampling),
            }}
        print(results)
        print(json.dumps(results))
        """
    )
    traced = results["trace"]
    assert traced["nodes"] > 10
    for mode, result in results.items():
        assert (result["mode"], result["lost"]) == (mode, 0)
        assert (result["measured"], result["nodes"]) == (traced["measured"], traced["nodes"])
    assert results["sampled"]["bytes"] == pytest.approx(results["exact"]["bytes"], rel=0.25)
    assert results["source"]["samples"] > 1000
