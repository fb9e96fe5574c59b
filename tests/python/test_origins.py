"""Each launch, copy and host call has the stack and the line that issued it."""

import ctypes
import os
import shutil
import sys
import threading
from pathlib import Path

import captures as c
import cuda_driver as cuda
import pytest
from harness import ROOT

import gpuprof
from gpuprof._ffi import library


def find_python(version):
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    folder = Path(os.environ.get("GPUPROF_TEST_PYTHONS", ROOT / "build-pythons")) / version / "bin"
    return shutil.which("python", path=folder) or pytest.skip(f"needs Python {version} in {folder}")


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_stacks_are_those_that_python_itself_gives(gpu, version):
    process = gpu.command(find_python(version), Path(__file__).with_name("odd_lines.py"))
    assert process.returncode == 0, process.stderr


def test_a_library_that_takes_the_place_of_another_has_its_own_functions(gpu, build_c):
    source = Path(__file__).with_name("plugins.c")
    names = ["nvblox", "cudamatrix"]  # which only begin like NVIDIA's
    for name in names:
        flags = ["-shared", "-fPIC", f"-DPLUGIN={name}", "-o", f"lib{name}.so"]
        assert gpu.command("cc", source, *flags).returncode == 0

    process = gpu.command(build_c(source), *(f"./lib{name}.so" for name in names))
    assert process.stdout.split() == names, process.stderr


@pytest.mark.parametrize("minor", [8, 9, 10, 11, 12, 13, 14, 15])
def test_an_interpreter_that_is_not_what_it_says_gives_a_finding_and_no_lines(gpu, minor):
    if minor == sys.version_info.minor:
        pytest.skip("this one is")
    if {minor, sys.version_info.minor} in ({9, 10}, {13, 14}):
        pytest.skip("the check reads one frame's file and line, in which these two can agree")

    def scenario():
        here = sys._getframe()
        enable = library.lib.unchecked("gpuprof_python_enable")
        status = enable(3 << 24 | minor << 16, here.f_code.co_filename.encode(), here.f_lineno)
        return status, c.capture(lambda: cuda.launch("k"))

    status, report = gpu.run(scenario)
    assert status != 0 and report.launches[0].origin == gpuprof.Origin()
    assert [(row.cause, row.severity) for row in report.findings] == [("no_origins", "warning")]


@pytest.mark.counters
@pytest.mark.parametrize("mode", ["trace", "exact", "sampled"])
def test_every_mode_has_origins_and_saves_them(gpu, mode):
    def first():
        cuda.launch("k")

    def scenario():
        c.hide_driver()
        with gpuprof.profile(mode=mode) as p:
            first()
            cuda.launch("k")
        return p.report, list(p.report.launches), first.__code__.co_firstlineno + 1

    loaded, launches, line = gpu.run(scenario)
    origin = launches[0].origin
    assert [row.origin.function for row in launches] == ["first", "scenario"]
    assert (origin.line, origin.location) == (line, f"{Path(origin.file).name}:{line}")
    assert list(loaded.launches) == launches


@pytest.mark.counters
def test_steps_match_although_each_is_called_from_another_line(gpu):
    def scenario():
        with gpuprof.profile(metrics="roofline", replay="steps") as p:
            cuda.launch("k")
            p.step()
            while not p.done:
                cuda.launch("k")
                p.step()
        return p.report

    report = gpu.run(scenario)
    assert report.capture.passes > 1 and (report.accounting.measured, report.findings) == (1, [])


def test_off_has_no_origins_and_still_accounts_for_the_time(gpu):
    def scenario():
        return c.capture(lambda: (cuda.launch("k"), cuda.synchronize()), origins="off")

    report = gpu.run(scenario)
    assert {row.origin for row in [*report.launches, *report.calls, *report.idle]} == {
        gpuprof.Origin()
    }
    assert report.launches[0].issue_ns is None
    assert report.busy_ns + sum(row.duration_ns for row in report.idle) == report.wall_ns


def test_frameworks_are_known_by_their_folders_and_not_by_their_names(gpu):
    files = {
        "site-packages/triton/__init__.py": "def run(work): work()",
        "site-packages/layers.py": "import triton, cuda_driver as c\n"
        "def forward(): triton.run(functools.partial(c.launch, 'k'))\nimport functools",
        "triton/mine.py": "import cuda_driver as c\ndef own(): c.launch('k')",
    }
    for name, text in files.items():
        (gpu.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (gpu.folder / name).write_text(text)

    process = gpu.script("""
        import os, sys, captures, gpuprof
        captures.hide_driver()
        sys.path[:0] = map(os.path.abspath, ["site-packages", "triton"])
        import layers, mine
        report = captures.capture(lambda: (layers.forward(), mine.own()))
        print(*(row.origin for row in report.launches))
    """)
    assert process.stdout == "layers.py:2 mine.py:2\n", process.stderr


def test_a_thread_without_python_has_no_line_of_another_thread(gpu):
    def scenario():
        libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
        cuda.launch("k")
        with gpuprof.profile() as p:
            libc.pthread_create(ctypes.byref(thread), None, cuda.driver().cuCtxSynchronize, None)
            libc.pthread_join(thread, None)
            cuda.launch("k")
        return p.report

    (call,) = gpu.run(scenario).calls
    assert (call.name, call.origin) == ("cuCtxSynchronize", gpuprof.Origin())


def test_daemon_threads_may_launch_while_python_ends(gpu):
    def scenario():
        def launch_for_ever(depth=30):
            cuda.init()
            while not depth:
                cuda.launch("k")
            launch_for_ever(depth - 1)

        cuda.launch("k")
        library.lib.gpuprof_profiler_new(handle := ctypes.c_void_p())
        library.lib.gpuprof_profiler_start(handle)
        threads = [threading.Thread(target=launch_for_ever, daemon=True) for _ in range(4)]
        for thread in threads:
            thread.start()
        while cuda.sim_runs("k") < 200:
            pass
        return [thread.is_alive() for thread in threads]

    assert gpu.run(scenario, sim={"launch_us": 100}) == [True] * 4
