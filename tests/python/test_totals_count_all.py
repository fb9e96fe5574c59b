"""max_launches and keep choose rows. Totals, verdicts and hints are of all work, each once."""

import json
import time

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof

SLOW = 5_000_000  # blocks, which take 50 ms on the stand-in


def spans(report, folder):
    report.save(folder / "spans.json")
    events = json.loads((folder / "spans.json").read_text())["traceEvents"]
    return [event["name"] for event in events if event.get("cat") == "range"]


@pytest.mark.parametrize(("keep", "kept"), [("first", [1, 2, 3]), ("last", [18, 19, 20])])
def test_keep_chooses_launches_copies_and_range_calls(gpu, keep, kept):
    def scenario():
        memories = [cuda.Memory(size) for size in range(1, 21)]
        with gpuprof.profile(max_launches=3, keep=keep) as p:
            for grid, memory in enumerate(memories, 1):
                with gpuprof.range(str(grid)):
                    cuda.launch("k", grid)
                    memory.fill(0)
        return p.report

    report = gpu.run(scenario)
    assert c.grids(report) == [row.bytes for row in report.transfers] == kept
    assert [row.range for row in report.launches] == spans(report, gpu.folder) == [*map(str, kept)]
    assert report.kernels[0].launches == len(report.ranges) == 20
    assert [(row.kind, row.count, row.bytes) for row in report.transfer_totals] == [
        ("memset", 20, 210)
    ]
    assert "20 memset" in str(report)


def test_the_range_around_the_last_calls_keeps_its_span(gpu):
    def scenario():
        with gpuprof.profile(max_launches=2, keep="last") as p, gpuprof.range("outer"):
            for name in "abc":
                with gpuprof.range(name):
                    cuda.launch(name)
        return p.report

    assert spans(gpu.run(scenario), gpu.folder) == ["outer", "c"]


@pytest.mark.stand_in
@pytest.mark.parametrize(("keep", "name"), [("first", "early"), ("last", "node")])
def test_a_quiet_threads_launch_is_kept_by_when_it_was_issued(gpu, keep, name):
    def scenario():
        with cuda.Graph() as graph:
            for _ in range(1000):
                cuda.launch("node", stream=graph.stream)
        with gpuprof.profile(max_launches=1, keep=keep) as p:
            c.in_threads(lambda: cuda.launch("early"))
            for _ in range(60):
                graph.launch()
        return p.report

    assert c.names(gpu.run(scenario)) == [name]


@pytest.mark.counters
@pytest.mark.stand_in
def test_verdicts_and_hints_do_not_depend_on_the_rows(gpu):
    def scenario():
        def work():
            cuda.launch("first", 8000)
            time.sleep(0.02)
            cuda.launch("x" * 5000, 4)

        return [
            c.capture(work, max_launches=limit, metrics=metrics)
            for metrics in ("overview", None)
            for limit in (1000, 0)
        ]

    counted, counted_without_rows, traced, traced_without_rows = gpu.run(scenario)
    assert [row.verdict.bound for row in counted.kernels] == ["latency", "small_grid"]
    assert counted.kernels == counted_without_rows.kernels
    for report in (traced, traced_without_rows):
        assert [hint.kind for hint in report.hints] == ["idle_gaps", "small_grid"]


@pytest.mark.parametrize("host_work_s", [0, 0.3])
def test_evictions_are_not_idle_time_and_host_work_still_is(gpu, host_work_s):
    def scenario():
        cuda.function("k")
        with gpuprof.profile(cache="cold") as p:
            for turn in range(40):
                cuda.launch("k", 300_000)
                if turn == 20 and host_work_s:
                    time.sleep(host_work_s)
        return p.report

    report = gpu.run(scenario)
    idle_ns = {row.kind: row.duration_ns for row in reversed(report.idle)}
    assert idle_ns.get("dependency", 0) < idle_ns["profiler"] / 2

    idle_s = [hint.recoverable_ns / 1e9 for hint in report.hints if hint.kind == "idle_gaps"]
    assert len(idle_s) == bool(host_work_s)
    assert all(each > host_work_s / 2 for each in idle_s)


@pytest.mark.counters
@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("big_blocks", "graph_launches"),
    [(SLOW, 80), (60 * SLOW, 200)],
    ids=["ends soon", "outlasts the backlog"],
)
def test_samples_are_shared_once_with_a_record_that_comes_late(gpu, big_blocks, graph_launches):
    def scenario():
        cuda.function("big")
        side = cuda.stream()
        with cuda.Graph() as graph:
            for _ in range(1000):
                cuda.launch("small", 400, stream=graph.stream)
        with gpuprof.profile(
            mode="sampled", metrics="dram_read_bytes", sample_interval="500us", max_launches=0
        ) as p:
            cuda.launch("small", 400, stream=graph.stream)
            c.in_threads(lambda: (cuda.init(), cuda.launch("big", big_blocks, 4, stream=side)))
            for _ in range(graph_launches):
                graph.launch()
                cuda.call("cuStreamSynchronize", graph.stream)
        work = cuda.sim_work("big", big_blocks, 4)
        return p.report, 8 * (work + (1000 * graph_launches + 1) * cuda.sim_work("small", 400))

    report, truth = gpu.run(scenario)
    assert report.totals["dram_read_bytes"] == pytest.approx(truth, rel=0.02)


@pytest.mark.stand_in
def test_a_quiet_threads_copy_is_found_behind_any_number_of_others(gpu):
    def scenario():
        small, large = cuda.Memory(1), cuda.Memory(1000)

        def copy_once():
            cuda.init()
            with gpuprof.range("quiet"):
                large.fill(0)

        with gpuprof.profile(max_launches=1) as p:
            c.in_threads(copy_once)
            for _ in range(140_000):
                small.fill(0)
            cuda.launch("k")
        return p.report

    report = gpu.run(scenario)
    assert [(row.range, row.bytes) for row in report.transfers] == [("quiet", 1000)]
    assert (report.transfer_totals[0].count, report.findings) == (140_001, [])


@pytest.mark.counters
def test_exact_mode_says_that_it_leaves_copies_out(gpu):
    def scenario():
        memory = cuda.Memory()

        def work():
            memory.fill(0)
            with gpuprof.range("inner"):
                cuda.launch("k")
            memory.write(1)

        return [
            c.capture(work, metrics="instructions", nvtx_include=each) for each in (None, "inner/")
        ]

    report, filtered = gpu.run(scenario)
    assert [(each.cause, each.severity) for each in report.findings] == [("unseen_work", "info")]
    assert "leaves out 2 copies or memsets" in str(report)
    assert filtered.findings == []


@pytest.mark.stand_in
def test_a_graph_whose_kernels_are_all_left_out_is_not_waited_for(gpu):
    def scenario():
        cuda.function("resident")
        with gpuprof.profile(exclude_kernels="resident") as p:
            with cuda.Graph() as graph:
                cuda.launch("resident", 400 * SLOW, stream=graph.stream)
            graph.launch()
            cuda.launch("tick", stream=cuda.stream())
        return p.report, cuda.is_busy(graph.stream)

    report, is_still_running = gpu.run(scenario, timeout=15)
    assert is_still_running
    assert (c.accounting(report), report.findings) == ({"measured": 1, "rejected_by_kernel": 1}, [])


def test_idle_time_after_the_program_has_waited_shows_with_a_cold_cache(gpu):
    def scenario():
        cuda.function("k")
        with gpuprof.profile(cache="cold") as p:
            for _ in range(20):
                cuda.launch("k", SLOW // 5)
            cuda.synchronize()
            time.sleep(0.08)
            cuda.launch("k")
        return p.report

    (idle,) = [hint for hint in gpu.run(scenario).hints if hint.kind == "idle_gaps"]
    assert idle.recoverable_ns > 75e6
