"""One command gives the kernels of every worker, and of a compiled program."""

import json
import signal
import sys
from pathlib import Path

import pytest
from marks import needs

import gpuprof

PROGRAMS = Path(__file__).parent / "programs"
WORKERS = PROGRAMS / "with_workers.py"
RUN = (sys.executable, "-m", "gpuprof", "run")
TORCHRUN = ("-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1")


def own_launches(report):
    return [
        sum(each.launches for each in report.kernels if f"{name}_kernel" in each.demangled_name)
        for name in ("sin", "cos")
    ]


@pytest.fixture
def follow(run, tmp_path):
    def follow(*words):
        process = run(*RUN, "--target-processes", "all", "-o", "r.json", *words, cwd=tmp_path)
        print(process.stderr[-3000:])
        assert "2 ranks on 1 host" in process.stderr
        reports = {path.name: gpuprof.load(path) for path in tmp_path.glob("r*.json")}
        assert sorted(map(own_launches, reports.values())) == [[0, 20], [10, 0]]
        return reports

    return follow


@needs("torch")
@pytest.mark.shares_gpu
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_two_workers(follow, method):
    for report in follow(WORKERS, method).values():
        assert not report.findings
        assert report.launches[-1].origin.file == str(WORKERS)


@needs("torch")
@pytest.mark.shares_gpu
def test_the_workers_of_a_shell_script(follow):
    follow("sh", "-c", f"{sys.executable} {WORKERS} spawn; true")


@needs("torch")
@pytest.mark.shares_gpu
def test_two_ranks_of_torchrun(follow):
    reports = follow(*TORCHRUN, "--master-port", "29611", WORKERS, "rank")
    assert own_launches(reports["r.rank0.json"]) == [10, 0]


@needs("torch")
@pytest.mark.shares_gpu(counters=True)
def test_ranks_that_want_one_gpus_counters_get_a_finding(follow):
    words = ["--metrics", "overview", "torchrun", *TORCHRUN[2:], "--master-port", "29612"]
    reports = {each.capture.mode: each for each in follow(*words, WORKERS, "rank").values()}
    assert reports.keys() == {"exact", "trace"}
    assert reports["trace"].findings[0].cause == "counters_busy"
    assert f"(pid {reports['exact'].capture.pid})" in reports["trace"].findings[0].message


@needs("torch")
@pytest.mark.shares_gpu(counters=True)
def test_a_parent_that_wants_counters_can_still_fork_workers(follow):
    reports = follow("--metrics", "overview", WORKERS, "fork")
    assert "exact" in {each.capture.mode for each in reports.values()}


@pytest.mark.shares_gpu(counters=True)
@pytest.mark.parametrize("how", ["returns", "terminates", "forks"])
def test_a_compiled_program_that_only_links_the_library(run, build_cuda, how):
    flags = ["--json", "--profile-from-start", "off", "--metrics", "instructions"]
    process = run(*RUN, *flags, build_cuda("only_linked.cu"), how, check=False, timeout=30)
    assert process.returncode == (-signal.SIGTERM if how == "terminates" else 0), process.stderr
    kernels = json.loads(process.stdout)["kernels"]
    assert [(each["name"], each["launches"]) for each in kernels] == [("inside", 3)]
