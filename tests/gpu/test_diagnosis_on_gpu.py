"""Failures provoked on real hardware get their cause, and a fix that works."""

import importlib.util
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
NOBODY = 65534


@pytest.fixture(scope="module")
def public_folder():
    """A copy of the package, the library and the script that any user can read."""
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(HERE.parents[1] / "bindings/python/gpuprof", folder / "gpuprof")
        shutil.copy(os.environ["GPUPROF_LIBRARY"], folder / "libgpuprof.so.1")
        shutil.copy(HERE / "programs/diagnosed.py", folder)
        (folder / "result.json").touch()
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o755)
        (folder / "result.json").chmod(0o666)
        yield folder


@pytest.fixture
def capture(run, public_folder):
    def capture(where="cuda", launcher=(), tool=(), env=None, **options):
        result = public_folder / "result.json"
        result.write_text("")
        variables = {
            "PYTHONPATH": str(public_folder),
            "GPUPROF_LIBRARY": str(public_folder / "libgpuprof.so.1"),
            **(env or {}),
        }
        script = (sys.executable, "diagnosed.py", result, where, json.dumps(options))
        run(*tool, *script, launcher=launcher, env=variables, cwd=public_folder)
        return json.loads(result.read_text())

    return capture


@pytest.fixture
def unprivileged():
    if os.geteuid() != 0:
        return ()
    if not shutil.which("setpriv"):
        pytest.skip("needs setpriv")
    return ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")


def only_finding(outcome, cause):
    assert [finding["cause"] for finding in outcome["findings"]] == [cause], outcome["findings"]
    return outcome["findings"][0]


def suggested(finding, option):
    return re.search(f'{option}="(.*?)"', finding["fix"])[1]


@pytest.mark.shares_gpu(counters=True)
def test_the_doctor_finds_nothing_wrong(run):
    diagnosis = json.loads(run(sys.executable, "-m", "gpuprof", "doctor", "--json").stdout)
    assert diagnosis["findings"] == []
    assert diagnosis["installation"]["cupti_path"]
    assert diagnosis["devices"]
    for device in diagnosis["devices"]:
        assert device["chip"]
        assert not any(device[f"{mode}_cause"] for mode in ("trace", "exact", "sampled"))


@pytest.mark.shares_gpu
def test_a_device_that_is_not_visible(capture):
    finding = only_finding(capture(devices=3, env={"CUDA_VISIBLE_DEVICES": "0"}), "device_filter")
    assert "no CUDA device 3" in finding["message"]
    assert suggested(finding, "devices") == "0"


@pytest.mark.shares_gpu
def test_every_device_is_hidden(capture):
    only_finding(capture("cpu", env={"CUDA_VISIBLE_DEVICES": ""}), "no_device")


@pytest.mark.shares_gpu
def test_a_program_for_another_architecture(build_cuda, run):
    assert run(build_cuda("unchecked_launch.cu")).stdout == ""

    query = ("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
    capability = run(*query, gpu=False).stdout
    own = capability.split()[0].replace(".", "")
    other = "80" if own == "75" else "75"
    program = build_cuda("unchecked_launch.cu", f"-gencode=arch=compute_{other},code=sm_{other}")
    lines = run(program).stdout.splitlines()
    assert {line.partition(":")[0] for line in lines} == {"launch_failed"}, lines
    assert f"-arch=sm_{own}" in lines[0]


@pytest.mark.shares_gpu
def test_an_unprivileged_user_traces_by_nvtx_range(capture, unprivileged):
    outcome = capture(launcher=unprivileged, nvtx_include="forward")
    assert outcome["findings"] == []
    assert outcome["user"] != 0
    assert {launch["range"] for launch in outcome["launches"]} == {"forward"}
    assert all(launch["duration_ns"] > 0 for launch in outcome["launches"])


@pytest.mark.parametrize(("where", "fix"), [("cpu", "CPU"), ("child", "inside the worker")])
@pytest.mark.shares_gpu
def test_work_that_runs_elsewhere(capture, unprivileged, where, fix):
    outcome = capture(where, launcher=unprivileged, nvtx_include="forward")
    assert fix in only_finding(outcome, "no_launches")["fix"]


@pytest.mark.shares_gpu
def test_a_kernel_name_with_a_typo_or_its_template_arguments(capture):
    typo = only_finding(capture(kernels="reduce_kernle"), "kernel_filter")
    assert suggested(typo, "kernels") == "reduce_kernel"

    [signature] = capture(kernels="reduce_kernel")["kernels"]
    assert "<" in signature
    pasted = only_finding(capture(kernels=signature), "kernel_filter")
    assert suggested(pasted, "kernels") == "reduce_kernel"


def test_a_second_process_holds_the_counters(capture):
    outcome = capture("hold", metrics="instructions")
    finding = only_finding(outcome, "counters_busy")
    assert f"(pid {outcome['parent']})" in finding["message"]
    assert "DCGM" not in json.dumps(finding)
    assert outcome["mode"] == "trace"
    assert outcome["launches"]
    assert all(launch["duration_ns"] > 0 for launch in outcome["launches"])


@pytest.mark.parametrize("mode", ["trace", "exact"])
@pytest.mark.shares_gpu
def test_under_nsight_compute(capture, mode):
    if not shutil.which("ncu"):
        pytest.skip("needs ncu")
    ncu = ("ncu", "--clock-control", "none", "--profile-from-start", "off")
    outcome = capture(tool=ncu, mode=mode)
    assert {finding["cause"] for finding in outcome["findings"]} == {"other_profiler"}, outcome
    assert "Nsight Compute" in outcome["findings"][0]["message"]
