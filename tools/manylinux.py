"""Builds the sdist of the last commit, and from it a manylinux_2_28 wheel.

    manylinux.py WORK DIST [MESON_FLAG...]

This machine's compiler builds the library against the headers and libraries of glibc 2.28, which
conda-forge publishes as a sysroot. The tag is given by auditwheel, which refuses a library that
needs more. The sysroot and the tools are kept in WORK, and the results go to DIST.
"""

from __future__ import annotations

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GLIBC = "2.28"
MACHINE = platform.machine()
TAG = f"manylinux_{GLIBC.replace('.', '_')}_{MACHINE}"
TOOLS = ("auditwheel>=6", "build>=1", "patchelf>=0.14")


def run(*command: str | Path, **variables: str) -> None:
    if subprocess.run(command, env={**os.environ, **variables}).returncode != 0:
        sys.exit(f"This failed: {shlex.join(map(str, command))}")


def fetch_sysroot(work: Path) -> Path:
    sysroot = work / f"glibc/{MACHINE}-conda-linux-gnu/sysroot"
    if not (sysroot / f"lib64/libc-{GLIBC}.so").exists():
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if conda is None:
            sys.exit(
                f"Fetching glibc {GLIBC} from conda-forge needs micromamba, mamba or conda. "
                "`pip wheel .` needs none, and gives a wheel for this machine's glibc."
            )
        package = f"sysroot_linux-{'64' if MACHINE == 'x86_64' else MACHINE}={GLIBC}"
        channel = ("--override-channels", "--channel=conda-forge")
        run(conda, "create", "--quiet", "--yes", "--prefix", work / "glibc", *channel, package)
    return sysroot


def fetch_tools(work: Path) -> Path:
    """The folder of their programs."""
    programs = work / "tools/bin"
    if not (programs / "auditwheel").exists():
        venv.create(programs.parent, clear=True, symlinks=True, with_pip=True)
        run(programs / "pip", "install", "--quiet", "--disable-pip-version-check", *TOOLS)
    return programs


def compiler_for(sysroot: Path) -> str:
    """A value for CC. With --sysroot alone, GCC still takes this machine's libraries first."""
    flags = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64"]
    return f"{os.environ.get('CC', 'cc')} {shlex.join(flags)}"


def main(work: Path, dist: Path, meson_flags: list[str]) -> None:
    sysroot = fetch_sysroot(work)
    tools = fetch_tools(work)
    variables = {
        "CC": compiler_for(sysroot),
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        # No toolkit is found there, so the headers are those that pyproject.toml pins. A toolkit
        # in /usr would bring this machine's glibc headers with it.
        "CUDA_HOME": str(sysroot),
        "CONDA_PREFIX": "",
    }
    settings = [f"--config-setting=setup-args={flag}" for flag in meson_flags]
    with tempfile.TemporaryDirectory() as built:
        run(tools / "python", "-m", "build", "--outdir", built, *settings, ROOT, **variables)
        (sdist,), (wheel,) = Path(built).glob("*.tar.gz"), Path(built).glob("*.whl")
        repair = ("repair", "--plat", TAG, "--only-plat", "--wheel-dir")
        run(tools / "auditwheel", *repair, dist, wheel, **variables)
        shutil.copy(sdist, dist)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:])
