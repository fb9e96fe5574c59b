"""meson-python, with a wheel that serves every Python 3 and an editable install of our own.

meson-python takes a library inside a package for an extension module, and tags the wheel for the
Python that built it. Ours is loaded by ctypes.

Its editable install runs Ninja on every import, which fails once pip has removed the environment
of the build. Ours puts the checkout on the path, and the library where `make` puts it.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import mesonpy
from mesonpy import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = "libgpuprof.so.1"

get_requires_for_build_editable = get_requires_for_build_wheel


def run_wheel(*arguments: str | Path) -> str:
    return subprocess.check_output([sys.executable, "-m", "wheel", *arguments], text=True).strip()


def build(destination: str, config_settings: object, adjust: Callable[[Path], None]) -> str:
    """Builds a wheel, and lets ``adjust`` change the folder of its contents. Gives its name."""
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        built = work / mesonpy.build_wheel(temporary, config_settings)
        name = run_wheel("tags", "--python-tag=py3", "--abi-tag=none", built)
        run_wheel("unpack", "--dest", work / "unpacked", work / name)
        (contents,) = (work / "unpacked").iterdir()
        adjust(contents)
        os.makedirs(destination, exist_ok=True)
        run_wheel("pack", "--dest-dir", destination, contents)
        return name


def remove_caches(contents: Path) -> None:
    for cache in list(contents.rglob("__pycache__")):
        shutil.rmtree(cache)


def point_at_checkout(contents: Path) -> None:
    library = ROOT / "build/lib" / LIBRARY
    library.parent.mkdir(parents=True, exist_ok=True)
    library.unlink(missing_ok=True)  # a running process may have it mapped
    shutil.move(contents / "gpuprof" / LIBRARY, library)
    os.utime(library, (0, 0))  # so that the next `make` links its own

    shutil.rmtree(contents / "gpuprof")
    (contents / "pytest_gpuprof.py").unlink()
    (contents / "gpuprof.pth").write_bytes(bytes(ROOT / "bindings/python") + b"\n")


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return build(wheel_directory, config_settings, remove_caches)


def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return build(wheel_directory, config_settings, point_at_checkout)
