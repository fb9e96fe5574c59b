"""replay="steps": one pass in each of the program's own iterations."""

import contextlib

import captures as c
import cuda_driver as cuda
import pytest
import variants

import gpuprof

pytestmark = pytest.mark.counters


def stepping(names_by_step, options):
    """The last list of names serves every later step. Gives the report and the steps taken."""
    counter = cuda.Memory()
    steps = launches = 0
    with gpuprof.profile(**{"metrics": c.MANY_PASSES, "replay": "steps", **options}) as p:
        while not p.done:
            assert steps < 100
            names = names_by_step[min(steps, len(names_by_step) - 1)]
            with gpuprof.range("step"):
                c.launch_each(names, memory=counter)
            launches += len(names)
            steps += 1
            p.step()
    assert counter.read() == launches
    return p.report, steps


@variants.BOTH_CUPTIS
@pytest.mark.parametrize(("options", "grids"), [({}, [1, 2, 3, 4]), ({"kernels": "b"}, [2, 4])])
def test_the_report_is_one_step_with_the_values_of_all_passes(gpu, sim, options, grids):
    report, steps = gpu.run(stepping, ["abab"], options, sim=sim)
    assert steps == report.capture.passes > 1
    assert c.grids(report) == grids
    assert c.accounting(report)["measured"] == len(grids)
    assert (report.ranges[0].calls, report.capture.cache) == (1, "warm")
    assert None not in [value for row in report.launches for value in row.metrics.values()]
    c.check_counts(gpu, report.launches)


@variants.BOTH_CUPTIS
def test_a_launch_that_differs_between_steps_has_no_value(gpu, sim):
    report, _ = gpu.run(stepping, ["abc", "axc", "abc"], {}, sim=sim)
    rows = {row.name: row for row in report.launches}
    assert rows["b"].details["instructions"].reason == "steps_differ"
    assert rows["b"].metrics["instructions"] is None
    assert "steps_differ" in c.causes(report)
    assert report.total_details["instructions"].incomplete
    assert c.accounting(report) == {"measured": 2, "lost": 2}
    c.check_counts(gpu, [rows["a"], rows["c"]])


def test_ranges_may_be_numbered_by_step_but_not_renamed(gpu):
    def scenario():
        with gpuprof.profile(metrics=c.MANY_PASSES, replay="steps") as p:
            step = 8
            while not p.done:
                with gpuprof.range(f"batch {step}"):
                    for layer in range(2):
                        with gpuprof.range(f"layer {layer}, seq = {2 * step + layer}"):
                            cuda.launch("a", 4)
                    with gpuprof.range("first" if step == 8 else "later"):
                        cuda.launch("b", 5)
                step += 1
                p.step()
        return p.report

    report = gpu.run(scenario)
    counted = [row for row in report.launches if row.metrics["instructions"] is not None]
    assert [row.range for row in counted] == [f"batch 8/layer {n}, seq = {16 + n}" for n in (0, 1)]
    c.check_counts(gpu, counted)


@pytest.mark.stand_in
def test_an_extra_launch_never_shifts_values_to_its_neighbours(gpu):
    def scenario():
        with gpuprof.profile(metrics=c.MANY_PASSES, replay="steps") as p:
            for step in range(100):
                if step == 1:
                    cuda.launch("extra", 77)
                c.launch_each("ab")
                p.step()
                if p.done:
                    return p.stop()
        raise AssertionError("never done")

    report = gpu.run(scenario)
    for row in report.launches:
        work = cuda.sim_work(row.name, row.grid[0])
        assert row.metrics["instructions"] in (None, 3 * work)
        assert row.metrics["dram_read_bytes"] in (None, 8 * work)
    assert "steps_differ" in c.causes(report)


def test_stopping_early_gives_no_half_read_values_and_the_next_capture_is_whole(gpu):
    def scenario():
        profiler = gpuprof.Profiler(metrics=c.MANY_PASSES, replay="steps")
        reports = []
        for limit in 2, 100:
            with profiler:
                for _ in range(limit):
                    c.launch_each("ab")
                    profiler.step()
                    if profiler.done:
                        break
            reports.append(profiler.report)
        return reports

    early, whole = gpu.run(scenario)
    assert early.totals[c.MANY_PASSES[-1]] is None
    assert early.findings
    assert c.accounting(whole) == {"measured": 2}
    c.check_counts(gpu, whole.launches)


@pytest.mark.parametrize(
    ("options", "sim", "cause"),
    [({"kernels": "z"}, {}, "kernel_filter"), ({}, {"counters_error": 35}, "permission_denied")],
)
def test_the_loop_ends_when_steps_can_add_nothing(gpu, options, sim, cause):
    report, steps = gpu.run(stepping, ["ab"], options, sim=sim)
    assert (steps, c.causes(report)[0]) == (1, cause)


@pytest.mark.parametrize("options", [{"metrics": c.ONE_PASS}, {"metrics": None}], ids=str)
def test_the_same_loop_takes_one_step_where_one_is_enough(gpu, options):
    report, steps = gpu.run(stepping, ["ab"], options)
    assert (steps, c.accounting(report)) == (1, {"measured": 2})


def test_a_launch_that_fails_in_every_step_counts_once(gpu):
    def scenario():
        with gpuprof.profile(metrics=c.MANY_PASSES, replay="steps") as p:
            while not p.done:
                with contextlib.suppress(cuda.Error):
                    cuda.launch("too_wide", block=4096)
                cuda.launch("a")
                p.step()
        return p.report

    report = gpu.run(scenario)
    assert c.accounting(report) == {"failed": 1, "measured": 1}
    c.check_counts(gpu, report.launches)


def test_launches_whose_context_ends_between_passes_are_lost_once(gpu):
    def scenario():
        with gpuprof.profile(metrics=c.MANY_PASSES, replay="steps") as p:
            with cuda.context():
                c.launch_each("ab")
                p.step()
            while not p.done:
                c.launch_each("ab")
                p.step()
        return p.report

    assert c.accounting(gpu.run(scenario)) == {"lost": 2}


def test_a_device_that_needs_one_pass_reports_one_step_beside_one_that_needs_more(gpu):
    def scenario():
        with gpuprof.profile(metrics=c.ONE_PASS_BUT_ON_TURING, replay="steps") as p:
            while not p.done:
                c.launch_on(0, "a")
                c.launch_on(1, "b")
                p.step()
        return p.report

    report = gpu.run(scenario, sim={"devices": "H100,T4"})
    assert (report.capture.passes, c.names(report)) == (2, ["a", "b"])
    c.check_counts(gpu, report.launches)


@pytest.mark.parametrize("action", ["step", "stop", "close"])
@pytest.mark.parametrize("last", [False, True], ids=["first pass", "last pass"])
def test_a_stream_capture_survives_the_end_of_a_step(gpu, action, last):
    def scenario(action, last):
        cuda.function("a")
        passes = gpuprof.plan(c.MANY_PASSES).passes
        p = gpuprof.Profiler(metrics=c.MANY_PASSES, replay="steps")
        p.start()
        for _ in range(passes - 1 if last else 0):
            cuda.launch("a")
            p.step()
        cuda.launch("a")
        with cuda.Graph() as graph:
            cuda.launch("node", stream=graph.stream)
            getattr(p, action)()
        if action == "close":
            p = gpuprof.Profiler(metrics=c.MANY_PASSES, replay="steps")
        if action != "step":
            p.start()
        while not p.done:
            cuda.launch("a")
            p.step()
        return p.stop()

    report = gpu.run(scenario, action, last)
    assert c.accounting(report) == {"measured": 1}
    c.check_counts(gpu, report.launches)


@pytest.mark.parametrize("before", ["", "a"], ids=["first of all", "after another"])
def test_a_launch_lost_to_a_stream_capture_is_lost_once_and_shifts_nothing(gpu, before):
    def scenario(before):
        cuda.function("b")
        side = cuda.stream()
        with gpuprof.profile(metrics=c.MANY_PASSES, replay="steps") as p:
            capturing = cuda.Graph()
            while not p.done:
                c.launch_each(before)
                with capturing:
                    cuda.launch("b", stream=side)
                capturing = contextlib.nullcontext()
                cuda.launch("b", stream=side)
                p.step()
        return p.report

    report = gpu.run(scenario, before)
    assert c.accounting(report) == {"measured": len(before) + 1, "lost": 1}
    assert c.causes(report) == ["graph_counters"]
    assert report.launches[-2].details["instructions"].reason == "replay_unsafe"
    c.check_counts(gpu, report.launches[-1:])


def test_a_loop_whose_whole_first_step_is_lost_counts_the_next(gpu):
    def scenario():
        cuda.function("a")
        side = cuda.stream()
        with gpuprof.profile(metrics=c.MANY_PASSES, replay="steps") as p:
            for step in range(30):
                with contextlib.nullcontext() if step else cuda.Graph():
                    cuda.launch("a", stream=side)
                p.step()
        return p.report

    report = gpu.run(scenario)
    assert c.accounting(report) == {"measured": 1, "lost": 1}
    assert c.causes(report) == ["graph_counters"]
