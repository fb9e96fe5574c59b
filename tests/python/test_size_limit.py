"""A file past the size limit is refused without being read. The large files here are holes."""

import gzip
import os
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from generated import kernel, save

import gpuprof
from gpuprof._job import summary
from gpuprof._report import files
from gpuprof.cli import main

COMMANDS = ["report big", "report big --html", "compare r.json big", "merge r.json big -o j.json"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gpuprof.merge(save(tmp_path / "r.json", kernel("k")), "job.json")


def bytes_read():
    counts = Path("/proc/self/io")
    if not counts.exists():
        pytest.skip("needs Linux's count of the bytes that a process has read")
    return int(counts.read_text().split()[1])


def write_big(start):
    starts = {"zeros": b"", "brace": b"{", "gzip": gzip.compress(b"{")}
    Path("big").write_bytes(starts[start] if start in starts else Path(start).read_bytes())
    os.truncate("big", files._MAX_BYTES + 1)


@pytest.mark.parametrize("start", ["zeros", "brace", "gzip", "r.json"])
@pytest.mark.parametrize("line", COMMANDS)
def test_each_command_refuses_at_once(capsys, line, start):
    write_big(start)
    before = bytes_read()
    assert main(line.split()) == (3 if line.startswith("compare") else 2)
    assert bytes_read() - before < 4 << 20
    assert "is larger than" in "".join(capsys.readouterr())


@pytest.mark.parametrize("start", ["zeros", "brace", "gzip", "r.json", "job.json"])
@pytest.mark.parametrize("load", [gpuprof.load, gpuprof.load_job])
def test_so_does_python(load, start):
    write_big(start)
    before = bytes_read()
    with pytest.raises(gpuprof.Error, match="is larger than"):
        load("big")
    assert bytes_read() - before < 4 << 20


def test_the_library_has_the_same_limit():
    write_big("zeros")
    with pytest.raises(gpuprof.Error, match='"big" is larger than'):
        gpuprof.load("big")
    os.truncate("big", files._MAX_BYTES)
    with pytest.raises(gpuprof.Error, match='"big" is not JSON'):
        gpuprof.load("big")


def test_a_job_as_merge_wrote_it_opens_at_any_size():
    write_big("job.json")
    with open("big", "ab") as file:
        file.write(summary.CLOSING)
    assert gpuprof.load_job("big") == gpuprof.load_job("job.json")
    assert main(["report", "big"]) == main(["merge", "r.json", "big"]) == 0


@pytest.mark.parametrize("load", [gpuprof.load, gpuprof.load_job, gpuprof.merge])
def test_gzip_past_the_limit_takes_no_memory(monkeypatch, load):
    monkeypatch.setattr(files, "_MAX_GZIP_BYTES", 32 << 20)
    Path("big.gz").write_bytes(gzip.compress(b"{") + gzip.compress(b" " * (1 << 20)) * 64)
    tracemalloc.start()
    try:
        with pytest.raises(gpuprof.Error, match=r"big\.gz unpacks to more"):
            load("big.gz")
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("load", [gpuprof.load, gpuprof.load_job, gpuprof.merge])
def test_an_endless_stream_ends(monkeypatch, load):
    with pytest.raises(gpuprof.Error, match=r"/dev/zero\"? is not"):
        load("/dev/zero")
    monkeypatch.setattr(files, "_MAX_BYTES", 4 << 20)
    with subprocess.Popen(["yes", "{"], stdout=subprocess.PIPE) as process:
        with pytest.raises(gpuprof.Error, match="is larger than"):
            load(f"/dev/fd/{process.stdout.fileno()}")
        process.kill()
