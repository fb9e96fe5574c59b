"""The options that choose a stretch of the program: steps, cudaProfilerStart, and the clock."""

import sys
import time
from pathlib import Path

import captures as c
import cuda_driver as cuda
import pytest
import variants

import gpuprof

SOURCE = pytest.param({"mode": "source"}, id="source")
EVERY_MODE = pytest.mark.parametrize(
    "options", [variants.TRACE, variants.EXACT, variants.SAMPLED, SOURCE]
)
LIKE_TORCH = str(Path(__file__).parent / "like_torch")


def stepping(count, options):
    """The launch of step n has the grid n + 1."""
    with gpuprof.profile(**options) as p:
        for step in range(count):
            cuda.launch("k", step + 1)
            p.step()
    return p.report


def steps_in(report):
    return [grid - 1 for grid in c.grids(report)]


def window_finding(report):
    (finding,) = [each for each in report.findings if each.cause == "window"]
    return finding


@EVERY_MODE
@pytest.mark.parametrize(
    ("steps", "wanted"), [("3-5", [3, 4, 5]), ("0, 4 - 5,7-", [0, 4, 5, 7, 8]), (2, [2])]
)
def test_only_the_listed_steps_are_seen(gpu, options, steps, wanted):
    report = gpu.run(stepping, 9, {"steps": steps, **options})
    assert steps_in(report) == wanted
    assert c.accounting(report) == {"measured": len(wanted)}
    assert "window" not in c.causes(report)
    assert report.capture.mode == options.get("mode", "exact" if options else "trace")


@EVERY_MODE
def test_every_stretch_between_profiler_start_and_stop_is_in_one_report(gpu, options):
    def scenario():
        with gpuprof.profile(profile_from_start=False, **options) as p, gpuprof.range("all"):
            for grid in 1, 2, 3:
                cuda.launch("outside")
                time.sleep(0.2)
                with cuda.profiled(), gpuprof.range("pair"):
                    cuda.launch("inside", 1000 * grid)
                    cuda.Memory()
            cuda.launch("outside")
        return p.report

    report = gpu.run(scenario)
    assert c.grids(report) == [1000, 2000, 3000]
    assert c.accounting(report) == {"measured": 3}
    assert {launch.range for launch in report.launches} == {"all/pair"}
    assert report.ranges[1].calls == 3
    assert not [each for each in report.findings if each.severity == "error"]
    if "metrics" in options:
        assert all(launch.metrics["dram_read_bytes"] is not None for launch in report.launches)
    if options.get("mode") == "source" and not gpu.real:
        assert report.pc_sampling[0].samples > 0
    if report.wall_ns is not None:
        assert report.capture.duration_ns - report.wall_ns >= 0.4e9
        assert report.busy_ns + sum(row.duration_ns for row in report.idle) == report.wall_ns
        assert len(report.transfers) == 3


def test_profiler_calls_count_only_when_asked(gpu):
    def scenario():
        with gpuprof.profile() as p:
            with cuda.profiled():
                cuda.launch("inside")
            cuda.launch("outside")
        return p.report

    assert c.names(gpu.run(scenario)) == ["inside", "outside"]


@pytest.mark.stand_in
def test_tracing_is_off_outside_the_window(gpu):
    def scenario():
        states = []
        with gpuprof.profile(steps="1,3") as p:
            for _ in range(5):
                cuda.launch("k")
                states.append(cuda.sim_is_tracing())
                p.step()
        return states

    assert gpu.run(scenario) == [False, True, False, True, False]


@EVERY_MODE
def test_a_graph_from_before_the_window_keeps_its_ranges(gpu, options):
    def scenario():
        cuda.launch("a"), cuda.launch("b")
        with gpuprof.profile(steps=1, **options) as p:
            with cuda.Graph() as graph, gpuprof.range("layer"):
                cuda.launch("a", stream=graph.stream)
                cuda.launch("b", 2, stream=graph.stream)
            for _ in range(3):
                graph.launch()
                p.step()
        return p.report

    report = gpu.run(scenario)
    assert [(each.name, each.range) for each in report.launches] == [("a", "layer"), ("b", "layer")]
    assert not {"unwatched_graph", "graph_counters"} & set(c.causes(report))
    if options.get("mode") == "source" and not gpu.real:
        assert report.pc_sampling[0].samples > 0


@pytest.mark.counters
def test_a_window_may_open_and_close_while_a_graph_is_recorded(gpu):
    def scenario():
        cuda.launch("a")
        with gpuprof.profile(profile_from_start=False, metrics=c.ONE_PASS) as p:
            with cuda.Graph() as graph, cuda.profiled():
                cuda.launch("a", stream=graph.stream)
            graph.launch()
            with cuda.profiled():
                cuda.launch("b")
        return p.report

    assert c.names(gpu.run(scenario)) == ["b"]


@pytest.mark.parametrize("window", [{"steps": 1}, {"profile_from_start": "off"}])
def test_the_report_is_saved_when_the_window_closes(gpu, window):
    def scenario():
        p = gpuprof.Profiler(output="r.json", **window)
        p.start()
        p.step()
        with cuda.profiled():
            cuda.launch("inside")
        p.step()
        saved = gpuprof.load("r.json")
        cuda.launch("outside")
        return saved, p.snapshot(), p.stop(), gpuprof.load("r.json")

    assert [c.names(report) for report in gpu.run(scenario)] == [["inside"]] * 4


def test_windows_in_quick_succession_are_saved_soon_after_the_last(gpu):
    def scenario():
        with gpuprof.profile(output="r.json", profile_from_start=False):
            for _ in range(200):
                with cuda.profiled():
                    cuda.launch("k")
            deadline = time.monotonic() + 20
            while len(gpuprof.load("r.json").launches) < 200 and time.monotonic() < deadline:
                time.sleep(0.02)
            return len(gpuprof.load("r.json").launches)

    assert gpu.run(scenario) == 200


def test_after_its_window_a_capture_leaves_cupti_and_is_done(gpu):
    def scenario():
        with gpuprof.profile(steps="1-2") as p:
            steps = 0
            while not p.done:
                cuda.launch("k")
                p.step()
                steps += 1
            return steps, c.cupti_slot_is_free()

    assert gpu.run(scenario) == (3, True)


@EVERY_MODE
def test_delay_and_duration_go_by_the_clock(gpu, options):
    def scenario():
        cuda.launch("early")
        with gpuprof.profile(delay="300ms", duration=0.6, **options) as p, gpuprof.range("main"):
            cuda.launch("early")
            time.sleep(0.3)
            with c.repeating(lambda: cuda.launch("timely"), pause_s=0.01):
                while not p.done:
                    with gpuprof.range("wait"):
                        time.sleep(0.01)
            cuda.launch("late")
        return p.report

    report = gpu.run(scenario)
    assert set(c.names(report)) == {"timely"}
    assert report.capture.duration_ns >= 0.6e9
    assert report.launches[-1].range.startswith("main")
    assert report.accounting.lost == 0


def test_graphs_that_are_launched_across_the_edges_of_a_window_are_no_loss(gpu):
    def scenario():
        cuda.launch("node")
        with cuda.Graph() as graph:
            for _ in range(20):
                cuda.launch("node", stream=graph.stream)
        with c.repeating(graph.launch, pause_s=0):
            return [c.capture(lambda: time.sleep(0.02)) for _ in range(10)]

    for report in gpu.run(scenario, sim={"launch_us": 100}):
        assert {finding.severity for finding in report.findings} == {"info"}
        assert report.accounting.measured % 20 == 0


@pytest.mark.stand_in
def test_work_from_before_a_timed_window_is_not_taken_for_idle_time(gpu):
    def scenario():
        cuda.launch("warm")
        with gpuprof.profile(delay=0.1, duration=0.6) as p:
            cuda.launch("unseen", 50_000_000)  # half a second
            cuda.synchronize()
            cuda.launch("seen", 30_000_000)
            while not p.done:
                time.sleep(0.01)
        return p.report

    report = gpu.run(scenario)
    assert c.names(report) == ["seen"]
    assert report.wall_ns < report.capture.duration_ns - 0.2e9


def test_a_named_range_ends_steps_in_place_of_all_else(gpu):
    def scenario():
        with gpuprof.profile(steps="2-3", step_range="batch *") as p:
            for step in range(6):
                with gpuprof.range(f"batch {step}"), gpuprof.range("inner"):
                    cuda.launch("k", step + 1)
                p.step()
        return p.report

    report = gpu.run(scenario)
    assert steps_in(report) == [2, 3]
    assert [launch.range for launch in report.launches] == ["batch 2/inner", "batch 3/inner"]


def training(optimizers, calls_step, options):
    sys.path.insert(0, LIKE_TORCH)
    with gpuprof.profile(**options) as p:
        import torch

        each = [torch.optim.Optimizer(f"update{n}") for n in range(optimizers)]
        for step in range(6):
            cuda.launch("forward", step + 1)
            for optimizer in each:
                optimizer.step(step + 1)
            if calls_step:
                cuda.launch("log", step + 1)
                gpuprof.step()
    return p.report


@pytest.mark.parametrize("optimizers", [1, 2])
def test_the_last_optimizer_ends_a_step(gpu, optimizers):
    report = gpu.run(training, optimizers, False, {"steps": "2-3"})
    assert steps_in(report) == [2] * (1 + optimizers) + [3] * (1 + optimizers)


@pytest.mark.parametrize("first", [1, 2])
def test_a_program_that_calls_step_is_not_stepped_by_its_optimizer(gpu, first):
    report = gpu.run(training, 1, True, {"steps": f"{first}-2"})
    assert steps_in(report) == [step for step in range(first, 3) for _ in range(3)]


@pytest.mark.parametrize(
    ("steps", "wanted"), [("0", [0, 0]), ("0-1", [1] * 5), ("0,2", [2] * 5), ("0-9", None)]
)
def test_step_0_of_such_a_program_is_whole_or_said_not_to_be(gpu, steps, wanted):
    def scenario():
        sys.path.insert(0, LIKE_TORCH)
        with gpuprof.profile(steps=steps) as p:
            import torch

            optimizer = torch.optim.Optimizer("update")
            for step in range(10):
                for _ in range(2):
                    cuda.launch("forward", step + 1)
                    optimizer.step(step + 1)
                cuda.launch("log", step + 1)
                gpuprof.step()
        return p.report

    report = gpu.run(scenario)
    assert steps_in(report) == (wanted or sorted([*range(10)] * 5))
    assert ("Step 0 is missing" in str(report)) == bool(wanted)


@pytest.mark.counters
def test_passes_are_spread_over_the_steps_of_the_window(gpu):
    def scenario():
        with gpuprof.profile(steps="3-40", replay="steps", metrics=c.MANY_PASSES) as p:
            steps = 0
            while not p.done:
                cuda.launch("warming" if steps < 3 else "k", 4)
                gpuprof.step()
                steps += 1
        return p.report, steps

    report, steps = gpu.run(scenario)
    assert c.names(report) == ["k"]
    assert steps == 3 + report.capture.passes
    c.check_counts(gpu, report.launches)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "evidence"),
    [
        ({"steps": "10-12"}, "4 steps ended"),
        ({"steps": 1, "step_range": "step/"}, 'matches step_range="step/"'),
        ({"profile_from_start": False}, "did not call cudaProfilerStart"),
        ({"delay": "1h"}, "The delay is 3600 s"),
    ],
)
def test_a_window_that_never_opens_says_why(gpu, options, evidence):
    report = gpu.run(stepping, 4, options)
    assert (c.causes(report), report.launches) == (["window"], [])
    assert report.findings[0].severity == "error"
    assert evidence in report.findings[0].evidence


def test_a_window_that_is_cut_short_says_so(gpu):
    report = gpu.run(stepping, 4, {"steps": "2-9"})
    assert steps_in(report) == [2, 3]
    assert window_finding(report).severity == "warning"
    assert "in step 4, before step 9" in window_finding(report).message


def test_a_snapshot_before_the_window_is_empty_and_no_error(gpu):
    def scenario():
        with gpuprof.profile(steps=1) as p:
            early = p.snapshot()
            p.step()
            cuda.launch("k")
            p.step()
        return early, p.report

    early, report = gpu.run(scenario)
    assert (window_finding(early).severity, c.names(report)) == ("info", ["k"])


@pytest.mark.counters
def test_a_window_that_cannot_open_fails_the_stop_and_not_the_step(gpu):
    def scenario():
        cuda.launch("k")
        p = gpuprof.Profiler(steps=1, metrics=c.ONE_PASS, strict=True)
        p.start()
        p.step()
        cuda.launch("k")
        return c.error_of(p.stop).cause, p.report

    cause, report = gpu.run(scenario, sim={"counters_error": 26})
    assert [cause] == c.causes(report) == ["counters_busy"]


def test_a_stop_may_race_the_programs_profiler_calls(gpu):
    def scenario():
        def toggle():
            with cuda.profiled():
                cuda.launch("k")

        with c.repeating(toggle, pause_s=0, threads=2):
            profiler = gpuprof.Profiler(profile_from_start=False, duration=0.004)
            counts = []
            for _ in range(30):
                with profiler:
                    time.sleep(0.003)
                counts.append(profiler.report.accounting)
        return counts

    counts = gpu.run(scenario)
    assert sum(each.measured for each in counts) > 0
    assert sum(each.lost for each in counts) == 0


@pytest.mark.parametrize(
    "options",
    [
        {"steps": "12-10"},
        {"steps": "10:12"},
        {"steps": "-3"},
        {"steps": "99999999999999999999999"},
        {"delay": "soon"},
        {"delay": "s"},
        {"duration": 0},
        {"duration": "nan"},
        {"step_range": "regex:("},
    ],
)
def test_a_bad_window_is_refused(options):
    with pytest.raises(gpuprof.Error, match=r"but got|not valid"):
        gpuprof.Profiler(**options)


def test_measure_has_no_window():
    with pytest.raises(gpuprof.Error, match="steps is for a window"):
        gpuprof.Profiler(steps=1).measure(bool)
