"""Nsight Compute's command lines: each flag works, gets a note, or is refused in one line."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT

import gpuprof
from gpuprof.cli import main, parse
from gpuprof.cli._flags import options_of
from gpuprof.cli._ncu_sections import SECTIONS, SETS
from gpuprof.cli._ncu_table import FLAGS, YES_NO
from gpuprof.cli._printing import check_printing

TEXT = Path(__file__).with_name("ncu_lines.txt").read_text()
LINES = [line.partition(" => ")[::2] for line in TEXT.splitlines() if not line.startswith("#")]
WORKING = [line for line, refusal in LINES if not refusal]
APP = """
import cuda_driver as cuda, gpuprof, sys
with gpuprof.range("step"):
    for _ in range(3):
        cuda.launch("gemm", 1000)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    Path("app.py").write_text(APP)


def arguments(line):
    return parse(["run", *shlex.split(line)])


def options(line):
    return options_of(arguments(f"{line} app.py"))


@pytest.mark.parametrize("line", WORKING)
def test_a_line_from_a_script_is_taken(line):
    parsed = arguments(f"{line} app.py -c 7 @x --page")
    gpuprof.Profiler(**options_of(parsed)).close()
    check_printing(parsed)
    assert parsed.program == ["app.py", "-c", "7", "@x", "--page"]


@pytest.mark.counters
@pytest.mark.stand_in
def test_lines_from_scripts_measure_their_kernel(gpu):
    (gpu.folder / "app.py").write_text(APP)

    def scenario(lines):
        import gpuprof.cli

        for index, line in enumerate(lines):
            words = ["run", *shlex.split(line), "-o", f"{index}.json", "app.py"]
            assert gpuprof.cli.main(words) == 0, line

    lines = [line for line in WORKING if not re.search("--kill|--target-process", line)]
    gpu.run(scenario, lines)
    for index, line in enumerate(lines):
        assert gpuprof.load(gpu.folder / f"{index}.json").kernels[0].name == "gemm", line


@pytest.mark.parametrize(("line", "text"), [pair for pair in LINES if pair[1]])
def test_a_line_that_cannot_work_says_why_in_one_line(line, text, capsys):
    assert main(["run", *shlex.split(line), "app.py"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert text in message
    assert os.listdir() == ["app.py"]


def test_each_row_of_the_table_does_what_it_says(capsys):
    for flag in FLAGS:
        words = ["yes", "no"] if flag.takes == YES_NO else flag.values or ["1"]
        for word in () if flag.option else words:
            effect = flag.values.get({"yes": True, "no": False}.get(word, word), flag.effect)
            line = f"{flag.names[-1]} {word if flag.takes or flag.values else ''}"
            if effect.kind == "refused":
                with pytest.raises(gpuprof.Error, match=f"^{flag.name}"):
                    options(line)
            elif effect.kind == "noted":
                assert options(f"{line} --metrics ipc") == {"metrics": ["ipc"]}
                (note,) = capsys.readouterr().err.splitlines()
                assert note.startswith(f"gpuprof: {flag.name}")


def test_the_manual_names_every_flag_and_section():
    words = set(re.findall(r"[\w-]+", (ROOT / "docs/from-ncu.md").read_text()))
    assert {*(name for flag in FLAGS for name in flag.names), *SECTIONS, *SETS} - words == set()


@pytest.mark.skipif(not shutil.which("ncu"), reason="needs ncu")
def test_the_table_has_every_flag_of_the_installed_ncu():
    usage = subprocess.run(["ncu", "--help"], capture_output=True, text=True, check=True).stdout
    known = {name: flag for flag in FLAGS for name in flag.names}
    for name, value in re.findall(r"^  (?:-\w \[ )?(--[\w-]+)(?: \])?( arg)?", usage, re.M):
        assert bool(value) == bool(known[name].takes or known[name].values or known[name].option)


def test_notes_with_one_reason_share_a_line_and_quiet_drops_them(capsys):
    options("--rule A --rule B --apply-rules on --sampling-interval 3")
    rules, sampling = capsys.readouterr().err.splitlines()
    assert "--apply-rules, --rule: not used" in rules
    assert "sampling-interval" in sampling
    options("--rule A --quiet")
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-kgemm -c3 -s=2", {"kernels": ["gemm"], "launch_count": "3", "launch_skip": "2"}),
        ("-fqk=a=b -k @c", {"kernels": ["a=b", "@c"]}),
        ("--exp=a=b --nvtx-inc A/", {"output": "a=b", "nvtx_include": ["A/"]}),
        ("--kernel-regex-b mangled --mode launch-and-attach", {"kernel_name_base": "mangled"}),
        (
            "--filter-mode per-launch-config -c 2 -s 0",
            {"per_kernel_limit": "2", "launch_skip": "0"},
        ),
        ("--section regex:^Occ|^WarpS", {"metrics": ["stalls", "occupancy"]}),
        ("--replay-mode application --replay never", {"replay": "never"}),
        ("--set source", {"mode": "source", "source_counts": True}),
        (
            "--csv --replay never --set basic",
            {"replay": "never", "metrics": ["overview", "occupancy"]},
        ),
        (
            "--set pmsampling --pm-sampling-interval 2000",
            {"mode": "sampled", "metrics": ["overview"], "sample_interval": "2000ns"},
        ),
    ],
)
def test_spellings(line, expected):
    assert options(line) == expected


def test_what_run_reads_by_name():
    plain = arguments("app.py")
    assert (plain.kill, plain.target_processes) == (False, "application-only")
    given = arguments("--target-processes=ALL --kill 1 app.py")
    assert (given.kill, given.target_processes) == (True, "all")
    assert [arguments(f"--kill {word}").kill for word in ("on", "no", "FALSE")] == [
        True,
        False,
        False,
    ]


@pytest.mark.counters
@pytest.mark.parametrize("chip", ["GV100", "TU102", "GA100", "GA102", "AD102", "GH100", "GB202"])
def test_all_sections_at_once_have_a_plan(gpu, chip, capsys):
    metrics = options("--csv --set full --section regex:.")["metrics"]
    assert "Nvlink_Topology" in capsys.readouterr().err
    assert "sm__throughput.avg.pct_of_peak_sustained_elapsed" in metrics
    process = gpu.python("-m", "gpuprof", "metrics", "--chip", chip, "--plan", *metrics)
    assert process.returncode == 0, process.stderr


def test_response_files_are_put_in_their_place():
    Path("outer").write_text("-k 'two words' \\\n @inner\n-c 1\n")
    Path("inner").write_text("--launch-s 4")
    with pytest.raises(gpuprof.Error, match="short for several"):
        options("@outer")
    Path("inner").write_text("-s 4")
    expected = {"kernels": ["two words"], "launch_skip": "4", "launch_count": "2"}
    assert options("@outer -c 2") == expected
    Path("inner").write_text("@outer")
    with pytest.raises(gpuprof.Error, match="name itself"):
        options("@outer")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_response_file_has_the_comments_and_continued_lines_of_a_shell(end):
    lines = ["# it's a comment \\", "-k a#b \\", "-k 'c #d' -k e\\", "f # -k g", "-k h\\ #i", ""]
    Path("flags").write_bytes(end.join(lines).encode())
    assert options("@flags") == {"kernels": ["a#b", "c #d", "ef", "h #i"]}


@pytest.mark.parametrize("flag", ["-o", "--log-file"])
def test_no_output_replaces_a_response_file(flag, capsys):
    Path("flags").write_text("-c 1")
    assert main(["run", "@flags", flag, "flags", "app.py"]) == 2
    assert "replace the input flags" in capsys.readouterr().err


def test_a_configuration_file_is_read_only_when_asked_for():
    Path("config.ncu-cfg").write_text(
        "[Launch-and-attach, import]\n-c = 1\n;-s = 9\n-k = a\n--section = Occupancy\n-f\n"
        "[Import]\n-s = 5\n"
    )
    assert options("") == options("--config-file off --config-file-path config.ncu-cfg") == {}
    assert options("--config-file on -kb --section LaunchStats") == {
        "launch_count": "1",
        "kernels": ["b"],
        "metrics": ["occupancy", "duration_ns"],
    }
    assert arguments("--config-file-path config.ncu-cfg -i r").launch_skip == "5"


def test_marks_in_names(gpu):
    (gpu.folder / "app.py").write_text(APP + "print(sys.stdin.read()); __import__('os').chdir('/')")
    for name in ("r1-x", "r3-x"):
        (gpu.folder / name).write_text("old")
    line = "run -o r%i-%q{TAG} --log-file %%i%h-%i.log --json --null-stdin app.py"
    command = f"echo unread | {shlex.join([sys.executable, '-m', 'gpuprof', *line.split()])}"
    process = gpu.command("sh", "-c", command, env={"TAG": "x"})
    assert (process.returncode, process.stdout) == (0, "\n")
    assert (gpu.folder / "r1-x").read_text() == "old"
    summary = json.loads((gpu.folder / f"%i{socket.gethostname()}-1.log").read_text())
    assert gpuprof.load(gpu.folder / "r2-x").to_dict() == summary


@pytest.mark.parametrize(
    ("variable", "name"), [("OMPI_COMM_WORLD_RANK", "r1.log"), ("TAG", "r1.rank1.log")]
)
def test_only_the_variable_of_the_rank_keeps_ranks_apart(monkeypatch, variable, name):
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "1")
    monkeypatch.setenv("TAG", "1")
    parsed = arguments(f"--log-file r%q{{{variable}}}.log app.py")
    check_printing(parsed)
    assert parsed.log_file == os.path.abspath(name)


@pytest.mark.counters
@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("--list-sets", "pmsampling  --mode sampled"),
        ("--list-sections --csv", '"Occupancy","--metrics occupancy"'),
        ("--list-metrics --section WarpStateStats", "stalls"),
        (
            "--query-metrics-mode all --chips gh100 --metrics dram__bytes_read",
            "dram__bytes_read.sum",
        ),
        ("-v", gpuprof.__version__),
    ],
)
def test_flags_that_need_no_program(gpu, line, text):
    assert text in gpu.python("-m", "gpuprof", "run", *line.split()).stdout
