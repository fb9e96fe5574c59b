"""Exact counters: each value belongs to its launch, and the program does not notice."""

import warnings

import captures as c
import cuda_driver as cuda
import pytest
import variants

import gpuprof

pytestmark = pytest.mark.counters


def counted(names, options):
    counter = cuda.Memory()
    report = c.capture(lambda: c.launch_each(names, memory=counter), **options)
    assert counter.read() == len(names)
    return report


@variants.BOTH_CUPTIS
def test_one_pass_gives_each_of_many_launches_its_values(gpu, sim):
    report = gpu.run(counted, "abc" * 250, {"metrics": c.ONE_PASS}, sim=sim)
    assert c.accounting(report) == {"measured": 750}
    assert (report.capture.mode, report.capture.passes, report.capture.cache) == (
        "exact",
        1,
        "warm",
    )
    c.check_counts(gpu, report.launches)
    for kernel in report.kernels:
        own = [row.metrics["instructions"] for row in report.launches if row.name == kernel.name]
        assert kernel.metrics["instructions"] == sum(own)

    details = report.launches[0].details
    assert details["instructions"].quality == "exact"
    is_pushed = report.capture.cupti_version.startswith("12")
    assert details["duration_ns"].quality == ("inflated" if is_pushed else "exact")


@variants.BOTH_CUPTIS
def test_kernel_replay_runs_each_kernel_once_for_the_program(gpu, sim):
    report = gpu.run(counted, "ab" * (5 if gpu.real else 100), {"metrics": c.MANY_PASSES}, sim=sim)
    assert report.capture.passes > 1
    assert report.capture.cache == "cold"
    assert {value.quality for row in report.launches for value in row.details.values()} == {"exact"}
    c.check_counts(gpu, report.launches)


@pytest.mark.stand_in
def test_a_ratio_rolls_up_as_a_weighted_mean(gpu):
    def scenario():
        with gpuprof.profile(mode="exact") as p:
            cuda.launch("k", 10)
            cuda.launch("k", 8070)
        return p.report

    report = gpu.run(scenario)
    short, long = cuda.sim_duration("k", 10), cuda.sim_duration("k", 8070)
    assert [row.metrics["dram_utilization"] for row in report.launches] == [20, 80]
    mean = (20 * short + 80 * long) / (short + long)
    assert report.kernels[0].metrics["dram_utilization"] == pytest.approx(mean)


@variants.BOTH_CUPTIS
def test_a_filter_keeps_values_with_their_launches_across_gaps(gpu, sim):
    names = ["yes", "no", "yes", *["no"] * 200, "yes", "yes", "no"]
    report = gpu.run(counted, names, {"metrics": c.ONE_PASS, "kernels": "yes"}, sim=sim)
    assert c.grids(report) == [1, 3, 204, 205]
    assert c.accounting(report) == {"measured": 4, "rejected_by_kernel": 202}
    c.check_counts(gpu, report.launches)


def test_contexts_of_one_device_take_turns(gpu):
    def scenario():
        with gpuprof.profile(metrics=c.ONE_PASS) as p:
            cuda.launch("primary", 10)
            with cuda.context():
                cuda.launch("created", 20)
            cuda.launch("primary", 30)
        return p.report

    report = gpu.run(scenario)
    assert c.accounting(report) == {"measured": 3}
    c.check_counts(gpu, report.launches)


@variants.BOTH_CUPTIS
def test_a_graph_gets_whole_values_between_counted_launches(gpu, sim):
    def scenario():
        with cuda.Graph() as graph:
            c.launch_each("ab", stream=graph.stream)
        with gpuprof.profile(metrics=c.ONE_PASS) as p:
            cuda.launch("before", 10)
            graph.launch()
            cuda.launch("after", 20)
        return p.report

    report = gpu.run(scenario, sim=sim)
    before, whole, after = report.launches
    c.check_counts(gpu, [before, after])
    assert (whole.name, whole.grid) == (f"CUDA graph {whole.graph}", (0, 0, 0))
    assert whole.details["duration_ns"].quality == "inflated"
    assert "graph_counters" in c.causes(report)
    if not gpu.real:
        assert whole.metrics["instructions"] == 3 * (cuda.sim_work("a", 1) + cuda.sim_work("b", 2))


def test_the_chip_is_not_blamed_for_a_graph_that_was_not_counted(gpu):
    def scenario():
        with cuda.Graph() as graph:
            c.launch_each("ab", stream=graph.stream)
        with gpuprof.profile(metrics="roofline") as p:
            graph.launch()
        return p.report

    report = gpu.run(scenario)
    assert "graph_counters" in c.causes(report)
    assert report.kernels[0].verdict.evidence.endswith("which was not measured.")


def test_a_rejected_graph_does_not_ruin_the_counters(gpu):
    def scenario():
        with cuda.Graph() as graph:
            cuda.launch("node", stream=graph.stream)
        with gpuprof.profile(metrics=c.ONE_PASS, nvtx_exclude="replay/") as p:
            cuda.launch("before", 10)
            with gpuprof.range("replay"):
                graph.launch()
            cuda.launch("after", 20)
        return p.report

    report = gpu.run(scenario)
    assert c.names(report) == ["before", "after"]
    c.check_counts(gpu, report.launches)


def test_a_collective_is_never_replayed(gpu):
    report = gpu.run(counted, ["a", "ncclDevKernel_AllReduce", "b"], {"metrics": c.MANY_PASSES})
    first, collective, last = report.launches
    c.check_counts(gpu, [first, last])
    assert collective.details["instructions"].reason == "replay_unsafe"
    assert collective.metrics["instructions"] is None
    assert "replay_unsafe" in c.causes(report)


def test_replay_never_refuses_several_passes(gpu):
    def scenario():
        cuda.init()
        options = {"metrics": c.MANY_PASSES, "replay": "never", "strict": True}
        return c.error_of(c.capture, lambda: cuda.launch("k"), **options)

    assert "pass" in str(gpu.run(scenario))


@pytest.mark.stand_in
def test_a_cold_cache_evicts_before_each_launch_unseen(gpu):
    def scenario():
        report = counted("abc", {"metrics": c.ONE_PASS, "cache": "cold"})
        return report, cuda.sim_runs("gpuprof_evict")

    report, evictions = gpu.run(scenario)
    assert (evictions, report.capture.cache) == (3, "cold")
    assert c.accounting(report) == {"measured": 3}
    c.check_counts(gpu, report.launches)


REFUSALS = [
    ({"counters_error": 35}, "permission_denied"),
    ({"counters_error": 26}, "counters_busy"),
    ({"cupti": "12.4"}, "cupti_mismatch"),
    ({"limits": "vgpu"}, "restricted_platform"),
]


@pytest.mark.parametrize(("sim", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_refused_counters_fall_back_to_tracing_or_are_an_error_when_strict(gpu, sim, cause):
    def scenario():
        def work():
            c.launch_each("ab")

        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            cold = c.capture(work, metrics=c.ONE_PASS)
            warm = c.capture(work, metrics=c.ONE_PASS)
        return cold, warm, len(warned), c.error_of(c.capture, work, metrics=c.ONE_PASS, strict=True)

    cold, warm, warning_count, error = gpu.run(scenario, sim=sim)
    for report in cold, warm:
        assert (report.capture.mode, c.causes(report)) == ("trace", [cause])
        assert [row.duration_ns for row in report.launches] == [1011, 1021]
        assert report.total_details["instructions"].reason == "no_counters"
        assert report.totals["instructions"] is None
    assert warning_count == 2
    assert (error.status, error.cause) == ("unavailable", cause)


def test_values_that_cupti_fails_to_decode_are_lost_and_never_zero(gpu):
    sim = {"fail": "cuptiRangeProfilerDecodeData=999"}
    report = gpu.run(counted, "ab", {"metrics": c.ONE_PASS}, sim=sim)
    assert c.accounting(report) == {"lost": 2}
    assert report.totals["instructions"] is None
    assert report.findings[0].severity == "error"


def test_a_refusal_on_a_second_device_is_explained_and_an_error_when_strict(gpu):
    def scenario():
        def work():
            c.launch_on(0, "a")
            c.launch_on(1, "b")
            cuda.init(0)

        options = {"metrics": c.ONE_PASS_BUT_ON_TURING, "replay": "never"}
        return c.capture(work, **options), c.error_of(c.capture, work, strict=True, **options)

    report, error = gpu.run(scenario, sim={"devices": "H100,T4"})
    assert (report.capture.mode, c.accounting(report)) == ("exact", {"measured": 1, "lost": 1})
    assert c.causes(report)[0] == error.cause == "replay_unsafe"


def test_a_launch_on_an_unknown_device_is_counted_as_lost(gpu):
    report = gpu.run(counted, "a", {"metrics": c.ONE_PASS}, sim={"fail": "cuCtxGetDevice=999"})
    assert c.accounting(report) == {"lost": 1}
