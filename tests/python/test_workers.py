"""--target-processes all: each process profiles itself, and the command gathers their reports."""

import json
import os
import signal
import subprocess
import sys
import textwrap

import cuda_driver as cuda
import pytest

import gpuprof

RUN = ("-m", "gpuprof", "run", "--target-processes", "all")
HEAD = """
import cuda_driver as cuda, multiprocessing, os, signal, subprocess, sys, time
def work(name):
    cuda.launch(name)
    cuda.synchronize()
if __name__ == "__main__":
"""


def write(gpu, main):
    (gpu.folder / "app.py").write_text(HEAD + textwrap.indent(textwrap.dedent(main), "    "))


def run(gpu, main, *flags, **settings):
    write(gpu, main)
    return gpu.python(*RUN, *flags, "app.py", **settings)


def kernels_by_file(gpu, pattern="*.json"):
    reports = {path.name: gpuprof.load(path) for path in gpu.folder.glob(pattern)}
    for report in reports.values():
        assert "child_process" not in [finding.cause for finding in report.findings]
    return {name: [each.name for each in report.launches] for name, report in reports.items()}


@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"])
def test_each_worker_saves_a_report_and_the_summary_has_all(gpu, method):
    process = run(
        gpu,
        f"""
        context = multiprocessing.get_context({method!r})
        workers = [context.Process(target=work, args=(name,)) for name in ("left", "right")]
        workers.append(context.Process(target=bool))
        for each in workers: each.start()
        work("parent")
        """,
        *("-o", "r.json"),
    )
    assert process.returncode == 0, process.stderr
    files = kernels_by_file(gpu)
    assert files.pop("r.json") == ["parent"]
    assert sorted(files.values()) == [["left"], ["right"]]
    assert "3 ranks on 1 host, 3 launches" in process.stderr
    assert all(name in process.stderr for name in files)


def test_ranks_get_their_names_and_the_options_also_through_a_shell(gpu):
    write(gpu, "work('skipped'); work('kept' + os.environ['RANK'])")
    launcher = f"for rank in 0 1; do RANK=$rank WORLD_SIZE=2 {sys.executable} app.py & done; wait"
    flags = ["--json", "-o", "r.json", "-k", "kept0", "-k", "kept1"]
    process = gpu.python(*RUN, *flags, "sh", "-c", launcher)
    assert process.returncode == 0, process.stderr
    assert kernels_by_file(gpu) == {"r.rank0.json": ["kept0"], "r.rank1.json": ["kept1"]}
    assert [rank["launches"] for rank in json.loads(process.stdout)["ranks"]] == [1, 1]


def test_grandchildren_are_followed_and_named_by_their_pids(gpu):
    process = run(
        gpu,
        """
        depth = int(sys.argv[1:] and sys.argv[1] or 0)
        if depth < 2:
            subprocess.run([sys.executable, "app.py", str(depth + 1)], check=True)
        else:
            work("deep")
            print(os.getpid())
        """,
    )
    assert kernels_by_file(gpu) == {f"gpuprof-{process.stdout.strip()}.json": ["deep"]}
    assert "deep" in process.stderr


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_workers_that_are_terminated_keep_their_reports(gpu, method):
    process = run(
        gpu,
        f"""
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            pool.map(work, ["pooled"])
        """,
    )
    assert process.returncode == 0, process.stderr
    assert list(kernels_by_file(gpu).values()) == [["pooled"]]


def test_a_signal_to_the_whole_group_gives_every_report(gpu):
    write(
        gpu,
        """
        if not sys.argv[1:]:
            subprocess.Popen([sys.executable, "app.py", "worker"])
        work("worker" if sys.argv[1:] else "parent")
        print(flush=True)
        time.sleep(50)
        """,
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen(
        [sys.executable, *RUN, "app.py"], env=gpu.environment(), cwd=gpu.folder, **pipes
    ) as process:
        process.stdout.readline(), process.stdout.readline()
        os.killpg(process.pid, signal.SIGTERM)
        printed = process.communicate(timeout=30)[1]
    assert process.returncode == -signal.SIGTERM
    assert sorted(kernels_by_file(gpu).values()) == [["parent"], ["worker"]]
    assert b"2 ranks on 1 host, 2 launches" in printed


def test_a_worker_that_is_killed_is_said_to_be_missing(gpu):
    process = run(
        gpu,
        """
        if os.fork() == 0:
            work("lost")
            os.kill(os.getpid(), signal.SIGKILL)
        os.wait()
        work("parent")
        """,
    )
    assert process.returncode == 2
    assert "was killed or crashed" in process.stderr
    assert list(kernels_by_file(gpu).values()) == [["parent"]]


def test_a_child_that_is_not_followed_still_gets_its_finding(gpu):
    process = run(
        gpu,
        """
        work("k")
        if sys.argv[1:]:
            print(flush=True)
            sys.stdin.read()
        else:
            os.unsetenv("GPUPROF_RUN")
            command = [sys.executable, "app.py", "worker"]
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            child.stdout.readline()
        """,
    )
    assert "A child process uses a GPU" in process.stderr


def test_without_any_gpu_work_the_report_says_why_and_nothing_is_saved(gpu):
    process = run(gpu, "subprocess.run([sys.executable, '-c', ''], check=True)")
    assert (process.returncode, kernels_by_file(gpu)) == (0, {})
    assert "no_launches" in process.stderr


def test_reports_that_are_saved_as_csv_are_summed_up_too(gpu):
    main = "os.fork() or (work('child'), sys.exit()); os.wait(); work('parent')"
    process = run(gpu, main, "-o", "r.csv")
    assert len(list(gpu.folder.glob("r*.csv"))) == 2
    assert "2 ranks on 1 host, 2 launches" in process.stderr


@pytest.mark.counters
def test_workers_that_cannot_have_the_counters_trace_and_say_so(gpu):
    main = "os.fork() or (work('child'), sys.exit()); os.wait(); work('parent')"
    process = run(gpu, main, "--metrics", "overview", sim={"counters_error": 26})
    assert sorted(kernels_by_file(gpu).values()) == [["child"], ["parent"]]
    assert "counters_busy on ranks 0-1" in process.stderr


@pytest.mark.parametrize("options", [{}, {"steps": "0-"}, {"profile_from_start": False}], ids=str)
def test_a_fork_before_cuda_harms_neither_the_child_nor_the_capture(gpu, options):
    def scenario():
        with gpuprof.profile(**options) as p:
            with gpuprof.range("before"):
                pass
            if os.fork() == 0:
                with gpuprof.profile() as own:
                    cuda.launch("child")
                os._exit(own.report.accounting.measured)
            status = os.wait()[1]
            with cuda.profiled():
                cuda.launch("parent")
        return status >> 8, p.report

    measured, report = gpu.run(scenario)
    assert (measured, [launch.name for launch in report.launches]) == (1, ["parent"])
    assert len(report.ranges) == ("profile_from_start" not in options)


def test_a_shell_script_that_names_python_is_still_a_shell_script(gpu):
    write(gpu, "work('k')")
    (gpu.folder / "job").write_text(f"#!/bin/sh\n{sys.executable} app.py\n")
    (gpu.folder / "job").chmod(0o755)
    process = gpu.python(*RUN, "./job")
    assert process.returncode == 0, process.stderr
    assert list(kernels_by_file(gpu).values()) == [["k"]]


def test_workers_that_take_turns_are_of_one_run_and_their_findings_keep_the_cause(gpu):
    write(gpu, "work('k')")
    job = f"{sys.executable} app.py; {sys.executable} app.py"
    printed = gpu.python(*RUN, "--steps", "0-3", "sh", "-c", job).stderr
    assert "2 ranks" in printed
    assert "different runs" not in printed
    assert "No step ended" in printed


@pytest.mark.counters
@pytest.mark.stand_in
def test_a_fix_of_several_lines_is_merged_into_one(gpu):
    main = "os.fork() or (work('child'), sys.exit()); os.wait(); work('parent')"
    printed = run(gpu, main, "--set", "basic", sim={"counters_error": 35}).stderr
    assert "on ranks 0-1" in printed
    assert "\\x0a" not in printed


def test_a_process_that_loses_pythonpath_in_a_shell_is_named_with_the_fix(gpu):
    write(gpu, "work('k'); print(os.getpid()); time.sleep(0.5)")
    path = gpu.environment()["PYTHONPATH"]
    job = f"{sys.executable} app.py; PYTHONPATH={path} {sys.executable} app.py"
    # The stand-in starts the driver's thread only in processes other than the first.
    variables = {"GPUPROF_SIM_FIRST_PROCESS": 1}
    process = gpu.python(*RUN, "-o", "r.json", "sh", "-c", job, env=variables)
    assert (process.returncode, kernels_by_file(gpu)) == (0, {"r.json": ["k"]})
    assert process.stderr.count("was not followed") == 1
    assert f"Process {process.stdout.split()[1]} used a GPU" in process.stderr
    assert "PYTHONPATH=.:$PYTHONPATH" in process.stderr
