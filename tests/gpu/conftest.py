"""The suite that needs a GPU. It runs offline, and skips each test on a machine without one."""

import ctypes
import functools
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import gpu_turns
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / os.environ.get("GPUPROF_BUILD", "build")

os.environ.setdefault("GPUPROF_LIBRARY", str(BUILD / "lib" / "libgpuprof.so.1"))


@functools.cache
def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


@pytest.fixture(autouse=True, scope="session")
def _needs_gpu():
    if not has_gpu():
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session")
def build_folder():
    return BUILD


@pytest.fixture(scope="session")
def link_flags():
    """What nvcc needs for a program that calls gpuprof."""
    return f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lgpuprof", f"-Xlinker=-rpath={BUILD}/lib"


@pytest.fixture(scope="session")
def build_cuda(request, tmp_path_factory, link_flags):
    """Compiles a file of programs/, or any path, and gives the output. It may call gpuprof."""
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")

    # The folders of xdist's workers lie side by side in that of the run.
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if hasattr(request.config, "workerinput") else own

    def build(source, *flags):
        key = hashlib.sha256(repr((str(source), flags)).encode()).hexdigest()[:16]
        output = shared / f"cuda-{key}" / Path(source).stem
        output.parent.mkdir(exist_ok=True)
        targeted = any(flag.startswith(("-arch", "-gencode")) for flag in flags)
        command = ["nvcc", "-O2", *flags, *([] if targeted else ["-arch=native"])]
        command += [HERE / "programs" / source, "-o", output, *link_flags]
        with gpu_turns.locked(output.parent / ".lock"):
            if not (output.parent / ".built").exists():
                subprocess.run(command, check=True, timeout=300)
                (output.parent / ".built").touch()
        return output

    return build


@pytest.fixture(scope="session")
def run():
    """Runs a command with the package and programs/ importable, and gives the finished process.

    It waits for a turn on the GPU, as gpu_turns.run says. With `gpu=False` it needs none.
    """

    def run(*command, env=None, check=True, timeout=240, gpu=True, **options):
        path = os.pathsep.join(
            map(str, [ROOT / "bindings/python", ROOT / "tests/turns", HERE / "programs"])
        )
        options.update(env={**os.environ, "PYTHONPATH": path, **(env or {})}, timeout=timeout)
        if gpu:
            process = gpu_turns.run(command, **options)
        else:
            process = subprocess.run(
                [*map(str, command)], capture_output=True, text=True, **options
            )
        assert not check or process.returncode == 0, process.stdout + process.stderr
        return process

    return run


@pytest.fixture
def run_python(run, tmp_path):
    """Runs source in a process of its own, and gives what its last line printed as JSON."""

    def run_python(source, **options):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source))
        *remarks, result = run(sys.executable, script, **options).stdout.splitlines()
        print(*remarks, sep="\n")
        return json.loads(result)

    return run_python


@pytest.fixture(scope="session")
def needs_torch():
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")


def other_cuptis():
    """Triton's copy of CUPTI, and each under the folder that GPUPROF_TEST_CUPTIS names."""
    triton = importlib.util.find_spec("triton")
    roots = [*(triton.submodule_search_locations if triton else [])]
    roots += filter(None, [os.environ.get("GPUPROF_TEST_CUPTIS")])
    return [path for root in roots for path in sorted(Path(root).rglob("libcupti.so.1[23]"))]


@pytest.fixture(params=[None, *other_cuptis()], ids=lambda path: path.parts[-3] if path else "own")
def any_cupti(request):
    """The variables that choose a CUPTI, once for each that there is."""
    return {"GPUPROF_LIBCUPTI": str(request.param)} if request.param else {}


@pytest.fixture(scope="session")
def cupti_version(run):
    """That of the CUPTI which the tests get, such as (13, 0)."""
    source = "import gpuprof\nwith gpuprof.profile() as p: 0\nprint(p.report.capture.cupti_version)"
    return tuple(map(int, run(sys.executable, "-c", source, gpu=False).stdout.split(".")[:2]))


@pytest.fixture
def needs_source_counts(cupti_version):
    if cupti_version >= (13, 5):
        pytest.skip("this CUPTI gives no source counts")


@pytest.fixture
def planted_env(build_cuda):
    """What programs/planted.py needs."""
    built = build_cuda("planted.cu", "-lineinfo", "-shared", "-Xcompiler=-fPIC")
    return {"GPUPROF_PLANTED": str(built)}


@pytest.fixture
def run_planted(run_python, planted_env):
    return functools.partial(run_python, env=planted_env)
