"""gpuprof run takes programs as people type them, and keeps the report however they end."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

import gpuprof

LAUNCH = "import cuda_driver as cuda, os, signal, sys, time\ncuda.launch('first')\n"
RUN = ("-m", "gpuprof", "run", "--no-progress")
LIKE_TORCH = Path(__file__).parent / "like_torch"

LINKED = r"""
#define _POSIX_C_SOURCE 200809L
#include <gpuprof/gpuprof.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include "workload.h"
int main(int count, char **words)
{
    const char *how = count > 1 ? words[1] : "";
    gpuprof_profiler *own;
    if (strcmp(how, "starts") == 0 && gpuprof_start_from_environment())
        return 9;
    for (unsigned step = 0; step < 4; step++) {
        workload_launch("k", step + 1);
        gpuprof_step();
    }
    if (strcmp(how, "own") == 0)
        return gpuprof_profiler_new(&own) || gpuprof_profiler_start(own);
    if (strcmp(how, "term") == 0 && raise(SIGTERM) == 0)
        puts("survived");
    return strcmp(how, "fails") == 0 ? 7 : 0;
}
"""


def write(gpu, source, name="app.py", head=LAUNCH):
    path = gpu.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(head + textwrap.dedent(source))
    path.chmod(0o755)


def run(gpu, *arguments, **settings):
    return gpu.python(*RUN, *arguments, **settings)


def saved(gpu):
    return gpuprof.load(gpu.folder / "r.json")


def names(report):
    return [launch.name for launch in report.launches]


@pytest.fixture
def linked(gpu, build_c):
    (gpu.folder / "linked.c").write_text(LINKED)
    return build_c(gpu.folder / "linked.c")


@pytest.mark.parametrize(
    "words",
    [
        ["python3", "app.py"],
        [sys.executable, "app.py"],
        ["python", "-u", "-X", "utf8", "app.py"],
        ["python3", "-m", "app"],
        ["python3", "-um", "app"],
        ["python3", "-c", "exec(open('app.py').read())"],
        ["--", "python3", "app.py"],
        ["ours"],
        ["by-env"],
        ["by-shell"],
        ["bin/by-shell"],
        ["by-pip"],
        ["bin/by-pip"],
    ],
    ids=" ".join,
)
def test_a_python_command_is_profiled_as_it_is_typed(gpu, words):
    ending = "print(sys.argv[1:]); sys.exit(3)"
    write(gpu, ending)
    write(gpu, ending, "bin/ours", f"#!{sys.executable}\n{LAUNCH}")
    write(gpu, ending, "bin/by-env", f"#!/usr/bin/env python3\n{LAUNCH}")
    write(gpu, 'exec python3 app.py "$@"', "bin/by-shell", "#!/bin/sh\n")
    polyglot = f"#!/bin/sh\n'''exec' {sys.executable} \"$0\" \"$@\"\n' '''\n"
    write(gpu, ending, "bin/by-pip", polyglot + LAUNCH)
    for namesake in "python", "python3", "ours":
        (gpu.folder / namesake).mkdir()
    path = os.pathsep.join([str(gpu.folder / "bin"), os.path.dirname(sys.executable), os.defpath])

    process = run(gpu, "-o", "r.json", "-k", "f*", *words, "-k", "x y", env={"PATH": path})
    assert (process.returncode, process.stdout) == (3, "['-k', 'x y']\n"), process.stderr
    assert names(saved(gpu)) == ["first"]
    assert saved(gpu).settings["kernels"] == ["f*"]
    assert "first" in process.stderr


@pytest.mark.parametrize("word", ["-mapp", "-umapp", "-cimport app"])
def test_a_module_or_a_command_ends_pythons_own_flags(gpu, word):
    write(gpu, "print(sys.argv[1:])")
    process = run(gpu, sys.executable, word, "-I")
    assert (process.returncode, process.stdout) == (0, "['-I']\n"), process.stderr


def test_a_python_of_its_own_keeps_its_modules_and_its_sitecustomize(gpu):
    write(gpu, "MARK = 'site'", "extra/sitecustomize.py", "")
    write(gpu, "MARK = 'mine'", "html.py", "")
    write(gpu, "import html, sitecustomize; print(html.MARK, sitecustomize.MARK, sys.path)")
    variables = gpu.environment()
    settings = {"env": {"PYTHONPATH": f"{variables['PYTHONPATH']}:{gpu.folder / 'extra'}"}}

    plain = gpu.python("-u", "app.py", **settings)
    ours = run(gpu, sys.executable, "-u", "app.py", **settings)
    assert plain.stdout.startswith("mine site")
    assert (ours.returncode, ours.stdout) == (0, plain.stdout), ours.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["python3", "-I", "app.py"], "With -I, Python would not load gpuprof"),
        (["python3", "-uW", "ignore", "-I", "app.py"], "With -I, Python would not"),
        (["true"], "does not link libgpuprof"),
        (["job.sh"], "add --target-processes all"),
        (["--target-processes", "all", "-o", "r%q{ONLY_IN_WORKERS}", "app.py"], "write %r"),
        (["no-such-thing"], "There is no script or command"),
        (["--attachable", "-k", "x", "app.py"], "Give --kernels to gpuprof attach"),
    ],
)
def test_what_cannot_be_profiled_is_refused_before_it_runs(gpu, words, message):
    write(gpu, "print('ran')")
    write(gpu, "echo ran\npython3 app.py", "job.sh", "#!/bin/sh\n")
    process = run(gpu, *words)
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr


@pytest.mark.stand_in
@pytest.mark.parametrize(
    ("how", "status"), [("", 0), ("starts", 0), ("fails", 7), ("term", -signal.SIGTERM)]
)
def test_a_compiled_program_only_has_to_link_the_library(gpu, linked, how, status):
    process = run(gpu, "--json", "--steps", "2-", linked, how)
    assert process.returncode == status, process.stderr
    summary = json.loads(process.stdout)
    assert (summary["accounting"]["measured"], summary["findings"]) == (2, [])
    assert not list(gpu.folder.glob("*.json"))


@pytest.mark.stand_in
def test_a_programs_own_capture_comes_first_and_the_report_says_so(gpu, linked):
    process = run(gpu, "-o", "r.json", linked, "own")
    assert (process.returncode, len(saved(gpu).launches)) == (0, 4), process.stderr
    assert "ended early" in saved(gpu).findings[0].message


NO_CUPTI = {"env": {"GPUPROF_LIBCUPTI": "/absent/libcupti.so"}}
STRICT = ("--strict", "--set", "basic")


@pytest.mark.stand_in
@pytest.mark.parametrize("flags", [[], ["--target-processes", "all"]], ids=len)
@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_command_does_not_run_when_its_capture_cannot_start(gpu, linked, flags, is_compiled):
    words = [linked, "fails"] if is_compiled else [sys.executable, "-c", "exit(7)"]
    process = run(gpu, *flags, *words, **NO_CUPTI)
    assert (process.returncode, process.stderr.count("gpuprof:")) == (2, 1), process.stderr
    assert "/absent/libcupti.so" in process.stderr


@pytest.mark.stand_in
@pytest.mark.parametrize("is_compiled", [False, True])
def test_a_descendant_whose_capture_cannot_start_runs_on(gpu, linked, is_compiled):
    job = f"{linked} fails" if is_compiled else f"{sys.executable} -c 'exit(7)'"
    process = run(gpu, "--target-processes", "all", "sh", "-c", f"{job}; echo $?", **NO_CUPTI)
    assert (process.returncode, process.stdout) == (2, "7\n")
    assert "/absent/libcupti.so" in process.stderr.rpartition("gpuprof:")[2]


@pytest.mark.stand_in
def test_a_program_that_opens_the_library_later_is_not_ended_midway(gpu):
    (gpu.folder / "late.c").write_text(
        "#include <dlfcn.h>\n#include <stdlib.h>\n"
        'int main(void) { return dlopen(getenv("GPUPROF_LIBRARY"), RTLD_NOW) ? 7 : 1; }\n'
    )
    assert gpu.command("cc", "late.c", "-o", "late", "-ldl").returncode == 0
    assert run(gpu, "--target-processes", "all", "./late", **NO_CUPTI).returncode == 7


@pytest.mark.counters
@pytest.mark.stand_in
@pytest.mark.parametrize("flags", [[], ["--target-processes", "all", "timeout", "50"]], ids=len)
def test_strict_fails_on_a_refusal_in_another_process(gpu, flags):
    write(gpu, "print('ran')")
    process = run(gpu, *STRICT, *flags, sys.executable, "-u", "app.py", sim={"counters_error": 35})
    assert (process.returncode, process.stdout) == (2, "ran\n"), process.stderr


@pytest.mark.counters
@pytest.mark.stand_in
def test_strict_fails_on_a_refusal_in_a_compiled_program(gpu, linked):
    assert run(gpu, *STRICT, linked).returncode == 0
    process = run(gpu, *STRICT, linked, sim={"counters_error": 35})
    assert process.returncode == 2, process.stderr
    assert "gpuprof: " in process.stderr


def test_a_command_that_is_killed_is_said_to_be_missing(gpu):
    write(gpu, "time.sleep(0.5); os.kill(os.getpid(), signal.SIGKILL)")
    process = run(gpu, sys.executable, "-u", "app.py")
    assert process.returncode == -signal.SIGKILL
    assert "was killed or crashed" in process.stderr


ENDINGS = {
    "kill": "os.kill(os.getpid(), signal.SIGTERM)",
    "raise": "signal.raise_signal(signal.SIGTERM)",
    "server": """
        before = signal.signal(signal.SIGTERM, lambda *_: None)
        assert before == signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, before)
        signal.raise_signal(signal.SIGTERM)
    """,
}
IN_EITHER_PROCESS = pytest.mark.parametrize("python", [[], [sys.executable, "-u"]], ids=len)


@IN_EITHER_PROCESS
@pytest.mark.parametrize("ending", ENDINGS)
def test_sigterm_saves_the_report_and_ends_the_program_there(gpu, python, ending):
    write(gpu, textwrap.dedent(ENDINGS[ending]) + "\nprint('survived', flush=True)")
    process = run(gpu, "-o", "r.json", *python, "app.py")
    assert (process.returncode, process.stdout) == (-signal.SIGTERM, "")
    assert names(saved(gpu)) == ["first"]
    assert "first" in process.stderr


@pytest.mark.stand_in
@IN_EITHER_PROCESS
def test_sigterm_from_outside_waits_neither_for_python_nor_for_a_stuck_kernel(gpu, python):
    write(
        gpu,
        """
        cuda.synchronize()
        cuda.launch("stuck", (2_000_000_000, 10))
        print(flush=True)
        cuda.synchronize()
        """,
    )
    command = [sys.executable, *RUN, "-o", "r.json", "--max-wait", "50ms", *python, "app.py"]
    with subprocess.Popen(
        command, env=gpu.environment(), cwd=gpu.folder, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.terminate()
        time.sleep(0.02)
        process.terminate()
        assert process.wait(15) == -signal.SIGTERM
    assert (saved(gpu).accounting.measured, saved(gpu).accounting.lost) == (1, 1)


def test_the_programs_own_handler_of_sigterm_stays(gpu):
    write(
        gpu,
        """
        signal.signal(signal.SIGTERM, lambda *_: cuda.launch("handled"))
        os.kill(os.getpid(), signal.SIGTERM)
        cuda.launch("last")
        """,
    )
    assert run(gpu, "-o", "r.json", "app.py").returncode == 0
    assert names(saved(gpu)) == ["first", "handled", "last"]


def test_a_forked_child_dies_of_sigterm_at_once_and_saves_nothing(gpu):
    write(
        gpu,
        """
        if os.fork() == 0:
            os.kill(os.getpid(), signal.SIGTERM)
        print(os.wait()[1], os.path.exists("r.json"))
        """,
    )
    assert run(gpu, "-o", "r.json", "app.py").stdout == "15 False\n"


@IN_EITHER_PROCESS
def test_os_exit_keeps_the_report(gpu, python):
    write(gpu, "os._exit(4)")
    assert run(gpu, "-o", "r.json", *python, "app.py").returncode == 4
    assert names(saved(gpu)) == ["first"]


AGAIN = """
    if not sys.argv[1:]:
        try:
            os.execv("absent", ["absent"])
        except OSError:
            cuda.launch("second")
        os.execl(sys.executable, sys.executable, "app.py", "again")
    cuda.launch("again")
    sys.exit(5)
"""


@pytest.mark.parametrize("flags", [[], ["--target-processes", "all"]], ids=len)
def test_an_exec_in_gpuprofs_own_process_ends_the_capture_and_says_so(gpu, flags):
    write(gpu, AGAIN)
    process = run(gpu, *flags, "-o", "r.json", "app.py", env={"TMPDIR": gpu.folder})
    assert (process.returncode, names(saved(gpu))) == (5, ["first", "second"])
    assert "second" in process.stderr
    assert "gpuprof run python -u" in process.stderr
    assert not [*gpu.folder.glob("gpuprof-run-*"), *gpu.folder.glob("r.pid*")]


def test_a_process_of_its_own_is_followed_through_an_exec(gpu):
    write(gpu, AGAIN)
    process = run(gpu, "-o", "r.json", sys.executable, "-u", "app.py")
    assert (process.returncode, names(saved(gpu))) == (5, ["first", "again"])


@pytest.mark.parametrize("limit", [["-c", "3"], ["--duration", "100ms"]], ids=" ".join)
def test_kill_ends_the_program_when_the_capture_is_complete(gpu, limit):
    write(gpu, "for _ in range(3000): cuda.launch('k'); time.sleep(0.01)\nprint('whole')")
    process = run(gpu, "--kill", "yes", *limit, "-o", "r.json", "app.py")
    assert (process.returncode, process.stdout) == (-signal.SIGTERM, "")
    assert saved(gpu).launches


STEPS = """
    import gpuprof
    for _ in range(3000):
        cuda.launch("k")
        gpuprof.step()
        time.sleep(float(sys.argv[1]))
    print("whole")
"""


@pytest.mark.parametrize(
    "words",
    [
        [sys.executable, "-u", "app.py", "0.01"],
        ["--target-processes", "all", "app.py", "0.01"],
        ["--target-processes", "all", "sh", "-c", f"{sys.executable} app.py 0.01; echo next"],
    ],
    ids=["command", "followed", "shell"],
)
def test_kill_ends_any_program_once_its_window_has_closed_for_good(gpu, words):
    write(gpu, STEPS)
    process = run(gpu, "--kill", "yes", "--steps", "1,60", "-o", "r.json", *words)
    assert (process.returncode, process.stdout) == (-signal.SIGTERM, "")
    assert names(saved(gpu)) == ["k", "k"]


def test_kill_waits_for_the_slowest_worker(gpu):
    write(gpu, STEPS)
    job = f"{sys.executable} app.py 0.03 & {sys.executable} app.py 0.06 & wait"
    flags = ["--target-processes", "all", "--kill", "yes", "--steps", "40"]
    process = run(gpu, *flags, "sh", "-c", job)
    assert (process.returncode, process.stdout) == (-signal.SIGTERM, "")
    assert "2 ranks on 1 host, 2 launches" in process.stderr


@pytest.mark.parametrize("ending", ["", ENDINGS["kill"]], ids=["exit", "sigterm"])
def test_kill_does_not_take_a_workers_end_for_that_of_its_window(gpu, ending):
    write(gpu, ending)
    job = f"{sys.executable} app.py; sleep 0.6; echo next"
    flags = ["--target-processes", "all", "--kill", "yes", "--duration", "50s"]
    assert run(gpu, *flags, "sh", "-c", job).stdout == "next\n"


@pytest.mark.counters
def test_replay_by_steps_needs_no_change_to_a_training_script(gpu):
    write(
        gpu,
        f"""
        sys.path.insert(0, {str(LIKE_TORCH)!r})
        import torch
        optimizer = torch.optim.Optimizer()
        for _ in range(40):
            cuda.launch("forward")
            optimizer.step()
        """,
    )
    process = run(gpu, "--replay", "steps", "--set", "full", "-o", "r.json", "app.py")
    assert process.returncode == 0, process.stderr
    report = saved(gpu)
    assert (names(report), report.accounting.lost) == (["forward", "update"], 0)
    assert report.capture.passes > 5
