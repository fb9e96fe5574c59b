"""Python's side of a capture: its life cycle, options, warnings and progress bar."""

import io
import os
import pickle
import re
import sys
import time
import types
import warnings

import cuda_driver as cuda
import pytest

import gpuprof
from gpuprof._capture.progress import Progress, describe


def names(report):
    return [launch.name for launch in report.launches]


def error_of(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except gpuprof.Error as error:
        return error
    return None


def test_a_profiler_is_reusable_until_closed(gpu):
    def scenario():
        profiler = gpuprof.Profiler()
        early = [
            error_of(profiler.stop),
            error_of(profiler.step),
            error_of(lambda: profiler.report),
        ]
        seen = []
        for name in ("first", "second"):
            with profiler:
                cuda.launch(name)
                nested = error_of(gpuprof.profile().start)
            seen += names(profiler.report)
        profiler.close()
        return seen, [*early, nested, error_of(profiler.start)], names(profiler.report)

    seen, errors, kept = gpu.run(scenario)
    assert seen == ["first", "second"]
    assert [error.status for error in errors] == ["invalid_state"] * 5
    assert kept == ["second"]


@pytest.mark.parametrize("kind", [ValueError, KeyboardInterrupt])
def test_an_exception_stops_the_capture_and_propagates(gpu, kind):
    def scenario():
        try:
            with gpuprof.profile(output="/nowhere/report.json") as p, gpuprof.range("doomed"):
                cuda.launch("before")
                raise kind
        except kind:
            with gpuprof.profile() as again:
                cuda.launch("after")
        return p.report, again.report

    first, second = gpu.run(scenario, env={"PYTHONWARNINGS": "error"})
    assert [(row.name, row.range) for row in first.launches] == [("before", "doomed")]
    assert [(row.name, row.range) for row in second.launches] == [("after", "")]


def test_a_failed_save_raises_and_keeps_the_report(gpu):
    def scenario():
        os.mkdir("gone")
        profiler = gpuprof.profile(output="gone/report.json")
        profiler.start()
        cuda.launch("kept")
        os.rmdir("gone")
        return error_of(profiler.stop), profiler.report

    error, report = gpu.run(scenario)
    assert error.status == "io"
    assert names(report) == ["kept"]


def test_a_capture_that_is_never_stopped_is_saved_at_exit(gpu):
    def scenario():
        sys.profiler = gpuprof.Profiler(output="left.json")
        sys.profiler.start()
        cuda.launch("left")

    gpu.run(scenario)
    assert names(gpuprof.load(gpu.folder / "left.json")) == ["left"]


def test_a_notebook_cell_that_failed_can_be_run_again(gpu):
    def scenario():
        abandoned = gpuprof.Profiler()
        abandoned.start()
        cuda.launch("first")
        sys.last_value = ValueError()
        with gpuprof.profile() as p:
            cuda.launch("second")
        return names(abandoned.report), names(p.report)

    assert gpu.run(scenario) == (["first"], ["second"])


def test_a_forked_child_leaves_the_capture_alone(gpu):
    def scenario():
        with gpuprof.profile(output="%p.json", progress=True) as p:
            cuda.launch("before")
            child = os.fork()
            if child:
                status = os.waitpid(child, 0)[1]
                cuda.launch("after")
        if not child:
            sys.exit(0 if p.done and "forked" in str(error_of(lambda: p.report)) else 1)
        return status, names(p.report)

    assert gpu.run(scenario) == (0, ["before", "after"])
    assert len(list(gpu.folder.glob("*.json"))) == 1


def test_python_values_become_options(gpu):
    def scenario():
        options = {"kernels": ["a", "regex:^b{1,2}$"], "launch_count": 2.0, "devices": (0,)}
        with gpuprof.profile(**options, strict=False, metrics=None, output=gpu.folder / "r") as p:
            for name in ("c", "bb", "a", "a"):
                cuda.launch(name)
        with gpuprof.profile(**p.report.settings) as again:
            cuda.launch("a")
        return p.report, again.report

    report, again = gpu.run(scenario)
    assert names(report) == ["bb", "a"]
    assert report.settings["kernels"] == ["a", "regex:^b{1,2}$"]
    assert again.settings == report.settings


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"metircs": "overview"}, "metrics"),
        ({"mode": "exakt"}, "exact"),
        ({"mode": ["trace", "exact"]}, "mode"),
        ({"launch_count": 1.5}, "1.5"),
        ({"kernels": "a\0b"}, "NUL"),
        ({"kernels": re.compile("a+")}, '"regex:a+"'),
    ],
)
def test_a_bad_option_is_an_error_that_survives_pickling(options, text):
    error = pickle.loads(pickle.dumps(error_of(gpuprof.profile, **options)))
    assert error.status == "invalid_argument"
    assert text in str(error)


def test_only_from_environment_reads_variables(gpu):
    def scenario():
        seen = []
        for profiler in (gpuprof.Profiler(), gpuprof.Profiler.from_environment(launch_count=1)):
            with profiler:
                for name in "abb":
                    cuda.launch(name)
            seen.append("".join(names(profiler.report)))
        return seen

    assert gpu.run(scenario, env={"GPUPROF_KERNELS": "b", "GPUPROF_LAUNCH_COUNT": 5}) == [
        "abb",
        "b",
    ]


def test_range_is_a_decorator_too(gpu):
    def scenario():
        @gpuprof.range
        def bare():
            cuda.launch("k")

        @gpuprof.range("named é")
        def named():
            bare()
            return 7

        with gpuprof.profile() as p:
            result = named()
        return result, p.report.launches[0].range

    assert gpu.run(scenario) == (7, "named é/scenario.<locals>.bare")


def test_range_refuses_what_it_cannot_cover():
    with pytest.raises(TypeError, match="only after the call"):
        gpuprof.range("lazy")(lambda: (yield))
    with pytest.raises(TypeError, match="a name or a function"):
        gpuprof.range(3)


def warnings_of(launches, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with gpuprof.profile(**options):
            for _ in range(launches):
                cuda.launch("k")
    return [(each.category, str(each.message).partition(":")[0], each.filename) for each in caught]


@pytest.mark.counters
def test_a_fallback_or_an_empty_capture_warns_at_the_users_line(gpu):
    def scenario():
        found = [warnings_of(1), warnings_of(1, kernels="j"), warnings_of(1, metrics="overview")]
        return found, warnings_of(1, ranks=1), sys.argv[0]

    found, other_rank, file = gpu.run(scenario, sim={"counters_error": 35}, env={"RANK": 0})
    assert found == [
        [],
        [(gpuprof.CaptureWarning, "kernel_filter", file)],
        [(gpuprof.CaptureWarning, "permission_denied", file)],
    ]
    assert other_rank == []


def test_cupti_is_taken_only_from_a_torch_profiler_that_has_finished(gpu):
    def scenario():
        errors = [error_of(gpuprof.profile().start)]
        module = sys.modules["torch.autograd.profiler"] = types.ModuleType("profiler")
        module.profile = type("profile", (), {"entered": True})
        session, module._is_profiler_enabled = module.profile(), True
        errors.append(error_of(gpuprof.profile().start))
        session.kineto_results, module._is_profiler_enabled = object(), False
        errors.append(error_of(gpuprof.profile(take_over=False).start))
        with gpuprof.profile() as p:
            cuda.launch("k")
        return [error.cause for error in errors], names(p.report)

    assert gpu.run(scenario, sim={"subscriber": "kineto"}) == (["other_profiler"] * 3, ["k"])


def test_detaching_after_a_torch_profiler_that_has_finished_is_no_error(gpu):
    def scenario():
        refusal = error_of(gpuprof.profile().start), error_of(gpuprof.detach)
        module = sys.modules["torch.autograd.profiler"] = types.ModuleType("profiler")
        module.profile = type("profile", (), {"entered": True, "kineto_results": object()})
        module.session = module.profile()
        return [error.cause for error in refusal], gpuprof.detach()

    assert gpu.run(scenario, sim={"subscriber": "kineto"}) == (["other_profiler"] * 2, None)


@pytest.mark.counters
def test_the_loop_ends_after_one_step_for_each_pass(gpu):
    def scenario():
        steps = 0
        with gpuprof.profile(metrics="roofline,dram_read_bytes", replay="steps") as p:
            while not p.done:
                cuda.launch("k")
                p.step()
                steps += 1
        return steps, p.done, p.report

    steps, done, report = gpu.run(scenario)
    assert steps == report.capture.passes > 1
    assert done
    assert report.totals["dram_read_bytes"] is not None


@pytest.mark.parametrize("terminal", [False, True])
def test_the_progress_bar_redraws_only_on_a_terminal(gpu, terminal):
    def scenario():
        sys.stderr = type("Stream", (io.StringIO,), {"isatty": lambda _: terminal})()
        cuda.function("k")
        with gpuprof.profile(progress=True):
            cuda.launch("k")
            while "1 launches" not in sys.stderr.getvalue():
                time.sleep(0.02)
            time.sleep(0.5)
        return sys.stderr.getvalue()

    drawn = gpu.run(scenario)
    if terminal:
        assert drawn.count("\r") >= 2
        assert drawn.endswith("\r\x1b[K")
        assert "\n" not in drawn
    else:
        assert drawn.count("gpuprof [") == drawn.count("\n") <= 2
        assert "\x1b" not in drawn


def test_the_bar_fills_with_the_steps():
    line = describe(Progress(seen=1200, selected=600, steps=2, steps_needed=8, done=0), 3.2)
    assert line == "gpuprof [#####---------------] step 2 of 8, 1,200 launches, 600 counted, 3 s"


def test_a_star_import_leaves_the_built_in_range_alone():
    assert "range" not in gpuprof.__all__
