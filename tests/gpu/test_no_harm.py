"""Programs that a profiler can hang, break or miscount, on the real driver."""

import json
import sys
import textwrap
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).with_name("programs")
LIBRARY = ("-shared", "-Xcompiler=-fPIC")

PRELUDE = """
import ctypes, json, time
import gpuprof

def causes(report):
    "Most of these programs make their graphs before CUPTI is attached, on purpose."
    return [finding.cause for finding in report.findings if finding.cause != "unwatched_graph"]

def counts(report):
    return {kernel.name: kernel.launches for kernel in report.kernels}

def is_incomplete(report):
    return report.total_details["duration_ns"].incomplete

def attach():
    with gpuprof.profile():
        pass
"""


@pytest.fixture
def check(build_cuda, run_python):
    """Runs source that asserts, with the library of a program as ``lib``."""

    def check(source, program=("delicate.cu", "-lcuda"), **options):
        loading = f"lib = ctypes.CDLL({str(build_cuda(*program, *LIBRARY))!r})\nlib.prepare()\n"
        assert run_python(f"{PRELUDE}{loading}{textwrap.dedent(source)}\nprint(1)", **options)

    return check


@pytest.mark.shares_gpu
def test_a_traced_graph_survives_detaching(check):
    check("""
        lib.begin_recording(), lib.record_tick(), lib.record_tick(), lib.end_recording()
        for _ in range(3):
            with gpuprof.profile() as p:
                lib.launch_graph()
            assert counts(p.report) == {"tick": 2} and not causes(p.report), p.report
            lib.launch_graph()
            gpuprof.detach()
            gpuprof.detach()
            assert (lib.launch_graph(), lib.wait_for_all()) == (0, 0)
    """)


def test_nothing_waits_for_a_resident_kernel(check):
    check("""
        lib.begin_resident(8000)
        with gpuprof.profile(max_wait="50ms") as p:
            lib.launch_tick()
        assert lib.end_resident() and causes(p.report) == ["device_busy"], p.report

        attach()
        sampled = {"mode": "sampled", "metrics": "overview"}
        for options in {}, sampled, {"cache": "cold"}, {"metrics": "overview"}:
            lib.begin_resident(8000)
            with gpuprof.profile(max_wait="50ms", **options) as p:
                lib.launch_tick()
            p.close()
            assert lib.end_resident() and counts(p.report) == {"tick": 1}, (options, p.report)
            expected = [] if options in ({}, sampled) else ["device_busy"]
            assert [c for c in causes(p.report) if c != "rough_estimates"] == expected, p.report
    """)


def test_nor_does_source_mode_where_there_are_graphs(check):
    check("""
        attach()
        lib.begin_recording(), lib.record_tick(), lib.end_recording()
        for take_over in False, True:
            lib.begin_resident(8000)
            with gpuprof.profile(mode="source", max_wait="50ms", take_over=take_over) as p:
                lib.launch_tick()
            assert lib.end_resident() and "device_busy" in causes(p.report), p.report

        lib.begin_resident(8000), lib.begin_recording()
        with gpuprof.profile(mode="source", max_wait="50ms"):
            lib.record_tick()
        assert lib.end_recording() == 0 and lib.end_resident()
    """)


def test_attaching_afresh_awaits_a_kernel_that_ends_and_spares_a_recording(check, any_cupti):
    source = """
        lib.begin_recording(), lib.record_tick(), lib.record_tick(), lib.end_recording()
        with gpuprof.profile():
            lib.launch_graph()
        lib.begin_resident(700), lib.begin_recording()
        with gpuprof.profile(mode="source", sample_interval="1us") as p:
            lib.record_tick(), lib.record_tick()
            assert lib.end_recording() == 0
            for _ in range(200):
                lib.launch_graph()
        assert p.report.kernels[0].source and counts(p.report) == {"tick": 400}, p.report
    """
    check(source, env=any_cupti)


def test_nothing_waits_for_a_kernel_that_is_left_out(check):
    check("""
        steps = {"metrics": "roofline", "replay": "steps"}
        for options in {}, {"metrics": "overview"}, {"metrics": "roofline"}, steps:
            with gpuprof.profile(kernels="tick", max_wait="50ms", **options) as p:
                lib.launch_tick()
                lib.begin_resident(8000)
                p.step()
            p.close()
            gpuprof.detach()
            assert lib.end_resident() and counts(p.report) == {"tick": 1}, (options, p.report)
            assert (p.report.accounting.measured == 1) == (options != steps), (options, p.report)

        with gpuprof.profile(kernels="tick", metrics="overview") as p:
            lib.launch_tick()
            began = time.monotonic()
            lib.begin_resident(8000), lib.release_from_device(), lib.launch_tick()
        assert time.monotonic() - began < 4 and p.report.accounting.measured == 2, p.report
    """)


def test_a_blocked_launch_is_named_while_it_is_stuck(check):
    check("""
        import os, threading

        readable, writable = os.pipe()
        stderr, notices = os.dup(2), []
        os.dup2(writable, 2)
        threading.Thread(target=lambda: notices.append(os.read(readable, 999)), daemon=True).start()
        with gpuprof.profile(metrics="overview") as p:
            lib.begin_resident(1500)
            said = list(notices)
            lib.release_from_device()
        os.dup2(stderr, 2)
        assert said[0].startswith(b"gpuprof: resident is being counted"), said
        assert causes(p.report) == ["serialized"], p.report
    """)


@pytest.mark.shares_gpu
def test_stop_waits_for_selected_work_wherever_it_runs(check):
    check("""
        import threading

        def from_ended_thread():
            thread = threading.Thread(target=lib.launch_per_thread)
            thread.start(), thread.join()

        for launch in lib.launch_in_passing_stream, from_ended_thread, lib.launch_in_green_context:
            with gpuprof.profile() as p:
                launch()
            assert not p.report.findings and p.report.launches[0].duration_ns > 9e5, p.report
    """)


def test_threads_that_launch_through_stop_neither_crash_nor_hold_it_up(check):
    """With more threads than cores, one is always interrupted in CUPTI or the driver."""
    source = """
        import os, threading

        def launch_on():
            while not is_over.is_set():
                lib.launch_ticks()

        attach()
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-2:])
        is_over, troubles = threading.Event(), []
        for _ in range(3):
            threading.Thread(target=launch_on).start()
        for turn in range(250):
            with gpuprof.profile() as p:
                lib.launch_tick()
            troubles += [finding.message for finding in p.report.findings]
            if turn % 25 == 0:
                gpuprof.detach()
        is_over.set()
        assert not troubles, (len(troubles), set(troubles))
    """
    check(source, timeout=25)


@pytest.mark.shares_gpu
def test_a_thread_that_cupti_ignores_is_explained_and_regained(check, cupti_version):
    if cupti_version >= (13, 5):
        pytest.skip("this CUPTI ignores no thread")
    check("""
        from concurrent.futures import ThreadPoolExecutor

        def profile_beside(**options):
            with gpuprof.profile(**options) as p:
                lib.launch_tick()
                thread.submit(lib.launch_tick).result()
            return p.report

        def enable_copies_first():  # as torch.profiler does
            paths = [line.split()[-1] for line in open("/proc/self/maps") if "libcupti" in line]
            cupti = ctypes.CDLL(paths[0])
            launching = thread.submit(lambda: [lib.launch_ticks() for _ in range(20)])
            while not launching.done():
                for function in cupti.cuptiActivityEnable, cupti.cuptiActivityDisable:
                    function(1), function(10)

        thread, began = ThreadPoolExecutor(1), time.monotonic()
        while not (report := profile_beside()).findings and time.monotonic() - began < 10:
            enable_copies_first()
        assert report.findings, "This CUPTI does not have the fault."
        assert causes(report) == ["records_lost"] and "take_over" in report.findings[0].fix, report
        assert profile_beside().accounting.lost == 1
        assert counts(profile_beside(take_over=True)) == {"tick": 2}
        assert not profile_beside().findings
    """)


@pytest.mark.shares_gpu(counters=True)
def test_a_graph_that_another_thread_records_is_not_broken(check):
    check("""
        from concurrent.futures import ThreadPoolExecutor

        recorder = ThreadPoolExecutor(1)
        for options in {}, {"mode": "sampled", "metrics": "overview"}, {"metrics": "overview"}:
            recorder.submit(lib.begin_recording).result()
            with gpuprof.profile(**options) as p:
                if options == {"metrics": "overview"}:
                    recorder.submit(lib.record_tick).result()
                lib.launch_tick()
            p.close()
            gpuprof.detach()
            assert recorder.submit(lib.end_recording).result() == 0, options
            assert counts(p.report) == {"tick": 1}, p.report
    """)


@pytest.mark.parametrize("has_tail", [0, 1])
@pytest.mark.shares_gpu
def test_a_while_body_is_counted_or_doubted(check, has_tail):
    check(f"""
        assert lib.make_loop({has_tail}) == 0
        with gpuprof.profile() as p:
            lib.launch_graph()
        assert causes(p.report) == ["unseen_work"] and is_incomplete(p.report), p.report

        assert lib.make_loop({has_tail}) == 0
        with gpuprof.profile() as p:
            for name in "ab":
                with gpuprof.range(name):
                    lib.launch_graph()
        assert counts(p.report)["body"] == 20 and not causes(p.report), p.report
        assert [row.launches for row in p.report.ranges] == [{11 + has_tail}] * 2, p.report
    """)


@pytest.mark.shares_gpu
def test_a_child_graph_is_not_taken_for_a_loop(check):
    check("""
        assert lib.make_nested() == 0
        with gpuprof.profile() as p:
            lib.launch_graph()
        assert counts(p.report) == {"tick": 3} and not causes(p.report), p.report
    """)


def test_a_dependent_launch_is_timed_from_the_end_of_the_one_before(check):
    check("""
        lib.launch_dependent_pair()
        lib.begin_recording(), lib.launch_dependent_pair(), lib.end_recording()
        for launch in lib.launch_dependent_pair, lib.launch_graph:
            with gpuprof.profile() as p:
                launch()
            first, second = (row.details["duration_ns"] for row in p.report.launches)
            assert (first.reason, second.reason) == (None, "dependent_launch"), p.report
            assert first.value > 9e5 and second.value < 1e5 and not causes(p.report), p.report
    """)


@pytest.mark.shares_gpu(counters=True)
def test_kernels_launched_from_the_device_get_a_finding(check):
    source = """
        for in_graph in 0, 1:
            for options in {}, {"metrics": "overview"}:
                with gpuprof.profile(**options) as p:
                    assert lib.launch_parent(in_graph) == 4
                is_whole = in_graph and options
                assert is_whole or "unseen_work" in causes(p.report), p.report
                assert is_whole or in_graph or is_incomplete(p.report), p.report
    """
    check(source, ("device_launches.cu", "-rdc=true", "-lcudadevrt"))


@pytest.mark.shares_gpu
def test_graphs_launched_from_the_device_get_a_finding(check):
    source = """
        with gpuprof.profile() as p:
            assert lib.launch_graph_from_device() == 1
        assert "unseen_work" in causes(p.report), p.report
    """
    check(source, ("device_launches.cu",))


@pytest.mark.shares_gpu
def test_only_a_child_with_a_context_gets_a_finding(check):
    check("""
        import subprocess, sys

        initializes = "import ctypes, time; ctypes.CDLL('libcuda.so.1').cuInit(0); time.sleep(0.3)"
        launches = f"import ctypes; ctypes.CDLL({lib._name!r}).prepare()"
        for source, expected in (initializes, []), (launches, ["child_process"]):
            with gpuprof.profile() as p:
                lib.launch_tick()
                subprocess.run([sys.executable, "-c", source], check=True)
            assert causes(p.report) == expected, p.report
            assert is_incomplete(p.report) == bool(expected)
    """)


def test_a_full_device_is_named_as_the_cause(check):
    check("""
        attach()
        with gpuprof.profile(metrics="overview") as p:
            lib.fill_memory()
            lib.launch_tick()
        assert causes(p.report)[:1] == ["device_memory"], p.report
    """)


@pytest.mark.long
@pytest.mark.usefixtures("needs_torch")
@pytest.mark.shares_gpu(counters=True)
def test_200_rounds_of_everything_leave_the_results_right(run):
    output = run(
        sys.executable, PROGRAMS / "mixed_rounds.py", 1, env={"PYTHONFAULTHANDLER": "1"}
    ).stdout
    print(output)
    tally = json.loads(output.splitlines()[-1])
    kinds = "trace", "sampled", "exact", "replayed", "detach", "torch", "graph"
    assert min(tally[kind] for kind in kinds) > 15
    assert tally["beside"] > 200 and tally["torch: empty"] <= 2
    assert sum(count for name, count in tally.items() if name.endswith("records_lost")) <= 3


@pytest.mark.usefixtures("needs_torch")
@pytest.mark.shares_gpu(counters=True)
def test_pinned_batches_are_bit_identical(run_python):
    result = run_python("""
        import hashlib, json, torch, gpuprof

        data = torch.randn(512, 4096, generator=torch.Generator().manual_seed(0))
        weights = torch.randn(4096, 256, device="cuda")

        def epoch(**loading):
            digests = []
            for (batch,) in torch.utils.data.DataLoader(
                torch.utils.data.TensorDataset(data), 32, pin_memory=True, **loading
            ):
                on_gpu = batch.cuda(non_blocking=True)
                (on_gpu @ weights).relu()
                digests.append(hashlib.sha256(on_gpu.cpu().numpy()).hexdigest())
            return digests

        truth, result = epoch(), {}
        for workers in 2, 0:
            with gpuprof.profile(metrics="roofline") as p:
                is_same = epoch(num_workers=workers) == truth
            findings = [(f.cause, f.severity, f.fix) for f in p.report.findings]
            result[workers] = is_same, p.report.capture.mode, findings
        print(json.dumps(result))
    """)
    is_same, mode, [(cause, severity, fix), first_copy] = result["2"]
    assert first_copy[:2] == ["unseen_work", "info"]  # it came before the fallback
    assert (is_same, mode, cause, severity) == (True, "trace", "replay_unsafe", "error")
    assert 'replay="steps"' in fix

    # Without workers the launching thread pins, which no replay can overtake.
    assert result["0"][:2] == [True, "exact"]
