"""The regression gate on real noise, and real jobs with a planted straggler."""

import shutil
import socket
import sys
from pathlib import Path

import pytest

import gpuprof

PROGRAMS = Path(__file__).resolve().parent / "programs"
GPUPROF = (sys.executable, "-m", "gpuprof")
RUNS = 20
LIMITS = "dram_read_bytes=3%,dram_write_bytes=3%,instructions=1%"

pytestmark = pytest.mark.usefixtures("needs_torch")


@pytest.fixture(scope="module")
def folders(needs_torch, run, tmp_path_factory):
    """The baselines come from another process than the reports, as they do in CI."""
    base, new = tmp_path_factory.mktemp("base"), tmp_path_factory.mktemp("new")
    run(sys.executable, PROGRAMS / "gated.py", base, 1)
    run(sys.executable, PROGRAMS / "gated.py", new, RUNS)
    return base, new


@pytest.mark.long
@pytest.mark.xdist_group("gate")
@pytest.mark.parametrize(("name", "scope"), [("stream", None), ("step", "total,ranges")])
def test_unchanged_code_passes_every_time(folders, name, scope):
    base, new = folders
    comparisons = [
        gpuprof.compare(base / f"{name}-0.json", path, fail_over=LIMITS, scope=scope)
        for path in new.glob(f"{name}-*.json")
    ]
    print(*([each for each in comparisons if not each] or comparisons[:1]), sep="\n\n")
    assert [each.outcome for each in comparisons] == ["pass"] * RUNS


@pytest.mark.long
@pytest.mark.xdist_group("gate")
def test_a_tenth_more_traffic_fails(folders, run):
    base, new = folders
    files = (base / "stream-0.json", new / "planted.json")
    flags = ("--fail-over", "dram_read_bytes=3%")
    process = run(*GPUPROF, "compare", *files, *flags, check=False, gpu=False)
    print(process.stdout)
    assert process.returncode == 1

    regressions = gpuprof.compare(*files, fail_over="dram_read_bytes=3%").regressions
    assert [row.scope for row in regressions] == ["total", "ranges", "kernels"]
    assert [row.percent for row in regressions] == pytest.approx([10] * 3, abs=1)


def torchrun():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    place = ("--master-addr=127.0.0.1", f"--master-port={port}")
    return (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *place)


def mpirun():
    if not shutil.which("mpirun"):
        pytest.skip("needs mpirun")
    return ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", 2, sys.executable)


@pytest.mark.parametrize("launcher", [torchrun, mpirun])
def test_the_planted_straggler_is_named(run, tmp_path, launcher):
    command = (PROGRAMS / "straggling.py", tmp_path)
    run(*launcher(), *command, env={"GLOO_SOCKET_IFNAME": "lo"}, gpu=False, timeout=900)
    for side, rank, subject in (("host", 1, "step/load"), ("gpu", 0, "spin_kernel")):
        output = tmp_path / f"{side}.json"
        merge = (*GPUPROF, "merge", tmp_path / side, "-o", output, "--world-size", 2)
        print(run(*merge, gpu=False).stdout)
        job = gpuprof.load_job(output)
        assert job.warnings == []
        assert [row.launches for row in job.ranks] == [10, 10]
        found = job.straggler
        assert (found.rank, found.side, found.subject) == (rank, side, subject)
        assert "for it in step/exchange" in found.evidence
