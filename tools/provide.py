"""Makes .venv, and installs into it whatever a task needs and this machine lacks.

    provide.py build|test|lint

The environment also sees the packages of the Python that runs this, such as its PyTorch.
"""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import find_cuda

TOOLS = Path(__file__).resolve().parent
VENV = TOOLS.parent / ".venv"
PYTHON = str(VENV / "bin" / "python3")
PATH = f"{VENV / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"


class Need(NamedTuple):
    is_met: Callable[[], bool]
    packages: tuple[str, ...]
    required: bool = True  # without the others, the tests that use them are skipped


def output_of(*command: str) -> str | None:
    """None when the command is missing or fails."""
    program = shutil.which(command[0], path=PATH)
    if program is None:
        return None
    result = subprocess.run([program, *command[1:]], capture_output=True, text=True)
    return result.stdout if result.returncode == 0 else None


def program(name: str, least: str, below: str = "", required: bool = True) -> Need:
    def numbers(version: str) -> list[int]:
        return [int(part) for part in version.split(".")]

    def is_met() -> bool:
        found = re.search(r"\d+(\.\d+)+", output_of(name, "--version") or "")
        if found is None or numbers(found[0]) < numbers(least):
            return False
        return not below or numbers(found[0]) < numbers(below)

    return Need(is_met, (f"{name}>={least}" + (f",<{below}" if below else ""),), required)


def module(name: str, required: bool = False, package: str = "") -> Need:
    check = f"import importlib.util as u; raise SystemExit(not u.find_spec({name!r}).origin)"
    return Need(lambda: output_of(PYTHON, "-Ic", check) is not None, (package or name,), required)


def nvidia(what: str, required: bool = True) -> Need:
    command = (PYTHON, str(TOOLS / "find_cuda.py"), what)
    wheels = find_cuda.WHEELS[12 if driver_major() == 12 else 13]
    return Need(lambda: output_of(*command) is not None, wheels, required)


def driver_major() -> int | None:
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return version.value // 1000


NEEDS = {
    "build": [
        program("meson", "1.0.1"),
        program("ninja", "1.8.2"),
        nvidia("headers"),
        nvidia("cupti", required=False),
    ],
    "test": [
        module("pytest", required=True),
        *map(module, ("hypothesis", "nvtx", "pandas", "matplotlib")),
        module("xdist", package="pytest-xdist"),
        module("prometheus_client", package="prometheus-client"),
        program("cmake", "3.16", required=False),
    ],
    # Formatters and linters change their minds between versions.
    "lint": [
        program("ruff", "0.17", below="0.18"),
        program("mypy", "2.5", below="3"),
        module("pytest", required=True),  # for its types
        program("clang-format", "14", below="15"),
        program("clang-tidy", "14", below="15"),
    ],
}


def make_environment() -> None:
    if Path(sys.prefix).resolve() == VENV.resolve():
        return
    scheme = {"base": str(VENV), "platbase": str(VENV)}
    link = Path(sysconfig.get_path("purelib", "posix_prefix", scheme), "outer-packages.pth")
    folders = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    folders += site.getsitepackages()
    text = "".join(f"import site; site.addsitedir({folder!r})\n" for folder in folders)
    if link.exists() and link.read_text() == text and os.path.exists(PYTHON):
        return
    if VENV.is_symlink():
        sys.exit(f"{VENV} links to an environment of another Python. Remove the link.")
    venv.create(VENV, clear=True, symlinks=True)
    link.write_text(text)


def install(packages: list[str]) -> bool:
    print("Fetching into .venv:", *packages, flush=True)
    if output_of(PYTHON, "-m", "pip", "-V") is None and not output_of(PYTHON, "-m", "ensurepip"):
        print(f"{sys.executable} has neither pip nor ensurepip. On Debian, install python3-venv.")
        return False
    flags = ("--quiet", "--disable-pip-version-check", "--retries=1", "--timeout=30")
    return subprocess.run([PYTHON, "-m", "pip", "install", *flags, *packages]).returncode == 0


def main(task: str) -> None:
    make_environment()
    for required in (True, False):
        unmet = [need for need in NEEDS[task] if need.required == required and not need.is_met()]
        packages = [package for need in unmet for package in need.packages]
        if not packages or install(packages):
            continue
        if required:
            sys.exit(f"Could not fetch {' '.join(packages)}. Install them, and run make again.")
        print("Going on without them. The tests that need them will be skipped.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in NEEDS:
        sys.exit(__doc__)
    main(sys.argv[1])
