"""The pytest plugin, in a project of its own."""

import json

import pytest

PROJECT = """
import os
import cuda_driver as cuda
import pytest

def work():
    cuda.launch("copy", grid=int(os.environ["GRID"]), block=256)

@pytest.mark.parametrize("shape", ["a/b", "a b"])
def test_copy(gpuprof_baseline, shape):
    gpuprof_baseline.measure(work, fail_over="dram_read_bytes=3%", repeat=1)
    gpuprof_baseline.measure(work, fail_over="duration_ns=50%", name="time")
"""


def run_pytest(gpu, *arguments, grid=10_000, **settings):
    env = {"GRID": grid, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, "PYTHONDONTWRITEBYTECODE": 1}
    return gpu.python(
        "-m", "pytest", "-p", "pytest_gpuprof", *arguments, env=env, **settings
    ).stdout


@pytest.mark.counters
@pytest.mark.stand_in
def test_the_life_of_a_baseline(gpu):
    (gpu.folder / "test_kernels.py").write_text(PROJECT)

    output = run_pytest(gpu)
    assert "2 failed" in output
    assert "there is no baseline" in output
    assert not (gpu.folder / "baselines").exists()

    assert run_pytest(gpu, "--gpuprof-update").count("gpuprof stored") == 4
    stored = {
        path: path.read_bytes() for path in gpu.folder.glob("baselines/*H100*/test_kernels/*")
    }
    assert len(stored) == 4
    assert not any(b"test_kernels.py" in content for content in stored.values())
    assert "2 passed" in run_pytest(gpu)

    output = run_pytest(gpu, grid=11_000)
    assert "2 failed" in output
    assert "REGRESSION" in output

    output = run_pytest(gpu, "--gpuprof-update", sim={"counters_error": 35})
    assert "2 failed" in output
    assert "COULD NOT MEASURE" in output
    assert {path: path.read_bytes() for path in stored} == stored


def test_a_baseline_has_no_origins_or_idle_time(gpu):
    source = """
import cuda_driver as cuda
import gpuprof

def test_traced(gpuprof_baseline):
    with gpuprof.profile() as p:
        cuda.launch("copy", grid=10_000)
    assert p.report.idle and __file__ in str(p.report.to_dict()["frames"])
    gpuprof_baseline.check(p.report, fail_over="duration_ns=50%")
"""
    (gpu.folder / "test_kernels.py").write_text(source)
    assert "1 passed" in run_pytest(gpu, "--gpuprof-update")
    (path,) = gpu.folder.glob("baselines/*/test_kernels/*")
    assert not {"frames", "origins", "launch_totals", "idle"} & set(json.loads(path.read_text()))
    assert str(gpu.folder) not in path.read_text()

    (gpu.folder / "test_kernels.py").write_text(f"# Every line has moved.{source}")
    assert "1 passed" in run_pytest(gpu)


def test_other_projects_are_left_alone_and_misuse_fails(gpu):
    source = """
import os, sys
import pytest

def test_untouched():
    assert "gpuprof" not in sys.modules
    assert not any(name.startswith("NVTX_") for name in os.environ)

def test_misuse(gpuprof_baseline):
    from generated import kernel, report

    with pytest.raises(pytest.fail.Exception, match="fail_over is empty"):
        gpuprof_baseline.check(report(kernel("k")), fail_over=[])
    with pytest.raises(pytest.fail.Exception, match="its own name"):
        gpuprof_baseline.check(report(kernel("k")), fail_over="duration_ns=5%")
"""
    (gpu.folder / "test_other.py").write_text(source)
    assert "2 passed" in run_pytest(gpu)
