"""Work is counted, or else gets a finding and leaves the totals incomplete."""

import ctypes
import os
import subprocess
import sys
import threading
import time

import cuda_driver as cuda
import pytest

import gpuprof

pytestmark = pytest.mark.stand_in

DEVICE_LAUNCH = 4
LONG = 1_000_000  # blocks, which take 10 ms


def counts(report):
    return {kernel.name: kernel.launches for kernel in report.kernels}


def check_doubted(report, words, cause="unseen_work"):
    [finding] = [each for each in report.findings if each.cause != "unwatched_graph"]
    assert finding.cause == cause
    assert words in f"{finding.message} {finding.evidence}"
    assert report.total_details["duration_ns"].incomplete


def check_whole(report):
    assert report.findings == []
    assert not report.total_details["duration_ns"].incomplete


def record(parts):
    """A graph of these kernels. One named body runs ten times, in a WHILE node."""
    with cuda.Graph() as graph:
        for name in parts:
            if name == "body":
                cuda.call("sim_capture_loop", graph.stream, cuda.function(name), 10)
            else:
                cuda.launch(name, stream=graph.stream)
    return graph


@pytest.mark.parametrize("parts", ["head body", "body tail", "head body tail"])
@pytest.mark.parametrize(("cupti", "words"), [("13.0", "The first is body."), ("13.5", "WHILE")])
def test_a_while_body_is_counted_in_its_range_or_doubted(gpu, parts, cupti, words):
    def capture(graph):
        with gpuprof.profile() as p:
            for name in "a", "b":
                with gpuprof.range(name):
                    graph.launch()
        return p.report

    def scenario():
        older = capture(record(parts.split()))
        with gpuprof.watch_graphs():
            return older, capture(record(parts.split()))

    older, newer = gpu.run(scenario, sim={"cupti": cupti})
    assert counts(older)["body"] == 2
    check_doubted(older, words)
    assert [row.launches for row in newer.ranges] == [9 + len(parts.split())] * 2
    check_whole(newer)


def test_an_older_graph_without_a_loop_is_not_doubted(gpu):
    def scenario():
        graph = record(["head", "middle", "tail"])
        with gpuprof.profile() as p:
            graph.launch()
            graph.launch()
        return p.report

    report = gpu.run(scenario, sim={"cupti": "13.5"})
    assert [row.cause for row in report.findings] == ["unwatched_graph"]


def test_a_kernel_that_can_launch_others_is_named(gpu):
    def scenario(name):
        with gpuprof.profile() as p:
            cuda.launch(name, api="runtime")
        return p.report

    check_doubted(gpu.run(scenario, "parent", sim={"parent_kernel": "parent"}), "is parent.")
    check_whole(gpu.run(scenario, "plain", sim={"parent_kernel": "parent"}))


def test_a_graph_with_such_a_kernel_is_spared_the_trace_that_would_kill_it(gpu):
    def scenario():
        with gpuprof.profile():
            graph = record(["parent"])
        with gpuprof.profile() as p:
            graph.launch()
            cuda.launch("after")
        cuda.synchronize()
        return cuda.sim_runs("parent"), p.report

    runs, report = gpu.run(scenario, sim={"parent_kernel": "parent"})
    assert (runs, counts(report), report.accounting.lost) == (1, {"after": 1}, 1)
    check_doubted(report, "would have made them fault")


def test_it_is_spared_while_stop_waits_too(gpu):
    def launch_until(is_over, graph):
        cuda.init()
        while not is_over.wait(0.001):
            graph.launch()

    def scenario():
        is_over = threading.Event()
        with gpuprof.profile():
            thread = threading.Thread(target=launch_until, args=(is_over, record(["parent"])))
            thread.start()
            cuda.launch("slow", 10 * LONG)
        is_over.set()
        thread.join()
        return cuda.driver().cuCtxSynchronize()

    assert gpu.run(scenario, sim={"parent_kernel": "parent", "disable_us": 5000}) == 0


def test_if_it_could_not_be_spared_the_report_says_what_happened(gpu):
    def scenario():
        graph = record(["parent"])
        with gpuprof.profile() as p:
            graph.launch()
        return p.report

    findings = gpu.run(scenario, sim={"parent_kernel": "parent"}).findings
    assert "CUPTI may have caused that error" in findings[-1].message


def test_a_graph_that_the_device_can_launch_gets_a_finding(gpu):
    def scenario():
        with gpuprof.profile() as p:
            with cuda.Graph(DEVICE_LAUNCH) as graph:
                cuda.launch("inner", stream=graph.stream)
            cuda.launch("launcher")
        return p.report

    check_doubted(gpu.run(scenario), "instantiated for device launch")


@pytest.mark.counters
def test_an_old_launch_call_is_traced_and_is_lost_to_exact_counters(gpu):
    def scenario(options):
        with gpuprof.profile(**options) as p:
            cuda.launch("before")
            cuda.call("cuLaunchGrid", cuda.function("old"), 1, 1)
            cuda.launch("after")
        return p.report

    traced, exact = (gpu.run(scenario, options) for options in ({}, {"metrics": "instructions"}))
    assert [launch.name for launch in traced.launches] == ["before", "old", "after"]
    check_whole(traced)
    assert [launch.metrics["instructions"] for launch in exact.launches] == [
        3 * cuda.sim_work(name) for name in ("before", "after")
    ]
    assert exact.accounting.lost == 1
    check_doubted(exact, "cuLaunchGrid")


def test_a_launch_without_a_call_gets_a_finding(gpu):
    def scenario():
        with gpuprof.profile() as p:
            cuda.launch("heard")
            cuda.call("sim_private_launch", cuda.function("unheard"))
        return p.report

    check_doubted(gpu.run(scenario), "1 kernel ran with no launch call")


@pytest.mark.parametrize("private_launches", [0, 1])
def test_a_launch_that_began_before_the_capture_is_not_called_unseen(gpu, private_launches):
    def scenario():
        p = gpuprof.Profiler()
        start = ctypes.CFUNCTYPE(None)(lambda: p.start() and None)
        cuda.init()
        cuda.driver().sim_stall_next_launch(start)
        cuda.launch("stalled")
        cuda.launch("heard")
        for _ in range(private_launches):
            cuda.call("sim_private_launch", cuda.function("unheard"))
        return p.stop()

    report = gpu.run(scenario)
    assert [row.name for row in report.launches] == ["heard"]
    assert [finding.cause for finding in report.findings] == ["unseen_work"] * private_launches


@pytest.mark.parametrize("depth", [1, 2])
def test_a_child_that_came_and_went_gets_a_finding(gpu, depth):
    def scenario():
        command = [sys.executable, "-c", "import cuda_driver; cuda_driver.launch('decode')"]
        with gpuprof.profile() as p:
            cuda.launch("fill")
            subprocess.run(["timeout", "30"] * (depth - 1) + command, check=True)
        return p.report

    report = gpu.run(scenario)
    check_doubted(report, "has a CUDA context", "child_process")
    assert not report.kernels[0].details["duration_ns"].incomplete


def test_a_child_that_only_loads_data_gets_none_and_is_not_reaped(gpu):
    def scenario():
        with gpuprof.profile() as p:
            cuda.launch("fill")
            if not (child := os.fork()):
                time.sleep(0.2)
                os._exit(7)
            time.sleep(0.4)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), p.report

    status, report = gpu.run(scenario)
    assert status == 7
    check_whole(report)


@pytest.mark.parametrize("in_graph", [False, True])
def test_the_wait_of_a_dependent_launch_is_not_counted_twice(gpu, in_graph):
    def chain(stream):
        cuda.launch("producer", 50 * LONG, stream=stream)
        for name in "middle", "last":
            cuda.launch_dependent(name, 1, stream)

    def scenario():
        with gpuprof.watch_graphs(), cuda.Graph() as graph:
            chain(graph.stream)
        with gpuprof.profile() as p:
            graph.launch() if in_graph else chain(graph.stream)
            cuda.launch("beside", LONG, stream=cuda.stream())
        return p.report

    report = gpu.run(scenario)
    times = {launch.name: launch.details["duration_ns"] for launch in report.launches}
    assert [value.reason for value in times.values()] == [None, *["dependent_launch"] * 2, None]
    for name in "middle", "last":
        assert times[name].value == pytest.approx(cuda.sim_duration(name), abs=100)
    assert times["beside"].value == cuda.sim_duration("beside", LONG)
    assert report.total_details["duration_ns"].reason is None
    check_whole(report)


def test_no_record_goes_into_a_buffer_that_another_tool_left_behind(gpu):
    def scenario():
        cupti, buffer = ctypes.CDLL(os.environ["GPUPROF_LIBCUPTI"]), (ctypes.c_uint64 * 9999)()
        concurrent_kernel = 10

        @ctypes.CFUNCTYPE(None, *[ctypes.POINTER(ctypes.c_size_t)] * 3)
        def lend(address, size, _):
            address[0], size[0] = ctypes.addressof(buffer), ctypes.sizeof(buffer)

        cuda.init()
        cupti.cuptiActivityRegisterCallbacks(lend, ctypes.CFUNCTYPE(None)(lambda: None))
        cupti.cuptiActivityEnable(concurrent_kernel)
        cuda.launch("theirs")
        cupti.cuptiActivityDisable(concurrent_kernel)
        with gpuprof.profile() as p:
            cuda.launch("ours")
        return p.report

    report = gpu.run(scenario)
    assert counts(report) == {"ours": 1}
    check_whole(report)
