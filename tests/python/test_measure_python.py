"""gpuprof.measure: Python functions run by C, on a set-up that is kept."""

import ctypes
import signal

import cuda_driver as cuda
import pytest

import gpuprof
from gpuprof._capture.workload import Workload


@pytest.mark.counters
def test_fn_runs_for_each_pass_of_each_repeat_and_reset_is_not_measured(gpu):
    def scenario():
        calls = []

        def call(name):
            calls.append(name)
            cuda.launch(name)
            return "ignored"

        options = {"metrics": "roofline,dram_read_bytes", "warmup": 2, "repeat": 3}
        return gpuprof.measure(lambda: call("fn"), reset=lambda: call("reset"), **options), calls

    report, calls = gpu.run(scenario)
    assert calls == ["reset", "fn"] * (2 + 3 * report.capture.passes)
    assert [launch.name for launch in report.launches] == ["fn"]
    assert report.total_details["dram_read_bytes"].spread is not None


@pytest.mark.parametrize("where", ["fn", "reset"])
def test_an_exception_propagates_and_the_next_call_works(gpu, where):
    def scenario():
        functions = {"fn": lambda: cuda.launch("k"), where: lambda: {}["missing"]}
        try:
            gpuprof.measure(**functions)
        except KeyError as error:
            return error, gpuprof.measure(lambda: cuda.launch("k")).accounting.measured

    error, measured = gpu.run(scenario)
    assert (error.args, error.__context__, measured) == (("missing",), None, 1)


def test_ctrl_c_that_arrives_while_c_runs_is_not_lost():
    work = Workload(lambda: None, None, warmup=0, repeat=1)
    # No Python runs between the two calls that map() makes, just as none would inside the library.
    calls = [(ctypes.CDLL(None)["raise"], signal.SIGINT), (work.struct.run, None)]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert list(map(ctypes._CFuncPtr.__call__, *zip(*calls))) == [0, 1]
    finally:
        signal.signal(signal.SIGINT, previous)
    assert [type(error) for error in work.raised] == [KeyboardInterrupt]


@pytest.mark.counters
@pytest.mark.stand_in
def test_equal_options_share_one_set_up_until_detach(gpu):
    def scenario():
        def read(grid, metrics):
            report = gpuprof.measure(lambda: cuda.launch("k", grid), metrics=metrics, strict=True)
            return report.totals["dram_read_bytes"]

        values = [read(1, "dram_read_bytes")]
        cuda.sim_set(fail="cuptiRangeProfilerEnable=999")
        values.append(read(2, ["dram_read_bytes"]))
        gpuprof.detach()
        try:
            read(3, "dram_read_bytes")
        except gpuprof.Error as error:
            return values, error.status

    values, after_detach = gpu.run(scenario)
    assert values == [8 * cuda.sim_work("k", grid) for grid in (1, 2)]
    assert after_detach == "unavailable"


@pytest.mark.counters
def test_the_kept_profiler_is_in_no_ones_way(gpu):
    def scenario():
        options = {"metrics": "instructions", "strict": True}
        reports = [gpuprof.measure(lambda: cuda.launch("k"), **options)]
        with gpuprof.profile(**options) as p:
            cuda.launch("k")
        reports += [p.report, gpuprof.Profiler(**options).measure(lambda: cuda.launch("k"))]
        reports.append(gpuprof.measure(lambda: cuda.launch("k"), **options))
        return {report.totals["instructions"] for report in reports}

    (instructions,) = gpu.run(scenario)
    assert instructions > 0


def test_bad_arguments_are_refused_before_anything_runs():
    with pytest.raises(TypeError, match="takes a function"):
        gpuprof.measure(3.0)
    for counts in ({"repeat": 0}, {"warmup": -1}, {"repeat": 2**32}):
        with pytest.raises(gpuprof.Error, match="out of range"):
            gpuprof.measure(pytest.fail, **counts)
