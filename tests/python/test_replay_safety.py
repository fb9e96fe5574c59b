"""Kernel replay is refused where it is seen to harm the program, and doubted where it may."""

import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cuda_driver as cuda
import pytest

import gpuprof
from gpuprof._ffi.library import lib

pytestmark = [pytest.mark.counters, pytest.mark.stand_in]

PR_SET_NAME = 15
COLLECTIVES = """ncclDevKernel_Generic nvshmemi_proxy all_reduce_one_shot_push_kernel
    oneShotAllReduceKernel twoshotallreduce ALL_GATHER TPAllGather allgatherv_kernel
    reduce_scatter_2d ReduceScatter all_to_all_vdev moe_all2all AllToAllv multimem_ld_kernel
    cross_device_reduce_1stage _ZN7deep_ep9intranode8dispatchEv DeepEPCombine mscclKernel
    all2allv_kernel reduce_scatterv all_reducer deep_epv2"""
OTHERS = """small_reduce_kernel overall_gather call_reduce FuncClamp reduce_kernel
    scatter_reduce gather_all all"""


def findings(report):
    return [(finding.cause, finding.severity) for finding in report.findings]


def is_counted(report):
    return [launch.duration_ns is not None for launch in report.launches]


def start_writer(number=None, name=None):
    """Starts a thread that writes to pinned memory.

    Gives a function that ends it, and says how many of its writes were undone.
    """
    has_begun, is_over, pool = threading.Event(), threading.Event(), ThreadPoolExecutor(1)

    def write(number, undone=0):
        if name:
            ctypes.CDLL(None).prctl(PR_SET_NAME, name.encode())
        number = cuda.pinned_number() if number is None else number
        has_begun.set()
        while not is_over.is_set():
            number.value = expected = number.value + 1
            time.sleep(0.0005)
            undone += number.value != expected
        return undone

    def end():
        is_over.set()
        pool.shutdown()
        return writing.result()

    writing = pool.submit(write, number)
    has_begun.wait()
    return end


def work():
    for _ in range(20):
        cuda.launch("step")


def test_a_data_loaders_pinning_thread_turns_replay_into_tracing(gpu):
    def scenario():
        end_writer = start_writer(cuda.pinned_number(), "pt_data_pin")
        with gpuprof.profile(metrics="roofline") as p:
            work()
        strict = gpuprof.profile(metrics="roofline", strict=True)
        with pytest.raises(gpuprof.Error, match="pt_data_pin"), strict:
            work()
        by_steps = gpuprof.measure(work, metrics="roofline", repeat=1)
        return end_writer(), p.report, by_steps

    undone, report, by_steps = gpu.run(scenario)
    assert (undone, report.capture.mode, report.accounting.measured) == (0, "trace", 20)
    assert findings(report) == [("replay_unsafe", "error")]
    assert 'replay="steps"' in report.findings[0].fix
    assert (by_steps.capture.mode, by_steps.findings) == ("exact", [])


def test_a_thread_that_pins_is_spared_for_as_long_as_it_lives(gpu):
    def scenario():
        with gpuprof.profile(metrics="roofline") as p:
            cuda.launch("before")
            end_writer = start_writer()
            work()
            undone = end_writer()
            time.sleep(0.1)  # it is listed for a moment after it was joined
            cuda.launch("after")
        return undone, p.report

    undone, report = gpu.run(scenario)
    assert (undone, is_counted(report)) == (0, [True, *[False] * 20, True])
    assert report.launches[1].details["duration_ns"].reason == "replay_unsafe"
    assert ("replay_unsafe", "warning") in findings(report)


def test_a_writer_that_cannot_be_seen_gets_a_finding(gpu):
    def scenario():
        number = cuda.pinned_number()
        with gpuprof.profile(metrics="roofline") as alone:
            work()
        end_writer = start_writer(number)
        with gpuprof.profile(metrics="roofline") as p:
            work()
        return end_writer(), alone.report, p.report

    undone, alone, report = gpu.run(scenario)
    assert undone
    assert (findings(alone), findings(report)) == ([], [("replay_unsafe", "info")])


def is_collective(name, patterns=None):
    answer = ctypes.c_int()
    lib.gpuprof_kernel_is_collective(name.encode(), patterns, ctypes.byref(answer))
    return answer.value


def test_a_collective_is_known_in_any_spelling():
    assert [name for name in COLLECTIVES.split() if not is_collective(name)] == []


def test_and_other_kernels_are_not_unless_a_pattern_says_so():
    assert [name for name in OTHERS.split() if is_collective(name)] == []
    assert is_collective("small_reduce_kernel", b"other\nsmall*")


def test_collectives_are_not_replayed_and_an_option_adds_to_them(gpu):
    def scenario():
        with gpuprof.profile(metrics="roofline", collectives=["ring_*"]) as p:
            for name in "plain", "twoShotAllReduce", "_Z9ring_sendPf", "small_reduce":
                cuda.launch(name)
        return p.report

    report = gpu.run(scenario)
    assert is_counted(report) == [True, False, False, True]
    assert findings(report) == [("replay_unsafe", "warning")]


@pytest.mark.parametrize(("devices", "expected"), [(1, [1, 1, 1]), (2, [0, 0, 1])])
def test_with_several_gpus_only_a_graph_known_to_be_plain_is_waited_for(gpu, devices, expected):
    def record(name):
        with cuda.Graph() as graph:
            cuda.launch(name, stream=graph.stream)
        return graph

    def scenario():
        for device in reversed(range(devices)):
            cuda.init(device)
        unknown = record("plain")
        with gpuprof.profile(metrics="instructions") as p:
            for graph in unknown, record("all_gather"), record("plain"):
                graph.launch()
        return p.report

    assert is_counted(gpu.run(scenario, sim={"devices": 2})) == expected


@pytest.mark.parametrize("metrics", ["roofline", "instructions"])
def test_a_job_of_several_ranks_is_warned_before_the_first_replay(gpu, metrics):
    source = f"""
        import os, cuda_driver as cuda, gpuprof

        with gpuprof.profile(metrics={metrics!r}, output="report.json"):
            os.environ.update(RANK="1", WORLD_SIZE="2")
            for _ in range(2):
                cuda.launch("mystery")
                os.write(2, b"launched\\n")
    """
    lines = gpu.script(source).stderr.splitlines()
    [path] = gpu.folder.glob("report*.json")
    report = gpuprof.load(path)

    assert report.capture.rank == 1
    if metrics == "roofline":
        assert lines[0].startswith("gpuprof: Kernel replay is about to start in a job")
        assert lines[1:3] == ["launched"] * 2
        assert findings(report) == [("replay_unsafe", "warning")]
    else:
        assert (lines, report.findings) == (["launched"] * 2, [])


def test_our_own_threads_are_not_taken_for_the_programs(gpu):
    source = """
        import time, cuda_driver as cuda, gpuprof

        cuda.init()
        with gpuprof.profile(metrics="roofline", progress=True) as p:
            time.sleep(0.1)
            cuda.launch("step")
        print(p.report.findings)
    """
    assert gpu.script(source).stdout == "[]\n"
