"""Merging the ranks of a job: the timeline, the straggler, and files that do not belong."""

import gzip
import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import tracemalloc

import cuda_driver as cuda
import pytest
from generated import START, finding, kernel, save

import gpuprof
from gpuprof.cli import main

MS = 1_000_000


def save_rank(folder, rank, *kernels, **members):
    members = {"mode": "trace", "rank": rank, **members}
    return save(folder / f"rank{rank}.json", *(kernels or [kernel("gemm")]), **members)


def save_job(folder, ranks, slow, *, host_ms=0, gpu_ms=0, nccl=False):
    """A step loads, computes and then waits for the others. Each capture began at its own time."""
    end = (30 + host_ms + gpu_ms) * MS
    for rank in range(ranks):
        load, compute = (10 * MS + extra * MS * (rank == slow) for extra in (host_ms, gpu_ms))
        early, wait = rank * 7 * MS, end - load - compute
        kernels = [kernel("gemm", 4, duration_ns=compute)]
        kernels += [kernel("ncclDevKernel_AllReduce", duration_ns=wait)] * nccl
        ranges = {
            "step": (range(len(kernels)), [(early, end)]),
            "step/load": ([], [(early, load)]),
            "step/compute": ([0], [(early + load, compute)]),
            "step/exchange": ([1] * nccl, [(early + load + compute, wait)]),
        }
        save_rank(folder, rank, *kernels, ranges=ranges, start_unix_ns=START - early)


def merge(folder, **options):
    return gpuprof.merge(folder, folder / "job.json", **options)


@pytest.mark.parametrize("nccl", [False, True])
@pytest.mark.parametrize(("ranks", "slow"), [(2, 0), (2, 1), (5, 3)])
@pytest.mark.parametrize(("side", "subject"), [("host", "step/load"), ("gpu", "gemm")])
def test_the_straggler_is_named_and_not_those_who_wait(tmp_path, side, subject, ranks, slow, nccl):
    save_job(tmp_path, ranks, slow, nccl=nccl, **{f"{side}_ms": 20})
    job = merge(tmp_path)
    assert job.straggler == gpuprof.Straggler(slow, side, subject, 20 * MS, job.straggler.evidence)
    assert "The others wait 20.0 ms" in job.straggler.evidence
    delayed = [row for row in job.ranges + job.kernels if row.delay_ns]
    assert {row.slowest_rank for row in delayed} == {slow}
    waits = {"step/exchange", *["ncclDevKernel_AllReduce"] * nccl}
    assert {row.name for row in delayed if row.waits} == waits
    assert job.warnings == []


def test_an_even_job_has_no_straggler(tmp_path):
    save_job(tmp_path, 3, slow=1, host_ms=1)
    assert "No rank stands out." in str(merge(tmp_path))


def test_a_collective_alone_shows_who_came_last(tmp_path):
    for rank, wait in enumerate((50, 2, 51)):
        save_rank(tmp_path, rank, kernel("gemm"), kernel("ncclKernel", duration_ns=wait * MS))
    straggler = merge(tmp_path).straggler
    assert (straggler.rank, straggler.side, straggler.subject) == (1, "host", "")


def test_work_that_one_rank_does_alone_explains_the_wait(tmp_path):
    alone = {"checkpoint": ([], [(0, 80 * MS)]), "barrier": ([], [(80 * MS, MS)])}
    save_rank(tmp_path, 0, ranges=alone)
    # Its clock is wrong, so only the name tells that the range is a wait.
    save_rank(tmp_path, 1, ranges={"barrier": ([], [(500 * MS, 81 * MS)])})
    straggler = merge(tmp_path).straggler
    assert (straggler.rank, straggler.subject) == (0, "checkpoint")


def test_an_incomplete_time_is_left_out(tmp_path):
    incomplete = {"duration_ns": {"quality": "exact", "incomplete": True}}
    save_rank(tmp_path, 0, kernel("gemm", duration_ns=50 * MS))
    save_rank(tmp_path, 1, kernel("gemm", details=incomplete), findings=[finding("records_lost")])
    job = merge(tmp_path)
    assert (job.straggler, job.kernels[0].ranks, job.kernels[0].others_ns) == (None, 1, None)
    assert "records_lost on rank 1" in job.warnings[0]
    assert "lack their full time on rank 1" in job.warnings[1]


def capture():
    with gpuprof.profile(output="step.json"), gpuprof.range('a "pid":5,"ts":1.000'):
        cuda.launch("gemm", grid=1_000_000 if os.environ["RANK"] == "1" else 10)
        cuda.Memory()


@pytest.mark.stand_in
def test_captured_ranks_share_one_timeline(gpu, capsys, monkeypatch):
    monkeypatch.chdir(gpu.folder)
    files = ["step.rank0.json", "step.rank1.json"]
    for rank in (1, 0):
        gpu.run(capture, env={"RANK": rank, "WORLD_SIZE": 2})
    assert main(["merge", *files, "-o", "job.json"]) == 0
    table = capsys.readouterr().out
    assert "Its GPU spends 10.0 ms on gemm" in table
    assert "different runs" in table
    assert main(["report", "job.json"]) == 0
    assert capsys.readouterr().out == table
    assert main(["report", "job.json", "--csv"]) == 2

    merged = json.loads((gpu.folder / "job.json").read_text())
    origin = int(merged["gpuprof_job"]["start_unix_ns"])
    expected = []
    for rank, name in enumerate(files):
        earlier_flows = sum("flow_out" in event for event in expected)
        own = json.loads((gpu.folder / name).read_text())
        shift = int(own["gpuprof"]["capture"]["start_unix_ns"]) - origin
        for event in own["traceEvents"]:
            event["pid"] += 1000 * rank
            if "bind_id" in event:
                event["bind_id"] += earlier_flows
            if "ts" in event:
                event["ts"] = (round(event["ts"] * 1000) + shift) / 1000
            elif event["name"] == "process_name":
                host = own["gpuprof"]["capture"]["host"]
                event["args"]["name"] = f"Rank {rank} on {host}: {event['args']['name']}"
            expected.append(event)
    assert merged["traceEvents"] == expected


def test_start_and_end_ranges_pair_within_their_rank(tmp_path):
    for rank in (0, 1):
        path = save_rank(tmp_path, rank, ranges={"epoch": ([], [(0, MS)])})
        path.write_text(path.read_text().replace('"X"', '"b"', 1).replace('"thread": 7, ', ""))
    merge(tmp_path)
    events = json.loads((tmp_path / "job.json").read_text())["traceEvents"]
    found = [(event["ph"], event["pid"], event["id2"]) for event in events if event["ph"] in "be"]
    assert found == [(phase, pid, {"local": 1}) for pid in (1, 1001) for phase in "be"]


def test_sections_that_the_library_skips_change_nothing(tmp_path):
    save_job(tmp_path, 2, slow=1, host_ms=20, nccl=True)
    merge(tmp_path)
    before = (tmp_path / "job.json").read_bytes()
    root = json.loads((tmp_path / "rank1.json").read_text())
    root["gpuprof"]["later"] = [{"pid": 1, "ts": 2.5}]
    (tmp_path / "rank1.json").write_text(json.dumps({"first": {"pid": 1}, **root, "last": []}))
    merge(tmp_path)
    assert (tmp_path / "job.json").read_bytes() == before


def test_optional_sections_are_kept_for_each_rank(tmp_path, monkeypatch):
    save_job(tmp_path, 3, slow=1, host_ms=20)
    job = merge(tmp_path)
    before = json.loads((tmp_path / "job.json").read_text())
    to_dict = gpuprof.Report.to_dict

    def with_a_section(report):
        rank = report.capture.rank
        return to_dict(report) | ({"later": [{"é": rank}]} if rank else {})

    monkeypatch.setattr(gpuprof.Report, "to_dict", with_a_section)
    assert merge(tmp_path) == job == gpuprof.load_job(tmp_path / "job.json")
    after = json.loads((tmp_path / "job.json").read_text())
    sections = {row["rank"]: row["sections"] for row in after["gpuprof_ranks"]}
    later = {rank: each["later"] for rank, each in sections.items() if "later" in each}
    assert later == {1: [{"é": 1}], 2: [{"é": 2}]}
    assert "kernels" not in sections[1]
    assert after["traceEvents"] == before["traceEvents"]
    with pytest.raises(gpuprof.Error, match="merged job"):
        gpuprof.load(tmp_path / "job.json")


def test_missing_ranks_are_said(tmp_path):
    for rank in (0, 4):
        save_rank(tmp_path, rank)
    assert merge(tmp_path).missing_ranks == [1, 2, 3]
    assert "no report of ranks 1-3, 5." in str(merge(tmp_path, world_size=6))
    with pytest.raises(gpuprof.Error, match="is rank 4"):
        merge(tmp_path, world_size=4)


def test_reports_without_ranks_are_numbered(tmp_path):
    files = [save(tmp_path / name, kernel("gemm"), mode="trace") for name in "ba"]
    job = gpuprof.merge(files, tmp_path / "job.json")
    assert [(row.rank, row.file) for row in job.ranks] == list(enumerate(map(str, files)))
    assert "order given" in job.warnings[0]
    assert "To compare the hosts too, add ranges." in str(job)


@pytest.mark.parametrize(
    ("spoil", "text"),
    [
        (lambda text: text, r"rank0.json and \S*stray.json are both rank 0"),
        (lambda text: text.replace('"rank": 0', '"rank": null'), "has a rank"),
        (lambda text: text[:200], "stray.json"),
    ],
)
def test_a_stray_file_is_refused_and_the_old_output_stays(tmp_path, spoil, text):
    first = save_rank(tmp_path, 0)
    before = merge(tmp_path)
    (tmp_path / "stray.json").write_text(spoil(first.read_text()))
    with pytest.raises(gpuprof.Error, match=text):
        merge(tmp_path)
    assert gpuprof.load_job(tmp_path / "job.json") == before
    assert sorted(os.listdir(tmp_path)) == ["job.json", "rank0.json", "stray.json"]


def test_a_rank_is_never_overwritten(tmp_path):
    with pytest.raises(gpuprof.Error, match="no reports"):
        merge(tmp_path)
    with pytest.raises(gpuprof.Error, match="is a report"):
        gpuprof.merge(tmp_path, save_rank(tmp_path, 0))


def merge_onto_a_small_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
    try:
        gpuprof.merge(".", "job.json")
    except gpuprof.Error as error:
        return error


def test_a_summary_is_not_overwritten_either(tmp_path):
    summary = json.dumps(gpuprof.load(save_rank(tmp_path, 0)).to_dict())
    (tmp_path / "rank0.json").write_text(summary)
    with pytest.raises(gpuprof.Error, match="would replace"):
        gpuprof.merge(save_rank(tmp_path, 1), tmp_path / "rank0.json")
    assert (tmp_path / "rank0.json").read_text() == summary


def test_a_full_disk_leaves_the_old_output(gpu):
    save_job(gpu.folder, 8, slow=0)
    before = merge(gpu.folder)
    assert "Cannot save to job.json" in str(gpu.run(merge_onto_a_small_disk))
    assert gpuprof.load_job(gpu.folder / "job.json") == before


def test_a_job_loads_as_other_tools_leave_it(tmp_path):
    save_job(tmp_path, 2, slow=1, host_ms=20)
    job, path = merge(tmp_path), tmp_path / "job.json"
    data = path.read_bytes()
    root = json.loads(data)
    root["gpuprof_job"]["ranks"][0]["later"] = 1
    root["gpuprof_job"]["ranks"][0]["launches"] *= 1.0
    text = json.dumps(root, indent=4, sort_keys=True).replace("\n", "\r\n")
    events_first = json.dumps(dict(reversed(root.items()))).encode()
    for content in (
        gzip.compress(data),
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        events_first,
    ):
        path.write_bytes(content)
        assert gpuprof.load_job(path) == job
        assert str(gpuprof.load_job(path)) == str(job)
        assert main(["report", str(path)]) == 0

    for content, message in (
        (data[:-100], "truncated"),
        (data.replace(b'"format": 1', b'"format": 2'), "Update gpuprof"),
        ((tmp_path / "rank0.json").read_bytes(), "not a merged job"),
    ):
        path.write_bytes(content)
        with pytest.raises(gpuprof.Error, match=message):
            gpuprof.load_job(path)


@pytest.mark.parametrize(
    ("source", "status", "text"),
    [
        ("cat job.json", 0, "Rank 1"),
        ("gzip -c job.json", 0, "Rank 1"),
        ("gzip -c rank0.json", 0, "gemm"),
        ("head -c 999 job.json", 2, "/dev/stdin is damaged"),
        ("gzip -c job.json | head -c 99", 2, "/dev/stdin: The gzip data is damaged"),
        ("echo y | gzip", 2, '"/dev/stdin" is not JSON'),
    ],
)
def test_a_job_or_a_report_can_be_piped(gpu, source, status, text):
    save_job(gpu.folder, 2, slow=1, host_ms=20)
    merge(gpu.folder)
    line = f"{source} | {shlex.quote(sys.executable)} -m gpuprof report /dev/stdin"
    process = gpu.command("sh", "-c", line)
    assert process.returncode == status
    assert text in process.stdout + process.stderr


def test_python_loads_from_pipes(tmp_path):
    def piped(load, name):
        with subprocess.Popen(["gzip", "-c", tmp_path / name], stdout=subprocess.PIPE) as process:
            return load(f"/dev/fd/{process.stdout.fileno()}")

    save_job(tmp_path, 2, slow=1, host_ms=20)
    assert merge(tmp_path) == piped(gpuprof.load_job, "job.json")
    assert piped(gpuprof.load, "rank1.json").capture.rank == 1


def test_256_ranks_take_no_more_memory_than_their_list(tmp_path):
    files = []
    for rank in range(256):
        kernels = [kernel(f"kernel{each}", 2) for each in range(15)]
        kernels.append(kernel("gemm", duration_ns=(30 if rank == 171 else 10) * MS))
        files.append(save_rank(tmp_path, rank, *kernels))

    def peak(files):
        tracemalloc.start()
        try:
            return gpuprof.merge(files, tmp_path / "job.json"), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (_, few), (job, all_) = peak(files[:16]), peak(files)
    assert (len(job.ranks), job.straggler.rank) == (256, 171)
    assert (all_ - few) / 240 < 2000 < files[0].stat().st_size / 4


def test_a_pattern_and_no_output_give_the_summary_alone(tmp_path):
    save_job(tmp_path, 2, slow=1, gpu_ms=20)
    assert gpuprof.merge(tmp_path / "rank*.json").straggler.rank == 1
    assert sorted(os.listdir(tmp_path)) == ["rank0.json", "rank1.json"]


@pytest.mark.parametrize(("output", "text"), [("rank0.json", "is a report"), ("j.gz", "not .gz")])
def test_an_output_that_is_a_slip_is_refused(tmp_path, output, text):
    save_job(tmp_path, 2, slow=1)
    with pytest.raises(gpuprof.Error, match=text):
        gpuprof.merge(tmp_path / "rank1.json", tmp_path / output)
