"""Profilers used from several threads: each call gives the right result or a clean Error."""

import collections
import contextlib
import gc
import os
import random
import signal
import sys
import threading
import time
from concurrent import futures

import captures as c
import cuda_driver as cuda
import pytest

import gpuprof

QUIET = {"PYTHONWARNINGS": "ignore"}


def at_once(*functions):
    """Their results, with None for one that was refused as out of order."""
    gate = threading.Barrier(len(functions))

    def call(function):
        gate.wait()
        try:
            return function()
        except gpuprof.Error as error:
            if error.status != "invalid_state":
                raise

    sys.setswitchinterval(1e-5)
    with futures.ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(call, functions))


@pytest.mark.parametrize("shared", [False, True])
def test_of_two_starts_one_wins_and_gets_its_report(gpu, shared):
    def scenario():
        cuda.launch("k")
        for _ in range(100):
            first = gpuprof.Profiler()
            profilers = [first, first if shared else gpuprof.Profiler()]
            started = at_once(*(lambda p=p: p.__enter__() for p in profilers))
            (winner,) = filter(None, started)
            cuda.launch("k")
            assert c.names(winner.stop()) == ["k"]

    gpu.run(scenario)


@pytest.mark.parametrize("other", ["close", "stop", "step"])
def test_close_beside_another_call_keeps_the_report(gpu, other):
    def scenario():
        for _ in range(100):
            with gpuprof.Profiler() as profiler:
                cuda.launch("k")
                at_once(profiler.close, getattr(profiler, other))
            assert (c.names(profiler.report), profiler.done) == (["k"], True)
            assert "closed" in str(c.error_of(profiler.start))

    gpu.run(scenario)


def test_a_measuring_has_the_capture_from_its_first_warm_up_to_its_last_repeat(gpu):
    def scenario():
        profiler, other, refusals = gpuprof.Profiler(), gpuprof.Profiler(), []
        calls = [profiler.start, profiler.step, profiler.stop, other.start, gpuprof.detach]
        calls += [lambda: gpuprof.measure(int), lambda: profiler.measure(int)]

        def intrude():
            refusals.extend(c.error_of(call).status for call in calls)
            refusals.extend(at_once(lambda: c.error_of(other.start).status))

        report = profiler.measure(lambda: (intrude(), cuda.launch("k")), reset=intrude, repeat=2)
        return refusals, report, profiler.report is report

    refusals, report, kept = gpu.run(scenario)
    assert refusals == ["invalid_state"] * 8 * 6
    assert (c.names(report), kept) == (["k"], True)


@pytest.mark.counters
@pytest.mark.stand_in
@pytest.mark.parametrize("from_a_thread", [False, True])
def test_close_during_a_measuring_takes_effect_at_its_end(gpu, from_a_thread):
    def scenario():
        profiler = gpuprof.Profiler(metrics=c.ONE_PASS, strict=True)

        def run():
            at_once(profiler.close) if from_a_thread else profiler.close()
            cuda.launch("k")

        return profiler.measure(run), c.error_of(profiler.measure, run)

    report, error = gpu.run(scenario)
    assert "closed" in str(error)
    c.check_counts(gpu, report.launches)


def test_a_refused_call_leaves_the_last_report_and_the_running_capture(gpu):
    def scenario():
        with gpuprof.Profiler() as earlier:
            cuda.launch("earlier")
        with gpuprof.Profiler() as running:
            cuda.launch("running")
            calls = earlier.start, running.start, lambda: earlier.measure(int), earlier.stop
            assert at_once(*calls, lambda: running.measure(int)) == [None] * 5
        return c.names(earlier.report), c.names(running.report)

    assert gpu.run(scenario) == (["earlier"], ["running"])


def test_a_collected_profiler_saves_its_capture_and_ends_its_bar(gpu):
    def scenario():
        def start_and_drop():
            profiler = gpuprof.Profiler(output="dropped.json", progress=True)
            profiler.cycle = profiler
            profiler.start()
            cuda.launch("k")

        at_once(start_and_drop)
        at_once(gc.collect, gc.collect)
        return c.capture(lambda: cuda.launch("next")), threading.active_count()

    report, threads = gpu.run(scenario)
    assert (c.names(report), threads) == (["next"], 1)
    assert c.names(gpuprof.load(gpu.folder / "dropped.json")) == ["k"]


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"metrics": c.ONE_PASS}, marks=pytest.mark.counters)]
)
def test_a_random_mix_of_calls_gives_one_report_for_each_start(gpu, options):
    def scenario():
        cuda.launch("k")
        profilers = [gpuprof.Profiler(progress=index == 0, **options) for index in range(3)]
        events = []

        def fork(profiler):
            child = os.fork()
            if child == 0:
                profiler.close()
                os._exit(c.error_of(profiler.stop).status != "invalid_state")
            assert os.waitpid(child, 0)[1] == 0

        def block(_):
            with gpuprof.profile(**options) as own:
                cuda.launch("k")
            assert c.names(own.report) == ["k"]

        def measure(function):
            report = function(lambda: cuda.launch("k"), repeat=2)
            assert c.names(report) == ["k"], report

        calls = {
            "start": gpuprof.Profiler.start,
            "stop": lambda p: p.stop().accounting,
            "step": gpuprof.Profiler.step,
            "done": lambda p: p.done,
            "report": lambda p: p.report.accounting,
            "measure": lambda p: measure(p.measure),
            "shared measure": lambda _: measure(
                lambda fn, repeat: gpuprof.measure(fn, repeat=repeat, **options)
            ),
            "block": block,
            "detach": lambda _: gpuprof.detach(),
            "collect": lambda _: gc.collect(0),
            "fork": fork,
        }
        weights = [{"stop": 30, "fork": 1}.get(name, 5) for name in calls]

        def work(seed, count):
            chance = random.Random(seed)
            cuda.init()
            for name in chance.choices(list(calls), weights, k=count):
                time.sleep(chance.random() / 1000)
                try:
                    calls[name](chance.choice(profilers))
                    events.append(name)
                except gpuprof.Error as error:
                    assert error.status == "invalid_state", error

        def work_in_threads(first_seed, count, *others):
            at_once(*(lambda i=i: work(first_seed + i, count) for i in range(4)), *others)

        for seed in range(0, 400, 4):
            work_in_threads(seed, 100)
            if set(events) == set(calls):
                break
        events += ["stop" for profiler in profilers if at_once(profiler.stop)[0]]
        counts = collections.Counter(events)

        work_in_threads(1000, 30, *(lambda p=p: (time.sleep(0.005), p.close()) for p in profilers))
        block(None)
        return counts, len(calls), threading.active_count()

    counts, kinds, threads = gpu.run(scenario, env=QUIET, timeout=180)
    assert counts["start"] == counts["stop"]
    assert (len(counts), threads) == (kinds, 1)


def test_ctrl_c_during_a_start_stops_only_the_capture_that_it_began(gpu):
    def scenario():
        library = sys.modules["gpuprof._ffi.library"].lib
        start, profiler = library.gpuprof_profiler_start, gpuprof.Profiler()

        def interrupted(handle):
            try:
                start(handle)
            finally:
                signal.raise_signal(signal.SIGINT)

        def start_with_ctrl_c():
            library.gpuprof_profiler_start = interrupted
            with contextlib.suppress(KeyboardInterrupt):
                profiler.start()
            library.gpuprof_profiler_start = start

        signal.signal(signal.SIGINT, signal.default_int_handler)
        start_with_ctrl_c()
        profiler.start()
        start_with_ctrl_c()
        cuda.launch("k")
        return profiler.stop()

    assert c.names(gpu.run(scenario)) == ["k"]


def test_python_exits_cleanly_while_daemon_threads_profile(gpu):
    source = """
        import contextlib, threading, cuda_driver as cuda, gpuprof

        shared, rounds = gpuprof.Profiler(), threading.Semaphore(0)

        def block():
            with shared:
                cuda.launch("k")

        def for_ever(call):
            cuda.init()
            while True:
                with contextlib.suppress(gpuprof.Error):
                    call()
                    rounds.release()

        cuda.launch("k")
        for call in block, block, lambda: gpuprof.measure(lambda: cuda.launch("k")):
            threading.Thread(target=for_ever, args=[call], daemon=True).start()
        for _ in range(5):
            rounds.acquire()
    """
    for _ in range(5):
        process = gpu.script(source, env=QUIET)
        assert (process.returncode, process.stderr) == (0, "")
