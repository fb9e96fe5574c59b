"""Metrics as Nsight Compute spells them: without a suffix, with a prefix, and launch__*."""

import captures as c
import cuda_driver as cuda
import pytest
import variants

import gpuprof

# For a grid of 3 x 4 x 55, blocks of 5 x 7 x 2, 40,000 bytes, and the stand-in's 32 registers.
OF_THE_LAUNCH = {
    "launch__grid_size": 660,
    "launch__grid_dim_z": 55,
    "launch__block_size": 70,
    "launch__block_dim_y": 7,
    "launch__cluster_size": 0,
    "launch__thread_count": 660 * 70,
    "launch__registers_per_thread": 32,
    "launch__registers_per_thread_allocated": 32 * 96 / 70,
    "launch__shared_mem_per_block_static": 0,
    "launch__shared_mem_per_block_dynamic": 40_000,
    "launch__shared_mem_per_block": 41_024,
    "launch__shared_mem_per_block_allocated": 41_088,
    "launch__occupancy_limit_blocks": 32,
    "launch__occupancy_limit_warps": 21,
    "launch__occupancy_limit_registers": 21,
    "launch__occupancy_limit_shared_mem": 5,
    "launch__waves_per_multiprocessor": 1,
    "launch__sm_count": 132,
    "sm__maximum_warps_avg_per_active_cycle": 15,
    "smsp__maximum_warps_avg_per_active_cycle": 3.75,
    "sm__maximum_warps_per_active_cycle_pct": 100 * 15 / 64,
    "device__attribute_max_warps_per_multiprocessor": 64,
}


def names(report):
    return [metric.name for metric in report.metrics][1:]


@pytest.mark.stand_in
@pytest.mark.parametrize("mode", [variants.TRACE, variants.EXACT, variants.SAMPLED])
def test_launch_metrics_have_values_in_every_mode(gpu, mode):
    def scenario():
        def work():
            cuda.launch("k", (3, 4, 55), (5, 7, 2), shared=40_000)

        counters = mode.get("metrics", [])
        asked = [*OF_THE_LAUNCH, "launch__stream_id", "launch__barrier_count"]
        asked += [counters] if isinstance(counters, str) else counters
        return c.capture(work, **{**mode, "metrics": asked})

    report = gpu.run(scenario)
    (launch,) = report.launches
    assert report.capture.mode == mode.get("mode", "exact" if mode else "trace")
    for row in launch, report.kernels[0]:
        assert {name: row.metrics[name] for name in OF_THE_LAUNCH} == pytest.approx(OF_THE_LAUNCH)
        assert row.metrics["launch__stream_id"] == launch.stream
        assert row.metrics["launch__barrier_count"] is None
    assert launch.details["launch__barrier_count"].reason == "unsupported"


@pytest.mark.counters
def test_a_counted_launch_has_the_clusters_of_its_call(gpu):
    def scenario():
        def work():
            cuda.launch_in_clusters("k", (8, 2), (4, 2))
            cuda.launch("k", 8)

        return c.capture(work, metrics="instructions,launch__cluster_size,launch__cluster_dim_x")

    values = [launch.metrics for launch in gpu.run(scenario).launches]
    assert [(v["launch__cluster_size"], v["launch__cluster_dim_x"]) for v in values] == [
        (8, 4),
        (0, 0),
    ]


@pytest.mark.counters
def test_the_nodes_of_a_counted_graph_have_launch_metrics(gpu):
    def scenario():
        def work():
            with cuda.Graph() as graph:
                cuda.launch("k", 2, shared=96, stream=graph.stream)
            graph.launch()

        return c.capture(work, metrics="instructions,regex:^launch__(grid_size|.*dynamic)")

    (launch,) = gpu.run(scenario).launches
    assert launch.metrics["launch__grid_size"] == 2
    assert launch.metrics["launch__shared_mem_per_block_dynamic"] == 96


@pytest.mark.counters
@pytest.mark.stand_in
def test_a_report_has_what_an_item_stands_for_on_its_own_chip(gpu, tmp_path):
    items = (
        "sm__inst_executed",
        r"regex:^dram__bytes(_op)?_read\.sum$",
        "group:memory__dram_table",
        "breakdown:sm__throughput.avg.pct_of_peak_sustained_elapsed",
    )

    def scenario():
        def work():
            with gpuprof.range("step"):
                c.launch_each("ab")

        # CUDA is not initialised when the first of these starts.
        reports = [c.capture(work, metrics=[item, "launch__grid_size"]) for item in items[::-1]]
        return reports[::-1], [gpuprof.describe_metric(item) for item in items]

    for report, described in zip(*gpu.run(scenario)):
        members = described.description.split(", ") if described.kind == "set" else [described.name]
        report.save(tmp_path / "saved.json")
        for each in report, gpuprof.load(tmp_path / "saved.json"):
            assert names(each) == [*members, "launch__grid_size"]
            assert [launch.metrics["launch__grid_size"] for launch in each.launches] == [1, 2]
            assert None not in each.ranges[0].metrics.values()


@pytest.mark.counters
def test_samples_take_what_fits_of_an_expression(gpu):
    def scenario():
        return c.capture(
            lambda: cuda.launch("k", 100_000), mode="sampled", metrics=r"regex:^dram__bytes.sum$"
        )

    report = gpu.run(scenario)
    assert report.capture.mode == "sampled" and names(report) == ["dram__bytes.sum"]
