"""The generation of the program's GPU, found without CUPTI and without starting CUDA here.

A process that has started CUDA cannot fork workers that use it. So until the program has, this
file runs as a script in a child, and imports nothing of the package.
"""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys

_COMPUTE_CAPABILITY_MAJOR = 75  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
_CHILD_SECONDS = 30


def compute_major() -> int:
    """Of the current device, or else the first; 0 when that cannot be told."""
    try:
        major = _ask(_driver())
        # In a program that embeds Python, sys.executable may be that program.
        if major or not os.path.basename(sys.executable or "").startswith("python"):
            return major
        child = subprocess.run(
            [sys.executable, "-I", "-S", __file__],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_CHILD_SECONDS,
            check=True,
        )
        return int(child.stdout)
    except (OSError, ValueError, subprocess.SubprocessError):
        return 0


def _driver() -> ctypes.CDLL:
    return ctypes.CDLL(os.environ.get("GPUPROF_LIBCUDA") or "libcuda.so.1")


def _ask(driver: ctypes.CDLL) -> int:
    """0 before cuInit."""
    device, major = ctypes.c_int(), ctypes.c_int()
    if driver.cuCtxGetDevice(ctypes.byref(device)) and driver.cuDeviceGet(ctypes.byref(device), 0):
        return 0
    driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, device)
    return major.value


if __name__ == "__main__":
    _driver().cuInit(0)
    sys.stdout.write(str(_ask(_driver())))
