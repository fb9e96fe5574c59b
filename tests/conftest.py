"""Fixtures and markers for the stand-ins, and --real-gpu. sim/README.md shows their use."""

import os
import subprocess

import gpu_turns
import pytest
import side_by_side
from harness import LIBRARY, ROOT, SIM, Gpu

os.environ["GPUPROF_LIBRARY"] = LIBRARY


def pytest_addoption(parser):
    parser.addoption("--real-gpu", action="store_true", help="run scenarios on this machine's GPU")


def pytest_configure(config):
    config.pluginmanager.register(side_by_side)
    config.addinivalue_line("markers", "stand_in: rests on the stand-ins' values or controls")
    config.addinivalue_line("markers", "counters: needs the metric catalogue of NVIDIA's CUPTI")


def pytest_runtest_setup(item):
    if item.config.getoption("real_gpu", False):
        if item.get_closest_marker("stand_in"):
            pytest.skip("rests on the stand-ins' values or controls")
    elif item.get_closest_marker("counters") and not (SIM / "libnvperf_host.so").exists():
        pytest.skip("the build found no CUPTI for the metric catalogue")


@pytest.fixture
def gpu_turn():
    """The GPU for the whole test, which uses it in pytest's process or starts processes itself."""
    with gpu_turns.turn():
        yield


@pytest.fixture
def gpu(request, tmp_path):
    real = request.config.getoption("real_gpu", False)
    if real:
        request.getfixturevalue("gpu_turn")
    return Gpu(tmp_path, real=real)


@pytest.fixture
def build_c(tmp_path):
    """Compiles C files into a program for the stand-ins, which may call those of sim/workload.h."""

    def build(*sources):
        program = tmp_path / "program"
        command = [*os.environ.get("CC", "cc").split(), "-std=c99", "-Wall", "-Wextra", "-Werror"]
        command += [f"-I{ROOT}/include", f"-I{ROOT}/tests/sim", *sources, "-o", program]
        command += [ROOT / "tests/sim/workload.c", SIM / "libcuda.so.1", LIBRARY]
        # The old kind of rpath, which also beats an LD_LIBRARY_PATH that has the real driver.
        command += [f"-Wl,--disable-new-dtags,-rpath,{SIM}:{os.path.dirname(LIBRARY)}"]
        subprocess.run(command, check=True)
        return program

    return build
