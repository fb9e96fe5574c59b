"""--csv, --page and --print-*: a script written for Nsight Compute's columns can read them."""

import csv
import io
import shlex
from pathlib import Path
from statistics import mean

import pytest
from harness import Gpu

import gpuprof
from gpuprof.cli import main, parse
from gpuprof.cli._printing import print_job

pytestmark = [pytest.mark.counters, pytest.mark.stand_in, pytest.mark.xdist_group("ncu_pages")]

TIME = "gpu__time_duration.sum"
READ = "dram__bytes_read.sum"
THROUGHPUT = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
ODD = '=odd,"\x1b'
APP = f"""
import cuda_driver as cuda, gpuprof
with gpuprof.range("outer"), gpuprof.range("inner"):
    for blocks in (1000, 1000, 30000):
        cuda.launch("_Z4gemmPf", blocks, 128)
cuda.launch({ODD!r})
"""
CAPTURES = {
    "named": f"--metrics {TIME},{READ} --csv --log-file named.csv",
    "basic": "--set basic --page raw --csv",
    "refused": f"--metrics {READ} --max-launches 3 --csv",
    "instructions": "--section InstructionStats --print-units base",
    "source.ncu-rep": "--page source",
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    gpu = Gpu(tmp_path_factory.mktemp("pages"), real=False)
    (gpu.folder / "app.py").write_text(APP)
    processes = {}
    for name, line in CAPTURES.items():
        words = ["run", "--no-progress", *line.split(), "-o", name, "app.py"]
        sim = {"counters_error": 35} if name == "refused" else {}
        processes[name] = gpu.python("-m", "gpuprof", *words, sim=sim)
        assert processes[name].returncode == 0, processes[name].stderr
    return gpu.folder, processes


@pytest.fixture
def printed(runs, monkeypatch, capfd):
    monkeypatch.chdir(runs[0])

    def function(line, status=0):
        assert main(["run", *shlex.split(line)]) == status
        output = capfd.readouterr()
        return output.err if status else output.out

    return function


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_details_have_a_row_for_each_launch_and_named_metric(runs, printed):
    text = Path("named.csv").read_text()
    assert text.startswith('"ID","Process ID","Process Name","Host Name","Kernel Name","Context"')
    assert runs[1]["named"].stdout == ""
    expected = [
        (str(index), name, unit, str(int(launch.metrics[name])))
        for index, launch in enumerate(gpuprof.load("named").launches)
        for name, unit in ((READ, "byte"), (TIME, "ns"))
    ]
    columns = ("ID", "Metric Name", "Metric Unit", "Metric Value")
    assert [tuple(row[key] for key in columns) for row in rows(text)] == expected
    shape = [rows(text)[4][key] for key in ("Kernel Name", "Grid Size", "Block Size", "CC")]
    assert shape == ["gemm(float*)", "(30000, 1, 1)", "(128, 1, 1)", "9.0"]


def test_the_raw_page_has_units_and_then_a_row_for_each_launch(runs, printed):
    units, *launches = rows(runs[1]["basic"].stdout)
    assert (units["ID"], units[TIME], units[THROUGHPUT]) == ("", "ns", "%")
    for row, launch in zip(launches, gpuprof.load("basic").launches[:]):
        assert int(row[TIME]) == launch.duration_ns
        assert int(row[READ]) == launch.metrics["dram_read_bytes"]
        assert int(row["launch__thread_count"]) == launch.grid[0] * launch.block[0]
        assert row[THROUGHPUT] == f"{launch.metrics[THROUGHPUT]:.2f}"
    assert len(launches) == 4


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("", "Duration"),
        ("--print-metric-name name", TIME),
        ("--print-metric-name label-name", f"Duration ({TIME})"),
    ],
)
def test_sections_have_labels(printed, flags, name):
    found = rows(printed(f"-i basic --csv --section SpeedOfLight -c 1 {flags}"))
    assert {row["Section Name"] for row in found} == {"GPU Speed Of Light Throughput"}
    assert name in [row["Metric Name"] for row in found]


def test_a_section_without_a_set_of_ours_and_a_twin_keep_ncus_names(runs, printed):
    assert "Issued Instructions" in runs[1]["instructions"].stdout
    (row,) = rows(printed(f"-i basic --csv -c 1 --metrics {READ}"))
    assert row["Metric Name"] == READ


def test_units_and_decimals(printed):
    def cells(flags):
        (row,) = rows(printed(f"-i named --csv -s 2 -c 1 --metrics gpu__time_duration {flags}"))
        return row["Metric Unit"], row["Metric Value"]

    time = gpuprof.load("named").launches[2].duration_ns
    assert cells("--print-fp") == ("ns", f"{time}.00")
    assert cells("--print-units auto") == ("us", f"{time / 1000:.2f}")
    assert f"{TIME} us {time / 1000:.2f}" in " ".join(printed("-i named").split())
    assert f"{TIME} ns {time}" in " ".join(printed("-i named --print-units base").split())


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("--print-kernel-base mangled", "_Z4gemmPf"),
        ("--print-kernel-base function --print-nvtx-rename kernel", "inner/gemm"),
    ],
)
def test_names_and_ranges(printed, flags, name):
    first = rows(printed(f"-i named --csv {flags}"))[0]
    assert first["Kernel Name"] == name
    (stack,) = (cell for heading, cell in first.items() if "Push/Pop_Range" in heading)
    assert 0 < stack.index(":outer:") < stack.index(":inner:")


@pytest.mark.parametrize("mode", ["per-kernel", "per-gpu", "per-nvtx"])
def test_a_summary_joins_like_launches(printed, mode):
    found = rows(printed(f"-i named --csv --print-summary {mode} --metrics {TIME}"))
    (row,) = (row for row in found if row["Invocations"] == "2")
    times = [launch.duration_ns for launch in gpuprof.load("named").launches[:2]]
    figures = [float(row[key]) for key in ("Minimum", "Maximum", "Average")]
    assert (len(found), figures) == (3, [min(times), max(times), mean(times)])
    assert "Invocations 2" in printed(f"-i named --print-summary {mode}")


def test_what_was_not_measured_is_missing_and_stderr_says_why(runs):
    process = runs[1]["refused"]
    assert [row["Metric Value"] for row in rows(process.stdout)] == ["n/a"] * 3
    assert "permission_denied" in process.stderr
    assert "lacks 1 launch" in process.stderr


def test_a_name_stays_text(printed):
    assert rows(printed("-i named --csv"))[-1]["Kernel Name"] == "'=odd,\"\\x1b"
    assert "\x1b" not in printed("-i named")


def test_the_other_pages(runs, printed):
    listing = gpuprof.load("source.ncu-rep").annotate()
    assert runs[1]["source.ncu-rep"].stdout == printed("-i source --page source") == f"{listing}\n"
    assert "offset" in printed("-i source --page source --csv").partition("\n")[0]
    assert "H100" in printed("-i named.ncu-rep --page session")


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("-i theirs.ncu-rep", "only ncu reads it"),
        ("-i named --log-file named", "replace the input"),
        ("-i named -k gemm", "--kernels cannot be applied"),
        ("-i named -c some", "whole number"),
        ("-i named --metrics ipc", "no metric ipc"),
        ("-i named --page source", "no source lines"),
        ("-i named -o copy", "saves no report"),
        ("-i named --list-sets", "Choose one"),
    ],
)
def test_what_an_import_refuses(printed, line, text):
    Path("theirs.ncu-rep").write_bytes(b"NVR\0\2\0\0\0")
    assert text in printed(line, status=2)


def test_the_page_of_a_job_has_the_launches_of_all_processes(printed, capfd):
    print_job(
        gpuprof.merge(["named", "basic"]), ["named", "basic"], parse(["run", "--csv", "--page=raw"])
    )
    _, *found = rows(capfd.readouterr().out)
    assert [row["ID"] for row in found] == list("01234567")
    assert len({row["Process ID"] for row in found}) == 2
    assert [row[THROUGHPUT] == "n/a" for row in found] == [True] * 4 + [False] * 4
