"""Users' text stays text on every way to a terminal."""

import json
import re
import warnings
from contextlib import suppress
from pathlib import Path

import cuda_driver as cuda
import pytest
from generated import finding, kernel, save

import gpuprof
from gpuprof.cli import main

NASTY = "\x1b[2J\r\x07\x9b\u202e\u200f\u2066\nFORGED"
REPORTS = Path(__file__).parents[1] / "compat/1.0/reports"


def assert_is_text(output, shows=True):
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\u200f\u2066]", output)
    assert not re.search(r"^\W*FORGED", output, re.MULTILINE)
    assert not shows or re.search(r"\\(x|u00)1b", output)


def printed(capsys, *words):
    with suppress(SystemExit):
        main([str(word) for word in words])
    return "".join(capsys.readouterr())


def spoiled(data, keys):
    if isinstance(data, list):
        return [each + NASTY if isinstance(each, str) else spoiled(each, keys) for each in data]
    if not isinstance(data, dict):
        return data
    return {
        key: value + NASTY if key in keys and isinstance(value, str) else spoiled(value, keys)
        for key, value in data.items()
    }


@pytest.mark.parametrize("path", sorted(REPORTS.glob("*.json*")), ids=lambda path: path.name)
def test_every_text_of_a_saved_file(tmp_path, capsys, path):
    keys = "name demangled_name mangled_name path host file message evidence fix subject unit "
    keys += "description value chip uuid mode cache clock side library_version"
    with open(path, "rb") as file:
        root = json.load(file)
    key = next((key for key in ("gpuprof", "gpuprof_job") if key in root), None)
    summary = root[key] if key else root
    summary.update(
        spoiled({**summary, "metrics": []}, keys.split()), metrics=summary.get("metrics")
    )
    for metric in (summary["metrics"] or [])[1:]:
        metric["unit"] += NASTY
    file = tmp_path / f"a{NASTY}.json"
    file.write_text(json.dumps(root))

    assert main(["report", str(file)]) == 0
    assert_is_text("".join(capsys.readouterr()))
    for flags in "--json", "--html", "--csv", "--rows=ranges", "--rows=launches":
        assert_is_text(printed(capsys, "report", file, flags), shows=False)
    for flags in [], ["--json"]:
        assert_is_text(printed(capsys, "merge", file, *flags), shows=False)
        for pair in (file, file), (path, file), (file, path):
            line = ["compare", *pair, "--fail-over=duration_ns=0%", *flags]
            assert_is_text(printed(capsys, *line), shows=False)


def test_the_rows_and_the_errors_of_python(tmp_path):
    findings = [finding("no_launches", text=NASTY)]
    report = gpuprof.load(save(tmp_path / "r.json", kernel(NASTY), findings=findings, mode=NASTY))
    for each in report, report.findings[0], report.kernels, repr(report):
        assert_is_text(str(each))
    assert report.kernels[0].name == report.findings[0].message == NASTY
    assert str(gpuprof.Error("a\0\udcff\n", "io")) == r"a\x00\udcff\x0a"


@pytest.mark.parametrize(
    "line",
    [
        "{}",
        "report {}",
        "report a --{}",
        "report a {}",
        "report a --rows {}",
        "compare {} {}",
        "compare a b --fail-over {}",
        "compare a b --fail-over {}=3% --noise x{}=1",
        "compare a b --scope {}",
        "merge {}",
        "merge a -o {}/job.json",
        "metrics --chip {}",
        "run {}",
        "run --mode {} -m app",
        "run --launch-count {} -m app",
        "run --ranks {} -m app",
        "run --section {} -m app",
        "run --kernel-id {} -m app",
        "run --cache-control {} -m app",
        "run -o {}.gz -m app",
    ],
)
def test_every_refusal(capsys, line):
    assert_is_text(printed(capsys, *(word.replace("{}", NASTY) for word in line.split())))


def test_a_message_keeps_its_own_lines(monkeypatch):
    monkeypatch.setenv("GPUPROF_KERNELS", "regex:(" + NASTY[:2])
    with pytest.raises(gpuprof.Error, match=r"^GPUPROF_KERNELS: .*\n  .*\n +\^$") as raised:
        gpuprof.Profiler.from_environment()
    assert_is_text(str(raised.value), shows=False)
    commands = gpuprof.Finding("c", "error", "m", "e", "Run:\n  true")
    assert str(commands) == "c: m e Run:\n  true"


def test_a_long_message_is_cut_between_characters():
    with pytest.raises(gpuprof.Error) as raised:
        gpuprof.load("\x1bé" * 3000)
    assert re.fullmatch(r'Cannot read "(\\x1b|é)+\.\.\.', str(raised.value))


@pytest.mark.stand_in
@pytest.mark.parametrize(
    "flags", ["", "-q -k x{}", "-k x{}", "--nvtx-include x/", "--json", "-m x{}", "--metrics x{}"]
)
def test_a_live_capture(gpu, flags):
    (gpu.folder / "app.py").write_text(
        f"import cuda_driver, gpuprof\nwith gpuprof.range({NASTY!a}):\n"
        f"    cuda_driver.launch('k' + {NASTY!a})"
    )
    words = [word.replace("{}", NASTY) for word in flags.split()]
    process = gpu.python("-m", "gpuprof", "run", *words, "app.py")
    assert_is_text(process.stdout + process.stderr)


def test_a_warning(gpu):
    def scenario():
        with warnings.catch_warnings(record=True) as caught, gpuprof.profile(kernels=NASTY):
            cuda.launch("k")
        return str(caught[0].message)

    assert_is_text(gpu.run(scenario))
