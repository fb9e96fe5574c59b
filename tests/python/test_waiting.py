"""A capture waits for the work that it selected, and for nothing else."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof

pytestmark = pytest.mark.stand_in

RESIDENT = 2_000_000_000  # blocks, which take 20 s
SLOW = 5_000_000  # 50 ms
TRACE = {}
COLD = {"cache": "cold"}
SAMPLED = {"mode": "sampled", "metrics": "dram_read_bytes", "sample_interval": "100us"}
EXACT = {"metrics": "instructions"}
REPLAYED = {"metrics": "roofline"}
STEPS = {"metrics": "roofline", "replay": "steps"}


def causes(report):
    return [finding.cause for finding in report.findings]


def attach():
    with gpuprof.profile():
        cuda.launch("first")


def begin_resident():
    stream = cuda.stream()
    cuda.launch("resident", RESIDENT, stream=stream)
    return stream


@pytest.mark.counters
@pytest.mark.parametrize("options", [TRACE, COLD, SAMPLED, EXACT, REPLAYED, STEPS], ids=str)
def test_a_kernel_from_before_the_capture_holds_up_nothing(gpu, options):
    def scenario():
        attach()
        resident = begin_resident()
        with gpuprof.profile(max_wait="10ms", **options) as p:
            cuda.launch("tick", SLOW, stream=cuda.stream())
        p.close()
        gpuprof.detach()
        return cuda.is_busy(resident), p.report

    is_still_running, report = gpu.run(scenario, timeout=15)
    assert is_still_running
    assert causes(report) == ([] if options in (TRACE, SAMPLED) else ["device_busy"])
    is_timed = options in (TRACE, COLD, SAMPLED)
    assert report.launches[0].duration_ns == (cuda.sim_duration("tick", SLOW) if is_timed else None)
    assert report.capture.cache == "warm" or options == REPLAYED


@pytest.mark.counters
@pytest.mark.parametrize("options", [TRACE, COLD, SAMPLED, EXACT, REPLAYED, STEPS], ids=str)
@pytest.mark.parametrize("selection", [{"kernels": "tick"}, {"launch_count": 1}], ids=str)
def test_nor_does_one_that_is_left_out_even_in_the_same_stream(gpu, options, selection):
    def scenario():
        stream = cuda.stream()
        with gpuprof.profile(max_wait="10ms", **selection, **options) as p:
            cuda.launch("tick", SLOW, stream=stream)
            cuda.launch("resident", RESIDENT, stream=stream)
        return cuda.sim_runs("resident"), p.report

    runs, report = gpu.run(scenario, timeout=15)
    assert (runs, [launch.name for launch in report.launches]) == (1, ["tick"])
    assert report.accounting.measured == (options != STEPS)
    assert ("device_busy" in causes(report)) == (options == STEPS)


@pytest.mark.counters
def test_counters_that_could_not_be_released_are_taken_up_again(gpu):
    def scenario():
        stream = cuda.stream()
        with gpuprof.profile(kernels="tick", max_wait="1ms", **STEPS) as p:
            cuda.launch("tick")
            cuda.launch("slow", 40 * SLOW, stream=stream)
        p.close()
        gpuprof.detach()
        was_busy = cuda.is_busy(stream)
        cuda.synchronize()
        with gpuprof.profile(**EXACT) as p:
            cuda.launch("tick")
        return was_busy, p.report

    was_busy, report = gpu.run(scenario)
    assert was_busy
    assert report.totals["instructions"] == 3 * cuda.sim_work("tick")


def test_cupti_is_not_attached_behind_a_resident_kernel(gpu):
    def scenario():
        resident = begin_resident()
        with pytest.raises(gpuprof.Error, match="did not end"):
            gpuprof.profile(max_wait="10ms", strict=True).start()
        with gpuprof.profile(max_wait="10ms") as p:
            cuda.launch("tick", stream=cuda.stream())
        return cuda.is_busy(resident), p.report

    is_still_running, report = gpu.run(scenario, timeout=15)
    assert is_still_running
    assert (report.capture.mode, causes(report)) == ("off", ["device_busy"])


@pytest.mark.counters
def test_work_that_is_queued_ahead_is_waited_for_beyond_max_wait(gpu):
    def scenario():
        cuda.launch("backlog", 4 * SLOW)
        with gpuprof.profile(kernels="tick", max_wait="1ms", **EXACT) as p:
            stream = cuda.stream()
            cuda.launch("backlog", 4 * SLOW, stream=stream)
            cuda.launch("tick", stream=stream)
        return p.report

    report = gpu.run(scenario)
    assert (report.accounting.measured, report.findings) == (1, [])


def test_selected_work_is_waited_for_wherever_it_runs(gpu):
    def in_passing_stream():
        stream = cuda.stream()
        cuda.launch("tick", SLOW, stream=stream)
        cuda.call("cuStreamDestroy_v2", stream)

    def from_ended_thread():
        ThreadPoolExecutor().submit(cuda.launch, "tick", SLOW, api="cuLaunchKernel_ptsz").result()

    def in_unknown_stream():
        cuda.call("cuLaunchGrid", cuda.function("tick"), SLOW, 1)

    def scenario():
        reports = []
        for launch in in_passing_stream, from_ended_thread, in_unknown_stream:
            with gpuprof.profile() as p:
                launch()
            reports.append(p.report)
        return reports

    for report in gpu.run(scenario):
        assert [row.duration_ns for row in report.launches] == [cuda.sim_duration("tick", SLOW)]
        assert report.findings == []


@pytest.mark.counters
@pytest.mark.parametrize("silent", [True, False])
def test_a_blocked_launch_is_named_while_it_is_stuck(gpu, silent):
    def scenario():
        readable, writable = os.pipe()
        os.dup2(writable, 2)
        said = []
        threading.Thread(target=lambda: said.append(os.read(readable, 999)), daemon=True).start()
        with gpuprof.profile(silent=silent, **EXACT) as p:
            cuda.launch("wait\x1b[2J", 150_000_000, stream=cuda.stream())
            meanwhile = b"".join(said)
            cuda.launch("peer", stream=cuda.stream())
        return meanwhile, p.report

    said, report = gpu.run(scenario)
    assert not said if silent else said.startswith(rb"gpuprof: wait\x1b[2J is being counted")
    assert [(f.cause, f.severity) for f in report.findings] == [("serialized", "warning")]


def test_a_cupti_that_waits_for_every_kernel_at_the_stop_is_named(gpu):
    def scenario():
        readable, writable = os.pipe()
        os.dup2(writable, 2)
        with gpuprof.profile(kernels="tick"):
            cuda.launch("tick")
            cuda.launch("slow", 120 * SLOW, stream=cuda.stream())
        os.write(writable, b"stopped")
        return os.read(readable, 999)

    assert b"use CUPTI 13" in gpu.run(scenario, sim={"cupti": "12.8"})


@pytest.mark.counters
@pytest.mark.parametrize("options", [TRACE, SAMPLED, COLD, EXACT], ids=str)
def test_a_graph_that_another_thread_records_is_not_broken(gpu, options):
    def scenario():
        recorder, graph, stream = ThreadPoolExecutor(1), cuda.Graph(), cuda.stream()
        for name in "node", "tick":
            cuda.function(name)
        recorder.submit(cuda.init).result()
        recorder.submit(graph.__enter__).result()
        with gpuprof.profile(**options) as p:
            if options in (COLD, EXACT):
                recorder.submit(cuda.launch, "node", stream=graph.stream).result()
            cuda.launch("tick", SLOW, stream=stream)
        p.close()
        gpuprof.detach()
        recorder.submit(graph.__exit__).result()
        return p.report

    report = gpu.run(scenario)
    assert causes(report) == (["graph_counters"] if options == EXACT else [])
    assert report.accounting.measured == (options != EXACT)


@pytest.mark.counters
def test_a_silent_recording_that_counting_broke_is_owned_up_to(gpu):
    def scenario():
        graph = cuda.Graph().__enter__()
        with gpuprof.profile(**EXACT) as p:
            cuda.launch("tick", stream=cuda.stream())
        with pytest.raises(cuda.Error):
            graph.__exit__()
        return p.report

    assert "broke the recording" in gpu.run(scenario).findings[-1].message


@pytest.mark.counters
def test_the_newest_ways_to_capture_a_stream_are_heard(gpu):
    def scenario():
        recorded, stream = cuda.stream(), cuda.stream()
        with gpuprof.profile(**EXACT) as p:
            cuda.launch("before", stream=stream)
            cuda.call("sim_begin_recapture", recorded)
            cuda.launch("during", stream=stream)
            cuda.call("sim_end_capture_to_cig", recorded)
            cuda.launch("after", stream=stream)
        return p.report

    assert [bool(row.duration_ns) for row in gpu.run(scenario).launches] == [True, False, True]


@pytest.mark.counters
def test_counting_goes_on_once_every_threads_recording_has_ended(gpu):
    def record_often():
        for _ in range(300):
            with cuda.Graph() as graph:
                cuda.launch("node", stream=graph.stream)

    def scenario():
        cuda.function("node")
        with gpuprof.profile(**EXACT) as p:
            with ThreadPoolExecutor(4) as pool:
                for recording in [pool.submit(record_often) for _ in range(4)]:
                    recording.result()
            cuda.launch("after")
        return p.report

    report = gpu.run(scenario)
    assert (report.accounting.measured, report.findings) == (1, [])


@pytest.mark.counters
@pytest.mark.parametrize("options", [EXACT, COLD], ids=str)
def test_a_full_device_is_named_as_the_cause(gpu, options):
    def scenario():
        with gpuprof.profile(**options) as p:
            cuda.launch("tick")
        return p.report

    report = gpu.run(scenario, sim={"free_memory": 20 << 20})
    assert causes(report) == ["device_memory"]
    assert "20 MiB were free" in report.findings[0].evidence
    assert report.launches[0].duration_ns == cuda.sim_duration("tick")


@pytest.mark.parametrize("value", ["2", "0", "-1s", "soon", "100000s"])
def test_max_wait_takes_a_time_with_its_unit(value):
    with pytest.raises(gpuprof.Error, match="max_wait takes a time from 1ms"):
        gpuprof.profile(max_wait=value)


@pytest.mark.counters
def test_closing_and_detaching_do_not_wait_for_the_default_stream(gpu):
    def scenario():
        with gpuprof.profile(kernels="tick", max_wait="10ms", **EXACT) as p:
            cuda.launch("tick")
            cuda.launch("resident", RESIDENT)
        p.close()
        gpuprof.detach()
        return cuda.is_busy(None), p.report.accounting.measured

    assert gpu.run(scenario, timeout=15) == (True, 1)


@pytest.mark.counters
def test_a_trace_leaves_the_counters_of_an_earlier_capture_alone(gpu):
    def scenario():
        gpuprof.measure(lambda: cuda.launch("tick"), repeat=1, **EXACT)
        resident, stream = begin_resident(), cuda.stream()
        with cuda.Graph(), gpuprof.profile() as p:
            cuda.launch("tick", stream=stream)
        return cuda.is_busy(resident), p.report.accounting.measured

    assert gpu.run(scenario, timeout=15) == (True, 1)


@pytest.mark.counters
def test_counters_that_a_recording_kept_taken_serve_the_next_sampling(gpu):
    def scenario():
        counting = gpuprof.Profiler(**EXACT)
        counting.start()
        cuda.launch("tick")
        with cuda.Graph():
            counting.stop()
            counting.close()
        with gpuprof.profile(**SAMPLED) as p:
            cuda.launch("tick", SLOW)
        return p.report

    report = gpu.run(scenario)
    assert (report.capture.mode, report.findings) == ("sampled", [])


def test_a_launch_that_fails_does_not_use_up_the_wait_for_the_one_selected(gpu):
    def scenario():
        with gpuprof.profile(launch_count=1) as p:
            with pytest.raises(cuda.Error):
                cuda.launch("tick", block=2048)
            cuda.launch("tick", SLOW)
        return p.report

    assert gpu.run(scenario).launches[0].duration_ns == cuda.sim_duration("tick", SLOW)


@pytest.mark.counters
def test_measuring_behind_a_resident_kernel_waits_once_and_keeps_its_metrics(gpu):
    def scenario():
        resident, stream = begin_resident(), cuda.stream()
        report = gpuprof.measure(
            lambda: cuda.launch("tick", stream=stream), repeat=100, max_wait="300ms", **EXACT
        )
        return cuda.is_busy(resident), report

    is_still_running, report = gpu.run(scenario)
    assert is_still_running
    assert (causes(report), report.totals["instructions"]) == (["device_busy"], None)


def test_stop_gets_its_turn_beside_threads_that_never_stop_launching(gpu):
    def scenario():
        attach()
        with c.repeating(lambda: cuda.launch("beside"), pause_s=0, threads=6):
            return [c.capture(lambda: cuda.launch("own")).accounting.measured for _ in range(20)]

    assert min(gpu.run(scenario, sim={"launch_us": 200}, timeout=30)) > 0
