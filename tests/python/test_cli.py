"""The doctor, metrics and report commands."""

import json
import shlex
import sys

import cuda_driver as cuda
import pytest
from generated import kernel, save

import gpuprof
from gpuprof.cli import COMMANDS, main


def command(gpu, *arguments, **settings):
    return gpu.python("-m", "gpuprof", *arguments, **settings)


@pytest.mark.parametrize("module", COMMANDS, ids=lambda module: module.__name__)
def test_each_command_has_help(module, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([module.__name__.rpartition(".")[2], "--help"])
    assert module.__doc__.partition("\n")[0] in capsys.readouterr().out


@pytest.mark.counters
def test_the_doctor_passes_a_healthy_machine(gpu):
    process = command(gpu, "doctor", "--json")
    assert (process.returncode, json.loads(process.stdout)["findings"]) == (0, [])


@pytest.mark.counters
def test_the_doctor_fails_a_machine_without_counters(gpu):
    process = command(gpu, "doctor", sim={"counters_error": 35})
    assert process.returncode == 1
    assert "permission_denied" in process.stdout


@pytest.mark.counters
def test_metrics_lists_portable_names_and_searches_all(gpu):
    def found(*arguments):
        rows = json.loads(command(gpu, "metrics", "--json", *arguments).stdout)
        return {row["name"] for row in rows}

    listed, searched = found(), found("--chip", " gh100, ", "DRAM", "read")
    assert {"overview", "dram_read_bytes"} <= listed
    assert not any("__" in name for name in listed)
    assert {"dram_read_bytes", "dram__bytes_read.sum"} <= searched
    assert "achieved_occupancy" not in searched


@pytest.mark.counters
@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("--describe dram_read_bytes", 0, "unit         byte"),
        ("--describe dram_red_bytes", 2, "dram_read_bytes"),
        ("--plan dram_read_bytes instructions", 0, "passes    1"),
        ("--plan duration_ns", 0, "Tracing gives these"),
        ("gld_efficiency", 0, "global_load_efficiency"),
        ("flops --plan instructions", 2, "flops would be ignored"),
        ("xylophone", 1, "No metric"),
    ],
)
def test_metrics_answers(gpu, arguments, status, text):
    process = command(gpu, "metrics", "--chip", "GH100", *arguments.split())
    assert process.returncode == status
    assert text in (process.stderr if status else process.stdout)


@pytest.mark.counters
def test_a_reader_that_leaves_early_causes_no_traceback(gpu):
    line = f"{shlex.quote(sys.executable)} -m gpuprof metrics --all --chip GH100 | head -1"
    process = gpu.command("sh", "-c", line)
    assert (process.stdout.count("\n"), process.stderr) == (1, "")


def test_report_prints_each_format(gpu, capsys):
    def scenario():
        with gpuprof.profile(output="r.json"), gpuprof.range("naïve"):
            cuda.launch("k")

    def printed(*flags):
        assert main(["report", str(gpu.folder / "r.json"), *flags]) == 0
        return capsys.readouterr().out

    gpu.run(scenario)
    report = gpuprof.load(gpu.folder / "r.json")
    assert printed() == f"{report}\n"
    assert json.loads(printed("--json")) == report.to_dict()
    assert printed("--csv") == report.to_csv("kernels")
    assert printed("--csv", "--rows", "Ranges") == report.to_csv("ranges")
    assert "na\\xefve" in command(gpu, "report", "r.json", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_an_error_is_one_message_and_status_2(capsys, tmp_path):
    assert main(["report", str(tmp_path / "absent.json")]) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.startswith("gpuprof: ")
    assert "absent.json" in printed.err


def test_an_unknown_flag_offers_the_nearest(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "--launch_count=2", "app.py"])
    assert "no argument --launch_count. The nearest is --launch-count." in capsys.readouterr().err


def test_a_full_disk_is_an_error_and_no_regression(tmp_path, capsys, monkeypatch):
    path = str(save(tmp_path / "r.json", kernel("k")))
    with open("/dev/full", "w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert main(["compare", path, path]) == 2
    assert "No space left" in capsys.readouterr().err


@pytest.mark.counters
def test_without_a_gpu_metrics_asks_for_a_chip(gpu):
    assert "--chip GH100" in command(gpu, "metrics", sim={"init_error": 100}).stderr
