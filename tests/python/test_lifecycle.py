"""A capture as a guest: beside stream captures, forks, faults and other tools."""

import contextlib
import os

import captures as c
import cuda_driver as cuda
import pytest
import variants

import gpuprof

EVERY_MODE = pytest.mark.parametrize("options", [variants.TRACE, variants.EXACT, variants.SAMPLED])


@EVERY_MODE
def test_a_profiler_gives_each_capture_its_own_report(gpu, options):
    def scenario():
        profiler = gpuprof.Profiler(launch_count=2, **options)
        reports = []
        for names in "abc", "de", "f":
            with profiler:
                c.launch_each(names)
            cuda.launch("between")
            reports.append(profiler.report)
        return reports

    assert [c.names(report) for report in gpu.run(scenario)] == [["a", "b"], ["d", "e"], ["f"]]


@pytest.mark.counters
def test_modes_take_turns_while_earlier_profilers_live_on(gpu):
    def scenario():
        modes = 2 * ["exact", "trace", "sampled", "exact"]
        profilers = [gpuprof.Profiler(mode=mode) for mode in modes[:4]]
        reports = []
        for profiler in 2 * profilers:
            with profiler:
                c.launch_each("ab")
            reports.append(profiler.report)
        return modes, reports

    modes, reports = gpu.run(scenario)
    assert [report.capture.mode for report in reports] == modes
    assert [c.names(report) for report in reports] == 8 * [["a", "b"]]
    c.check_counts(gpu, reports[3].launches)


@EVERY_MODE
def test_a_stream_capture_is_never_broken(gpu, options):
    def scenario():
        counter, side = cuda.Memory(), cuda.stream()
        profiler = gpuprof.Profiler(**options)

        def node():
            cuda.launch("node", memory=counter, stream=graph.stream)

        for name in "node", "k":
            cuda.function(name)
        with profiler:
            cuda.launch("k")
            with cuda.Graph() as graph:
                node()
                cuda.launch("k", stream=side)
                profiler.step()
            cuda.launch("k")
        inside = profiler.report

        profiler.start()
        cuda.launch("k")
        with cuda.Graph() as graph:
            node()
            profiler.stop()

        with cuda.Graph() as graph:
            profiler.start()
            node()
        graph.launch()
        return inside, profiler.stop(), counter.read()

    inside, started_within, runs = gpu.run(scenario)
    assert c.names(inside) == ["k", "k", "k"]
    assert (c.accounting(started_within), runs) == ({"measured": 1}, 1)


@EVERY_MODE
def test_a_destroyed_context_keeps_its_launches_and_frees_the_counters(gpu, options):
    def scenario():
        profiler = gpuprof.Profiler(strict=True, **options)
        with profiler, cuda.context():
            c.launch_each("ab")
        first = profiler.report
        with cuda.context(), profiler:
            c.launch_each("abc")
        with profiler:
            c.launch_each("abcd")
        return first, profiler.report

    assert [c.accounting(report) for report in gpu.run(scenario)] == [
        {"measured": 2},
        {"measured": 4},
    ]


@EVERY_MODE
def test_a_fault_stays_the_programs_to_see(gpu, options):
    def scenario():
        with gpuprof.profile(**options) as p, contextlib.suppress(cuda.Error):
            cuda.launch("wild", memory=8)
        return p.report, cuda.driver().cuCtxSynchronize()

    report, code = gpu.run(scenario)
    assert code == 700
    assert sum(c.accounting(report).values()) == 1
    assert report.findings


@EVERY_MODE
def test_a_forked_child_is_inert(gpu, options):
    def scenario():
        with gpuprof.profile(output="out-%p.json", **options) as p:
            cuda.launch("before")
            if os.fork() == 0:
                with gpuprof.range("child"):
                    assert c.error_of(p.stop).status == "invalid_state"
                raise SystemExit
            assert os.wait()[1] == 0
            cuda.launch("after")
        return p.report

    report = gpu.run(scenario)
    assert (c.names(report), report.ranges) == (["before", "after"], [])
    assert len(list(gpu.folder.glob("out-*"))) == 1


def test_a_child_forked_after_a_capture_never_calls_cupti(gpu):
    def scenario():
        c.capture(lambda: cuda.launch("k"))
        if os.fork() == 0:
            os._exit("spawn" not in str(c.error_of(gpuprof.Profiler().start)))
        return os.wait()[1]

    assert gpu.run(scenario) == 0


@EVERY_MODE
def test_the_current_context_is_left_as_it_was(gpu, options):
    def scenario():
        c.capture(lambda: c.in_threads(lambda: cuda.launch("k")), **options)
        return cuda.current_context()

    assert gpu.run(scenario) is None


@EVERY_MODE
def test_a_capture_works_after_detach(gpu, options):
    def scenario():
        profiler = gpuprof.Profiler(strict=True, **options)
        for names in "a", "bc":
            with profiler:
                c.launch_each(names)
                assert c.error_of(gpuprof.detach).status == "invalid_state"
            gpuprof.detach()
        return profiler.report

    assert c.accounting(gpu.run(scenario)) == {"measured": 2}


def test_another_tool_is_named_and_detached_only_on_request(gpu):
    def scenario():
        cuda.init()
        errors = c.error_of(gpuprof.Profiler().start), c.error_of(gpuprof.detach)
        return errors, c.capture(lambda: cuda.launch("k"), take_over=True)

    errors, report = gpu.run(scenario, sim={"subscriber": "Proton"})
    assert [(error.status, error.cause) for error in errors] == 2 * [
        ("unavailable", "other_profiler")
    ]
    assert "Proton" in str(errors[0])
    assert report.launches[0].duration_ns == cuda.sim_duration("k")


def test_a_cupti_too_old_to_decode_is_refused(gpu):
    def scenario():
        return c.error_of(gpuprof.Profiler().start)

    error = gpu.run(scenario, sim={"cupti": "11.8"})
    assert (error.status, error.cause) == ("unavailable", "cupti_mismatch")


@pytest.mark.counters
@pytest.mark.stand_in
def test_a_reset_between_captures_is_named_as_what_took_the_counters(gpu):
    def scenario():
        profiler = gpuprof.Profiler(metrics=c.ONE_PASS)
        cuda.init()
        with profiler:
            cuda.launch("before")
        cuda.call("cuDevicePrimaryCtxRelease_v2", 0)
        cuda.init()
        with profiler:
            cuda.launch("after")
        return profiler.report

    report = gpu.run(scenario)
    assert (report.capture.mode, c.names(report)) == ("trace", ["after"])
    assert c.causes(report) == ["counters_busy"]
    assert "cudaDeviceReset" in report.findings[0].fix
