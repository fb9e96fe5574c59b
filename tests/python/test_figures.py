"""Figures that counters alone would get wrong: in graphs, green contexts and short kernels."""

import cuda_driver as cuda
import pytest

import gpuprof

pytestmark = [pytest.mark.counters, pytest.mark.stand_in]

HIT_RATE = "lts__t_sector_hit_rate.pct"


def grid_at(percent, waves_of_80=25):
    """The stand-in's percentages are 10 plus the blocks modulo 80."""
    return 80 * waves_of_80 + percent - 10


def test_a_whole_graph_lacks_what_needs_patched_code(gpu):
    def scenario():
        with cuda.Graph() as graph:
            cuda.launch("inside", 4, stream=graph.stream)

        def work():
            graph.launch()
            cuda.launch("outside", 4)

        return gpuprof.measure(work, metrics="roofline", repeat=1)

    report = gpu.run(scenario)
    graph, outside = sorted(report.kernels, key=lambda kernel: kernel.name)
    for metric in "flops", "flops_per_second", "arithmetic_intensity":
        assert (graph.metrics[metric], graph.details[metric].reason) == (None, "unsupported")
        assert report.total_details[metric].incomplete
    assert report.totals["flops"] == outside.metrics["flops"] > 0
    assert graph.metrics["tensor_flops"] == 5 * cuda.sim_work("inside", 4)
    [finding] = [each for each in report.findings if "flops" in each.message]
    assert (finding.cause, finding.severity) == ("graph_counters", "warning")
    assert "lack flops, arithmetic_intensity, flops_per_second." in finding.message


def test_a_hit_rate_over_100_is_in_doubt_and_so_are_its_totals(gpu):
    def scenario():
        with gpuprof.profile(metrics=HIT_RATE) as p:
            cuda.launch("sound", grid_at(20))
            with gpuprof.range("mixed"):
                for percent in [70] * 9 + [89]:
                    cuda.launch("mixed", grid_at(percent))
        return p.report

    report = gpu.run(scenario, sim={"extra_hits": 30})
    values = [launch.details[HIT_RATE] for launch in report.launches]
    assert [value.value for value in values] == [50, *[100] * 9, 119]
    assert [value.reason for value in values] == [*[None] * 10, "out_of_range"]

    # One launch in ten casts no doubt on a total by itself, but it takes this one past 100.
    mixed, sound = report.kernels
    for total in mixed, report.ranges[0], report.group("range")[0]:
        assert total.details[HIT_RATE].reason == "out_of_range"
    assert sound.details[HIT_RATE].reason is report.total_details[HIT_RATE].reason is None
    assert "outside 0 to 100%" in str(report)


@pytest.mark.parametrize("mode", ["exact", "sampled"])
def test_a_green_context_is_judged_against_its_own_sms(gpu, mode):
    def scenario():
        green = cuda.sim_green_stream(16)
        with gpuprof.profile(metrics="overview,waves", mode=mode) as p:
            cuda.launch("green", grid_at(85, 2500), stream=green)
            cuda.synchronize()
            cuda.launch("whole", grid_at(85, 2500))
        return p.report

    kernels = {kernel.name: kernel for kernel in gpu.run(scenario).kernels}
    green, whole = kernels["green"], kernels["whole"]
    assert green.metrics["arithmetic_utilization"] == pytest.approx(85, abs=5)
    assert green.metrics["waves"] == pytest.approx(whole.metrics["waves"] * 132 / 16)
    assert green.verdict.bound in ("l1", "tensor", "arithmetic")
    assert green.verdict.recoverable_ns < 0.15 * green.duration_ns
    assert "16 SMs of its green context" in green.verdict.evidence
    assert "green" not in whole.verdict.evidence


def test_a_grid_that_fills_its_green_context_is_not_small(gpu):
    def scenario():
        green = cuda.sim_green_stream(16)
        long_name = "k" * 6000  # the stand-in's way to a long launch of few blocks
        with gpuprof.profile(metrics="overview") as p:
            for name, grid, stream in ("full", 16, green), ("half", 8, green), ("whole", 16, None):
                with gpuprof.range(name):
                    cuda.launch(long_name, grid, stream=stream)
        return p.report

    verdicts = {group.key: group.verdict for group in gpu.run(scenario).group("range")}
    assert verdicts["full"].bound == "latency"
    assert verdicts["half"].bound == verdicts["whole"].bound == "small_grid"
    assert "50% of the 16 SMs of its green context" in verdicts["half"].evidence


def test_groups_of_a_loaded_report_leave_out_the_time_of_counting(gpu, tmp_path):
    def scenario():
        with gpuprof.profile(metrics="overview") as p:
            for name, grid in ("short", grid_at(20, 5)), ("busy", grid_at(55, 7)):
                with gpuprof.range(name):
                    cuda.launch("work", grid)
        return p.report

    gpu.run(scenario).save(tmp_path / "report.json")
    groups = {group.key: group for group in gpuprof.load(tmp_path / "report.json").group("range")}
    short, busy = groups["short"], groups["busy"]
    assert (short.duration_ns, short.verdict.bound) == (5104, "too_short")
    assert busy.metrics["dram_utilization"] == pytest.approx(55)
    assert busy.verdict.roof_percent == pytest.approx(55 * 7054 / 6054)


@pytest.mark.parametrize(
    ("device", "metrics", "is_seen"),
    [("H100", "overview", True), ("A100", "overview", False), ("A100", "overview,memory", True)],
)
def test_a_pipe_that_may_be_full_is_seen_or_named(gpu, device, metrics, is_seen):
    def scenario():
        def work():
            for name in "first", "second":
                with gpuprof.range(name):
                    cuda.launch("work", grid_at(50))

        return gpuprof.measure(work, metrics=metrics, repeat=1)

    report = gpu.run(scenario, sim={"devices": device})
    for verdict in report.kernels[0].verdict, report.group("range")[0].verdict:
        assert verdict.bound == ("latency" if is_seen else "unknown")
        assert (verdict.recoverable_ns is not None) == is_seen
        assert ("the FMA pipe. Add pipe_utilization" in verdict.evidence) != is_seen


def test_one_pass_finds_a_t4_bound_by_its_memory(gpu):
    def scenario():
        with gpuprof.profile(metrics="overview") as p:
            cuda.launch("copy", grid_at(10), 256)
        return p.report

    report = gpu.run(scenario, sim={"devices": "T4"})
    [kernel] = report.kernels
    moved = 12 * cuda.sim_work("copy", grid_at(10), 256)
    assert kernel.metrics["dram_utilization"] == pytest.approx(moved / kernel.duration_ns / 3.2)
    assert (report.capture.passes, kernel.verdict.bound) == (1, "dram")


@pytest.mark.stand_in
@pytest.mark.counters
@pytest.mark.parametrize("cupti", ["13.0", "13.5"])
def test_a_suffix_is_in_the_unit_under_any_cupti(gpu, cupti):
    def scenario():
        suffixes = "", ".per_second", ".per_cycle_active", ".pct_of_peak_sustained_elapsed"
        return [gpuprof.describe_metric(f"dram__bytes_read.sum{each}").unit for each in suffixes]

    assert gpu.run(scenario, sim={"cupti": cupti}) == ["byte", "byte/s", "byte/cycle", "%"]
