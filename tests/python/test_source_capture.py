"""Whose samples source mode keeps: among twins, filters, graphs, threads and other captures."""

import threading
import time

import cubins
import cuda_driver as cuda
import pytest
from cubins import causes, line_of, samples

import gpuprof

pytestmark = pytest.mark.stand_in

FIRST, SECOND = line_of("first twin"), line_of("second twin")
STAYING = (1 << 20, 64)  # a grid that takes two thirds of a second


def load_twins():
    cubins.put_source()
    return cubins.load_twin(1, "first"), cubins.load_twin(2, "second")


def graph_of(*names):
    with cuda.Graph() as graph:
        for name in names:
            cuda.launch(name, stream=graph.stream)
    return graph


def test_twins_keep_their_own_lines(gpu):
    def scenario():
        first, _ = load_twins()
        with gpuprof.profile(mode="source") as p:
            for name in "first", "second", "second", "first", "second":
                cuda.launch(name)
            cuda.call("cuModuleUnload", first)
            cubins.load_twin(2, "first")
            cuda.launch("first")
        return p.report

    report = gpu.run(scenario)
    assert samples(report) == {FIRST: 400, SECOND: 800} and causes(report) == []
    assert len({line.instructions[0].cubin for line in report.kernels[0].source}) == 2


@pytest.mark.counters
@pytest.mark.parametrize("seen", ["watched", "earlier", "during", "never"])
def test_a_node_has_lines_if_its_cubin_was_seen(gpu, seen):
    def scenario(seen):
        cubins.put_source()
        if seen == "watched":
            gpuprof.watch_graphs()
        cubins.load_twin(1, "first")
        if seen == "earlier":
            with gpuprof.profile(mode="source"):
                cuda.launch("first")
        graph = graph_of("first", "first")
        graph.launch()
        with gpuprof.profile(mode="source") as p:
            graph.launch()
            if seen == "during":
                cuda.launch("first")
        return p.report

    report = gpu.run(scenario, seen)
    assert ("under watch_graphs" in report.annotate()) == (seen == "never")
    if seen == "never":
        assert samples(report) == {None: 400} and causes(report) == ["unseen_cubin"]
        assert report.kernels[0].source[0].instructions[0].offset == 0x60
    else:
        assert samples(report) == {FIRST: 600 if seen == "during" else 400}
        assert causes(report) == []


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_node_with_a_twin_gets_no_lines_rather_than_wrong_ones(gpu, is_seen):
    def scenario(is_seen):
        if is_seen:
            gpuprof.watch_graphs()
        load_twins()
        graph = graph_of("second")
        with gpuprof.profile(mode="source") as p:
            cuda.launch("first")
            graph.launch()
        return p.report

    report = gpu.run(scenario, is_seen)
    assert samples(report) == {None: 400} and causes(report) == ["unseen_cubin"]


def test_an_edited_kernel_keeps_its_lines_beside_a_graph(gpu):
    def scenario():
        cubins.put_source()
        first = cubins.load_twin(1, "first")
        with gpuprof.profile(mode="source"):
            cuda.launch("first")
        cuda.call("cuModuleUnload", first)
        cubins.load_twin(2, "first")
        graph = graph_of("other")
        with gpuprof.profile(mode="source") as p:
            cuda.launch("first")
            graph.launch()
        return p.report

    assert samples(gpu.run(scenario), "twin") == {SECOND: 200}


@pytest.mark.counters
def test_counts_say_how_many_launches_they_stand_for(gpu):
    def scenario():
        load_twins()
        for name in "first", "second":
            cuda.sim_instruction(name, cubins.offsets("twin", "FMUL")[0], inst_executed=32)
        with gpuprof.profile(source_counts=True) as p:
            cuda.launch("first")
            for grid in range(1, 11):
                cuda.launch("second", grid=grid)
        return p.report

    report = gpu.run(scenario)
    counts = {
        row.line: (row.counted_launches, row.instructions_executed)
        for row in report.kernels[0].source
    }
    assert counts == {FIRST: (1, 32), SECOND: (8, 256)}
    assert "The counts do not stand for 2 launches." in [each.message for each in report.findings]


def test_a_loader_that_soon_rests_is_waited_for(gpu):
    def scenario():
        gpuprof.watch_graphs()
        cuda.launch("k")
        memory, has_begun = cuda.Memory(), threading.Event()

        def load():
            cuda.init()
            for _ in range(60):
                memory.write(1)
                has_begun.set()
                time.sleep(0.005)

        threading.Thread(target=load).start()
        has_begun.wait()
        with gpuprof.profile(mode="source", max_wait="20s") as p:
            cuda.launch("k")
        return p.report

    assert samples(gpu.run(scenario)) == {None: 200}


@pytest.mark.parametrize(
    ("options", "launches"),
    [
        ({}, 12),
        ({"nvtx_include": "inner/"}, 2),
        ({"nvtx_exclude": "inner/"}, 10),
        ({"nvtx_include": "graph/"}, 4),
        ({"launch_skip": 1, "launch_count": 2}, 2),
        ({"launch_count": 5}, 4),
        ({"exclude_kernels": "other"}, 12),
    ],
)
def test_only_selected_launches_give_samples(gpu, options, launches):
    def scenario(options):
        cubins.put_source()
        with gpuprof.watch_graphs():
            cubins.load_twin(1, "first")
            graph = graph_of("first", "first")
        with gpuprof.profile(mode="source", **options) as p:
            for _ in range(2):
                for _ in range(3):
                    cuda.launch("first")
                with gpuprof.range("inner"):
                    cuda.launch("first")
                    cuda.launch("other")
                with gpuprof.range("graph"):
                    graph.launch()
        return p.report

    report = gpu.run(scenario, options)
    assert samples(report, "twin") == {FIRST: 200 * launches}
    assert report.pc_sampling[0].samples == 200 * report.accounting.measured


def test_a_limit_inside_a_graph_is_owned_up_to(gpu):
    def scenario():
        graph = graph_of("k", "k")
        with gpuprof.profile(mode="source", launch_count=1) as p:
            graph.launch()
        return p.report

    assert "graph_counters" in causes(gpu.run(scenario))


def test_snapshots_have_their_own_samples(gpu):
    def scenario():
        found = []
        with gpuprof.profile(mode="source") as p:
            for since_last in True, True, False, True:
                cuda.launch("k")
                found.append(samples(p.snapshot(since_last=since_last))[None])
        return [*found, samples(p.report)[None]]

    assert gpu.run(scenario) == [200, 200, 600, 200, 800]


def test_measure_and_a_cold_cache(gpu):
    def scenario():
        return gpuprof.measure(lambda: cuda.launch("k"), mode="source", cache="cold", repeat=3)

    report = gpu.run(scenario)
    assert samples(report) == {None: 200} and len(report.kernels) == 1


def test_lines_follow_their_kernels_when_medians_reorder_those(gpu):
    def scenario():
        def work():
            cuda.launch("k", memory=memory)
            cuda.launch("gather", grid=150)

        cubins.load_gather()
        memory = cuda.Memory()
        return gpuprof.measure(work, mode="source", warmup=0, repeat=3)

    report = gpu.run(scenario, sim={"drift": 100})
    assert [kernel.name for kernel in report.kernels] == ["gather", "k"]
    assert samples(report, "k") == {None: 200} and sum(samples(report, "gather").values()) == 1000
    assert report.kernels[0].source[0].instructions[0].blamed_samples == 800


@pytest.mark.counters
def test_any_order_of_modes_gives_data_and_spares_a_graph(gpu):
    def scenario():
        memory, found = cuda.Memory(), []
        with cuda.Graph() as graph:
            cuda.launch("node", stream=graph.stream, memory=memory)
        for number, mode in enumerate(
            ["source", "exact", "source", "sampled", "counts", "source", "counts"]
        ):
            options = {"source_counts": True} if mode == "counts" else {"mode": mode}
            cuda.launch(f"new{number}")
            with gpuprof.profile(**options) as p:
                for _ in range(2):
                    cuda.launch(f"new{number}")
                    graph.launch()
            graph.launch()
            found.append([bool(samples(p.report, each.name)) for each in p.report.kernels])
        return found, memory.read()

    yes, no = [True, True], [False, False]
    assert gpu.run(scenario) == ([yes, no, yes, no, yes, yes, yes], 21)


@pytest.mark.parametrize("take_over", [False, True])
def test_cupti_is_not_finalised_under_a_thread_that_has_launched_graphs(gpu, take_over):
    def scenario(take_over):
        def serve():
            cuda.init()
            graph.launch()
            has_launched.set()
            may_end.wait()

        has_launched, may_end = threading.Event(), threading.Event()
        with cuda.Graph() as graph:
            cuda.launch("node", grid=20_000, stream=graph.stream)
        with gpuprof.profile():
            threading.Thread(target=serve).start()
            has_launched.wait()
        with gpuprof.profile(mode="source", take_over=take_over) as p:
            graph.launch()
        may_end.set()
        return p.report

    report = gpu.run(scenario, take_over)
    assert bool(samples(report)) == take_over
    assert take_over or "take_over" in report.findings[0].fix


@pytest.mark.counters
@pytest.mark.parametrize("options", [{"nvtx_include": "a/"}, {"source_counts": True}])
def test_no_thread_launches_while_the_sampler_stops(gpu, options):
    def scenario(options):
        def launch():
            cuda.init()
            while not is_over:
                cuda.launch("other", stream=stream)

        is_over, stream = False, cuda.stream()
        threads = [threading.Thread(target=launch) for _ in range(2)]
        with gpuprof.profile(mode="source", range_scope="thread", **options) as p:
            for thread in threads:
                thread.start()
            for _ in range(10):
                cuda.launch("k")
                with gpuprof.range("a"):
                    cuda.launch("k")
                p.snapshot()
        is_over = True
        return p.report

    launches = 19 if "source_counts" in options else 10
    assert samples(gpu.run(scenario, options), "k") == {None: 200 * launches}


def test_a_sampler_that_cannot_be_stopped_is_left_for_the_next_capture(gpu):
    def scenario():
        stream = cuda.stream()
        with gpuprof.profile(mode="source", kernels="k", max_wait="1ms") as p:
            cuda.launch("k")
            cuda.launch("stays", grid=STAYING, stream=stream)
        was_busy = cuda.is_busy(stream)
        with gpuprof.profile() as traced:
            cuda.launch("k")
        return was_busy, p.report, traced.report

    was_busy, report, traced = gpu.run(scenario)
    assert was_busy and samples(report) == {None: 200} and "device_busy" in causes(report)
    assert traced.accounting.measured == 1


def test_a_busy_gpu_is_not_waited_for(gpu):
    def scenario():
        with gpuprof.profile():
            stream = cuda.stream()
        cuda.launch("stays", grid=STAYING, stream=stream)
        with gpuprof.profile(mode="source", max_wait="1ms") as p:
            cuda.launch("k")
        return cuda.is_busy(stream), p.report

    was_busy, report = gpu.run(scenario)
    assert was_busy and causes(report) == ["no_samples", "device_busy"]


@pytest.mark.counters
@pytest.mark.parametrize("take_over", [False, True])
def test_nor_is_it_where_there_are_graphs_and_one_is_being_recorded(gpu, take_over):
    def scenario(take_over):
        with gpuprof.profile():
            stream, memory = cuda.stream(), cuda.Memory()
        graph_of("node").launch()
        cuda.launch("stays", grid=2_000_000_000, stream=stream)  # for 20 s
        options = {"mode": "source", "max_wait": "1ms", "take_over": take_over}
        with cuda.Graph() as graph, gpuprof.profile(**options):
            cuda.launch("node", stream=graph.stream, memory=memory)
        with gpuprof.profile(**options) as p:
            graph.launch()
        return cuda.is_busy(stream), p.report

    was_busy, report = gpu.run(scenario, take_over, timeout=15)
    assert was_busy and causes(report) == ["no_samples", "device_busy"]


@pytest.mark.counters
@pytest.mark.parametrize(("is_aside", "max_wait"), [(False, "100ms"), (True, "10s")])
def test_graphs_are_sampled_behind_work_that_ends(gpu, is_aside, max_wait):
    def scenario(is_aside, max_wait):
        graph = graph_of("node")
        with gpuprof.profile():
            graph.launch()
        cuda.launch("backlog", grid=150_000_000, stream=cuda.stream() if is_aside else None)
        with gpuprof.profile(mode="source", max_wait=max_wait) as p:
            graph.launch()
        return p.report

    assert samples(gpu.run(scenario, is_aside, max_wait)) == {None: 200}


@pytest.mark.parametrize("take_over", [False, True])
def test_a_gpu_that_cannot_be_seen_to_rest_needs_take_over(gpu, take_over):
    def scenario(take_over):
        graph = graph_of("short")
        for mode in "trace", "source":
            with gpuprof.profile(mode=mode, take_over=take_over) as p:
                graph.launch()
        return p.report

    report = gpu.run(scenario, take_over, sim={"fail": "cuptiPmSamplingEnable=999"})
    assert bool(samples(report)) == take_over
    assert take_over or "mode=sampled" in report.findings[0].fix


@pytest.mark.counters
@pytest.mark.parametrize("is_blocking", [False, True])
def test_attaching_afresh_spares_a_recording(gpu, is_blocking):
    def scenario(is_blocking):
        traced, recorded = graph_of("node"), cuda.Graph()
        recorded.stream = cuda.stream(is_blocking)
        with gpuprof.profile():
            traced.launch()
        recorded.__enter__()
        with gpuprof.profile(mode="source") as p:
            recorded.__exit__()
            traced.launch()
        return p.report

    assert samples(gpu.run(scenario, is_blocking)) == {None: 200}


@pytest.mark.counters
@pytest.mark.parametrize("work", ["graph", "resident kernel"])
def test_what_another_thread_launches_during_the_wait_puts_it_off(gpu, work):
    def scenario(work):
        def serve():
            cuda.init()
            time.sleep(0.5)
            if work == "graph":
                graph.launch()
            else:
                cuda.launch("stays", grid=2_000_000_000, stream=stream)
            time.sleep(60)

        graph, stream = graph_of("node"), cuda.stream()
        with gpuprof.profile():
            graph.launch()
        cuda.init(1)
        cuda.launch("backlog", grid=200_000_000)  # for 2 s, after device 0 was seen to rest
        cuda.init(0)
        threading.Thread(target=serve, daemon=True).start()
        with gpuprof.profile(mode="source", max_wait="100ms") as p:
            graph.launch()
        return p.report

    assert samples(gpu.run(scenario, work, sim={"devices": 2}, timeout=15)) == {}


@pytest.mark.counters
def test_an_unused_context_on_another_gpu_is_not_looked_at(gpu):
    def scenario():
        cuda.init(1), cuda.init(0)
        graph = graph_of("node")
        for mode in "trace", "source":
            with gpuprof.profile(mode=mode) as p:
                graph.launch()
        return p.report

    assert samples(gpu.run(scenario, sim={"devices": "H100,V100"})) == {None: 200}


@pytest.mark.counters
def test_recordings_and_contexts_outlast_the_sampler(gpu):
    def scenario():
        memory = cuda.Memory()
        with cuda.Graph() as inside, gpuprof.profile(mode="source"):
            cuda.launch("node", stream=inside.stream, memory=memory)
        profiler = gpuprof.Profiler(source_counts=True)
        profiler.start()
        cuda.launch("k")
        cuda.launch("k")
        with cuda.Graph() as across:
            cuda.launch("node", stream=across.stream, memory=memory)
            cuda.launch("new", stream=cuda.stream())
            profiler.stop()
        gpuprof.detach()
        with gpuprof.profile(mode="source") as p:
            for _ in range(2):
                with cuda.context():
                    cuda.launch("k")
            inside.launch()
            across.launch()
            with cuda.context():
                cuda.launch("second")
        return memory.read(), p.report

    runs, report = gpu.run(scenario)
    assert runs == 2 and samples(report, "k") == samples(report, "node") == {None: 400}
    assert any("second context" in finding.evidence for finding in report.findings)


def test_tracing_goes_on_after_a_graph_that_cannot_be_traced(gpu):
    def scenario():
        with gpuprof.profile(mode="source") as p:
            cuda.launch("k")
            graph_of("parent").launch()
            cuda.launch("k")
        return p.report

    report = gpu.run(scenario, sim={"parent_kernel": "parent"})
    assert report.accounting.measured == 2 and samples(report, "k") == {None: 400}


def test_tracing_that_a_busy_gpu_keeps_off_comes_back(gpu):
    def scenario():
        with gpuprof.profile(mode="source", max_wait="1ms") as p:
            cuda.launch("stays", grid=STAYING, stream=cuda.stream())
            graph_of("parent").launch()
            cuda.launch("unseen")
            cuda.synchronize()
            cuda.launch("k")
        return p.report

    report = gpu.run(scenario, sim={"parent_kernel": "parent"})
    assert samples(report, "k") == {None: 200}
    assert "Tracing was off for 1 launch." in [finding.message for finding in report.findings]
    assert not any("other profiler" in finding.fix for finding in report.findings)


def test_an_overflow_lengthens_the_interval_and_losses_are_counted(gpu):
    def scenario():
        with gpuprof.profile(mode="source", sample_interval="1us") as p:
            for _ in range(2):
                for _ in range(3):
                    cuda.launch("k")
                p.snapshot()
        return p.report

    report = gpu.run(scenario, sim={"sample_capacity": 2000, "drop_every": 50})
    assert report.pc_sampling == [gpuprof.PcSampling(0, 8192, 600, 0, 6, 50, 1)]
    assert "records_lost" in causes(report)


@pytest.mark.parametrize(
    ("sim", "cause"),
    [
        ({"counters_error": 35}, "permission_denied"),
        ({"fail": "cuptiPCSamplingStart=26"}, "counters_busy"),
        ({"cupti": "12.4"}, "cupti_mismatch"),
    ],
)
@pytest.mark.parametrize("is_warm", [False, True])
def test_a_refusal_falls_back_to_the_trace(gpu, sim, cause, is_warm):
    def scenario(is_warm):
        if is_warm:
            cuda.init()
        with gpuprof.profile(mode="source") as p:
            cuda.launch("k")
            cuda.launch("k")
        return p.report

    report = gpu.run(scenario, is_warm, sim=sim)
    assert (report.capture.mode, report.accounting.measured) == ("trace", 2)
    assert causes(report) == [cause]


@pytest.mark.counters
def test_counts_that_are_refused_or_of_graphs_leave_the_samples(gpu):
    def scenario():
        graph = graph_of("node")
        with gpuprof.profile(source_counts=True) as p:
            cuda.launch("k")
            cuda.launch("ncclKernel_AllReduce")
            graph.launch()
        return p.report

    for sim, uncounted in ({}, 2), ({"fail": "cuptiSassMetricsEnable=27"}, 3):
        report = gpu.run(scenario, sim=sim)
        assert report.pc_sampling[0].samples == 200 * uncounted == 200 * report.accounting.measured
        assert f"{uncounted} of 3 kernels have no counts." in [f.message for f in report.findings]


@pytest.mark.counters
def test_a_cupti_that_does_not_count_is_named_and_tried_once(gpu):
    def scenario():
        with gpuprof.profile(source_counts=True) as p:
            for name in "k", "k", "other":
                cuda.launch(name)
        return p.report

    report = gpu.run(scenario, sim={"cupti": "13.5", "driver": "13.5"})
    assert samples(report, "k") == samples(report, "other") == {None: 200}
    assert report.kernels[0].source[0].instructions_executed is None
    assert "CUPTI 13.5 gives no counts for source_counts." in [f.message for f in report.findings]
