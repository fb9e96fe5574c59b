"""The work of a replayed graph has the ranges and the origin under which it was recorded."""

import threading

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof

SLOW = 1_000_000  # blocks, which take 10 ms on the stand-in


def record(grid=1):
    c.hide_driver()
    source, target = cuda.Memory(), cuda.Memory()
    with cuda.Graph() as graph, gpuprof.range("layer"):
        with gpuprof.range("attention"):
            cuda.launch("attend", grid, stream=graph.stream)
            target.copy_from(source, graph.stream)
        cuda.launch("norm", stream=graph.stream)
    return graph


def paths(report):
    return [(row.name, row.range) for row in report.launches]


@pytest.mark.parametrize("listener", ["watch", "earlier capture", "watch around a capture"])
def test_nodes_keep_their_ranges_and_lines(gpu, listener):
    def scenario():
        with gpuprof.profile() if listener == "earlier capture" else gpuprof.watch_graphs():
            if listener == "watch around a capture":
                c.capture(lambda: cuda.launch("k"))
            graph = record()
        with gpuprof.profile() as p:
            graph.launch()
            with gpuprof.range("replay"):
                graph.launch()
            with gpuprof.range("layer"):
                graph.launch()
        return p.report

    report = gpu.run(scenario)
    recorded = [("attend", "layer/attention"), ("norm", "layer")]
    assert paths(report) == [*recorded, *((n, f"replay/{path}") for n, path in recorded), *recorded]
    assert report.transfers[0].range == "layer/attention" and report.findings == []

    attend, norm = (row.origin for row in report.launches[:2])
    assert attend.function == "record"
    assert (report.transfers[0].origin.line, norm.line) == (attend.line + 1, attend.line + 2)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"nvtx_include": "attention/"}, ["attend"]),
        ({"nvtx_include": "replay/"}, ["attend", "norm"]),
        ({"nvtx_include": "replay/*/attention"}, ["attend"]),
        ({"nvtx_exclude": "attention/"}, ["norm"]),
        ({"nvtx_include": "attention/", "origins": "off"}, ["attend"]),
    ],
    ids=str,
)
def test_range_filters_select_nodes_and_stop_waits_for_them(gpu, options, names):
    def scenario():
        with gpuprof.watch_graphs():
            graph = record(5 * SLOW)
        with gpuprof.profile(**options) as p, gpuprof.range("replay"):
            graph.launch()
        return p.report

    report = gpu.run(scenario)
    assert [row.name for row in report.launches if row.duration_ns] == names


@pytest.mark.stand_in
def test_stop_does_not_wait_for_a_graph_whose_ranges_are_all_left_out(gpu):
    def scenario():
        with gpuprof.watch_graphs():
            graph = record(400 * SLOW)
        with gpuprof.profile(nvtx_exclude="layer/") as p:
            graph.launch()
            cuda.launch("tick", stream=cuda.stream())
        return p.report, cuda.is_busy(graph.stream)

    report, is_still_running = gpu.run(scenario)
    assert is_still_running and paths(report) == [("tick", "")]
    assert report.busy_ns > report.totals["duration_ns"]


def test_the_ranges_of_the_recording_thread_cover_its_helpers(gpu):
    def scenario():
        def backward():
            cuda.init()
            cuda.launch("gradient", stream=graph.stream)

        cuda.function("gradient")
        with gpuprof.watch_graphs(), cuda.Graph() as graph, gpuprof.range("backward"):
            thread = threading.Thread(target=backward)
            thread.start()
            thread.join()
        return c.capture(graph.launch)

    assert paths(gpu.run(scenario)) == [("gradient", "backward")]


@pytest.mark.parametrize("ending", ["never began", "stop", "detach"])
def test_an_unwatched_graph_gets_a_finding_that_says_what_to_call(gpu, ending):
    def scenario():
        if ending != "never began":
            watch = gpuprof.watch_graphs()
            watch.stop() if ending == "stop" else gpuprof.detach()
        graph = record()
        filters = [None, "attention/"]
        return [c.capture(graph.launch, nvtx_include=expression) for expression in filters]

    whole, filtered = gpu.run(scenario)
    (finding,) = whole.findings
    assert (finding.cause, finding.severity) == ("unwatched_graph", "info")
    assert "watch_graphs()" in finding.fix and paths(whole) == [("attend", ""), ("norm", "")]
    assert filtered.findings[0].cause == "range_filter"
    assert "watch_graphs()" in filtered.findings[0].fix


@pytest.mark.counters
def test_exact_counters_say_why_a_range_within_a_graph_selects_nothing(gpu):
    def scenario():
        with gpuprof.watch_graphs():
            graph = record()
        return c.capture(graph.launch, mode="exact", nvtx_include="attention/")

    finding = gpu.run(scenario).findings[0]
    assert finding.cause == "range_filter" and 'mode="sampled"' in finding.fix


def test_a_graph_may_be_destroyed_before_its_records_are_read(gpu):
    def scenario():
        with gpuprof.profile() as p:
            graph = record()
            graph.launch()
            cuda.synchronize()
            cuda.call("cuGraphExecDestroy", graph.executable)
        return p.report

    assert paths(gpu.run(scenario)) == [("attend", "layer/attention"), ("norm", "layer")]


def test_watching_names_another_profiler_and_can_take_over(gpu):
    def scenario():
        with pytest.raises(gpuprof.Error, match="Kineto") as refusal:
            gpuprof.watch_graphs()
        gpuprof.watch_graphs(take_over=True)
        return refusal.value.cause, c.capture(record().launch)

    cause, report = gpu.run(scenario, sim={"subscriber": "Kineto"})
    assert (cause, paths(report)[0]) == ("other_profiler", ("attend", "layer/attention"))


def test_a_watch_ends_itself_and_no_other(gpu):
    def scenario():
        ended = gpuprof.watch_graphs()
        gpuprof.detach()
        with gpuprof.watch_graphs():
            with gpuprof.watch_graphs(origins="off") as inner:
                pass
            inner.stop()
            ended.stop()
            watched = record()
        return c.capture(watched.launch), c.capture(record().launch)

    watched, unwatched = gpu.run(scenario)
    assert (watched.launches[0].origin.function, watched.findings) == ("record", [])
    assert [row.cause for row in unwatched.findings] == ["unwatched_graph"]
