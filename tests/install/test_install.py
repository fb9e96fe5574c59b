"""Each way to install works from outside the checkout, and gives the version of the headers.

The library is compiled five times, unoptimised: as a subproject, which is then installed; from
the sdist into a wheel; from a git URL; for an editable install; and by `make wheel`.
"""

import os
import platform
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

import gpuprof

ROOT = Path(__file__).resolve().parents[2]
CONSUMER = Path(__file__).with_name("consumer")
VERSION = re.search(r'_STRING "(.*)"', (ROOT / "include/gpuprof/status.h").read_text())[1]
VERSIONS = f"headers {VERSION}, library {VERSION}"
NEW_FILES = {"gpuprof/_new/__init__.py", "gpuprof/_new/static/page.js"}
QUICKLY = [f"--config-settings=setup-args=-D{each}" for each in ("optimization=0", "debug=false")]


def run(*command, cwd="/", **variables):
    """Runs a command where nothing leads it back to the checkout."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    environment = {k: v for k, v in os.environ.items() if not re.match("GPUPROF_|PYTHONPATH", k)}
    environment.update({name: str(value) for name, value in variables.items()})
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def pip(*arguments, python=sys.executable, **variables):
    return run(sys.executable, "-m", "pip", "--python", python, *arguments, **variables)


def new_python(folder):
    venv.create(folder, symlinks=True)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("install")


@pytest.fixture(scope="module")
def repository(work):
    """The working tree as a commit, since pip and `meson dist` take only what is committed."""
    if not (ROOT / ".git").exists():
        shutil.copytree(ROOT, work / "gpuprof", ignore=shutil.ignore_patterns("build*", ".venv"))
    else:
        names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
        for name in names.split("\0"):
            if (ROOT / name).is_file():
                (work / "gpuprof" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, work / "gpuprof" / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *command, cwd=work / "gpuprof")
    return work / "gpuprof"


@pytest.fixture(scope="module")
def superproject(work, repository):
    source = shutil.copytree(CONSUMER, work / "super")
    (source / "subprojects").mkdir()
    (source / "subprojects/gpuprof").symlink_to(repository)
    flags = ["--force-fallback-for=gpuprof", "--buildtype=plain", "--libdir=lib"]
    run("meson", "setup", "build", f"--prefix={work / 'prefix'}", *flags, cwd=source)
    run("ninja", "-C", source / "build")
    return source / "build"


@pytest.fixture(scope="module")
def prefix(work, superproject):
    run("meson", "install", "-C", superproject)
    return work / "prefix"


def test_meson_subproject(superproject):
    assert run(superproject / "consumer") == VERSIONS
    assert not (superproject / "subprojects/gpuprof/tests").exists()


def test_pkg_config(prefix, tmp_path):
    found = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    assert run("pkg-config", "--modversion", "gpuprof", **found) == VERSION
    flags = run("pkg-config", "--cflags", "--libs", "gpuprof", **found).split()
    run("cc", CONSUMER / "main.c", "-o", tmp_path / "consumer", *flags)
    assert run(tmp_path / "consumer", LD_LIBRARY_PATH=prefix / "lib") == VERSIONS


def test_cmake_finds_an_installation_that_was_moved(prefix, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "moved", symlinks=True)
    log = run("cmake", "-S", CONSUMER, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={moved}")
    assert f"-- Found gpuprof {VERSION}" in log.splitlines()
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "consumer") == VERSIONS
    assert str(prefix) not in (tmp_path / "build.ninja").read_text()


@pytest.fixture(scope="module")
def builder(work):
    """A Python with the build's requirements. Getting it shows that there is a package index."""
    table = (ROOT / "pyproject.toml").read_text().partition("[project]")[0]
    requirements = re.findall(r'^    "(.*)",$', table, re.M)
    python = new_python(work / "builder")
    try:
        pip("download", "--retries=0", "--timeout=10", "--no-deps", "-d", work, "wheel")
    except AssertionError:
        pytest.skip("pip cannot reach a package index")
    pip("install", "--no-compile", *requirements, python=python)
    return python


@pytest.fixture(scope="module")
def sdist(work, repository, builder):
    build = f"import wheel_backend; wheel_backend.build_sdist({str(work)!r})"
    path = f"{builder.parent}:{os.environ['PATH']}"
    run(builder, "-Bc", build, cwd=repository, PYTHONPATH="packaging", PATH=path)
    return work / f"gpuprof-{VERSION}.tar.gz"


@pytest.fixture(scope="module")
def wheel(work, sdist, builder):
    """Built as `pip install .` does it, from the sdist with a new subpackage and caches added."""
    run("tar", "-xf", sdist, "-C", work)
    source = work / f"gpuprof-{VERSION}"
    for name in [*NEW_FILES, "gpuprof/__pycache__/a.pyc", "gpuprof/_new/__pycache__/a.pyc"]:
        (source / "bindings/python" / name).parent.mkdir(parents=True, exist_ok=True)
        (source / "bindings/python" / name).touch()
    flags = ["--no-build-isolation", "--no-cache-dir", "--wheel-dir", work, *QUICKLY]
    pip("wheel", *flags, source, python=builder, PATH=f"{builder.parent}:{os.environ['PATH']}")
    (built,) = work.glob("gpuprof-*.whl")
    return built


def check_package(python, library_in=None):
    assert run(python.with_name("gpuprof"), "--version") == f"gpuprof {VERSION}"
    assert run(python, "-c", "import gpuprof; print(gpuprof.__version__)") == VERSION
    maps = run(python, "-c", "import gpuprof; print(open('/proc/self/maps').read())")
    (library,) = set(re.findall(r"/.*libgpuprof.*", maps))
    assert Path(library).is_relative_to((library_in or python.parents[1]).resolve())


def check_contents(wheel, more=()):
    with zipfile.ZipFile(wheel) as archive:
        packaged = {name for name in archive.namelist() if ".dist-info/" not in name}
        tags = re.findall(r"Tag: (.*)", archive.read(f"gpuprof-{VERSION}.dist-info/WHEEL").decode())
    assert [f"gpuprof-{VERSION}-{tag}.whl" for tag in tags] == [wheel.name]
    package = ROOT / "bindings/python"
    files = (f for f in package.rglob("*") if f.is_file() and f.parent.name != "__pycache__")
    expected = {str(file.relative_to(package)) for file in files} | {"gpuprof/libgpuprof.so.1"}
    assert {name for name in packaged if not name.endswith("/")} == {*expected, *more}


def test_the_wheel_serves_any_python_and_holds_the_library(wheel):
    assert re.fullmatch(rf"gpuprof-{VERSION}-py3-none-linux_\w+\.whl", wheel.name)
    check_contents(wheel, NEW_FILES)


def test_pip_installs_the_wheel_of_the_sdist(wheel, tmp_path):
    python = new_python(tmp_path)
    pip("install", "--no-index", wheel, python=python)
    check_package(python)


@pytest.mark.usefixtures("builder")
def test_pip_installs_from_git_with_no_toolkit(repository, tmp_path):
    python = new_python(tmp_path / "venv")
    no_toolkit = {"CUDA_HOME": tmp_path / "nothing", "CONDA_PREFIX": ""}
    build = tmp_path / "build"
    flags = [*QUICKLY, f"--config-settings=build-dir={build}"]
    pip("install", *flags, f"git+file://{repository}", python=python, **no_toolkit)
    assert "site-packages/nvidia/cu13/include" in (build / "compile_commands.json").read_text()
    check_package(python)


@pytest.mark.usefixtures("builder")
def test_an_editable_install_follows_the_checkout(repository, tmp_path):
    checkout = shutil.copytree(repository, tmp_path / "a checkout")
    python = new_python(tmp_path / "venv")
    pip("install", *QUICKLY, "--editable", checkout, python=python)
    check_package(python, library_in=checkout / "build")
    assert run("git", "status", "--porcelain", cwd=checkout) == ""

    (checkout / "bindings/python/gpuprof/_new.py").write_text("print('added later')")
    assert run(python, "-c", "import gpuprof._new") == "added later"
    find_plugin = "import importlib.util as u; print(u.find_spec('pytest_gpuprof').origin)"
    assert Path(run(python, "-c", find_plugin)).is_relative_to(checkout.resolve())


@pytest.fixture(scope="module")
def manylinux_wheel(repository, builder):
    conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    if conda is None:
        pytest.skip("needs micromamba, mamba or conda")
    try:
        run(conda, "search", "--override-channels", "--channel=conda-forge", "sysroot_linux-64")
    except AssertionError:
        pytest.skip(f"{conda} cannot reach conda-forge")
    flags = "MESON_FLAGS=--werror -Doptimization=0"
    run("make", "wheel", "BUILD=build", f"PYTHON={sys.executable}", flags, cwd=repository)
    (built,) = repository.glob("dist/*.whl")
    return built


def test_make_wheel_gives_a_manylinux_wheel_and_the_sdist(manylinux_wheel, repository, tmp_path):
    tag = f"manylinux_2_28_{platform.machine()}"
    assert manylinux_wheel.name == f"gpuprof-{VERSION}-py3-none-{tag}.whl"
    assert manylinux_wheel.with_name(f"gpuprof-{VERSION}.tar.gz").exists()
    check_contents(manylinux_wheel)
    python = new_python(tmp_path)
    pip("install", "--no-index", manylinux_wheel, python=python)
    check_package(python)


def test_the_manylinux_library_captures_on_glibc_2_28(manylinux_wheel, repository, tmp_path):
    tool = runpy.run_path(str(ROOT / "tools/manylinux.py"))
    sysroot = tool["fetch_sysroot"](repository / "build-wheel")
    cc = tool["compiler_for"](sysroot)
    sim = tmp_path / "build/tests/sim"
    driver, cupti = sim / "libcuda.so.1", sim / "libcupti.so"
    run(
        "meson",
        "setup",
        tmp_path / "build",
        ROOT,
        "--buildtype=plain",
        "-Dexamples=disabled",
        CC=cc,
    )
    run("ninja", "-C", tmp_path / "build", "tests/sim/libcupti.so")
    with zipfile.ZipFile(manylinux_wheel) as archive:
        library = archive.extract("gpuprof/libgpuprof.so.1", tmp_path)

    sources = [Path(__file__).with_name("capture.c"), ROOT / "tests/sim/workload.c"]
    run(*shlex.split(cc), f"-I{ROOT}/include", *sources, library, driver, cwd=tmp_path)
    folders = f"{sysroot}/lib64:{sim}:{tmp_path}/gpuprof"
    loader = [sysroot / "lib64/ld-2.28.so", "--library-path", folders]
    stand_ins = {"GPUPROF_LIBCUDA": driver, "GPUPROF_LIBCUPTI": cupti, "GPUPROF_SYSROOT": sim}
    assert run(*loader, "./a.out", cwd=tmp_path, LD_BIND_NOW=1, **stand_ins) == "2.28"
    report = gpuprof.load(tmp_path / "report.json")
    assert [launch.name for launch in report.launches] == ["first", "second"]
